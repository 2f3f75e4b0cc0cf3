"""Whose a file is. Only files that this product wrote are replaced, and their content tells."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from study.core.errors import UserError
from study.store.deployments import LOG
from study.store.folder import EXCERPTS, JOURNAL, MANIFEST, SPLITS

REPORT_FILES = (
    "report.html",
    "leaderboard.csv",
    "standings.csv",
    "scores.csv",
    "references.csv",
    "comparisons.csv",
    "trials.csv",
)
MARKER = "Written by bearing-study"
"""A paper's files hold this, in a comment or in their metadata."""

_MOST_BYTES = 4_000_000
"""How much of a file is searched. A paper's figures are smaller, and a page is known by its top."""

_LEADERBOARD = {"rank", "architecture", "sensor", "train_seconds", "interval_unit"}
_STANDINGS = {"architecture", "method", "mean_rank", "win_rate", "gap_to_best"}
_COLUMNS = {
    "leaderboard.csv": _LEADERBOARD,
    "references.csv": _LEADERBOARD,
    "scores.csv": {"task", "architecture", "method", "sensor", "suite", "metric", "value"},
    "combined.csv": {"study", *_LEADERBOARD},
    "standings.csv": _STANDINGS,
    "combined-standings.csv": _STANDINGS,
    "comparisons.csv": {"first", "second", "p_holm", "interval_unit"},
    "trials.csv": {"trial", "architecture", "sensor", "superseded", "diverged"},
}
"""Columns that every version of each table has."""

_PAGE = (
    r"\A\s*<!doctype html>(?s:.{,1000}?)default-src 'none'; script-src 'unsafe-inline'"
    r"(?s:.{,1000}?)<title>[^<]*: bearing-study</title>"
)
_METHODS = r"\A.*?We compared .* samples, each less its mean\."
_PATTERNS = {
    "report.html": _PAGE,
    "combined.html": _PAGE,
    # The first release wrote a paper's files without the marker.
    "tables.tex": r"\A\\begin\{table\}\[htbp\]\n.*\n\\caption\{Study .*, sensor .*, protocol ",
    "tables.md": r"\AStudy .*, sensor .*, protocol .* in percent\.",
    "methods.tex": _METHODS,
    "methods.md": _METHODS,
    "preview.tex": r"\\begin\{document\}\n\\input\{methods\}\n\\input\{tables\}\n\\clearpage\n",
}
_UNMARKED_FIGURE = r"<!-- [^:\n]*: .*, protocol .* -->"


def check_study_folder(folder: Path) -> None:
    """Raise a `UserError` if a study in this folder would replace somebody else's file."""
    foreign = _foreign(folder, REPORT_FILES)
    if not (folder / MANIFEST).exists():
        # A study writes its manifest first, so without one these cannot be a study's.
        names = SPLITS, EXCERPTS, JOURNAL, LOG
        foreign += [name for name in names if os.path.lexists(folder / name)]
    _refuse(folder, foreign)


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Raise a `UserError` if any of these files exists and was not written by this product."""
    _refuse(folder, _foreign(folder, names))


def with_marker(name: str, content: bytes) -> bytes:
    """A LaTeX or Markdown file with the marker in a first line that does not print."""
    comments = {".tex": f"% {MARKER}\n", ".md": f"<!-- {MARKER} -->\n\n"}
    return comments.get(Path(name).suffix, "").encode() + content


def _foreign(folder: Path, names: Iterable[str]) -> list[str]:
    existing = [name for name in names if os.path.lexists(folder / name)]
    return [name for name in existing if not _is_ours(folder / name)]


def _refuse(folder: Path, names: list[str]) -> None:
    if names:
        pronoun = "it" if len(names) == 1 else "them"
        raise UserError(
            f"{folder} already has {', '.join(names)}, which bearing-study did not write and will "
            f"not replace. Move {pronoun}, or choose another --out."
        )


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # Only ASCII is looked for, and Latin-1 decodes any bytes.
        content = file.read(_MOST_BYTES).decode("latin-1")
    if path.name in _COLUMNS:
        header = content.partition("\n")[0].rstrip("\r")
        return _COLUMNS[path.name] <= set(header.split(","))
    if path.suffix != ".html" and MARKER in content:
        return True
    if path.suffix == ".pdf":
        return "Matplotlib" in content and _is_ours(path.with_suffix(".svg"))
    pattern = _UNMARKED_FIGURE if path.suffix == ".svg" else _PATTERNS.get(path.name)
    return pattern is not None and re.search(pattern, content) is not None
