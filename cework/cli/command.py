"""One run of the command, from its arguments to its exit status."""

from __future__ import annotations

import gc
import itertools
import os
import sys
from collections.abc import Callable
from pathlib import Path

from cework.cli import answers, flags, output
from cework.protocol import requests
from cework.protocol.errors import Interrupted, Refusal
from cework.system import secrets, signals


def main() -> None:
    # Collecting cycles among the imports, and tearing the interpreter down afterwards, would add
    # a fifth to each call.
    gc.set_threshold(100_000)
    signals.interrupt_once()
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141
    os._exit(status)


def execute(argv: list[str]) -> int:
    """Run one verb and return its exit status."""
    request = flags.parse(argv)
    try:
        secrets.redact(b"")  # an unreadable list of secrets stops us before anything happens
    except OSError as error:
        print(f"cework: cannot read CE_WORK_REDACT_FILE: {error}", file=sys.stderr)
        return 2
    if isinstance(request, requests.RunPlan):
        return _run_plan(request, argv)
    refusal = _refusal_of(lambda: answers.answer(request), request, argv)
    if refusal is None:
        return 0
    output.refusal(refusal)
    return refusal.exit_code


def _run_plan(request: requests.RunPlan, argv: list[str]) -> int:
    """The one verb that speaks to a person as it goes."""
    from cework.cli.terminal import Terminal

    terminal = Terminal(stderr=request.json)
    refusal = _refusal_of(lambda: answers.run_plan(request, terminal), request, argv)
    if refusal is None:
        return 0
    if request.json:
        output.refusal(refusal)
    else:
        terminal.explain(refusal)
    return refusal.exit_code


def _refusal_of(
    verb: Callable[[], None], request: requests.Request, argv: list[str]
) -> Refusal | None:
    """Run the verb. Anything but a refusal, a signal or an error of the system's is our bug."""
    stop: Refusal | OSError
    typed_in = _current_directory()
    try:
        _require_text(argv)
        verb()
        return None
    except BrokenPipeError:
        raise
    except (Refusal, OSError) as error:
        stop = error
    except KeyboardInterrupt:
        stop = Interrupted("interrupted", "stopped by a signal")
    from cework.verbs import refusals

    return refusals.complete(stop, request, typed_in)


def _current_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # only the shell still knows what it was called
        return Path("/", os.environ.get("PWD", ""))


def _require_text(argv: list[str]) -> None:
    """All but the words of a check may be stored, and so must be UTF-8."""
    for word in itertools.takewhile(lambda word: word != "--", argv):
        try:
            word.encode()
        except UnicodeEncodeError:
            raise Refusal("bad-input", f"an argument is not UTF-8: {word!a}") from None
