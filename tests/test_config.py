import pytest

from study.core.errors import UserError
from study.search.contestants import contestants_of
from study.settings.files import parse_assignment, preset_names, resolve


def from_text(folder, text, encoding="utf-8"):
    (folder / "mine.yaml").write_bytes(text.encode(encoding))
    return resolve(folder / "mine.yaml")


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_resolves(name):
    settings = resolve(name)
    assert settings.name == name
    assert settings.description
    assert {entry.name for entry in contestants_of(settings)} >= set(settings.architectures)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("batch_size: 32\nprotocol: load\nsensors: [DE, FE]\n", "utf-8"),
        ("# Title\r\n\r\nBatch-Size: '32'\r\nPROTOCOL: Load\r\nsensors: DE, FE\r\n", "utf-8-sig"),
        ("---\nbatch size: 32.0\nprotocol: load\nsensors:\n- DE\n- FE", "utf-16"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text, encoding):
    settings = from_text(tmp_path, text, encoding)
    assert (settings.batch_size, settings.protocol, settings.sensors) == (32, "load", ["DE", "FE"])
    assert settings.architectures == resolve("quick").architectures


def test_paths_are_relative_to_the_file(tmp_path):
    settings = from_text(tmp_path, "data: rig/m.csv\narchitectures: [wdcnn, net.py]")
    assert settings.data == str(tmp_path / "rig/m.csv")
    assert settings.architectures == ["wdcnn", str(tmp_path / "net.py")]
    assert not settings.skip_unfit


def test_assignments_reach_into_sections():
    words = ("windows.train=64", "time=1h30m", "spaces.wdcnn.learning_rate=1e-3")
    settings = resolve("demo", *map(parse_assignment, words), {"architectures": "wdcnn"})
    assert (settings.windows.train, settings.windows.validation) == (64, 160)
    assert settings.seconds == 5400
    assert contestants_of(settings)[0].space["learning_rate"].default == 0.001


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "Did you mean 'trials'"),
        ("windows: {trian: 3}", "Did you mean 'train'"),
        ("trials: 0", "trials=0"),
        ("trials: 3\nTrials: 4", "line 2.*given twice"),
        ("trials: [3", "not valid YAML"),
        ("just words", "setting: value"),
        ("", "setting: value"),
        ("time: 5 weeks", "90s"),
        ("time: 30", "90s"),
        ("fractions: [0.5, 0.2, 0.2]", "add up to 1"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: quik", "Did you mean 'quick'"),
        ("data: !!python/object/apply:os.getcwd []", "not valid YAML"),
        pytest.param(BOMB, "more than 100000 values", id="aliases"),
        pytest.param("a: " + "[" * 5000 + "]" * 5000, "levels of nesting", id="deep"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        from_text(tmp_path, text)
