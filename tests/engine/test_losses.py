"""Which losses count against a job."""

import pytest

from study.search.resources import WorkerResources
from study.search.schedule import MAX_LOSSES, MAX_NODE_LOSSES, Loss, Schedule
from study.store.writer import open_for_writing
from study.training.spec import Progress
from tests.fakes import drain
from tests.tiny import tiny_plan

NODE = Loss("The node has gone.", node_lost=True)
WORKER = Loss("The worker was killed.")


@pytest.fixture
def schedule(tmp_path):
    """A schedule whose one job is a final."""
    plan = tiny_plan(out=tmp_path, trials=1, finals=1)
    with open_for_writing(plan.folder, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan, jobs=1)
        yield Schedule(study, plan.cells, plan.settings, say=lambda _: None)


def lose(schedule, loss, times):
    for _ in range(times):
        schedule.lost(schedule.take(WorkerResources()), loss)


def test_lost_nodes_are_not_deaths_of_the_worker(schedule):
    lose(schedule, NODE, MAX_NODE_LOSSES - 1)
    lose(schedule, WORKER, MAX_LOSSES - 1)
    assert not schedule.results
    lose(schedule, WORKER, 1)
    assert schedule.results[0].error.startswith(f"Its worker died {MAX_LOSSES} times")


def test_a_final_outlasts_any_number_of_nodes_while_it_gets_further(schedule):
    for _ in range(2 * MAX_NODE_LOSSES):
        job = schedule.take(WorkerResources())
        schedule.report(job, Progress("running", checkpoint=b"further"))
        schedule.lost(job, NODE)
    assert not schedule.results
    lose(schedule, NODE, MAX_NODE_LOSSES - 1)
    assert schedule.results[0].error.startswith(f"Its node was lost {MAX_NODE_LOSSES} times")
