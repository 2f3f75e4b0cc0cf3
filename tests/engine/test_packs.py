"""Every job of a pack is stored, given back or blamed exactly once, whatever the driver hears."""

import pickle

import pytest

from study.engine.assignments import Assignment
from study.engine.packs import SLATE_SUFFIX, Answer, Pack, Reading, Slate, read_slate
from study.search.resources import WorkerResources
from study.search.schedule import Loss
from study.store.writer import open_for_writing
from tests.fakes import FakeTrainer, drain
from tests.tiny import tiny_plan

EARLIER = 40


@pytest.fixture
def schedule(tmp_path):
    plan = tiny_plan(trials=60, finals=0, epochs=18)
    with open_for_writing(tmp_path, plan.manifest) as study:
        plan.store_in(study)
        yield drain(study, plan, jobs=EARLIER)


@pytest.fixture
def jobs(schedule):
    jobs = schedule.take_pack(WorkerResources(), 60, 5)
    assert len(jobs) == 5
    return jobs


def outcomes(jobs):
    return [pickle.dumps(list(FakeTrainer(None, 1, 0).run(job.spec))[-1]) for job in jobs]


def stored(schedule):
    return [trial.number for trial in schedule.study.trials[EARLIER:]]


def test_what_the_slate_told_is_not_stored_again_with_the_answer(schedule, jobs):
    assignment = Assignment(schedule, jobs, 1)
    assignment.note_reading(Reading(outcomes(jobs[:1]), closed=False))
    assert schedule.running == set(jobs[1:])
    assignment.note_reading(Reading(outcomes(jobs[:2]), closed=True))
    assert (stored(schedule), schedule.running) == ([40, 41], {jobs[2]})
    assert not assignment.note_answer(Answer(outcomes(jobs[:3]), None, False))
    assert (stored(schedule), schedule.running) == ([40, 41, 42], set())
    assert schedule.take_pack(WorkerResources(), 60, 2) == jobs[3:]


def test_only_the_running_job_is_blamed(schedule, jobs):
    assignment = Assignment(schedule, jobs, 1)
    assignment.note_reading(Reading(outcomes(jobs[:2]), closed=False))
    assignment.note_loss(Loss("It crashed."))
    assert [job.losses for job in jobs] == [0, 0, 1, 0, 0]
    assert (stored(schedule), schedule.running) == ([40, 41], set())


def test_a_paused_job_goes_on_alone(schedule, jobs, monkeypatch):
    monkeypatch.setattr(jobs[1].work, "cutoffs", lambda _: {})
    assignment = Assignment(schedule, jobs, 1)
    at_rung = next(FakeTrainer(None, 1, 0).run(jobs[1].spec))
    assert assignment.note_answer(Answer(outcomes(jobs[:1]), at_rung, False))
    assert schedule.running == {jobs[1]}
    assert not assignment.note_answer(Answer(outcomes(jobs[1:2]), None, False))
    assert (stored(schedule), schedule.running) == ([40, 41], set())


def test_a_slate_is_read_up_to_a_torn_entry_and_for_its_own_pack_alone(tmp_path):
    slate = Slate(tmp_path / "worker")
    slate.begin(Pack(7, [], 1), closing_time=100)
    slate.add(b"first")
    slate.add(b"second")
    content = (tmp_path / f"worker{SLATE_SUFFIX}").read_bytes()
    assert read_slate(7, 99, content) == ([b"first", b"second"], False)
    for missing in range(1, len(pickle.dumps(b"second"))):
        assert read_slate(7, 101, content[:-missing]) == ([b"first"], True)
    assert read_slate(8, 101, content) == read_slate(7, 101, b"") == ([], False)
