"""Write a study's page and tables, or one page for several studies."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from study.analysis.entries import ADAPTED
from study.analysis.trials import trials_table
from study.report.csv_text import csv_text
from study.report.page import page
from study.report.progress import as_it_stands
from study.report.results import Results
from study.store.files import write_atomically
from study.store.folder import Study
from study.store.ownership import check_replaceable, with_marker

Files = Mapping[str, bytes]
"""Contents by path within a folder."""


def write_report(study: Study, quick: bool = False) -> Path:
    """Write the tables and `report.html` into the study's folder. `quick` skips slow figures."""
    return write_single(Results(study), study.path, quick)


def write_single(results: Results, folder: Path, quick: bool) -> Path:
    write_files(folder, single_files(results, quick))
    return folder / "report.html"


def write_combined(studies: Sequence[Results], folder: Path, quick: bool) -> Path:
    write_files(folder, combined_files(studies, quick))
    return folder / "combined.html"


def write_files(folder: Path, files: Files) -> None:
    """Write all of the files, or none if one would replace a file of the user's."""
    check_replaceable(folder, files)
    for name, content in files.items():
        write_atomically(folder / name, content)


def single_files(results: Results, quick: bool, signals: bool = False) -> Files:
    leaderboard = results.table()
    return {
        "leaderboard.csv": csv_text(leaderboard).encode(),
        "references.csv": csv_text(results.table(reference=True)).encode(),
        "comparisons.csv": csv_text(results.comparisons).encode(),
        "trials.csv": csv_text(trials_table(results.study)).encode(),
        "report.html": page([results], leaderboard, quick, signals).encode(),
    }


def combined_files(studies: Sequence[Results], quick: bool, signals: bool = False) -> Files:
    """Each study keeps its own ranking and columns. Nothing is pooled."""
    tables = [results.table().assign(study=results.title) for results in studies]
    leaderboard = pd.concat(tables, ignore_index=True)
    leaderboard = leaderboard[["study", *leaderboard.columns.drop("study")]]
    return {
        "combined.csv": csv_text(leaderboard).encode(),
        "combined.html": page(studies, leaderboard, quick, signals).encode(),
    }


def paper_files(studies: Sequence[Results]) -> Files:
    """The files of `paper/`. They are drafted elsewhere, because their names follow the results."""
    from study.report.paper import write_paper

    with tempfile.TemporaryDirectory() as scratch:
        drafts = sorted(write_paper(studies, Path(scratch)).iterdir())
        return {f"paper/{path.name}": with_marker(path.name, path.read_bytes()) for path in drafts}


def analysed(folders: Sequence[Path], focus: str | None = None) -> list[Results]:
    """The results in each folder, once, under titles that differ."""
    distinct = {folder.resolve(): folder for folder in folders}
    stored = [as_it_stands(folder) for folder in distinct.values()]
    # The focus applies to the studies that have it. If none has, `Results` refuses the name.
    having = [study for study in stored if _has(study, focus)] or stored
    studies = [Results(study, focus if study in having else None) for study in stored]
    _tell_apart(studies, [folder.name for folder in distinct])
    return studies


def _has(study: Study, architecture: str | None) -> bool:
    trained = (architecture or "").removesuffix(ADAPTED)
    return any(cell.architecture == trained for cell in study.manifest.cells)


def _tell_apart(studies: Sequence[Results], folder_names: Sequence[str]) -> None:
    """Studies of one name also get their folder's name, and their place if that is shared too."""
    titles = Counter(results.title for results in studies)
    pairs = [(results.title, name) for results, name in zip(studies, folder_names, strict=True)]
    for place, (results, (title, name)) in enumerate(zip(studies, pairs, strict=True), 1):
        if pairs.count((title, name)) > 1:
            results.title = f"{title} ({name}, {place})"
        elif titles[title] > 1:
            results.title = f"{title} ({name})"
