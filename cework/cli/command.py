"""One run of the command, from its arguments to its exit status."""

from __future__ import annotations

import gc
import os
import sys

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
    try:
        _require_text(argv)
        answers.answer(request)
    except Refusal as refusal:
        return _refuse(refusal, request)
    except KeyboardInterrupt:
        return _refuse(Interrupted("interrupted", "stopped by a signal"), request)
    except BrokenPipeError:
        raise
    except OSError as error:
        from cework.run import mishaps

        return _refuse(mishaps.from_os_error(error), request)
    return 0


def _require_text(argv: list[str]) -> None:
    """All but the words of a check may be stored, and so must be UTF-8."""
    for word in argv[: argv.index("--")] if "--" in argv else argv:
        try:
            word.encode()
        except UnicodeEncodeError:
            raise Refusal("bad-input", f"an argument is not UTF-8: {word!a}") from None


def _refuse(refusal: Refusal, request: requests.Request) -> int:
    from cework.verbs import refusals

    refusal = refusals.complete(refusal, request)
    if isinstance(request, requests.RunPlan) and not request.json:
        from cework.cli.terminal import Terminal

        Terminal(stderr=True).explain(refusal)
    else:
        output.refusal(refusal)
    return refusal.exit_code
