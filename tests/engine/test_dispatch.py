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
from study.engine.local import private_ray
from study.engine.probe import SCRIPT
from study.pipeline import execute
from study.search.schedule import Schedule
from study.store.files import derive_seed
from study.terminal.console import Terminal
from study.training.spec import Progress
from tests.fakes import FakeTrainer
from tests.tiny import processes, tiny_plan, wait_for

ray.cloudpickle.register_pickle_by_value(tests.fakes)

ONE_WORKER = {"finals": 0, "device": "cpu", "cpus_per_trial": 3, "epochs": 18}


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


@pytest.fixture
def packs(monkeypatch):
    """The numbers of the trials in each pack. Their seconds are generous, for a crowded machine."""
    taken, take_pack = [], Schedule.take_pack

    def noting(schedule, *arguments):
        if jobs := take_pack(schedule, *arguments):
            taken.append([job.record.number for job in jobs])
        return jobs

    monkeypatch.setattr(Schedule, "take_pack", noting)
    monkeypatch.setattr("study.engine.assignments.SHORTEST_PACK_SECONDS", 2)
    return taken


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


def test_short_jobs_go_in_packs_and_a_death_is_blamed_on_one(tmp_path, monkeypatch, packs):
    monkeypatch.setattr("study.search.schedule.MAX_LOSSES", 1)
    runs, order = str(tmp_path / "runs"), seeds(300)

    class Dying(FakeTrainer):
        def run(self, spec):
            number = order.index(spec.seed)
            with Path(runs).open("a") as file:
                print(number, file=file)
            if number in (200, 250):
                os._exit(7)
            return super().run(spec)

    trials = by_number(study_of(tmp_path / "study", Dying, trials=300, **ONE_WORKER))
    assert [trial.number for trial in trials] == list(range(300))
    assert [trial.number for trial in trials if trial.error] == [200, 250]
    assert "exit code 7" in trials[200].error
    assert sorted(map(int, Path(runs).read_text().split())) == list(range(300)), "each ran once"
    assert any(number in pack[1:-1] for pack in packs for number in (200, 250))
    packed = {number for pack in packs if len(pack) > 1 for number in pack}
    assert {"pruned", "complete"} <= {trials[number].status for number in packed}


def test_a_slow_job_holds_up_no_other_of_its_pack(tmp_path, monkeypatch, packs):
    monkeypatch.setattr("study.engine.assignments.OVERRUN_FACTOR", 0.2)
    log, order = str(tmp_path / "trials.jsonl"), seeds(150)
    mark = str(tmp_path.parent / "slow")

    class Slow(FakeTrainer):
        began = 0

        def run(self, spec):
            # A job that follows another without a word from the driver is inside a pack.
            stored = Path(log).read_text().count("\n") if Path(log).exists() else 0
            self.began += 1
            if self.began > stored + 1 and not Path(mark).exists():
                Path(mark).write_text(str(order.index(spec.seed)))
                while Path(log).read_text().count("\n") < self.began - 1:
                    time.sleep(0.05)
            return super().run(spec)

    trials = by_number(study_of(tmp_path, Slow, trials=150, **ONE_WORKER))
    assert [(trial.number, trial.error) for trial in trials] == [(n, None) for n in range(150)]
    assert any(int(Path(mark).read_text()) in pack[1:] for pack in packs)


def test_long_jobs_go_one_at_a_time(tmp_path, monkeypatch, packs):
    monkeypatch.setattr("study.engine.assignments.SHORTEST_PACK_SECONDS", 0.03)

    class Slow(FakeTrainer):
        pause = 0.02

    study_of(tmp_path, Slow, trials=30, **ONE_WORKER)
    assert [len(pack) for pack in packs] == [1] * 30


def test_tune_passes_on_no_keys_prints_nothing_and_leaves_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    before = dict(os.environ), signal.getsignal(signal.SIGUSR1)

    class Looking(FakeTrainer):
        def run(self, spec):
            key = os.environ.get("AWS_SECRET_ACCESS_KEY", "none")
            yield Progress("complete", {"objective": 0, "device": key})

    study = study_of(tmp_path, Looking, trials=20, finals=0)
    assert {trial.device for trial in study.trials} == {"none"}
    assert (dict(os.environ), signal.getsignal(signal.SIGUSR1)) == before
    assert capfd.readouterr() == ("", "")
    groups = ray.util.placement_group_table().values()
    assert {group["state"] for group in groups} == {"REMOVED"}


def test_a_page_that_reloads_is_there_before_the_first_trial(tmp_path, capsys):
    page = str(tmp_path / "report.html")

    class Reading(FakeTrainer):
        def run(self, spec):
            yield Progress("complete", {"objective": 0, "device": Path(page).read_text()[-9999:]})

    plan = tiny_plan(trials=1, finals=0, device="cpu")
    study = execute(replace(plan, folder=tmp_path), None, Terminal(), trainer=Reading).study
    assert "location.reload()" in study.trials[0].device
    assert page in capsys.readouterr().out.splitlines()[0]
