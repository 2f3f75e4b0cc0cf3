"""Asking the cluster for resources, and knowing when to stop waiting for them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.util import placement_group, remove_placement_group

from study.core.errors import UserError
from study.engine.autoscaler import Activity, activity
from study.search.resources import WorkerResources

ACCELERATOR = "accelerator_type:"
UNNAMED_GPU = "gpu"

LOOK_SECONDS = 0.5
REACTION_SECONDS = 20
"""An autoscaler looks at the requests every 5 s. If it starts nothing in this time, it cannot."""
RECOVERY_SECONDS = 120
"""The same after the loss of a node, which the autoscaler may first have to notice and remove."""
LONGEST_WAIT_SECONDS = 1800
"""A node that is on its way may have to be bought, boot, and fetch an image with torch."""

Bundle = dict[str, float]


def kind_of(resources: Bundle) -> str:
    """Ray's name for a node's kind of card."""
    named = (key.removeprefix(ACCELERATOR) for key in resources if key.startswith(ACCELERATOR))
    return next(named, UNNAMED_GPU)


def bundle_of(cpus: int, gpus: float = 0, kind: str | None = None) -> Bundle:
    bundle: Bundle = {"CPU": cpus}
    if gpus:
        bundle["GPU"] = gpus
    if kind not in (None, UNNAMED_GPU):
        bundle[f"{ACCELERATOR}{kind}"] = 0.001
    return bundle


def alive_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def some_node_has(bundle: Bundle) -> bool:
    """Whether a node has these resources, be they free or not."""
    return any(
        all(node["Resources"].get(name, 0) >= amount for name, amount in bundle.items())
        for node in alive_nodes()
    )


@contextmanager
def summoned(bundle: Bundle, say: Callable[[str], None]) -> Iterator[bool]:
    """Have the autoscaler add a node with these resources, if none has them and it can.

    Yields whether there is such a node now. A new one is kept from idling away for the duration.
    """
    if some_node_has(bundle) or activity() is None:
        yield some_node_has(bundle)
        return
    say(f"Asking the autoscaler for a node with {_in_words(bundle)}.")
    request = placement_group([bundle])
    try:
        yield _arrives(bundle, request.id.hex(), say)
    finally:
        remove_placement_group(request)


def _arrives(bundle: Bundle, request_id: str, say: Callable[[str], None]) -> bool:
    wait, told = _Wait(), False
    while not some_node_has(bundle):
        now = activity()
        wait.note(now, bundle)
        if now is None or request_id in now.refused or wait.idle_seconds > REACTION_SECONDS:
            say("The autoscaler has no such node.")
            return False
        if not told and wait.seconds > REACTION_SECONDS:
            say("Waiting for the node to start. `ray status` shows how far it is.")
            told = True
        time.sleep(LOOK_SECONDS)
    return True


class _Wait:
    """The time without a node, and without any sign that the autoscaler is starting one."""

    def __init__(self) -> None:
        self._began = self._last_starting = self._last_look = time.monotonic()

    @property
    def seconds(self) -> float:
        return self._last_look - self._began

    @property
    def idle_seconds(self) -> float:
        return self._last_look - self._last_starting

    def note(self, now: Activity | None, bundle: Bundle) -> None:
        """Take in what the autoscaler does, and give up on a node that is overdue."""
        self._last_look = time.monotonic()
        if now and now.starting:
            self._last_starting = self._last_look
        if self.seconds > LONGEST_WAIT_SECONDS:
            raise UserError(
                f"No node with {_in_words(bundle)} has come in {LONGEST_WAIT_SECONDS / 60:.0f} "
                "minutes. `ray status` shows what the cluster has, and which nodes fail to start. "
                "Once it has such a node, the same command goes on."
            )


class Supply:
    """The requests of a running study.

    An autoscaler starts no node for a request that names a kind of card, unless its configuration
    declares that kind. So finals name theirs only once the cluster has shown another.
    """

    def __init__(self, cpus: int) -> None:
        self._cpus = cpus
        self._kinds: dict[str, str] = {}
        """The kind of card of each node that has been seen with one, by the node's id."""
        self._wait: _Wait | None = None
        self._last_watch = 0.0
        self._note_kinds()

    def bundle(self, resources: WorkerResources) -> Bundle:
        """What to ask Ray for, to get a worker with these resources."""
        mixed = any(kind != resources.device_kind for kind in self._kinds.values())
        return bundle_of(self._cpus, resources.gpu_share, resources.device_kind if mixed else None)

    def suits(self, resources: WorkerResources, node_id: str) -> bool:
        """Whether a worker that Ray has placed on this node has the kind of card that it needs."""
        if resources.device_kind in (None, UNNAMED_GPU):
            return True
        if node_id not in self._kinds:
            self._note_kinds()
        return self._kinds.get(node_id) == resources.device_kind

    def watch(self, demand: Iterable[WorkerResources]) -> None:
        """To be called often while jobs wait and none runs. It raises if none ever will."""
        if time.monotonic() - self._last_watch < LOOK_SECONDS:
            return
        self._last_watch = time.monotonic()
        bundles = [self.bundle(resources) for resources in demand]
        if not bundles or any(map(some_node_has, bundles)):
            self._wait = None
            return
        if self._wait is None:
            self._wait = _Wait()
        now = activity()
        self._wait.note(now, bundles[0])
        if now and self._wait.idle_seconds > RECOVERY_SECONDS:
            raise UserError(
                f"No node has {_in_words(bundles[0])} any more, and the autoscaler starts none. "
                f"{_remedy(kind_of(bundles[0]))} Then the same command goes on."
            )

    def _note_kinds(self) -> None:
        for node in alive_nodes():
            if node["Resources"].get("GPU"):
                self._kinds[node["NodeID"]] = kind_of(node["Resources"])


def _remedy(kind: str) -> str:
    if kind == UNNAMED_GPU:
        return "Give it a worker group with such nodes."
    return f"A worker group with that card has to declare the resource {ACCELERATOR}{kind}."


def _in_words(bundle: Bundle) -> str:
    cpus = "1 CPU" if bundle["CPU"] == 1 else f"{bundle['CPU']:g} CPUs"
    if "GPU" not in bundle:
        return cpus
    kind = kind_of(bundle)
    return f"{cpus} and a GPU" if kind == UNNAMED_GPU else f"{cpus} and a GPU of the kind {kind}"
