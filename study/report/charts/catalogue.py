"""Every figure: what it is called, which choices it follows, and how to read it."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from study.analysis.scopes import OVERALL, Scope
from study.report.board import remarks_on
from study.report.charts import confidence, confusion, scores, search, shots, signals, timeline
from study.report.charts.spec import Drawn, Spec, Styles
from study.report.reports import TaskReport


@dataclass(frozen=True)
class Chart:
    draw: Callable[..., Drawn]
    """Takes the report, the styles, and then the choices that it follows."""
    title: str
    caption: str
    slow: bool = False
    shows_signal: bool = False
    """Whether it shows what the signals look like, which a user may not want to share."""
    tested: bool = False
    """Whether it shows test scores, so that the remarks on their recordings belong beside it."""

    @property
    def follows(self) -> list[str]:
        """The page's menus that change the figure. The menu `score` selects a scope."""
        parameters = list(inspect.signature(self.draw).parameters)[2:]
        return ["score" if name == "scope" else name for name in parameters]

    def choices(self, report: TaskReport) -> Iterator[dict[str, str]]:
        """Every selection that changes the figure. Before any final, the score is empty."""
        options = {
            "sensor": report.sensors,
            "score": list(report.columns) or [""],
            "cost": list(scores.COSTS),
            "architecture": report.names(),
        }
        follows = self.follows
        for values in product(*(options[name] for name in follows)):
            choice = dict(zip(follows, values, strict=True))
            architecture = choice.get("architecture")
            if architecture is None or report.find(architecture, choice["sensor"]):
                yield choice

    def remarks(self, report: TaskReport, choice: dict[str, str]) -> list[str]:
        if not self.tested:
            return []
        sensors = report.sensors if self.draw is scores.sensors else [choice["sensor"]]
        if "score" in self.follows:
            shown = [_scope(report, choice)]
        elif self.draw is scores.noise:
            shown = scores.noise_suites(report)
        else:
            shown = list(report.columns.values())
        return remarks_on(report, sensors, shown)

    def spec_or_reason(self, report: TaskReport, styles: Styles, choice: dict[str, str]) -> Drawn:
        chosen = [
            _scope(report, choice) if name == "score" else choice[name] for name in self.follows
        ]
        return self.draw(report, styles, *chosen)

    def spec(self, report: TaskReport, styles: Styles, choice: dict[str, str]) -> Spec | None:
        drawn = self.spec_or_reason(report, styles, choice)
        return None if isinstance(drawn, str) else drawn


def _scope(report: TaskReport, choice: dict[str, str]) -> Scope:
    return report.columns.get(choice["score"], OVERALL)


CHARTS = {
    "shots": Chart(
        shots.curve,
        "Few-shot curve",
        "The ranking score of the tasks that differ only in their number of labelled windows. "
        "Bars are 95% intervals, and may run off the edge.",
    ),
    "cost": Chart(
        scores.cost,
        "Score against cost",
        "Up and left is better. The dashed line is the Pareto front: nothing beats the "
        "architectures on it in both. Bars are 95% intervals, and may run off the edge.",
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
        "From the default configuration (grey ring) to the tuned one. Both are test scores, with "
        "their 95% intervals.",
        tested=True,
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
        "Holm's correction. The leader's pairs are one family, as are those of a focus and those "
        "of a model with its variants; the rest are corrected for all pairs. Grey pairs cannot be "
        "separated, which does not make them equal.",
        tested=True,
    ),
    "reliability": Chart(
        confidence.reliability,
        "Reliability",
        "Test windows by their confidence, which each fold calibrated on its own validation data. "
        "Below the dashed line a model is too sure. Larger markers hold more windows. In brackets "
        "is the calibration error: the mean distance from the line, in points.",
        tested=True,
    ),
    "coverage": Chart(
        confidence.coverage,
        "Error against coverage",
        "The error that is left if only the most confident test windows are answered. A curve "
        "that falls to the left belongs to a model that knows when it may be wrong.",
        tested=True,
    ),
    "by_trials": Chart(
        search.by_trials,
        "Best so far, by trials",
        "In the order in which trials finished, a line per fold. The objective also counts the "
        "loss, so a new best can have the same score.",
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
        "A random forest's permutation importance: how much of the variance in the trials' ranks "
        "each setting explains. It is rough below about 30 trials.",
        slow=True,
    ),
    "confusion": Chart(
        confusion.matrix,
        "Confusion matrix",
        "The share of each true label, weighted as the score is, and under it the number of "
        "windows over all finals. The diagonal is the recall. "
        "A yes/no label counts as yes above its threshold, and a window with several counts under "
        "each.",
        tested=True,
    ),
    "recordings": Chart(
        confusion.recordings,
        "Errors by recording",
        f"The worst {confusion.WORST} at most, over all finals. † marks a recording with a remark.",
    ),
    "embedding": Chart(
        confusion.embedding,
        "t-SNE of its features",
        f"Up to {confusion.POINTS} test windows of one final, coloured by true label. Distances "
        "between clusters mean little.",
        slow=True,
    ),
    "waveforms": Chart(
        signals.waveforms,
        "Waveform",
        "Training signal, each row to its own scale.",
        shows_signal=True,
    ),
    "spectra": Chart(
        signals.spectra, "Spectrum", "Amplitude, each row to its own scale.", shows_signal=True
    ),
    "envelopes": Chart(
        signals.envelopes,
        "Envelope spectrum",
        "Lines mark each defect frequency and its double, where speed and geometry are known.",
        shows_signal=True,
    ),
    "split": Chart(
        signals.split,
        "The split",
        f"What each part reads in the first split, for up to {signals.MOST_RECORDINGS} recordings.",
    ),
    "timeline": Chart(
        timeline.timeline,
        "Workers' timeline",
        "Every trial and final of this task, on all sensors.",
    ),
}
