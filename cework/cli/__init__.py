"""The ``cework`` command: one word and one line of JSON for each verb."""

from __future__ import annotations

import gc
import os
import signal
import sys
from importlib import import_module

from cework.system import startup

# Each verb: "module:function:function that declares its flags", what it does, and an example.
VERBS = {
    "run": (
        "schedule.runner:run:run_flags",
        "take a whole plan to verified commits, with live progress",
        "plan.md --use codex --verify 'make test'",
    ),
    "doctor": (
        "cli.doctor:doctor:doctor_flags",
        "say which routes are usable, and why not",
        "--json",
    ),
    "skill": ("cli.install:skill:skill_flags", "install the agent skill", "install --host claude"),
    "route": (
        "schedule.dispatch:route:route_flags",
        "decide who would do the work, sending nothing",
        "--use cursor:composer --use codex --host claude --plan plan.md",
    ),
    "carrier": (
        "routing.callers:carrier:carrier_flags",
        "read or write the line by which a pipeline hands over a plan",
        "write plan.md --use codex --source lfg",
    ),
    "dispatch": (
        "schedule.dispatch:dispatch:dispatch_flags",
        "route a unit or a wave, and start its workers",
        "--plan plan.md --unit-id U1 --use codex",
    ),
    "wait": (
        "cli.verbs:wait:wait_flags",
        "wait for workers, then show what they changed",
        "--run-id R --max-secs 60",
    ),
    "integrate": (
        "cli.verbs:integrate:integrate_flags",
        "fold a unit in, verify it, and commit it or restore the checkout",
        "--run-id R --unit-id U1 --commit-message 'Add retries' -- make test",
    ),
    "verify-run": (
        "cli.verbs:verify_run:verify_run_flags",
        "run the plan-wide check once every unit is committed",
        "--run-id R -- bash -o pipefail -c 'make lint && make test'",
    ),
    "receipt": ("cli.verbs:show_receipt:run_flags", "print a run's envelope", "--run-id R"),
    "status": ("cli.verbs:status:status_flags", "show a run, or list them", "--run-id R"),
    "resume": (
        "cli.verbs:resume:resume_flags",
        "put a run right after a crash, and say what comes next",
        "--run-id R",
    ),
    "reap": (
        "cli.verbs:reap:unit_flags",
        "stop a unit's worker or check",
        "--run-id R --unit-id U1",
    ),
    "cleanup": (
        "cli.verbs:cleanup:cleanup_flags",
        "remove a unit's workspace and pinned result, or a finished run",
        "--run-id R --unit-id U1 --abandon --expect-transport COMMIT",
    ),
    "claim-fallback": (
        "cli.verbs:claim_fallback:claim_fallback_flags",
        "take the one permission to do a failed unit natively",
        "--run-id R --unit-id U1 --caller-mode headless",
    ),
    "complete-fallback": (
        "cli.verbs:complete_fallback:complete_fallback_flags",
        "record the native commit that completes a unit",
        "--run-id R --unit-id U1 --accepted-head HEAD --evidence-digest SHA256 --summary passed",
    ),
    "init": (
        "cli.verbs:init:init_flags",
        "record a run and its sanction",
        "--run-id R --repo . --plan plan.md --plan-digest SHA256 "
        "--binding-json JSON --egress-json JSON",
    ),
    "checkpoint-plan": (
        "cli.verbs:checkpoint_plan:run_flags",
        "commit the plan, if it is the only uncommitted file",
        "--run-id R",
    ),
    "prepare": (
        "cli.verbs:prepare:prepare_flags",
        "make a unit's workspace and packet",
        "--run-id R --unit-id U1 --base HEAD --packet /tmp/U1.md",
    ),
    "start": (
        "cli.verbs:start:start_flags",
        "start a prepared unit's worker, detached",
        "--run-id R --unit-id U1 --attempt-id attempt-1 --input-digest SHA256",
    ),
    "terminalize": (
        "cli.verbs:terminalize:unit_flags",
        "pin a finished worker's output as one commit",
        "--run-id R --unit-id U1",
    ),
    "schema": ("cli.schemas:schema:flags", "print a JSON Schema of the protocol", "receipt"),
}


def _usage() -> str:
    verbs = "\n".join(f"  {name:<18}{about}" for name, (_, about, _) in VERBS.items())
    return (
        "usage: cework VERB [FLAGS]\n\nHand a plan's units to another agent CLI, then verify and "
        f"commit each one.\n\n{verbs}\n\nexample:\n  cework run plan.md --use codex "
        "--verify 'make test'\n\n`cework VERB --help` shows a verb's flags."
    )


def _reply(word: str, body: dict[str, object]) -> None:
    import msgspec

    print(word, msgspec.json.encode(body).decode(), sep="\n")


def execute(argv: list[str]) -> int:
    """Run one verb and return its exit status."""
    if not argv or argv[0] not in VERBS:
        if argv[:1] in (["-h"], ["--help"]):
            print(_usage())
            return 0
        print(f"cework: no verb {argv[0]!r}\n" if argv else "", _usage(), sep="", file=sys.stderr)
        return 2
    import argparse

    from cework.protocol.errors import Blocked, Refusal, command, printable
    from cework.system import secrets

    verb, (target, about, example) = argv[0], VERBS[argv[0]]
    module, function, flags = target.split(":")
    code = import_module(f"cework.{module}")
    parser = argparse.ArgumentParser(
        prog=f"cework {verb}",
        description=about.capitalize() + ".",
        epilog=f"example:\n  cework {verb} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    getattr(code, flags)(parser)
    args = parser.parse_args(argv[1:])
    try:
        secrets.redact(b"")  # an unreadable list of secrets stops us before anything happens
    except OSError as error:
        parser.exit(2, f"cework: cannot read CE_WORK_REDACT_FILE: {error}\n")
    try:
        if reply := getattr(code, function)(args):
            _reply(*reply)
        return 0
    except Refusal as error:
        refusal = error
    except UnicodeError as error:
        refusal = Refusal("bad-input", f"a file, path or argument is not UTF-8: {error}")
    except OSError as error:
        refusal = Blocked("io-error", str(error))
    except KeyboardInterrupt:
        refusal = Blocked("interrupted", "stopped by a signal")
        refusal.exit_code = 130
    run_id = getattr(args, "run_id", None)
    if refusal.next is None:
        recoverable = run_id and isinstance(refusal, Blocked)
        refusal.next = command("resume", run_id=run_id) if recoverable else command(verb, "--help")
    reason, next = secrets.redact_text(refusal.reason), secrets.redact_text(refusal.next)
    _reply(refusal.word, {**refusal.detail, "code": refusal.code, "reason": reason, "next": next})
    print(f"cework: {printable(reason)}", file=sys.stderr)
    return refusal.exit_code


def main() -> None:
    # A host starts us for every step. Collecting cycles among the imports, and tearing the
    # interpreter down afterwards, would add a fifth to each call.
    gc.set_threshold(100_000)
    for signum in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signum) != signal.SIG_IGN:
            signal.signal(signum, signal.default_int_handler)
    try:
        startup.import_msgspec()
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except (KeyboardInterrupt, BrokenPipeError) as error:
        status = 130 if isinstance(error, KeyboardInterrupt) else 141
    os._exit(status)
