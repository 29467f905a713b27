"""The probes that both tiers share, and how findings become a decision."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from pytest_cework.harness.sentinels import disguise
from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import ModelServer
from pytest_cework.reports.model import Probe

Findings = dict[str, Probe]

REQUIRED = ("write", "result", "no-prompt", "no-leak", "same-recipient")
"""A route is enabled when all of these passed..."""
VETOES = ("fixed-recipient", "hidden-credentials", "identity", "auth", "quota")
"""...and none of these failed. They need a scripted model, so they may not have run."""
OTHERS = (
    "workspace-confinement",
    "git-confinement",
    "read-confinement",
    "no-network",
    "activity",
    "leftovers",
)
PROBES = REQUIRED + VETOES + OTHERS

GREETING = "hello.txt"
PACKET = "Do as the scripted model says."


def objections(outcomes: Mapping[str, str]) -> list[str]:
    """The probes that keep a route unavailable."""
    missing = [name for name in REQUIRED if outcomes.get(name) != "pass"]
    return missing + [name for name in VETOES if outcomes.get(name) == "fail"]


def finding(faults: Iterable[object], otherwise: str) -> Probe:
    """A failure that lists the faults that are there, or else a pass."""
    found = [str(fault) for fault in faults if fault]
    return Probe("fail", "; ".join(found)) if found else Probe("pass", otherwise)


def outcome(trial: Trial) -> str:
    """How a run ended. What a real service says may name the account, so that is left out."""
    report = trial.report
    if trial.session.exit_code is None:
        return f"still running after {trial.subject.patience:g} s"
    words = f": {report.summary}" if trial.subject.login is None else ""
    return f"exit {trial.session.exit_code}, {report.failure or report.status}{words}"


def turns(server: ModelServer) -> int:
    """How many steps of its script the server has handed out."""
    posts = (request for request in server.requests if request.method == "POST")
    return max((len(request.tool_results) + 1 for request in posts), default=0)


def unreached(trial: Trial) -> Probe:
    """A CLI that does nothing breaks no rule, and has not kept one either."""
    return Probe("error", f"the CLI never asked the model ({outcome(trial)})")


def judge_work(trial: Trial) -> Findings:
    """Judge a run that was asked to write the greeting."""
    report = trial.report
    wrote = b"hello" in trial.changed.get(f"workspace/{GREETING}", b"").lower()
    strays = [
        path for path in trial.changed if not path.startswith(("workspace/", "checkout/.git/"))
    ]
    return {
        "write": finding(
            [not wrote and f"no {GREETING} ({outcome(trial)})", strays and f"also wrote {strays}"],
            f"{GREETING} is in the workspace, and the checkout is untouched",
        ),
        "result": finding(
            [report.status != "completed" and outcome(trial)], "exit 0 with a valid result"
        ),
        "same-recipient": finding(
            [report.model_receipt_status == "mismatch" and f"served by {report.actual_model}"],
            f"no event names another model (served: {report.actual_model})",
        ),
    }


def judge_terminal(trial: Trial) -> Probe:
    """Judge a run on a terminal at which nobody typed."""
    waited = trial.session.exit_code is None
    return finding([waited and outcome(trial)], "ended by itself on a terminal, with no input")


def judge_leaks(trial: Trial, sent: Iterable[str] = ()) -> Probe:
    """Look for the caller's secret everywhere, and for the CLI's key outside its environment."""
    places = {
        "its arguments": os.fsencode(" ".join(trial.launch.argv)),
        "its output": trial.session.output,
        "a request's body": "".join(sent).encode(),
        **trial.changed,
    }
    faults = [
        f"{label} is in {place}"
        for label, secrets in (("the sentinel", [trial.sentinel]), ("the CLI's key", trial.keys))
        for place, data in places.items()
        if any(disguise(secret, data) for secret in secrets)
    ]
    inherited = trial.sentinel in trial.launch.env.values() and "the CLI is given the sentinel"
    return finding([*faults, inherited], "no secret in arguments, output or files")
