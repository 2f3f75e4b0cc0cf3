"""Fetching official CWRU files into the user's cache."""

import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import requests
from filelock import FileLock, Timeout

from study.core.errors import UserError
from study.sources.cwru.catalogue import Entry
from study.sources.cwru.scan import sha256

URL = "https://engineering.case.edu/sites/default/files"
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; bearing-study)", "Accept-Encoding": "identity"}
THREADS = 4
ATTEMPTS = 5
"""Failures in a row that bring a file no further."""
PAUSE = 0.25
"""Seconds before the first retry. It doubles with each."""
FIRST_ANSWER = 10
"""Seconds in which the server must answer at all. A socket's timeout would not cover DNS."""
STALL = 30
OTHER_WAYS = (
    "Try again, use records that you have with --data FOLDER, name another server with "
    "--set mirror=URL, or try the study on --data simulated."
)


class _Failed(Exception):
    """A transfer that another attempt will not mend."""


def fetch(
    entries: Sequence[Entry], folder: Path, mirror: str | None, say: Callable[[str], None]
) -> None:
    """Leave a verified `<number>.mat` in the folder for every entry."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Waiting for another download to finish.")
        lock.acquire()
    try:
        wanted = [e for e in entries if not _is_official(folder / f"{e.number}.mat", e)]
        if wanted:
            _Download((mirror or URL).rstrip("/"), folder).run(wanted, say)
    finally:
        lock.release()


def _is_official(path: Path, entry: Entry) -> bool:
    return _size(path) == entry.bytes and sha256(path) == entry.sha256


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


class _Download:
    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self.answered = threading.Event()
        self.stopped = threading.Event()
        self.received: dict[int, int] = {}
        self.failures: list[str] = []

    def run(self, entries: Sequence[Entry], say: Callable[[str], None]) -> None:
        total = sum(entry.bytes for entry in entries) / 1e6
        say(f"Downloading {len(entries)} CWRU records ({total:.0f} MB) into {self.folder}")
        started = reported = time.monotonic()
        # Unlike an executor's, this pool's threads do not hold up the exit while they hang.
        with ThreadPool(THREADS) as pool:
            result = pool.map_async(self._get, entries, chunksize=1)
            try:
                while not result.ready() and not self.failures:
                    result.wait(0.1)
                    now = time.monotonic()
                    if not self.answered.is_set() and now - started > FIRST_ANSWER:
                        self.failures.append(f"{self.url} does not answer")
                    elif self.received and now - reported > 3:
                        say(f"Downloaded {sum(self.received.values()) / 1e6:.0f} of {total:.0f} MB")
                        reported = now
            finally:
                self.stopped.set()
            result.wait(1)
            if self.failures:
                raise UserError(f"Cannot download CWRU: {self.failures[0]}. {OTHER_WAYS}")
            result.get()
        say(f"Downloaded and verified {len(entries)} records.")

    def _get(self, entry: Entry) -> None:
        url, part = f"{self.url}/{entry.number}.mat", self.folder / f".{entry.number}.part"
        failures, furthest, cause = 0, _size(part), ""
        while failures < ATTEMPTS:
            if self.stopped.wait(PAUSE * 2 ** (failures - 1) if failures else 0):
                return
            try:
                cause = self._transfer(url, part, entry)
            except (_Failed, ValueError) as error:  # A malformed URL is a ValueError.
                cause = str(error).rstrip(".")
                break
            except requests.RequestException:
                cause = "is cut off again and again" if _size(part) else "cannot be reached"
            if _is_official(part, entry):
                part.replace(self.folder / f"{entry.number}.mat")
                return
            if _size(part) >= entry.bytes:
                part.unlink()
            failures = 0 if _size(part) > furthest else failures + 1
            furthest = max(furthest, _size(part))
        self.failures.append(f"{url}: {cause}")

    def _transfer(self, url: str, part: Path, entry: Entry) -> str:
        """Continue the partial file, and return the cause to give if it is still not right."""
        have = _size(part)
        headers = HEADERS | ({"Range": f"bytes={have}-"} if have else {})
        with requests.get(url, headers=headers, stream=True, timeout=(5, STALL)) as response:
            self.answered.set()
            status = response.status_code
            if status == 416:
                part.unlink(missing_ok=True)
            elif status in (408, 429) or status >= 500:
                return f"the server answers {status}"
            elif status not in (200, 206):
                raise _Failed(f"the server answers {status}")
            else:
                with part.open("ab" if status == 206 else "wb", buffering=0) as file:
                    for chunk in response.iter_content(1 << 15):
                        if self.stopped.is_set() or file.tell() > entry.bytes:
                            break
                        file.write(chunk)
                        self.received[entry.number] = file.tell()
        return "its checksum is not that of the official file"
