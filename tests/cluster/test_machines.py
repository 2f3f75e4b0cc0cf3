import os
import shutil
import subprocess
import sys
import time

import pytest
import ray

from study.store.folder import Study
from tests.cluster import hosts
from tests.tiny import ROOT, SMALL_SIMULATED, command, logged, wait_for

needs_namespaces = pytest.mark.skipif(not hosts.possible(), reason="needs root and iproute2")


@pytest.fixture(params=["newest", "oldest"])
def ray_choice(request):
    """The variables by which every host has that Ray. `make test` installs the oldest one."""
    if request.param == "newest":
        return {}
    if not os.environ.get("STUDY_TEST_OLDEST_RAY"):
        pytest.skip("STUDY_TEST_OLDEST_RAY is not set")
    return {"PYTHONPATH": os.environ["STUDY_TEST_OLDEST_RAY"]}


@needs_namespaces
def test_a_study_on_machines_that_share_nothing(tmp_path, ray_choice):
    with hosts.Cluster(ray_choice) as cluster:
        cluster.start_head()
        head, out = cluster.head, tmp_path / "study"
        study = command("run", *SMALL_SIMULATED, "--arch=swdcnn", f"--out={out}")

        def refusal(*words, **options):
            began = time.monotonic()
            status, text = head.run(*study, *words, cwd=ROOT, check=False, **options)
            assert (status, time.monotonic() - began < 30) == (2, True), text
            return text

        if ray_choice:
            version = head.run("ray", "--version")[1].split()[-1]
            assert version != ray.__version__
            advice = f"pip install 'ray[tune]=={version}'"
            assert advice in refusal("--cluster", env={"PYTHONPATH": ""})
            assert "token" in refusal("--cluster", cluster.address, env={"HOME": str(tmp_path)})
        else:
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


def test_the_shell_scripts_pass_shellcheck():
    if not shutil.which("shellcheck"):
        pytest.skip("needs shellcheck")
    scripts = ["cluster/node.sh", "cluster/slurm.sbatch", ".ci/run"]
    assert subprocess.run(["shellcheck", *scripts], cwd=ROOT).returncode == 0
