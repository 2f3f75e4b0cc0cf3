"""Analysis and report know sources, protocols and methods by their stored cards alone."""

import ast
import re

import pytest

from study.core.method import METHODS
from study.sources.registry import SOURCES
from study.splitting.protocol import PROTOCOLS
from tests.tiny import ROOT

NAMES = {plugin.name for kind in (SOURCES, PROTOCOLS, METHODS) for plugin in kind.built_in()}
ORDINARY_WORDS = {
    "load",
    "time",
    "random",
    "bearing",
    "recording",
    "own",
    "rig",
    "given",
    "library",
}
"""These may stand in a sentence, but no string may be one of them."""


def named_in(text, suffix):
    anywhere = "|".join(map(re.escape, NAMES - ORDINARY_WORDS))
    found = set(re.findall(rf"(?<![a-z])(?:{anywhere})(?![a-z])", text.lower()))
    found |= set(re.findall(r"\b(?:DE|FE)\b", text))
    if suffix == ".py":
        constants = [n.value for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Constant)]
        strings = [value for value in constants if isinstance(value, str)]
    else:
        strings = re.findall(r"""["'`]([\w+]+)["'`]""", text)
    return found | ({string.strip("_+") for string in strings} & NAMES)


@pytest.mark.parametrize("package", ["analysis", "report"])
def test_no_file_names_a_source_protocol_method_or_sensor(package):
    files = (ROOT / "study" / package).rglob("*")
    texts = {
        path: path.read_text() for path in files if path.suffix in (".py", ".html", ".js", ".css")
    }
    assert len(texts) > 10
    found = {path.name: named_in(text, path.suffix) for path, text in texts.items()}
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    ("text", "suffix", "expected"),
    [
        ('if protocol == "load": pass', ".py", {"load"}),
        ('column.startswith("load_")', ".py", {"load"}),
        ("# CWRU has DE", ".py", {"cwru", "DE"}),
        ("{% if name.endswith('+adabn') %}", ".html", {"adabn"}),
        ('study.protocol === "time"', ".js", {"time"}),
        ('"Each time that a term is read"', ".py", set()),
    ],
)
def test_the_search_finds_names_and_spares_sentences(text, suffix, expected):
    assert named_in(text, suffix) == expected
