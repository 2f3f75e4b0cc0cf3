"""Every figure: what it is called, which choices it follows, and how to read it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from study.analysis.trials import FEWEST_FOR_IMPORTANCE
from study.report.board import remarks_on
from study.report.charts import mistakes, scores, search, signals
from study.report.charts.spec import Spec, Styles
from study.report.results import Results

_UNSCORED = "No finals on this sensor and suite."


@dataclass(frozen=True)
class Chart:
    draw: Callable[..., Spec | None]
    """Takes the results, the styles, and then the choices that it follows, by name."""
    title: str
    caption: str
    absent: str = ""
    """What stands in for it where there is nothing to draw. Empty: it is left out."""
    slow: bool = False
    tested: bool = False
    """Whether it shows test scores, so that the remarks on their recordings belong beside it."""

    @property
    def follows(self) -> list[str]:
        return list(inspect.signature(self.draw).parameters)[2:]

    def choices(self, results: Results) -> Iterator[dict[str, str]]:
        options = {
            "sensor": results.sensors,
            "score": results.scores,
            "cost": list(scores.COSTS),
            "architecture": results.names(),
        }
        for values in product(*(options[name] for name in self.follows)):
            choice = dict(zip(self.follows, values, strict=True))
            if (
                "architecture" not in choice
                or (choice["architecture"], choice["sensor"]) in results.rows
            ):
                yield choice

    def remarks(self, results: Results, choice: dict[str, str]) -> list[str]:
        if not self.tested:
            return []
        sensors = results.sensors if self.draw is scores.sensors else [choice["sensor"]]
        shown = ["noise"] if self.draw is scores.noise else results.scores
        return remarks_on(results, sensors, [choice["score"]] if "score" in self.follows else shown)

    def spec(self, results: Results, styles: Styles, choice: dict[str, str]) -> Spec | None:
        return self.draw(results, styles, **{name: choice[name] for name in self.follows})


CHARTS = {
    "cost": Chart(
        scores.cost,
        "Score against cost",
        "Up and left is better. The dashed line is the Pareto front: nothing beats the "
        "architectures on it in both. Bars are 95% intervals, and may run off the edge.",
        _UNSCORED,
        tested=True,
    ),
    "sensors": Chart(
        scores.sensors,
        "Sensor against sensor",
        "On the dashed line, an architecture does equally well on both sensors.",
        tested=True,
    ),
    "tuning": Chart(
        scores.tuning,
        "Default against tuned",
        "From the default settings (grey ring) to the best trial. Both are validation scores, and "
        "the best was chosen on them, so the gain is optimistic.",
    ),
    "published": Chart(
        scores.published,
        "Published against measured",
        "From the published figure (grey ring) to this study's, with its 95% interval.",
        tested=True,
    ),
    "conditions": Chart(
        scores.conditions,
        "Score by condition",
        "In percent; darker is better.",
        _UNSCORED,
        tested=True,
    ),
    "noise": Chart(
        scores.noise,
        "Score under noise",
        "Every model gets the same noise. At 0 dB it is as strong as the signal.",
        tested=True,
    ),
    "comparisons": Chart(
        scores.comparisons,
        "Paired comparisons",
        "Row less column, in points. A coloured cell with a star differs at the 5% level after "
        "Holm's correction. The leader's pairs are one family, as are those of a focus; the rest "
        "are corrected for all pairs. Grey pairs cannot be separated, which does not make them "
        "equal.",
        tested=True,
    ),
    "by_trials": Chart(
        search.by_trials,
        "Best so far, by trials",
        "In the order in which trials finished, a line per fold. The objective also counts the "
        "loss, so a new best can have the same score.",
        "No trial has completed.",
    ),
    "by_compute": Chart(
        search.by_compute,
        "Best so far, by compute",
        "The time of pruned and failed trials counts too.",
    ),
    "curves": Chart(
        search.curves, "Learning curves", "The best trial of each architecture and fold."
    ),
    "test_curves": Chart(
        search.tested_curves,
        "Test score by epoch",
        "Each architecture's first final. For display: this curve chose nothing.",
    ),
    "importance": Chart(
        search.importances,
        "Which settings matter",
        "How much of the trials' ranks each setting explains. Rough below about 30 trials.",
        f"This needs at least {FEWEST_FOR_IMPORTANCE} scored trials a cell.",
    ),
    "confusion": Chart(
        mistakes.confusion,
        "Confusion matrix",
        "Percent of each true label's windows, over all finals. The diagonal is the recall. "
        "A yes/no label counts as yes above 0.5.",
        _UNSCORED,
        tested=True,
    ),
    "recordings": Chart(
        mistakes.recordings,
        "Errors by recording",
        f"The worst {mistakes.WORST} at most, over all finals. † marks a recording with a remark.",
        "No errors to show on this suite.",
    ),
    "embedding": Chart(
        mistakes.embedding,
        "t-SNE of its features",
        f"Up to {mistakes.POINTS} test windows of one final, coloured by true label. Distances "
        "between clusters mean little.",
        "No features are stored for this row.",
        slow=True,
    ),
    "waveforms": Chart(
        signals.waveforms, "Waveform", "Training signal, each row to its own scale."
    ),
    "spectra": Chart(signals.spectra, "Spectrum", "Amplitude, each row to its own scale."),
    "envelopes": Chart(
        signals.envelopes,
        "Envelope spectrum",
        "Lines mark each defect frequency and its double, where speed and geometry are known.",
    ),
    "split": Chart(
        signals.split,
        "The split",
        f"What each part reads in the first split, for up to {signals.MOST_RECORDINGS} recordings.",
    ),
    "timeline": Chart(
        search.timeline, "Workers' timeline", "Every trial and final, on all sensors."
    ),
}
