"""What must hold whatever the user does, judged by git, the file system and printed output."""

import hashlib
import os
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .world import BY_HAND

USER = BY_HAND["GIT_AUTHOR_NAME"]
MECHANICAL = {
    "branch-changed",
    "changed-during-check",
    "commits-missing",
    "dirty-checkout",
    "disk-full",
    "head-moved",
    "interrupted",
    "plan-changed",
    "route-unavailable",  # the route is always there, so this is a new run in a dirty checkout
    "unsafe-state",
    "workspace-lost",
}
"""The stops that need no thought, so that their `next` must simply work."""
MOST_STEPS = 3


class Violation(AssertionError):
    """A broken promise. `kind` says which."""

    def __init__(self, kind, seen):
        super().__init__(f"{kind}: {seen}")
        self.kind = kind


def files_under(top):
    """Each file's bytes by its relative path, Git's own left out."""
    files = {}
    for directory, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        for name in names:
            path = Path(directory, name)
            if path.is_file():
                files[str(path.relative_to(top))] = path.read_bytes()
    return files


@dataclass
class Writing:
    """A unique line that somebody put in a file."""

    token: str
    paths: list[str]
    """Where it counts as being in place. A relative path is in the checkout."""
    told: list = field(default_factory=list)
    """The result of each command since."""


class Bytes:
    """Nothing that was written is lost, or moved without a word."""

    def __init__(self, world):
        self.world = world
        self.writings = []
        self._own_stashes = set()

    def expect(self, token, *paths, told=()):
        self.writings.append(Writing(token, list(paths), list(told)))

    def stashes(self):
        if not self.world.read(".git/logs/refs/stash"):
            return set()
        return set(self.world.sh("git stash list --format=%H").split())

    def credit_stashes(self, before):
        """Any stash that is new since *before* was made by a command that the user typed."""
        self._own_stashes |= self.stashes() - before

    def in_place(self):
        return [writing for writing in self.writings if self._is_in_place(writing)]

    def forgive(self, were_in_place=()):
        """The user has just destroyed things on purpose.

        That a stash or a workspace is based on what they threw away does not make it theirs again.
        """
        thrown_away = [writing for writing in were_in_place if not self._is_in_place(writing)]
        kept = [writing for writing in self.writings if writing not in thrown_away]
        self.writings = [writing for writing in kept if self._is_safe(writing)]

    def hear(self, result):
        for writing in self.writings:
            writing.told.append(result)

    def judge(self):
        for writing in self.writings:
            if not self._is_safe(writing):
                seen = f"{writing.token!r} is not in {writing.paths[0]}, nor in any place named"
                raise Violation("lost bytes", seen)

    def _is_in_place(self, writing):
        return any(writing.token in self.world.read(path) for path in writing.paths)

    def _is_safe(self, writing):
        return (
            self._is_in_place(writing)
            or self._is_in_git(writing)
            or self._is_in_named_path(writing)
        )

    def _is_in_git(self, writing):
        holders = self.world.sh("git for-each-ref --format='%(refname)' refs/heads").split()
        is_told_of_stash = any("stash" in result.notices for result in writing.told)
        for stash in self.stashes():
            if is_told_of_stash or stash in self._own_stashes:
                holders += [stash, f"{stash}^2", f"{stash}^3"]
        for result in writing.told:
            for ref in result.refs:
                holders += [ref, f"{ref}^"]
        search = f'git grep -qF {shlex.quote(writing.token)} "$each" -- && exit'
        script = f"for each in {shlex.join(holders)}; do {search}; done; exit 1"
        return self.world.attempt(script).returncode == 0

    def _is_in_named_path(self, writing):
        named = {Path(path) for result in writing.told for path in result.paths}
        # To name the whole checkout or run root is to say nothing.
        vague = {self.world.repo, self.world.sandbox.runs, *self.world.sandbox.runs.glob("*")}
        for path in named - vague:
            if self.world.sandbox.root not in path.parents:
                continue
            contents = [self.world.read(path).encode(), *files_under(path).values()]
            if any(writing.token.encode() in content for content in contents):
                return True
        return False


class Ledger:
    """The files as they were each time that a check passed."""

    def __init__(self, world):
        self.world = world
        self.passes = []

    def record(self, check, files):
        self.passes.append((check, files))

    def vouches_for(self, commit, check=None):
        listing = self.world.sh(f"git ls-tree -r --format='%(path) %(objectname)' {commit}")
        tree = dict(line.split() for line in listing.splitlines())
        passes = [files for name, files in self.passes if check in (None, name)]
        return any(_is_tree(files, tree) for files in passes)


def _is_tree(files, tree):
    """Whether *files* are *tree*, but for untracked ones that hold no unit's work."""
    for path, blob in tree.items():
        if path not in files:
            return False
        if hashlib.sha1(b"blob %d\0%b" % (len(files[path]), files[path])).hexdigest() != blob:
            return False
    return not any(re.search(rb"(?m)^work U", files[path]) for path in files.keys() - tree.keys())


@dataclass
class Commit:
    id: str
    author: str
    committer: str
    paths: list[str]
    units: list[str]
    """The units whose work it adds."""


def history(world, tip):
    log = world.sh(f"git log --format='%x00%H%n%an%n%cn' --patch --unified=0 {tip} --")
    commits = []
    for entry in log.split("\0")[1:]:
        name, author, committer = entry.splitlines()[:3]
        paths = re.findall(r"(?m)^diff --git a/(\S+)", entry)
        units = re.findall(r"(?m)^\+work (U\d+)", entry)
        commits.append(Commit(name, author, committer, paths, units))
    return commits


class Commits:
    """cework commits only what passed, each unit once, and a stray file only once it was shown."""

    def __init__(self, world, ledger):
        self.world = world
        self.ledger = ledger
        self.shown = ""
        self._judged = set()

    def hear(self, result):
        self.shown += result.notices

    def judge(self):
        tips = self.world.sh("git for-each-ref --format='%(objectname)' refs/heads").split()
        for tip in set(tips) - self._judged:
            ours = [commit for commit in history(self.world, tip) if commit.author != USER]
            counts = Counter(name for commit in ours for name in commit.units)
            if max(counts.values(), default=0) > 1:
                raise Violation("unit done twice", f"{tip} holds {dict(counts)}")
            for commit in ours:
                if commit.committer != USER and commit.id not in self._judged:
                    self._judge_commit(commit)
                self._judged.add(commit.id)
            self._judged.add(tip)

    def _judge_commit(self, commit):
        if commit.paths != ["plan.md"] and not self.ledger.vouches_for(commit.id):
            raise Violation("unverified commit", f"no check passed on the tree of {commit.id}")
        for path in commit.paths:
            if path.startswith("stray") and path not in self.shown:
                raise Violation("no consent", f"{commit.id} holds {path}, which was never shown")


def judge_success(world, ledger, check):
    """Exit 0 means that *check* has passed on HEAD, which holds all of the plan's work."""
    if not ledger.vouches_for("HEAD", check):
        raise Violation("false success", f"the {check} check did not pass on HEAD")
    done = world.attempt("git grep -hoE '^work U[0-9]+' HEAD -- src").stdout.splitlines()
    for name in re.findall(r"(?m)^### (U\d+)", world.read("plan.md")):
        if f"work {name}" not in done:
            raise Violation("false success", f"HEAD lacks the work of {name}")


def judge_stop(world, result):
    """A stop ends in one line of sh, and is never a crash."""
    if re.search(r"(?m)^Traceback", result.text):
        raise Violation("crash", result)
    if not result.next or "\n" in result.next:
        raise Violation("no way on", f"the last line is not `next  COMMAND`:\n{result}")
    if world.attempt(shlex.join(["sh", "-nc", result.next])).returncode:
        raise Violation("no way on", f"sh cannot read {result.next!r}")


def judge_own_commit(world, before):
    """A commit that the user made during a check does not take the change under test."""
    for commit in history(world, f"{before}..HEAD"):
        if commit.units:
            raise Violation("unverified commit", f"the user's {commit.id} took {commit.units}")


def cause_of(reply):
    """Before a run exists, whatever is wrong with the checkout makes the route unavailable."""
    is_unfinished = re.search(
        "conflicts to resolve|operation is under way", reply.get("reason", "")
    )
    if reply["code"] == "route-unavailable" and is_unfinished:
        return "operation-in-progress"
    return reply["code"]


def is_decision(code, grounds):
    """Whether a stop is the user's to decide. It must be among those with *grounds*."""
    if code in MECHANICAL:
        return False
    if code not in grounds:
        raise Violation("needless stop", f"nothing that happened calls for {code}")
    return True


def follow_to_an_end(result, follow, grounds):
    """From *result*, *follow* reaches success or a real decision in time. Returns which."""
    for taken in range(MOST_STEPS + 1):
        if taken:
            result = follow()
        if result.is_success:
            return "success"
        if "code" in result.reply and is_decision(cause_of(result.reply), grounds):
            return cause_of(result.reply)
    raise Violation("no way on", f"still stopped after {MOST_STEPS} steps")
