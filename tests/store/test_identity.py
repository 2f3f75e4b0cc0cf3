"""What makes a study the one that it is: its tasks and its recipe, and nothing else."""

import os
import subprocess
from functools import cache

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from study import run
from study.core.errors import UserError
from study.settings import sections
from study.settings.files import preset_names
from study.settings.sections import Location, Recipe, Settings, TaskSettings
from tests.data.records import noise
from tests.fakes import FakeTrainer
from tests.studies import small_plan, train, write_manifest
from tests.tiny import ROOT

SECTIONS = [base for base in Settings.__bases__ if issubclass(base, sections.Section)]
IDENTITY = {*TaskSettings.model_fields, *Recipe.model_fields}

OTHER_VALUES = {
    "sample_rate": 4000,
    "labels": "types",
    "exclude": "ball",
    "conditions": "0",
    "protocol": "load",
    "train_conditions": "0",
    "fractions": [0.5, 0.25, 0.25],
    "folds": 2,
    "window": 128,
    "windows": {"train": 96, "validation": 24, "test": 30},
    "shift": False,
    "refit": True,
    "noise": [3],
    "validation_noise": 3,
    "other_noise": "hum",
    "tune_for": "ranking",
    "search_share": 0.5,
    "search_recipe": True,
    "epochs": 4,
    "batch_size": 8,
    "schedule": "constant",
    "augment_noise": [0, 3],
    "precision": "bf16",
    "objective": "mean",
    "test_curve": True,
    "seed": 1,
    "rigs": "left",
    "shots": 2,
    "unlabelled": 0.5,
    "level": False,
    "choose_by": "target",
    "default_finals": False,
    "extra_task": {"protocol": "bearing"},
    "variants": {"swdcnn": {"narrow": {"width": 0.5}}},
    "tasks": [{"name": "renamed"}],
    "sensors": "pooled",
    "architectures": "loudness-probe",
    "methods": "adabn",
    "adabn": True,
    "skip_unfit": True,
    "references": True,
    "spaces": {"swdcnn": {"learning_rate": 0.01}},
    "trials": 7,
    "sampler": "random",
    "prune": False,
    "finals": 7,
    "time": "1h",
    "device": "cpu",
    "cpus_per_trial": 2,
    "trials_per_gpu": 2,
    "compiled": False,
    "checkpoint_seconds": 1,
    "name": "other",
    "description": "other",
    "rank_by": "noise",
    "focus": "swdcnn",
    "show_signals": True,
    "published": [{"architecture": "swdcnn", "value": 1, "source": "a paper"}],
}
"""A value for each setting, other than the tiny study's. A new setting needs a line here."""


def rig():
    labels = ["normal", "inner", "ball"]
    return [
        {
            "path": f"{n}.npy",
            "label": labels[n % 3],
            "condition": n % 2,
            "rig": "left" if n < 5 else "right",
            "samples": noise(n),
        }
        for n in range(6)
    ]


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    manifest = write_manifest(tmp_path_factory.mktemp("rig"), rig())

    def of(**changes):
        plan = small_plan(None, **{"data": manifest, "shift": True} | changes)
        return plan.folder.name.rpartition("-")[2]

    return of


def test_each_setting_is_in_exactly_one_section():
    listed = [name for section in SECTIONS for name in section.model_fields]
    assert sorted(listed) == sorted(Settings.model_fields)


NEEDED_BESIDE = {
    "folds": {"protocol": "recording"},
    "shots": {"windows": None, "shift": None},
    "unlabelled": {"protocol": "load"},
}


@pytest.mark.parametrize("name", sorted(Settings.model_fields.keys() - {*Location.model_fields}))
def test_a_setting_changes_the_identity_if_it_is_of_the_task_or_the_recipe(digest, name):
    common = NEEDED_BESIDE.get(name, {})
    changed = digest(**common | {name: OTHER_VALUES[name]}) != digest(**common)
    assert changed == (name in IDENTITY)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"protocol": "recording", "train_conditions": "0"}, "train_conditions"),
        ({"protocol": "bearing", "fractions": [0.5, 0.25, 0.25]}, "fractions"),
        ({"protocol": "recording", "refit": False}, "refit"),
        ({"protocol": "random", "shift": None}, "windows"),
        ({"protocol": "time", "folds": 3}, "folds"),
        ({"protocol": "load", "train_conditions": "0", "folds": 1}, "folds"),
        ({"device": "cpu", "precision": "bf16"}, "precision"),
        ({"mirror": "http://127.0.0.1:9"}, "mirror"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(digest, changes, name):
    with pytest.raises(UserError, match=f"{name}\\S* cannot apply"):
        digest(**changes)


@cache
def dry_run(*words):
    done = CliRunner().invoke(run.main, [*words, "--dry-run"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


@pytest.mark.parametrize("preset", [name for name in preset_names() if name != "cross-rig"])
def test_every_preset_plans(preset):
    assert "Windows of" in dry_run("--config", preset, "--data", "simulated")


def test_a_presets_value_that_cannot_apply_is_dropped():
    assert "protocol random" in dry_run("--config=demo", "--set=protocol=random")
    words = "--config=conv-blocks", "--data=simulated", "--set=labels=types"
    assert "protocol recording" in dry_run(
        *words, "--set=protocol=recording", "--set=exclude=normal"
    )


@pytest.fixture(scope="module")
def slow_rig(tmp_path_factory):
    """The shape of the manifest that docs/results.md describes."""
    geometry = {"bpfi": 5.4, "bpfo": 3.6, "bsf": 2.4, "ftf": 0.4, "sample_rate": 51_200}
    bearings = ["normal", "IR2", "IR5", "OR2", "OR5"]
    rows = [
        {"path": f"{bearing}-{rpm}.npy", "label": bearing.rstrip("25"), "bearing": bearing}
        | {"rpm": rpm, "condition": rpm, "samples": noise([index, rpm], 262_144)}
        | geometry
        for index, bearing in enumerate(bearings)
        for rpm in (900, 1200)
    ]
    return write_manifest(tmp_path_factory.mktemp("slow"), rows)


@pytest.mark.parametrize(
    "name", sorted(path.name for path in (ROOT / "results/reference").iterdir() if path.is_dir())
)
def test_every_reference_study_still_plans(name, slow_rig, tmp_path):
    """The script runs with a `python` that prints its words and ends the script."""
    data = slow_rig if name.startswith("hit-sm") else "simulated"
    script = 'python() { printf "%q " "$@"; exit; }; source results/reference/reproduce.sh "$0"'
    environment = os.environ | {"DATA": str(data), "STUDIES": str(tmp_path)}
    words = subprocess.check_output(["bash", "-c", script, name], cwd=ROOT, env=environment)
    typed = subprocess.check_output(["bash", "-c", b'printf "%s\\0" ' + words], text=True)
    second_source = {"transfer-mfpt": "--test-data", "cross-rig": "--data"}
    more = [second_source[name], str(slow_rig)] if name in second_source else []
    assert "Windows of" in dry_run(*typed.split("\0")[2:-1], *more)


@given(st.permutations(range(6)), st.permutations("abcdef"), st.sampled_from(["time", "recording"]))
def test_rows_in_another_order_under_other_names_are_the_same_study(
    tmp_path_factory, order, names, protocol
):
    def tested(plan):
        samples, folds = plan.tasks[0].dataset.samples, plan.tasks[0].division.folds
        tests = [fold.finals[0].tests[0][1] for fold in folds]
        return [(samples[test.start].tolist(), test.target.tolist()) for test in tests]

    folder = tmp_path_factory.mktemp("rig")
    moved = [rig()[i] | {"path": f"{name}.npy"} for i, name in zip(order, names, strict=True)]
    settings = {"protocol": protocol, "trials": 1, "finals": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        first = small_plan(None, data=write_manifest(folder / "here", rig()), **settings)
        train(first, FakeTrainer(None, 1, 0))
        second = small_plan(None, data=write_manifest(folder / "there", moved), **settings)
        assert second.folder == first.folder
        assert tested(second) == tested(first)
        assert train(second, FakeTrainer(None, 1, 0))[1] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": noise(99)}, r"the samples of 4\.npy differ"),
        ({"label": "ball"}, r"the label of 4\.npy differs"),
        ({"condition": 1}, r"the condition of 4\.npy differs"),
        ({"rpm": 900}, r"the rpm of 4\.npy differs"),
        ({"path": "new.npy", "samples": noise(99)}, r"study has 4\.npy; only this data has new"),
    ],
)
def test_a_real_change_is_named(tmp_path, change, message):
    rows = rig()
    train(
        small_plan(tmp_path / "out", data=write_manifest(tmp_path, rows)), FakeTrainer(None, 1, 0)
    )
    rows[4] |= change
    with pytest.raises(UserError, match=message):
        small_plan(tmp_path / "out", data=write_manifest(tmp_path, rows))
