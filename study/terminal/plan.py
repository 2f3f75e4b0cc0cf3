"""What a study says before it starts, and under `--dry-run`."""

from study.plan import Plan
from study.terminal.console import Terminal, plain_table


def introduce(terminal: Terminal, plan: Plan) -> None:
    settings, info = plan.settings, plan.manifest.data
    terminal.say(
        f"Study {settings.name}: {info.source} data at {info.sample_rate} Hz, "
        f"{len(plan.manifest.labels)} labels, protocol "
        f"{settings.protocol_label}; {len(plan.cells)} cells, "
        f"{sum(c.cell.trials for c in plan.cells)} trials and "
        f"{sum(c.cell.finals for c in plan.cells)} finals of {settings.epochs} epochs."
    )
    for note in plan.manifest.notes:
        terminal.say(note)


def detail(terminal: Terminal, plan: Plan) -> None:
    """The rest of `--dry-run`."""
    cells = plain_table("Architecture", "Searched", "Fixed", "Cells", "Trials", "Finals", words=3)
    for name, first in {c.entry.name: c for c in plan.cells}.items():
        space = first.entry.space.items()
        searched = (f"{k} {d.choices or f'{d.low:g}..{d.high:g}'}" for k, d in space if d.searched)
        fixed = (f"{key} {d.default}" for key, d in space if not d.searched)
        count = sum(c.entry.name == name for c in plan.cells)
        figures = map(str, (count, first.cell.trials, first.cell.finals))
        cells.add_row(name, ", ".join(searched), ", ".join(fixed), *figures)
    terminal.show(cells)
    for fold in {(c.fold.sensor, c.fold.name): c.fold for c in plan.cells}.values():
        search, final = fold.search[0], fold.finals[0]
        suites = ", ".join(f"{suite.name} {len(windows)}" for suite, windows in final.suites)
        terminal.say(
            f"Windows of {fold.sensor}{fold.name and ' fold '}{fold.name}: training "
            f"{len(search.train)}, validation {len(search.validation or ())}; {suites}"
        )
