"""Ray's private names stay in one file, and a Ray that lacks one contacts nothing."""

import ast
import os
import re
import socket
import subprocess
import sys
import tomllib

import pytest
import ray
from ray.exceptions import OutOfMemoryError, RayActorError

from study.engine import private
from study.engine.connect import explained
from tests.tiny import ROOT

NEEDED = ("API_SERVER", "CLUSTER_SWITCH", "READ_SETTINGS", "TOKENS")
PUBLIC_MODULES = {
    "ray",
    "ray.exceptions",
    "ray.tune",
    "ray.tune.experiment",
    "ray.tune.progress_reporter",
    "ray.tune.schedulers",
    "ray.tune.search",
    "ray.util",
    "ray.util.scheduling_strategies",
}
PRIVATE_PATH = re.compile(r"\bray(\.\w+)*\.(_(?!_version__)|experimental|core\b|air\.|train\.)")
NAMED_TUPLE_METHODS = {"_asdict", "_fields", "_replace"}

WITHOUT = """
import sys, tempfile
from pathlib import Path
import ray
import tests.fakes
from study.core.errors import UserError
from study.engine import private
from study.pipeline import execute
from study.terminal.console import Terminal
from tests.tiny import tiny_plan

def study_without(*names):
    find = private.find
    private.find = lambda name: None if name in names else find(name)
    try:
        with tempfile.TemporaryDirectory() as folder:
            plan = tiny_plan(out=Path(folder), trials=2, finals=0)
            outcome = execute(plan, None, Terminal(quiet=True), trainer=tests.fakes.FakeTrainer)
            print(outcome.study.manifest.state)
    except UserError as error:
        print(error)
    private.find = find

ray.cloudpickle.register_pickle_by_value(tests.fakes)
needed = sys.argv[1].split()
for name in needed:
    study_without(name)
study_without(*set(sys.argv[2].split()) - set(needed))
"""


def listed_names():
    values = [value for name, value in vars(private).items() if name.isupper()]
    values += private.MONITORS
    return [value for value in values if isinstance(value, str) and value.startswith("ray.")]


def private_uses(source):
    """Private paths, imports of other than the public modules, and others' private attributes."""
    found = [match[0] for match in PRIVATE_PATH.finditer(source)]
    nodes = list(ast.walk(ast.parse(source)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    modules = {module for module in modules if module and module.split(".")[0] == "ray"}
    if not modules:
        return found
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)} | NAMED_TUPLE_METHODS
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    names = [node.attr for node in attributes]
    names += [node.arg or "" for node in nodes if isinstance(node, ast.keyword)]
    names += [node.name for node in nodes if isinstance(node, ast.alias)]
    found += [name for name in names if re.match("_[^_]", name) and name not in own]
    return found + sorted(modules - PUBLIC_MODULES)


def test_no_other_file_names_a_private_part_of_ray():
    for use in (
        "patch('ray._private.worker.mode')",
        "from ray.tune.execution.tune_controller import TuneController",
        "import ray\nray.init(_temp_dir='a')",
        "import ray\nself._actor_manager.next()",
    ):
        assert private_uses(use)
    uses = {
        path.relative_to(ROOT).as_posix(): private_uses(path.read_text(encoding="utf-8"))
        for path in (ROOT / "study").rglob("*.py")
    }
    assert uses.pop("study/engine/private.py")
    assert {path: found for path, found in uses.items() if found} == {}


def test_this_ray_has_every_listed_name():
    assert [name for name in listed_names() if private.find(name) is None] == []


def test_a_ray_without_these_names_contacts_nothing(tmp_path):
    needed = [getattr(private, name) for name in NEEDED]
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        # Nothing of the surrounding protection is passed on: the product must bring its own.
        environment = {k: v for k, v in os.environ.items() if k in ("PATH", "BEARING_STUDY_CACHE")}
        environment |= {"HOME": str(tmp_path), "http_proxy": url, "https_proxy": url}
        environment |= {"no_grpc_proxy": "127.0.0.1"}
        words = [sys.executable, "-c", WITHOUT, " ".join(needed), " ".join(listed_names())]
        printed = subprocess.check_output(words, cwd=ROOT, env=environment, text=True, timeout=300)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    *refusals, state = printed.splitlines()
    for name, refusal in zip(needed, refusals, strict=True):
        assert f"has no {name}, so it cannot be kept to this machine" in refusal
    assert state == "complete"


def test_tune_takes_a_lack_of_memory_for_one_workers_death(monkeypatch):
    heard = []
    monkeypatch.setattr(private.TASK_FAILED, lambda *arguments: heard.append(arguments[-1]))
    error = OutOfMemoryError("The node is full.")
    with private.all_losses_as_deaths():
        private.find(private.TASK_FAILED)(None, None, error)
    death = ray.cloudpickle.loads(ray.cloudpickle.dumps(heard[0]))
    assert isinstance(death, RayActorError)
    assert isinstance(private.original_error(death), OutOfMemoryError)


def test_only_a_plain_command_of_the_raylet_is_run_by_a_fork():
    def worker(context):
        option = f"--serialized-runtime-env-context={context}"
        return ["python", "setup_worker.py", "default_worker.py", "--port=1", option]

    plain = private.plain_command(worker('{"env_vars": {"A": "1"}, "py_executable": "python"}'))
    assert plain == (["default_worker.py", "--port=1"], {"A": "1"})
    assert private.plain_command(["python", "-u", "agent.py"]) == (["agent.py"], {})
    assert private.plain_command(worker('{"command_prefix": ["cd", "elsewhere"]}')) is None
    assert private.plain_command(worker('{"py_executable": "uv run"}')) is None
    assert private.plain_command(["python", "-m", "memray", "run", "agent.py"]) is None


def test_another_version_is_answered_with_what_to_install():
    def advice(cluster_ray):
        return explained(f"The cluster was started with: Ray: {cluster_ray} Python: 3.9.1 This")

    assert "`pip install 'ray[tune]==2.59.7'` here" in advice("2.59.7")
    assert f"`pip install 'ray[tune]=={ray.__version__}'` on every node" in advice("2.40.0")
    assert "it has Python 3.9.1" in advice(ray.__version__)


def test_the_supported_versions_are_those_of_the_package_and_of_the_tests():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert private.SUPPORTED in project["dependencies"]
    (major, oldest), (_, newest) = private.OLDEST_RAY, private.NEWEST_RAY
    assert private.SUPPORTED.endswith(f">={major}.{oldest},<{major}.{newest + 1}")
    assert f"OLDEST_RAY := {major}.{oldest}.0\n" in (ROOT / "Makefile").read_text()
    assert f"ray=={major}.{newest}." in (ROOT / "requirements.lock").read_text()
