"""The schedule when many jobs run at once."""

import os
from collections import Counter
from contextlib import ExitStack

import pytest
from optuna.samplers import TPESampler
from optuna.trial import TrialState

from study.search.resources import WorkerResources
from study.search.schedule import Loss, Schedule
from study.store.folder import Study
from study.store.records import Epoch, Final
from study.store.writer import open_for_writing
from study.training.spec import Progress
from tests.tiny import logged, tiny_plan

CPU = WorkerResources()
RUNG = 2


@pytest.fixture
def start(tmp_path):
    """Opens a schedule, or resumes it. What it says is kept in its `said`."""
    with ExitStack() as stack:

        def opened(**settings):
            stack.close()
            plan = tiny_plan(**{"epochs": 6, "search_recipe": True, "trials": 40} | settings)
            study = stack.enter_context(open_for_writing(tmp_path, plan.manifest))
            study.update(device_kind="cpu")
            said = []
            schedule = Schedule(study, plan.cells, plan.settings, say=said.append)
            schedule.said = said
            return schedule

        yield opened


def take_all(schedule):
    return list(iter(lambda: schedule.take(CPU), None))


def at_rung(objective):
    return Progress("running", {"curve": (Epoch(epoch=RUNG, objective=objective),)})


def complete(objective, seconds=1.0):
    fields = at_rung(objective).fields | {"objective": objective, "seconds": seconds}
    return Progress("complete", fields)


def test_running_trials_are_rivals_at_a_rung(start):
    schedule = start()
    default, second, third, fourth = take_all(schedule)
    assert schedule.report(second, at_rung(0.6))
    assert schedule.report(third, at_rung(0.5))
    assert not schedule.report(fourth, at_rung(0.4))
    assert schedule.report(default, at_rung(0.1)), "the default is never pruned"
    assert [trial.status for trial in schedule.study.trials] == ["pruned"]


def test_a_score_counts_once_after_a_retry_an_end_and_a_resume(start):
    schedule = start()
    default, second, third, _ = take_all(schedule)
    schedule.report(second, at_rung(0.9))
    schedule.lost(second, Loss("killed"))
    assert schedule.take(CPU) is second
    schedule.report(second, at_rung(0.6))
    assert schedule.cutoffs(third) == {}, "one rival is too few"
    schedule.report(second, complete(0.6))
    assert schedule.cutoffs(third) == {}
    schedule.report(default, at_rung(0.7))
    assert schedule.cutoffs(third) == {RUNG: 0.7}
    resumed = start()
    assert resumed.cutoffs(take_all(resumed)[-1]) == {}, "the unfinished default runs again"


def test_tpe_waits_for_scores_and_sees_the_running_trials(start, monkeypatch):
    seen, sample = [], TPESampler.sample_relative

    def noting(sampler, study, *arguments):
        seen.append(Counter(trial.state for trial in study.trials))
        return sample(sampler, study, *arguments)

    monkeypatch.setattr(TPESampler, "sample_relative", noting)
    schedule = start()
    first = take_all(schedule)
    assert (len(first), schedule.demand()) == (4, {})
    for place, job in enumerate(first):
        schedule.report(job, at_rung(place / 10))
    assert schedule.demand() == {CPU: 8}
    assert len(take_all(schedule)) == len(seen) == 8
    assert seen[-1] == {TrialState.PRUNED: 4, TrialState.RUNNING: 7}


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler": "random", "trials": 9},
        {"spaces": {"swdcnn": {"replace": True, "kernel": [8, 16, 32], "width": [0.5, 1.0, 2.0]}}},
    ],
)
def test_a_search_that_learns_nothing_waits_for_nothing(start, settings):
    assert len(take_all(start(search_recipe=False, **settings))) == 9


def test_workers_go_to_idle_cells_before_a_cell_gets_a_second(start):
    schedule = start(architectures="swdcnn,serconv,resconv")
    for job, seconds in zip([schedule.take(CPU) for _ in range(3)], (5, 2, 2), strict=True):
        schedule.report(job, complete(0.5, seconds))
    schedule.workers = 1
    assert len({schedule.take(CPU).work for _ in range(2)}) == 2


def test_a_cell_that_would_end_alone_gets_several_workers(start):
    schedule = start(architectures="swdcnn,serconv,resconv")
    for job, seconds in zip([schedule.take(CPU) for _ in range(3)], (100, 1, 1), strict=True):
        schedule.report(job, complete(0.5, seconds))
    assert {schedule.take(CPU).work.cell.architecture for _ in range(3)} == {"swdcnn"}


@pytest.mark.parametrize(("other", "finals"), [(0.1, 2), (0.9, 4)])
def test_spare_workers_run_the_defaults_finals_once(start, other, finals):
    schedule = start(trials=2)
    default, second = take_all(schedule)
    schedule.report(default, complete(0.5))
    early = take_all(schedule)
    assert [(job.record.trial, job.spec.keep_weights) for job in early] == [(0, True)] * 2
    schedule.report(early[0], Progress("complete"))
    schedule.report(second, complete(other))
    for job in (early[1], *take_all(schedule)):
        assert isinstance(job.record, Final)
        schedule.report(job, Progress("complete"))
    assert schedule.finished
    assert len({(f.trial, f.repeat) for f in schedule.study.finals}) == finals
    assert len(schedule.study.finals) == finals


@pytest.mark.parametrize(("trials", "reason"), [(40, "sampler=random"), (3, "no more jobs")])
def test_idle_workers_are_mentioned_once(start, trials, reason):
    schedule = start(trials=trials)
    take_all(schedule)
    schedule.note_capacity(6)
    schedule.demand()
    assert not schedule.said
    schedule.note_capacity(64)
    schedule.demand(), schedule.demand()
    (message,) = schedule.said
    assert "of 64 workers are idle" in message
    assert reason in message


def test_a_pack_holds_only_jobs_of_known_length_that_fit(start):
    schedule = start(sampler="random", trials=100)
    for _ in range(32):
        (job,) = schedule.take_pack(CPU, seconds=0.1, most=50)
        schedule.finish(job, complete(0.5, seconds=1))
    assert len(schedule.take_pack(CPU, seconds=3.5, most=50)) == 3
    assert len(schedule.take_pack(CPU, seconds=60, most=2)) == 2
    guilty, innocent, *others = schedule.take_pack(CPU, seconds=60, most=50)
    assert len(others) == 2, "an eighth of the finished trials"
    schedule.lost(guilty, Loss("killed"))
    schedule.retry(innocent)
    assert schedule.take_pack(CPU, seconds=60, most=50) == [guilty]
    assert schedule.take_pack(CPU, seconds=60, most=50)[0] is innocent


def test_a_batch_is_synced_once_even_if_it_is_interrupted(start, tmp_path, monkeypatch):
    schedule, syncs = start(), []
    monkeypatch.setattr(os, "fsync", syncs.append)

    def interrupted():
        with schedule.batch():
            for job in take_all(schedule):
                schedule.finish(job, at_rung(0.5))
            assert not logged(tmp_path)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert len(syncs) == 1
    assert [trial.status for trial in Study(tmp_path).trials] == ["pruned"] * 4
