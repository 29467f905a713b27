"""From a CLI's events to a report: the result, the kind of failure, the served model."""

from __future__ import annotations

import json
import re
from collections import deque
from typing import Any, Literal

import msgspec

from cework.protocol.report import Failure, Report
from cework.protocol.text import SAMPLE

ANSWER_LIMIT = 256 * 1024
TEXT_LIMIT = 2000

_RESULT_START = r'\{\s*"(terminal_status|summary|changed_files|evidence|scope_expansion)"'
_SYMPTOMS: dict[Failure, str] = {
    "auth": r"\b40[13]\b|unauthori[sz]ed|authenticat|not (logged|signed) in|api.key|log ?in again",
    "quota": r"\b(402|429)\b|rate.limit|quota|(usage|your) limit|credit|billing",
    "refused": r"workspace trust|untrusted|trusted directory|usage polic|content.filter",
}


class Expansion(msgspec.Struct, forbid_unknown_fields=True):
    requested_paths: list[str]
    reason: str


class Result(msgspec.Struct, forbid_unknown_fields=True):
    """``result.schema.json``. It is checked here because not every CLI checks it."""

    terminal_status: Literal["completed", "blocked", "scope_expansion"]
    summary: str
    changed_files: list[str]
    evidence: list[str]
    scope_expansion: Expansion | None

    def __post_init__(self) -> None:
        if (self.terminal_status == "scope_expansion") != (self.scope_expansion is not None):
            raise ValueError("`scope_expansion` disagrees with `terminal_status`")


class Reader:
    """Follows one CLI's output in bounded memory. A subclass knows that CLI's events."""

    def __init__(self, model: str | None, family: str) -> None:
        self.model = model
        self.family = family
        self.answer = ""
        self.ended = False
        self.error: tuple[Failure, str] | None = None
        self.served: str | None = None
        self.substituted = False
        self._stray: deque[bytes] = deque(maxlen=40)

    def on(self, event: dict[str, Any]) -> None:
        """Take in one event."""
        raise NotImplementedError

    def feed(self, line: bytes) -> None:
        """Take in one line of stdout or stderr."""
        try:
            event = msgspec.json.decode(line, type=dict)
        except (ValueError, RecursionError):
            self._stray.append(line[-TEXT_LIMIT:])
        else:
            self.on(event)

    def fail(self, message: str, otherwise: Failure = "server") -> None:
        """Record an error that ended the turn, and tell its kind from its text."""
        prose = re.sub(r"https?://\S+", "", message[:TEXT_LIMIT])
        kinds = (kind for kind, symptom in _SYMPTOMS.items() if re.search(symptom, prose, re.I))
        self.error = (next(kinds, otherwise), message[:TEXT_LIMIT])

    def serve(self, model: str) -> None:
        """Record a model that the server named. The first is the one to keep to, or the pin."""
        if self.substituted:
            return
        expected = self._pinned_model() or self.served or model
        self.substituted = not same_model(expected, model)
        self.served = model

    def _pinned_model(self) -> str | None:
        """The pin, unless it is a deployment's name, which does not say what is behind it."""
        if self.model and re.fullmatch(self.family, _vendors_name(self.model)):
            return self.model
        return None

    def report(self, exit_code: int) -> Report:
        """The verdict. Success takes a final event, a valid result and exit code 0."""
        if not self.error and (exit_code or not self.ended):
            cause = f"the CLI exited with code {exit_code} and no result"
            said = " ".join(b" ".join(self._stray).decode(errors="replace").split())
            message = f"{said} ({cause})"[-TEXT_LIMIT:].strip()
            self.fail(message, "crashed" if exit_code else "bad-result")
        if self.error:
            report = Report("failed", self.error[1], failure=self.error[0])
        else:
            report = _read_answer(self.answer)
        if self.served:
            report.actual_model = self.served[:100]
            if self.substituted:
                report.model_receipt_status = "mismatch"
            elif self.model in (None, self.served) or self._pinned_model():
                report.model_receipt_status = "verified"
        return report


def same_model(requested: str, served: str) -> bool:
    """An alias such as ``opus`` names a line of models; a full name may only gain a date."""
    requested, served = _vendors_name(requested), _vendors_name(served)
    if requested.isalpha():
        return requested in served.split("-")
    pattern = re.escape(requested.removesuffix("-latest")) + r"(-\d{4}(-?\d\d-?\d\d)?|-latest)?"
    return re.fullmatch(pattern, served) is not None


def _vendors_name(model: str) -> str:
    """``us.anthropic.claude-x-v1:0`` and ``claude-x@20260101`` are clouds' spellings."""
    bare = re.sub(r"^.*\b(anthropic|openai|xai)[./]|(-v\d+(:\d+)?)?(\[1m\])?$", "", model)
    return bare.replace("@", "-")


def _read_answer(answer: str) -> Report:
    # Without a schema flag a model wraps its result in prose or a fence, so take the last one.
    starts = [match.start() for match in re.finditer(_RESULT_START, answer)]
    try:
        found, _ = json.JSONDecoder().raw_decode(answer, starts[-1] if starts else 0)
        # The round trip rejects lone surrogates, which could not be stored.
        result = msgspec.json.decode(msgspec.json.encode(found), type=Result)
    except (ValueError, RecursionError) as error:
        reason = f"the worker's last message is not a valid result ({error}): {answer[:500]!r}"
        return Report("failed", reason[:TEXT_LIMIT], failure="bad-result")
    summary, requested_paths = result.summary, []
    if result.scope_expansion:
        summary += f" ({result.scope_expansion.reason})"
        requested_paths = result.scope_expansion.requested_paths
    return Report(
        result.terminal_status,
        summary[:TEXT_LIMIT],
        [item[:200] for item in result.evidence[:SAMPLE]],
        [path[:200] for path in requested_paths[:SAMPLE]],
    )
