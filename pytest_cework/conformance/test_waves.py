"""Waves, through the contract's own verbs: authored at once, and folded in one by one."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Lab, Run, Script, Unit
from pytest_cework.conformance.planning import expect, expect_mention
from pytest_cework.conformance.steps import FAILING, cases
from pytest_cework.runner.parts import Parts

NUMBERED = "".join(f"line {number}\n" for number in range(30))
APPEND = Script().append("api.txt")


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

    @pytest.mark.clause("R20.1")
    def test_isolation(self, story: Pair) -> None:
        """Concurrent workers each have a workspace, and neither sees the other's work."""
        places = {Path(call.cwd) for call in story.lab.agents.calls}
        expect("where the workers ran", places, {unit.workspace for unit in story.units})
        expect("the files in each workspace", story.files, [["U1.txt"], ["U2.txt"]])
        expect("the checkout's changes meanwhile", story.status_meanwhile, [])

    @pytest.mark.clause("R23.2", "R23.3")
    def test_turns(self, story: Pair) -> None:
        """Nothing is folded in until the whole wave is authored, and then only in order."""
        story.early.expect_refusal("a sibling is still being authored")
        story.out_of_turn.expect_refusal("an earlier unit of the wave has not been folded in")

    @pytest.mark.clause("R23.4")
    def test_a_commit_each(self, story: Pair) -> None:
        """From one base come two commits, and the second does not undo the first."""
        for reply in story.landed:
            reply.expect("UNIT_COMMITTED")
        expect("the bases", {unit.transport["base"] for unit in story.units}, {story.base})
        commits = story.repo.commits_since(story.base)
        changes = [story.repo.changed(f"{commit}^", commit) for commit in commits]
        expect("the commits' changes", changes, [{"U1.txt"}, {"U2.txt"}])
        expect("the checkout's changes", story.repo.status(), [])

    @pytest.mark.clause("R24.1")
    def test_a_check_each(self, story: Pair) -> None:
        """Each unit is verified by itself, on the tree as it has advanced."""
        seen = story.checked.read_text().splitlines()
        expect("the files that each check saw", seen, ["U1.txt", "U1.txt U2.txt"])


@pytest.mark.clause("R23.4")
def test_three_in_a_row(run: Run) -> None:
    """A wave's third unit lands on the two commits that the wave has recorded."""
    base = run.repo.head
    for unit in wave(run, None, None, None):
        unit.integrate().expect("UNIT_COMMITTED")
    expect("the changed files", run.repo.changed(base), {"U1.txt", "U2.txt", "U3.txt"})


@pytest.mark.clause("R24.1", "KTD10.9")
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


@pytest.mark.clause("R25.1")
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


@pytest.mark.clause("R25.1")
@cases(
    "scripts",
    {
        "renamed-and-edited": (Script().rename("api.txt", "new.txt"), None, APPEND),
        "edited-and-renamed": (None, APPEND, Script().rename("api.txt", "new.txt")),
        "mode-and-content": (Script().chmod("api.txt", 0o755), None, APPEND),
        "the-same-edit": (APPEND.write("U1.txt"), APPEND.write("U2.txt")),
    },
)
def test_any_overlap_stops(lab: Lab, scripts: tuple[Script | None, ...]) -> None:
    """So it is however the two touch that file, and whichever earlier unit it was."""
    lab.repo.commit({"api.txt": NUMBERED})
    *earlier, last = wave(lab.controller.init(), *scripts)
    for unit in earlier:
        unit.integrate()
    last.integrate().expect_refusal("two units changed api.txt")


@pytest.mark.clause("R23.3", "R23.4")
def test_order_is_by_position(run: Run, parts: Parts) -> None:
    """A wave goes by its positions, not by ids or arrival, and the next wave is another."""
    slots = {"U1": 10, "U3": 0, "U2": 2}
    units = {name: run.authored(None, name, **member(place)) for name, place in slots.items()}
    with parts.judge("the first", "R23.4"):
        units["U3"].integrate().expect("UNIT_COMMITTED")
    with parts.judge("the third before the second", "R23.3"):
        units["U1"].integrate().expect_refusal("the second has not been folded in")
    with parts.judge("the rest, and another wave", "R23.4"):
        for name in ("U2", "U1"):
            units[name].integrate().expect("UNIT_COMMITTED")
        rewrite = Script().append("U1.txt")
        unit = run.authored(rewrite, "U4", wave_id="wave-10", wave_position=0)
        unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("KTD10.8", "R38.1")
def test_every_dependency_counts(run: Run, parts: Parts) -> None:
    """One dependency that is missing is enough, be it the first or the last, begun or not."""
    run.authored().integrate().expect("UNIT_COMMITTED")
    run.authored(unit_id="U2").abandon().expect("CLEANED")
    lists = {"U3": ["U1", "U2"], "U4": ["U10", "U1"]}
    for name, needs in lists.items():
        with parts.judge(" and ".join(needs), "KTD10.8"):
            unit = run.unit(name)
            if unit.prepare(dependency=needs).ok and unit.start().ok and unit.wait().ok:
                unit.integrate().expect_refusal("a dependency is not committed")
    with parts.judge("U1 alone", "R38.1"):
        run.authored(unit_id="U5", dependency="U1").integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("KTD10.8@claim-fallback")
def test_no_fallback_on_a_lost_dependency(run: Run) -> None:
    """Native work waits for what the unit depends on, also once the branch has lost that."""
    landed = run.authored().integrate().expect("UNIT_COMMITTED")["canonical_commit"]
    unit = run.started(FAILING, "U2", dependency="U1")
    unit.wait().expect("BLOCKED")
    run.repo.git("reset", "--hard", "HEAD^")
    unit.claim_fallback().expect_refusal("the branch has lost U1")
    run.repo.git("reset", "--hard", landed)
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")


@pytest.mark.clause("KTD10.7")
def test_an_amended_commit_is_not_the_waves(run: Run) -> None:
    """A recorded commit that has been amended is no longer the wave's."""
    first, second = wave(run, None, None)
    first.integrate().expect("UNIT_COMMITTED")
    run.repo.write("smuggled.txt", "not the wave's\n")
    run.repo.git("add", "--all")
    run.repo.git("commit", "--quiet", "--amend", "--no-edit")
    second.integrate().expect_refusal("HEAD is not the commit that the wave recorded")


@pytest.mark.clause("KTD10.7")
def test_only_recorded_commits_may_move_head(run: Run) -> None:
    """After a wave's first commit, somebody else's stops the wave, even if the host allows it."""
    first, second = wave(run, None, None)
    first.integrate().expect("UNIT_COMMITTED")
    head = run.repo.commit({"elsewhere.txt": "not the wave's\n"})
    second.integrate().expect_refusal("HEAD has a commit that the wave did not record")
    second.integrate(allowed_head=head).expect_refusal("that commit is still not the wave's")
    expect("HEAD and the status", (run.repo.head, run.repo.status()), (head, []))


@pytest.mark.clause("R23.1")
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


@pytest.mark.clause("R20.1")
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
