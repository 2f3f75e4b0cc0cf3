"""The ranking that ends a study, with its verdict and warnings."""

from study.core.figures import percent
from study.report import words
from study.report.board import AT_CHANCE
from study.report.results import Results, Row
from study.terminal.console import Terminal, figure, plain_table

_HEADINGS = {
    "balanced_accuracy": "Balanced accuracy",
    "auroc": "AUROC",
    "unseen_load": "Loads",
    "noise": "Noise",
    "overall": "Overall",
}
_TO_ASCII = str.maketrans({"\N{EN DASH}": "-", "\N{NO-BREAK SPACE}": " "})


def show_ranking(terminal: Terminal, results: Results) -> None:
    entries = [entry for entry in results.entries if not entry.reference]
    rows = [results.rows[entry.architecture, entry.sensor] for entry in entries]
    scores = {
        column: heading
        for column, heading in _HEADINGS.items()
        if any(column in row for row in rows)
    }
    scores = scores or {"validation": "Validation"}
    source, protocol = results.manifest.data.source, results.settings.protocol_label
    table = plain_table(
        *("Architecture", "Sensor", "Size", *scores.values(), "Train s", "Parameters"),
        words=3,
        title=f"Ranking, in percent ({source} data, protocol {protocol})",
    )
    for row in rows:
        table.add_row(
            _name(row),
            row["sensor"],
            row.get("size", "-"),
            *(percent(row[column]) if column in row else "-" for column in scores),
            figure(row.get("train_seconds"), ".1f"),
            figure(row.get("parameters"), ",.0f"),
        )
    terminal.show(table)
    for sensor in results.sensors:
        verdict = " ".join(words.verdict(results, sensor))
        terminal.say(f"{sensor}: {verdict.translate(_TO_ASCII)}")
    for tag, sentence in words.warnings(results):
        terminal.say(f"{tag}: {sentence}")


def _name(row: Row) -> str:
    name: str = row["architecture"]
    return f"{name} ({AT_CHANCE})" if row.get("at_chance") else name
