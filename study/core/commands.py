"""Commands that are printed for the user to type."""

import shlex
import subprocess
import sys


def typed_command(module: str, *arguments: str) -> str:
    """`python -m MODULE ARGUMENTS`, quoted for this system's shell."""
    words = ["python", "-m", module, *arguments]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
