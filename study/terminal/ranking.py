"""The ranking that ends a study."""

from study.report.results import Results
from study.terminal.console import Terminal, figure, percent, plain_table


def show_ranking(terminal: Terminal, results: Results) -> None:
    board, metric, source = results.table(), results.settings.metric, results.manifest.data.source
    scores: dict[str, str] = {
        metric: metric.replace("auroc", "AUROC").replace("accuracy", "Accuracy")
    }
    scores |= {"unseen_load": "Loads", "noise": "Noise", "overall": "Overall"}
    scores = {k: v for k, v in scores.items() if k in board and board[k].notna().any()}
    scores = scores or {"validation": "Validation"}
    table = plain_table(
        *("Architecture", "Sensor", "Size", *scores.values(), "Train s", "Parameters"),
        words=3,
        title=f"Ranking, in percent ({source} data, protocol {board['protocol'].iloc[0]})",
    )
    for row in board.to_dict("records"):
        table.add_row(
            row["architecture"],
            row["sensor"],
            row["size"] if isinstance(row["size"], str) else "-",
            *(percent(row[key]) for key in scores),
            figure(row["train_seconds"], ".1f"),
            figure(row["parameters"], ",.0f"),
        )
    terminal.show(table)
