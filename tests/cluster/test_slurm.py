"""cluster/slurm.sbatch under a real Slurm, whose two nodes are network namespaces."""

import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from study.store.folder import Study
from tests.cluster import hosts
from tests.tiny import ROOT, SMALL_SIMULATED, logged, wait_for

pytestmark = pytest.mark.skipif(
    not (all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) and hosts.possible()),
    reason="needs Slurm, munge, root and iproute2",
)

CONFIG = """
ClusterName=test
SlurmctldHost={controller}(10.77.0.1)
AuthInfo=socket={folder}/munge,cred_expire=10
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MailProg=/bin/true
GresTypes=gpu
NodeName=n[1-2] NodeAddr=10.77.0.[1-2] CPUs=1 RealMemory=40000 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
"""


class Slurm:
    """The daemons have their own configuration, key and sockets, and end with their hosts."""

    def __init__(self, cluster):
        self.folder, self.head, self.other = cluster.folder, cluster.head, cluster.add_host()
        self.log, self.out = self.folder / "job.log", self.folder / "study"
        self.head.run("ip", "route", "add", "default", "dev", "bridge0")  # Ray finds its IP by it.
        controller = socket.gethostname().partition(".")[0]
        config = self.folder / "slurm.conf"
        config.write_text(CONFIG.format(folder=self.folder, controller=controller))
        (self.folder / "gres.conf").write_text("Name=gpu File=/dev/full\n")
        (self.folder / "key").write_bytes(os.urandom(64))
        for host in cluster.hosts:
            host.environment["SLURM_CONF"] = str(config)
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={self.folder / name}" for option, name in files.items()]
        self.head.run("munged", "--force", f"--log-file={self.folder}/munge.log", *options)
        self.head.run("slurmctld", "-L", self.folder / "slurmctld.log")
        for host in cluster.hosts:
            host.run("slurmd", "-N", f"n{host.number}", "-L", self.folder / f"n{host.number}.log")

    def submit(self, trials):
        """As a site does that gives each job a deep folder of its own for temporary files."""
        deep = self.folder / ("scratch-of-one-job-" * 5)
        deep.mkdir(exist_ok=True)
        options = ("--parsable", "--cpus-per-task=1", f"--output={self.log}")
        study = (*SMALL_SIMULATED, "--arch=swdcnn", f"--trials={trials}", f"--out={self.out}")
        variables = {"TMPDIR": str(deep), "RAY_TMPDIR": ""}
        words = ("sbatch", *options, "cluster/slurm.sbatch", *study)
        self.job = self.head.run(*words, cwd=ROOT, env=variables)[1].split()[-1]
        self.log.touch()

    def scontrol(self, *words):
        return self.head.run("scontrol", *words)[1]

    def wait_for(self, condition):
        try:
            wait_for(condition, 240)
        except AssertionError:
            pytest.fail(self.log.read_text()[-6000:])

    def end(self):
        """The job's state and exit status, once nothing of it is left."""
        self.wait_for(lambda: not self.head.run("sh", "-c", "sleep 1; squeue --noheader")[1])
        # A worker has a process group of its own, and ends once it misses its raylet.
        self.wait_for(lambda: not self.head.running(b"ray") + self.other.running(b"ray"))
        found = re.search(r"JobState=(\w+).*?\bExitCode=(\d+)", self.scontrol("show", "job"), re.S)
        return found[1], int(found[2])

    def await_work_on_both_nodes(self):
        before = len(logged(self.out))
        marks = [f'/{host.ip}"'.encode() for host in (self.head, self.other)]
        self.wait_for(lambda: all(mark in b"".join(logged(self.out)[before:]) for mark in marks))


@pytest.fixture
def slurm():
    folders = set(Path("/tmp").glob("ray.*"))
    with hosts.Cluster() as cluster:
        slurm = Slurm(cluster)
        yield slurm
        print(slurm.log.read_text())
    assert set(Path("/tmp").glob("ray.*")) <= folders


def test_a_job_completes_a_study(slurm):
    slurm.submit(trials=2)
    assert slurm.end() == ("COMPLETED", 0)
    assert Study(slurm.out).manifest.state == "complete"


def test_a_job_outlasts_a_failed_srun_and_a_requeue_and_stops_before_its_limit(slurm):
    slurm.submit(trials=5000)
    slurm.await_work_on_both_nodes()

    assert slurm.other.kill(b"raylet/raylet")
    slurm.wait_for(lambda: "Ray on n2 ended with status 1 (start 1 of 3)" in slurm.log.read_text())
    slurm.await_work_on_both_nodes()

    slurm.scontrol("requeue", slurm.job)
    slurm.wait_for(lambda: slurm.log.read_text().count("Running on") == 2)
    slurm.await_work_on_both_nodes()

    # The warning is due two minutes before the limit.
    slurm.scontrol("update", f"JobId={slurm.job}", "TimeLimit=2")
    assert slurm.end() == ("FAILED", 143)

    text, study = slurm.log.read_text(), Study(slurm.out)
    assert text.count("Stopped. Partial report") == 2
    assert study.manifest.state == "partial"
    assert not any(trial.error for trial in study.trials)
    announced = re.findall(r"^Trial (\d+) of \S+ (?:complete|pruned|diverged)", text, re.M)
    assert len(set(announced)) == len(announced)
    assert set(map(int, announced)) <= {trial.trial for trial in study.trials}
    assert len({trial.number for trial in study.trials}) == len(logged(slurm.out))


def test_a_node_on_which_ray_does_not_start_ends_the_job(slurm):
    slurm.other.run("mount", "--bind", "/bin/false", Path(sys.executable).with_name("ray"))
    slurm.submit(trials=2)
    assert slurm.end() == ("FAILED", 1)
    assert "Ray does not start on n2" in slurm.log.read_text()
    assert not slurm.out.exists()
