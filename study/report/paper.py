"""`--paper`: tables, figures and a methods paragraph, ready for a manuscript."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from study.analysis.rows import Row
from study.analysis.scopes import OVERALL
from study.analysis.sharing import sharing_sentence
from study.report import board, gains
from study.report.charts.catalogue import CHARTS
from study.report.charts.spec import row_styles
from study.report.drawing import drawn
from study.report.markup import Table, latex, markdown
from study.report.methods import methods, ranking, uncertainty
from study.report.reports import TaskReport
from study.report.spaces import setting_lines
from study.report.warnings import tags, warnings
from study.store.files import write_atomically

FIGURES = ("cost", "sensors", "published", "conditions", "noise", "comparisons", "curves")
MOST_LINES = 40
"""A table of settings is cut at about this many lines, so that it fits on a page."""


def write_paper(reports: Sequence[TaskReport], folder: Path) -> Path:
    tables = [_leaderboard(panel) for panel in board.panels(reports)]
    tables += [_gains(one) for one in board.panels(reports) if gains.lines(one.report, one.sensor)]
    tables += [_published(report) for report in reports if report.published()]
    settings = [table for panel in board.panels(reports) for table in _settings(panel)]
    paragraphs = [methods(report) for report in reports]
    if len(reports) > 1:
        paragraphs = [f"{_subject(r)}. {text}" for r, text in zip(reports, paragraphs, strict=True)]
    figures = list(_figures(reports))
    included = "".join(
        f"\\begin{{figure}}[p]\n\\includegraphics[width=\\linewidth]{{{name}.pdf}}\n"
        f"\\caption{{{latex(caption)}}}\n\\end{{figure}}\n\\clearpage\n"
        for name, caption, _ in figures
    )
    texts = {
        "tables.tex": "\n".join(table.latex() for table in tables),
        "tables.md": "\n".join(table.markdown() for table in tables),
        "settings.tex": "\n".join(table.latex() for table in settings),
        "settings.md": "\n".join(table.markdown() for table in settings),
        "methods.tex": "\n\n".join(map(latex, paragraphs)) + "\n",
        "methods.md": "\n\n".join(map(markdown, paragraphs)) + "\n",
        "preview.tex": "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n"
        "\\usepackage{booktabs,graphicx}\n\\begin{document}\n\\input{methods}\n\\input{tables}\n"
        f"\\clearpage\n\\input{{settings}}\n\\clearpage\n{included}\\end{{document}}\n",
    }
    files = {name: text.encode() for name, text in texts.items()}
    for name, _, drawings in figures:
        files |= {f"{name}.{suffix}": content for suffix, content in drawings.items()}
    for name, content in files.items():
        write_atomically(folder / "paper" / name, content)
    return folder / "paper"


def _warnings(report: TaskReport) -> list[str]:
    return [f"{tag.upper()}. {sentence}" for tag, sentence in warnings(report)]


def _subject(report: TaskReport) -> str:
    return f"{'Task' if len(report.manifest.tasks) > 1 else 'Study'} {report.title}"


def _line(row: Row, columns: Sequence[board.Column]) -> list[tuple[str, str]]:
    about = [row.size] if row.size else []
    if row.status != "complete":
        about.append(row.status)
    if row.failed_trials:
        about.append(board.failed_trials(row))
    if row.target_data:
        about.append("used target data")
    (score, small_print), *others = (board.shown(row, column) for column in columns)
    if board.is_marked_at_chance(row):
        small_print = f"{small_print}, {board.AT_CHANCE}" if small_print else board.AT_CHANCE
    return [(row.name, "; ".join(about)), (score, small_print), *others]


def _leaderboard(panel: board.Panel) -> Table:
    report = panel.report
    caption = [
        f"{_subject(report)}, sensor {panel.sensor}, protocol {report.task.protocol.label}: "
        f"{report.metric_name} in percent.",
        *_warnings(report),
        ranking(report),
        sharing_sentence(report.task),
        uncertainty(report),
        *board.notes([report], marked=False),
    ]
    rows = [row for row in report.rows if row.sensor == panel.sensor]
    ranked = [_line(row, panel.columns) for row in rows if not row.reference]
    references = [_line(row, panel.columns) for row in rows if row.reference]
    headings = ["Architecture", *(column.heading for column in panel.columns)]
    return Table(" ".join(caption), headings, [ranked, references])


def _gains(panel: board.Panel) -> Table:
    report = panel.report
    caption = [
        f"{_subject(report)}, sensor {panel.sensor}: the default and the tuned configuration, "
        f"{report.metric_name} in percent.",
        *_warnings(report),
        gains.CAPTION,
    ]
    return Table(" ".join(caption), gains.headings(report), [gains.lines(report, panel.sensor)])


def _settings(panel: board.Panel) -> list[Table]:
    """Each row's search space, and the settings that its finals were trained with."""
    report = panel.report
    caption = f"{_subject(report)}, sensor {panel.sensor}: searched and chosen settings."
    if folds := dict.fromkeys(c.fold for c in report.cells if c.fold and c.sensor == panel.sensor):
        caption += f" The chosen values are those of the folds {', '.join(folds)}."
    headings = ["Architecture", "Setting", "Searched", "Default", "Chosen"]
    tables: list[Table] = []
    for row in report.trained_on(panel.sensor):
        lines = [
            ["" if index else row.name, one.name, one.searched, one.default, " / ".join(one.chosen)]
            for index, one in enumerate(setting_lines(row))
        ]
        if not lines:
            continue
        if not tables or sum(map(len, tables[-1].blocks)) + len(lines) > MOST_LINES:
            tables.append(Table(caption, headings, []))
        tables[-1].blocks.append([[(cell, "") for cell in line] for line in lines])
    return tables


def _published(report: TaskReport) -> Table:
    caption = [f"{_subject(report)}: published and measured figures.", *_warnings(report)]
    rows = [[(cell, "") for cell in row] for row in board.published(report)]
    return Table(" ".join(caption), list(board.PUBLISHED), [rows])


def _figures(reports: Sequence[TaskReport]) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each figure's name, caption and files."""
    styles = row_styles(reports)
    used: set[str] = set()
    for number, panel in enumerate(board.panels(reports), 1):
        report = panel.report
        # Names that users chose reach a path only as letters and digits.
        stem = f"{report.title}-{panel.sensor}" if len(reports) > 1 else panel.sensor
        stem = re.sub("[^A-Za-z0-9]+", "-", stem)[-60:].strip("-")
        if not stem or stem.lower() in used:
            stem += f"-{number}"
        used.add(stem.lower())
        about = [panel.sensor, f"protocol {report.task.protocol.label}"]
        about += [tag.upper() for tag in tags(report)]
        choice = {"sensor": panel.sensor, "score": OVERALL.name, "cost": "train_seconds"}
        for name in FIGURES:
            repeated = name == "sensors" and panel.sensor == report.sensors[0]
            if not repeated and (spec := CHARTS[name].spec(report, styles, choice)):
                chart = CHARTS[name]
                caption = " ".join([chart.caption, *chart.remarks(report, choice)])
                yield f"{name}-{stem}", caption, drawn(spec, f"{chart.title}: {', '.join(about)}")
