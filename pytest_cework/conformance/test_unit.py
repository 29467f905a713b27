"""One unit from `init` to `verify-run`, with a worker that changes files in every way."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Lab, Repo, Script
from pytest_cework.conformance.steps import BINARY, EVERY_CHANGE, affirmations
from pytest_cework.harness.snapshot import Entry, describe, stored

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


class Story:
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
def story(shared_lab: Lab) -> Story:
    return Story(shared_lab)


class TestUnit:
    @pytest.mark.clause("R13")
    def test_workspace(self, story: Story) -> None:
        """The workspace is a detached linked worktree at the base, in the run's directory."""
        workspace, home = story.unit.workspace, story.lab.sandbox.runs / story.run.id
        assert workspace.is_relative_to(home), f"expected a workspace in {home}; saw {workspace}"
        assert workspace in story.worktrees, f"expected a linked worktree; saw {story.worktrees}"
        seen = (story.fresh.head, story.fresh.branch)
        assert seen == (story.start.head, "HEAD"), f"expected the base, detached; saw {seen}"
        assert story.fresh.index == story.start.index, "expected the base's files; saw others"

    @pytest.mark.clause("R12", "R19")
    def test_one_worker_in_the_workspace(self, story: Story) -> None:
        """One worker is started, in the workspace, with the unit's packet."""
        calls = story.lab.agents.calls
        places = [Path(call.cwd) for call in calls]
        assert places == [story.unit.workspace], f"expected one, in the workspace; saw {places}"
        assert "Unit U1 of run-1." in calls[0].prompt, f"expected the packet; saw {calls[0].prompt}"

    @pytest.mark.clause("R12", "R28")
    def test_worker_is_told_no_more(self, story: Story) -> None:
        """The worker is given neither the whole plan nor the path of the canonical checkout."""
        call = story.lab.agents.calls[0]
        given = "\n".join([call.prompt, *call.argv, *call.env.values()])
        for what in ("# Sample plan", str(story.repo.path)):
            assert what not in given, f"expected the packet alone; saw that it was given {what!r}"

    @pytest.mark.clause("R28", "E13")
    def test_worker_may_not_ship(self, story: Story) -> None:
        """The prompt speaks of pushing and pull requests only to forbid them."""
        asked = affirmations(story.lab.agents.calls[0].prompt, r"\bpush|pull request|\bPR\b")
        assert not asked, f"expected no authority to ship; saw:{describe(asked)}"

    @pytest.mark.clause("E40")
    def test_worker_need_not_commit(self, story: Story) -> None:
        """The prompt does not ask the worker to stage or commit."""
        pattern = r"git (add|commit)|\b(stage|commit) (it|your|the|all|every)"
        asked = affirmations(story.lab.agents.calls[0].prompt, pattern)
        assert not asked, f"expected no request to write the index; saw:{describe(asked)}"

    @pytest.mark.clause("R14", "R15")
    def test_milestone(self, story: Story) -> None:
        """While the worker works, `wait` returns with its state and its latest activity."""
        reply = story.milestone.expect("RUNNING")
        assert reply["process_state"] == "running", f"expected a running job; saw {reply}"
        assert "latest_at" in reply["activity"], f"expected the latest activity; saw {reply}"

    @pytest.mark.clause("R14")
    def test_log(self, story: Story) -> None:
        """What the worker printed is kept under the run root."""
        assert story.logged, "expected the worker's output in a log; saw it nowhere"

    @pytest.mark.clause("R15")
    def test_no_transcript(self, story: Story) -> None:
        """No verb streams the worker's transcript to the host."""
        loud = [reply.command for reply in story.lab.controller.replies if TRANSCRIPT in reply.text]
        assert not loud, f"expected milestones; saw the transcript from:{describe(loud)}"

    @pytest.mark.clause("R32")
    def test_states(self, story: Story) -> None:
        """A finished process is reported as neither verified nor committed."""
        states = [reply["unit"]["state"] for reply in (story.working, story.pinned)]
        assert states == ["authoring", "integration-pending"], f"expected both; saw {states}"
        assert {"committed", "cleaned"} & set(map(str, story.finished.values("state"))), (
            f"expected a committed unit in the end; saw {story.finished}"
        )

    @pytest.mark.clause("R16")
    def test_checkout_waits_for_the_host(self, story: Story) -> None:
        """Until `integrate`, the worker's edits and commits leave the checkout as it was."""
        changes = story.start.diff(story.untouched)
        assert not changes, f"expected no change; saw:{describe(changes)}"

    @pytest.mark.clause("R33", "R37", "AE13", "AE16")
    def test_transport_is_complete(self, story: Story) -> None:
        """The transport holds every kind of change, committed or not, whatever the worker says."""
        story.assert_complete("the transport", story.repo.tree(story.unit.transport["commit"]))

    @pytest.mark.clause("R37", "AE13", "AE16")
    def test_transport_parent(self, story: Story) -> None:
        """The transport's only parent is the base, however many commits the worker made."""
        parents = story.repo.parents(story.unit.transport["commit"])
        assert parents == [story.start.head], f"expected {story.start.head}; saw {parents}"

    @pytest.mark.clause("R37")
    def test_transport_is_pinned(self, story: Story) -> None:
        """A private ref, not a branch or a tag, keeps the transport from garbage collection."""
        commit = story.unit.transport["commit"]
        refs = [name for name, target in story.pinning_refs.items() if target == commit]
        assert refs, f"expected a ref to {commit}; saw {story.pinning_refs}"
        public = [name for name in refs if name.startswith(("refs/heads/", "refs/tags/"))]
        assert not public, f"expected a private ref; saw {public}"

    @pytest.mark.clause("R33", "AE13")
    def test_host_sees_the_actual_scope(self, story: Story) -> None:
        """The paths shown to the host come from Git, not from the worker's account."""
        shown = set(story.unit.transport["changed_paths"]) | {"src/util.py"}
        assert shown == set(RESULT), f"expected {sorted(RESULT)}; saw {sorted(shown)}"

    @pytest.mark.clause("R38", "AE4")
    def test_check_runs_before_the_commit(self, story: Story) -> None:
        """The check runs in the canonical checkout, on the applied and uncommitted change."""
        place = Path(story.lab.agents.runs_of(story.check)[0].cwd)
        assert place == story.repo.path, f"expected a check in the checkout; saw it in {place}"
        assert story.checked.head == story.start.head, "expected no commit yet; saw HEAD move"
        content = story.checked.files["src/app.py"].content
        assert b"DIRTY" in content, f"expected the worker's change; saw {content!r}"

    @pytest.mark.clause("R38", "E29")
    def test_check_has_no_shell(self, story: Story) -> None:
        """The check gets its arguments as they were given."""
        argv = story.lab.agents.runs_of(story.check)[0].argv
        assert argv == ["$(false) *", "two words"], f"expected them untouched; saw {argv}"

    @pytest.mark.clause("R16", "R38", "AE4")
    def test_one_host_commit(self, story: Story) -> None:
        """The branch gains one commit, with the host's message, and none of the worker's."""
        gained = story.repo.commits_since(story.start.head)
        assert gained == [story.integrated["canonical_commit"]], f"expected it alone; saw {gained}"
        message = story.repo.git("log", "-1", "--format=%s")
        assert message == "Implement U1", f"expected the host's message; saw {message!r}"

    @pytest.mark.clause("R38", "AE4", "AE13", "AE16")
    def test_commit_is_complete(self, story: Story) -> None:
        """The host's commit holds the whole change, and index and working tree agree with it."""
        story.assert_complete("the commit", story.repo.tree())
        assert not story.repo.status(), f"expected a clean checkout; saw {story.repo.status()}"

    @pytest.mark.clause("R18", "AE4")
    def test_workspace_goes_last(self, story: Story) -> None:
        """The workspace is there during the check, and goes with its ref after the commit."""
        assert story.workspace_during_check, "expected the workspace during the check; saw none"
        left = story.repo.holdings() - story.repo.own
        assert not left, f"expected no worktree or ref after the commit; saw {left}"
        assert not story.unit.workspace.exists(), "expected the workspace to go; saw it stay"

    @pytest.mark.clause("R32")
    def test_run_is_verified(self, story: Story) -> None:
        """`verify-run` runs the plan-wide check, and names the commit that passed it."""
        head = story.verified.expect("RUN_VERIFIED")["canonical_head"]
        assert head == story.repo.head, f"expected {story.repo.head}; saw {head}"
        runs = len(story.lab.agents.runs_of(story.check))
        assert runs == 2, f"expected one check for the unit and one for the run; saw {runs}"
