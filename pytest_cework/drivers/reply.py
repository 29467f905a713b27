"""What a controller answered."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from subprocess import CompletedProcess
from typing import Any


@dataclass(frozen=True)
class Reply:
    """A verb's word, its JSON and its exit code."""

    word: str
    body: dict[str, Any]
    exit_code: int
    stdout: str = field(default="", repr=False)
    stderr: str = field(default="", repr=False)
    argv: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def parse(cls, done: CompletedProcess[str]) -> Reply:
        """Read a word and a line of JSON. Whatever is missing or malformed is left empty."""
        word, _, rest = done.stdout.partition("\n")
        try:
            body = json.loads(rest)
        except ValueError:
            body = None
        body = body if isinstance(body, dict) else {}
        return cls(word.strip(), body, done.returncode, done.stdout, done.stderr, tuple(done.args))

    def __repr__(self) -> str:
        said = self.text.strip().replace("\n", " ") or "nothing"
        said = said.encode(errors="backslashreplace").decode()
        if len(said) > 700:
            said = said[:700] + "..."
        return f"<exit {self.exit_code}: {said}>"

    def __getitem__(self, key: str) -> Any:
        __tracebackhide__ = True
        if key not in self.body:
            raise AssertionError(f"expected the key {key!r} from `{self.command}`; saw {self}")
        return self.body[key]

    @property
    def command(self) -> str:
        """The command line, for a shell."""
        return shlex.join(self.argv).encode(errors="backslashreplace").decode()

    @property
    def ok(self) -> bool:
        """Whether the verb exited 0."""
        return self.exit_code == 0

    @property
    def is_usage_error(self) -> bool:
        """Whether the verb or one of its flags was unknown."""
        return self.exit_code == 2 and not self.body

    @property
    def text(self) -> str:
        """All that the verb printed."""
        return self.stdout + self.stderr

    def values(self, key: str) -> list[Any]:
        """Every value of *key*, at any depth: for facts whose place the protocol leaves open."""
        return list(_values(self.body, key))

    def expect(self, *words: str) -> Reply:
        """Fail unless the word is one of *words*."""
        __tracebackhide__ = True
        if self.word not in words:
            raise WrongWord(" or ".join(words), self)
        return self

    def expect_refusal(self, because: str) -> Reply:
        """Fail unless the verb said no on purpose: exit 1, 2 or 4, and no traceback."""
        __tracebackhide__ = True
        if self.exit_code not in (1, 2, 4) or "Traceback (most recent call last)" in self.text:
            raise AssertionError(
                f"expected a refusal, as {because}; saw {self}\n  from `{self.command}`"
            )
        return self


class WrongWord(AssertionError):
    def __init__(self, wanted: str, reply: Reply) -> None:
        super().__init__(f"expected {wanted}; saw {reply}\n  from `{reply.command}`")
        self.wanted = wanted


def _values(node: object, key: str) -> Iterator[Any]:
    if isinstance(node, dict):
        if key in node:
            yield node[key]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _values(child, key)
