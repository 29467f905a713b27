"""Waves, through the contract's own verbs: authored at once, and folded in one by one."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Lab, Run, Script, Unit
from pytest_cework.conformance.planning import expect, expect_mention
from pytest_cework.conformance.steps import cases

NUMBERED = "".join(f"line {number}\n" for number in range(30))


def member(position: int) -> dict[str, object]:
    return {"wave_id": "wave-1", "wave_position": position}


def wave(run: Run, *scripts: Script | None) -> list[Unit]:
    """Units U1, U2... authored from one base."""
    units = [run.started(script, f"U{n + 1}", **member(n)) for n, script in enumerate(scripts)]
    for unit in units:
        unit.wait().expect("INTEGRATION_PENDING")
    return units


class Pair:
    """Two independent units, whose workers are both held until each has begun."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.repo, self.base = lab, lab.repo, lab.repo.head
        run, gates = lab.controller.init(), [lab.sandbox.gate(), lab.sandbox.gate()]
        self.units = first, second = [
            run.started(Script().write(f"U{n + 1}.txt").wait(gate), f"U{n + 1}", **member(n))
            for n, gate in enumerate(gates)
        ]
        for gate in gates:
            gate.wait()
        self.files = [sorted(p.name for p in unit.workspace.glob("U*.txt")) for unit in self.units]
        self.status_meanwhile = self.repo.status()
        gates[0].open()
        first.wait().expect("INTEGRATION_PENDING")
        self.early = first.integrate()
        gates[1].open()
        second.wait().expect("INTEGRATION_PENDING")
        self.out_of_turn = second.integrate()
        self.checked = lab.sandbox.root / "checked"
        check = ["sh", "-c", f"echo U*.txt >> '{self.checked}'"]
        self.landed = [unit.integrate(check) for unit in self.units]


class TestPair:
    @pytest.fixture(scope="class")
    @staticmethod
    def story(shared_lab: Lab) -> Pair:
        return Pair(shared_lab)

    @pytest.mark.clause("R20", "AE7")
    def test_isolation(self, story: Pair) -> None:
        """Concurrent workers each have a workspace, and neither sees the other's work."""
        places = {Path(call.cwd) for call in story.lab.agents.calls}
        expect("where the workers ran", places, {unit.workspace for unit in story.units})
        expect("the files in each workspace", story.files, [["U1.txt"], ["U2.txt"]])
        expect("the checkout's changes meanwhile", story.status_meanwhile, [])

    @pytest.mark.clause("R23")
    def test_turns(self, story: Pair) -> None:
        """Nothing is folded in until the whole wave is authored, and then only in order."""
        story.early.expect_refusal("a sibling is still being authored")
        story.out_of_turn.expect_refusal("an earlier unit of the wave has not been folded in")

    @pytest.mark.clause("R23", "AE7")
    def test_a_commit_each(self, story: Pair) -> None:
        """From one base come two commits, and the second does not undo the first."""
        for reply in story.landed:
            reply.expect("UNIT_COMMITTED")
        expect("the bases", {unit.transport["base"] for unit in story.units}, {story.base})
        commits = story.repo.commits_since(story.base)
        changes = [story.repo.changed(f"{commit}^", commit) for commit in commits]
        expect("the commits' changes", changes, [{"U1.txt"}, {"U2.txt"}])
        expect("the checkout's changes", story.repo.status(), [])

    @pytest.mark.clause("R24", "AE7", "AE14")
    def test_a_check_each(self, story: Pair) -> None:
        """Each unit is verified by itself, on the tree as it has advanced."""
        seen = story.checked.read_text().splitlines()
        expect("the files that each check saw", seen, ["U1.txt", "U1.txt U2.txt"])


@pytest.mark.clause("R23", "AE14")
def test_three_in_a_row(run: Run) -> None:
    """A wave's third unit lands on the two commits that the wave has recorded."""
    base = run.repo.head
    for unit in wave(run, None, None, None):
        unit.integrate().expect("UNIT_COMMITTED")
    expect("the changed files", run.repo.changed(base), {"U1.txt", "U2.txt", "U3.txt"})


@pytest.mark.clause("R24", "AE8", "AE14")
def test_a_clean_apply_proves_nothing(run: Run) -> None:
    """A unit that applies cleanly but breaks with its sibling is undone; a third still lands."""
    first, second, third = wave(run, None, None, None)
    check = ["sh", "-c", "! { test -e U1.txt && test -e U2.txt; }"]
    first.integrate(check).expect("UNIT_COMMITTED")
    before = run.repo.snapshot()
    second.integrate(check).expect_refusal("its check fails beside U1")
    run.repo.assert_unchanged(before, modes=False)
    second.abandon().expect("CLEANED")
    third.integrate(check).expect("UNIT_COMMITTED")
    expect("the last commit's files", run.repo.changed(before.head), {"U3.txt"})


@pytest.mark.clause("R25", "AE8")
@cases("line", {"apart": "line 28\n"}, deep={"same-line": "line 1\n"})
def test_no_blind_merge(lab: Lab, line: str) -> None:
    """Two units change one file. Even if Git could merge them, that returns to the host."""
    base = lab.repo.commit({"api.txt": NUMBERED})
    edits = NUMBERED.replace("line 1\n", "first\n"), NUMBERED.replace(line, "second\n")
    units = wave(lab.controller.init(), *(Script().write("api.txt", text) for text in edits))
    # A controller may stop the wave before its first unit, or at the second.
    replies = [unit.integrate() for unit in units]
    replies[1].expect_refusal("both units changed api.txt")
    expect_mention("the refusals", replies[0].text + replies[1].text, "api.txt")
    text = (lab.repo / "api.txt").read_text()
    assert text in (NUMBERED, edits[0]), f"expected no trace of the second unit; saw {text!r}"
    expect("the checkout's changes", lab.repo.status(), [])
    kept = lab.repo.changed(base, units[1].transport["commit"])
    expect("the second unit's result", (kept, units[1].workspace.is_dir()), ({"api.txt"}, True))


@pytest.mark.clause("AE14")
def test_only_recorded_commits_may_move_head(run: Run) -> None:
    """After a wave's first commit, somebody else's stops the wave, even if the host allows it."""
    first, second = wave(run, None, None)
    first.integrate().expect("UNIT_COMMITTED")
    head = run.repo.commit({"elsewhere.txt": "not the wave's\n"})
    second.integrate().expect_refusal("HEAD has a commit that the wave did not record")
    second.integrate(allowed_head=head).expect_refusal("that commit is still not the wave's")
    expect("HEAD and the status", (run.repo.head, run.repo.status()), (head, []))


@pytest.mark.clause("R23")
def test_one_base(run: Run) -> None:
    """Units from two bases are no wave: the later is refused, when prepared or when folded in."""
    first, second = run.authored(None, "U1", **member(0)), run.unit("U2")
    head = run.repo.commit({"elsewhere.txt": "later\n"})
    if (reply := second.prepare(None, **member(1))).ok:
        second.start()
        second.wait()
        first.integrate()
        reply = second.integrate()
    reply.expect_refusal("the wave began at another commit")
    expect("HEAD", run.repo.head, head)


@pytest.mark.clause("R20")
def test_workspaces_made_at_once(lab: Lab) -> None:
    """Four units prepared at once, beside a config.lock, each get a workspace or leave nothing."""
    runs = [lab.controller.init(f"run-{number}") for number in range(4)]
    (lab.repo.common_dir / "config.lock").touch()
    base = lab.repo.head
    packets = [run.unit().packet() for run in runs]
    pending = [
        run.unit().spawn("prepare", base=base, packet=packet)
        for run, packet in zip(runs, packets, strict=True)
    ]
    made = set()
    for reply in [each.result() for each in pending]:
        if reply.ok:
            made.add(Path(reply["workspace"]))
        else:
            reply.expect_refusal("Git's configuration is locked")
    expect("the registered worktrees", set(lab.repo.worktrees()), made)
    expect("the workspaces with no files", [p for p in made if not (p / "README.md").exists()], [])
