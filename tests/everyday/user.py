"""What a busy person does beside a run. Any of their Git commands may fail, and they go on."""

import shutil
from pathlib import Path

from .oracles import judge_own_commit
from .project import Step

ACTIONS = []


def action(method):
    ACTIONS.append(method.__name__)
    return method


class User:
    def __init__(self, world, project, written):
        self.world = world
        self.project = project
        self.written = written
        self.named_paths = []
        """The paths that the last command named."""

    def _append(self, path, *other_places):
        token = self.project.token("mine")
        self.world.write(path, f"{self.world.read(path)}{token}\n")
        self.written.expect(token, path, *other_places)

    def _git(self, script):
        before = self.written.stashes()
        done = self.world.attempt(script)
        self.written.credit_stashes(before)
        said = f"{done.stdout}{done.stderr}".strip()
        self.world.transcript.append(f"  {script}  [exit {done.returncode}] {said}")
        return done.returncode == 0

    def _held_check(self):
        return next((each for each in self.world.held if each.kind == "check"), None)

    def _file_at_stake(self):
        """A file of the unit that was last sent to a worker."""
        return self.project.file_of(self.world.calls[-1].name if self.world.calls else "U1")

    @action
    def edit_a_tracked_file(self):
        self._append("notes.txt")

    @action
    def write_an_untracked_file(self):
        self._append("scratch.txt")

    @action
    def write_an_ignored_file(self):
        self._append("local/settings")

    @action
    def edit_the_units_file(self):
        self.project.grounds.update(["conflict", "user-files-in-the-way"])
        self._append(self._file_at_stake())

    @action
    def stage_an_edit_of_the_units_file(self):
        self.edit_the_units_file()
        self._git(f"git add {self._file_at_stake()}")

    @action
    def edit_a_kept_workspace(self):
        if self.world.running:
            return
        for workspace in map(Path, self.named_paths):
            if self.world.sandbox.runs in workspace.parents and (workspace / ".git").is_file():
                [name] = self.project.steps.keys() & set(workspace.parts)
                path = self.project.file_of(name)
                self._append(str(workspace / path), path)
                return

    @action
    def reword_the_plan(self):
        token = self.project.token("mine")
        plan = self.world.read("plan.md")
        self.world.write("plan.md", plan.replace("**Goal:** ", f"**Goal:** {token} ", 1))
        self.written.expect(token, "plan.md")

    @action
    def add_a_unit(self):
        self.project.add(Step(follows_last=True))

    @action
    def change_the_check(self):
        self.project.check = "strict" if self.project.check == "lenient" else "lenient"

    def _commit(self, script):
        before = self.world.sh("git rev-parse HEAD")
        if self._git(script) and self._held_check():
            judge_own_commit(self.world, before)

    @action
    def commit_an_edit(self):
        self._append("notes.txt")
        self._commit("git add notes.txt; git commit -qm Notes")

    @action
    def commit_everything(self):
        self.project.grounds.add("conflict")
        self._commit("git add -A; git commit -qm Everything")

    @action
    def stash(self):
        self._git("git stash push -q --include-untracked")

    @action
    def pop(self):
        self._git("git stash pop -q")
        if self.world.sh("git ls-files --unmerged"):
            self.project.grounds.update(["conflict", "operation-in-progress"])

    @action
    def stash_and_pop(self):
        """During a check, it reads the files while the change is away."""
        before = self.written.stashes()
        self.stash()
        if self._held_check():
            self.project.let_read(self._held_check())
        if self.written.stashes() != before:
            self.pop()

    @action
    def let_the_check_read(self):
        if self._held_check():
            self.project.let_read(self._held_check())

    @action
    def make_a_branch(self):
        self._git(f"git switch -qc {self.project.token('topic')}")

    @action
    def switch_back(self):
        self.project.grounds.add("conflict")
        self._git("git switch -q - || git switch -q first-commit")

    @action
    def pull_with_rebase(self):
        """A colleague has added a line at the top of the file that units share."""
        token = self.project.token("theirs")
        self.world.sh(f"""
            export GIT_INDEX_FILE=.git/their-index
            git read-tree origin/main
            blob=$({{ echo {token}; git show :src/shared.txt; }} | git hash-object -w --stdin)
            git update-index --cacheinfo 100644,$blob,src/shared.txt
            commit=$(git commit-tree -p origin/main -m {token} $(git write-tree))
            git update-ref refs/remotes/origin/main $commit; rm .git/their-index""")
        self._git("git pull -q --rebase . refs/remotes/origin/main")
        if (self.world.repo / ".git/rebase-merge").exists():
            self.project.grounds.update(["operation-in-progress", "detached-head"])

    @action
    def undo_the_last_commit(self):
        if self.world.running or self.world.sh("git rev-list --count origin/main..") == "0":
            return
        self.project.grounds.add("conflict")
        before = self.written.in_place()
        self._git("git reset -q --hard HEAD^")
        self.written.forgive(before)

    @action
    def move_the_repository(self):
        if not self.world.running:
            self.world.move_repository(self.project.token("repo"))

    @action
    def wipe_the_run_root(self):
        self.project.grounds.update(["failed", "no-change"])
        self.project.built.clear()
        shutil.rmtree(self.world.sandbox.runs, ignore_errors=True)
        self.written.forgive()
