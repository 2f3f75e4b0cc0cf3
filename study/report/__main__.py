"""`python -m study.report`: rebuild or combine reports."""

from pathlib import Path

import click

from study.errors import exit_on_user_error


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--quick", is_flag=True, help="Skip what is slow: t-SNE and importances.")
def main(folders: tuple[Path, ...], quick: bool) -> None:
    """Rebuild report.html and the tables of a study folder."""
    from study.report.build import write_report
    from study.store.folder import Study

    with exit_on_user_error():
        for folder in folders:
            click.echo(write_report(Study(folder), quick))


if __name__ == "__main__":
    main()
