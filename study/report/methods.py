"""The methods paragraph of one task, written from what the study stored."""

from collections.abc import Iterable

from study.analysis.sharing import sharing_sentence
from study.analysis.units import MOST_BLOCKS
from study.core.split import NOISE
from study.report.formatting import counted, in_sentence, listed
from study.report.reports import TaskReport
from study.report.warnings import CAVEAT, warnings
from study.store.manifest import Cell
from study.store.tasks import FINAL_TRAIN, TRAIN, TUNING, VALIDATION, PartSize

MOST_LABELS = 20
"""More labels than this are counted, and not named."""

AUGMENTATIONS = {
    "augment_white": "white noise",
    "augment_coloured": "coloured noise",
    "augment_stretch": "a change of speed",
    "augment_path": "a random transfer path",
    "augment_gain": "a change of level",
    "augment_mask": "a silenced stretch",
}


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
    names = {name for cell in _ranked_cells(report) for name in cell.space}
    optimiser = "AdamW (betas 0.9 and 0.999)"
    if any(trial.settings.get("optimiser") == "sgd" for row in report.rows for trial in row.trials):
        optimiser += " or SGD with momentum"
    batch_size = "" if "batch_size" in names else f" at batch size {recipe['batch_size']}"
    schedules = {
        "constant": "a constant learning rate",
        "cosine": "a learning rate that rose linearly over the first tenth of the steps and then "
        "fell to zero on a cosine",
    }
    schedule = (
        " or ".join(schedules.values()) if "schedule" in names else schedules[recipe["schedule"]]
    )
    sentences = [
        f"Networks were trained with {optimiser} for {counted(recipe['epochs'], 'epoch')}"
        f"{batch_size}, with {schedule}."
    ]
    if augmentations := [words for name, words in AUGMENTATIONS.items() if name in names]:
        sentences.append(
            f"The amounts of these augmentations are among the settings: {listed(augmentations)}."
        )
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
    kinds = ["its default settings"]
    if starts := max(
        (len(d.get("start") or ()) for c in cells for d in c.space.values()), default=0
    ):
        kinds.append("the space's starting values")
    if max(done) > 1 + starts:
        kinds.append(f"{sampling} of its search space")
    epochs = max((trial.epochs for trial in report.trials), default=0)
    length = f" of {counted(epochs, 'epoch')}" if epochs else ""
    return [
        f"Each architecture had {_span(done)} trials{length} per {place}: {', then '.join(kinds)}.",
        _pruning(report),
        _objective(report),
        "The tables of settings give each search space and what was chosen from it.",
    ]


def _pruning(report: TaskReport) -> str:
    pruned = sum(trial.status == "pruned" for trial in report.trials)
    if not pruned:
        return "No trial was pruned."
    return (
        "Pruning was by asynchronous successive halving, which lets about the best third of the "
        "trials go on after a ninth and after a third of the epochs, but stops none after its "
        f"first. It stopped {counted(pruned, 'trial')}."
    )


def _objective(report: TaskReport) -> str:
    when = "after the last epoch"
    if report.manifest.recipe.get("objective") == "mean":
        when = "in the mean over their epochs"
    suites = list(dict.fromkeys(one.description for one in report.task.validation))
    data = (
        f"each of these, in the mean: {'; '.join(suites)}" if len(suites) > 1 else "validation data"
    )
    if len(suites) == 1:
        data = suites[0]
    elif not suites and (snr := report.task.settings.get("validation_noise")) is not None:
        data += f" with white noise at {snr:g} dB SNR"
    return f"Trials were scored {when} by {report.metric_name} on {data}. The loss broke ties."


def _finals(report: TaskReport) -> list[str]:
    sentence = f"The chosen settings were trained on {counted(_most_seeds(report), 'fresh seed')}"
    splits = max((len(finals) for row in report.rows for finals in row.seeds.values()), default=1)
    if splits > 1:
        sentence += f" for each of {splits} splits"
    refitted = any(FINAL_TRAIN in overlap.parts for overlap in report.task.audit)
    if refitted or report.task.settings.get("refit"):
        sentence += ", with the validation data added"
    if any(row.default not in (None, row) for row in report.rows):
        return [f"{sentence}, and so were the defaults. Only these models were tested."]
    return [f"{sentence}, and only these models were tested."]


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
