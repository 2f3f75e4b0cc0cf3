"""The check before the start: can this cluster run the study, and on which devices?"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from study.core.errors import UserError
from study.engine.worker import installed, mismatch
from study.settings.sections import Settings

ACCELERATOR = "accelerator_type:"
UNNAMED_GPU = "gpu"
ANSWER_SECONDS = 15


@dataclass(frozen=True)
class Placement:
    search_on_gpu: bool
    device_kind: str
    """Where finals run: `cpu`, Ray's name for a kind of GPU, or `gpu` where it knows none."""
    hardware: tuple[str, ...]


def _kind(resources: dict[str, float]) -> str:
    named = (key.removeprefix(ACCELERATOR) for key in resources if key.startswith(ACCELERATOR))
    return next(named, UNNAMED_GPU)


def _launchable() -> list[dict[str, float]]:
    """The resources of each kind of node that the autoscaler may add."""
    config = ray._private.state.state.get_cluster_config()
    groups = config.node_group_configs if config else ()
    return [dict(group.resources) for group in groups if group.max_count != 0]


def _refuse_mismatches(nodes: list[dict[str, Any]]) -> None:
    check = ray.remote(num_cpus=0)(mismatch)
    answers = [
        check.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(installed())
        for node in nodes
    ]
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
    alive = [node for node in ray.nodes() if node["Alive"]]
    shapes = [node["Resources"] for node in alive] + ([] if private else _launchable())
    usable = [shape for shape in shapes if shape.get("CPU", 0) >= settings.cpus_per_trial]
    if not usable:
        most = max((shape.get("CPU", 0) for shape in shapes), default=0)
        raise UserError(
            f"A trial needs {settings.cpus_per_trial} CPUs, and no node has more than {most:g}. "
            "Start a worker node, or lower --set cpus_per_trial."
        )
    cards: Counter[str] = Counter()
    for shape in usable:
        cards[_kind(shape)] += int(shape.get("GPU", 0))
    cards = +cards
    if cards and private and installed()["torch"].endswith("+cpu"):
        say("This machine has a GPU, but torch is a CPU-only build and cannot use it.")
        cards.clear()
    if settings.device == "cuda" and not cards:
        raise UserError(
            f"device=cuda needs a node with a usable GPU and {settings.cpus_per_trial} CPUs, and "
            "there is none. Add one, or use --set device=cpu."
        )
    on_gpu = bool(cards) and settings.device != "cpu"
    if not private:
        working = (n for n in alive if n["Resources"] in usable)
        _refuse_mismatches([n for n in working if n["Resources"].get("GPU") or not on_gpu])
    kind = _finals_kind(settings, cards if on_gpu else Counter(), earlier_kind)
    if on_gpu and kind == "cpu":
        say("Finals stay on CPUs, like the earlier ones. --set device=cuda renews them on GPUs.")
    return Placement(on_gpu, kind, tuple(map(_describe, alive)))


def _finals_kind(settings: Settings, cards: Counter[str], earlier: str | None) -> str:
    """Training times compare only within one kind of device, so a study keeps to its first."""
    # A request for an unnamed card could land on a named one, so named kinds come first.
    best = max(cards, key=lambda kind: (kind != UNNAMED_GPU, cards[kind], kind), default="cpu")
    if earlier is None or earlier in cards:
        return earlier or best
    if settings.device != "auto":
        return best
    if earlier != "cpu":
        raise UserError(
            f"This study's finals ran on {earlier}, which this cluster lacks, and times from "
            "different devices do not compare. Use a cluster that has one, or renew the finals "
            f"with --set device={'cuda' if cards else 'cpu'}."
        )
    return earlier


def _describe(node: dict[str, Any]) -> str:
    resources = node["Resources"]
    cards = f", {resources['GPU']:g} x {_kind(resources)}" if resources.get("GPU") else ""
    return f"{node['NodeManagerHostname']}: {resources.get('CPU', 0):g} CPUs{cards}"
