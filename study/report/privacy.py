"""What a page must not give away when it is shared: paths, host names and the user's signals."""

import platform
import re
from collections.abc import Callable
from typing import Any

from study.store.folder import Study

_ROOT = r"(?:file://)?/|[A-Za-z]:[\\/]+|\\\\+|~[\\/]+|\.\.[\\/]+"
# A folder's name may hold spaces and punctuation, but it ends where a sentence or a quotation does.
_FOLDER = r"""(?:[^\\/\n"'<>|:. ]|\.(?! )|(?<=\w)[:'](?=\w)| (?![\\/]))++"""
_FOLDERS = re.compile(rf"""(?<![^\s"'`(\[{{=,:>])(?:{_ROOT})(?:{_FOLDER}[\\/]+)*(?=[\w.~$@(\[-])""")
_PACKAGE = re.compile(r".*(?:site|dist)-packages[\\/]+")
_URL_HOST = re.compile(r"(?<=\w://)[^\s/\"']+")
_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\w)")


def without_paths(text: str) -> str:
    """The text with each path cut to its last name, or to its place in an installed package."""

    def shortened(folders: re.Match[str]) -> str:
        package = _PACKAGE.match(folders[0])
        return "…/" + (folders[0][package.end() :] if package else "")

    if "/" not in text and "\\" not in text:
        return text
    return _FOLDERS.sub(shortened, text)


def on_all_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested lists and dictionaries, with the change made to every string."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {on_all_text(key, change): on_all_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [on_all_text(item, change) for item in value]
    return value


class Anonymiser:
    """Takes paths and hosts out of free text. Each machine of a study keeps a number instead."""

    def __init__(self, study: Study) -> None:
        described = [line.partition(": ")[0] for line in study.manifest.hardware if ": " in line]
        # A run's node is a host name, with "/" and its address if it is in a cluster.
        used = [run.node.partition("/")[0] for run in (*study.trials, *study.finals)]
        hosts = dict.fromkeys(host.lower() for host in (*described, *used) if host)
        self._aliases = {host: f"machine {number}" for number, host in enumerate(hosts, 1)}
        self._aliases.setdefault(platform.node().lower() or "localhost", "a machine")
        for host, alias in list(self._aliases.items()):
            if not _ADDRESS.fullmatch(host):
                self._aliases.setdefault(host.partition(".")[0], alias)
        names = "|".join(map(re.escape, sorted(self._aliases, key=len, reverse=True)))
        self._hosts = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)

    def machine(self, node: str) -> str:
        return self._aliases.get(node.partition("/")[0].lower(), "a machine")

    def text(self, text: str) -> str:
        text = _URL_HOST.sub("…", without_paths(text))
        text = self._hosts.sub(lambda host: self.machine(host[0]), text)
        return _ADDRESS.sub("…", text)
