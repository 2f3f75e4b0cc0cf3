import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from study.core.errors import UserError
from study.settings.sections import Settings
from study.signals import prepared
from study.signals.resample import resample
from study.sources.cwru.catalogue import catalogue
from tests.data.records import noise, write_record, write_task
from tests.tiny import divide, load


@pytest.fixture
def folder(tmp_path):
    return write_task(tmp_path / "records", conditions="0,1")


def loaded(folder, **settings):
    return load(Settings(data=str(folder), **{"conditions": "0,1"} | settings))


def index_of(dataset, name, sensor="DE"):
    return [(r.name, r.sensor) for r in dataset.info.recordings].index((name, sensor))


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def test_names_and_depth_do_not_matter(folder):
    before = loaded(folder)
    (folder / "deep" / "er").mkdir(parents=True)
    (folder / "105.mat").rename(folder / "deep" / "er" / "no suffix")
    (folder / "118.mat").rename(folder / "105.mat")
    (folder / "loop").symlink_to(folder)
    (folder / "._97.mat").write_bytes(b"left by macOS")
    listing = {path: path.lstat().st_mtime_ns for path in folder.iterdir()}
    after = loaded(folder)
    assert after.info == before.info
    assert np.array_equal(after.samples, before.samples)
    assert listing == {path: path.lstat().st_mtime_ns for path in folder.iterdir()}


def test_signals_are_those_that_resample_gives(folder):
    dataset = loaded(folder)
    assert dataset.info.low_pass == 5100
    for number, rate in ((97, 48000), (105, 12000)):
        expected = resample(noise([number, 1]), rate, 12000, 5100)
        assert np.array_equal(dataset.signal(index_of(dataset, str(number), "FE")), expected)


def test_absent_training_records_are_named_together(folder):
    for number in (105, 234):
        (folder / f"{number}.mat").unlink()
    with pytest.raises(UserError, match=r"105 DE \(not in the folder\), 234 DE"):
        divide(loaded(folder).info, Settings())


def test_other_absent_signals_are_listed_as_missing(folder):
    (folder / "106.mat").unlink()
    write_record(folder / "98.mat", 98, sensors=["DE"])
    missing = {(r.name, r.sensor): r.remarks for r in loaded(folder).info.missing}
    assert missing["106", "DE"] == ("not in the folder",)
    assert missing["98", "FE"] == ("this copy has no FE channel",)


@pytest.mark.parametrize("size", [0, 100, 128, 5000, -1])
def test_a_cut_off_file_is_an_error_even_for_an_extra_suite(folder, size):
    cut(folder / "106.mat", size)
    with pytest.raises(UserError, match=r"106\.mat.* is cut off"):
        loaded(folder)


def test_a_cut_off_file_is_only_mentioned_beside_a_good_copy(folder):
    cut(write_record(folder / "old" / "105.mat", 105), 5000)
    lines = []
    assert len(load(Settings(data=str(folder)), lines.append).info.recordings) == 58
    assert "old/105.mat" in lines[0]


def test_the_longest_copy_wins_and_says_what_it_is(folder):
    write_record(folder / "z.mat", 105, length=24000, do_compression=True)
    write_record(folder / "whole.mat", 118, length=catalogue()[118].length)
    dataset = loaded(folder)
    remarks = [dataset.info.recordings[index_of(dataset, name)].remarks for name in ("105", "118")]
    assert remarks == [("shorter: 2.0 s of 10.1 s",), ("re-saved",)]


def test_a_duplicated_channel_is_never_a_fan_end_signal(tmp_path):
    folder = write_task(tmp_path, sample_rate=48000, conditions=0)
    info = loaded(folder, sample_rate=48000, conditions=0).info
    assert {r.name for r in info.missing} == {"189", "201", "213", "226", "238"}
    assert [r.sensor for r in info.recordings if r.name == "189"] == ["DE"]


def test_a_dead_channel_is_an_error(folder):
    savemat(folder / "105.mat", {"X105_DE_time": np.zeros((3000, 1))})
    with pytest.raises(UserError, match=r"105\.mat.*constant"):
        loaded(folder)


def test_an_edit_that_keeps_size_and_date_is_noticed(folder):
    path = folder / "105.mat"
    before, status = loaded(folder), path.stat()
    savemat(path, {name: -value for name, value in loadmat(path).items() if name[0] == "X"})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    index = index_of(before, "105")
    np.testing.assert_allclose(loaded(folder).signal(index), -before.signal(index))


def test_a_damaged_cache_is_rebuilt_and_growth_is_bounded(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(prepared, "KEPT_SETS", 2)
    expected = loaded(folder).samples.copy()
    cut(next(tmp_path.glob("cache/datasets/*.f32")), 400)
    assert np.array_equal(loaded(folder).samples, expected)
    for rate in (4000, 6000):
        loaded(folder, sample_rate=rate)
    assert len(list(tmp_path.glob("cache/datasets/[!.]*"))) == 4


def test_an_unusable_cache_names_the_variable(folder, monkeypatch):
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(folder / "105.mat"))
    with pytest.raises(UserError, match="BEARING_STUDY_CACHE"):
        loaded(folder)


def test_a_cached_data_set_needs_no_heavy_import(folder):
    code = (
        "import sys; from study.settings.sections import Settings\n"
        "from tests.tiny import load\n"
        "load(Settings(data=sys.argv[1], conditions='0,1'))\n"
        "print({'scipy', 'pandas', 'requests', 'torch'} & set(sys.modules))"
    )
    for _ in range(2):
        run = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr


def test_real_records(recordings):
    dataset = load(Settings(data=str(recordings / "cwru")))
    remarks = {r.name: r.remarks for r in dataset.info.recordings if r.remarks}
    assert remarks == {
        "98": ("re-saved",),
        "99": ("re-saved",),
        "100": ("shorter: 2.4 s of 10.1 s",),
        "236": ("known defect: clipped",),
        "237": ("known defect: clipped",),
    }
    assert dataset.info.recordings[0].length == 60985
    with pytest.raises(UserError, match=r"100\.mat \(record 100\) is cut off"):
        load(Settings(data=str(recordings / "broken")))
