"""What a node needs in order to work: the packages, the driver's code and the data.

This module travels by value, so it imports nothing of this project.
"""

import hashlib
import io
import platform
import sys
import tempfile
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import TypedDict

import ray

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


def use_code(code: bytes, root: Path) -> None:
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
