"""Every private name of Ray that this project uses, each with its reason. No other file has one.

Ray may drop any of them. Without one that keeps a private Ray to this machine, no such Ray is
started. Without any other, a study only loses what the reason names.
"""

import argparse
import json
import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from study.core.errors import UserError

OLDEST_RAY, NEWEST_RAY = (2, 58), (2, 61)
SUPPORTED = "ray[tune]>=2.58,<2.62"

API_SERVER = "ray._private.node.Node.start_api_server"
"""Even without a dashboard, that server asks cloud metadata addresses who this machine is."""

CLUSTER_SWITCH = "ray._private.ray_constants.ENABLE_RAY_CLUSTER"
"""Off, it keeps Ray on loopback. Its public variable is read only when Ray is imported."""

READ_SETTINGS = "ray._raylet.Config.initialize"
TOKENS = "ray._raylet.AuthenticationTokenLoader.instance"
"""Ray reads once whether to authenticate, and with which token. One process may use many Rays."""

MONITORS = ("ray._private.node.Node.start_monitor", "ray._private.node.Node.start_log_monitor")
"""They serve autoscaling and log forwarding, and slow the start of a Ray that has neither."""

START_PROCESS = "ray._private.services.start_ray_process"
"""A private Ray's servers must outlive a signal to the study, and its workers start as forks."""

REAPER, RAYLET = "reaper", "raylet"
PYTHON_COMMANDS = (
    "--python_worker_command=",
    "--dashboard_agent_command=",
    "--runtime_env_agent_command=",
)
"""Two kinds of those servers, and the raylet's options that say how it starts Python processes."""

PRINT = "ray._private.worker.print_to_stdstream"
"""Ray prints a paragraph for each dead worker, whatever its logging level."""

SIGTERM_HANDLER = "ray._private.utils.set_sigterm_handler"
"""While Ray starts, its handler would end the process without the partial report."""

CPU_COUNT = "ray._private.utils.get_num_cpus"
"""It knows a container's quota, which still applies when Ray is told of a CPU affinity."""

STARTED_ADDRESS = "ray._private.utils.read_ray_address"
"""The address that `ray start` left. `ray.init("auto")` could join another study's private Ray."""

HEAD_CLIENT = "ray._raylet.GcsClient"
"""It finds out if a head listens and wants a token, where `ray.init` would abort or keep trying."""

TASK_FAILED = "ray.air.execution._internal.actor_manager.RayActorManager._actor_task_failed"
"""Tune ends the whole run when Ray kills one worker for lack of memory, or loses its answer."""

STATUS_CLIENT = "ray.experimental.internal_kv.internal_kv_get_gcs_client"
STATUS_MESSAGE = "ray.core.generated.autoscaler_pb2.GetClusterStatusReply"
STORED_VALUE = "ray.experimental.internal_kv._internal_kv_get"
"""Ray has no public way to learn whether an autoscaler is starting a node."""


def find(name: str) -> Any:
    """What has that name, or None if this Ray lacks it."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return None


@contextmanager
def replaced(*names: str, by: Any = DEFAULT) -> Iterator[None]:
    """Replace those of the names that exist, by default with a function that does nothing."""
    with ExitStack() as stack:
        for name in names:
            if find(name) is not None:
                stack.enter_context(patch(name, by))
        yield


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """A Ray that is started inside listens on loopback alone, and contacts nothing."""
    for name in (API_SERVER, CLUSTER_SWITCH, READ_SETTINGS, TOKENS):
        if find(name) is None:
            raise UserError(
                f"Ray {ray.__version__} has no {name}, so it cannot be kept to this machine and is "
                f"not started. Run `pip install '{SUPPORTED}'`, or join a cluster with --cluster."
            )
    with replaced(API_SERVER, *MONITORS), replaced(CLUSTER_SWITCH, by=False):
        yield


def reread_authentication() -> None:
    """Have Ray take RAY_AUTH_MODE and the token from the present environment."""
    if read_settings := find(READ_SETTINGS):
        read_settings("")
    if tokens := find(TOKENS):
        tokens().reset_cache()


def has_token() -> bool:
    """Ray aborts a process that is told to authenticate and has no token."""
    tokens = find(TOKENS)
    return tokens is None or tokens().has_token(ignore_auth_mode=True)


def cpu_count() -> float:
    count = find(CPU_COUNT)
    return count() if count else os.cpu_count() or 1


def started_address() -> str | None:
    read = find(STARTED_ADDRESS)
    return read() if read else None


def greet_head(address: str) -> None:
    """Raise if the head refuses this process. If no head answers there, it may abort it."""
    find(HEAD_CLIENT)(address=address)


@contextmanager
def starting_processes(start: Callable[..., Any]) -> Iterator[None]:
    """Have Ray start its servers by `start(launch, command, kind)`.

    `launch(command)` is Ray's own way, and gives the `Popen`.
    """
    original = find(START_PROCESS)

    def start_process(command: list[str], process_type: str, *others: Any, **options: Any) -> Any:
        started = []

        def launch(words: list[str]) -> Any:
            started.append(original(words, process_type, *others, **options))
            return started[0].process

        start(launch, command, process_type)
        return started[0]

    with replaced(START_PROCESS, by=start_process):
        yield


@contextmanager
def all_losses_as_deaths() -> Iterator[None]:
    """Have Tune take any of Ray's errors for the death of the one worker concerned."""
    original = find(TASK_FAILED)

    def task_failed(manager: Any, tracked_actor_task: Any, exception: Exception) -> None:
        is_known = isinstance(exception, RayActorError | RayTaskError)
        if isinstance(exception, RayError) and not is_known:
            death = RayActorError(error_msg=str(exception))
            death.original = exception
            exception = death
        original(manager, tracked_actor_task, exception)

    with replaced(TASK_FAILED, by=task_failed):
        yield


def original_error(error: Exception) -> Exception:
    """The error that `all_losses_as_deaths` has passed off as this death, or else this one."""
    return vars(error).get("original", error)


def autoscaler_v2_status() -> Any:
    """What `ray status` shows of the nodes and of the autoscaler's last round, as Ray's message."""
    client, message = find(STATUS_CLIENT), find(STATUS_MESSAGE)
    if client is None or message is None:
        return None
    return message.FromString(client().get_cluster_status(10))


def autoscaler_v1_status() -> bytes | None:
    """The same from the older autoscaler, as JSON. The newer one writes none."""
    stored_value = find(STORED_VALUE)
    return stored_value("__autoscaling_status") if stored_value else None


def plain_command(command: list[str]) -> tuple[list[str], dict[str, str]] | None:
    """The script with its arguments, and the variables, that a command of the raylet comes to.

    A worker's command first runs a script that sets up its runtime environment. If that takes
    more than variables, or the command has a form not known here, there is no answer.
    """
    words = [word for word in command[1:] if word != "-u"]
    variables = {}
    if words[0].endswith("setup_worker.py"):
        parser = argparse.ArgumentParser(allow_abbrev=False)
        parser.add_argument("--language")
        parser.add_argument("--serialized-runtime-env-context", dest="context", default="{}")
        known, words = parser.parse_known_args(words[1:])
        context = json.loads(known.context)
        variables = context.pop("env_vars", {})
        is_same_python = context.pop("py_executable", command[0]) == command[0]
        if any(context.values()) or not is_same_python or "${" in "".join(variables.values()):
            return None
    return (words, variables) if words[0].endswith(".py") else None
