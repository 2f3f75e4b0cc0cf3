"""Which recordings a sensor's cells read."""

from collections import defaultdict
from collections.abc import Sequence

from study.core.errors import UserError, suggestion
from study.data.windows import Channels
from study.settings.sections import POOLED, Settings
from study.store.records import DataInfo


def spelled(word: str, known: Sequence[str], what: str) -> str:
    """The known name that a user's word means, whatever its letter case."""
    matches = [word] if word in known else [n for n in known if n.lower() == word.strip().lower()]
    if len(matches) != 1:
        raise UserError(f"The data has no {what} '{word}'. {suggestion(word, known)}")
    return matches[0]


def _usual(info: DataInfo) -> list[str]:
    present = list(dict.fromkeys(recording.sensor for recording in info.recordings))
    return present if info.source == "own" else [s for s in present if s != "BA"]


def chosen_sensors(info: DataInfo, settings: Settings) -> list[str]:
    if settings.sensors is None:
        usual = _usual(info)
        return [POOLED] if settings.by_bearing and len(usual) > 1 else usual
    known = [*dict.fromkeys(recording.sensor for recording in info.recordings), POOLED]
    chosen = []
    for word in settings.sensors:
        names = [spelled(part, known, "sensor") for part in word.split("+")]
        if len(names) > 1 and (POOLED in names or len(set(names)) < len(names)):
            raise UserError(f"'{word}' must join different single sensors, such as DE+FE.")
        chosen.append("+".join(names))
    return list(dict.fromkeys(chosen))


def sensors_behind(info: DataInfo, sensor: str) -> list[str]:
    return _usual(info) if sensor == POOLED else sensor.split("+")


def inputs_of(info: DataInfo, sensor: str, wanted: Sequence[int]) -> list[Channels]:
    """Among the wanted recordings, those that have all of the sensor's channels."""
    names = sensors_behind(info, sensor)
    if sensor == POOLED or len(names) == 1:
        return [(index,) for index in wanted if info.recordings[index].sensor in names]
    together: dict[str, dict[str, int]] = defaultdict(dict)
    for index in wanted:
        together[info.recordings[index].name][info.recordings[index].sensor] = index
    inputs = [tuple(t[n] for n in names) for t in together.values() if set(names) <= set(t)]
    for channels in inputs:
        if len({info.recordings[index].label for index in channels}) > 1:
            raise UserError(
                f"The sensors of {info.recordings[channels[0]].name} have different labels, so "
                f"{sensor} cannot be the channels of one input. Use --sensors {POOLED}."
            )
    return inputs
