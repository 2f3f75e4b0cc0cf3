"""Which CWRU records a study reads, and what each of their signals is an example of."""

from dataclasses import dataclass

from study.core.errors import UserError
from study.settings.sections import Settings
from study.sources.cwru.catalogue import GEOMETRY, RPM, Entry, catalogue
from study.store.records import Recording

FAULTS = ("normal", "inner", "ball", "outer")
SIZES = (7, 14, 21)


@dataclass(frozen=True)
class Selection:
    entries: tuple[Entry, ...]
    required: frozenset[int]
    """The records without which nothing can be trained."""
    both_ends: bool
    """Whether faults at both ends take part, each signal labelled by its sensor's own end."""
    family: int
    """The rate at which the faulty records were taken."""
    sample_rate: int

    def signals(self) -> list[tuple[Entry, Recording]]:
        """Every signal of the task, without checksum or length, by class, load and sensor."""
        has_base = self.family == 12_000 and not self.both_ends
        sensors = ("DE", "FE", "BA") if has_base else ("DE", "FE")
        signals = [(e, self._describe(e, sensor)) for e in self.entries for sensor in sensors]
        return sorted(signals, key=_order)

    def _describe(self, entry: Entry, sensor: str) -> Recording:
        end = "FE" if sensor == "FE" else "DE"
        faulty = entry.end == end if self.both_ends else entry.fault != "normal"
        return Recording(
            name=str(entry.number),
            sensor=sensor,
            label=entry.label if faulty else "normal",
            fault=entry.fault if faulty else "normal",
            bearing=f"{entry.end}-{entry.label}" if faulty else f"{end}-healthy",
            condition=entry.load,
            rpm=RPM[entry.load],
            geometry=GEOMETRY[end],
            source_rate=entry.sample_rate,
            checksum="",
        )


def _order(signal: tuple[Entry, Recording]) -> tuple[int, int, str, int, int]:
    entry, recording = signal
    size = 0 if recording.fault == "normal" else entry.size
    sensor = ("DE", "FE", "BA").index(recording.sensor)
    return FAULTS.index(str(recording.fault)), size, entry.load, sensor, entry.number


def select(settings: Settings) -> Selection:
    rate = settings.sample_rate or 12_000
    both_ends = settings.by_bearing and settings.labels != "classes"
    if rate > (highest := 12_000 if both_ends else 48_000):
        which = "faults at both ends" if both_ends else "records"
        raise UserError(f"CWRU has {which} at up to {highest} Hz. Lower sample_rate from {rate}.")
    for load in (*(settings.conditions or ()), *(settings.train_conditions or ())):
        if load not in RPM:
            raise UserError(f"There is no condition '{load}'. The loads are 0, 1, 2 and 3.")
    family = 12_000 if rate <= 12_000 else 48_000
    loads = settings.conditions or list(RPM)

    chosen: dict[tuple[str, str, str], Entry] = {}
    for entry in catalogue().values():
        healthy = entry.fault == "normal" and not both_ends
        faulty = entry.size in SIZES and entry.sample_rate == family
        if entry.load in loads and (healthy or (faulty and (both_ends or entry.end == "DE"))):
            key = entry.end, entry.label, entry.load
            # The outer race at 6 o'clock, or at 3 o'clock where no such record was taken.
            if entry.clock in (0, 6) or (entry.clock == 3 and key not in chosen):
                chosen[key] = entry

    if settings.by_bearing:
        needed = loads
    elif settings.protocol == "load":
        needed = settings.train_conditions or loads
    else:
        needed = settings.train_conditions or [min(loads)]
    entries = tuple(sorted(chosen.values(), key=lambda entry: entry.number))
    excluded = {label.strip().lower() for label in settings.exclude or ()}
    required = frozenset(
        e.number for e in entries if e.load in needed and (both_ends or e.label not in excluded)
    )
    return Selection(entries, required, both_ends, family, rate)
