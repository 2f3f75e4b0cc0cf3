"""A real study of two tasks, with a method that trains and one that adapts."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from study.analysis.scoring import ScoredTask
from study.api import Results, open_study
from study.core.errors import UserError
from study.pipeline import execute
from study.report.__main__ import main
from study.report.methods import methods
from study.terminal.console import Terminal
from study.terminal.ranking import show_ranking
from tests.report.reading import draw_everything, names, plotted
from tests.studies import small_plan, train, write_manifest

METHOD = """
SENTENCE = "Rows marked +halved had half the loss."


def loss(step):
    return step.label_loss(step.logits(step.inputs), step.target) / 2
"""
PITCHES = {"normal": 0.3, "cage": 0.9, "inner+cage": 2.0}
ROWS = ["swdcnn", "swdcnn+adabn", "swdcnn+halved"]


def rig(folder, sensor):
    rng = np.random.default_rng(0)
    rows = [
        {
            "path": f"{pitch}-{condition}.npy",
            "samples": np.sin(pitch * np.arange(6000)) + 0.3 * rng.standard_normal(6000),
            "label": label,
            "sensor": sensor,
            "condition": condition,
            "bearing": f"{pitch}-{condition}",
        }
        for label, pitch in PITCHES.items()
        for condition in ("slow", "fast")
    ]
    return str(write_manifest(folder, rows))


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    (folder / "halved.py").write_text(METHOD)
    tasks = [
        {"data": rig(folder / "pump", "top"), "train_conditions": "slow"},
        {"data": rig(folder / "fan", "side"), "protocol": "recording", "labels": "flags"},
    ]
    published = [{"architecture": "swdcnn", "value": 0.9, "source": "A paper"}]
    chosen = ["adabn", str(folder / "halved.py")]
    plan = small_plan(
        folder / "study", tasks=tasks, methods=chosen, trials=1, finals=1, published=published
    )
    train(plan)
    return execute(plan, None, Terminal(quiet=True))


def test_every_table_has_both_tasks_and_each_is_ranked_apart(outcome):
    def table(name):
        return pd.read_csv(outcome.study.path / f"{name}.csv")

    for name in ("leaderboard", "scores", "references", "comparisons", "trials"):
        assert set(table(name).task) == {"pump", "fan"}
    for _, rows in table("leaderboard").groupby("task"):
        rows = rows.set_index("architecture").loc[ROWS]
        assert list(rows.method) == ["erm", "adabn", "halved"]
        assert list(rows["rank"].isna()) == list(rows.target_data) == [False, True, False]
        assert rows["rank"].min() == 1
    units = table("leaderboard").groupby("task").interval_unit.first()
    assert dict(units) == {"pump": "seed", "fan": "recording"}
    assert set(table("trials").architecture) == {"swdcnn", "swdcnn+halved"}
    assert "auroc_cage" in set(table("scores").metric)


def test_the_terminal_ranks_each_task(outcome, capsys):
    show_ranking(Terminal(), outcome.results)
    pump, fan = capsys.readouterr().out.split("Ranking of fan")
    assert "Ranking of pump" in pump and "top:" in pump and "side:" in fan
    assert "oad" not in pump


def test_the_methods_say_what_each_task_stored(outcome):
    pump, fan = map(methods, outcome.results.tasks)
    (size,) = (size for size in outcome.study.manifest.tasks[0].sizes if size.part == "train")
    assert f"training had 96 windows that read {size.seconds:.1f} s of labelled signal" in pump
    for phrase in ("AdamW (betas 0.9 and 0.999)", "half the loss", "seed 0", "torch 2", "offset"):
        assert phrase in pump and phrase in fan
    assert "Training and test share recordings" in pump
    assert "share no recording and no bearing" in fan
    assert "jackknife that leaves out one recording" in fan


def test_python_reuses_the_runs_analysis(outcome, monkeypatch):
    reopened = open_study(outcome.study.path).scores
    monkeypatch.delattr(ScoredTask, "_score")
    results = Results(outcome.study, outcome.results)
    assert results.scores.equals(reopened) and len(results.leaderboard) == 6
    assert "(fan, side" in results.figures_for(task="fan")["published"].layout.title.text
    with pytest.raises(UserError, match="Did you mean 'fan'"):
        results.figures_for(task="fen")


def test_one_paper_covers_both_tasks(outcome, tmp_path):
    words = [str(outcome.study.path), "--quick", "--paper", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, words).exit_code == 0
    for name in ("tables", "methods", "settings"):
        text = (tmp_path / "paper" / f"{name}.md").read_text()
        assert "Task pump" in text and "Task fan" in text
    assert (tmp_path / "paper" / "cost-fan-side.pdf").exists()


def test_one_page_shows_both_tasks(outcome, visit):
    page = visit(outcome.report)
    assert sorted(names(page)) == ROWS
    assert "used target data" in page.inner_text("tr[data-name='swdcnn+adabn']")
    assert "Condition fast" in plotted(page, "conditions", "data[0].x")
    assert "load" not in page.inner_text("body").lower()
    page.select_option("#study", label="fan")
    assert "Protocol: recording" in page.inner_text("header")
    assert "waveforms" not in draw_everything(page)
    assert plotted(page, "conditions", "data[0].x")[-2:] == ["Inner", "Cage"]
