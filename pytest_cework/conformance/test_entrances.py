"""One unit through each entrance, in a story where every fact differs from every other."""

from __future__ import annotations

import shlex

import pytest

from pytest_cework import Lab, Run, Script
from pytest_cework.conformance.planning import (
    BRIEF,
    ENTRANCES,
    Host,
    carrier,
    expect,
    expect_keys,
    expect_mention,
    expect_silence,
    expect_stop,
    unit,
)
from pytest_cework.conformance.steps import affirmations
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

ROUTE, MODEL, FIRST_CHOICE = "grok-cursor", "cursor-grok-4.7", "codex:gpt-5.5"
RESTRICTIONS = ['add no "d\u00e9pendance" [x]', "no-network", "spare ci-7f3a"]
SOURCES = {"brief": "standing-instruction", "carrier": 'nightly "lfg" 91c2'}


class Story:
    """Codex is asked for first and is missing, so Grok does the work, through Cursor."""

    def __init__(self, lab: Lab, entrance: str) -> None:
        self.host = host = Host.routing(lab)
        self.entrance, self.source = entrance, SOURCES.get(entrance, "current-task")
        self.unit_id, self.file = "U1", "U1.txt"
        if entrance == "brief":
            self.unit_id, self.file = "P1", "hooks/sender.py"
        else:
            host.repo.write(PLAN, unit("U1") + "Edited.\n")
        host.agents.remove("codex")
        host.configure("prefer", "claude:haiku")
        write_receipt(lab.sandbox.home, ROUTE, enforced=["no-network"])
        gate = lab.sandbox.gate()
        host.agents.script(Script().wait(gate).write(self.file).serve(None))
        said, said_first = lab.sandbox.private / "stderr", lab.sandbox.private / "stderr-first"
        said_first.touch()
        host.repo.hook("pre-commit", ["cp", said, said_first])

        redirect = f'exec "$@" 2>{shlex.quote(str(said))}'
        with host.controller.wrapped(lambda argv: ["sh", "-c", redirect, "sh", *argv]):
            verb, *arguments = ("run", PLAN) if entrance == "run" else ("dispatch",)
            pending = host.controller.spawn(verb, *arguments, **self._options())
        if entrance != "run":
            pending.result().expect("AUTHORING")
        gate.wait(unless=pending.process if entrance == "run" else None)
        self.reply = pending.kill() if entrance == "run" else pending.result()
        self.said, self.said_before_checkpoint = said.read_text(), said_first.read_text()
        (manifest,) = lab.sandbox.runs.glob("*/manifest.json")
        self.run = Run(host.controller, manifest.parent.name, host.repo)
        self.on_disk, self.status = manifest.read_bytes(), self.run.status()
        self.base = host.repo.head
        gate.open()
        self.pinned = self.run.unit(self.unit_id).wait().expect("INTEGRATION_PENDING")

    def _options(self) -> dict[str, object]:
        wanted = [FIRST_CHOICE, f"cursor:{MODEL}"]
        options: dict[str, dict[str, object]] = {
            "dispatch": {"plan": PLAN, "only": wanted, "standing_use": "claude"},
            "brief": {"brief": self.host.private("brief.md", BRIEF), "standing_only": wanted},
            "carrier": {"carrier": carrier("grok", "require", MODEL, source=self.source)},
            "run": {"only": wanted, "verify": "true", "json": True},
        }
        return options[self.entrance] | {"restrict": RESTRICTIONS}

    @property
    def binding(self) -> dict[str, str]:
        return {"mode": "require", "target": "grok", "model": MODEL, "source": self.source}


def expect_disclosure(text: str, source: str) -> None:
    __tracebackhide__ = True
    expect_mention("the disclosure", text, ROUTE, MODEL, source, *RESTRICTIONS)
    expect_mention("the disclosure", text, "xAI", "packet", "repository")
    rest = text.replace(ROUTE, "").replace(MODEL, "")
    expect_mention("the disclosure", rest, "through cursor", "cooperative")
    claims = affirmations(text, "sandbox|ci-7f3a")
    expect("what the disclosure promises", claims, [])


def judge_sanction(story: Story, parts: Parts) -> None:
    at = story.entrance
    with parts.judge("the binding", f"R8.1@{at}"):
        expect("the recorded binding", story.status["binding"], story.binding)
    with parts.judge("the record", f"R42.1@{at}"):
        egress = story.status["egress"]
        keys = ("sanction_source", "route", "intermediaries", "restrictions", "cooperative")
        wanted = [story.source, ROUTE, ["cursor"], RESTRICTIONS, RESTRICTIONS[::2]]
        expect(f"the sanction's {', '.join(keys)}", [egress.get(key) for key in keys], wanted)
        expect_mention("the material", egress.get("exposed_material"), "packet", "repository")
        expect_mention("the recipients", egress.get("recipients"), "Cursor", "xAI")
        expect_mention("the run's files", story.on_disk, ROUTE, "ci-7f3a", "no-network")
    with parts.judge("the disclosure", f"R42.2@{at}"):
        expect_disclosure(story.said, story.source)
        if at != "run":
            expect_disclosure(story.reply["disclosure"], story.source)
    call = story.host.agents.calls[0]
    with parts.judge("the recipient", "R2.4@run" if at == "run" else "R2.4@dispatch"):
        expect("the CLI", call.cli, "cursor-agent")
        expect_mention("its arguments", call.argv, MODEL)
    with parts.judge("the worker is told", "R42.4"):
        expect_mention("the packet", call.prompt, *RESTRICTIONS)
    with parts.judge("the worker is not told who asked", "R7.2"):
        expect_silence("the packet", call.prompt, story.source, "91c2", MODEL, "return-to-caller")


def judge_checkpoint(story: Story, parts: Parts) -> None:
    repo, first = story.host.repo, story.host.base
    with parts.judge(
        "the checkpoint", "R39.1@run" if story.entrance == "run" else "R39.1@dispatch"
    ):
        seen = (
            len(repo.commits_since(first)),
            repo.changed(first),
            story.pinned["transport"]["base"],
        )
        expect("the commits, their files and the base", seen, (1, {PLAN}, story.base))
        expect("the plan", repo.read(PLAN), (unit("U1") + "Edited.\n").encode())
    with parts.judge("the checkpoint is announced first", "R39.2"):
        expect_mention("what was said before it", story.said_before_checkpoint, "plan", "commit")
        expect_keys("the record", story.status, plan_checkpoint=story.base)


def judge_lock(story: Story, parts: Parts) -> None:
    host, at, ours = story.host, story.entrance, f"grok:{MODEL}"
    changes: dict[str, tuple[str, dict[str, object]]] = {"another route": ("claude", {})}
    if at in ("dispatch", "run"):
        changes["another model"] = (f"{ours}-fast", {})
        changes["its intermediary excluded"] = (ours, {"exclude": "cursor"})
        changes["a further restriction"] = (ours, {"restrict": ["no-network", "git-confinement"]})
    for name, (route, options) in changes.items():
        with parts.judge(name, f"R11.1@{at}"):
            expect_stop(host.enter(at, route, **options), "recipient-locked")
            expect("the workers and HEAD", (len(host.sent), host.repo.head), (1, story.base))


def judge_receipt(story: Story, parts: Parts) -> None:
    host, run, is_called = story.host, story.run, story.entrance == "carrier"
    if story.entrance == "run":
        receipt = host.run(use=None, run_id=run.id).expect("RUN_VERIFIED")
    else:
        host.land(host.dispatch(run_id=run.id)).verify().expect("RUN_VERIFIED")
        receipt = run.call("receipt")
    route, model = (ROUTE, MODEL) if is_called else FIRST_CHOICE.split(":")
    with parts.judge("the routes", "R34.2", "R4.2"):
        expect_keys("the request", receipt, requested_route=route, requested_model=model)
        expect_keys("the author", receipt, actual_route=ROUTE, actual_model="unverified")
        expect_keys("the binding", receipt, implementation_engine_binding=story.binding)
        expect("whether it names Codex", "codex" in str(receipt["fallback_reason"]), not is_called)
    with parts.judge("the work", "R34.4"):
        expect_keys(
            "the work", receipt, u_ids_completed=[story.unit_id], changed_files=[story.file]
        )
        expect("the commits", receipt.values("canonical_commit"), [host.repo.head])
        checkpoint = None if story.entrance == "brief" else story.base
        expect_keys("the run", receipt, status="complete", plan_checkpoint=checkpoint)
    with parts.judge("the tail", tail_of(story.entrance)):
        owner = "caller" if is_called else "ce-work"
        expect_keys("the tail", receipt, tail_owner=owner, standalone_shipping_skipped=is_called)
    with parts.judge("one worker, and no other", "R32.2"):
        expect("the units sent", host.sent, [story.unit_id])


def tail_of(entrance: str) -> str:
    return {"carrier": "R1.2", "run": "R1.1@run"}.get(entrance, "R1.1@dispatch")


def judged_at(entrance: str) -> pytest.MarkDecorator:
    verb = "run" if entrance == "run" else "dispatch"
    names = [f"{name}@{entrance}" for name in ("R8.1", "R11.1", "R42.1", "R42.2")]
    names += [f"R2.4@{verb}", tail_of(entrance)]
    if entrance != "brief":
        names += [f"R39.1@{verb}", "R39.2"]
    return pytest.mark.clause(*names, "R4.2", "R7.2", "R32.2", "R34.2", "R34.4", "R42.4")


@pytest.mark.parametrize("entrance", [pytest.param(e, marks=judged_at(e)) for e in ENTRANCES])
def test_entrance(lab: Lab, parts: Parts, entrance: str) -> None:
    """The sanction is disclosed and recorded whole, then holds, and the receipt agrees with it."""
    story = Story(lab, entrance)
    judge_sanction(story, parts)
    if entrance != "brief":
        judge_checkpoint(story, parts)
    judge_lock(story, parts)
    judge_receipt(story, parts)


@pytest.mark.clause("R42.2@route", "R11.10")
def test_a_preview(lab: Lab, parts: Parts) -> None:
    """`route` and a dry run disclose the whole sanction, and neither send nor commit anything."""
    host = Host.routing(lab)
    write_receipt(lab.sandbox.home, ROUTE, enforced=["no-network"])
    host.repo.write(PLAN, unit("U1") + "Edited.\n")
    options: dict[str, object] = {"use": f"cursor:{MODEL}", "restrict": RESTRICTIONS}
    routed, dry = host.route(**options), host.run(dry_run=True, **options)
    with parts.judge("the disclosure", "R42.2@route"):
        for text in (routed["disclosure"], dry.stderr):
            expect_disclosure(text, "current-task")
    with parts.judge("no effect", "R11.10"):
        host.expect_no_trace()
