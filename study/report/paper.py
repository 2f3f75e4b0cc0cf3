"""`--paper`: tables, figures and a methods paragraph, ready for a manuscript."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from study.report import board, words
from study.report.charts.catalogue import CHARTS
from study.report.charts.spec import styles_for
from study.report.drawing import drawn
from study.report.markup import Table, latex, markdown
from study.report.results import Results
from study.store.files import write_atomically

FIGURES = ("cost", "sensors", "published", "conditions", "noise", "comparisons", "curves")


def write_paper(studies: Sequence[Results], folder: Path) -> Path:
    tables = [_leaderboard(group) for group in board.groups(studies)]
    tables += [_published(results) for results in studies if results.settings.published]
    methods = [words.methods(results) for results in studies]
    figures = list(_figures(studies))
    included = "".join(
        f"\\begin{{figure}}[p]\n\\includegraphics[width=\\linewidth]{{{name}.pdf}}\n"
        f"\\caption{{{latex(caption)}}}\n\\end{{figure}}\n\\clearpage\n"
        for name, caption, _ in figures
    )
    texts = {
        "tables.tex": "\n".join(table.latex() for table in tables),
        "tables.md": "\n".join(table.markdown() for table in tables),
        "methods.tex": "\n\n".join(map(latex, methods)) + "\n",
        "methods.md": "\n\n".join(map(markdown, methods)) + "\n",
        "preview.tex": "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n"
        "\\usepackage{booktabs,graphicx}\n\\begin{document}\n\\input{methods}\n\\input{tables}\n"
        f"\\clearpage\n{included}\\end{{document}}\n",
    }
    files = {name: text.encode() for name, text in texts.items()}
    for name, _, drawings in figures:
        files |= {f"{name}.{suffix}": content for suffix, content in drawings.items()}
    for name, content in files.items():
        write_atomically(folder / "paper" / name, content)
    return folder / "paper"


def _warnings(results: Results) -> list[str]:
    return [f"{tag.upper()}. {sentence}" for tag, sentence in words.warnings(results)]


def _leaderboard(group: board.Group) -> Table:
    results = group.results

    def cells(name: str) -> list[tuple[str, str]]:
        row = group.row(name)
        about = [row["size"]] if "size" in row else []
        if row["status"] != "complete":
            about.append(row["status"])
        if row["failed_trials"]:
            about.append(f"{row['failed_trials']} of {row['trials']} trials failed")
        if row["target_data"]:
            about.append("used target data")
        first = (name, "; ".join(about))
        return [first, *(board.shown(row, column) for column in group.columns)]

    entries = [entry for entry in results.entries if entry.sensor == group.sensor]
    caption = [
        f"Study {results.title}, sensor {group.sensor}, protocol "
        f"{results.manifest.settings.protocol_label}: {results.metric_name} in percent.",
        *_warnings(results),
        words.ranking(results),
        words.uncertainty(results),
        *board.notes([results], marked=False),
    ]
    ranked = [cells(entry.architecture) for entry in entries if not entry.reference]
    references = [cells(entry.architecture) for entry in entries if entry.reference]
    return Table(" ".join(caption), ["Architecture", *group.columns.values()], [ranked, references])


def _published(results: Results) -> Table:
    caption = [f"Study {results.title}: published and measured figures.", *_warnings(results)]
    rows = [[(cell, "") for cell in row] for row in board.published(results)]
    return Table(" ".join(caption), list(board.PUBLISHED), [rows])


def _figures(studies: Sequence[Results]) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each figure's name, caption and files."""
    styles = styles_for(sorted(board.names(studies)))
    used: set[str] = set()
    for number, group in enumerate(board.groups(studies), 1):
        results = group.results
        # Names that users chose reach a path only as letters and digits.
        stem = f"{results.title}-{group.sensor}" if len(studies) > 1 else group.sensor
        stem = re.sub("[^A-Za-z0-9]+", "-", stem)[-60:].strip("-")
        if not stem or stem.lower() in used:
            stem += f"-{number}"
        used.add(stem.lower())
        about = [group.sensor, f"protocol {results.manifest.settings.protocol_label}"]
        about += [tag.upper() for tag, _ in words.warnings(results)]
        choice = {"sensor": group.sensor, "score": "overall", "cost": "train_seconds"}
        for name in FIGURES:
            repeated = name == "sensors" and group.sensor == results.sensors[0]
            if not repeated and (spec := CHARTS[name].spec(results, styles, choice)):
                chart = CHARTS[name]
                caption = " ".join([chart.caption, *chart.remarks(results, choice)])
                yield f"{name}-{stem}", caption, drawn(spec, f"{chart.title}: {', '.join(about)}")
