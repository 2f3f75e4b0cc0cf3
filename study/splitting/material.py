"""What a protocol is given: the inputs of one sensor, and the tools to cut them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from study.core.errors import UserError
from study.core.recording import DataInfo, Recording
from study.core.windows import Channels
from study.settings.sections import Settings
from study.splitting.cutter import Cutter
from study.splitting.sensors import sensors_behind
from study.splitting.targets import class_of


@dataclass
class Material:
    """It holds lengths and labels, never a sample."""

    info: DataInfo
    settings: Settings
    cutter: Cutter
    sensor: str
    inputs: list[Channels]
    """Each input is the indices of the recordings that are its channels."""
    excluded: set[str]
    notes: list[str]
    """What a protocol appends here is shown in the terminal and the report."""

    def recording(self, channels: Channels) -> Recording:
        """The recording whose label, bearing and condition an input has."""
        return self.info.recordings[channels[0]]

    def classes_of(self, inputs: Sequence[Channels]) -> set[str]:
        return {class_of(self.recording(channels), self.settings.labels) for channels in inputs}

    @cached_property
    def conditions(self) -> list[str]:
        listed = (*self.info.recordings, *self.info.missing)
        return list(dict.fromkeys(r.condition for r in listed if r.condition is not None))

    @cached_property
    def by_condition(self) -> dict[str | None, list[Channels]]:
        found = defaultdict(list)
        for channels in self.inputs:
            found[self.recording(channels).condition].append(channels)
        return found

    def missing(self, conditions: Sequence[str] | None) -> list[str]:
        """The signals at these conditions that the source lists and this copy lacks."""
        sensors = sensors_behind(self.info, self.sensor) if self.info.missing else []
        return [
            f"{r.name} {r.sensor}" + "".join(f" ({remark})" for remark in r.remarks)
            for r in self.info.missing
            if r.sensor in sensors
            and r.label not in self.excluded
            and (conditions is None or r.condition in conditions)
        ]

    @cached_property
    def _needed_classes(self) -> list[str]:
        wanted = (r for r in self.info.recordings if r.label not in self.excluded)
        return list(dict.fromkeys(class_of(r, self.settings.labels) for r in wanted))

    def require_whole(
        self, inputs: Sequence[Channels], conditions: Sequence[str] | None = None
    ) -> None:
        """Refuse training inputs that lack a class, or a signal that the source lists."""
        present = self.classes_of(inputs)
        absent = [f"label {name}" for name in self._needed_classes if name not in present]
        if lacking := self.missing(conditions) or absent:
            where = f" at {self.info.condition_word} {', '.join(conditions)}" if conditions else ""
            raise UserError(
                f"Training on sensor {self.sensor}{where} lacks signals: {', '.join(lacking)}. "
                "Add them, choose other --sensors, or leave a label out with --set exclude=LABEL."
            )
