"""Take this machine's paths out of a report, so that it can be pasted anywhere."""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_cework.reports.model import Report
from pytest_cework.reports.text import throughout

_LETTER = r"[^\s'\"`,;:|<>()\[\]{}\\]"
# Not within a word, a relative path or a web address; but after file://, -I or a spelled-out \n.
_START = r"(?:(?<![\w./~>*-])|(?<=file://)|(?<=\\[nt])|(?<=\s-[A-Za-z]))"
_CUT_OR_CLIMBING = r"(?<![\w./-])(?:\.\.\.[\w.-]*|\.\./\.\.)"
_LAB = re.compile(r".*/(?:lab|failed)-\w{8}(?=/|\.*$)")
_LIBRARY = re.compile(r".*/(?:site-packages/|(?=pytest_cework/))")
_FRAME = re.compile(r"(?m)^(?:\.\./)+[^\n:]*?(?=(?:pytest_cework/[^\n:]*|[^/\n:]+):\d+: )")
_ON_EVERY_MACHINE = re.compile(r"/(?:bin|usr/bin|etc|proc|dev(?!/shm))/")
_HIDDEN = None


def portable(report: Report) -> Report:
    """A copy that names no lab, checkout, interpreter, home or temporary folder."""
    places = Places(report)
    plain = msgspec.to_builtins(report)
    for check in plain["checks"].values():
        check["facts"].pop("kept at", None)
        check["worker"] = ""
    copy = msgspec.convert(throughout(plain, places.hide), Report)
    for name, check in report.checks.items():
        copy.checks[places.hide(name)].rerun = places.command(check.rerun)
    for name, fixture in report.fixtures.items():
        copy.fixtures[places.hide(name)].rerun = places.command(fixture.rerun)
    return copy


class Places:
    """The folders that a run is known to have used. Any other path is cut to its last name."""

    def __init__(self, report: Report) -> None:
        checkouts = [os.path.abspath(os.path.expanduser(each)) for each in _checkouts(report)]
        kept = [check.facts.get("kept at", "") for check in report.checks.values()]
        self._names: dict[str, str | None] = {}
        self._call(".", [os.getcwd()])
        self._call(_HIDDEN, [sys.prefix, tempfile.gettempdir(), os.path.expanduser("~")])
        self._call(_HIDDEN, [str(Path(__file__).parents[1]), *set(map(os.path.dirname, kept))])
        self._call(".", checkouts)
        self._call("", [os.path.dirname(sys.executable)])
        # Spelled out, a folder is found whatever is in its name, and the innermost is found first.
        known = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._path = re.compile(
            rf"{_START}(?P<known>{known})(?![\w-]|\.\w)(?:/{_LETTER}*)?"
            rf"|{_START}/[\w.@+~-]+/{_LETTER}+"
            rf"|{_CUT_OR_CLIMBING}/{_LETTER}*(?:lab|failed)-\w{{8}}{_LETTER}*"
        )

    def _call(self, name: str | None, folders: list[str]) -> None:
        for folder in folders:
            if os.path.isabs(folder) and folder != "/":
                self._names[folder] = self._names[os.path.realpath(folder)] = name

    def hide(self, text: str) -> str:
        """A text with each path made relative to its lab or checkout, or else cut short."""
        if "/" not in text:
            return text
        text = re.sub(r"\n(?:kept at|kept for inspection:) .*", "", text)
        return self._path.sub(self._rename, _FRAME.sub("", text))

    def _rename(self, match: re.Match[str]) -> str:
        path, folder = match[0], match["known"]
        if lab := _LAB.match(path):
            return "<lab>" + path[lab.end() :]
        if library := _LIBRARY.match(path):
            return path[library.end() :]
        rest = path.removeprefix(folder or "")
        name = self._names.get(folder)
        if name is not _HIDDEN:
            return f"{name}{rest}".lstrip("/") or "..."
        if path == "/tmp" or (not folder and _ON_EVERY_MACHINE.match(path)):
            return path
        # The name of a home, or a name that was cut off, may be the user's.
        is_telling = rest.count("/") >= (1 if folder else 3) and not path.endswith("...")
        last = rest.rstrip("/").rpartition("/")[2]
        return f".../{last}" if is_telling and not last.startswith("pytest-of-") else "..."

    def command(self, line: str) -> str:
        """The same command, for a reader who stands at the top of their own checkout."""
        words = _words(line)
        has_command = any(word.startswith("--controller-cmd") for word in words)
        shown = []
        for before, word in zip(["", *words], words, strict=False):
            flag, _, value = word.partition("=")
            if before == "--check":
                shown.append(word)
            elif flag == "--checkout" and (value.startswith(("/", "~")) or not has_command):
                shown.append("--checkout=.")
            else:
                shown.append(self.hide(word))
        return line if shown == words else shlex.join(shown)


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _checkouts(report: Report) -> Iterator[str]:
    commands = {check.rerun.partition(" --check ")[0] for check in report.checks.values()}
    for command in sorted(commands):
        for word in _words(command):
            if word.startswith("--checkout="):
                yield word.removeprefix("--checkout=")
