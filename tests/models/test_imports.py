"""The user's files that a model imports are a part of that model."""

import hashlib
import pickle
import shutil
import sys

import pytest

from study.core.errors import UserError
from study.models import imports
from study.store.files import digest
from study.training.models import build
from study.training.restore import architecture_of
from tests.tiny import tiny_plan

FILES = {
    "models/mine.py": """
from torch import nn
import sizes
def build(task):
    from lab.blocks import hidden
    return nn.Sequential(nn.Flatten(), hidden(task, sizes.WIDTH), nn.LazyLinear(task.classes))
""",
    "models/sizes.py": "WIDTH = 4",
    "models/unused.py": "",
    "path/lab/__init__.py": "",
    "path/lab/blocks.py": """
from torch import nn
from .bare import extra
def hidden(task, width):
    return nn.Linear(task.window, width + extra.EXTRA)
""",
    "path/lab/bare/extra.py": "EXTRA = 1",
}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "path")
    return tmp_path


def planned(desk, folder="models"):
    return tiny_plan(architectures=str(desk / folder / "mine.py")).cells[0]


def width(architecture, task):
    return build(architecture, task, {}).module[1].out_features


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [("models/sizes.py", "WIDTH = 8", 9), ("path/lab/bare/extra.py", "EXTRA = 2", 6)],
)
def test_an_edit_of_an_imported_file_is_another_cell(desk, file, text, expected):
    before = planned(desk)
    (desk / file).write_text(text)
    after = planned(desk)
    assert before.cell.key != after.cell.key
    assert width(after.contestant.architecture, after.task) == expected
    assert width(before.contestant.architecture, before.task) == 5
    assert not {"sizes", "lab"} & set(sys.modules)


def test_other_files_and_the_place_do_not_count(desk):
    before = planned(desk)
    (desk / "models/unused.py").write_text("edited = True")
    (desk / "models/torch.py").write_text("raise SystemExit")
    shutil.move(desk / "models", desk / "moved")
    assert planned(desk, "moved").cell.key == before.cell.key


def test_the_files_travel_with_the_model_and_are_kept(desk):
    (desk / "models/sizes.py").write_text("WIDTH = 20")
    plan = planned(desk)
    plan.contestant.architecture.keep()
    assert architecture_of(plan.cell, desk / "models/mine.py") == plan.contestant.architecture
    (desk / "models/sizes.py").write_text("WIDTH = 30")
    with pytest.raises(UserError, match="its imports exactly as they were trained"):
        architecture_of(plan.cell, desk / "models/mine.py")
    shutil.rmtree(desk)
    sent = pickle.loads(pickle.dumps(plan.contestant.architecture))
    assert sent == architecture_of(plan.cell)
    assert width(sent, plan.task) == 21


def test_a_file_that_stands_alone_has_the_checksum_and_fingerprint_of_format_1(desk):
    source = b"from torch.nn import *\nbuild = lambda task: Sequential(Flatten(), Linear(256, 3))"
    (desk / "models/mine.py").write_bytes(source)
    cell = planned(desk).cell
    assert cell.source == hashlib.sha256(source).hexdigest()
    assert cell.fingerprint == digest([{}, cell.source])


def test_a_slip_in_an_imported_file_is_named(desk):
    (desk / "models/sizes.py").write_text("WIDTH = = 4")
    with pytest.raises(UserError, match=r"SyntaxError.*sizes\.py, line 1"):
        planned(desk)


def test_too_much_imported_code_is_refused(desk, monkeypatch):
    monkeypatch.setattr(imports, "MAX_IMPORTED_BYTES", 50)
    with pytest.raises(UserError, match="more than 50 bytes"):
        planned(desk)
