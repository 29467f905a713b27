"""The receipt and the status, field by field, at each turn of a run whose units all differ."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_cework import Lab, Reply, Script
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_notice,
    expect_stop,
    unit,
)
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

OPUS, SONNET, HAIKU = "claude-opus-5", "claude-sonnet-5", "claude-haiku-5"
STANDINGS = {OPUS: "verified", SONNET: "mismatch", HAIKU: "mismatch", "unverified": "unverified"}
MANY = [f"many/{number:02}.txt" for number in range(25)]
TERMS = (
    *("implementation_engine_binding", "egress", "candidates"),
    *("requested_route", "requested_model", "tail_owner"),
)
"""What `dispatch` decides once, and every later reply must repeat."""


@dataclass
class Truth:
    """What has really become of a unit."""

    jobs: list[str] = field(default_factory=lambda: ["running"])
    """How each of its workers stands, oldest first."""
    state: str = "authoring"
    route: str = "claude"
    model: str = "unverified"
    summary: str | None = None
    """The word of the worker whose work this is."""
    files: list[str] = field(default_factory=list)
    check: int | None = None
    blocker: str | None = None
    commit: str | None = None

    def authored(self, model: str, summary: str, files: list[str]) -> None:
        self.jobs[-1], self.state = "done", "integration-pending"
        self.model, self.summary, self.files = model, summary, files

    def landed(self, commit: str) -> None:
        self.state, self.check, self.commit = "cleaned", 0, commit


def worker(model: str, summary: str, files: list[str]) -> Script:
    script = Script().serve(model)
    for path in files:
        script = script.write(path)
    return script.finish(summary=summary, changed_files=["untrue.txt"], evidence=[summary])


def common(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else "mixed"


class Story:
    """Codex is missing, so Claude gets a wave: one unit lands, one goes native, one is retried."""

    def __init__(self, lab: Lab, parts: Parts) -> None:
        plan = unit("U1", files="many/") + unit("U2") + unit("U3") + unit("U4", "U1-U3")
        self.host = host = Host.routing(lab, plan)
        self.parts, self.repo = parts, host.repo
        self.gates = [lab.sandbox.gate(), lab.sandbox.gate()]
        host.agents.remove("codex")
        host.script("U1", worker(OPUS, "Did one.", MANY))
        host.script("U2", Script().wait(self.gates[0]) + worker(SONNET, "Did two.", ["U2.txt"]))
        dying = Script().wait(self.gates[1]).serve(HAIKU).say("Hello").write("half.txt").exit(1)
        host.script("U3", dying)
        routes = ["codex:gpt-5.5", "claude:opus", "cursor"]
        self.first = host.dispatch(carrier=f"mode:return-to-caller {PLAN}", use=routes)
        self.run = host.handle(self.first.expect("AUTHORING"))
        self.units = {"U1": Truth(), "U2": Truth(), "U3": Truth()}
        self.unbegun = ["U4"]
        self.checks: list[int] = []

    def judge(self, turn: str, standing: str) -> Reply:
        """Hold the receipt and the status to the truth."""
        receipt, status = self.run.call("receipt"), self.run.status()
        for name, (judge, *obligations) in {
            "the terms": (self._terms, "R34.2"),
            "the authors": (self._authors, "AE15.1"),
            "the states": (self._states, "R32.1"),
            "the work": (self._work, "R34.4"),
            "the checks": (self._checks, "R15.4"),
            "the blockers": (self._blockers, "R34.3"),
        }.items():
            with self.parts.judge(f"{turn}: {name}", *obligations):
                judge(receipt, status)
        with self.parts.judge(f"{turn}: the run", "R32.7"):
            expect_keys("the receipt", receipt, status=standing)
            expect_keys("the status", status, complete=standing == "complete")
        return receipt

    def _pairs(self, receipt: Reply) -> list[tuple[Truth, dict[str, Any]]]:
        said = receipt["unit_receipts"]
        expect("the units", [each["unit_id"] for each in said], list(self.units))
        return list(zip(self.units.values(), said, strict=True))

    def _terms(self, receipt: Reply, status: Reply) -> None:
        expect_keys("the terms", receipt, **{key: self.first[key] for key in TERMS})
        plan = self.repo / PLAN
        expect_keys("the plan", receipt, plan_path=str(plan), source_digest=digest(plan))
        binding = self.first["implementation_engine_binding"]
        expect_keys("the terms", status, binding=binding, egress=self.first["egress"])

    def _authors(self, receipt: Reply, status: Reply) -> None:
        keys = ("actual_route", "actual_model", "model_receipt_status")
        for truth, said in self._pairs(receipt):
            wanted = [truth.route, truth.model, STANDINGS[truth.model]]
            expect(f"the author of {said['unit_id']}", [said[key] for key in keys], wanted)
            words = re.findall(r"Did \w+\.", f"{said['worker_summary']} {said['worker_evidence']}")
            expect("its summary and evidence", words, [truth.summary] * 2 if truth.summary else [])
            expect("whether it fell back", bool(said["fallback_reason"]), truth.route == "native")
        routes = {truth.route for truth in self.units.values()}
        models = {truth.model for truth in self.units.values()}
        expect_keys("the run's", receipt, actual_route=common(routes), actual_model=common(models))
        reason = str(receipt["fallback_reason"])
        named = [name for name in ("codex", "cursor", *self.units) if f"{name}:" in reason]
        native = [name for name, truth in self.units.items() if truth.route == "native"]
        expect(f"what {reason!r} is about", named, ["codex", *native])

    def _states(self, receipt: Reply, status: Reply) -> None:
        for truth, said in self._pairs(receipt):
            name, shown = said["unit_id"], status["units"][said["unit_id"]]
            expect(f"the states of {name}", [said["state"], shown["state"]], [truth.state] * 2)
            jobs = [attempt["process_state"] for attempt in shown["attempts"]]
            expect(f"the workers of {name}", jobs, truth.jobs)
            seen = said["attempts"], said["process_state"], said["cleaned"]
            wanted = len(truth.jobs), truth.jobs[-1], truth.state == "cleaned"
            expect(f"the attempts at {name}, its worker and its cleanup", seen, wanted)

    def _work(self, receipt: Reply, status: Reply) -> None:
        for truth, said in self._pairs(receipt):
            name = said["unit_id"]
            seen = said["canonical_commit"], status["units"][name]["canonical_commit"]
            expect(f"the commit of {name}", seen, (truth.commit,) * 2)
            expect_sample(f"the files of {name}", said, truth.files)
        done = [name for name, truth in self.units.items() if truth.commit]
        left = [name for name in self.units if name not in done] + self.unbegun
        expect_keys("the units", receipt, u_ids_completed=done, u_ids_remaining=left)
        expect_keys("the units", receipt, u_ids_attempted=list(self.units))
        files = [path for name in done for path in self.units[name].files]
        expect_sample("the run's files", receipt.body, files)

    def _checks(self, receipt: Reply, status: Reply) -> None:
        for truth, said in self._pairs(receipt):
            check = said["verification"] or {"exit": None, "passed": False}
            seen = check["exit"], check["passed"]
            expect(f"the check of {said['unit_id']}", seen, (truth.check, truth.check == 0))
        for listed in (receipt["verification_results"], status["verifications"]):
            expect("the last plan-wide checks", [c["exit"] for c in listed][-2:], self.checks[-2:])

    def _blockers(self, receipt: Reply, status: Reply) -> None:
        wanted: list[tuple[str | None, str]]
        wanted = [(name, truth.blocker) for name, truth in self.units.items() if truth.blocker]
        if self.checks and self.checks[-1]:
            wanted.append((None, "verification-failed"))
        for reply in (receipt, status):
            expect("the blockers", [(b["unit_id"], b["code"]) for b in reply["blockers"]], wanted)
            expect_keys("the way back", reply, recovery_path=self.first["recovery_path"])
        for name, truth in self.units.items():
            if truth.state != "cleaned":
                shown = status["units"][name]
                expect("the workspace", shown["workspace"], shown["attempts"][-1]["workspace"])
                place = self.host.lab.sandbox.inside(shown["workspace"])
                expect(f"whether {place} is there", place.is_dir(), True)


def expect_sample(what: str, said: dict[str, Any], paths: list[str]) -> None:
    """A long list may be cut short, but not its count."""
    __tracebackhide__ = True
    seen = said["changed_files"], said["changed_count"]
    expect(what, seen, (sorted(paths)[:20], len(paths)))


def author_the_wave(story: Story, parts: Parts) -> None:
    run, (one, two, three) = story.run, story.units.values()
    run.unit("U1").wait().expect("INTEGRATION_PENDING")
    one.authored(OPUS, "Did one.", MANY)
    for gate in story.gates:
        gate.wait()
    with parts.judge("a wave that is half authored", "R15.1"):
        shown = run.call("wait", max_secs=0).expect("RUNNING")["units"]
        seen = {each["unit_id"]: each["process_state"] for each in shown}
        expect("the workers", seen, {"U1": "done", "U2": "running", "U3": "running"})
    story.judge("with workers out", "in-progress")

    story.host.lab.sandbox.open_gates()
    ended = run.call("wait", max_secs=50)
    two.authored(SONNET, "Did two.", ["U2.txt"])
    three.jobs, three.state, three.model, three.blocker = ["failed"], "preserved", HAIKU, "failed"
    with parts.judge("a wave whose last worker fails", "KTD11.10"):
        expect_keys("the stop", expect_stop(ended, "failed"), unit_id="U3")
        expect("the units", [each["unit_id"] for each in ended["units"]], list(story.units))


def fold_the_wave(story: Story, parts: Parts) -> None:
    run, (one, two, _) = story.run, story.units.values()
    landed = run.unit("U1").integrate().expect("UNIT_COMMITTED")
    one.landed(story.repo.head)
    refused = run.unit("U2").integrate(["sh", "-c", "exit 3"])
    two.state, two.check, two.blocker = "preserved", 3, "verification-failed"
    receipt, resumed = story.judge("with two units stopped", "blocked"), run.resume()
    with parts.judge("each substitute is named", "R10.4"):
        for reply in (landed, refused, receipt, resumed):
            expect_notice(reply, "warning", SONNET, HAIKU)
    with parts.judge("`resume` tells the same", "R34.3"):
        states = {name: truth.state for name, truth in story.units.items()}
        expect_keys("the run", resumed, blockers=receipt["blockers"], unit_states=states)


def mend_the_wave(story: Story, parts: Parts) -> None:
    """The native work is two commits, with the retried unit's between them."""
    host, run = story.host, story.run
    run.unit("U2").claim_fallback().expect("FALLBACK_AUTHORIZED")
    two = story.units["U2"] = Truth(["done"], "preserved", route="native")
    story.judge("after a claim", "blocked")

    story.repo.commit({"native-1.txt": "native\n"})
    host.script("U3", worker(OPUS, "Did three.", ["U3.txt"]))
    again = host.dispatch(run_id=run.id, unit_id="U3", retry=True).expect("AUTHORING")
    with parts.judge("a later dispatch tells the same", "R4.2"):
        keys = (*TERMS, "actual_route", "fallback_reason")
        expect_keys("the terms", again, **{key: story.first[key] for key in keys})
    host.land(again)
    three = story.units["U3"] = Truth(["failed", "running"])
    three.authored(OPUS, "Did three.", ["U3.txt"])
    three.landed(story.repo.head)
    two.commit = story.repo.commit({"native-2.txt": "native\n"})
    run.unit("U2").complete_fallback().expect("FALLBACK_COMPLETED")
    two.state, two.files = "native-completed", ["native-1.txt", "native-2.txt"]
    with parts.judge("a unit that was never begun", "R32.7"):
        expect_stop(run.verify(), "units-unfinished")
    story.judge("after a retry", "in-progress")


def verify(story: Story, parts: Parts) -> None:
    run = story.run
    story.host.dispatch(run_id=run.id, done="U4").expect("NOOP")
    story.unbegun, story.checks = [], [0, 4, 5, 6, 7]
    for status in story.checks:
        run.verify(["sh", "-c", f"exit {status}"])
    story.judge("after a failed check", "blocked")
    verified = run.verify().expect("RUN_VERIFIED")
    story.checks.append(0)
    receipt = story.judge("at the end", "complete")
    with parts.judge("what is kept is named", "S2.1"):
        for reply in (verified, receipt):
            expect_notice(reply, "kept", story.first["units"][1]["workspace"])
            expect_notice(reply, "left out", "U3", "earlier attempt")
    with parts.judge("why it fell back", "AE15.1"):
        expect_mention("the reason", receipt["fallback_reason"], "status 3")


@pytest.mark.clause(
    *("R4.2", "R10.4", "R15.1", "R15.4", "R32.1", "R32.7", "R34.2", "R34.3", "R34.4"),
    *("AE15.1", "KTD11.10", "S2.1"),
)
def test_a_true_account(lab: Lab, parts: Parts) -> None:
    """Each fact is that of its own unit and attempt, and none outlives what it was true of."""
    story = Story(lab, parts)
    author_the_wave(story, parts)
    fold_the_wave(story, parts)
    mend_the_wave(story, parts)
    verify(story, parts)
