"""What is in a workspace and in no commit outlives the unit's commit, and the run's cleanup."""

from __future__ import annotations

import itertools

import pytest

from pytest_cework import Labs, Repo, Script, Unit
from pytest_cework.conformance.folding import own_table
from pytest_cework.conformance.planning import expect, expect_notice, expect_stop
from pytest_cework.conformance.steps import assert_kept, failed
from pytest_cework.conformance.tables import Story
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

DETOUR = "echo my detour $n >>README.md; git commit -qam Detour; git checkout -q HEAD^"


class Units(Story):
    """Each row has a unit of its own, and abandons what it leaves."""

    def tell(self) -> None:
        super().tell()
        self.lab.allow()
        self.names = (f"U{number}" for number in itertools.count(1))

    def tidy(self) -> None:
        """The units' commits stay."""

    def type(self, unit: Unit, command: str) -> None:
        shell(command)(Repo(self.lab.sandbox, unit.workspace))

    def abandon(self, unit: Unit) -> None:
        """By the command that the controller offers, since an edit may have changed the name."""
        offer = unit.call("cleanup")["next"].split()
        unit.call("cleanup", *offer[offer.index("--abandon") :]).expect("CLEANED")
        expect("the workspaces that are left", self.repo.worktrees(), [])


def rescues_commits(story: Units) -> None:
    unit = story.run.authored(None, next(story.names))
    story.type(unit, f"for n in 1 2; do {DETOUR}; done")
    unit.integrate().expect("UNIT_COMMITTED")
    assert_survives(story.lab, "my detour 1", "my detour 2")


def is_kept(story: Units, row: tuple[str, str]) -> None:
    """The person writes before the fold-in, or during its check."""
    unit = story.run.authored(Script().append("README.md"), next(story.names))
    story.type(unit, row[0])
    reply = unit.integrate(["sh", "-c", f'cd "$0"; {row[1]}', str(unit.workspace)])
    expect_notice(reply.expect("UNIT_COMMITTED"), "kept", str(unit.workspace))
    assert_kept(unit)
    unit.abandon().expect("CLEANED")


def keeps_earlier_attempts(story: Units) -> None:
    name = next(story.names)
    crashing = Script().write("half.txt", "half done").write("build/log", "its findings")
    folders = ["coverage", "dist", "out", "target", "tmp", "vendor"]
    for folder in folders:
        crashing = crashing.write(f"{folder}/mine", f"its work in {folder}")
    first = story.run.started(crashing.sh("head -c 9000000 /dev/zero >core").exit(1), name)
    first.wait().expect("BLOCKED")
    second = story.run.started(Script().exit(1), name, attempt_id="attempt-2")
    second.wait().expect("BLOCKED")
    story.type(second, "echo my own try >>README.md")
    done = Script().append("README.md").write("build/notes", "its notes")
    last = story.run.authored(done, name, attempt_id="attempt-3")
    last.integrate().expect("UNIT_COMMITTED")
    story.run.resume()
    last.call("cleanup")
    story.run.call("cleanup")
    assert_survives(story.lab, "half done", "its findings", "my own try", "its notes")
    assert_survives(story.lab, *(f"its work in {folder}" for folder in folders))
    expect("the workspaces that are left", story.repo.worktrees(), [second.workspace])
    story.abandon(last)


def keeps_a_failed_unit(story: Units) -> None:
    """It is neither the run's first unit nor its last."""
    unit, later = failed(story.run, next(story.names)), story.run.unit(next(story.names))
    later.prepare().expect("PREPARED")
    later.reap().expect("REAPED")
    later.call("cleanup", abandon=True, expect_job=later.status().values("job_id")[0])
    story.run.call("cleanup").expect_refusal("nobody has abandoned the failed unit's work")
    assert (unit.workspace / "partial.txt").exists(), "expected its files to stay; they went"
    unit.abandon().expect("CLEANED")


def needs_its_new_name(story: Units) -> None:
    unit = story.run.authored(None, next(story.names))
    story.type(unit, "echo my mend >>README.md")
    unit.abandon().expect_refusal("that name is of the result without the edit")
    assert_survives(story.lab, "my mend")
    story.abandon(unit)


def moves_whole(story: Units) -> None:
    gate, root = story.lab.sandbox.gate(), story.lab.sandbox.root / "elsewhere"
    unit = story.run.started(Script().wait(gate).write("late.txt", "late work"), next(story.names))
    gate.wait()
    expect_stop(story.run.call("resume", move_to=root), "job-running")
    gate.open()
    unit.wait().expect("INTEGRATION_PENDING")
    story.run.call("resume", move_to=root).expect("RESUMED")
    files = [Repo(story.lab.sandbox, each).read("late.txt") for each in story.repo.worktrees()]
    expect("the work in the registered workspaces", files, [b"late work"])
    story.abandon(unit)


def forgets_one_run(story: Units) -> None:
    other = story.lab.controller.init(f"{story.run.id}0")
    story.run.call("cleanup").expect("CLEANED")
    story.is_spent = True
    runs = [path.parent.name for path in story.lab.sandbox.root.rglob("manifest.json")]
    expect("the runs that are on record", set(runs), {other.id})


HANDWORK = {
    "a draft in the index alone": (
        "cp README.md t; echo mine >README.md; git add README.md; mv t README.md",
        ":",
    ),
    "an ignored file": ("mkdir build; echo mine >build/notes", ":"),
    "an edit during the check": (":", "echo mine >>run.sh"),
}


@pytest.mark.clause("R18.1", "R18.3", "R18.6", "S2.1", "S2.4")
def test_kept_work(cework_labs: Labs, parts: Parts) -> None:
    """Nothing that a worker or a person wrote is gone, unless it was abandoned by name."""
    with own_table(cework_labs, parts, Units) as table:
        table.row("commits that were left behind", rescues_commits, "S2.4")
        table.rows(HANDWORK, is_kept, "S2.4")
        table.row("earlier attempts", keeps_earlier_attempts, "S2.1")
        table.row("a failed unit, at the run's cleanup", keeps_a_failed_unit, "R18.1")
        table.row("the name from before an edit", needs_its_new_name, "R18.3")
        table.row("a move of the run", moves_whole, "R18.1")
        table.row("control", forgets_one_run, "R18.1", "R18.6")
