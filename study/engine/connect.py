"""Starting a private Ray, or joining a running one."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import node, ray_constants, services
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.utils import get_num_cpus, read_ray_address
from ray._raylet import AuthenticationTokenLoader
from ray.exceptions import AuthenticationError

from study.core.errors import UserError

AUTO = "auto"
DEFAULT_PORT = 6379
KNOCK_SECONDS = 5
ANSWER_SECONDS = 20
LONGEST_TEMP_PATH = 20
"""Ray's sockets lie some 80 characters below its folder, and their paths end at 107."""

_QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}


@contextmanager
def connected(cluster: str | None, say: Callable[[str], None]) -> Iterator[bool]:
    """Have a Ray for the duration. Yields whether it is a private one on this machine.

    A Ray that the caller has started is used as it is, and left running.
    """
    if ray.is_initialized():
        yield False
        return
    address = _find_cluster(say) if cluster == AUTO else cluster
    with ExitStack() as stack:
        # Ray prints a paragraph for each dead worker, whatever its logging level.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream"))
        # Ray's handler would end the process at once, without the partial report.
        stack.enter_context(patch("ray._private.utils.set_sigterm_handler"))
        if address:
            stack.callback(ray.shutdown)
            _join(address)
        else:
            stack.enter_context(private_ray())
        yield not address


def _find_cluster(say: Callable[[str], None]) -> str | None:
    """The cluster that RAY_ADDRESS or `ray start` names; never another study's private Ray."""
    if (named := os.environ.get("RAY_ADDRESS", AUTO)) not in (AUTO, "local", ""):
        return named
    if started := read_ray_address():
        with suppress(UserError):
            return _listening(started)
    say("No running Ray cluster was found, so one is started on this machine.")
    return None


@contextmanager
def private_ray(**options: Any) -> Iterator[None]:
    """A Ray that listens on loopback alone, contacts nothing, and leaves nothing behind."""
    base = _temp_base()
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this means loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    if hasattr(os, "sched_getaffinity"):
        # Ray counts the machine's cores, even where taskset or Slurm grants fewer.
        options.setdefault("num_cpus", min(get_num_cpus(), len(os.sched_getaffinity(0))))
    tokens = AuthenticationTokenLoader.instance()
    with (
        tempfile.TemporaryDirectory(prefix="ray", dir=base, ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, variables),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # The API server is the process that asks cloud metadata addresses who this machine is.
        patch.object(node.Node, "start_api_server"),
        # The monitors serve autoscaling and log forwarding.
        patch.object(node.Node, "start_monitor"),
        patch.object(node.Node, "start_log_monitor"),
        _deaf_to_signals(),
    ):
        try:
            tokens.reset_cache()
            with warnings.catch_warnings(action="ignore"):
                ray.init("local", include_dashboard=False, _temp_dir=folder, **_QUIET, **options)
            yield
        finally:
            ray.shutdown()
            tokens.reset_cache()


def _temp_base() -> str:
    usual = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    # On Windows Ray uses TCP in place of socket files, so any path will do.
    if sys.platform == "win32" or len(usual) <= LONGEST_TEMP_PATH:
        return usual
    return "/tmp"


@contextmanager
def _deaf_to_signals() -> Iterator[None]:
    """Have Ray's servers end when the driver says so, and not on a signal meant for the study.

    `timeout`, systemd and a closing terminal signal every process at once. A driver whose servers
    have gone waits a minute for them and then aborts.
    """
    if sys.platform == "win32":  # There Ray gives its servers a process group of their own.
        yield
        return
    start = services.start_ray_process

    def start_deaf(command: list[str], process_type: str, *args: Any, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_REAPER:  # It works by signals.
            return start(command, process_type, *args, **options)
        # A new process inherits the signals that are blocked.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGHUP})
        try:
            started = start(command, process_type, *args, **options)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        started.process.terminate = partial(_kill_with_descendants, started.process)
        return started

    with patch.object(services, "start_ray_process", start_deaf):
        yield


def _kill_with_descendants(server: subprocess.Popen) -> None:
    """A raylet that is killed cannot end its agents, which would linger."""
    descendants = []
    with suppress(psutil.NoSuchProcess):
        descendants = psutil.Process(server.pid).children(recursive=True)
    server.kill()
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()


def _listening(address: str) -> str:
    """The address with its port, if something listens there."""
    if "://" in address:
        raise UserError(
            f"--cluster takes the head's HOST:PORT, not {address}. Run the command on a node of "
            "the cluster; Ray Client is not supported."
        )
    if ":" not in address:
        address = f"{address}:{DEFAULT_PORT}"
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), KNOCK_SECONDS).close()
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"No Ray cluster answers at {address} ({error}). Check the address that "
            "`ray start --head` printed, or leave out --cluster to run on this machine."
        ) from error
    return address


def _join(address: str) -> None:
    address = _listening(address)
    try:
        ensure_token_if_auth_enabled(create_token_if_missing=False)
        _check_is_ray(address)
        with warnings.catch_warnings(action="ignore"):
            ray.init(address, **_QUIET)
    except AuthenticationError as error:
        raise UserError(
            f"The Ray cluster at {address} needs its token, and this machine's is wrong or "
            "missing. Copy ~/.ray/auth_token from the head, or set RAY_AUTH_TOKEN_PATH."
        ) from error
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        mend = (
            "Install the same Python and Ray on every node."
            if "mismatch" in cause
            else "Run the command on one of its nodes; `ray start --address` makes this one."
        )
        raise UserError(f"Cannot join the Ray cluster at {address}: {cause} {mend}") from error


def _check_is_ray(address: str) -> None:
    """Ask from another process: Ray aborts its own if something else listens at the port."""
    script = "import sys, ray; ray._raylet.GcsClient(address=sys.argv[1])"
    with suppress(subprocess.TimeoutExpired):
        words = [sys.executable, "-c", script, address]
        answer = subprocess.run(words, capture_output=True, timeout=ANSWER_SECONDS)
        if answer.returncode == 0:
            return
        if b"AuthenticationError" in answer.stderr:
            raise AuthenticationError(answer.stderr.decode(errors="replace"))
    raise UserError(
        f"Something listens at {address}, but does not answer as a Ray head. Use the address "
        "that `ray start --head` printed, and the same Ray version."
    )
