"""Text files as instruments and spreadsheets save them."""

import io
from pathlib import Path

HEAD = 1 << 20
"""The bytes from which a file's encoding and layout are judged."""


def open_text(path: Path) -> io.TextIOWrapper:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        head = file.read(HEAD)
    found = from_bytes(head, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    encoding = found.encoding if found and found.encoding != "utf_8" else "utf-8-sig"
    return path.open(encoding=encoding, errors="replace")
