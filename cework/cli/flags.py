"""Each verb's flags. They end here: what goes on is a request."""

from __future__ import annotations

import argparse
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import NamedTuple

from cework.protocol import requests
from cework.protocol.requests import MAX_WORKERS

_SCHEMAS = (
    "refusal",
    "binding",
    "egress",
    "transport",
    "notice",
    "receipt",
    "capability",
    "route",
    "dispatch",
    "run",
    "carrier",
    "doctor",
)
_CALLER_MODES = ("interactive", "headless")
_POLICIES = ("native", "stop")


class _Once(argparse.Action):
    """A second value would replace the first, and drop a check or a limit without a word."""

    def __call__(
        self,
        parser: ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if option_string and getattr(namespace, self.dest, values) != values:
            advice = "; join the commands with &&" if self.dest == "verify" else ""
            raise argparse.ArgumentError(self, f"takes one value, and was given two{advice}")
        setattr(namespace, self.dest, values)


def _many(parser: ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, action="append", metavar=metavar, help=help)


def _switch(parser: ArgumentParser, flag: str, help: str) -> None:
    parser.add_argument(flag, action="store_true", help=help)


def _run_id(parser: ArgumentParser) -> None:
    parser.add_argument("--run-id", required=True)


def _unit_id(parser: ArgumentParser) -> None:
    _run_id(parser)
    parser.add_argument("--unit-id", required=True)


def _strength(parser: ArgumentParser, prefix: str = "", about: str = "") -> None:
    """``--use`` and ``--only``: the same list, as a preference or as a requirement (R6)."""
    group = parser.add_mutually_exclusive_group()
    for flag, verb in (("use", "prefer"), ("only", "require")):
        help = f"{about}{verb} NAME[:MODEL]; repeat to give an order"
        group.add_argument(f"--{prefix}{flag}", action="append", metavar="ROUTE", help=help)


def _any_plan(parser: ArgumentParser) -> None:
    _strength(parser)
    _many(parser, "--exclude", "NAME", "never send work to NAME")
    _many(parser, "--restrict", "NAME", "one that `cework doctor` lists must be enforced")
    parser.add_argument("--repo", help="the checkout (default: the current one)")
    run = parser.add_mutually_exclusive_group()
    run.add_argument("--run-id", help="default: this checkout's run of the plan, or a new one")
    run.add_argument("--replace-run", metavar="RUN_ID", help="end that run, and begin a new one")
    parser.add_argument("--accept-plan", metavar="DIGEST", help="go on with an edited plan")
    _many(parser, "--done", "ID", "a unit finished elsewhere")
    _many(parser, "--shared", "NAME=ID,ID", "units that change one interface, and so go in turn")


def _run(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("plan", help="a relative path starts at --repo")
    add("--verify", metavar="COMMAND", help="the shell command that must pass before each commit")
    _any_plan(parser)
    _many(parser, "--accept-path", "UNIT:PATH", "admit this path outside that unit's Files")
    _switch(parser, "--accept-scope", "admit any path outside any unit's Files")
    add("--accept-head", metavar="COMMIT", help="merge onto a HEAD that somebody else moved")
    _many(parser, "--take-up", "UNIT:PATH", "commit what the check writes to this tracked file")
    parser.add_argument("--take-up-as", metavar="DIGEST", help="only if it writes what a stop saw")
    _switch(parser, "--retry", "have a result that was not committed authored again")
    add("--commit-message", metavar="TEXT", help="may use {id} and {title} (default: {title})")
    add("--jobs", type=int, choices=range(1, MAX_WORKERS + 1), help="workers at once")
    _switch(parser, "--dry-run", "show the route and the waves, and change nothing")
    _switch(parser, "--json", "print a word and JSON; progress goes to stderr")


def _route(parser: ArgumentParser) -> None:
    _any_plan(parser)
    _strength(parser, "standing-", "an earlier instruction: ")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--plan", help="a relative path starts at --repo")
    source.add_argument("--brief", help="a bounded request, in place of a plan")
    source.add_argument("--carrier", help="a pipeline's whole mode:return-to-caller line")
    add = parser.add_argument
    add("--host", metavar="HARNESS[:MODEL]", help="who is asking: claude, codex, cursor, other")
    add("--caller-mode", choices=_CALLER_MODES)
    add("--on-unavailable", choices=_POLICIES, help="overrides the configuration")


def _dispatch(parser: ArgumentParser) -> None:
    _route(parser)
    _many(parser, "--unit-id", "ID", "default: the next wave of ready units")
    _switch(parser, "--retry", "give --unit-id a new attempt on today's HEAD")
    parser.add_argument("--note", help="guidance to add to the packet")


def _carrier(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("parse", "write"))
    parser.add_argument("text", help="the line to parse, or the plan's path")
    _strength(parser)
    parser.add_argument("--source", help="who asked for the route")
    parser.add_argument("--run-id", help="the run to recover")


def _init(parser: ArgumentParser) -> None:
    _run_id(parser)
    parser.add_argument("--repo", required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--plan", help="a relative path starts at --repo")
    source.add_argument("--prompt-brief")
    parser.add_argument("--plan-digest", "--prompt-digest", required=True, metavar="SHA256")
    parser.add_argument("--binding-json", required=True, help="mode, target, model, source")
    parser.add_argument("--egress-json", required=True, help="route, intermediaries, restrictions")


def _prepare(parser: ArgumentParser) -> None:
    _unit_id(parser)
    parser.add_argument("--base", required=True, help="the checkout's HEAD")
    parser.add_argument("--packet", required=True, help="all that the worker is told")
    parser.add_argument("--attempt-id", help="a new id retries the unit")
    parser.add_argument("--activity-posture", choices=("incremental", "hard-only"))
    _many(parser, "--dependency", "UNIT_ID", "a unit that must be committed first")
    parser.add_argument("--wave-id")
    parser.add_argument("--wave-position", type=int)


def _start(parser: ArgumentParser) -> None:
    _unit_id(parser)
    parser.add_argument("--attempt-id", required=True, help="as `prepare` returned it")
    parser.add_argument("--input-digest", required=True, help="`prepare`'s packet_digest")


def _wait(parser: ArgumentParser) -> None:
    _run_id(parser)
    parser.add_argument("--unit-id", help="default: every unit that is out")
    parser.add_argument("--max-secs", type=float, help="default: 60")


def _check(parser: ArgumentParser) -> None:
    parser.add_argument("--verification-summary", help="what the check shows")
    help = "after --, the check's argv; no shell"
    parser.add_argument("check", nargs=argparse.REMAINDER, default=[], help=help)


def _integrate(parser: ArgumentParser) -> None:
    _unit_id(parser)
    parser.add_argument("--commit-message", required=True)
    _many(parser, "--allowed-head", "COMMIT", "a commit that this wave recorded")
    _many(parser, "--accept-path", "PATH", "admit this path outside the unit's files")
    _switch(parser, "--accept-scope", "admit any path outside the unit's files")
    _switch(parser, "--accept-overlap", "merge paths that a sibling also changed")
    parser.add_argument("--accept-head", metavar="COMMIT", help="merge onto a HEAD that has moved")
    _many(parser, "--take-up", "PATH", "commit what the check writes to this tracked file")
    parser.add_argument("--take-up-as", metavar="DIGEST", help="only if it writes what a stop saw")
    _check(parser)


def _verify_run(parser: ArgumentParser) -> None:
    _run_id(parser)
    _check(parser)


def _status(parser: ArgumentParser) -> None:
    parser.add_argument("--run-id", help="default: list this repository's runs")
    parser.add_argument("--unit-id")
    parser.add_argument("--repo")


def _resume(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--run-id")
    add("--repo", help="with --plan-digest, find the run")
    add("--plan-digest", metavar="SHA256")
    add("--accept-git-state", metavar="DIGEST", help="the changes that a refusal showed are yours")
    add("--move-to", metavar="DIR", help="move the run's files to another run root")


def _cleanup(parser: ArgumentParser) -> None:
    _run_id(parser)
    parser.add_argument("--unit-id", help="default: forget a run that holds no output")
    _switch(parser, "--abandon", "delete uncommitted output")
    named = parser.add_mutually_exclusive_group()
    named.add_argument("--expect-transport", metavar="COMMIT", help="the output to abandon")
    named.add_argument("--expect-job", metavar="JOB_ID", help="the same, if nothing was pinned")


def _claim_fallback(parser: ArgumentParser) -> None:
    _unit_id(parser)
    parser.add_argument("--caller-mode", choices=_CALLER_MODES, required=True)
    parser.add_argument("--on-unavailable", choices=_POLICIES, help="the user's answer")


def _complete_fallback(parser: ArgumentParser) -> None:
    _unit_id(parser)
    parser.add_argument("--accepted-head", required=True, help="HEAD, with the native commit")
    parser.add_argument("--evidence-digest", required=True, help="SHA-256 of the check's output")
    parser.add_argument("--summary", required=True)


def _shield(parser: ArgumentParser) -> None:
    parser.add_argument("--repo", help="the checkout (default: the current one)")
    parser.add_argument("--plan", help="a file to leave as it is, from the checkout's top")


def _doctor(parser: ArgumentParser) -> None:
    parser.add_argument("--repo", help="whose configuration to read")
    _switch(parser, "--json", "print a word and JSON")


def _skill(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["install"])
    hosts = ("claude", "codex", "cursor")
    parser.add_argument("--host", action="append", choices=hosts, help="default: all three")
    _switch(parser, "--project", "install in this checkout, not in your home")
    _switch(parser, "--force", "replace a ce-work that is edited, or not ours")


def _schema(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=_SCHEMAS)


class Verb(NamedTuple):
    request: type[requests.Request]
    declare: Callable[[ArgumentParser], None]
    about: str
    example: str


_ONE_UNIT = "--run-id R --unit-id U1"
_VERBS = [
    Verb(
        requests.RunPlan,
        _run,
        "take a whole plan to verified commits, with live progress",
        "plan.md --use codex --verify 'make test'",
    ),
    Verb(requests.Doctor, _doctor, "say which routes are usable, and why not", "--json"),
    Verb(requests.Skill, _skill, "install the agent skill", "install --host claude"),
    Verb(
        requests.Route,
        _route,
        "decide who would do the work, sending nothing",
        "--use cursor:composer --use codex --host claude --plan plan.md",
    ),
    Verb(
        requests.Carry,
        _carrier,
        "read or write the line by which a pipeline hands over a plan",
        "write plan.md --use codex --source lfg",
    ),
    Verb(
        requests.Dispatch,
        _dispatch,
        "route a unit or a wave, and start its workers",
        "--plan plan.md --unit-id U1 --use codex",
    ),
    Verb(requests.Wait, _wait, "wait for workers, then show what they changed", "--run-id R"),
    Verb(
        requests.Integrate,
        _integrate,
        "fold a unit in, verify it, and commit it or restore the checkout",
        f"{_ONE_UNIT} --commit-message 'Add retries' -- make test",
    ),
    Verb(
        requests.VerifyRun,
        _verify_run,
        "run the plan-wide check once every unit is committed",
        "--run-id R -- bash -o pipefail -c 'make lint && make test'",
    ),
    Verb(requests.ShowReceipt, _run_id, "print a run's envelope", "--run-id R"),
    Verb(requests.ShowStatus, _status, "show a run, or list them", "--run-id R"),
    Verb(requests.Resume, _resume, "put a run right after a crash", "--run-id R"),
    Verb(requests.Reap, _unit_id, "stop a unit's worker or check", _ONE_UNIT),
    Verb(requests.Shield, _shield, "keep your secrets out of a stash or a merge", "--repo ."),
    Verb(
        requests.Cleanup,
        _cleanup,
        "remove a unit's workspace and pinned result, or a finished run",
        f"{_ONE_UNIT} --abandon --expect-transport COMMIT",
    ),
    Verb(
        requests.ClaimFallback,
        _claim_fallback,
        "take the one permission to do a failed unit natively",
        f"{_ONE_UNIT} --caller-mode headless",
    ),
    Verb(
        requests.CompleteFallback,
        _complete_fallback,
        "record the native commit that completes a unit",
        f"{_ONE_UNIT} --accepted-head HEAD --evidence-digest SHA256 --summary passed",
    ),
    Verb(
        requests.Init,
        _init,
        "record a run and its sanction",
        "--run-id R --repo . --plan plan.md --plan-digest SHA256 "
        "--binding-json JSON --egress-json JSON",
    ),
    Verb(requests.CheckpointPlan, _run_id, "commit the plan, if it is the only dirt", "--run-id R"),
    Verb(
        requests.Prepare,
        _prepare,
        "make a unit's workspace and packet",
        f"{_ONE_UNIT} --base HEAD --packet /tmp/U1.md",
    ),
    Verb(
        requests.Start,
        _start,
        "start a prepared unit's worker, detached",
        f"{_ONE_UNIT} --attempt-id attempt-1 --input-digest SHA256",
    ),
    Verb(requests.Terminalize, _unit_id, "pin a finished worker's output as one commit", _ONE_UNIT),
    Verb(requests.Schema, _schema, "print a JSON Schema of the protocol", "receipt"),
]
VERBS = {verb.request.verb: verb for verb in _VERBS}


def parse(argv: list[str]) -> requests.Request:
    """Exits with status 2 on an unknown verb or flag. Defaults are the request's own."""
    if argv[:1] in (["-h"], ["--help"]):
        print(_usage())
        sys.exit(0)
    if not argv or argv[0] not in VERBS:
        print(f"cework: no verb {argv[0]!r}\n" if argv else "", _usage(), sep="", file=sys.stderr)
        sys.exit(2)
    name, verb = argv[0], VERBS[argv[0]]
    parser = ArgumentParser(
        prog=f"cework {name}",
        description=verb.about.capitalize() + ".",
        epilog=f"example:\n  cework {name} {verb.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.register("action", None, _Once)
    verb.declare(parser)
    given = vars(parser.parse_args(argv[1:]))
    if given.get("check", [])[:1] == ["--"]:
        del given["check"][0]
    return verb.request(**{key: tuple(v) if isinstance(v, list) else v for key, v in given.items()})


def _usage() -> str:
    verbs = "\n".join(f"  {name:<18}{verb.about}" for name, verb in VERBS.items())
    return (
        "usage: cework VERB [FLAGS]\n\nHand a plan's units to another agent CLI, then verify and "
        f"commit each one.\n\n{verbs}\n\nexample:\n  cework run plan.md --use codex "
        "--verify 'make test'\n\n`cework VERB --help` shows a verb's flags."
    )
