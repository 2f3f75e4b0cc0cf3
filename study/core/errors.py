"""Mistakes of the user's, and how commands report them."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input. The message names the cause and the mend."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them all."""
    by_folded = {name.lower(): name for name in sorted(known)}
    close = difflib.get_close_matches(word.lower(), by_folded, n=1)
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}."


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """End a command with one message and status 2, without a traceback."""
    try:
        yield
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
