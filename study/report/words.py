"""What the report says in sentences, all from a study's real settings and results."""

from collections.abc import Sequence

from study.analysis.audit import leaks
from study.analysis.comparisons import TIED
from study.analysis.entries import Entry
from study.analysis.scoring import ranking_columns
from study.core.errors import suggestion
from study.core.figures import percent as percent
from study.core.figures import percent_interval
from study.report.results import Results, Row

NEAR = 0.02
"""How far behind the leader an architecture still counts as near the top."""
CAVEAT = "Caveat"


def listed(words: Sequence[str]) -> str:
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def amount(value: float) -> str:
    """Three significant digits, without an exponent."""
    if value >= 999_500:
        return f"{value / 1e6:.3g}M"
    if value >= 999.5:
        return f"{value / 1e3:.3g}k"
    return f"{value:.3g}" if value >= 1 or value == 0 else f"{value:.2g}"


def seconds(value: float) -> str:
    number = amount(value) if value < 999.5 else f"{value:,.0f}"
    return f"{number}\N{NO-BREAK SPACE}s"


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
    troubled = [e for e in results.entries if "failed" in e.status or e.failed_trials]
    failed = list(dict.fromkeys(entry.base for entry in troubled))
    unfinished = "has not finished" if manifest.state == "running" else "did not finish"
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
    found = [(tag, sentence) for applies, tag, sentence in cases if applies]
    return found + [(CAVEAT, caveat) for caveat in results.caveats()]


def verdict(results: Results, sensor: str) -> list[str]:
    """The headline, and the sentences that follow it."""
    contenders = [entry for entry in results.on(sensor) if entry.contends]
    if not contenders:
        return ["No ranking:", "no architecture has finished its finals."]
    leader = contenders[0]
    if all(entry.at_chance for entry in contenders):
        lead = f"No score can be told from chance ({percent(leader.chance)}%)."
        sentences = [f"The highest is that of {leader.architecture}, {_score(results, leader)}."]
        return [lead, " ".join(sentences + _left_out(results, sensor) + _focus(results, sensor))]
    level = sum(entry.rank == leader.rank for entry in contenders) - 1
    lead = f"{leader.architecture} leads with {_score(results, leader)}."
    if level:
        lead = f"{lead.removesuffix('.')}, level with {counted(level, 'other')}."
    if len(contenders) == 1:
        lead = f"{leader.architecture} scores {_score(results, leader)}."
    sentences = _separation(results, leader) + _left_out(results, sensor)
    if guessing := [entry.architecture for entry in contenders if entry.at_chance]:
        sentences.append(
            f"{listed(guessing)} cannot be told from chance ({percent(leader.chance)}%)."
        )
    if len(contenders) > 1:
        sentences.append(_price(results, leader))
    return [lead, " ".join(sentences + _focus(results, sensor))]


def _score(results: Results, entry: Entry) -> str:
    row = results.rows[entry.architecture, entry.sensor]
    score, span = f"{percent(row['overall'])}%", interval(row, "overall")
    return f"{score} ({span})" if span else score


def _separation(results: Results, leader: Entry) -> list[str]:
    """Whom the leader is ahead of by more than chance."""
    worse, tied, better = results.against_others(leader)
    if not (worse or tied or better):
        return ["No other architecture is compared with it."]
    sentences = []
    if better:
        sentences.append(f"On the seeds that they share, it is behind {listed(better)}.")
    if len(tied) > 1 and not (worse or better):
        bearings = leader.scores["overall"].bearings
        units = counted(bearings, "bearing") if bearings else counted(len(leader.seeds), "seed")
        sentences.append(f"With {units}, none of the other {len(tied)} can be separated from it.")
    elif tied:
        sentences.append(f"{listed(tied)} {TIED} from it.")
        order = [entry.architecture for entry in results.on(leader.sensor)]
        if worse and (lower := [name for name in tied if name in order[order.index(worse[0]) :]]):
            sentences.append(
                f"The gap to {listed(lower)} is wider than that to {worse[0]}, but less certain."
            )
    elif worse:
        everyone = len(worse) == len(results.trained_on(leader.sensor)) - 1
        whom = "every other architecture" if everyone else listed(worse)
        sentences.append(f"It is ahead of {whom} by more than chance.")
    return sentences


def _left_out(results: Results, sensor: str) -> list[str]:
    """The rows that the verdict does not compare, and why."""
    names = []
    for entry in results.trained_on(sensor):
        if entry.contends:
            continue
        if entry.rank:
            score = percent(entry.scores["overall"].mean)
            reason = f"{score}%, but {counted(entry.failures, 'final')} failed"
        elif "failed" in entry.status:
            reason = "failed"
        else:
            reason = "no score" if entry.seeds else "not finished"
        names.append(f"{entry.architecture} ({reason})")
    if any(entry.target_data for entry in results.on(sensor)):
        names.append("the rows that used target data")
    return [f"This leaves out {listed(names)}."] if names else []


def _price(results: Results, leader: Entry) -> str:
    """The quickest to train among the leader and the rows that may be as good."""
    _, tied, better = results.against_others(leader)
    top, *others = (
        results.rows[name, leader.sensor] for name in (leader.architecture, *tied, *better)
    )
    near = [row for row in others if top["overall"] - row["overall"] <= NEAR]
    cheapest = min([top, *near], key=lambda row: row["train_seconds"])
    cost = seconds(cheapest["train_seconds"])
    if not near:
        return f"{leader.architecture} trains in {cost}."
    if cheapest is top:
        return f"{leader.architecture} trains in {cost}, the least of those near the top."
    return (
        f"The cheapest near the top is {cheapest['architecture']}: "
        f"{percent(cheapest['overall'])}%, trained in {cost} against "
        f"{seconds(top['train_seconds'])}."
    )


def _focus(results: Results, sensor: str) -> list[str]:
    """How the architecture that the user named stands against each of the others."""
    name = results.focus
    if name is None:
        return []
    if name not in results.names():
        return [f"The focus, '{name}', is not in this study. {suggestion(name, results.names())}"]
    if "overall" not in results.rows.get((name, sensor), {}):
        return [f"The focus, {name}, has no score on this sensor."]
    entry = results.entry(sensor, name)
    worse, tied, better = results.against_others(entry)
    relations = {"is behind": better, f"{TIED} from": tied, "is ahead of": worse}
    return [
        f"The focus, {name}, scores {_score(results, entry)}.",
        *(f"It {relation} {listed(names)}." for relation, names in relations.items() if names),
    ]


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
        scored = next(entry for entry in results.entries if entry.errors)
        _, windows = scored.errors[results.metric]
        loads = sorted({str(r.condition) for r, n in zip(recordings, windows, strict=True) if n})
    if not loads or settings.by_bearing:
        return ""
    return f" Training uses load {listed(loads)}."


def ranking(results: Results) -> str:
    columns = [c for c in ranking_columns(results.study) if c in results.scores]
    names = [results.label(column).lower() for column in columns or [results.metric]]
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
        *(
            f"{tag}: {text[0].lower()}{text[1:]}"
            for tag, text in warnings(results)
            if tag != CAVEAT
        ),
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
        "correction over the leader's comparisons with each of the others.",
        f"Times were measured on {listed(results.devices())}." * bool(results.devices()),
        *dict.fromkeys([*manifest.notes, *results.caveats()]),
    ]
    return " ".join(filter(None, sentences))
