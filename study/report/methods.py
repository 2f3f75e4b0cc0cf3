"""The methods paragraph of one task, written from what the study stored."""

from collections.abc import Iterable

from study.analysis.sharing import sharing_sentence
from study.analysis.units import MOST_BLOCKS
from study.report.formatting import counted, in_sentence, listed
from study.report.reports import TaskReport
from study.report.warnings import CAVEAT, warnings
from study.store.manifest import Cell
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
        *_part_sizes(report),
        *_networks(report),
        *_search(report),
        *_finals(report),
        *_noise_tests(report),
        ranking(report),
        uncertainty(report),
        "Architectures were compared by paired two-sided t-tests on the same units, with Holm's "
        "correction over the leader's comparisons with each of the others.",
        *_provenance(report),
        *dict.fromkeys([*task.notes, *report.caveats()]),
    ]
    return " ".join(sentences)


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
        left_out = f"one {unit}"
        if len({one.unit(unit) for one in report.task.data.recordings}) > MOST_BLOCKS:
            left_out = f"one of {MOST_BLOCKS} blocks of {unit}s"
        return (
            f"The 95% intervals come from a jackknife that leaves out {left_out} at a time, from "
            "all splits at once; windows and overlapping splits are not treated as independent."
        )
    counts = sorted({len(row.seeds) for row in report.rows if row.seeds})
    if counts == [1]:
        return "With one seed there are no intervals, and nothing can be separated."
    seeds = " or ".join(map(str, counts)) or "the"
    return f"The 95% intervals are Student's t over {seeds} seeds only, not over bearings."


def has_few_seeds(report: TaskReport) -> bool:
    return report.task.protocol.unit == "seed" and _most_seeds(report) < 5


def _most_seeds(report: TaskReport) -> int:
    return max((len(row.seeds) for row in report.rows), default=0)


def _ranked_cells(report: TaskReport) -> list[Cell]:
    return [cell for cell in report.cells if not cell.reference]


def _span(values: Iterable[float], pattern: str = ",") -> str:
    """A number, or the range of several."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, pattern) for end in (ordered[0], ordered[-1])))


def _data(report: TaskReport) -> list[str]:
    task, data = report.task, report.task.data
    architectures = dict.fromkeys(cell.architecture for cell in _ranked_cells(report))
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
        rates = _span((rate / 1000 for rate in other_rates), "g")
        sentences.append(f"Recordings made at {rates} kHz were resampled.")
    sentences.append(
        f"{signals} were cut into windows of {task.window} samples, each less its mean."
    )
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
        f"{title} had {_span(size.windows for size in sizes)} windows that read "
        f"{_span((size.seconds for size in sizes), ',.1f')} s of labelled signal"
        for title, sizes in parts.items()
    ]
    return [f"Per sensor and split, {'; '.join(described)}."] if described else []


def _networks(report: TaskReport) -> list[str]:
    """Nothing is said of gradient descent in a study of forests alone."""
    trials = [trial for row in report.rows if not row.reference for trial in row.trials]
    if trials and not any(trial.epochs for trial in trials):
        return []
    return [*_shifting(report), *_training(report), *_method_sentences(report)]


def _shifting(report: TaskReport) -> list[str]:
    task = report.task
    # A study of the first format has no sizes, and only its setting tells.
    shifted = any(size.shifted for size in task.sizes) if task.sizes else task.settings.get("shift")
    if not shifted:
        return ["Training windows were the same in every epoch."]
    return [
        "In each epoch, every training window was moved by a random offset, at most to the start "
        "of the next window."
    ]


def _training(report: TaskReport) -> list[str]:
    """How every network was trained."""
    recipe = report.manifest.recipe
    schedule = f"a {recipe['schedule']} learning rate"
    if recipe["schedule"] == "cosine":
        schedule = "a learning rate that rose linearly over the first tenth of the steps and then "
        schedule += "fell to zero on a cosine"
    sentences = [
        f"Networks were trained with AdamW (betas 0.9 and 0.999) for "
        f"{counted(recipe['epochs'], 'epoch')} at batch size {recipe['batch_size']}, with "
        f"{schedule}."
    ]
    if noise := recipe.get("augment_noise"):
        sentences.append(
            f"Each training window had an even chance of white noise at {_span(noise, 'g')} dB SNR."
        )
    if recipe.get("precision") == "bf16":
        sentences.append("Training steps on a GPU ran in bfloat16.")
    return sentences


def _method_sentences(report: TaskReport) -> list[str]:
    """What each method of the ranking says of itself."""
    used = {row.method for row in report.rows if not row.reference}
    return [card.sentence for card in report.manifest.methods if card in used]


def _search(report: TaskReport) -> list[str]:
    """The budget, the sampler, the pruning, and what the trials were scored on."""
    cells, requested = _ranked_cells(report), report.manifest.requested
    done = [len(report.study.trials_of(cell)) for cell in cells] or [0]
    if max(done) <= 1:
        return [
            "There was no search: each architecture kept the defaults in the tables of settings."
        ]
    place = "sensor and fold" if any(cell.fold for cell in cells) else "sensor"
    sampling = "TPE sampling" if requested.get("sampler") == "tpe" else "random sampling"
    return [
        f"Each architecture had {_span(done)} trials per {place}: its default settings, and then "
        f"{sampling} of its search space.",
        _pruning(report),
        _objective(report),
        "The tables of settings give each search space and what was chosen from it.",
    ]


def _pruning(report: TaskReport) -> str:
    pruned = sum(trial.status == "pruned" for trial in report.trials)
    if not pruned and not report.manifest.requested.get("prune"):
        return "Trials were not pruned."
    return (
        "Pruning was by asynchronous successive halving, which lets about the best third of the "
        "trials go on after a ninth and after a third of the epochs, but stops none after its "
        f"first. It stopped {counted(pruned, 'trial')}."
    )


def _objective(report: TaskReport) -> str:
    when = "after the last epoch"
    if report.manifest.recipe.get("objective") == "mean":
        when = "averaged over the epochs"
    data = "validation data"
    if (snr := report.task.settings.get("validation_noise")) is not None:
        data += f" with white noise at {snr:g} dB SNR"
    return f"Trials were scored by {report.metric_name} on {data}, {when}; the loss broke ties."


def _finals(report: TaskReport) -> list[str]:
    sentence = f"The chosen settings were trained on {counted(_most_seeds(report), 'fresh seed')}"
    splits = max((len(finals) for row in report.rows for finals in row.seeds.values()), default=1)
    if splits > 1:
        sentence += f" for each of {splits} splits"
    refitted = any(FINAL_TRAIN in overlap.parts for overlap in report.task.audit)
    if refitted or report.task.settings.get("refit"):
        sentence += ", with the validation data added"
    return [f"{sentence}, and only these models were tested."]


def _noise_tests(report: TaskReport) -> list[str]:
    snrs = [f"{scope.snr:g}" for scope in report.scopes.all if scope.snr is not None]
    return [f"The noise tests add white noise at {listed(snrs)} dB SNR."] if snrs else []


def _provenance(report: TaskReport) -> list[str]:
    manifest = report.manifest
    sentences = [f"All random draws derive from seed {manifest.recipe['seed']}."]
    if devices := report.devices():
        sentences.append(f"Times were measured on {listed(devices)}.")
    if manifest.versions:
        versions = (f"{name} {version}" for name, version in manifest.versions.items())
        sentences.append(f"Software: {listed(versions)}.")
    return sentences
