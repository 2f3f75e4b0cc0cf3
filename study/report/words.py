"""What the report says in sentences, all from a study's real settings and results."""

from collections.abc import Sequence

from study.analysis.audit import leaks
from study.analysis.comparisons import TIED
from study.analysis.scoring import ranking_columns
from study.core.figures import percent as percent
from study.core.figures import percent_interval
from study.report.results import Results, Row

NEAR = 0.02
"""How far behind the leader an architecture still counts as near the top."""


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def amount(value: float) -> str:
    """Three significant digits, without an exponent."""
    if value >= 999.5:
        return f"{value / 1e6:.3g}M" if value >= 999_500 else f"{value / 1e3:.3g}k"
    return f"{value:.3g}" if value >= 1 or value == 0 else f"{value:.2g}"


def seconds(value: float) -> str:
    return f"{amount(value) if value < 999.5 else f'{value:,.0f}'}\N{NO-BREAK SPACE}s"


def interval(row: Row, column: str, fraction: bool = True) -> str:
    """A column's interval as it is printed, or nothing where the row has none."""
    if f"{column}_low" not in row:
        return ""
    low, high = row[f"{column}_low"], row[f"{column}_high"]
    if fraction:
        return percent_interval(low, high)
    return f"{amount(low)}\N{EN DASH}{amount(high)}"


def warnings(results: Results) -> list[tuple[str, str]]:
    """A tag and a sentence for all that a reader must know before quoting a score."""
    manifest, protocol = results.manifest, results.settings.protocol
    failed = list(dict.fromkeys(e.architecture for e in results.entries if "failed" in e.status))
    unfinished = "is still running" if manifest.state == "running" else "did not finish"
    cases = [
        (
            manifest.data.source == "simulated",
            "Simulated",
            "The signals are simulated. These scores say nothing about real bearings.",
        ),
        (
            manifest.state != "complete",
            "Partial",
            f"The study {unfinished}, so scores and ranking may change.",
        ),
        (
            protocol == "random",
            "Optimistic",
            "Training and test windows are shuffled from the same recordings.",
        ),
        (
            protocol == "vieira",
            "Not nested",
            "Settings were tuned on bearings that are also tested, as in the publication.",
        ),
        (bool(leaks(manifest)), "Leaky", "The audit found samples shared between parts."),
        (bool(failed), "Failures", f"Some or all runs failed for {listed(failed)}."),
    ]
    return [(tag, sentence) for applies, tag, sentence in cases if applies]


def verdict(results: Results, sensor: str) -> list[str]:
    """The leader; then who cannot be separated from it, and the cheapest near the top."""
    entries = [e for e in results.on(sensor) if e.rank and not e.failures]
    rows = [results.rows[entry.architecture, sensor] for entry in entries]
    if not rows:
        return ["No ranking:", "no architecture has finished its finals."]
    leader, *others = rows
    name, score = leader["architecture"], f"{percent(leader['overall'])}%"
    score += f" ({span})" if (span := interval(leader, "overall")) else ""
    if not others:
        return [f"{name} scores {score}.", "No other architecture has a score to compare."]
    level = [row["architecture"] for row in rows if row["rank"] == 1]
    separated = {
        pair["second"]
        for pair in results.pairs[sensor, "overall"]
        if pair["first"] == name and pair["verdict"] != TIED
    }
    tied = [row for row in others if row["architecture"] not in separated]
    if not tied:
        doubt = "It is ahead of every other architecture by more than chance."
    elif len(tied) == len(others) > 1:
        doubt = f"With {_units(results, sensor)}, none of the other {len(others)} can be "
        doubt += "separated from it."
    else:
        doubt = f"{listed([row['architecture'] for row in tied])} {TIED} from it."
    near = [row for row in (leader, *tied) if leader["overall"] - row["overall"] <= NEAR]
    cheapest = min(near, key=lambda row: row["train_seconds"])
    cost = seconds(cheapest["train_seconds"])
    if cheapest is leader:
        price = f"{name} trains in {cost}{', the least of those near the top' * (len(near) > 1)}."
    else:
        price = (
            f"The cheapest near the top is {cheapest['architecture']}: "
            f"{percent(cheapest['overall'])}%, trained in {cost} against "
            f"{seconds(leader['train_seconds'])}."
        )
    lead = f"{name} leads with {score}."
    if len(level) > 1:
        lead = f"{name} leads with {score}, level with {counted(len(level) - 1, 'other')}."
    return [lead, f"{doubt} {price}"]


def _units(results: Results, sensor: str) -> str:
    leader = results.on(sensor)[0]
    kinds = leader.scores["overall"].kinds
    if kinds is None:
        return counted(len(leader.seeds), "seed")
    return counted(int((kinds >= 0).sum()), "bearing")


def protocol(results: Results) -> str:
    settings = results.settings
    shares = ":".join(f"{100 * share:.3g}" for share in settings.fractions)
    return {
        "time": f"Each recording is cut in time into training, validation and test ({shares}) "
        "before windowing, so no sample is in two parts.",
        "random": "Windows without overlap are dealt at random into training, validation and "
        f"test ({shares}). That is optimistic, since neighbouring windows land on both sides.",
        "load": "Models are trained and tuned on some loads, and tested on each of the others.",
        "bearing": "No physical bearing is both trained on and tested. Each outer fold has a "
        "search of its own, which sees only that fold's training bearings.",
        "vieira": "Within each split, no physical bearing is both trained on and tested. One "
        "search, on splits of the same bearings, serves all splits: it is not nested.",
    }[settings.protocol] + _trained_at(results)


def _trained_at(results: Results) -> str:
    """Where training has only some of the conditions, which."""
    settings, recordings = results.settings, results.manifest.data.recordings
    loads = settings.train_conditions or []
    if settings.protocol in ("time", "random") and "unseen_load" in results.scores:
        windows = next(entry for entry in results.entries if entry.errors).errors[settings.metric][
            1
        ]
        loads = sorted({str(r.condition) for r, n in zip(recordings, windows, strict=True) if n})
    return f" Training uses load {listed(loads)}." * (bool(loads) and not settings.by_bearing)


def ranking(results: Results) -> str:
    columns = [c for c in ranking_columns(results.study) if c in results.scores]
    names = [results.label(column).lower() for column in columns or [results.settings.metric]]
    rule = f"Architectures are ranked by {results.metric_name} on {names[0]}."
    if len(names) > 1:
        rule = f"The overall score, which ranks them, is the mean {results.metric_name} on "
        rule += f"{listed(names).replace('noise', 'added noise')}."
    if results.settings.by_bearing:
        return rule
    subject = {1: "That test uses", 2: "Both use", 3: "All three use"}[len(names)]
    return f"{rule} {subject} bearings seen in training."


def uncertainty(results: Results) -> str:
    if results.settings.by_bearing:
        return (
            "The 95% intervals resample whole bearings, jointly across splits; windows and "
            "overlapping splits are not treated as independent."
        )
    counts = sorted({len(entry.seeds) for entry in results.entries if entry.seeds})
    if counts == [1]:
        return "With one seed there are no intervals, and nothing can be separated."
    seeds = " or ".join(map(str, counts)) or "the"
    return f"The 95% intervals show variation over {seeds} seeds only, not over bearings."


def few_seeds(results: Results) -> bool:
    return not results.settings.by_bearing and max(len(e.seeds) for e in results.entries) < 5


def methods(results: Results) -> str:
    """A paragraph for a paper."""
    settings, manifest, data = results.settings, results.manifest, results.manifest.data
    cells = [cell for cell in manifest.cells if not cell.reference]
    done = sorted({len(results.study.trials_of(cell)) for cell in cells}) or [0]
    budget = f"{done[0]} to " * (len(done) > 1) + counted(done[-1], "trial")
    seeds = max((len(entry.seeds) for entry in results.entries), default=0)
    splits = max((len(finals) for e in results.entries for finals in e.seeds.values()), default=1)
    task = "yes/no labels" if settings.labels == "flags" else "classes"
    architectures = list(dict.fromkeys(cell.architecture for cell in cells))
    snrs = [score.removeprefix("noise_") for score in results.scores if score.startswith("noise_")]
    mixed = settings.augment_noise
    sentences = [
        *(f"{tag}: {text[0].lower()}{text[1:]}" for tag, text in warnings(results)),
        f"We compared {listed(architectures)} on {len(manifest.labels)} {task} "
        f"(sensors: {listed(results.sensors)}). Data: {data.credit.rstrip('.')}.",
        f"Signals at {data.sample_rate / 1000:g} kHz"
        + (f", low-pass filtered at {data.low_pass:g} Hz," if data.low_pass else "")
        + f" were cut into windows of {settings.window} samples, each less its mean.",
        protocol(results),
        f"Each architecture had {budget} per sensor{' and fold' * any(c.fold for c in cells)}: "
        f"its default settings, then {'TPE' if settings.sampler == 'tpe' else 'random'} sampling "
        f"{'with' if settings.prune else 'without'} pruning, scored on validation data.",
        f"Networks were trained for {counted(settings.epochs, 'epoch')} at batch size "
        f"{settings.batch_size}, with a {settings.schedule} learning-rate schedule"
        + (f" and white noise at {mixed[0]:g} to {mixed[1]:g} dB SNR." if mixed else "."),
        f"The best settings were trained again on {counted(seeds, 'fresh seed')}"
        + f" for each of {splits} splits" * (splits > 1)
        + ", with the validation data added" * settings.refit
        + ", and only these models were tested.",
        f"The noise tests add white noise at {listed(snrs)} dB SNR." * bool(snrs),
        "Rows marked +adabn re-estimated batch norm on unlabelled test data." * settings.adabn,
        ranking(results),
        uncertainty(results),
        "Architectures were compared by paired two-sided t-tests on the same units, with Holm's "
        "correction over all pairs.",
        f"Times were measured on {listed(results.devices())}." * bool(results.devices()),
        *manifest.notes,
    ]
    return " ".join(filter(None, sentences))
