"""The check before the start: can this cluster run the study, and on which devices?"""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from study.core.errors import UserError
from study.engine import probe
from study.engine.equipment import installed, mismatch
from study.engine.supply import UNNAMED_GPU, alive_nodes, bundle_of, kind_of, summoned
from study.settings.sections import Settings

ANSWER_SECONDS = 15


@dataclass(frozen=True)
class Placement:
    search_on_gpu: bool
    device_kind: str
    """Where finals run: `cpu`, Ray's name for a kind of GPU, or `gpu` where it knows none."""
    hardware: tuple[str, ...]
    card_problems: dict[str, str | None]
    """By the id of each node whose card was tried: why torch cannot use it, if it cannot."""


def on_node(node_id: str, function: Callable[..., Any], *arguments: Any) -> ray.ObjectRef:
    """Call a function on one node, also while jobs take up all of its resources."""
    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    task = ray.remote(num_cpus=0, max_retries=0, scheduling_strategy=there)(function)
    return task.remote(*arguments)


def _try_cards(nodes: list[dict[str, Any]]) -> dict[str, str | None]:
    """By node id, why torch cannot use the node's card. A node that does not answer is left out."""
    answers = {
        node["NodeID"]: on_node(node["NodeID"], probe.card_problem, probe.SCRIPT) for node in nodes
    }
    seconds = probe.SECONDS + ANSWER_SECONDS
    ray.wait(list(answers.values()), num_returns=len(answers), timeout=seconds)
    problems = {}
    for node_id, answer in answers.items():
        with suppress(ray.exceptions.RayError):
            problems[node_id] = ray.get(answer, timeout=0)
    return problems


def _refuse_mismatches(nodes: list[dict[str, Any]]) -> None:
    answers = [on_node(node["NodeID"], mismatch, installed()) for node in nodes]
    # A node that is slow or has just died is checked again by any worker that starts on it.
    ready, late = ray.wait(answers, num_returns=len(answers), timeout=ANSWER_SECONDS)
    for answer in late:
        ray.cancel(answer)
    for answer in ready:
        try:
            reason = ray.get(answer)
        except ray.exceptions.RayTaskError as error:
            reason = f"A node lacks the dependencies ({error.cause}). Install them on every node."
        except ray.exceptions.RayError:
            continue
        if reason:
            raise UserError(reason)


def survey(
    settings: Settings, private: bool, earlier_kind: str | None, say: Callable[[str], None]
) -> Placement:
    """`earlier_kind` is where this study's finals have run so far."""
    with ExitStack() as requests:

        def summon(gpus: int, kind: str | None = None) -> bool:
            bundle = bundle_of(settings.cpus_per_trial, gpus, kind)
            return requests.enter_context(summoned(bundle, say))

        # What an autoscaler can add is known only once it has added it.
        if not private:
            if settings.device == "cpu" or not summon(gpus=1):
                summon(gpus=0)
            elif earlier_kind != "cpu":
                summon(gpus=1, kind=earlier_kind)
        return _placement(settings, private, earlier_kind, say)


def _placement(
    settings: Settings, private: bool, earlier_kind: str | None, say: Callable[[str], None]
) -> Placement:
    alive = alive_nodes()
    _refuse_too_few_cpus(alive, settings)
    nodes = [node for node in alive if _cpus(node) >= settings.cpus_per_trial]
    gpu_nodes = [node for node in nodes if node["Resources"].get("GPU")]
    cards: Counter[str] = Counter()
    problems: dict[str, str | None] = {}
    if settings.device != "cpu":
        problems = _try_cards(gpu_nodes)
        cards = _usable_cards(gpu_nodes, problems)
    if not cards:
        _do_without_cards(settings, gpu_nodes, problems, say)
    if not private:
        _refuse_mismatches(gpu_nodes if cards else nodes)
    kind = _finals_kind(settings, cards, earlier_kind)
    if cards and kind == "cpu":
        say("Finals stay on CPUs, like the earlier ones. --set device=cuda renews them on GPUs.")
    hardware = tuple(_describe(node, problems.get(node["NodeID"])) for node in alive)
    return Placement(bool(cards), kind, hardware, problems)


def _cpus(node: dict[str, Any]) -> float:
    return node["Resources"].get("CPU", 0)


def _refuse_too_few_cpus(nodes: list[dict[str, Any]], settings: Settings) -> None:
    most = max(map(_cpus, nodes), default=0)
    if most < settings.cpus_per_trial:
        raise UserError(
            f"A trial needs {settings.cpus_per_trial} CPUs, and no node has more than {most:g}. "
            "Add a worker node or group that has them, or lower --set cpus_per_trial."
        )


def _usable_cards(gpu_nodes: list[dict[str, Any]], problems: dict[str, str | None]) -> Counter[str]:
    """How many cards of each kind can train."""
    cards: Counter[str] = Counter()
    for node in gpu_nodes:
        if not problems.get(node["NodeID"]):
            cards[kind_of(node["Resources"])] += int(node["Resources"]["GPU"])
    return cards


def _do_without_cards(
    settings: Settings,
    gpu_nodes: list[dict[str, Any]],
    problems: dict[str, str | None],
    say: Callable[[str], None],
) -> None:
    """Say why no card is used, or refuse if the user insists on one."""
    failed = [node for node in gpu_nodes if problems.get(node["NodeID"])]
    if failed:
        host, problem = failed[0]["NodeManagerHostname"], problems[failed[0]["NodeID"]]
        reason = f"The GPU of {host} cannot be used. {problem}"
        if settings.device == "cuda":
            raise UserError(f"{reason} --set device=cpu runs the study without it.")
        say(f"{reason} The study goes on with the CPU.")
    elif settings.device == "cuda":
        raise UserError(
            f"device=cuda needs a node with a usable GPU and {settings.cpus_per_trial} CPUs, and "
            "there is none. Add one, or use --set device=cpu."
        )


def _finals_kind(settings: Settings, cards: Counter[str], earlier: str | None) -> str:
    """Training times compare only within one kind of device, so a study keeps to its first."""
    # A request for an unnamed card could land on a named one, so named kinds come first.
    best = max(cards, key=lambda kind: (kind != UNNAMED_GPU, cards[kind], kind), default="cpu")
    if earlier is None:
        return best
    if earlier in cards:
        return earlier
    if settings.device != "auto":
        return best
    if earlier != "cpu":
        raise UserError(
            f"This study's finals ran on {earlier}, which this cluster lacks, and times from "
            "different devices do not compare. Use a cluster that has one, or renew the finals "
            f"with --set device={'cuda' if cards else 'cpu'}."
        )
    return earlier


def _describe(node: dict[str, Any], card_problem: str | None) -> str:
    resources = node["Resources"]
    text = f"{node['NodeManagerHostname']}: {resources.get('CPU', 0):g} CPUs"
    if resources.get("GPU") and not card_problem:
        text += f", {resources['GPU']:g} x {kind_of(resources)}"
    return text
