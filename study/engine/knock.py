"""Finding out in which way a cluster's head lets this machine in. It has a process of its own."""

import os
import sys

from ray.exceptions import AuthenticationError

from study.engine import private

TOKEN_REFUSED = 3


def main(address: str, *modes: str) -> None:
    """Print the first value of RAY_AUTH_MODE with which the head answers."""
    for mode in modes:
        os.environ["RAY_AUTH_MODE"] = mode
        private.reread_authentication()
        if mode == "token" and not private.has_token():
            break
        try:
            private.greet_head(address)
        except AuthenticationError:
            continue
        print(mode)
        return
    sys.exit(TOKEN_REFUSED)
