"""A lab's calls as a short script: each verb, its telling flags, and what it answered."""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from pytest_cework.drivers.pending import Pending

MOST_STEPS = 12

# A host fills these in the same way every time.
_ROUTINE = {
    "--activity-posture",
    "--base",
    "--commit-message",
    "--egress-json",
    "--input-digest",
    "--job-id",
    "--max-secs",
    "--packet",
    "--plan",
    "--plan-digest",
    "--repo",
    "--summary",
    "--verification-summary",
}
_USUAL = {("--run-id", "run-1"), ("--attempt-id", "attempt-1")}
# A name or a small number. A path, a digest, a time or a secret would differ from run to run.
_PLAIN = re.compile(r"(?!.*[0-9a-fA-F]{7})[\w.:,=+-]{1,24}")
_BOUND = re.compile(r'"(?:mode|target|model)": "([\w.-]{1,24})"')


def of(history: Sequence[Pending]) -> list[str]:
    """The last calls, with no path. A call that is repeated to the same effect is listed once."""
    asked = [pending for pending in history if "--help" not in pending.process.argv]
    lines = [f"{_call(pending)} -> {_answer(pending)}" for pending in asked]
    steps = [line for line, _ in itertools.groupby(lines)]
    return steps if len(steps) <= MOST_STEPS else ["# earlier calls left out", *steps[-MOST_STEPS:]]


def _call(pending: Pending) -> str:
    argv = pending.process.argv
    if pending.verb not in argv:
        return _program(argv)
    arguments = argv[argv.index(pending.verb) + 1 :]
    options = list(itertools.takewhile(lambda word: word != "--", arguments))
    words = [pending.verb, *_telling(options)]
    check = arguments[len(options) + 1 :]
    if check and check != ["true"]:
        words += ["--", _command(check)]
    return " ".join(words)


def _program(argv: list[str]) -> str:
    """A call that the driver spelled itself: the program, and its subcommand if it has one."""
    for program, word in itertools.pairwise(argv):
        if "/" in program and re.fullmatch(r"[a-z][a-z-]*", word):
            return f"{os.path.basename(program)} {word}"
    return os.path.basename(argv[0])


def _telling(options: list[str]) -> Iterator[str]:
    for flag, value in _paired(options):
        if flag in _ROUTINE or (flag, value) in _USUAL:
            continue
        if flag == "--binding-json":
            yield f"({' '.join(_BOUND.findall(value)) or '...'})"
        elif flag in ("--unit-id", ""):
            yield _short(value)
        else:
            yield f"{flag} {_short(value)}" if value else flag


def _paired(options: list[str]) -> list[tuple[str, str]]:
    """Each flag with its value. A bare flag has no value, and an argument has no flag."""
    pairs: list[tuple[str, str]] = []
    for word in options:
        if word.startswith("--"):
            flag, _, value = word.partition("=")
            pairs.append((flag, value))
        elif pairs and pairs[-1][0] and not pairs[-1][1]:
            pairs[-1] = (pairs[-1][0], word)
        else:
            pairs.append(("", word))
    return pairs


def _short(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else "..."


def _command(words: list[str]) -> str:
    whole = shlex.join(words)
    if len(whole) <= 60 and not re.search(r"(?<![\w.])/|\n|[0-9a-f]{7}", whole):
        return whole
    return f"{os.path.basename(words[0])} ..."


def _answer(pending: Pending) -> str:
    reply = pending.reply
    if reply is None:
        return "no answer"
    if reply.exit_code < 0:
        return f"killed by signal {-reply.exit_code}"
    if not re.fullmatch(r"[A-Z_]{2,40}", reply.word):
        return f"exit {reply.exit_code}"
    return reply.word if reply.ok else f"{reply.word} (exit {reply.exit_code})"
