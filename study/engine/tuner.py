"""Ray Tune, as the driver of a study. Each of its trials is one worker, with all of its packs.

A searcher asks for workers, a scheduler withdraws requests and ends workers, and a callback brings
in their answers. The three only pass Tune's calls on to one `Driver`.
"""

import logging
import os
import pickle
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, NoReturn, Protocol

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from study.engine import private
from study.engine.worker import Worker

VARIABLES = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "inf",  # Studies resume from the store.
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_RESULT_BUFFER_LENGTH": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}
HIDDEN_VARIABLES = (
    # Tune would copy these to every node.
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"),
    # These are meant for the user's own experiments, and Tune refuses to run with the last two.
    *("RAY_TUNE_CALLBACKS", "TUNE_RESULT_DIR", "RAY_AIR_LOCAL_CACHE_DIR"),
)


class Driver(Protocol):
    """Workers are known by the ids of their trials."""

    def step(self) -> bool:
        """Called before each wait for an answer. It says whether there is work left."""

    def request(self, trial_id: str) -> dict[str, Any] | None:
        """The config of one more worker, if one is wanted."""

    def withdrawn(self) -> list[str]:
        """The workers that were requested, have not answered yet, and are wanted no more."""

    def answered(self, trial_id: str, result: dict[str, Any]) -> str:
        """Take in the result of a worker's step, and give a decision of `TrialScheduler`."""

    def lost(self, trial_id: str, error: Exception | None) -> None: ...


class _Leave(BaseException):
    """Leaves `Tuner.fit` at once. On an `Exception`, Tune would wait for its workers to stop."""

    def __init__(self, error: Exception | None = None) -> None:
        self.error = error


@contextmanager
def _errors_leave() -> Iterator[None]:
    """Tune would turn the driver's errors into text."""
    try:
        yield
    except Exception as error:
        raise _Leave(error) from None


class _Part:
    _driver: Driver

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its parts for `Tuner.restore`, which is never used."""
        return {}


class _Searcher(_Part, Searcher):
    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._driver = driver

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        with _errors_leave():
            return self._driver.request(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        pass


class _Scheduler(_Part, FIFOScheduler):
    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._driver = driver

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        with _errors_leave():
            return self._driver.answered(trial.trial_id, result)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Tune starts every pending trial by itself. This is only the moment to stop some."""
        if withdrawn := set(self._driver.withdrawn()):
            for trial in list(tune_controller.get_live_trials()):
                if trial.trial_id in withdrawn:
                    tune_controller.stop_trial(trial)


class _Callback(_Part, TrialProgressCallback):
    """Given a callback of that class, Tune adds none that prints."""

    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._driver = driver
        self._handler = signal.getsignal(signal.SIGUSR1) if sys.platform != "win32" else None

    def setup(self, *arguments: Any, **info: Any) -> None:
        """Take back SIGUSR1, on which Tune would end the study as if it were complete."""
        if self._handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGUSR1, self._handler)

    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        with _errors_leave():
            if not self._driver.step():
                raise _Leave

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        """Tune keeps the last result of every trial, and an answer may hold a model's weights."""
        for key in ("answer", "greeting"):
            result.pop(key, None)

    def on_trial_complete(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        pass

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        with _errors_leave():
            self._driver.lost(trial.trial_id, _error_of(trial))


class _Silence(tune.ProgressReporter):
    def should_report(self, trials: list[Trial], done: bool = False) -> bool:
        return False


def _error_of(trial: Trial) -> Exception | None:
    """What Ray raised. Tune has just written it into its own folder on this machine."""
    with suppress(Exception):
        return private.original_error(pickle.loads(Path(trial.pickled_error_file).read_bytes()))
    return None


def drive(driver: Driver) -> None:
    """Run Tune until the driver has no work left. The workers are left for the caller to end."""
    try:
        with _quiet_tune() as scratch:
            _fit(driver, scratch)
    except _Leave as leave:
        if leave.error:
            raise leave.error from leave.error.__cause__


def _fit(driver: Driver, scratch: str) -> NoReturn:
    tune_config = tune.TuneConfig(
        search_alg=_Searcher(driver),
        scheduler=_Scheduler(driver),
        num_samples=-1,
        trial_dirname_creator=attrgetter("trial_id"),
    )
    run_config = tune.RunConfig(
        name="bearing-study",
        storage_path=scratch,
        callbacks=[_Callback(driver)],
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        progress_reporter=_Silence(),
        verbose=0,
    )
    tune.Tuner(Worker, tune_config=tune_config, run_config=run_config).fit()
    raise RuntimeError("Tune ended before the study did.")


@contextmanager
def _quiet_tune() -> Iterator[str]:
    """Have Tune print, keep and pass on nothing. Yields a scratch folder for it."""
    with ExitStack() as stack:
        for name in (*VARIABLES, *HIDDEN_VARIABLES):
            stack.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, VARIABLES.get(name))
        for logger in map(logging.getLogger, ("ray.tune", "ray.air", "ray.train")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"ray\.")
        stack.enter_context(private.all_losses_as_deaths())
        yield stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
