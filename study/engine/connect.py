"""Starting a private Ray, or joining a running one."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import ray
from ray._private import node, ray_constants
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
    address = _find(say) if cluster == AUTO else cluster
    with ExitStack() as stack:
        # Ray prints a paragraph for each dead worker, whatever its logging level.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream"))
        if address:
            stack.callback(ray.shutdown)
            _join(address)
        else:
            stack.enter_context(private_ray())
        yield not address


def _find(say: Callable[[str], None]) -> str | None:
    """The cluster that RAY_ADDRESS or `ray start` names; never another study's private Ray."""
    if (named := os.environ.get("RAY_ADDRESS", AUTO)) not in (AUTO, "local", ""):
        return named
    if started := read_ray_address():
        with suppress(UserError):
            return _knock(started)
    say("No running Ray cluster was found, so one is started on this machine.")
    return None


@contextmanager
def private_ray(**options: Any) -> Iterator[None]:
    """A Ray that listens on loopback alone, contacts nothing, and leaves nothing behind."""
    usual = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    base = usual if len(usual) <= LONGEST_TEMP_PATH else "/tmp"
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
    ):
        try:
            tokens.reset_cache()
            with warnings.catch_warnings(action="ignore"):
                ray.init("local", include_dashboard=False, _temp_dir=folder, **_QUIET, **options)
            yield
        finally:
            ray.shutdown()
            tokens.reset_cache()


def _knock(address: str) -> str:
    """The address with its port, if something listens there."""
    if "://" in address:
        raise UserError(
            f"--cluster takes the head's HOST:PORT, not {address}. Run the command on a node of "
            "the cluster; Ray Client is not supported."
        )
    host, _, port = address.rpartition(":") if ":" in address else (address, "", DEFAULT_PORT)
    try:
        socket.create_connection((host.strip("[]"), int(port)), KNOCK_SECONDS).close()
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"No Ray cluster answers at {address} ({error}). Check the address that "
            "`ray start --head` printed, or leave out --cluster to run on this machine."
        ) from error
    return f"{host}:{port}"


def _join(address: str) -> None:
    address = _knock(address)
    try:
        ensure_token_if_auth_enabled(create_token_if_missing=False)
        _greet(address)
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


def _greet(address: str) -> None:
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
