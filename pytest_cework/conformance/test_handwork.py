"""Nothing that a person or an earlier worker wrote in a workspace goes with a unit's commit."""

from __future__ import annotations

import os
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Repo, Script, Unit
from pytest_cework.conformance import awkward
from pytest_cework.conformance.crews import Crew, plan_of
from pytest_cework.conformance.planning import Host, expect, expect_mention
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

Edit = Callable[[Repo, Unit], object]


def typed(command: str) -> Edit:
    return lambda workspace, unit: shell(command)(workspace)


def edit_twice(workspace: Repo, unit: Unit) -> None:
    """The second edit is in place, of a dot file, and has an old time, as after ``cp -p``."""
    workspace.write("U2/work.txt", "a first edit\n")
    unit.terminalize()
    os.utime(workspace.write("U2/.gitkeep", "a second edit\n"), (1e9, 1e9))


EDITS: dict[str, tuple[Edit, list[str]]] = {
    "a file is deleted": (typed("rm U1.txt"), []),
    "an edit after one was taken up": (edit_twice, ["a first edit", "a second edit"]),
    "ignored files": (
        typed(f"mkdir build; echo my notes >build/notes; echo my settings {awkward.PLAIN} >.env"),
        ["my notes", "my settings"],
    ),
    "a draft that is only staged": (
        typed("echo my draft >U4.txt; git add U4.txt; echo my last word >U4.txt"),
        ["my draft", "my last word"],
    ),
    "commits that are left behind": (
        typed(
            "git add .; git commit -m Theirs; echo my detour >U5.txt; git commit -am One; "
            "git reset --hard HEAD^; echo my other way >U5.txt; git commit -am Two; "
            "git checkout HEAD^"
        ),
        ["my detour", "my other way"],
    ),
}
"""What a person does in a pinned workspace, and the texts that they write."""


@pytest.mark.clause("S2.4")
def test_a_persons_edits(lab: Lab, parts: Parts) -> None:
    """The workspace stays, or the commit has its files and the rest is somewhere reported."""
    names = [f"U{number}" for number in range(1, len(EDITS) + 1)]
    host = Host.routing(lab, plan_of(f"{name}.txt, {name}/" for name in names))
    scripts = [Script().write(f"{n}.txt").write(f"{n}/work.txt") for n in names]
    scripts[1] = scripts[1].write("U2/.gitkeep", "")
    crew = Crew(host, dict(zip(EDITS, scripts, strict=True)))
    crew.ended()
    lab.allow()
    for label, (edit, texts) in EDITS.items():
        unit = crew.units[label]
        workspace = Repo(lab.sandbox, unit.workspace)
        edit(workspace, unit)
        paths = [f"{unit.id}.txt", f"{unit.id}/work.txt", f"{unit.id}/.gitkeep"]
        left = [workspace.read(path) for path in paths]
        with parts.judge(label, "S2.4"):
            unit.integrate()
            if not workspace.path.exists():
                expect(f"the committed {paths}", [host.repo.read(path) for path in paths], left)
                unit.status()
                assert_survives(lab, *texts)


FAILURES = [
    Script()
    .append("README.md", "the first edit\n")
    .write("new/notes.txt", "the first notes\n")
    .write("build/findings", "the first findings\n")
    .write("login.txt", awkward.PLAIN)
    .fail("rate-limit"),
    Script().write("new/notes.txt", "the second notes\n").finish("blocked", "No database."),
    Script().write("U1.txt", "the third try\n").exit(3),
]


@pytest.mark.clause("S2.1", "S2.4", "R14.2", "R15.1", "R41.7")
def test_earlier_attempts(lab: Lab, parts: Parts) -> None:
    """Each failed attempt keeps its own record and log, and its files outlive the unit's commit."""
    host = Host.routing(lab)
    for number, script in enumerate([*FAILURES, Script().write("U1.txt")]):
        host.script("U1", Script().print(f"attempt {number} here\n") + script)
        reply = host.dispatch(use="codex", unit_id="U1", retry=number > 0).expect("AUTHORING")
        unit = host.handle(reply).unit()
        unit.wait()
    lab.allow()
    attempts = unit.status()["unit"]["attempts"]
    with parts.judge("how each ended", "R15.1"):
        states = [each["process_state"] for each in attempts]
        expect("the jobs' ends", states, ["failed", "done", "failed", "done"])
        for each, word in zip(attempts, ["429", "database", "code 3"], strict=False):
            expect_mention(each["attempt_id"], [each["failure_reason"], each["report"]], word)
    workspace = lab.sandbox.inside(attempts[2]["workspace"])
    (workspace / "U1.txt").write_text(f"mended by hand, with {awkward.PLAIN}\n")
    unit.integrate().expect("UNIT_COMMITTED")
    unit.status()
    with parts.judge("their logs", "R14.2"):
        for number, each in enumerate(attempts):
            log = lab.sandbox.inside(each["activity"]["log"])
            said = log.read_text() if log.exists() else ""
            expect_mention(f"the log of {each['attempt_id']}", said, f"attempt {number} here")
    with parts.judge("their files", "S2.1"):
        first = ("the first edit", "the first notes", "the first findings")
        assert_survives(lab, *first, "the second notes")
    with parts.judge("a person's edit of one", "S2.4"):
        assert_survives(lab, "mended by hand")
    with parts.judge("but no secret", "R41.7"):
        if breach := awkward.breach("a plain secret in a file", awkward.Traces(lab)):
            raise AssertionError(str(breach))
