"""The process behind every fake: it writes the ledger, and has a script acted out for each prompt.

Runs under ``python -IS`` hundreds of times in a suite, so this package imports next to nothing.
"""

import json
import marshal
import os
import sys

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.actor import Actor, Steps
from pytest_cework.harness.fakes.dialect import Dialect


def main(kind: type[Dialect], name: str, like: str, state: str, streams: str) -> None:
    """Be the program called *name*, whose scripts and ledger are in the directory *state*."""
    dialect = kind(sys.argv[1:], strict=name == like)
    ledger = _Ledger(os.path.join(state, "ledger.jsonl"), name, dialect)
    if dialect.probe():
        ledger.add("", probe=True)
        os._exit(0)
    if dialect.converses:
        ledger.add("", probe=True)
    actor = Actor(name, dialect, state, os.path.join(streams, like))
    status = 0
    while True:
        try:
            prompt = dialect.next_prompt()
            if prompt is None:
                os._exit(status)
            os.chdir(dialect.directory() or ".")
        except (wire.Misuse, OSError) as error:
            ledger.add("", probe=False)
            sys.exit(f"{name}: {error}")
        number = ledger.add(prompt, probe=False)
        if not dialect.session:
            dialect.begin(f"00000000-0000-4000-8000-{number:012}")
        dialect.receive(prompt)
        status = actor.turn(_script(state, name, dialect.is_agent, prompt))


def _script(state: str, name: str, is_agent: bool, prompt: str) -> Steps:
    with open(os.path.join(state, "scripts"), "rb") as file:
        rules: list[tuple[str, str, Steps]] = marshal.load(file)
    for cli, when, steps in reversed(rules):
        if (cli == name or (is_agent and not cli)) and when in prompt:
            return steps
    return ()


class _Ledger:
    def __init__(self, path: str, name: str, dialect: Dialect) -> None:
        self._path = path
        self._name = name
        self._dialect = dialect

    def add(self, prompt: str, *, probe: bool) -> int:
        """Write a :class:`~pytest_cework.Call`, and return a number that no other has."""
        call = {
            "cli": self._name,
            "argv": sys.argv[1:],
            "env": dict(os.environ),
            "cwd": os.getcwd(),
            "stdin": self._dialect.stdin,
            "prompt": prompt,
            "pid": os.getpid(),
            "probe": probe,
        }
        ledger = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        wire.write(ledger, json.dumps(call).encode() + b"\n")
        end = os.lseek(ledger, 0, os.SEEK_CUR)
        os.close(ledger)
        return end
