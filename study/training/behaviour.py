"""The version of each model's behaviour, which decides whether a cell's results still hold.

`behaviour.json` has, for each model, a version and the numbers that `samples.py` measured for it.
It also has the hash of the code that it was made from. While the code has that hash, a version is
only looked up. After an edit the model is measured again, once and in another process, and it
keeps its version unless the numbers have moved. To bring the table up to date, run:

    python -m study.training.behaviour
"""

import hashlib
import json
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from study.models import registry
from study.store.cache import cache_folder
from study.store.files import write_atomically

OWN = "your own model"
"""The table's row for what every user's model runs on: the training and the shared layers."""

TOLERANCE = 2e-4
"""The relative change from which a number has moved. Instruction sets differ by up to 1e-5."""

TABLE = Path(__file__).with_name("behaviour.json")
_PACKAGE = Path(__file__).parents[1]
_CODE = ("models/**/*.py", "training/*.py", "methods/erm.py")
_NOT_MEASURED = ("hardware.py", "scores.py")

Row = dict[str, Any]
"""A `version`, the `settings` that are measured, and the `numbers` of each form of the layers."""


@cache
def code_hash() -> str:
    """A hash of the text of all the code that the measurements cover."""
    paths = [path for pattern in _CODE for path in _PACKAGE.glob(pattern)]
    texts = [path.read_text(encoding="utf-8") for path in paths if path.name not in _NOT_MEASURED]
    return hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()


def read_table() -> dict[str, Any]:
    return json.loads(TABLE.read_bytes())


@cache
def version(name: str) -> str:
    """The version of a built-in architecture, or of `OWN`."""
    table = read_table()
    if table["code"] == code_hash() and name in table["models"]:
        return table["models"][name]["version"]
    for row in _seen(name):
        if row["code"] == code_hash():
            return _identified(name, row)["version"]
    try:
        return _measured(name, _sample_elsewhere(name))["version"]
    except subprocess.CalledProcessError:
        # Code that cannot be measured counts as changed. Its trials will show the error.
        return code_hash()


def same_numbers(one: Row, other: Row) -> bool:
    """Whether two rows agree, in the forms that both machines could run."""
    if one["settings"] != other["settings"]:
        return False
    for form in one["numbers"].keys() & other["numbers"].keys():
        ours, theirs = one["numbers"][form], other["numbers"][form]
        if len(ours) != len(theirs):
            return False
        if not np.allclose(ours, theirs, TOLERANCE, TOLERANCE / 100, equal_nan=True):
            return False
    return True


def _identified(name: str, row: Row) -> Row:
    """The earliest known row with these numbers, or else this one as a new version."""
    listed = read_table()["models"].get(name)
    known = [listed, *_seen(name)] if listed else _seen(name)
    return next((old for old in known if same_numbers(old, row)), row)


def _measured(name: str, sample: Row) -> Row:
    """Identify a new measurement, and note it in the user's cache."""
    row = sample | {"code": code_hash(), "version": code_hash()}
    known = _identified(name, row)
    rows = [*_seen(name), row | {"version": known["version"]}]
    with suppress(OSError):
        write_atomically(_seen_file(name), json.dumps(rows).encode())
    return known


def _seen_file(name: str) -> Path:
    return cache_folder("behaviour") / f"{name}.json"


def _seen(name: str) -> list[Row]:
    """The measurements of edited code that this user has made."""
    try:
        return json.loads(_seen_file(name).read_bytes())
    except (OSError, ValueError):
        return []


def _sample_elsewhere(name: str) -> Row:
    """Measuring sets torch's threads and seeds, which are not this process's to change."""
    words = [sys.executable, "-m", "study.training.samples", name]
    done = subprocess.run(words, cwd=_PACKAGE.parent, capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def refresh() -> None:
    """Write the table for today's code, and name the models whose cells will start afresh."""
    from study.training.samples import sample

    before, rows = read_table()["models"], {}
    for name in (*registry.names(), OWN):
        row = _measured(name, sample(name))
        rows[name] = {key: row[key] for key in ("version", "settings", "numbers")}
        if name in before and row["version"] != before[name]["version"]:
            print(f"{name} behaves differently, so its cells will start afresh.")
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    TABLE.write_text(f'{{"code": "{code_hash()}", "models": {{\n{lines}\n}}}}\n', encoding="utf-8")
    print(f"{TABLE} is up to date.")


if __name__ == "__main__":
    refresh()
