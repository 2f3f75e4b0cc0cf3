"""What runs on the nodes. It travels by value, so it imports nothing of this project up here."""

import gc
import hashlib
import io
import os
import pickle
import platform
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypedDict

import ray
from ray.tune import Trainable

ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])

PACKAGES = {
    "torch": 2,
    "scikit-learn": 2,
    "numpy": 1,
    "pydantic": 1,
    "safetensors": 0,
    "platformdirs": 0,
    "llvmlite": 0,
    "threadpoolctl": 0,
    "psutil": 0,
}
"""What workers need, and how many leading version numbers must equal the driver's."""


def installed() -> dict[str, str]:
    found = {}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def mismatch(driver: dict[str, str]) -> str | None:
    """Why this node cannot work for a driver with those versions, if it cannot."""
    here = installed()
    wrong = []
    for name, depth in PACKAGES.items():
        if name not in here:
            wrong.append(f"no {name}")
        elif here[name].split(".")[:depth] != driver[name].split(".")[:depth]:
            wrong.append(f"{name} {here[name]} (the driver has {driver[name]})")
    if not wrong:
        return None
    return f"Node {node_name()} has {', '.join(wrong)}. Install the same versions on every node."


def node_name() -> str:
    address = ray.util.get_node_ip_address()
    return platform.node() if address.startswith("127.") else f"{platform.node()}/{address}"


def packed_code(root: Path) -> bytes:
    """The package's source as a zip file that depends on its content alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted((root / "study").rglob("*.py")):
            archive.writestr(zipfile.ZipInfo(path.relative_to(root).as_posix()), path.read_bytes())
    return buffer.getvalue()


def _use_code(code: bytes, root: Path) -> None:
    """Import the driver's code: in place if this node has the very same, else from a copy."""
    try:
        same = packed_code(root) == code
    except OSError:
        same = False
    if not same:
        from platformdirs import user_cache_path

        root = user_cache_path("bearing-study") / "code" / hashlib.sha256(code).hexdigest()[:16]
        root.parent.mkdir(parents=True, exist_ok=True)
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=root.parent, ignore_cleanup_errors=True) as draft:
                zipfile.ZipFile(io.BytesIO(code)).extractall(draft)
                with suppress(OSError):  # another worker was quicker
                    Path(draft).rename(root)
    sys.path.insert(0, str(root))


class Supplies(TypedDict):
    """What every worker of a study is given."""

    code: ray.ObjectRef
    root: str
    samples: dict[str, ray.ObjectRef]
    """By task. A worker holds only those of the task that it is working on."""
    versions: dict[str, str]
    threads: int
    trainer: bytes | None
    """A pickled class that replaces `training.trainer.Trainer` in tests."""
    card_problems: dict[str, str | None]
    """By the id of each node whose card has been tried: why torch cannot use it, if it cannot."""


class Worker(Trainable):
    """One process that runs job after job. A step lasts until the job has something to report."""

    def setup(self, config: dict[str, Any]) -> None:
        self._trainer: Any = None
        self._job: Iterator[Any] | None = None
        self._node_id = ray.get_runtime_context().get_node_id()
        logs = ray._private.worker.global_worker.node.get_logs_dir_path()
        self._files = Path(logs) / f"bearing-study-{ray.get_runtime_context().get_worker_id()}"

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._job = None
        return True

    def whereabouts(self) -> tuple[str, str]:
        """The node's id, and the stem of the files there that tell of this worker's last job."""
        return self._node_id, str(self._files)

    def assign(
        self,
        supplies: Supplies,
        gpu_share: float,
        spec: bytes | None,
        patience: tuple[float, ...],
    ) -> None:
        """Jobs are chosen when a worker is free, so the sampler has seen all results so far."""
        self._supplies, self._gpu_share = supplies, gpu_share
        self._spec, self._patience = spec, patience

    def step(self) -> dict[str, Any]:
        if self._spec is None:  # another worker took the last job while this one started
            return {}
        if self._trainer is None and (reason := self._equip(self._spec)):
            return {"unfit": reason}
        if self._job is None:
            self._traces.begin_job()
            self._started, self._began = time.time(), time.perf_counter()
            spec = pickle.loads(self._spec)
            if spec.data != self._task:
                self._trainer.use(self._samples_of(spec.data))
            self._job = self._trainer.run(spec)
        with self._watchdog.watching(self._patience):
            progress = next(self._job)
        progress.fields.update(
            started=self._started,
            finished=time.time(),
            seconds=time.perf_counter() - self._began,
            node=node_name(),
            worker=str(os.getpid()),
            log=self._traces.log(),
        )
        return {"progress": progress, "grown": self._traces.has_grown()}

    def _equip(self, spec: bytes) -> str | None:
        """Load the code and the data. The answer says why that failed, if it did."""
        supplies = self._supplies
        if reason := mismatch(supplies["versions"]):
            return reason
        code = ray.get(supplies["code"])
        # Importing torch makes many objects that live for good. Collecting among them would slow
        # that import, and every later collection too.
        gc.disable()
        try:
            _use_code(code, Path(supplies["root"]))
            if problem := self._card_problem():
                return f"Node {node_name()} cannot use its GPU. {problem}"
            from study.engine.traces import Traces
            from study.engine.watchdog import Watchdog

            self._traces = Traces(self._files)
            if supplies["trainer"]:
                trainer = pickle.loads(supplies["trainer"])
            else:
                trainer = import_module("study.training.trainer").Trainer
            self._watchdog = Watchdog(trainer.run, self._traces)
            samples = self._samples_of(pickle.loads(spec).data)
            self._trainer = trainer(samples, supplies["threads"], self._gpu_share)
        except Exception as error:
            return f"Node {node_name()} cannot train: {error}"
        finally:
            gc.freeze()
            gc.enable()
        return None

    def _samples_of(self, task: str) -> Any:
        self._task = task
        return ray.get(self._supplies["samples"][task])

    def _card_problem(self) -> str | None:
        if not self._gpu_share:
            return None
        if self._node_id in self._supplies["card_problems"]:
            return self._supplies["card_problems"][self._node_id]
        from study.engine.probe import card_problem

        return card_problem()
