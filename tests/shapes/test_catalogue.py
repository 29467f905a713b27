"""Each shape really is what it says, and a machine that cannot build one says why."""

import dataclasses

import pytest

from pytest_cework.shapes import SHAPES, oracle

# A git command, and what its output holds only in that shape.
SIGNS = {
    "lfs": ("cat-file blob HEAD:big.dat", "git-lfs"),
    "crypt": ("cat-file blob HEAD:a.vault", "cynva"),
    "autocrlf": ("ls-files --eol top.txt", "i/lf    w/crlf"),
    "eol": ("ls-files --eol top.txt", "i/lf    w/crlf"),
    "eol-mixed": ("ls-files --eol dos.md", "i/crlf"),
    "encoding": ("cat-file blob HEAD:wide.ps1", "one"),
    "ident": ("grep Id id.c", "$Id: "),
    "sparse-cone": ("ls-files -t far", "S far/near.txt"),
    "sparse-index": ("ls-files --sparse -t", "S far/\n"),
    "split-index": ("rev-parse --shared-index-path", "sharedindex."),
    "partial": ("rev-list --objects --missing=print HEAD", "\n?"),
    "shallow": ("rev-parse --is-shallow-repository", "true"),
    "sha256": ("rev-parse --show-object-format", "sha256"),
    "reftable": ("rev-parse --show-ref-format", "reftable"),
    "linked": ("rev-parse --git-dir", "primary/.git/worktrees"),
    "bare-layout": ("rev-parse --git-dir", "bare.git/worktrees"),
    "submodule": ("ls-tree HEAD vendored", "160000"),
    "skip-worktree": ("ls-files -v top.txt", "S top.txt"),
    "assume-unchanged": ("ls-files -v top.txt", "h top.txt"),
    "worktree-config": ("var GIT_AUTHOR_IDENT", "tree@"),
    "include-if": ("var GIT_AUTHOR_IDENT", "at-work@"),
    "include-hasconfig": ("var GIT_AUTHOR_IDENT", "at-work@"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_builds_and_is_clean_unless_dirt_is_its_point(cework_lab, name):
    repo = SHAPES[name].build(cework_lab)
    assert repo is cework_lab.repo
    assert bool(repo.status()) == (name in ("intent-to-add", "hide-untracked"))
    if name in SIGNS:
        command, sign = SIGNS[name]
        assert sign in repo.git(*command.split())


def test_only_these_may_be_refused():
    assert len(SHAPES) == 57
    assert {name for name, shape in SHAPES.items() if shape.refusal or shape.stranded} == {
        "sha256",
        *("intent-to-add", "hide-untracked"),
        *("skip-worktree", "assume-unchanged", "ignored-file", "ignored-dir", "unignore"),
        *("submodule-bump", "submodule-dirty", "nested-init", "nested-commit", "nested-clone"),
    }


def landed(lab, name, *, sibling=False):
    shape = SHAPES[name]
    repo = shape.build(lab)
    work = oracle.change(repo, shape.work)
    if sibling:
        oracle.fold(repo, oracle.change(repo, shape.advance))
    return oracle.fold(repo, work)


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("worker-flags", "top.txt", b"hidden\n"),
        ("worker-flags", "far/near.txt", b"also hidden\n"),
        ("racy", "top.txt", b"later\n"),
        ("ignored-parent", "build/forced", b"worker\n"),
        ("sparse-cone", "far/outside.txt", b"outside the cone\n"),
        ("sparse-cone", "far/near.txt", b"near\n"),
        ("merge-driver", "both.cfg", b"by the driver\n"),
    ],
)
def test_the_oracle_misses_no_work(cework_lab, name, path, content):
    landed(cework_lab, name, sibling=True)
    assert cework_lab.repo.tree()[path].content == content


@pytest.mark.parametrize("name", ["conflict", "merge-binary", "dir-rename"])
def test_the_oracle_sees_a_conflict(cework_lab, name):
    assert landed(cework_lab, name, sibling=True) is None


def test_the_oracle_signs(cework_lab):
    assert landed(cework_lab, "signing").facts["signed"]


def test_the_oracle_runs_hooks(cework_lab):
    ran = landed(cework_lab, "hooks").facts["hooks run"]
    assert ran == ["pre-commit", "commit-msg", "post-commit"]


@pytest.mark.parametrize("need", ["git 99.1", "git-nonesuch"])
def test_a_skip_names_what_to_install(cework_lab, need):
    with pytest.raises(pytest.skip.Exception, match=f"install {need} to build the plain shape"):
        dataclasses.replace(SHAPES["plain"], needs=(need,)).build(cework_lab)


def test_no_skip_can_fail_a_run():
    """A skip fails a run only under a core clause, and no safety clause is one."""
    assert {shape.clause[0] for shape in SHAPES.values()} == {"S"}
