"""python -m study.run: tune every architecture, and write the leaderboard."""

import atexit
import gc
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from study.core.commands import typed_command
from study.core.errors import exit_on_user_error

if TYPE_CHECKING:
    from study.settings.sections import Settings
    from study.terminal.console import Terminal


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--config", metavar="PRESET|FILE.yaml", help="Default: quick. See --list.")
@click.option(
    "--data",
    multiple=True,
    metavar="SOURCE",
    help="A folder, a manifest or a source's name. Several are a task each. Default: cwru.",
)
@click.option(
    "--test-data",
    multiple=True,
    metavar="SOURCE",
    help="Train one model on all of --data, and test it on each of these.",
)
@click.option("--out", type=Path, metavar="FOLDER", help="Default: results/<name>-<hash>.")
@click.option(
    "--cluster",
    is_flag=False,
    flag_value="auto",
    metavar="[ADDRESS]",
    help="Join a running Ray cluster. Without an address: find one, or start one here.",
)
@click.option("--arch", multiple=True, metavar="A,B", help="Architectures, or your own FILE.py.")
@click.option("--method", multiple=True, metavar="A,B", help="Methods, or your own FILE.py.")
@click.option("--sensors", multiple=True, metavar="DE,FE", help="DE+FE joins two as channels.")
@click.option("--trials", type=int, help="Trials per cell.")
@click.option("--epochs", type=int, help="Epochs of each final. Trials may get a share of them.")
@click.option("--seed", type=int, help="Seeds splits, sampling, weights and noise.")
@click.option("--time", metavar="2h", help="End the search early enough to finish by then.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Any other setting.")
@click.option("--dry-run", is_flag=True, help="Show the plan; download and train nothing.")
@click.option("--list", "listing", is_flag=True, help="Show presets, architectures and plug-ins.")
def main(
    config: str | None,
    data: tuple[str, ...],
    test_data: tuple[str, ...],
    out: Path | None,
    cluster: str | None,
    arch: tuple[str, ...],
    method: tuple[str, ...],
    sensors: tuple[str, ...],
    assignments: tuple[str, ...],
    dry_run: bool,
    listing: bool,
    **flags: Any,
) -> None:
    """Tune bearing-diagnosis architectures and rank them. The same command again resumes."""
    began = time.monotonic()
    with exit_on_user_error(), ExitStack() as stack:
        if listing:
            _list()
            return
        if not dry_run:
            from study.engine.forks import head_start

            stack.enter_context(head_start(cluster))
        from study.launch import launch
        from study.settings.files import parse_assignment, resolve
        from study.terminal.console import Terminal

        lists = {"architectures": arch, "methods": method, "sensors": sensors}
        given = {key: ",".join(words) for key, words in lists.items() if words}
        given |= {key: value for key, value in flags.items() if value is not None}
        sources = {key: words for key, words in (("data", data), ("test_data", test_data)) if words}
        settings = resolve(config, *map(parse_assignment, assignments), given, sources)
        terminal = Terminal()
        if dry_run:
            _show_plan(settings, out, terminal)
            return
        outcome = launch(settings, out, cluster, terminal, began=began)
        if outcome.signal:
            command = typed_command("study.run", *sys.argv[1:])
            terminal.say(f"Stopped. Partial report: {outcome.report}\nTo resume: {command}")
            sys.exit(128 + outcome.signal)
        if problem := outcome.problem():
            sys.exit(problem)


def _show_plan(settings: "Settings", out: Path | None, terminal: "Terminal") -> None:
    from study.launch import prepare
    from study.sources.request import NotDownloaded
    from study.terminal.plan import detail

    try:
        detail(terminal, prepare(settings, out, terminal, download=False))
    except NotDownloaded as pending:
        terminal.say(
            f"Study {settings.name}: {', '.join(settings.architectures)}; {settings.trials} "
            f"trials and {settings.finals} finals a cell, {settings.epochs} epochs. {pending}"
        )


def _list() -> None:
    from study.core.method import METHODS
    from study.models.registry import names
    from study.search.contestants import built_in
    from study.settings.files import preset_names, resolve
    from study.sources.registry import SOURCES
    from study.splitting.protocol import PROTOCOLS

    sections = {
        "Presets": [(name, resolve(name).description) for name in preset_names()],
        "Architectures": [(name, built_in(name).description) for name in names()],
    }
    for plugins in (SOURCES, PROTOCOLS, METHODS):
        rows = [(one.name, one.summary) for one in plugins.built_in()]
        sections[f"{plugins.kind.capitalize()}s"] = rows
    formatter = click.HelpFormatter(width=100)
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows)
    click.echo(formatter.getvalue(), nl=False)


if __name__ == "__main__":
    # Python's last collection would walk through all of Ray and pandas, for half a second.
    atexit.register(gc.freeze)
    main(prog_name="python -m study.run")
