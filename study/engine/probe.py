"""Trying whether torch can compute on a node's card. It travels to the nodes by value."""

import subprocess
import sys

import ray

ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])

SECONDS = 120
SCRIPT = """
import sys, torch
try:
    ones = torch.ones(8, 8, device="cuda")
    (ones @ ones).sum().item()
except Exception as error:
    sys.exit(f"torch {torch.__version__} says: " + str(error).strip().partition("\\n")[0])
"""


def card_problem(script: str = SCRIPT) -> str | None:
    """Why torch cannot use the card, and how to mend that; nothing if it can.

    The attempt has a process of its own, since a wrong driver can crash or freeze it.
    """
    words = [sys.executable, "-W", "ignore", "-c", script]
    try:
        attempt = subprocess.run(words, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        cause = f"A small computation on it did not end within {SECONDS} s"
    else:
        if attempt.returncode == 0:
            return None
        lines = attempt.stderr.decode(errors="replace").strip().splitlines()
        if attempt.returncode == 1 and lines:
            cause = lines[-1].rstrip(". ")
        else:
            cause = f"A small computation on it crashed with status {attempt.returncode}"
    if sys.platform == "darwin":
        return f"{cause}. Only cards that torch drives as `cuda` can train, and Apple's are not."
    return (
        f"{cause}. To use the card, update its driver or install the build of torch that suits "
        "both: see https://pytorch.org/get-started/locally/."
    )
