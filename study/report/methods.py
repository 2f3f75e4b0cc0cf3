"""The methods paragraph of one task, written from what the study stored."""

from collections.abc import Sequence

from study.analysis.sharing import sharing_sentence
from study.analysis.units import MOST_BLOCKS
from study.core.split import NOISE
from study.report import deployed
from study.report.formatting import counted, in_sentence, listed, span
from study.report.privacy import Anonymiser
from study.report.reports import TaskReport
from study.report.training_words import most_seeds, ranked_cells, training_sentences
from study.report.warnings import CAVEAT, warnings
from study.store.tasks import FINAL_TRAIN, TRAIN, TUNING, VALIDATION, PartSize

MOST_LABELS = 20
"""More labels than this are counted, and not named."""


def methods(report: TaskReport) -> str:
    """A paragraph for a paper, with all that it takes to repeat the study."""
    task = report.task
    sentences = [
        *(f"{tag}: {in_sentence(text)}" for tag, text in warnings(report) if tag != CAVEAT),
        *_data(report),
        task.protocol.sentence,
        sharing_sentence(task),
        *_scarcity(report),
        *_part_sizes(report),
        *training_sentences(report),
        *_noise_tests(report),
        ranking(report),
        uncertainty(report),
        "Architectures were compared by paired two-sided t-tests on the same units, with Holm's "
        "correction over the leader's comparisons with each of the others.",
        *_own_families(report),
        *deployed.for_methods(report),
        *_provenance(report),
        *dict.fromkeys([*task.notes, *report.caveats()]),
    ]
    return " ".join(sentences)


def left_out(reports: Sequence[TaskReport]) -> dict[str, list[str]]:
    """The names of the tasks that could not run, by reason."""
    found: dict[str, list[str]] = {}
    for study in dict.fromkeys(report.study for report in reports):
        anonymiser = Anonymiser(study)
        for name, reason in study.manifest.left_out.items():
            found.setdefault(anonymiser.text(reason), []).append(name)
    return found


def ranking(report: TaskReport) -> str:
    """What the rows are ranked by."""
    titles = [in_sentence(scope.title) for scope in report.scopes.ranking]
    if len(titles) == 1:
        return f"Architectures are ranked by {report.metric_name} on {titles[0]}."
    return (
        f"The overall score, which ranks the architectures, is the mean {report.metric_name} on "
        f"{listed(titles)}."
    )


def uncertainty(report: TaskReport) -> str:
    """What the intervals are, and what they vary."""
    unit = report.task.protocol.unit
    if unit != "seed":
        block = f"one {unit}"
        if len({one.unit(unit) for one in report.task.data.recordings}) > MOST_BLOCKS:
            block = f"one of {MOST_BLOCKS} blocks of {unit}s"
        return (
            f"The 95% intervals come from a jackknife that leaves out {block} at a time, from "
            "all splits at once; windows and overlapping splits are not treated as independent."
        )
    counts = sorted({len(row.seeds) for row in report.rows if row.seeds})
    if counts == [1]:
        return "With one seed there are no intervals, and nothing can be separated."
    seeds = " or ".join(map(str, counts)) or "the"
    return f"The 95% intervals are Student's t over {seeds} seeds only, not over bearings."


def has_few_seeds(report: TaskReport) -> bool:
    return report.task.protocol.unit == "seed" and most_seeds(report) < 5


def _data(report: TaskReport) -> list[str]:
    task, data = report.task, report.task.data
    architectures = dict.fromkeys(cell.architecture for cell in ranked_cells(report))
    labels = f"{len(task.labels)} {'yes/no labels' if task.multilabel else 'classes'}"
    if len(task.labels) <= MOST_LABELS:
        labels += f" ({', '.join(task.labels)})"
    sensors = "sensor" if len(report.sensors) == 1 else "sensors"
    signals = f"Signals at {data.sample_rate / 1000:g} kHz"
    if data.low_pass:
        signals += f", low-pass filtered at {data.low_pass:g} Hz,"
    sentences = [
        f"We compared {listed(architectures)} on {labels}, with {sensors} "
        f"{listed(report.sensors)}.",
        f"Data: {data.credit.rstrip('.')}.",
    ]
    if conditions := task.settings.get("conditions"):
        sentences.append(
            f"Only recordings at {data.condition_word} {listed(conditions)} took part."
        )
    if excluded := task.settings.get("exclude"):
        sentences.append(f"Recordings labelled {listed(excluded)} were left out.")
    if other_rates := {one.source_rate for one in data.recordings} - {data.sample_rate}:
        rates = span((rate / 1000 for rate in other_rates), "g")
        sentences.append(f"Recordings made at {rates} kHz were resampled.")
    sentences.append(
        f"{signals} were cut into windows of {task.window} samples, each less its mean."
    )
    if task.settings.get("level") is False:
        sentences.append("Each was scaled to unit power, so that no model saw its loudness.")
    return sentences


def _scarcity(report: TaskReport) -> list[str]:
    """How few windows were read with a label, and which were read without."""
    settings, sentences = report.task.settings, []
    if shots := settings.get("shots"):
        if isinstance(shots, dict):
            counts = ", ".join(f"{label} {count:,}" for label, count in shots.items())
            windows = f"these numbers of windows per class ({counts})"
        else:
            total = shots * len(report.task.labels)
            windows = f"{counted(shots, 'window')} per class"
            if not report.task.multilabel:
                windows += f" ({total:,} in all)"
        sentences.append(
            f"Of the labelled signal, only {windows} could be read, validation included. Each "
            "seed drew its own."
        )
    if share := settings.get("unlabelled"):
        sentences.append(
            f"The first {100 * share:g}% of each test recording was set aside, to be read without "
            "labels by the methods that use target data. It was not scored for any row."
        )
    return sentences


def _own_families(report: TaskReport) -> list[str]:
    sentences = []
    if report.focus in report.names():
        sentences.append(
            f"The comparisons of {report.focus} with each baseline were a family of their own."
        )
    if any(row.variant_of for row in report.rows):
        sentences.append("The comparisons of a model with its variants were a family of their own.")
    return sentences


def _part_sizes(report: TaskReport) -> list[str]:
    """How many windows each part has, and how much labelled signal they read."""
    titles = {
        TRAIN: "training",
        VALIDATION: "validation",
        TUNING: "the search's splits together",
        FINAL_TRAIN: "the finals' training",
    }
    parts: dict[str, list[PartSize]] = {}
    for size in report.task.sizes:
        parts.setdefault(titles.get(size.part, "each test suite"), []).append(size)
    described = [
        f"{title} had {span(size.windows for size in sizes)} windows that read "
        f"{span((size.seconds for size in sizes), ',.1f')} s of labelled signal"
        for title, sizes in parts.items()
    ]
    return [f"Per sensor and split, {'; '.join(described)}."] if described else []


def _noise_tests(report: TaskReport) -> list[str]:
    sentences = []
    noisy = [scope for scope in report.scopes.all if scope.snr is not None]
    if snrs := [f"{scope.snr:g}" for scope in noisy if scope.group == NOISE]:
        sentences.append(f"The noise tests add white noise at {listed(snrs)} dB SNR.")
    if others := [f"{in_sentence(s.title)} at {s.snr:g} dB" for s in noisy if s.group != NOISE]:
        sentences.append(f"Further tests add {listed(others)}, which no augmentation imitates.")
    return sentences


def _provenance(report: TaskReport) -> list[str]:
    manifest = report.manifest
    sentences = [f"All random draws derive from seed {manifest.recipe['seed']}."]
    if devices := report.devices():
        sentences.append(f"Times were measured on {listed(devices)}.")
    if manifest.versions:
        versions = (f"{name} {version}" for name, version in manifest.versions.items())
        sentences.append(f"Software: {listed(versions)}.")
    return sentences
