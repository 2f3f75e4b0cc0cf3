import shutil
import subprocess
import sys
import time

import pytest
import yaml

from study.store.folder import Study
from tests.cluster import hosts
from tests.tiny import ROOT, SMALL_SIMULATED, command, logged, wait_for

needs_namespaces = pytest.mark.skipif(not hosts.possible(), reason="needs root and iproute2")


@needs_namespaces
def test_a_study_on_machines_that_share_nothing(tmp_path):
    with hosts.Cluster() as cluster:
        cluster.start_head()
        head, out = cluster.head, tmp_path / "study"
        study = command("run", *SMALL_SIMULATED, "--arch=swdcnn", f"--out={out}")

        def refusal(*words, **options):
            began = time.monotonic()
            status, text = head.run(*study, *words, cwd=ROOT, check=False, **options)
            assert (status, time.monotonic() - began < 30) == (2, True), text
            return text

        assert "no node has more than 0" in refusal("--cluster")
        assert "token" in refusal("--cluster", cluster.address, env={"HOME": str(tmp_path)})
        assert "token" in refusal("--cluster", cluster.address, env={"RAY_AUTH_TOKEN": "wrong"})

        first = cluster.add_worker(hidden=[tmp_path])
        assert first.run(sys.executable, "-c", "import study.settings.sections", check=False)[0]
        words = (*study, "--cluster", cluster.address, "--trials=40")
        driver = head.start(*words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        wait_for(lambda: logged(out) or driver.poll() is not None)
        assert not list(first.path(tmp_path).iterdir())
        first.kill(b"ray::")
        first.kill(b"raylet")
        second = cluster.add_worker(hidden=[tmp_path])
        text = driver.communicate(timeout=200)[0]
        assert driver.returncode == 0, text

    found = Study(out)
    assert sorted(trial.number for trial in found.trials) == list(range(40))
    assert {trial.node.split("/")[1] for trial in found.trials} == {first.ip, second.ip}
    assert found.manifest.state == "complete"
    assert found.weights(found.finals[0])


@needs_namespaces
def test_the_slurm_script_runs_a_study_and_leaves_nothing(tmp_path):
    with hosts.Cluster() as cluster:
        head, other = cluster.head, cluster.add_host()
        stand_ins = {
            "scontrol": f"printf '%s\\n' {head.ip} {other.ip}",
            "srun": (
                f'echo "$@" >{tmp_path}/srun.log; while [[ $1 == --* ]]; do shift; done\n'
                f'HOME={other.home} exec nsenter -t {other.pid} -n -m "$@" '
                f"--node-ip-address={other.ip}"
            ),
        }
        for name, script in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
            (tmp_path / name).chmod(0o755)
        head.run("ip", "route", "add", "default", "dev", "bridge0")  # Ray finds its address by it
        slurm = {
            "PATH": f"{tmp_path}:{head.environment['PATH']}",
            "SLURM_JOB_ID": "12345",
            "SLURM_JOB_NODELIST": "n[1-2]",
            "SLURM_CPUS_PER_TASK": "1",
            "SLURM_SUBMIT_DIR": str(ROOT),
        }
        words = (*SMALL_SIMULATED, "--arch=swdcnn", "--trials=150", f"--out={tmp_path / 'study'}")
        head.run("bash", "cluster/slurm.sbatch", *words, cwd=ROOT, env=slurm)
        assert head.kill(b"raylet/raylet") == other.kill(b"raylet/raylet") == 0
    assert f"--nodelist={other.ip}" in (tmp_path / "srun.log").read_text()
    assert Study(tmp_path / "study").manifest.state == "complete"


def test_the_shell_scripts_pass_shellcheck():
    if not shutil.which("shellcheck"):
        pytest.skip("needs shellcheck")
    scripts = ["cluster/node.sh", "cluster/slurm.sbatch", ".ci/run"]
    assert subprocess.run(["shellcheck", *scripts], cwd=ROOT).returncode == 0


def test_kuberay_has_a_token_no_open_dashboard_and_the_locked_ray():
    cluster, claim = yaml.safe_load_all((ROOT / "cluster/kuberay.yaml").read_text())
    spec, head = cluster["spec"], cluster["spec"]["headGroupSpec"]
    assert spec["authOptions"] == {"mode": "token"}
    assert head["rayStartParams"]["dashboard-host"] == "127.0.0.1"
    assert f"ray=={spec['rayVersion']}\n" in (ROOT / "requirements.lock").read_text()
    (volume,) = head["template"]["spec"]["volumes"]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
