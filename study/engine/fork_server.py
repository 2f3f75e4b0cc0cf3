"""python fork_server.py AGENTS WORKERS: import what Ray's processes need, and fork on request.

The arguments are the descriptors of two listening sockets. See `forks.py`.
"""

import ctypes
import gc
import marshal
import os
import runpy
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path

WORKER_MODULES = ("ray.tune", "study.training.trainer", "study.engine.runner")
PR_SET_PDEATHSIG = 1


def main(agents: socket.socket, workers: socket.socket) -> None:
    _die_with_parent()
    gc.disable()
    sys.path.insert(0, str(Path(__file__).parents[2]))
    import_module("study.engine.private")
    if os.fork() == 0:
        _die_with_parent()
        workers.close()
        connection = _serve(agents)
    else:
        agents.close()
        for name in WORKER_MODULES:
            import_module(name)
        connection = _serve(workers)
    _run_request(connection)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _serve(listener: socket.socket) -> socket.socket:
    """Fork for each client. Only the forks return, each with its connection."""
    # A collection in a fork would write to all of these objects, and so copy their pages.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the forks.
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _die_with_parent()
            # The raylet ends a worker together with its process group.
            os.setpgid(0, 0)
            return connection
        connection.close()


def _run_request(connection: socket.socket) -> None:
    """Become the process that the client's command would have started."""
    from study.engine import fork_client, private

    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as request:
        command, environment, folder = marshal.loads(request.read())
    plain = private.plain_command(command)
    if plain is None:
        return
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    sys.argv, variables = plain
    os.environ.clear()
    os.environ.update(environment | variables)
    private.reread_authentication()
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    connection.sendall(fork_client.ACCEPTED)
    connection.detach()  # It stays open until this process ends, which tells the client.
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main(*(socket.socket(fileno=int(word)) for word in sys.argv[1:]))
