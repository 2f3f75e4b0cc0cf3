"""Scheduling on a real Ray with logical GPUs, which the caller has started."""

import os
from pathlib import Path

import pytest
import ray

import tests.fakes
from study.core.errors import UserError
from study.engine.connect import private_ray
from study.pipeline import execute
from study.terminal.console import Terminal
from study.training.spec import Progress
from tests.fakes import FakeTrainer
from tests.tiny import tiny_plan

ray.cloudpickle.register_pickle_by_value(tests.fakes)


@pytest.fixture(scope="module", autouse=True)
def two_cards():
    with private_ray(num_cpus=3, num_gpus=2, resources={"accelerator_type:T4": 1}):
        yield
        assert ray.is_initialized()


def study_of(folder, trainer, **settings):
    return execute(tiny_plan(**settings), folder, None, Terminal(quiet=True), trainer=trainer).study


def test_trials_share_cards_and_finals_have_one_each(tmp_path):
    class Slow(FakeTrainer):
        pause = 0.3

    study = study_of(tmp_path, Slow, trials=16, finals=4, epochs=18)
    assert study.manifest.state == "complete"
    assert {trial.device.split(" of")[0] for trial in study.trials} == {"share 0.25"}
    assert {trial.status for trial in study.trials} == {"complete", "pruned"}
    assert 1 < len({trial.worker for trial in study.trials}) <= 3, "workers are reused"
    assert {(f.device.split(" of")[0], f.device_kind) for f in study.finals} == {("share 1", "T4")}
    for final in study.finals:
        card = final.device.split()[-1]
        beside = [
            r for r in (*study.trials, *study.finals) if r.device.endswith(card) and r != final
        ]
        assert all(r.finished <= final.started or final.finished <= r.started for r in beside)


def test_out_of_memory_is_retried_with_a_larger_share(tmp_path):
    class Greedy(FakeTrainer):
        def run(self, spec):
            fits = self.share >= 0.5 or spec.values["learning_rate"] != 0.008
            return super().run(spec) if fits else iter([Progress("out-of-memory")])

    study = study_of(tmp_path, Greedy, finals=0)
    shares = {trial.number: trial.device.split()[1] for trial in study.trials}
    assert shares == {0: "0.5", 1: "0.25", 2: "0.25"}
    assert {trial.status for trial in study.trials} == {"complete"}


@pytest.mark.parametrize("how", ["dies", "raises"])
def test_a_dead_or_spoilt_worker_is_replaced(tmp_path, how):
    mark = str(tmp_path / "victim")

    class Fragile(FakeTrainer):
        def run(self, spec):
            if not Path(mark).exists():
                Path(mark).write_text(str(os.getpid()))
                if how == "dies":
                    os._exit(1)
                raise RuntimeError("CUDA error: device-side assert triggered")
            return super().run(spec)

    study = study_of(tmp_path / "study", Fragile, trials=1, finals=1, device="cpu")
    assert [run.status for run in (*study.trials, *study.finals)] == ["complete"] * 2
    assert study.trials[0].worker != Path(mark).read_text()


def test_workers_read_the_one_shared_array_in_place(tmp_path):
    class Looking(FakeTrainer):
        def run(self, spec):
            lent = not self.samples.flags.owndata and not self.samples.flags.writeable
            yield Progress("complete", {"objective": 0, "device": str(lent)})

    assert study_of(tmp_path, Looking, trials=1, finals=0).trials[0].device == "True"


def test_finals_keep_to_their_device_unless_told(tmp_path):
    study_of(tmp_path, FakeTrainer, trials=1, finals=1, device="cpu")
    study = study_of(tmp_path, FakeTrainer, trials=1, finals=2)
    assert [final.device_kind for final in study.finals] == ["cpu", "cpu"]
    study = study_of(tmp_path, FakeTrainer, trials=1, finals=2, device="cuda")
    assert [final.device_kind for final in study.finals_of(study.manifest.cells[0])] == ["T4", "T4"]


def test_resources_that_no_node_has_are_refused(tmp_path):
    with pytest.raises(UserError, match="needs 4 CPUs, and no node has more than 3"):
        study_of(tmp_path, FakeTrainer, cpus_per_trial=4)


def test_mismatched_versions_are_refused(tmp_path, monkeypatch):
    from study.engine import nodes

    versions = nodes.installed() | {"torch": "1.0.0"}
    monkeypatch.setattr(nodes, "installed", lambda: versions)
    with pytest.raises(UserError, match=r"torch .* \(the driver has 1.0.0\)"):
        study_of(tmp_path, FakeTrainer)


def test_a_study_ends_when_no_worker_can_train(tmp_path, monkeypatch):
    class Unfit(FakeTrainer):
        def __init__(self, *_):
            raise RuntimeError("no driver")

    monkeypatch.setattr("study.engine.dispatch.PATIENCE_SECONDS", 1)
    with pytest.raises(UserError, match="cannot train: no driver"):
        study_of(tmp_path, Unfit, trials=1)
