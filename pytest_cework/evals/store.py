"""Keep every answer, one file each, so that a rerun pays only for prompts that changed."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from pathlib import Path
from typing import Literal

import msgspec
import pytest

from pytest_cework.evals.skills import digest


class Answer(msgspec.Struct, kw_only=True):
    """One reply, exactly as it came, and what produced it."""

    format: Literal[1] = 1
    case: str
    skill: str
    source_digest: str
    prompt_digest: str
    """Covers the situation, the form and just the files that the case activates."""
    agent: str
    """``NAME`` or ``NAME:MODEL``, as it was asked for."""
    trial: int
    served_model: str = "unverified"
    recorded_at: str = ""
    text: str = ""

    def given(self, text: str, served_model: str = "unverified") -> Answer:
        """This record, filled in with a reply that has just arrived."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return msgspec.structs.replace(self, text=text, served_model=served_model, recorded_at=now)


class Store:
    """A directory of answers: ``SKILL/CASE.PROMPT.AGENT.TRIAL.json``."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._paths: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(root.glob("*/*.*.*.*.json")):
            self._paths[path.name.rsplit(".", 3)[0]].append(path)

    def find(self, like: Answer) -> list[Answer]:
        """Every answer to the same prompt that was there when the store was opened."""
        return [_read(path) for path in self._paths[f"{like.case}.{like.prompt_digest[:12]}"]]

    def add(self, answer: Answer) -> None:
        """Store an answer whole or not at all. The first answer to a trial stands."""
        key = f"{answer.prompt_digest[:12]}.{digest(answer.agent)[:8]}.{answer.trial}"
        path = self.root / answer.skill / f"{answer.case}.{key}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(answer)) + b"\n")
            draft.replace(path)


def _read(path: Path) -> Answer:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Answer)
    except (OSError, msgspec.DecodeError) as error:
        raise pytest.UsageError(f"cannot read the stored answer {path}: {error}") from None
