"""Count what a run spends, hold it to its ceiling, and store each answer as it arrives.

There is one account, in the controlling process. xdist's workers reach it through a channel.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

import msgspec
from execnet import Channel

from pytest_cework.evals.store import AnswerRecord, Store
from pytest_cework.reports.text import count

CHARS_PER_TOKEN = 4


@dataclass
class Account:
    """A ceiling on calls is exact. The others may be passed by the calls that are under way."""

    store: Store
    max_calls: float
    max_tokens: float
    max_cost: float
    calls: int = 0
    tokens: int = 0
    answers: list[AnswerRecord] = field(default_factory=list)
    reached: str = ""
    """The ceiling for which a call has been refused."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def admit(self) -> str:
        """Count a call that is about to be made, or name the ceiling that forbids it."""
        with self._lock:
            if self.calls >= self.max_calls:
                self.reached = f"--max-calls {self.max_calls}"
            elif self.tokens >= self.max_tokens:
                self.reached = f"--max-tokens {self.max_tokens}"
            elif self.cost >= self.max_cost:
                self.reached = f"--max-cost {self.max_cost:g}"
            else:
                self.calls += 1
            return self.reached

    def enter(self, answer: AnswerRecord, prompt_chars: int) -> None:
        """Store an answer and charge for it, by its length if its agent counts no tokens."""
        with self._lock:
            self.store.add(answer)
            self.answers.append(answer)
            self.tokens += answer.tokens or (prompt_chars + len(answer.text)) // CHARS_PER_TOKEN

    @property
    def cost(self) -> float:
        return sum(answer.cost or 0 for answer in self.answers)

    def __str__(self) -> str:
        about = "" if all(answer.tokens for answer in self.answers) else "about "
        parts = [count(self.calls, "call"), f"{about}{self.tokens:,} tokens"]
        priced = sum(answer.cost is not None for answer in self.answers)
        if priced:
            some = "" if priced == len(self.answers) else f" for the {priced} that named a price"
            parts.append(f"US${self.cost:.4f}{some}")
        return ", ".join(parts)

    def serve(self, channel: Channel) -> None:
        """Answer a worker's `RemoteAccount`."""

        def respond(message: tuple[bytes, int] | None) -> None:
            if message is None:
                channel.send(self.admit())
            else:
                self.enter(msgspec.json.decode(message[0], type=AnswerRecord), message[1])

        channel.setcallback(respond)


@dataclass
class RemoteAccount:
    """The account, as a worker sees it."""

    channel: Channel

    def admit(self) -> str:
        self.channel.send(None)
        return str(self.channel.receive())

    def enter(self, answer: AnswerRecord, prompt_chars: int) -> None:
        self.channel.send((msgspec.json.encode(answer), prompt_chars))
