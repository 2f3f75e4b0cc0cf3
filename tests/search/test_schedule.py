import errno
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

from study.search import recorder, sampler, tpe
from study.search.pruning import Rungs
from study.search.resources import WorkerResources
from study.search.schedule import MAX_LOSSES, Loss, Schedule
from study.search.timing import patience_for
from study.store import writer
from study.store.folder import Study
from study.store.records import Epoch, Trial
from study.store.writer import open_for_writing
from study.training.spec import Progress
from tests.fakes import FakeTrainer, drain
from tests.tiny import logged, tiny_plan


def work(folder, plan, **options):
    with open_for_writing(folder, plan.manifest) as study:
        drain(study, plan, **options)
    return Study(folder)


def story(study):
    return sorted((t.cell, t.number, t.status, str(t.settings)) for t in study.trials)


def test_cells_get_equal_budgets_with_the_default_first(tmp_path):
    study = work(tmp_path, tiny_plan(architectures="swdcnn,resconv", trials=12, epochs=18))
    for cell in study.manifest.cells:
        trials = study.trials_of(cell)
        assert [trial.number for trial in trials] == list(range(12))
        assert trials[0].settings == {key: d["default"] for key, d in cell.space.items()}
        assert {trial.status for trial in trials} == {"complete", "pruned"}
        finals = study.finals_of(cell)
        assert [final.settings for final in finals] == [study.best(cell).settings] * 2
        assert len({run.seed for run in (*trials, *finals)}) == 14


def test_a_study_stopped_again_and_again_equals_one_that_was_not(tmp_path):
    plan = tiny_plan(trials=14, epochs=18)
    for _ in range(7):
        pieces = work(tmp_path / "pieces", plan, jobs=3)
    assert story(pieces) == story(work(tmp_path / "whole", plan))
    assert len(pieces.finals) == 4


def test_extending_keeps_trials_and_renews_outdated_finals(tmp_path):
    first = work(tmp_path, tiny_plan(trials=1))
    more = work(tmp_path, tiny_plan(trials=15))
    (cell,) = more.manifest.cells
    assert more.trials[:1] == first.trials
    assert more.best(cell).number > 0
    assert (len(more.finals), len(more.finals_of(cell))) == (4, 2)
    wider = work(tmp_path, tiny_plan(architectures="resconv"))
    assert [cell.architecture for cell in wider.manifest.cells] == ["swdcnn", "resconv"]
    assert len({trial.trial for trial in wider.trials}) == 18


def test_a_changed_space_starts_its_cell_afresh(tmp_path):
    work(tmp_path, tiny_plan())
    study = work(tmp_path, tiny_plan(spaces={"swdcnn": {"kernel": 32}}))
    assert (len(study.trials), len(study.trials_of(study.manifest.cells[0]))) == (6, 3)


def test_divergence_never_wins_and_steers_the_sampler_away(tmp_path):
    class Touchy(FakeTrainer):
        def run(self, spec):
            if spec.values["learning_rate"] > 0.005:
                return iter([Progress("failed", {"diverged": True})])
            return super().run(spec)

    study = work(tmp_path, tiny_plan(trials=60), trainer=Touchy(None, 1, 0))
    assert study.trials[0].diverged
    assert not study.best(study.manifest.cells[0]).diverged
    # Six in ten random draws would diverge.
    assert np.mean([trial.diverged for trial in study.trials[20:]]) < 0.3


def test_a_time_limit_leaves_equal_budgets_and_room_for_finals(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    class Timed(FakeTrainer):
        def run(self, spec):
            seconds = 10 if spec.architecture.name == "resconv" else 1
            clock[0] += seconds
            return (replace(p, fields=p.fields | {"seconds": seconds}) for p in super().run(spec))

    plan = tiny_plan(architectures="swdcnn,resconv", trials=100)
    study = work(tmp_path, plan, trainer=Timed(None, 1, 0), deadline=200)
    assert len(set(Counter(trial.cell for trial in study.trials).values())) == 1
    assert all(len(study.finals_of(cell)) == 2 for cell in study.manifest.cells)
    assert len(study.finals) > 4, "the default configuration is tested too"
    assert 160 < clock[0] <= 200, "time is kept for deployed models, which this trainer lacks"


class Lacking(FakeTrainer):
    """Raises in every second job, and diverges in the third."""

    jobs = 0

    def run(self, spec):
        self.jobs += 1
        if self.jobs % 2 == 0:
            return iter([Progress("failed", {"error": "ModuleNotFoundError: pywt"})])
        if self.jobs == 3:
            return iter([Progress("failed", {"diverged": True})])
        return super().run(spec)


def test_a_resume_repeats_the_trials_that_raised_and_no_others(tmp_path):
    plan = tiny_plan(trials=5, finals=0)
    first = work(tmp_path, plan, trainer=Lacking(None, 1, 0))
    second = work(tmp_path, plan)

    def identities(study):
        return sorted((t.number, t.trial, t.seed, str(t.settings)) for t in study.trials)

    assert identities(second) == identities(first)
    assert [trial.number for trial in second.trials] == [0, 2, 4, 1, 3]
    assert [trial.number for trial in second.trials if trial.status != "complete"] == [2]
    journal = optuna.storages.JournalStorage(JournalFileBackend(str(tmp_path / "optuna.journal")))
    assert len(optuna.load_study(study_name="swdcnn/signal", storage=journal).trials) == 5


def test_a_model_that_always_raises_gets_one_attempt_per_trial_and_command(tmp_path):
    class Broken(FakeTrainer):
        def run(self, spec):
            return iter([Progress("failed", {"error": "ValueError"})])

    for attempts in (3, 6):
        study = work(tmp_path, tiny_plan(), trainer=Broken(None, 1, 0), jobs=50)
        assert (len(logged(tmp_path)), len(study.trials)) == (attempts, 3)


def test_patience_follows_the_cell_the_time_limit_and_earlier_attempts(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    plan = tiny_plan()
    with open_for_writing(tmp_path, plan.manifest) as study:
        planned = Schedule(study, plan.cells, plan.settings, say=lambda _: None)
        first = planned.take(WorkerResources())
        assert patience_for(first, None) == (60, 1800)
        assert patience_for(first, deadline=45) == (15, 15)
        planned.report(first, Progress("complete", {"objective": 1.0, "seconds": 100}))
        second = planned.take(WorkerResources())
        assert patience_for(second, None) == (1000, 3000)
        assert patience_for(second, deadline=-5) == (300, 300)
        second.started -= 3000
        planned.lost(second, Loss("TimeoutError", hung=True))
        assert study.trials[-1].error == "TimeoutError"
        again = Schedule(study, plan.cells, plan.settings).take(WorkerResources())
        assert patience_for(again, None) == pytest.approx((1000, 6000), rel=0.01)


@pytest.fixture
def on_gpus(tmp_path):
    plan = tiny_plan(trials=1)
    with open_for_writing(tmp_path, plan.manifest) as study:
        study.update(device_kind="A100")
        planned = Schedule(study, plan.cells, plan.settings, say=lambda _: None)
        planned.place(search_on_gpu=True)
        yield planned


def test_out_of_memory_doubles_the_share_until_the_card_is_whole(on_gpus):
    for share in (0.25, 0.5, 1):
        assert not on_gpus.study.trials
        assert on_gpus.demand() == {WorkerResources(share): 1}
        on_gpus.report(
            on_gpus.take(WorkerResources(share)), Progress("out-of-memory", {"error": "no room"})
        )
    assert [(t.status, t.objective) for t in on_gpus.study.trials] == [("failed", None)]


def test_a_lost_worker_is_retried_but_not_for_ever(on_gpus):
    jobs = set()
    for _ in range(MAX_LOSSES):
        jobs.add(job := on_gpus.take(WorkerResources(0.25)))
        on_gpus.lost(job, Loss("killed"))
    assert len(jobs) == len(on_gpus.study.trials) == 1
    assert "killed" in on_gpus.study.trials[0].error


def test_a_full_disk_delays_a_result_without_losing_it(on_gpus, monkeypatch):
    append, refusals = writer.append_line, [OSError(errno.ENOSPC, "full")] * 2

    def sometimes(path, line):
        if refusals:
            raise refusals.pop()
        append(path, line)

    monkeypatch.setattr(writer, "append_line", sometimes)
    monkeypatch.setattr(recorder.time, "sleep", lambda _: None)
    on_gpus.report(on_gpus.take(WorkerResources(0.25)), Progress("complete", {"objective": 1.0}))
    assert len(Study(on_gpus.study.path).trials) == 1
    assert on_gpus.demand() == {WorkerResources(1, "A100"): 2}


def test_rungs_pass_the_best_third():
    def reached(objective):
        curve = (Epoch(epoch=2, objective=objective),)
        return Trial(cell="", trial=0, number=0, status="pruned", settings={}, seed=0, curve=curve)

    assert Rungs([2], [reached(0.9)]).cutoffs() == {}
    assert Rungs([2], map(reached, (0.1, 0.9, 0.5, 0.7, 0.3))).cutoffs() == {2: 0.7}


def test_the_random_start_shrinks_with_the_budget():
    assert [sampler.random_start(budget) for budget in (4, 12, 40)] == [2, 4, 10]


def test_a_long_history_is_thinned_and_still_guides(tmp_path, monkeypatch):
    monkeypatch.setattr(tpe, "HISTORY", 16)
    study = work(tmp_path, tiny_plan(trials=90, finals=0))
    early, late = (
        [trial.score for trial in part] for part in (study.trials[:10], study.trials[60:])
    )
    assert np.mean(late) > np.mean(early)


def test_optuna_and_its_dashboard_read_the_journal_of_a_running_study(tmp_path):
    from wsgiref.util import setup_testing_defaults

    import optuna_dashboard

    plan = tiny_plan(trials=8, epochs=18)
    with open_for_writing(tmp_path, plan.manifest) as study:
        drain(study, plan, jobs=6)
        storage = optuna.storages.JournalStorage(
            JournalFileBackend(str(tmp_path / "optuna.journal"))
        )
        theirs = optuna.load_study(study_name="swdcnn/signal", storage=storage)
        assert [t.state.name.lower() for t in theirs.trials] == [t.status for t in study.trials]
        request = {"PATH_INFO": "/api/studies"}
        setup_testing_defaults(request)
        assert b"swdcnn/signal" in b"".join(
            optuna_dashboard.wsgi(storage)(request, lambda *_: None)
        )
