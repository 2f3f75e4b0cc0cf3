"""`leaderboard.csv` and `references.csv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.entries import Entry, trials_of
from study.analysis.intervals import Estimate
from study.analysis.scoring import scored_entries
from study.store.folder import Study
from study.store.records import Final, Run

_FIRST = ["rank", "architecture", "sensor", "accuracy", "train_seconds", "parameters"]
_SCORES = ["accuracy", "balanced_accuracy", "auroc", "macro_f1", "unseen_load", "noise", "overall"]
_LAST = [
    *("validation", "validation_default", "size", "forest_nodes"),
    *("train_seconds_low", "train_seconds_high", "compile_seconds", "latency_ms", "device"),
    *("trials", "finals", "status", "interval_unit", "protocol", "data", "target_data", "remarks"),
    *("at_chance", "failed_trials", "caveat"),
]
_COUNTS = ("rank", "parameters", "forest_nodes", "trials", "finals", "failed_trials")
_SIZES = {"width": "width {}", "stem": "stem {}", "layout": "{}", "trees": "{} trees"}


def leaderboard(study: Study) -> pd.DataFrame:
    """A row per architecture and sensor. `rank` counts within a sensor."""
    return table([row(study, entry) for entry in scored_entries(study) if not entry.reference])


def table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    scores = [f"{name}{end}" for name in _SCORES for end in ("", "_low", "_high")]
    others = [column for one in rows for column in one if column not in _LAST]
    others.sort(key=lambda column: column.partition("_")[0])
    columns = list(dict.fromkeys([*_FIRST, *scores, *others, *_LAST]))
    types = dict.fromkeys(_COUNTS, "Int64") | {"at_chance": "boolean"}
    return pd.DataFrame(rows, columns=columns).astype(types)


def row(study: Study, entry: Entry) -> dict[str, Any]:
    manifest, finals = study.manifest, entry.finals
    found: dict[str, Any] = {
        "rank": entry.rank,
        "architecture": entry.architecture,
        "sensor": entry.sensor,
        "trials": len(trials_of(study, entry)),
        "finals": len(finals),
        "status": entry.status,
        "interval_unit": "bearing" if manifest.settings.by_bearing else "seed",
        "protocol": manifest.settings.protocol_label,
        "data": manifest.data.source,
        "target_data": entry.target_data,
        "remarks": " ".join(remarks(study, [entry], list(entry.errors))) or None,
        "at_chance": entry.at_chance,
        "failed_trials": entry.failed_trials,
        "caveat": entry.caveat,
    }
    for name, estimate in (entry.scores | _from_records(study, entry)).items():
        found[name] = estimate.mean
        if not name.startswith("recall_") and entry.cells:
            found[f"{name}_low"], found[f"{name}_high"] = estimate.interval()
    if "auroc" in entry.scores:
        found["auroc_sd"] = entry.split_sd
    best = [trial for cell in entry.cells if (trial := study.best(cell))]
    if best and len(best) == len(entry.cells):
        found["size"] = _size(best)
        if not entry.target_data:
            defaults = [t for t in trials_of(study, entry) if t.number == 0]
            found["validation"] = _mean(trial.score for trial in best)
            found["validation_default"] = _mean(trial.score for trial in defaults)
    if finals:
        for name in ("parameters", "forest_nodes"):
            found[name] = round(_mean(getattr(final, name) for final in finals))
        found["compile_seconds"] = _mean(final.compile_seconds for final in finals)
        found["latency_ms"] = float(np.median([final.latency_ms for final in finals]))
        found["device"] = " / ".join(sorted({final.device for final in finals}))
    return found


def remarks(study: Study, entries: Sequence[Entry], columns: Sequence[str]) -> list[str]:
    """What is known to be wrong with the recordings that these columns were scored on."""
    windows = (entry.errors[c][1] for entry in entries for c in columns if c in entry.errors)
    used = {index for counts in windows for index in np.flatnonzero(counts)}
    names: dict[str, list[str]] = {}
    for index in sorted(used):
        recording = study.manifest.data.recordings[index]
        for remark in recording.remarks:
            names.setdefault(remark.rstrip("."), []).append(recording.name)
    return [
        f"Recording {', '.join(dict.fromkeys(recordings))} ({remark})."
        for remark, recordings in names.items()
    ]


def _mean(values: Iterable[float | None]) -> float:
    array = np.array(list(values), float)
    return float(array.mean()) if len(array) else np.nan


def _from_records(study: Study, entry: Entry) -> dict[str, Estimate]:
    """The training time and the means of the test curves, which need no predictions."""
    if not entry.seeds:
        return {}
    seconds = np.array([[final.train_seconds] for final in entry.finals])
    found = {"train_seconds": Estimate(seconds, fraction=False)}
    for column, field in (("mean_accuracy", "test_score"), ("mean_loss", "test_loss")):
        seeds = [_curve_mean(finals, field) for finals in entry.seeds.values()]
        if np.isfinite(seeds).all() and not entry.target_data:
            # A curve cannot be taken apart by bearing, and an interval over seeds would mislead.
            if study.manifest.settings.by_bearing:
                seeds = [_mean(seeds)]
            values = np.array(seeds)[:, None]
            found[column] = Estimate(values, fraction=field == "test_score")
    return found


def _curve_mean(finals: Sequence[Final], field: str) -> float:
    return _mean(_mean(getattr(epoch, field) for epoch in final.curve) for final in finals)


def _size(runs: Sequence[Run]) -> str | None:
    parts = []
    for name, pattern in _SIZES.items():
        values = [run.settings[name] for run in runs if run.settings.get(name) is not None]
        texts = dict.fromkeys(f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)
        if texts:
            parts.append(pattern.format("/".join(texts)))
    return ", ".join(parts) or None
