"""How long a cell's jobs take, as far as that is known."""

from collections.abc import Iterable

from study.settings.sections import Settings
from study.store.records import Deployment, Final, Trial


class Costs:
    """`splits` is the number of models that one trial trains."""

    def __init__(self, settings: Settings, splits: int, history: Iterable[Trial]) -> None:
        self._trial_epochs = settings.trial_epochs
        self._final_factor = settings.epochs / settings.trial_epochs / splits
        self._trials = 0
        self._seconds = 0.0
        self._has_complete_trial = False
        self._projected_seconds = 0.0
        """The longest that a trial would take at the pace that it had up to a rung."""
        self.longest_seconds = 0.0
        """The longest trial that ended without an error."""
        self.measured_final_seconds: float | None = None
        """The longest complete final of this command."""
        for trial in history:
            self.add(trial)

    def add(self, run: Trial | Final) -> None:
        if isinstance(run, Final):
            if run.status == "complete" and not isinstance(run, Deployment):
                self.measured_final_seconds = max(self.measured_final_seconds or 0, run.seconds)
            return
        self._trials += 1
        self._seconds += run.seconds
        if run.error is None:
            self.longest_seconds = max(self.longest_seconds, run.seconds)
        if run.status == "complete":
            self._has_complete_trial = True
            self._projected_seconds = 0

    def note_pace(self, epochs: int, seconds: float) -> None:
        """Until a trial has run to its end, the time to a rung is the best guide."""
        if not self._has_complete_trial:
            whole = seconds * self._trial_epochs / epochs
            self._projected_seconds = max(self._projected_seconds, whole)

    @property
    def are_projected(self) -> bool:
        return self._projected_seconds > 0

    @property
    def are_known(self) -> bool:
        return self._trials > 0 or self.are_projected

    @property
    def trial_seconds(self) -> float:
        """The expected cost of one more trial; 0 until it is known."""
        return self._projected_seconds or self._seconds / max(self._trials, 1)

    @property
    def whole_trial_seconds(self) -> float:
        """A cautious estimate for a trial that is not pruned."""
        return max(self.longest_seconds, self._projected_seconds)

    @property
    def final_seconds(self) -> float:
        """A cautious estimate for one final."""
        return self._final_factor * self.whole_trial_seconds
