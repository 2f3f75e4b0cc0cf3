"""`python -m study.data`: fill the download cache, or say what some data holds."""

from pathlib import Path

import click

from study.core.errors import UserError, exit_on_user_error, suggestion


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Download CWRU records, or check recordings before a study."""


@main.command()
@click.argument("records", nargs=-1, type=int)
@click.option("--all", "everything", is_flag=True, help="All 161 records, for every preset.")
@click.option("--mirror", metavar="URL", help="A server that has the files as URL/105.mat.")
def fetch(records: tuple[int, ...], everything: bool, mirror: str | None) -> None:
    """Download RECORDS by number, or else the 40 of the default task, into the cache."""
    from study.sources.cwru.catalogue import catalogue
    from study.sources.cwru.folder import downloaded
    from study.sources.cwru.selection import select
    from study.sources.request import Request

    with exit_on_user_error():
        known = catalogue()
        if unknown := [str(number) for number in records if number not in known]:
            hint = suggestion(unknown[0], map(str, known))
            raise UserError(f"CWRU has no record {', '.join(unknown)}. {hint}")
        numbers = list(known if everything else dict.fromkeys(records))
        entries = [known[number] for number in numbers] or select(Request()).records
        folder = downloaded(entries, mirror, click.echo)
        click.echo(f"{len(entries)} records are in {folder}")


@main.command()
@click.argument("source")
@click.option(
    "--window",
    type=click.IntRange(64, 1_048_576),
    help="The window length that the protocols are tried with.  [default: a study's]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write a folder's manifest.  [default: SOURCE/manifest.csv]",
)
def check(source: str, window: int | None, out: Path | None) -> None:
    """Say what SOURCE holds: a manifest, a folder of CWRU records, `cwru` or `simulated`.

    For any other folder, write a manifest to fill in, with subfolders as labels.
    """
    from study.data.check import check

    with exit_on_user_error():
        check(source, window, out, click.echo)


if __name__ == "__main__":
    main(prog_name="python -m study.data")
