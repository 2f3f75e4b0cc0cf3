"""python fork_client.py SOCKET PYTHON ARGUMENTS: have a fork of the server run that command.

This process stands in for the fork, and ends with it. If the server has gone, or cannot run the
command, this process becomes the command itself. It imports little, since it has to start quickly.
"""

import marshal
import os
import socket
import sys

ACCEPTED = b"y"


def main(address: str, command: list[str]) -> None:
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            socket.send_fds(server, [b"."], [0, 1, 2])
            server.sendall(marshal.dumps((command, dict(os.environ), os.getcwd())))  # noqa: PTH109
            server.shutdown(socket.SHUT_WR)
            answer = server.recv(1)
        except OSError:
            answer = b""
        if answer != ACCEPTED:
            os.execv(command[0], command)
        server.recv(1)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
