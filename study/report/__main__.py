"""`python -m study.report`: rebuild or combine reports."""

from pathlib import Path

import click

from study.core.errors import UserError, exit_on_user_error


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. Default: the first study's.",
)
@click.option("--paper", is_flag=True, help="Also write tables, figures and methods to paper/.")
@click.option("--quick", is_flag=True, help="Skip t-SNE, the one slow figure.")
def main(folders: tuple[Path, ...], out: Path | None, paper: bool, quick: bool) -> None:
    """Rebuild a study's report.html and tables, or put several studies in combined.html."""
    from study.report.build import analysed, write_combined, write_single

    out = out or folders[0]
    with exit_on_user_error():
        try:
            studies = analysed(folders)
            if len(studies) == 1:
                click.echo(write_single(studies[0], out, quick))
            else:
                click.echo(write_combined(studies, out, quick))
            if paper:
                from study.report.paper import write_paper

                click.echo(write_paper(studies, out))
        except OSError as error:
            raise UserError(
                f"Cannot use {error.filename or out}: {error.strerror}. Mend that, or change --out."
            ) from error


if __name__ == "__main__":
    main()
