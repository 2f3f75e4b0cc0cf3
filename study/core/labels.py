"""Reading which faults a label names. A label is read as a whole, or not at all."""

import re

Faults = tuple[str, ...]
"""The faults of a bearing at one time, in the order of `FAULTS`. A healthy bearing has none."""

NORMAL = "normal"
FAULTS = ("inner", "outer", "ball", "cage")

_NAMES = {
    NORMAL: "normal|healthy|baseline|undamaged|good|ok|nofault|faultfree",
    "inner": "inner(race|ring)?|irf?",
    "outer": "outer(race|ring)?|orf?",
    "ball": "balls?|rollers?|rolling(element)?",
    "cage": "cage|retainer",
}
_DAMAGE = "faults?|faulty|defects?|damaged?|crack(ed)?|spall(ed|ing)?|pit(ted|ting)?|wear"
_DETAIL = re.compile(
    f"{_DAMAGE}|bearings?|race(way)?|ring|element"
    "|state|condition|data|size|load|speed|level|run|at|de|fe"
    "|small|medium|large|light|slight|mild|moderate|severe|heavy|minor|major"
    "|mils?|in|inch|mm|hp|rpm|k|k?hz"
)
"""Words that describe a fault or a recording further, and do not change which fault it is."""

_JOINERS = re.compile(r"[+&]|(?<![a-z])and(?![a-z])")


def faults_of(label: str) -> Faults | None:
    """The faults that a label names, or `None` if it holds a word that is not understood.

    `IR007` is an inner race fault, `IR+B` is two faults and `healthy` is none.
    `unbalance_normal_speed` is not read, since unbalance may be what the label is about.
    """
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
    text = re.sub(r"(ball|roller|rolling(.?element)?).?bearing", "bearing", text)
    text = re.sub(r"(no).?(fault)|(fault).(free)", r"\1\2\3\4", text)
    parts = _JOINERS.split(text)
    names = [_name_in(part, compound=len(parts) > 1) for part in parts]
    if names == [NORMAL]:
        return ()
    if None in names or NORMAL in names:
        return None
    return tuple(fault for fault in FAULTS if fault in names)


def _name_in(text: str, compound: bool) -> str | None:
    """The one fault that a part of a label names."""
    # A lone B may be the second of the classes A and B. Beside a size or a fault it is a ball.
    if compound or re.search(r"b.?0\d\d", text):
        text = re.sub(r"(?<![a-z])b(?![a-z])", "ball", text)
    words = re.findall(r"[^\W\d_]+", text)
    telling = [word for word in words if not _DETAIL.fullmatch(word)]
    if len(telling) != 1:
        return None
    name = next((name for name, usual in _NAMES.items() if re.fullmatch(usual, telling[0])), None)
    # In `damaged_normal_load` it is the load that is normal.
    if name == NORMAL and any(re.fullmatch(_DAMAGE, word) for word in words):
        return None
    return name


def fault_name(faults: Faults) -> str:
    """`normal`, `inner` or `inner+ball`."""
    return "+".join(faults) or NORMAL
