"""Every request here goes to a server of the test's own, on loopback."""

import hashlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from study.core.errors import UserError
from study.data.__main__ import main
from study.settings.sections import Settings
from study.sources.cwru import download
from study.sources.cwru.catalogue import catalogue
from study.sources.request import NotDownloaded
from tests.data.records import write_task
from tests.tiny import load


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        server.requests.append((name, self.headers["Range"]))
        mishap = server.mishaps[name].pop(0) if server.mishaps.get(name) else None
        if isinstance(mishap, tuple):
            self.send_response(mishap[0])
            self.send_header("Retry-After", str(mishap[1]))
            return self.end_headers()
        if mishap == "slow":
            time.sleep(11)
        if isinstance(mishap, int) or "Mozilla" not in self.headers["User-Agent"]:
            return self.send_error(mishap or 403)
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and server.ranges else 0
        body = server.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:33_000], "wrong": body[::-1]}.get(mishap, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A mirror of small files, which the catalogue takes for the official ones."""
    monkeypatch.setenv("BEARING_STUDY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.mishaps, server.requests, server.ranges = {}, {}, [], True
        for path in write_task(tmp_path / "mirror", conditions=0).iterdir():
            content = server.files[path.name] = path.read_bytes()
            facts = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
            number = int(path.stem)
            monkeypatch.setitem(catalogue(), number, catalogue()[number].model_copy(update=facts))
        server.folder = tmp_path
        server.settings = Settings(mirror=f"http://127.0.0.1:{server.server_port}/", conditions=0)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_records_are_fetched_once(server):
    with pytest.raises(NotDownloaded, match="10 CWRU records") as plan:
        load(server.settings, download=False)
    assert f"({sum(map(len, server.files.values())) / 1e6:.0f} MB)" in str(plan.value)
    assert server.requests == []
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(load, [server.settings] * 2)
    assert first.info == second.info == load(server.settings, download=False).info
    assert not any(recording.remarks for recording in first.info.recordings)
    assert len(server.requests) == 10


@pytest.mark.parametrize("ranges", [True, False])
def test_mishaps_are_mended(server, tmp_path, ranges):
    server.ranges = ranges
    server.mishaps = {
        "105.mat": ["cut", "cut"],
        "118.mat": [503, 403, "wrong"],
        "97.mat": ["cut", 416],
    }
    load(server.settings)
    assert {p.name: p.read_bytes() for p in tmp_path.glob("cache/cwru/*.mat")} == server.files
    asked = [wanted for name, wanted in server.requests if name == "105.mat"]
    assert len(asked) == 3
    assert asked[1].startswith("bytes=3")


def test_a_damaged_download_is_fetched_again(server, tmp_path):
    expected = load(server.settings).info
    (tmp_path / "cache/cwru/130.mat").write_bytes(server.files["130.mat"][:999])
    assert load(server.settings).info == expected
    assert server.requests[10:] == [("130.mat", None)]


@pytest.mark.parametrize(("mishap", "cause"), [("wrong", "checksum"), (404, "404"), (500, "500")])
def test_a_lasting_failure_is_named_and_leaves_no_file(server, tmp_path, mishap, cause):
    server.mishaps = {"105.mat": [mishap] * 99}
    with pytest.raises(UserError, match=rf"105\.mat.*{cause}"):
        load(server.settings)
    assert not (tmp_path / "cache/cwru/105.mat").exists()


def test_retry_after_is_obeyed_and_counts_as_an_answer(server, monkeypatch):
    monkeypatch.setattr(download, "FIRST_ANSWER", 2)
    server.mishaps = {"97.mat": [(429, 3)]}
    said, started = [], time.monotonic()
    download.fetch([catalogue()[97]], server.folder, server.settings.mirror, said.append)
    assert time.monotonic() - started >= 3
    assert "The server asks for a pause of 3 s." in said
    assert len(server.requests) == 2


def test_a_pause_of_an_hour_is_named_and_not_waited_for(server):
    server.mishaps = {"105.mat": [(503, 3600)]}
    with pytest.raises(UserError, match="asks for a pause of 60 minutes"):
        load(server.settings)


def test_eleven_seconds_to_the_first_byte_are_waited_for(server):
    server.mishaps = {"97.mat": ["slow"]}
    download.fetch([catalogue()[97]], server.folder, server.settings.mirror, print)
    assert (server.folder / "97.mat").read_bytes() == server.files["97.mat"]
    assert download.FIRST_ANSWER < 15


def test_a_tls_error_is_named(server):
    with pytest.raises(UserError, match=r"the TLS connection failed \(.*SSL"):
        load(Settings(mirror=server.settings.mirror.replace("http:", "https:"), conditions=0))


@pytest.mark.parametrize("silent", [False, True])
def test_offline_fails_soon_and_names_the_other_ways(server, monkeypatch, silent):
    monkeypatch.setattr(download, "FIRST_ANSWER", 0.3)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        started = time.monotonic()
        with pytest.raises(UserError, match=r"--data FOLDER.*--data simulated"):
            load(Settings(mirror=f"http://127.0.0.1:{port.getsockname()[1]}"))
    assert time.monotonic() - started < 10


def test_fetch_command(server, tmp_path):
    command = ["fetch", "--mirror", server.settings.mirror]
    assert CliRunner().invoke(main, [*command, "105", "97"]).exit_code == 0
    assert {path.name for path in tmp_path.glob("cache/cwru/*.mat")} == {"105.mat", "97.mat"}
    refused = CliRunner().invoke(main, [*command, "1055"])
    assert refused.exit_code == 2
    assert "no record 1055" in refused.output
