"""A manifest to fill in, written from a folder of signal files."""

import csv
import io
import os
import shlex
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from study.core.errors import UserError
from study.signals.folders import files_under
from study.signals.readers import SUFFIXES, read_signal

TEMPLATE = ("path", "label", "sample_rate", "sensor", "signal", "bearing", "condition", "rpm")


def write_manifest(folder: Path, out: Path, say: Callable[[str], None]) -> None:
    """List the folder's signal files, labelled by their class folder. Nothing is overwritten."""
    if out.exists():
        raise UserError(f"{out} exists already, and is never overwritten. Choose another --out.")
    text, labels = io.StringIO(), Counter[str]()
    writer = csv.DictWriter(text, TEMPLATE, lineterminator="\n")
    writer.writeheader()
    for path in files_under(folder):
        if path.suffix.lower() not in SUFFIXES or path.stem.lower().startswith(
            ("readme", "manifest")
        ):
            continue
        *folders, _ = path.relative_to(folder).parts
        rate, label = None, folders[0] if folders else ""
        try:
            rate = read_signal(path).sample_rate
        except UserError as error:
            say(str(error))
        relative = os.path.relpath(
            folder.resolve() / path.relative_to(folder), out.resolve().parent
        )
        writer.writerow(
            {
                # A spreadsheet would run a cell that starts like a formula.
                "path": relative
                if relative[0].isalnum() or relative[0] in "./"
                else f"./{relative}",
                "label": f"'{label}" if label.startswith(tuple("=+-@")) else label,
                "sample_rate": f"{rate:.10g}" if rate else "",
            }
        )
        labels[label] += 1
    if not labels:
        raise UserError(f"{folder} holds no CWRU record and no {', '.join(SUFFIXES)} file.")
    try:
        with out.open("xb") as file:
            file.write(text.getvalue().encode(errors="replace"))
    except OSError as error:
        raise UserError(
            f"Cannot write {out}: {error.strerror}. Choose a place with --out."
        ) from error
    counts = ", ".join(f"{label or 'no label'} ({count})" for label, count in labels.items())
    say(f"Wrote {out} with {labels.total()} files: {counts}.")
    say(
        "Fill in label and sample_rate where they are empty, and then run:\n"
        f"python -m study.data check {shlex.quote(str(out))}"
    )
