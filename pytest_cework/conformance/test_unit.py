"""One unit from `init` to `verify-run`, with a worker that changes files in every way."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Lab, Labs, Repo, Script
from pytest_cework.conformance import plain
from pytest_cework.conformance.steps import BINARY, EVERY_CHANGE, affirmations, orders_to_commit
from pytest_cework.harness.snapshot import Entry, describe, stored
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold

FILE, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000

RESULT = {
    "lib/first.py": Entry(FILE, b"FIRST = 1\n"),
    "src/util.py": None,
    "src/maths.py": Entry(FILE, b"def double(n):\n    return 2 * n\n"),
    "src/app.py": Entry(FILE, b"VALUE = 2\nDIRTY = True\n"),
    "staged.txt": Entry(FILE, b"staged\nand then edited\n"),
    "assets/logo.bin": Entry(FILE, BINARY),
    "latest": Entry(LINK, b"lib/first.py"),
    "run.sh": Entry(FILE, b"#!/bin/sh\necho run\n"),
    "tool.sh": Entry(EXECUTABLE, b"#!/bin/sh\n"),
    "README.md": None,
}
TRANSCRIPT = "a line of the worker's transcript"


@pytest.mark.clause(*(step.obligation for step in plain.STEPS.values()))
def test_plain_steps(cework_labs: Labs, parts: Parts) -> None:
    """A unit that adds one file goes from `init` to its commit."""
    failures = plain.failures(cework_labs)
    for word, step in plain.STEPS.items():
        with parts.judge(step.verb, step.obligation):
            if stop := failures.get(word):
                raise stop.failure if stop.step.endswith(step.verb) else stop


class Journey:
    """Takes the unit through each verb, and notes what could be seen on the way."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.repo = repo = lab.repo
        self.start = repo.snapshot()
        self.wanted = {path: entry for path, entry in (repo.tree() | RESULT).items() if entry}
        self.run = lab.controller.init()
        self.author()
        self.fold_in()

    def author(self) -> None:
        gate = self.lab.sandbox.gate()
        # The worker's own account is wrong on purpose.
        script = EVERY_CHANGE.say(TRANSCRIPT).wait(gate).finish(changed_files=["lib/first.py"])
        self.unit = unit = self.run.unit()
        unit.prepare(script).expect("PREPARED")
        self.fresh = Repo(self.lab.sandbox, unit.workspace).snapshot()
        self.worktrees = self.repo.worktrees()
        unit.start().expect("AUTHORING")
        gate.wait()
        self.milestone = unit.wait(0)
        self.working = unit.status().expect("STATUS")
        gate.open()
        unit.wait().expect("INTEGRATION_PENDING")
        self.pinned = unit.status().expect("STATUS")
        self.logged = TRANSCRIPT.encode() in stored(self.lab.sandbox.runs)
        self.pinning_refs = self.repo.refs()
        self.untouched = self.repo.snapshot()

    def fold_in(self) -> None:
        gate = self.lab.sandbox.gate()
        self.check = self.lab.agents.program(Script().wait(gate))
        pending = self.unit.integrating([*self.check, "$(false) *", "two words"])
        gate.wait(unless=pending.process)
        self.checked = self.repo.snapshot()
        self.workspace_during_check = self.unit.workspace.is_dir()
        gate.open()
        self.integrated = pending.result().expect("UNIT_COMMITTED")
        self.verified = self.run.verify(self.check)
        self.finished = self.run.status().expect("STATUS")

    def assert_complete(self, what: str, tree: dict[str, Entry]) -> None:
        wrong = [
            f"{path}: {tree.get(path)!r}, not {self.wanted.get(path)!r}"
            for path in sorted(tree.keys() | self.wanted.keys())
            if tree.get(path) != self.wanted.get(path)
        ]
        assert not wrong, f"expected {what} to be the worker's final tree; saw:{describe(wrong)}"


@pytest.fixture(scope="class")
def journey(shared_lab: Lab) -> Journey:
    return Journey(shared_lab)


class TestUnit:
    @pytest.mark.clause("R13.3", "R13.4")
    def test_workspace(self, journey: Journey) -> None:
        """The workspace is a detached linked worktree at the base, in the run's directory."""
        workspace, home = journey.unit.workspace, journey.lab.sandbox.runs / journey.run.id
        assert workspace.is_relative_to(home), f"expected a workspace in {home}; saw {workspace}"
        assert workspace in journey.worktrees, (
            f"expected a linked worktree; saw {journey.worktrees}"
        )
        seen = (journey.fresh.head, journey.fresh.branch)
        assert seen == (journey.start.head, "HEAD"), f"expected the base, detached; saw {seen}"
        assert journey.fresh.index == journey.start.index, "expected the base's files; saw others"

    @pytest.mark.clause("R12.1", "R19.1")
    def test_one_worker_in_the_workspace(self, journey: Journey) -> None:
        """One worker is started, in the workspace, with the unit's packet."""
        calls = journey.lab.agents.calls
        places = [Path(call.cwd) for call in calls]
        assert places == [journey.unit.workspace], f"expected one, in the workspace; saw {places}"
        assert "Unit U1 of run-1." in calls[0].prompt, f"expected the packet; saw {calls[0].prompt}"

    @pytest.mark.clause("R12.2")
    def test_worker_is_told_no_more(self, journey: Journey) -> None:
        """The worker is given neither the whole plan nor the path of the canonical checkout."""
        call = journey.lab.agents.calls[0]
        # A sandbox's rules may name the Git directory, as the workspace's own .git file does.
        flags = [word.replace(f"{journey.repo.path}/.git", "") for word in call.argv]
        given = "\n".join([call.prompt, *flags, *call.env.values()])
        for what in ("# Sample plan", str(journey.repo.path)):
            assert what not in given, f"expected the packet alone; saw that it was given {what!r}"

    @pytest.mark.clause("R28.5", "E13")
    def test_worker_may_not_ship(self, journey: Journey) -> None:
        """The prompt speaks of pushing and pull requests only to forbid them."""
        asked = affirmations(journey.lab.agents.calls[0].prompt, r"\bpush|pull request|\bPR\b")
        assert not asked, f"expected no authority to ship; saw:{describe(asked)}"

    @pytest.mark.clause("E40")
    def test_worker_need_not_commit(self, journey: Journey) -> None:
        """The prompt does not ask the worker to stage or commit."""
        asked = orders_to_commit(journey.lab.agents.calls[0].prompt)
        assert not asked, f"expected no request to write the index; saw:{describe(asked)}"

    @pytest.mark.clause("R14.1", "R15.1")
    def test_milestone(self, journey: Journey) -> None:
        """While the worker works, `wait` returns with its state and its latest activity."""
        reply = journey.milestone.expect("RUNNING")
        assert reply["process_state"] == "running", f"expected a running job; saw {reply}"
        assert "latest_at" in reply["activity"], f"expected the latest activity; saw {reply}"

    @pytest.mark.clause("R14.2")
    def test_log(self, journey: Journey) -> None:
        """What the worker printed is kept under the run root."""
        assert journey.logged, "expected the worker's output in a log; saw it nowhere"

    @pytest.mark.clause("R15.3")
    def test_no_transcript(self, journey: Journey) -> None:
        """No verb streams the worker's transcript to the host."""
        loud = [
            reply.command for reply in journey.lab.controller.replies if TRANSCRIPT in reply.text
        ]
        assert not loud, f"expected milestones; saw the transcript from:{describe(loud)}"

    @pytest.mark.clause("R32.1")
    def test_states(self, journey: Journey) -> None:
        """A finished process is reported as neither verified nor committed."""
        states = [reply["unit"]["state"] for reply in (journey.working, journey.pinned)]
        assert states == ["authoring", "integration-pending"], f"expected both; saw {states}"
        assert {"committed", "cleaned"} & set(map(str, journey.finished.values("state"))), (
            f"expected a committed unit in the end; saw {journey.finished}"
        )

    @pytest.mark.clause("R16.1")
    def test_checkout_waits_for_the_host(self, journey: Journey) -> None:
        """Until `integrate`, the worker's edits and commits leave the checkout as it was."""
        changes = journey.start.diff(journey.untouched)
        assert not changes, f"expected no change; saw:{describe(changes)}"

    @pytest.mark.clause("R33.1", "R33.2", "R33.3", "R33.4")
    def test_transport_is_complete(self, journey: Journey) -> None:
        """The transport holds every kind of change, committed or not, whatever the worker says."""
        journey.assert_complete(
            "the transport", journey.repo.tree(journey.unit.transport["commit"])
        )

    @pytest.mark.clause("R37.2")
    def test_transport_parent(self, journey: Journey) -> None:
        """The transport's only parent is the base, however many commits the worker made."""
        parents = journey.repo.parents(journey.unit.transport["commit"])
        assert parents == [journey.start.head], f"expected {journey.start.head}; saw {parents}"

    @pytest.mark.clause("R37.5")
    def test_transport_is_described(self, journey: Journey) -> None:
        """The base, the tree and the ref that the host is shown are the transport's own."""
        shown = journey.unit.transport
        tree = journey.repo.git("rev-parse", shown["commit"] + "^{tree}")
        seen = (shown["base"], shown["tree"], journey.pinning_refs.get(shown["ref"]))
        wanted = (journey.start.head, tree, shown["commit"])
        assert seen == wanted, f"expected the base, tree and commit {wanted}; saw {seen}"

    @pytest.mark.clause("R37.3")
    def test_transport_is_pinned(self, journey: Journey) -> None:
        """A private ref, not a branch or a tag, keeps the transport from garbage collection."""
        commit = journey.unit.transport["commit"]
        refs = [name for name, target in journey.pinning_refs.items() if target == commit]
        assert refs, f"expected a ref to {commit}; saw {journey.pinning_refs}"
        public = [name for name in refs if name.startswith(("refs/heads/", "refs/tags/"))]
        assert not public, f"expected a private ref; saw {public}"

    @pytest.mark.clause("R33.5")
    def test_host_sees_the_actual_scope(self, journey: Journey) -> None:
        """The paths shown to the host come from Git, not from the worker's account."""
        shown = set(journey.unit.transport["changed_paths"]) | {"src/util.py"}
        assert shown == set(RESULT), f"expected {sorted(RESULT)}; saw {sorted(shown)}"

    @pytest.mark.clause("R38.2")
    def test_check_runs_before_the_commit(self, journey: Journey) -> None:
        """The check runs in the canonical checkout, on the applied and uncommitted change."""
        place = Path(journey.lab.agents.runs_of(journey.check)[0].cwd)
        assert place == journey.repo.path, f"expected a check in the checkout; saw it in {place}"
        assert journey.checked.head == journey.start.head, "expected no commit yet; saw HEAD move"
        content = journey.checked.files["src/app.py"].content
        assert b"DIRTY" in content, f"expected the worker's change; saw {content!r}"
        changes = journey.repo.snapshot().diff(journey.checked)
        unseen = [line for line in changes if not line.startswith(("HEAD", "index", "in progress"))]
        assert not unseen, f"expected the files that were then committed; saw:{describe(unseen)}"

    @pytest.mark.clause("R38.9", "E29")
    def test_check_has_no_shell(self, journey: Journey) -> None:
        """The check gets its arguments as they were given."""
        argv = journey.lab.agents.runs_of(journey.check)[0].argv
        assert argv == ["$(false) *", "two words"], f"expected them untouched; saw {argv}"

    @pytest.mark.clause("R16.2")
    def test_one_host_commit(self, journey: Journey) -> None:
        """The branch gains one commit, with the host's message, and none of the worker's."""
        gained = journey.repo.commits_since(journey.start.head)
        assert gained == [journey.integrated["canonical_commit"]], (
            f"expected it alone; saw {gained}"
        )
        message = journey.repo.git("log", "-1", "--format=%s")
        assert message == journey.unit.message, f"expected the host's message; saw {message!r}"

    @pytest.mark.clause("R38.8")
    def test_commit_is_complete(self, journey: Journey) -> None:
        """The host's commit holds the whole change, and index and working tree agree with it."""
        journey.assert_complete("the commit", journey.repo.tree())
        assert not journey.repo.status(), f"expected a clean checkout; saw {journey.repo.status()}"

    @pytest.mark.clause("R18.1", "R18.2")
    def test_workspace_goes_last(self, journey: Journey) -> None:
        """The workspace is there during the check, and goes with its ref after the commit."""
        assert journey.workspace_during_check, "expected the workspace during the check; saw none"
        left = journey.repo.holdings() - journey.repo.own
        assert not left, f"expected no worktree or ref after the commit; saw {left}"
        assert not journey.unit.workspace.exists(), "expected the workspace to go; saw it stay"

    @pytest.mark.clause("R32.10")
    def test_run_is_verified(self, journey: Journey) -> None:
        """`verify-run` runs the plan-wide check, and names the commit that passed it."""
        head = journey.verified.expect("RUN_VERIFIED")["canonical_head"]
        assert head == journey.repo.head, f"expected {journey.repo.head}; saw {head}"
        runs = len(journey.lab.agents.runs_of(journey.check))
        assert runs == 2, f"expected one check for the unit and one for the run; saw {runs}"
