"""A reused workspace equals a fresh checkout, whatever the last worker did to it."""

import itertools
import os
import stat
import subprocess

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cework.protocol.records import Binding, Egress, Source
from cework.repo.checkout import Checkout
from cework.run import discovery
from cework.run.state import Landing, Terms
from cework.schedule import attempts, beginning
from cework.worker import workspace, worktrees

FILES = {
    ".gitignore": "*.log\n",
    "top.txt": "top\n",
    "a/one.txt": "one\n",
    "a/deep/two.txt": "two\n",
    "b/one.txt": "uno\n",
    "b/deep/two.txt": "dos\n",
    "still/here.txt": "untouched\n",
}
WORKER = [
    "echo ONE > a/one.txt",
    "cp -p a/one.txt ../time && echo ONE > a/one.txt && touch -r ../time a/one.txt",
    "chmod 600 a/deep/two.txt",
    "chmod 500 b/deep",
    "rm -r a/deep",
    "mv a c && mv b a && mv c b",
    "mv a/deep x && mv b/deep a/deep && mv x b/deep",
    "mv a/one.txt b/one.txt",
    "rm -r b && ln -s a b",
    "rm top.txt && mkdir top.txt",
    "mkdir -p new/empty && echo x > a/junk.log",
    "git init -q a",
    "ln a/one.txt ../link",
    "git update-index --skip-worktree top.txt && echo hidden > top.txt",
    "git sparse-checkout set still",
    "echo '* text eol=crlf' > .gitattributes && rm a/one.txt && git checkout a/one.txt",
    "rm .git",
]
HOST = [
    "echo more >> a/one.txt",
    "git rm -rq a/deep",
    "git rm -rq b && echo file > b",
    "chmod +x top.txt",
    "mkdir -p new && echo new > new/file",
    "echo '*.txt text eol=crlf' > a/.gitattributes",
    "git config core.autocrlf true",
    "mkdir -p .git/info && echo '*.txt eol=crlf' > .git/info/attributes",
]
names = itertools.count()


def picture(tree):
    found = {}
    for path in tree.rglob("*"):
        mode = path.lstat().st_mode
        content = path.read_bytes() if stat.S_ISREG(mode) else None
        found[str(path.relative_to(tree))] = (mode, content)
    del found[".git"]
    return found


def second_workspace(lab, worker, host):
    """Take one unit as far as its commit, and prepare the next."""
    name = f"repo-{next(names)}"
    repo = lab.new_repo(name, FILES)
    terms = Terms(Binding("prefer", "codex", None, "test"), Egress("codex", [], []), ["U1", "U2"])
    beginning.begin(name, Checkout.find(repo.path), Source("plan", "", ""), terms, b"")
    with discovery.editing(discovery.load(name)) as run:
        attempts.prepare(run, attempts.Order("U1", "Work."))
        first = workspace.Workspace(run, run.unit("U1"))
        # While it is open, its inode cannot be handed out again.
        with open(first.path / "still/here.txt") as held:
            for step in worker:
                subprocess.run(step, shell=True, cwd=first.path, capture_output=True)
            for step in host:
                subprocess.run(step, shell=True, cwd=repo.path, capture_output=True)
            first.unit.landing = Landing(repo.head, commit=repo.commit({"next.txt": "next\n"}))
            worktrees.discard(first)
            attempts.prepare(run, attempts.Order("U2", "Work."))
            second = workspace.Workspace(run, run.unit("U2")).path
            kept = os.path.samestat(os.fstat(held.fileno()), (second / "still/here.txt").stat())
    return repo, second, kept


@pytest.fixture
def lab(inside, monkeypatch):
    monkeypatch.setattr(worktrees, "LARGE_INDEX", 0)
    inside.allow()
    return inside


@settings(
    max_examples=int(os.environ.get("CEWORK_EXAMPLES", 25)),
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(WORKER), max_size=5), st.lists(st.sampled_from(HOST), max_size=2))
@example(WORKER[::2], [])
@example(WORKER[1::2], HOST[:5])
def test_a_reused_workspace_equals_a_fresh_one(lab, worker, host):
    repo, second, _ = second_workspace(lab, worker, host)
    fresh = repo.path.with_name(repo.path.name + "-fresh")
    repo.git("worktree", "add", "--detach", fresh)
    assert picture(second) == picture(fresh)
    listing = ("ls-files", "--stage", "-v")
    assert repo.git("-C", second, *listing) == repo.git("-C", fresh, *listing)
    assert repo.git("-C", second, "status", "--porcelain") == ""


def test_untouched_files_are_really_reused(lab):
    assert second_workspace(lab, WORKER[:1], HOST[:1])[2]


@pytest.mark.parametrize("change", HOST[-3:])
def test_nothing_is_reused_once_conversions_change(lab, change):
    assert not second_workspace(lab, [], [change])[2]
