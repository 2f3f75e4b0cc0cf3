"""The compiled kernels' cache, and processors that they do not cover."""

import pytest
import torch

from study.models import layers
from study.models.cpu import machine


def doubled():
    """Loads one tile's kernels anew and runs one of them."""
    features, tiles = list(machine.TILES.items())[-1]
    kernels, out = machine.Kernels(features, tiles[0]), torch.zeros(3)
    kernels.drop(out, torch.ones(3), 3, 0, 0, 2.0)
    return out.tolist()


needs_kernels = pytest.mark.skipif("not machine.compiled()", reason="needs AVX2")


@needs_kernels
def test_kernels_are_compiled_once_and_again_if_the_copy_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path))
    assert doubled() == [2, 2, 2]
    (kept,) = (tmp_path / "kernels").iterdir()
    kept.write_bytes(kept.read_bytes()[:500])
    assert doubled() == [2, 2, 2]
    monkeypatch.setattr(machine, "_compile", None)
    assert doubled() == [2, 2, 2]


@needs_kernels
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path / "file"))
    assert doubled() == [2, 2, 2]


def test_another_processor_takes_the_plain_form(monkeypatch, one_thread):
    monkeypatch.setattr(machine.platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(machine, "compiled", machine.compiled.__wrapped__)
    x = torch.ones(2, 1, 8, 3)
    assert not layers.is_compiled(x)
    assert layers.Conv(3, 4, 3, pool=2)(x).shape == (2, 1, 4, 4)
