"""Putting results into the store and the journal."""

import errno
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from study.search.deployment import store_deployment
from study.search.journal import Journal
from study.store.held_out import write_held_out
from study.store.records import Deployment, Final, Trial
from study.store.writer import Writer
from study.training.spec import Progress

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

TRIALS_WITH_OUTPUTS = 50
"""Of a cell's later trials, only one that takes the lead gets a file of its held-out outputs.

Should the deployed model need those of another, its job works them out again.
"""


class Recorder:
    """`repeated` has the ids of the stored trials that will run again."""

    def __init__(
        self, study: Writer, repeated: Collection[int], say: Callable[[str], None]
    ) -> None:
        self._study, self._say = study, say
        self._journal = Journal(study, repeated)
        self._is_batching = False

    def add(self, record: Trial | Final, progress: Progress) -> None:
        if isinstance(record, Trial):
            if record.number < TRIALS_WITH_OUTPUTS or self._study.would_lead(record):
                self._persist(lambda: write_held_out(self._study, record, progress.held_out))
            self._study.add_trial(record, later=True)
            self._journal.add(record)
        elif isinstance(record, Deployment):
            # Its line names trials, whose own lines must be there first.
            self._flush()
            self._persist(lambda: store_deployment(self._study, record, progress))
        else:
            predictions, weights = progress.predictions, progress.weights
            self._persist(lambda: self._study.add_final(record, predictions, weights, later=True))
        if not self._is_batching:
            self._flush()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """The results that are added within are written together at its end."""
        self._is_batching = True
        try:
            yield
        finally:
            self._is_batching = False
            self._flush()

    def add_checkpoint(self, final: Final, checkpoint: bytes) -> None:
        self._persist(lambda: self._study.save_checkpoint(final, checkpoint))

    def _flush(self) -> None:
        self._persist(self._study.flush)
        self._journal.flush()

    def _persist(self, write: Callable[[], None]) -> None:
        """A full disk pauses the study, with the result in memory, until there is room."""
        told = False
        while True:
            try:
                write()
                return
            except OSError as error:
                if error.errno not in DISK_FULL:
                    raise
            if not told:
                self._say(f"The disk of {self._study.path} is full. Waiting for free space.")
                told = True
            time.sleep(0.5)
