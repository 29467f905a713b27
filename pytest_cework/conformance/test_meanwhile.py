"""What a check, a hook or the user does while a fold-in is under way."""

from __future__ import annotations

import functools
import shlex
import sys
from typing import NamedTuple

import pytest

from pytest_cework import Labs, Reply
from pytest_cework.conformance.folding import Waiting, once, own_table
from pytest_cework.conformance.planning import expect, expect_mention, expect_notice, expect_stop
from pytest_cework.conformance.steps import EDIT
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

REFRESH = "mkdir -p new; for lock in uv.lock api/uv.lock new/Cargo.lock; do echo fresh >$lock; done"
FORMAT = "echo 'VALUE = 2  # tidy' >src/app.py"
# The pause lets a file system's clock tick.
AWAY = (
    'sleep 0.02; cp -p src/app.py "$TMPDIR"; git show HEAD:src/app.py >src/app.py; '
    'cp -p "$TMPDIR/app.py" src'
)
COMMIT_ALL = "git commit -qam Mine --no-verify; false"


class Busy(Waiting):
    """The unit edits one manifest of two, lists a lockfile to come, and adds a file by force."""

    files = "src/, lib/, api/pyproject.toml, new/Cargo.lock, build/forced"
    script = (
        EDIT.append("src/util.py")
        .append("api/pyproject.toml")
        .write("lib/doomed.py", "the worker's own\n")
        .write("build/forced")
        .git("add", "--force", "build/forced")
    )
    furnishing = """
        mkdir api web; touch uv.lock api/uv.lock api/pyproject.toml web/uv.lock web/pyproject.toml
        git add .; git commit -qm Packages; git branch old
        echo newer | tee -a README.md >>run.sh; git commit -qam Newer"""

    def tell(self) -> None:
        super().tell()
        self.displaced: list[str] = []

    def tidy(self) -> None:
        if "landed" not in vars(self):
            super().tidy()

    @functools.cached_property
    def landed(self) -> Reply:
        """The check refreshes lockfiles, and a hook tidies up and fails, as formatters do."""
        settings = self.lab.sandbox.home / "settings"
        settings.write_text("[user]\nemail = elsewhere@example.invalid\n")
        self.lab.sandbox.env |= {
            "GIT_COMMITTER_NAME": "Exported",
            "GIT_CONFIG_GLOBAL": str(settings),
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "user.name",
            "GIT_CONFIG_VALUE_0": "Counted",
        }
        self.hooks(pre_commit=once(f"{FORMAT}; git rm -qf lib/doomed.py; false", ":", "hook"))
        note = 'git write-tree >"$TMPDIR/checked"'
        check = f"touch README.md api/poetry.lock; {REFRESH}; {note}"
        return self.unit.integrate(["sh", "-c", check]).expect("UNIT_COMMITTED")


class Meddling(NamedTuple):
    check: str = "true"
    pre_commit: str = ":"
    post_commit: str = ":"


def commits_nothing(story: Busy, meddling: Meddling) -> None:
    story.hooks(pre_commit=meddling.pre_commit, post_commit=meddling.post_commit)
    reply = story.fold(meddling.check).expect_refusal("no check passed on what would be committed")
    expect("the branch", story.repo.head, story.head)
    causes = ("check", "hook", "verification")
    assert any(cause in reply["code"] for cause in causes), f"expected another stop; saw {reply}"


def is_undone(story: Busy, check: str) -> None:
    before = story.repo.snapshot()
    expect_stop(story.fold(check), "verification-failed")
    story.repo.assert_unchanged(before)
    draft = story.repo.read(".git/SQUASH_MSG") or story.repo.read(".git/MERGE_MSG")
    expect("the message that the user's next commit starts from", draft, None)


def is_no_check(story: Busy, argv: list[str]) -> None:
    reply = story.unit.integrate(argv)
    story.is_spent = reply.ok
    expect_stop(reply, "bad-input")


def outdates_what_was_built(story: Busy) -> None:
    """Or the next check would judge the code that was rolled back."""
    python = f"{shlex.quote(sys.executable)} -Sc 'import app'"
    story.fold(f'cd src; sleep 0.02; {python} && touch "$TMPDIR/built"; false')
    expect("the bytecode", list((story.repo / "src").rglob("*.pyc")), [])
    built, source = story.lab.sandbox.tmp / "built", story.repo / "src/app.py"
    is_stale = built.stat().st_mtime_ns <= source.stat().st_mtime_ns
    expect("whether `make` would build it again", is_stale, True)


def keeps_flags(story: Busy) -> None:
    story.type("git update-index --assume-unchanged src/app.py api/pyproject.toml")
    story.type("git update-index --skip-worktree src/util.py api/pyproject.toml")
    is_undone(story, "false")


def is_saved(story: Busy, row: tuple[str, list[str]]) -> None:
    """What one rollback saved is still there after the next."""
    story.fold(f"{row[0]}; false")
    story.displaced += row[1]
    assert_survives(story.lab, *story.displaced)


def stays(story: Busy, row: tuple[str, str]) -> None:
    story.fold(f"git switch -q old; {row[0]}; false")
    assert_survives(story.lab, row[1])


def keeps_the_users_commit(story: Busy) -> None:
    mine = "echo mine >notes.txt; git add notes.txt; git commit -qnm Mine notes.txt"
    story.hooks(pre_commit=once(f"unset GIT_INDEX_FILE; {mine}", ":"))
    story.fold().expect_refusal("HEAD has moved")
    expect("the committed files", story.repo.changed(story.head), {"notes.txt"})
    expect("the checkout's changes", story.repo.status(), [])


def blocks_the_run(story: Busy) -> None:
    story.fold("echo mine >README.md; git add README.md; false")
    for reply in (story.run.resume(), story.unit.claim_fallback()):
        expect_mention("the refusal", reply.expect_refusal("README.md has changed"), "README.md")


def lands_as_checked(story: Busy) -> None:
    repo, commit = story.repo, story.landed["canonical_commit"]
    checked = (story.lab.sandbox.tmp / "checked").read_text().strip()
    expect("the tree that was checked last", checked, repo.git("rev-parse", f"{commit}^{{tree}}"))
    tree = repo.tree(commit)
    locks = {path for path in tree if tree[path].content == b"fresh\n"}
    expect("the refreshed lockfiles", locks, {"uv.lock", "api/uv.lock", "new/Cargo.lock"})
    expect_mention("the formatted file", tree["src/app.py"].content, "tidy")
    expect("what is left out", repo.status(), ["?? api/poetry.lock"])


def has_the_users_name(story: Busy) -> None:
    seen = story.repo.git("log", "-1", "--format=%an %ae %cn", story.landed["canonical_commit"])
    expect("the author and the committer", seen, "Counted elsewhere@example.invalid Exported")


def keeps_what_a_hook_deletes(story: Busy) -> None:
    expect_notice(story.landed, "rescued", "lib/doomed.py")
    assert_survives(story.lab, "the worker's own")


def keeps_what_was_saved(story: Busy) -> None:
    saved = set(story.landed["rescued"])
    story.run.call("cleanup").expect("CLEANED")
    expect("the saved refs that have gone", saved - story.repo.refs().keys(), set())
    assert_survives(story.lab, *story.displaced)


def names_what_git_hides(story: Busy) -> None:
    story.type("git update-index --assume-unchanged README.md; echo mine >README.md")
    story.type("git update-index --skip-worktree run.sh; echo mine >run.sh; echo A=1 >.env")
    story.hooks(pre_commit="false")
    story.fold("rm .env")
    receipt = story.run.call("receipt")
    expect_notice(receipt, "unverified", "README.md", "run.sh")
    expect_notice(receipt, "changed", ".env")


CHECKS = {
    "away while the check looked": Meddling(once(AWAY, "false")),
    "away in the second check": Meddling(once("sleep 0.02; touch README.md", AWAY)),
    "another package's lockfile": Meddling("echo fresh >web/uv.lock"),
    "an edit beside a lockfile": Meddling(f"{REFRESH}; echo mine >README.md"),
    "an edit during a hook": Meddling(pre_commit="echo mine >README.md"),
}
VACANT = {
    "a check that is commented out": ["sh", "-ec", "# make lint\n  # make test"],
    "a check of empty variables": ["bash", "-o", "pipefail", "-c", "$NO_LINT; ${NO_TEST} 2>&1"],
    "a check that only assigns": ["env", "A=1", "/bin/sh", "-c", "B=2 C='make test'"],
    "a check that is only `env`": ["env", "A=1"],
}
HOOKS = {
    "a hook that rewrites twice": Meddling(pre_commit="echo '# again' >>src/app.py"),
    "a hook that unstages an ignored file": Meddling(
        pre_commit="git rm -q --cached --ignore-unmatch build/forced"
    ),
}
VETOES = {
    "a hook that refuses its own rewrite": Meddling(pre_commit=once(FORMAT, "false")),
    "a hook that takes the commit back": Meddling(post_commit="git reset -q --soft HEAD^"),
}
COMMITS = {"a commit during the second check": Meddling(once(":", COMMIT_ALL), pre_commit=FORMAT)}
STAGE = "cp $p t; echo $MY staged $p >$p; git add $p; mv t $p"
DISPLACED = {
    "versions in the index alone": (
        f"for p in api/pyproject.toml src/util.py; do {STAGE}; done",
        ["my staged api/pyproject.toml", "my staged src/util.py"],
    ),
    "a link and a lockfile": (
        "ln -sf $MY-target lib/added.py; echo $MY pins >uv.lock",
        ["my-target", "my pins"],
    ),
}
SWITCHES = {
    "an edit after a switch": ("echo $MY edit after it >>README.md", "my edit after it"),
    "a new file after a switch": ("echo $MY new file >notes.txt; git add notes.txt", "my new file"),
}


@pytest.mark.clause(
    *("R17.1", "R38.4", "R38.6", "S1.1", "S1.4", "S2.30", "S3.2", "S3.3", "S3.4"),
    *("S4.1", "S4.2", "S4.20", "S4.31"),
)
def test_meanwhile(cework_labs: Labs, parts: Parts) -> None:
    """Only what passed is committed, a rollback is exact, and nobody's bytes are lost."""
    with own_table(cework_labs, parts, Busy) as table:
        table.rows(CHECKS, commits_nothing, "S4.1")
        table.rows(HOOKS, commits_nothing, "S4.2")
        table.rows(VACANT, is_no_check, "S4.20")
        table.row("what a failed check built", outdates_what_was_built, "S4.20")
        table.rows(VETOES, commits_nothing, "S3.3")
        table.rows(COMMITS, commits_nothing, "S4.31")
        table.row("a commit during a hook", keeps_the_users_commit, "R17.1")
        table.rows({"lockfiles that then fail": once(REFRESH, "false")}, is_undone, "R38.4")
        table.rows({"a switch that is held off": "git switch -q old; false"}, is_undone, "S3.4")
        table.row("flags on the unit's files", keeps_flags, "S3.4")
        table.rows(DISPLACED, is_saved, "S1.1")
        table.rows(SWITCHES, stays, "S1.1")
        table.row("hidden and ignored files", names_what_git_hides, "S1.4")
        table.row("a staged edit of another file", blocks_the_run, "R38.6")
        table.row("control", lands_as_checked, "S4.1", "S4.2")
        table.row("an identity from the environment", has_the_users_name, "S3.2")
        table.row("a file that a hook deletes", keeps_what_a_hook_deletes, "S2.30")
        table.row("the end of the run", keeps_what_was_saved, "S1.1")
