"""Which reader a file needs, and errors that name the file."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from study.core.errors import UserError
from study.signals.readers import binary, delimited, hierarchy, matlab, parquet, workbook
from study.signals.readers.series import Array, Series, Unreadable, series_of

SUFFIXES = {
    ".mat": "matlab",
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm"), "text"),
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    ".wav": "wav",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".tdms": "tdms",
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".uff", ".unv", ".uff58"), "uff"),
}
ARRAY_READERS = {"matlab": matlab.arrays, "numpy": binary.numpy, "hdf5": hierarchy.hdf5}
_TABLE_READERS = {"text": delimited.read, "workbook": workbook.read, "parquet": parquet.read}
_CHANNEL_READERS = {"wav": binary.wav, "tdms": binary.tdms, "uff": binary.uff}
_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf\x11\xe0")


def suffix_of(path: Path) -> str:
    """The ending that tells the format, which for `run.csv.gz` is `.csv`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> str:
    if not path.is_file():
        raise Unreadable("is not a file." if path.exists() else "does not exist.")
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise Unreadable("is empty.")
    if re.match(rb"MATLAB \d\.\d MAT", start):
        return "matlab"
    suffix = suffix_of(path)
    # Instruments write text under endings such as ".39" and ".xls", or none.
    if not re.search("[a-z]", suffix):
        return "text"
    if suffix == ".xls" and not start.startswith(_WORKBOOK_STARTS):
        return "text"
    if suffix not in SUFFIXES:
        raise Unreadable(f"has an unknown format. Save it as one of {', '.join(SUFFIXES)}.")
    if path.suffix.lower() == ".gz" and SUFFIXES[suffix] != "text":
        raise Unreadable("is compressed, which only a text file may be. Unpack it.")
    return SUFFIXES[suffix]


def series_in(path: Path, stack: ExitStack, continuous: bool) -> Iterator[Series]:
    """Every series of the file. With `continuous`, a wide table is known to hold channels."""
    kind = format_of(path)
    if kind in _TABLE_READERS:
        yield from _TABLE_READERS[kind](path, stack, continuous)
    elif kind in _CHANNEL_READERS:
        yield from _CHANNEL_READERS[kind](path, stack)
    else:
        for item in ARRAY_READERS[kind](path, stack):
            yield from series_of(item) if isinstance(item, Array) else [item]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading into one message that starts with the file's name."""
    try:
        yield
    except Unreadable as error:
        raise UserError(f"{path} {error}") from error
    except UnicodeError as error:
        raise UserError(
            f"{path} is not all in one encoding, be it UTF-8, UTF-16 or Windows-1252. "
            "Save it as UTF-8."
        ) from error
    except Exception as error:  # The libraries raise errors of many kinds on damaged files.
        cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")[:200]
        raise UserError(
            f"{path} cannot be read: {cause or type(error).__name__}. Copy or export it again."
        ) from error
