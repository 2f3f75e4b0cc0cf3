"""Write a study's page and tables, or one page for several studies."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from study.analysis.trials import trials_table
from study.report.csv_text import csv_text
from study.report.page import page
from study.report.results import Results
from study.store.files import write_atomically
from study.store.folder import Study


def write_report(study: Study, quick: bool = False) -> Path:
    """Write the tables and `report.html` into the study's folder. `quick` skips slow figures."""
    return write_single(Results(study), study.path, quick)


def write_single(results: Results, folder: Path, quick: bool) -> Path:
    leaderboard = results.table()
    tables = {
        "leaderboard": leaderboard,
        "references": results.table(reference=True),
        "comparisons": results.comparisons,
        "trials": trials_table(results.study),
    }
    _write_tables(folder, tables)
    write_atomically(folder / "report.html", page([results], leaderboard, quick).encode())
    return folder / "report.html"


def write_combined(studies: Sequence[Results], folder: Path, quick: bool) -> Path:
    """Each study keeps its own ranking and columns. Nothing is pooled."""
    tables = [results.table().assign(study=results.title) for results in studies]
    leaderboard = pd.concat(tables, ignore_index=True)
    leaderboard = leaderboard[["study", *leaderboard.columns.drop("study")]]
    _write_tables(folder, {"combined": leaderboard})
    write_atomically(folder / "combined.html", page(studies, leaderboard, quick).encode())
    return folder / "combined.html"


def analysed(folders: Sequence[Path]) -> list[Results]:
    """Each folder once. Studies of one name are told apart by their folders."""
    distinct = {folder.resolve(): folder for folder in folders}.values()
    studies = [Results(Study(folder)) for folder in distinct]
    titles = [results.title for results in studies]
    for results in studies:
        if titles.count(results.title) > 1:
            results.title = f"{results.title} ({results.study.path})"
    return studies


def _write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_atomically(folder / f"{name}.csv", csv_text(table).encode())
