"""Write a study's page and tables."""

from pathlib import Path

from study.analysis.comparisons import comparisons
from study.analysis.leaderboard import table
from study.analysis.scoring import scored_entries
from study.analysis.trials import trials_table
from study.report.csv_text import csv_text
from study.store.files import write_atomically
from study.store.folder import Study


def write_report(study: Study, quick: bool = False) -> Path:
    entries = scored_entries(study)
    tables = {
        "leaderboard": table(study, [e for e in entries if not e.reference]),
        "references": table(study, [e for e in entries if e.reference]),
        "comparisons": comparisons(study, entries),
        "trials": trials_table(study),
    }
    for name, one in tables.items():
        write_atomically(study.path / f"{name}.csv", csv_text(one).encode())
    path = study.path / "report.html"
    write_atomically(path, tables["leaderboard"].to_html(index=False).encode())
    return path
