"""Starting a private Ray's Python processes as forks of one that has done their imports.

A worker needs Ray, Tune and torch, which take seconds to import. On Linux a server imports them
once, while the driver plans the study and starts Ray. This module imports none of them.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import psutil

VARIABLES = {
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, this means loopback.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_worker_prestart": "0",  # Tune cannot use a process that was started in advance.
    "RAY_prestart_worker_first_driver": "0",
}
"""Those of a private Ray. The server needs them too, since Ray reads some when it is imported."""

LONGEST_TEMP_PATH = 20
"""Ray's sockets lie some 80 characters below its folder, and their paths end at 107."""

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Forks:
    agents_socket: str
    workers_socket: str
    """This one answers later, once Tune and torch are imported too."""

    def launcher(self, is_worker: bool) -> list[str]:
        """The words that, put before a Python command, have a fork run it."""
        address = self.workers_socket if is_worker else self.agents_socket
        return [sys.executable, "-I", "-S", str(_HERE / "fork_client.py"), address]


_running: ContextVar[Forks | None] = ContextVar("forks", default=None)


def head_start(cluster: str | None) -> AbstractContextManager[object]:
    """Start the server now, if a study with this `cluster` will have a private Ray."""
    ray = sys.modules.get("ray")
    if cluster or (ray and ray.is_initialized()):
        return nullcontext()
    return fork_server()


@contextmanager
def fork_server() -> Iterator[Forks | None]:
    """The server that an enclosing block has started, or a new one. Only Linux forks safely."""
    if sys.platform != "linux" or _running.get():
        yield _running.get()
        return
    with ExitStack() as stack:
        folder = stack.enter_context(short_temp_folder())
        forks = Forks(f"{folder}/agents", f"{folder}/workers")
        stack.callback(_end, _start(forks))
        stack.callback(_running.reset, _running.set(forks))
        yield forks


def _start(forks: Forks) -> subprocess.Popen:
    """The sockets listen from the start, so that a client waits until the imports are done."""
    with (
        socket.create_server(forks.agents_socket, family=socket.AF_UNIX) as agents,
        socket.create_server(forks.workers_socket, family=socket.AF_UNIX, backlog=1024) as workers,
        signals_blocked(),
    ):
        sockets = agents.fileno(), workers.fileno()
        return subprocess.Popen(
            [sys.executable, "-P", _HERE / "fork_server.py", *map(str, sockets)],
            env={"OMP_NUM_THREADS": "1"} | dict(os.environ) | VARIABLES,
            pass_fds=sockets,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


def _end(server: subprocess.Popen) -> None:
    descendants = []
    with suppress(psutil.NoSuchProcess):
        descendants = psutil.Process(server.pid).children(recursive=True)
    for process in (server, *descendants):
        with suppress(psutil.Error):
            process.kill()
    server.wait()


@contextmanager
def signals_blocked() -> Iterator[None]:
    """A process that is started inside inherits this, and is deaf to what stops the study."""
    stopping = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, stopping)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def short_temp_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder for sockets, which only this user can enter."""
    base = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    # On Windows Ray uses TCP in place of socket files, so any path will do.
    if sys.platform != "win32" and len(base) > LONGEST_TEMP_PATH:
        base = "/tmp"
    return tempfile.TemporaryDirectory(prefix="ray", dir=base, ignore_cleanup_errors=True)
