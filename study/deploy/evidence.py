"""A picture of why a recording got its answer: the signal, and its envelope spectrum."""

import io
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.analysis.spectra import defect_frequencies, envelope_spectrum
from study.core.errors import UserError
from study.core.recording import Geometry
from study.deploy.inputs import Facts, Input, Source
from study.deploy.predictor import Predictor, Question
from study.deploy.verdict import Scores, Verdict
from study.store.files import write_atomically
from study.store.ownership import MARKER

FORMATS = (".png", ".svg", ".pdf")
HARMONICS = 3
PIECE_SECONDS = 2.0
MOST_PIECES = 16
"""The spectrum is the mean over pieces that are spread evenly through the signal."""
COLUMNS = 1000
WITHOUT_LINES_HZ = 600
LINES = {
    "inner": ("#D55E00", "-"),
    "outer": ("#0072B2", "--"),
    "ball": ("#009E73", "-."),
    "cage": ("#CC79A7", ":"),
}
INK, SHADE = "#333333", "#E69F00"


def check_request(path: Path, sources: Sequence[Source]) -> None:
    """Refuse before any work is done."""
    if len(sources) > 1 or any(s.facts.windows_in in ("rows", "columns") for s in sources):
        raise UserError("--evidence draws one recording. Give one file, without --windows-in.")
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"--evidence writes an image. End its name in {', '.join(FORMATS)}.")
    if path.exists() and not (path.is_file() and MARKER.encode() in path.read_bytes()):
        raise UserError(
            f"{path} exists and was not drawn by this program, so it is left as it is. Give "
            "--evidence another name."
        )


def draw_evidence(
    path: Path, predictor: Predictor, question: Question, scores: Scores, facts: Facts
) -> None:
    given, verdict = question.input, predictor.judge.verdict(scores)
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((9, 3 + 2.8 * len(given.channels)), dpi=130, layout="constrained")
        ratios = [1, *[2] * len(given.channels)]
        signal_axes, *spectrum_axes = figure.subplots(len(ratios), height_ratios=ratios)
        figure.suptitle(_title(given.name, verdict, predictor), x=0.01, ha="left", fontsize=9)
        _draw_signal(signal_axes, given, verdict)
        lines = _defect_lines(predictor, given, facts)
        sensors = predictor.cell.sensor.split("+")
        for axes, samples, sensor in zip(spectrum_axes, given.channels, sensors, strict=True):
            _draw_spectrum(axes, samples, given, verdict, lines)
            if len(sensors) > 1:
                axes.set_ylabel(f"Amplitude at {sensor}")
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        content, suffix = io.BytesIO(), path.suffix.lower()
        figure.savefig(content, format=suffix[1:], metadata={"Creator": MARKER})
    try:
        write_atomically(path, content.getvalue())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Change --evidence.") from error


def _title(name: str, verdict: Verdict, predictor: Predictor) -> str:
    answer = verdict.label
    if not verdict.reason:
        answer += f", with a confidence of {verdict.confidence:.2f}"
    model = f"{predictor.cell.architecture} on {predictor.cell.sensor}"
    paragraphs = f"{Path(name).name}: {answer} ({model})", verdict.remark
    return "\n".join(line for one in paragraphs for line in textwrap.wrap(one, 135))


def _defect_lines(predictor: Predictor, given: Input, facts: Facts) -> dict[str, float]:
    """In Hz. The study's bearing stands in if it had one kind, and its speed never does."""
    known = predictor.bearings(facts.sensor or facts.signal)
    geometry = known[0].geometry if len(known) == 1 else None
    if facts.geometry:
        geometry = Geometry(**dict(zip(Geometry.model_fields, facts.geometry, strict=True)))
    return defect_frequencies(known[0].model_copy(update={"geometry": geometry, "rpm": given.rpm}))


def _draw_signal(axes: Axes, given: Input, verdict: Verdict) -> None:
    samples = given.channels[0]
    edges = np.unique(np.linspace(0, len(samples), COLUMNS, endpoint=False).astype(int))
    low, high = (given.gain * pick.reduceat(samples, edges) for pick in (np.minimum, np.maximum))
    axes.fill_between(edges / given.rate, low, high, color=INK, lw=0.4)
    if verdict.stretch:
        axes.axvspan(*verdict.stretch, color=SHADE, alpha=0.3, lw=0)
    axes.set(xlabel="Time (s)", ylabel="Signal", xlim=(0, len(samples) / given.rate))


def _draw_spectrum(
    axes: Axes, samples: np.ndarray, given: Input, verdict: Verdict, lines: dict[str, float]
) -> None:
    title = "Envelope spectrum"
    if verdict.stretch:
        first, end = verdict.stretch
        samples = samples[round(first * given.rate) : round(end * given.rate)]
        title += f" from {first:.2f} to {end:.2f} s"
    length = min(round(PIECE_SECONDS * given.rate), len(samples))
    count = min(-(-len(samples) // length), MOST_PIECES)
    starts = np.linspace(0, len(samples) - length, count).astype(int)
    pieces = [envelope_spectrum(samples[s : s + length].astype(float), given.rate) for s in starts]
    hertz = pieces[0][0]
    amplitude = given.gain * np.sqrt(np.mean([piece[1] ** 2 for piece in pieces], 0))
    highest = (HARMONICS + 0.4) * max(lines.values()) if lines else WITHOUT_LINES_HZ
    shown = hertz <= highest
    axes.plot(hertz[shown], amplitude[shown], color=INK, lw=0.9, zorder=3)
    for fault, frequency in lines.items():
        colour, dashes = LINES[fault]
        for harmonic in range(1, HARMONICS + 1):
            label = f"{fault}, {frequency:.1f} Hz" if harmonic == 1 else None
            axes.axvline(
                harmonic * frequency, color=colour, ls=dashes, lw=1, label=label, alpha=0.8
            )
    if lines:
        title += f", with {HARMONICS} harmonics of each defect at {given.rpm:g} rpm"
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=4, frameon=False)
    else:
        title += f". For the defect lines, give {'--geometry' if given.rpm else '--rpm'}"
    axes.set_title(title, loc="left", fontsize=9)
    axes.set(xlabel="Frequency (Hz)", ylabel="Amplitude", xlim=(0, min(highest, hertz[-1])))
    axes.set_ylim(bottom=0)
