"""Scheduling on a real Ray with logical GPUs, which the caller has started."""

import ctypes
import os
import re
import signal
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import ray

import tests.fakes
from study.core.errors import UserError
from study.engine import probe
from study.engine.connect import private_ray
from study.engine.probe import SCRIPT
from study.pipeline import execute
from study.store.files import derive_seed
from study.terminal.console import Terminal
from study.training.spec import Progress
from tests.fakes import FakeTrainer
from tests.tiny import processes, tiny_plan, wait_for

ray.cloudpickle.register_pickle_by_value(tests.fakes)


@pytest.fixture(scope="module", autouse=True)
def two_cards():
    earlier = set(psutil.Process().children(recursive=True))
    with private_ray(num_cpus=3, num_gpus=2, resources={"accelerator_type:T4": 1}):
        yield
        assert ray.is_initialized()
        started = set(psutil.Process().children(recursive=True)) - earlier
    pids = {process.pid for process in started}
    wait_for(lambda: not processes(lambda folder: int(folder.name) in pids), 5)


@pytest.fixture(autouse=True)
def cards_pass_the_probe(monkeypatch):
    monkeypatch.setattr(probe, "SCRIPT", "pass")


def study_of(folder, trainer, **settings):
    return execute(
        tiny_plan(out=folder, **settings), None, Terminal(quiet=True), trainer=trainer
    ).study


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

    monkeypatch.setattr("study.engine.dispatch.QUIET_SECONDS", 1)
    with pytest.raises(UserError, match="cannot train: no driver"):
        study_of(tmp_path, Unfit, trials=1)


def test_a_card_that_torch_cannot_use_leaves_the_study_to_the_cpu(tmp_path, monkeypatch, capsys):
    hidden = f"import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''\n{SCRIPT}"
    monkeypatch.setattr(probe, "SCRIPT", hidden)
    plan = tiny_plan(trials=1, finals=1)
    study = execute(replace(plan, folder=tmp_path), None, Terminal(), trainer=FakeTrainer).study
    assert {run.device.split(" of")[0] for run in (*study.trials, *study.finals)} == {"share 0"}
    assert study.manifest.state == "complete"
    told = "cannot be used. torch .* says: .*pytorch.org.*goes on with the CPU"
    assert re.search(told, capsys.readouterr().out)
    monkeypatch.setattr(probe, "SCRIPT", "raise SystemExit('The driver is too old')")
    with pytest.raises(UserError, match=r"The driver is too old\. .*device=cpu"):
        study_of(tmp_path / "insisting", FakeTrainer, device="cuda")
    assert not (tmp_path / "insisting/report.html").exists()


def by_number(study):
    return sorted(study.trials, key=lambda trial: trial.number)


def seeds(count):
    """Those of the first trials, by which a trainer can tell them apart."""
    return [derive_seed(tiny_plan().settings.seed, "trial", number) for number in range(count)]


def test_a_death_is_stored_with_its_cause_and_what_was_printed(tmp_path, monkeypatch):
    monkeypatch.setattr("study.search.schedule.MAX_LOSSES", 1)
    order = seeds(4)

    class Dying(FakeTrainer):
        def run(self, spec):
            number = order.index(spec.seed)
            print(f"from Python {number}")
            os.write(2, b"from C")
            if number == 1:
                os._exit(7)
            if number == 2:
                ctypes.string_at(0)
            if number == 3:
                os.kill(os.getpid(), signal.SIGKILL)
            yield from super().run(spec)

    trials = by_number(study_of(tmp_path, Dying, trials=4, finals=0, device="cpu"))
    assert trials[0].log == "from Python 0\nfrom C"
    causes = ("exit code 7", "Segmentation fault", "killed by a signal")
    for trial, cause in zip(trials[1:], causes, strict=True):
        assert cause in trial.error
        assert trial.log.startswith(f"from Python {trial.number}\nfrom C")


def test_a_worker_that_has_grown_is_replaced(tmp_path):
    class Leaking(FakeTrainer):
        jobs = 0

        def run(self, spec):
            self.jobs += 1
            if self.jobs == 2:
                self.leak = b"x" * 600_000_000
            yield from super().run(spec)

    study = study_of(tmp_path, Leaking, trials=3, finals=0, device="cpu", cpus_per_trial=3)
    first, second, third = (trial.worker for trial in study.trials)
    assert first == second != third


def test_hung_jobs_are_stopped_and_slow_ones_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr("study.search.schedule.patience_for", lambda *_: (2, 3))
    order = seeds(5)

    class Hanging(FakeTrainer):
        def run(self, spec):
            model = {}
            source = "def spin():\n while True: pass\ndef step(sleep):\n sleep(0.7)"
            exec(compile(source, "/elsewhere/model.py", "exec"), model)
            number = order.index(spec.seed)
            print("about to begin")
            if number == 0:
                model["spin"]()
            if number == 1:
                time.sleep(1000)
            if number == 2:
                ctypes.PyDLL(None).sleep(1000)  # This keeps the interpreter's lock.
            if number == 3:
                for _ in range(8):
                    model["step"](time.sleep)
            yield from super().run(spec)

    trials = by_number(study_of(tmp_path, Hanging, trials=5, finals=0, device="cpu"))
    assert [trial.status for trial in trials] == ["failed"] * 3 + ["complete"] * 2
    for trial, words in zip(trials, ("computed for", "waited for", "held the"), strict=False):
        assert f"TimeoutError: One call of the model {words}" in trial.error
        assert trial.log.startswith("about to begin")
    assert 'model.py", line 2, in spin' in trials[0].error


def test_a_page_that_reloads_is_there_before_the_first_trial(tmp_path, capsys):
    page = str(tmp_path / "report.html")

    class Reading(FakeTrainer):
        def run(self, spec):
            yield Progress("complete", {"objective": 0, "device": Path(page).read_text()[-9999:]})

    plan = tiny_plan(trials=1, finals=0, device="cpu")
    study = execute(replace(plan, folder=tmp_path), None, Terminal(), trainer=Reading).study
    assert "location.reload()" in study.trials[0].device
    assert page in capsys.readouterr().out.splitlines()[0]
