"""Times the standings of made-up studies against scikit-learn, pandas and SciPy.

    python -m tests.benchmarks.standings

Both sides start from the stored answers of each final, and must agree on the mean ranks. Ours also
works out every other metric with its interval. Its command, `study.report --quick`, writes all
tables and the page, where the plain script writes the standings and the comparisons.
"""

import json
import tempfile
from pathlib import Path

import click
import numpy as np

from study.api import open_study
from tests.analysis.arenas import Made, make_arena
from tests.benchmarks import plain_standings
from tests.benchmarks.timing import against, markdown, process_seconds, seconds_of

SIZES = (3, 6, 3), (12, 40, 4)
"""Tasks, models and seeds."""


def write_study(folder, tasks, models, seeds):
    rng = np.random.default_rng(0)
    made = [
        Made(f"rig{task}", {f"model{i}": rng.uniform(0.5, 2) + i / models for i in range(models)})
        for task in range(tasks)
    ]
    study = make_arena(folder, made, seeds).study
    lines = [
        {"task": cell.task, "model": cell.architecture, "seed": final.repeat}
        | {"file": str(study.final_path(final, ".npz"))}
        for cell in study.manifest.cells
        for final in study.finals_of(cell)
    ]
    (folder / "files.json").write_text(json.dumps(lines))


def through_python(folder):
    """The cells for the standings, and then for the comparisons."""
    plain, (expected, by_seed) = seconds_of(plain_standings.standings, folder)
    opening, results = seconds_of(open_study, folder)
    ours, table = seconds_of(lambda: results.standings)
    found = table.set_index("architecture")["mean_rank"]
    np.testing.assert_allclose(found[expected.index], expected["mean_rank"])
    plain_pairs, _ = seconds_of(plain_standings.comparisons, by_seed)
    our_pairs, _ = seconds_of(lambda: results.comparisons)
    return against(plain, opening + ours), against(plain + plain_pairs, opening + ours + our_pairs)


def through_command(folder):
    plain = process_seconds(plain_standings.__name__, folder)
    return against(plain, process_seconds("study.report", folder, "--quick"))


@click.command(help=__doc__)
def main():
    lines = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            folder, title = Path(scratch, "study"), " x ".join(map(str, size))
            write_study(folder, *size)
            alone, with_pairs = through_python(folder)
            lines.append([title, "Python: standings", *alone])
            lines.append([title, "Python: with all pairs", *with_pairs])
            lines.append([title, "command", *through_command(folder)])
    headings = "Tasks x models x seeds", "Through", "Plain, s", "Ours", "Ratio"
    print(markdown(headings, lines, words=2))


if __name__ == "__main__":
    main()
