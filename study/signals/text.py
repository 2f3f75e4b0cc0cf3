"""Text files as instruments and spreadsheets save them."""

import codecs
import gzip
import io
from pathlib import Path
from typing import IO

HEAD = 1 << 20
"""The bytes from which a file's encoding and layout are judged."""

NOT_UNICODE = (
    "is not in UTF-8 or UTF-16, but in an older encoding such as Windows-1252, Windows-1251, GBK "
    "or Shift-JIS, and these cannot be told apart. Save it as 'CSV UTF-8' or as .xlsx."
)


def open_text(path: Path) -> IO[str]:
    """Open a table of numbers, whose samples are the same in any encoding of its headings."""
    from charset_normalizer import from_bytes

    with _open_bytes(path) as file:
        head = file.read(HEAD)
    known = ["utf_8", "utf_16", "cp1252", "latin_1"]
    found = from_bytes(head, threshold=1, cp_isolation=known).best()
    encoding = found.encoding if found and found.encoding != "utf_8" else "utf-8-sig"
    return io.TextIOWrapper(_open_bytes(path), encoding)


def open_unicode(path: Path) -> IO[str]:
    """Open a file that holds labels. Reading raises `UnicodeError` in any other encoding."""
    with _open_bytes(path) as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(_open_bytes(path), "utf-16" if is_utf16 else "utf-8-sig")


def _open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    if path.suffix.lower() == ".gz":
        return gzip.GzipFile(path)
    return path.open("rb")
