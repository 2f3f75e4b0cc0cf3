"""The split's audit, summed up."""

from typing import Any

from study.store.manifest import Manifest
from study.store.tasks import Overlap


def audit_summary(manifest: Manifest) -> list[dict[str, Any]]:
    """Per sensor and pair of parts, the most that any one split shares."""
    groups: dict[tuple[str, tuple[str, str]], list[Overlap]] = {}
    for overlap in manifest.audit:
        groups.setdefault((overlap.sensor, overlap.parts), []).append(overlap)
    return [
        {
            "sensor": sensor,
            "parts": parts,
            "splits": len(overlaps),
            "samples": max(o.samples for o in overlaps),
            "recordings": max(o.recordings for o in overlaps),
            "bearings": max((o.bearings for o in overlaps if o.bearings is not None), default=None),
        }
        for (sensor, parts), overlaps in groups.items()
    ]


def leaks(manifest: Manifest) -> list[Overlap]:
    """Pairs of parts that share samples, but for the tuning that `vieira` is labelled for."""
    return [o for o in manifest.audit if o.samples and "tuning" not in o.parts]
