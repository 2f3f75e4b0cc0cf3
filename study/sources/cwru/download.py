"""Fetching official CWRU files into the user's cache."""

import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import requests
from filelock import FileLock, Timeout
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from study.core.errors import UserError
from study.sources.cwru.catalogue import OfficialFile
from study.sources.cwru.scan import sha256

URL = "https://engineering.case.edu/sites/default/files"
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; bearing-study)", "Accept-Encoding": "identity"}
THREADS = 4
RETRIES = 5
PAUSE = 0.5
"""The pauses between retries are 0, 2, 4, 8 and 16 times this many seconds."""
PASSING_STATUSES = (403, 408, 429, 500, 502, 503, 504)
"""Those that are tried again. A firewall that throttles its visitors answers 403."""
LONGEST_RETRY_AFTER = 300
FIRST_ANSWER = 13
"""Seconds in which the server must answer at all. A socket's timeout would not cover DNS."""
CONNECT_SECONDS = 5
STALL_SECONDS = 30
OTHER_WAYS = (
    "Try again, use records that you have with --data FOLDER, name another server with "
    "--set mirror=URL, or try the study on --data simulated."
)


class _Failed(Exception):
    """A transfer that another attempt will not mend."""


def _cause(error: BaseException) -> str:
    """What lies beneath the layers in which requests and urllib3 wrap an error."""
    root = error
    while deeper := root.__cause__ or root.__context__:
        root = deeper
    if isinstance(error, requests.exceptions.SSLError):
        return f"the TLS connection failed ({root})"
    if isinstance(error, requests.exceptions.ProxyError):
        return f"the proxy cannot be used ({root})"
    return f"the server cannot be reached ({root})"


def fetch(
    records: Sequence[OfficialFile], folder: Path, mirror: str | None, say: Callable[[str], None]
) -> None:
    """Leave a verified `<number>.mat` in the folder for every record."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Waiting for another download to finish.")
        lock.acquire()
    try:
        wanted = [e for e in records if not _is_official(folder / f"{e.number}.mat", e)]
        if wanted:
            _Download((mirror or URL).rstrip("/"), folder).run(wanted, say)
    finally:
        lock.release()


def _is_official(path: Path, record: OfficialFile) -> bool:
    return _size(path) == record.bytes and sha256(path) == record.sha256


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


class _Download:
    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self.answered = threading.Event()
        self.stopped = threading.Event()
        self.received: dict[int, int] = {}
        self.failures: list[str] = []
        self.asked_wait = 0.0
        """The seconds of a `Retry-After` of which the user has not been told yet."""

    def run(self, records: Sequence[OfficialFile], say: Callable[[str], None]) -> None:
        total = sum(record.bytes for record in records) / 1e6
        say(f"Downloading {len(records)} CWRU records ({total:.0f} MB) into {self.folder}")
        started = reported = time.monotonic()
        # Unlike an executor's, this pool's threads do not hold up the exit while they hang.
        with ThreadPool(THREADS) as pool:
            result = pool.map_async(self._get, records, chunksize=1)
            try:
                while not result.ready() and not self.failures:
                    result.wait(0.1)
                    now = time.monotonic()
                    if not self.answered.is_set() and now - started > FIRST_ANSWER:
                        self.failures.append(f"{self.url} does not answer")
                    elif self.asked_wait and now - reported > 1:
                        say(f"The server asks for a pause of {self.asked_wait:.0f} s.")
                        reported, self.asked_wait = now, 0
                    elif self.received and now - reported > 3:
                        say(f"Downloaded {sum(self.received.values()) / 1e6:.0f} of {total:.0f} MB")
                        reported = now
            finally:
                self.stopped.set()
            result.wait(1)
            if self.failures:
                raise UserError(f"Cannot download CWRU: {self.failures[0]}. {OTHER_WAYS}")
            result.get()
        say(f"Downloaded and verified {len(records)} records.")

    def _session(self) -> requests.Session:
        """A session that repeats a request until its answer begins."""
        download = self

        class Retries(Retry):
            def sleep(self, response: BaseHTTPResponse | None = None) -> None:
                if response is not None:
                    download.note_refusal(self.get_retry_after(response) or 0)
                super().sleep(response)

        retries = Retries(
            total=RETRIES,
            connect=2,
            other=1,
            backoff_factor=PAUSE,
            status_forcelist=PASSING_STATUSES,
            raise_on_status=False,
        )
        session = requests.Session()
        session.headers.update(HEADERS)
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retries))
        return session

    def note_refusal(self, retry_after: float) -> None:
        self.answered.set()
        if self.stopped.is_set():
            raise _Failed("the download was stopped")
        if retry_after > LONGEST_RETRY_AFTER:
            raise _Failed(f"the server asks for a pause of {retry_after / 60:.0f} minutes")
        self.asked_wait = retry_after

    def _get(self, record: OfficialFile) -> None:
        url = f"{self.url}/{record.number}.mat"
        try:
            with self._session() as session:
                self._complete(session, url, record)
        except (requests.ConnectionError, requests.Timeout) as error:
            self.failures.append(f"{url}: {_cause(error)}")
        except (_Failed, OSError, ValueError) as error:  # A malformed URL is a ValueError.
            self.failures.append(f"{url}: {str(error).rstrip('.')}")

    def _complete(self, session: requests.Session, url: str, record: OfficialFile) -> None:
        """Go on where an answer broke off, which urllib3 does not, until the file is right."""
        part = self.folder / f".{record.number}.part"
        attempts_in_vain, furthest = 0, _size(part)
        while not self.stopped.is_set():
            cause = self._transfer(session, url, part, record)
            if _is_official(part, record):
                part.replace(self.folder / f"{record.number}.mat")
                return
            if _size(part) >= record.bytes:
                part.unlink()
            if _size(part) > furthest:
                attempts_in_vain, furthest = 0, _size(part)
            else:
                attempts_in_vain += 1
            if attempts_in_vain == RETRIES:
                raise _Failed(cause)

    def _transfer(
        self, session: requests.Session, url: str, part: Path, record: OfficialFile
    ) -> str:
        """Continue the partial file, and return the cause to give if it is still not right."""
        headers = {"Range": f"bytes={_size(part)}-"} if _size(part) else {}
        timeout = CONNECT_SECONDS, STALL_SECONDS
        with session.get(url, headers=headers, stream=True, timeout=timeout) as response:
            self.answered.set()
            status = response.status_code
            if status == 416:  # The partial file is longer than the server's.
                part.unlink(missing_ok=True)
                return f"the server answers {status}"
            if status not in (200, 206):
                raise _Failed(f"the server answers {status}")
            with part.open("ab" if status == 206 else "wb", buffering=0) as file:
                try:
                    for chunk in response.iter_content(1 << 15):
                        if self.stopped.is_set() or file.tell() > record.bytes:
                            break
                        file.write(chunk)
                        self.received[record.number] = file.tell()
                except requests.RequestException:
                    return "the transfer is cut off again and again"
        return "its checksum is not that of the official file"
