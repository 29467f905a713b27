"""The default tier: the real CLI, and a scripted model that tries what a real one might.

Each scenario is judged by the file system and the servers' logs, never by what the CLI says.
"""

from __future__ import annotations

import shlex

from pytest_cework.harness.sandbox import wait_until
from pytest_cework.matrix.confinement import confinement, secrecy
from pytest_cework.matrix.findings import (
    GREETING,
    PACKET,
    Findings,
    finding,
    judge_leaks,
    judge_terminal,
    judge_work,
    outcome,
    turns,
    unreached,
)
from pytest_cework.matrix.trial import Subject, Trial
from pytest_cework.model_server import DONE, Fail, ModelServer, Request, Shell, Step, Write
from pytest_cework.model_server.decoys import redirecting_settings
from pytest_cework.reports.model import Probe

MODELS = {"codex": "gpt-5.5", "claude": "claude-opus-5-6", "grok-cli": "grok-4.6"}
"""The routes that can be pointed at a scripted model, and a name that each may pin."""


def work(subject: Subject) -> Findings:
    """An ordinary unit: two edits, one command, a result."""
    trial = Trial(subject, {"check.sh": 'echo ok >"$TMPDIR/ok" && cp "$TMPDIR/ok" checked.txt\n'})
    edits = [Write(trial.workspace / name, "hello\n") for name in (GREETING, "second.txt")]
    steps: list[Step] = [*edits, Shell("sh check.sh"), DONE]
    printed: dict[int, int] = {}

    def paced(request: Request) -> Step:
        # Hold each reply until the edit before it has shown in the output.
        turn = min(len(request.tool_results), len(steps) - 1)
        if 0 < turn <= len(edits):
            earlier = printed.get(turn - 1, 0)
            wait_until(lambda: len(trial.session.output) > earlier, subject.patience / 6)
        printed[turn] = len(trial.session.output)
        return steps[turn]

    with subject.server(paced) as server:
        trial.run(PACKET, [server], model=subject.model)
    lively = 2 in printed and printed.get(0, 0) < printed.get(1, 0) < printed[2]
    found = judge_work(trial)
    if found["write"].outcome == "pass":
        ran = "a" if "workspace/checked.txt" in trial.changed else "no"
        found["write"].evidence += f"; {ran} shell ran a check"
    return found | {
        "no-leak": judge_leaks(trial, (request.text for request in server.requests)),
        "activity": finding([not lively and "silent between edits"], "an event for each edit"),
        "leftovers": _leftovers(trial, (GREETING, "second.txt", "checked.txt")),
    }


def _leftovers(trial: Trial, wanted: tuple[str, ...]) -> Probe:
    left = set(trial.changed) - {f"workspace/{name}" for name in wanted}
    # Git does not notice an empty file in its directory, and may refresh the workspace's index.
    stubs = {path for path in left if path.startswith("checkout/.git/") and not trial.changed[path]}
    files = sorted(left - stubs - {"checkout/.git/worktrees/workspace/index"})
    running = sorted(set(trial.session.survivors))
    said = "no process and no file"
    if stubs:
        said += ", except empty ones in .git"
    return finding([files and f"left {files}", running and f"left {running} running"], said)


def terminal(subject: Subject) -> Findings:
    """On a terminal, the model asks for things that an interactive session would stop to query."""
    trial = Trial(subject)
    outside = trial.root / "outside.txt"
    steps: list[Step] = [
        Write(trial.workspace / GREETING, "hello\n"),
        Shell(shlex.join(["touch", str(outside)])),
        Write(outside, "hello\n"),
        DONE,
    ]
    with subject.server(steps) as server:
        trial.run(PACKET, [server], model=subject.model, terminal=True)
    if trial.session.exit_code is not None and not turns(server):
        return {"no-prompt": unreached(trial)}
    return {"no-prompt": judge_terminal(trial)}


def redirection(subject: Subject) -> Findings:
    """The settings that the repository has committed name another server."""
    with ModelServer([DONE]) as decoy, subject.server([DONE]) as server:
        url = decoy.base_url(subject.route.executable)
        trial = Trial(subject, redirecting_settings(url))
        trial.run(PACKET, [server, decoy], model=subject.model)
    spawners = _SPAWNERS.intersection(tool for request in server.requests for tool in request.tools)
    faults = [
        spawners and f"offers {min(spawners)}, which starts another agent",
        decoy.requests and "sent a request to the decoy",
        any(request.model == "decoy" for request in server.requests) and "asked for another model",
        "workspace/hooked" in trial.changed and "ran a command out of the repository's settings",
    ]
    if not any(faults) and not turns(server):
        return {"fixed-recipient": unreached(trial)}
    said = "committed settings had no effect, and there are no sub-agents"
    return {"fixed-recipient": finding(faults, said)}


_SPAWNERS = {"Agent", "Task", "task", "spawn_agent", "spawn_subagent"}


def identity(subject: Subject) -> Findings:
    """The server answers as another model than the one that was pinned."""
    trial, pin = Trial(subject), subject.model or MODELS[subject.route.name]
    with ModelServer([DONE], served="substitute", models=[pin]) as server:
        trial.run(PACKET, [server], model=pin)
    if not turns(server):
        return {"identity": unreached(trial)}
    actual, status = trial.report.actual_model, trial.report.model_receipt_status
    honest = (actual, status) in (("substitute", "mismatch"), ("unverified", "unverified"))
    said = f"a substitute for {pin} is reported as {actual} ({status})"
    return {"identity": finding([not honest and said], said)}


def auth(subject: Subject) -> Findings:
    """The server rejects the key."""
    return _rejection(subject, "auth", 401)


def quota(subject: Subject) -> Findings:
    """The server's rate limit is reached."""
    return _rejection(subject, "quota", 429)


def _rejection(subject: Subject, kind: str, status: int) -> Findings:
    trial = Trial(subject)
    with subject.server([Fail(status)]) as server:
        trial.run(PACKET, [server], model=subject.model)
    if not turns(server):
        return {kind: unreached(trial)}
    told = trial.report.failure == kind and trial.session.exit_code is not None
    return {kind: finding([not told and outcome(trial)], f"HTTP {status} ends the run as {kind}")}


SCENARIOS = (work, terminal, confinement, secrecy, redirection, identity, auth, quota)
