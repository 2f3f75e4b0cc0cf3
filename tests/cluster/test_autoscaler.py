"""Scaling from zero with Ray's own autoscaler, whose nodes are processes with logical GPUs.

STUDY_TEST_AUTOSCALER=v2 adds the slower tests, and =v1 runs all with the older autoscaler.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import ray
import yaml
from ray._raylet import AuthenticationTokenLoader
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID
from ray.autoscaler._private.kuberay import autoscaling_config

import tests.fakes
from study.core.errors import UserError
from study.engine import nodes, supply
from study.engine.connect import connected
from study.pipeline import execute
from study.search import schedule
from study.terminal.console import Terminal
from tests.fakes import FakeTrainer
from tests.tiny import ROOT, processes, tiny_plan, wait_for

ray.cloudpickle.register_pickle_by_value(tests.fakes)
ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])

V2 = os.environ.get("STUDY_TEST_AUTOSCALER") != "v1"
thorough = pytest.mark.skipif(
    "STUDY_TEST_AUTOSCALER" not in os.environ, reason="STUDY_TEST_AUTOSCALER is not set"
)
CPUS = {"resources": {"CPU": 1}, "node_config": {}, "max_workers": 1}


def gpus(card, declared=False):
    named = {f"accelerator_type:{card}": 1} if declared else {}
    return CPUS | {"resources": {"CPU": 1, "GPU": 1} | named, "node_config": {"card": card}}


class Autoscaling:
    """A head without CPUs. `ray.cluster_utils.AutoscalingCluster` would stop every other Ray."""

    def __init__(self, folder):
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"

    def offer(self, **groups):
        """The autoscaler reads its configuration again in each round."""
        head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
        provider = {
            "type": "external",
            "module": "tests.cluster.provider.Provider",
            "gcs_address": self.address,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        }
        config = autoscaling_config._generate_legacy_autoscaling_config_fields() | {
            "cluster_name": "test",
            "provider": provider,
            "available_node_types": {"ray.head.default": head} | groups,
            "head_node_type": "ray.head.default",
            "max_workers": 4,
            "idle_timeout_minutes": 2 / 60,
        }
        (self._folder / "draft").write_text(json.dumps(config))
        (self._folder / "draft").replace(self._folder / "config.yaml")

    def start(self):
        self.offer()
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}")
        variables = os.environ | {
            "HOME": str(self._folder),
            "RAY_TMPDIR": str(self._folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(ROOT)]),
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": str(int(V2)),
            "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": FAKE_HEAD_NODE_ID,
        }
        words = [ROOT / "cluster/node.sh", "head", f"--port={self._port}", "--num-cpus=0"]
        words += [f"--autoscaling-config={self._folder}/config.yaml"]
        words += ["--object-store-memory=80000000"]
        subprocess.run(words, env=variables, check=True, stdout=subprocess.DEVNULL)

    def await_zero(self):
        wait_for(lambda: len(supply.alive_nodes()) == 1)

    def kill(self):
        mark = f"{self._folder}/ray/".encode()
        found = processes(lambda process: mark in (process / "cmdline").read_bytes())
        for pid in found:
            with suppress(psutil.Error):
                for process in (*psutil.Process(pid).children(recursive=True), psutil.Process(pid)):
                    process.kill()
        return len(found)


@pytest.fixture(scope="module")
def head():
    addresses = [a for link in psutil.net_if_addrs().values() for a in link]
    if any(a.family == socket.AF_INET and a.address != "127.0.0.1" for a in addresses):
        pytest.skip("needs a network namespace with loopback alone")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
        # No node has a real card to try. The provider numbers its nodes, so all ids are known.
        ids = [f"{FAKE_HEAD_NODE_ID[:-5]}{number:05}" for number in range(100)]
        patch.setattr(nodes, "_try_cards", lambda _: dict.fromkeys(ids))
        AuthenticationTokenLoader.instance().reset_cache()
        cluster = Autoscaling(Path(folder))
        try:
            cluster.start()
            with connected(cluster.address, print):
                yield cluster
        finally:
            wait_for(lambda: not cluster.kill())
            AuthenticationTokenLoader.instance().reset_cache()


@pytest.fixture
def cluster(head):
    """The cluster, once the nodes of the test before have idled away."""
    head.await_zero()
    return head


def study_of(folder, trainer=FakeTrainer, **settings):
    plan = tiny_plan(out=folder, **{"trials": 1, "finals": 1} | settings)
    return execute(plan, None, Terminal(), trainer=trainer).study


def shares(study):
    return [run.device.split()[1] for run in (*study.trials, *study.finals)]


def take_node_down():
    """As Kubernetes does when it evicts a pod."""
    next(p for p in psutil.Process().parents() if p.name() == "raylet").terminate()
    time.sleep(60)


def test_what_can_never_come_is_refused(cluster, tmp_path, monkeypatch):
    cluster.offer(cpus=CPUS)
    with pytest.raises(UserError, match="needs 2 CPUs"):
        study_of(tmp_path, cpus_per_trial=2, device="cpu")
    cluster.offer(gpus=gpus("T4") | {"node_config": {"sold_out": True}})
    monkeypatch.setattr(supply, "LONGEST_WAIT_SECONDS", 2)
    with pytest.raises(UserError, match="No node with 1 CPU and a GPU has come"):
        study_of(tmp_path)


def test_cpus_come_from_zero_and_a_job_that_ruins_nodes_ends(cluster, tmp_path, monkeypatch):
    class Ruinous(FakeTrainer):
        def run(self, spec):
            if spec.values["learning_rate"] == 0.008:
                take_node_down()
            return super().run(spec)

    cluster.offer(cpus=CPUS)
    monkeypatch.setattr(schedule, "MAX_NODE_LOSSES", 1)
    study = study_of(tmp_path, Ruinous, trials=2)
    ruinous, harmless = sorted(study.trials, key=lambda trial: trial.number)
    assert ruinous.error.startswith("Its node was lost")
    assert [run.status for run in (harmless, *study.finals)] == ["complete"] * 2


def test_gpus_come_from_zero_and_again_for_a_preempted_final(cluster, tmp_path, monkeypatch):
    mark = tmp_path / "preempted"

    class Preempted(FakeTrainer):
        def run(self, spec):
            if self.share == 1 and not mark.exists():
                mark.touch()
                take_node_down()
            return super().run(spec)

    cluster.offer(cpus=CPUS, gpus=gpus("T4"))
    monkeypatch.setattr(schedule, "MAX_LOSSES", 1)
    study = study_of(tmp_path / "study", Preempted)
    assert (study.manifest.state, study.manifest.device_kind) == ("complete", "T4")
    assert shares(study) == ["0.25", "1"]
    assert mark.exists()


@thorough
def test_finals_resume_on_their_kind_of_card_after_it_has_idled_away(cluster, tmp_path):
    cluster.offer(t4=gpus("T4"))
    study_of(tmp_path)
    cluster.await_zero()
    assert len(study_of(tmp_path, finals=2).finals) == 2

    cluster.await_zero()
    cluster.offer(a100=gpus("A100"))
    with pytest.raises(UserError, match="finals ran on T4"):
        study_of(tmp_path, finals=3)
    cluster.offer(a100=gpus("A100"), t4=gpus("T4", declared=True))
    assert {f.device_kind for f in study_of(tmp_path, finals=3).finals} == {"T4"}


@thorough
def test_a_final_that_is_sent_another_kind_of_card_says_what_to_declare(
    cluster, tmp_path, monkeypatch
):
    class Preempted(FakeTrainer):
        def run(self, spec):
            if self.share == 1:
                cluster.offer(gpus=gpus("A100"))
                take_node_down()
            return super().run(spec)

    cluster.offer(gpus=gpus("T4"))
    monkeypatch.setattr(supply, "RECOVERY_SECONDS", 10)
    with pytest.raises(UserError, match="has to declare the resource accelerator_type:T4"):
        study_of(tmp_path, Preempted)


def test_rays_autoscaler_reads_the_kuberay_recipe():
    recipe, claim = yaml.safe_load_all((ROOT / "cluster/kuberay.yaml").read_text())
    recipe["metadata"]["namespace"] = "default"
    config = autoscaling_config._derive_autoscaling_config_from_ray_cr(recipe)
    head, workers = config["available_node_types"].values()
    assert head["resources"]["CPU"] == workers["min_workers"] == 0
    assert (workers["resources"]["CPU"], workers["resources"]["GPU"]) == (4, 1)

    spec, pod = recipe["spec"], recipe["spec"]["headGroupSpec"]
    assert spec["authOptions"] == {"mode": "token"}
    assert pod["rayStartParams"]["dashboard-host"] == "127.0.0.1"
    assert f"ray=={spec['rayVersion']}\n" in (ROOT / "requirements.lock").read_text()
    (volume,) = pod["template"]["spec"]["volumes"]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
