"""Machines made of network and mount namespaces, which reach each other and nothing else."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.tiny import ROOT, processes, wait_for

PORT = 6379


def possible():
    if not (shutil.which("ip") and shutil.which("unshare")) or os.geteuid() != 0:
        return False
    return subprocess.run(["unshare", "--net", "--mount", "true"]).returncode == 0


class Host:
    def __init__(self, folder, number, token, variables=()):
        self.number, self.ip = number, f"10.77.0.{number}"
        self.home = folder / f"home{number}"
        (self.home / ".ray").mkdir(parents=True)
        (self.home / ".ray/auth_token").write_text(token)
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "RAY_TMPDIR": str(folder / "tmp"),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
            "PYTHONUNBUFFERED": "1",
            **dict(variables),
        }
        self._holder = subprocess.Popen(["unshare", "--net", "--mount", "sleep", "infinity"])
        self.pid = self._holder.pid
        wait_for(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "sleep\n")
        self._network = Path(f"/proc/{self.pid}/ns/net").readlink()
        self.run("ip", "link", "set", "lo", "up")

    def start(self, *words, cwd="/", env=(), **options):
        enter = ["nsenter", "-t", str(self.pid), "-n", "-m", f"--wdns={cwd}"]
        variables = self.environment | dict(env)
        return subprocess.Popen([*enter, *map(str, words)], env=variables, text=True, **options)

    def run(self, *words, check=True, **options):
        with tempfile.TemporaryFile("w+") as log:  # a pipe would be held open by Ray's daemons
            status = self.start(*words, stdout=log, stderr=log, **options).wait(300)
            log.seek(0)
            text = log.read()
        assert not (check and status), text
        return status, text

    def path(self, path):
        """A path as this host sees it."""
        return Path(f"/proc/{self.pid}/root{path}")

    def running(self, containing=b""):
        """The host's processes whose command line holds these bytes."""
        return processes(
            lambda p: (
                (p / "ns/net").readlink() == self._network
                and containing in (p / "cmdline").read_bytes()
            )
        )

    def kill(self, containing=b""):
        """Kill those processes, and count them."""
        found = self.running(containing)
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return len(found)

    def close(self):
        wait_for(lambda: not self.kill())
        self._holder.wait()


class Cluster:
    """The first host has the bridge, and runs the head and the driver.

    `variables` are added to the environment of every host.
    """

    def __init__(self, variables=()):
        self._variables = variables
        self.folder = Path(tempfile.mkdtemp(prefix="net", dir="/tmp"))
        (self.folder / "tmp").mkdir()
        self._token = secrets.token_hex(16)
        self.head = Host(self.folder, 1, self._token, self._variables)
        self.hosts = [self.head]
        self.address = f"{self.head.ip}:{PORT}"
        self._join(self.head, "bridge0", create=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in reversed(self.hosts):
            host.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _join(self, host, link, create=False):
        if create:
            host.run("ip", "link", "add", link, "type", "bridge")
        host.run("ip", "address", "add", f"{host.ip}/24", "dev", link)
        host.run("ip", "link", "set", link, "up")

    def start_head(self):
        self.head.run(ROOT / "cluster/node.sh", "head", "--num-cpus=0", *_options(self.head))

    def add_host(self, hidden=()):
        """A host that sees neither the checkout's code, nor the head's files, nor `hidden`."""
        host = Host(self.folder, len(self.hosts) + 1, self._token, self._variables)
        self.hosts.append(host)
        link = f"to{host.number}"
        self.head.run("ip", "link", "add", link, "type", "veth", "peer", "eth0", "netns", host.pid)
        self.head.run("ip", "link", "set", link, "master", "bridge0", "up")
        self._join(host, "eth0")
        # The environment's editable install may point to another checkout than this one.
        checkouts = {
            ROOT,
            *(Path(entry).resolve() for entry in sys.path if Path(entry, "study").is_dir()),
        }
        code = [checkout / name for checkout in checkouts for name in ("study", "search_spaces")]
        for path in (*code, self.folder / "tmp", self.head.home, *hidden):
            host.run("mount", "-t", "tmpfs", "hidden", path)
        return host

    def add_worker(self, hidden=()):
        host = self.add_host(hidden)
        host.run(ROOT / "cluster/node.sh", "worker", self.address, "--num-cpus=1", *_options(host))
        return host

    def cut_off(self, host):
        self.head.run("ip", "link", "set", f"to{host.number}", "nomaster")


def _options(host):
    return f"--node-ip-address={host.ip}", "--object-store-memory=300000000"
