"""Install the fakes in a sandbox, script them, and read what they were asked."""

from __future__ import annotations

import json
import marshal
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from pytest_cework.data import FIXTURES
from pytest_cework.harness.fakes.dialect import Dialect
from pytest_cework.harness.fakes.dialects import DIALECTS
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.sandbox import AGENT_CLIS, Sandbox

_LAUNCHER = """\
#!{python} -IS
import gc, sys
gc.disable()  # It would only slow the imports down.
sys.path.append({packages!r})
from {kind.__module__} import {kind.__name__}
from pytest_cework.harness.fakes.start import main
main({kind.__name__}, {name!r}, {like!r}, {state!r}, {streams!r})
"""
_AT_FIRST = ("codex", "claude", "grok", "cursor-agent")
LEDGER_LIMIT = 128 << 20


@dataclass(frozen=True)
class Call:
    """One line of the ledger: how a fake was started, or one turn of a conversation with it."""

    cli: str
    argv: list[str]
    env: dict[str, str]
    cwd: str
    stdin: str
    prompt: str
    """What the model was told, whether by stdin, a file or an argument."""
    pid: int
    probe: bool
    """True for ``--version``, a login check, a conversation's start and the like: no work."""


class Agents:
    """Fake ``codex``, ``claude``, ``grok`` and ``cursor-agent`` on a sandbox's PATH."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._rules: list[tuple[str, str, tuple[tuple[object, ...], ...]]] = []
        self._likes: dict[str, str] = {}
        self._ledger = sandbox.private / "ledger.jsonl"
        self._ledger.touch()
        self.ending = Script()
        """What an agent does if a script that is given from now on runs out."""
        self.script(Script())
        for name in _AT_FIRST:
            self.install(name)

    def install(self, cli: str, *, like: str | None = None) -> None:
        """Put a fake on PATH: ``opencode``, ``gemini``, or one that was removed.

        Any other name needs *like*, the fake whose flags and output it shares. A real program of
        that name is hidden from then on.
        """
        like = like or self._likes.get(cli, cli)
        if like not in DIALECTS:
            raise ValueError(f"no fake {like!r}; give like= one of {', '.join(DIALECTS)}")
        if not re.fullmatch(r"(?!program-\d)\w[\w.+-]*", cli):
            raise ValueError(f"{cli!r} cannot be the name of a fake on PATH")
        if cli not in AGENT_CLIS:
            self._sandbox.hide(cli)
        self._likes[cli] = like
        self._launcher(self._sandbox.bin / cli, like)

    def remove(self, cli: str) -> None:
        """Take a fake off PATH, as on a machine where that CLI is not installed."""
        (self._sandbox.bin / cli).unlink()

    def script(self, script: Script, *, cli: str | None = None, when: str = "") -> None:
        """Say what *cli* (by default each) does if its prompt contains *when*.

        The latest matching script wins. With none, a fake changes nothing and reports success.
        """
        if cli and cli not in self._likes:
            raise ValueError(
                f"no fake {cli!r}; install it, or choose from {', '.join(self._likes)}"
            )
        self._add_rule(cli or "", when, script + self.ending)

    def program(self, script: Script) -> list[str]:
        """The argv of a new program that acts out *script*: a verification command or a hook."""
        path = self._sandbox.private / f"program-{len(self._rules)}"
        self._launcher(path, "")
        self._add_rule(path.name, "", script)
        return [str(path)]

    @property
    def ledger(self) -> list[Call]:
        """Every start of a fake or a scripted program, oldest first."""
        __tracebackhide__ = True
        if self._ledger.stat().st_size > LEDGER_LIMIT:
            raise AssertionError(f"expected the fakes to be sent under {LEDGER_LIMIT >> 20} MiB")
        # What follows the last newline is still being written.
        return [Call(**json.loads(line)) for line in self._ledger.read_bytes().split(b"\n")[:-1]]

    @property
    def calls(self) -> list[Call]:
        """The starts of agent CLIs that were given work."""
        return [call for call in self.ledger if call.cli in self._likes and not call.probe]

    def runs_of(self, program: list[str]) -> list[Call]:
        """The starts of a :meth:`program`."""
        return [call for call in self.ledger if call.cli == Path(program[0]).name]

    def _add_rule(self, program: str, when: str, script: Script) -> None:
        self._rules.append((program, when, script.steps))
        draft = self._sandbox.private / "scripts.new"
        draft.write_bytes(marshal.dumps(self._rules))
        draft.replace(draft.with_suffix(""))

    def _launcher(self, path: Path, like: str) -> None:
        path.write_text(
            _LAUNCHER.format(
                python=os.path.realpath(sys.executable),
                packages=str(Path(__file__).parents[3]),
                kind=DIALECTS.get(like, Dialect),
                name=path.name,
                like=like,
                state=str(self._sandbox.private),
                streams=str(FIXTURES / "streams"),
            )
        )
        path.chmod(0o755)
