"""Keep every answer, so that a rerun pays only for prompts that changed."""

from __future__ import annotations

import time
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import pytest

_Turn = tuple[str, int, int]


class AnswerRecord(msgspec.Struct, kw_only=True):
    """One reply, exactly as it came, and what produced it."""

    format: Literal[1, 2] = 2
    case: str
    skill: str
    source_digest: str
    prompt_digest: str
    """Covers the situation, the form and just the files that the case activates."""
    agent: str
    """``NAME`` or ``NAME:MODEL``, as it was asked for."""
    trial: int
    attempt: int = 1
    """A trial is asked again when its reply cannot be read."""
    served_model: str = "unverified"
    recorded_at: str = ""
    tokens: int | None = None
    """Sent and received, as the agent counted them."""
    cost: float | None = None
    """In US dollars, if the agent named a price."""
    text: str = ""

    def given(
        self,
        text: str,
        served_model: str = "unverified",
        tokens: int | None = None,
        cost: float | None = None,
    ) -> AnswerRecord:
        """This record, filled in with a reply that has just arrived."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return msgspec.structs.replace(
            self, text=text, served_model=served_model, recorded_at=now, tokens=tokens, cost=cost
        )


class Store:
    """A directory with one file for each skill, ``SKILL.jsonl``, to which answers are appended."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._answers: dict[tuple[str, str], dict[_Turn, AnswerRecord]] = defaultdict(dict)
        for path in sorted(root.glob("*.jsonl")):
            for answer in _read(path):
                self._remember(answer)

    def _remember(self, answer: AnswerRecord) -> bool:
        """The first answer to an attempt stands. Says whether this is it."""
        trials = self._answers[answer.case, answer.prompt_digest]
        return trials.setdefault((answer.agent, answer.trial, answer.attempt), answer) is answer

    def find(self, like: AnswerRecord) -> list[AnswerRecord]:
        """Every answer to the same prompt."""
        return list(self._answers[like.case, like.prompt_digest].values())

    def add(self, answer: AnswerRecord) -> None:
        """Store an answer, in one write, so that runs can share a store."""
        if self._remember(answer):
            self.root.mkdir(parents=True, exist_ok=True)
            with (self.root / f"{answer.skill}.jsonl").open("ab") as file:
                # The break comes first, so that a line that was cut short spoils no other.
                separator = b"\n" if file.tell() else b""
                file.write(separator + msgspec.json.encode(answer))


def _read(path: Path) -> Iterator[AnswerRecord]:
    for number, line in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                yield msgspec.json.decode(line, type=AnswerRecord)
        except ValueError as error:
            raise pytest.UsageError(f"{path}:{number} is not a stored answer: {error}") from None
