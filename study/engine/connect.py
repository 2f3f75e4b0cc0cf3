"""Starting a private Ray, or joining a running one."""

import os
import platform
import re
import socket
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import ray
from ray.exceptions import AuthenticationError

from study.core.errors import UserError
from study.engine import private
from study.engine.knock import TOKEN_REFUSED
from study.engine.local import QUIET, authentication, private_ray

ROOT = Path(__file__).parents[2]
AUTO = "auto"
DEFAULT_PORT = 6379
KNOCK_SECONDS = 5
ANSWER_SECONDS = 20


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
        stack.enter_context(private.replaced(private.PRINT, private.SIGTERM_HANDLER))
        if address:
            stack.enter_context(_joined(address))
        else:
            stack.enter_context(private_ray())
        yield not address


def _find_cluster(say: Callable[[str], None]) -> str | None:
    """The cluster that RAY_ADDRESS or `ray start` names; never another study's private Ray."""
    if (named := os.environ.get("RAY_ADDRESS", AUTO)) not in (AUTO, "local", ""):
        return named
    if started := private.started_address():
        with suppress(UserError):
            return _listening(started)
    say("No running Ray cluster was found, so one is started on this machine.")
    return None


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


@contextmanager
def _joined(address: str) -> Iterator[None]:
    address = _listening(address)
    with authentication({"RAY_AUTH_MODE": _authentication_mode(address)}):
        try:
            _join(address)
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ray.init(address, **QUIET)
    except AuthenticationError as error:
        raise _token_refused(address) from error
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise UserError(f"Cannot join the Ray cluster at {address}: {explained(cause)}") from error


def explained(cause: str) -> str:
    """Why Ray would not join a cluster, and what to do about it."""
    versions = re.search(r"started with: Ray: (\S+) Python: (\S+)", cause)
    if versions is None:
        return f"{cause} Run the command on one of its nodes; `ray start --address` makes this one."
    cluster_ray, cluster_python = versions.groups()
    if cluster_ray == ray.__version__:
        return (
            f"it has Python {cluster_python}, and this command has {platform.python_version()}. "
            "Ray needs the same Python on every node."
        )
    difference = f"it has Ray {cluster_ray}, and this command has {ray.__version__}."
    release = tuple(int(number) for number in re.findall(r"\d+", cluster_ray)[:2])
    if private.OLDEST_RAY <= release <= private.NEWEST_RAY:
        return f"{difference} Run `pip install 'ray[tune]=={cluster_ray}'` here."
    return (
        f"{difference} Studies need {private.SUPPORTED}, so run "
        f"`pip install 'ray[tune]=={ray.__version__}'` on every node, and start the cluster again."
    )


def _authentication_mode(address: str) -> str:
    """Whether the head wants a token. Ray's own default for that changes with its version.

    It is asked from another process, since Ray aborts its own if something else listens there.
    """
    chosen = os.environ.get("RAY_AUTH_MODE")
    if private.find(private.HEAD_CLIENT) is None:
        return chosen or "token"
    # A token is shown only to a head that has refused to talk without one.
    modes = [chosen] if chosen else ["disabled", "token"]
    script = "import sys; sys.path.insert(0, sys.argv[1]); from study.engine.knock import main"
    words = [sys.executable, "-c", f"{script}; main(*sys.argv[2:])", str(ROOT), address, *modes]
    with suppress(subprocess.TimeoutExpired):
        answer = subprocess.run(words, capture_output=True, timeout=ANSWER_SECONDS)
        if answer.returncode == 0:
            # Ray's own messages are among these lines.
            return next(mode for mode in modes if mode.encode() in answer.stdout.splitlines())
        if answer.returncode == TOKEN_REFUSED:
            raise _token_refused(address)
    raise UserError(
        f"Something listens at {address}, but does not answer as a Ray head. Use the address "
        "that `ray start --head` printed, and the same Ray version."
    )


def _token_refused(address: str) -> UserError:
    return UserError(
        f"The Ray cluster at {address} needs its token, and this machine's is wrong or "
        "missing. Copy ~/.ray/auth_token from the head, or set RAY_AUTH_TOKEN_PATH."
    )
