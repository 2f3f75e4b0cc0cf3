"""A private Ray: on this machine alone, and for as long as one study runs."""

import logging
import os
import secrets
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

import psutil
import ray

from study.engine import private
from study.engine.forks import VARIABLES, Forks, fork_server, short_temp_folder, signals_blocked

QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}


@contextmanager
def authentication(variables: dict[str, str]) -> Iterator[None]:
    """Have Ray go by these environment variables for the duration."""
    try:
        with patch.dict(os.environ, variables):
            private.reread_authentication()
            yield
    finally:
        private.reread_authentication()


@contextmanager
def private_ray(**options: Any) -> Iterator[None]:
    """A Ray that listens on loopback alone, contacts nothing, and leaves nothing behind."""
    if hasattr(os, "sched_getaffinity"):
        # Ray counts the machine's cores, even where taskset or Slurm grants fewer.
        options.setdefault("num_cpus", min(private.cpu_count(), len(os.sched_getaffinity(0))))
    with ExitStack() as stack:
        stack.enter_context(private.kept_to_this_machine())
        folder = stack.enter_context(short_temp_folder())
        forks = stack.enter_context(fork_server())
        own = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": folder}
        stack.enter_context(authentication(VARIABLES | own))
        stack.enter_context(private.starting_processes(partial(_start_server, forks)))
        stack.callback(ray.shutdown)
        with warnings.catch_warnings(action="ignore"):
            ray.init("local", include_dashboard=False, **QUIET, **options)
        yield


def _start_server(
    forks: Forks | None,
    launch: Callable[[list[str]], subprocess.Popen],
    command: list[str],
    kind: str,
) -> None:
    """Have Ray's servers end when the driver says so, and not on a signal meant for the study.

    `timeout`, systemd and a closing terminal signal every process at once. A driver whose servers
    have gone waits a minute for them and then aborts.
    """
    # On Windows Ray gives its servers a process group of their own. Its reaper works by signals.
    if sys.platform == "win32" or kind == private.REAPER:
        launch(command)
        return
    if forks and kind == private.RAYLET:
        command = [_through(forks, word) for word in command]
    with signals_blocked():
        server = launch(command)
    server.terminate = partial(_kill_with_descendants, server)  # type: ignore[method-assign]
    if kind == private.RAYLET:
        import_module("ray.tune")  # The driver would only wait for the raylet now.


def _through(forks: Forks, option: str) -> str:
    """An option of the raylet, changed so that the Python process that it names is a fork."""
    name, equals, command = option.partition("=")
    if name + equals not in private.PYTHON_COMMANDS:
        return option
    launcher = forks.launcher(is_worker="worker" in name)
    return f"{name}={subprocess.list2cmdline(launcher)} {command}"


def _kill_with_descendants(server: subprocess.Popen) -> None:
    """A raylet that is killed cannot end its agents, which would linger."""
    descendants = []
    with suppress(psutil.NoSuchProcess):
        descendants = psutil.Process(server.pid).children(recursive=True)
    server.kill()
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
