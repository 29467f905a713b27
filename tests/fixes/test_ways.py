"""Reverting a fix on a HEAD that has moved on."""

from pathlib import Path

import pytest

from pytest_cework.drivers.choice import Choice
from pytest_cework.fixes import ways
from pytest_cework.runner.source import Source

OTHERS = ["tests/a b*.ts", "lib/ctl.test.ts", "docs/guide.html", "skill/SKILL.md", "CHANGELOG"]


@pytest.fixture
def revert(cework_repo, tmp_path):
    def run(fix, programs=()):
        source = Source(Choice(checkout=str(cework_repo.path)), "fixes")
        before = cework_repo.snapshot()
        clone = source.clone(cework_repo.head, tmp_path / "clone")
        ways.revert(clone, fix, programs)
        cework_repo.assert_unchanged(before)
        return clone

    return run


def history(repo, fixed, later):
    repo.commit(dict.fromkeys(fixed, "bug\n"))
    fix = repo.commit(dict.fromkeys(fixed, "fix\n"))
    repo.commit(dict.fromkeys(later, "later\n"))
    return fix


def test_tests_and_docs_that_conflict_stay_as_they_are(cework_repo, revert):
    fix = history(cework_repo, ["ctl", "tests/gone", *OTHERS], OTHERS)
    cework_repo.git("rm", "--quiet", "tests/gone")
    cework_repo.commit()
    clone = revert(fix)
    assert (clone / "ctl").read_text() == "bug\n"
    assert {(clone / name).read_text() for name in OTHERS} == {"later\n"}
    assert not (clone / "tests/gone").exists()


@pytest.mark.parametrize(
    ("fixed", "later"),
    [
        (["ctl", "latest/contests.py"], ["latest/contests.py"]),
        (["ctl", "tests/program"], ["tests/program"]),
        (["SKILL.md", "README.md"], ["SKILL.md"]),
    ],
)
def test_a_conflict_where_the_bug_may_lie_is_no_way(cework_repo, revert, fixed, later):
    with pytest.raises(ways.NoWay, match="conflicts"):
        revert(history(cework_repo, fixed, later), [Path("tests/program")])


def test_a_fix_that_head_lacks_cannot_be_reverted(cework_repo, revert):
    fix = history(cework_repo, ["ctl", "tests/test_ctl.py"], [])
    cework_repo.commit({"ctl": "bug\n"})
    with pytest.raises(ways.NoWay, match="does not have the fix"):
        revert(fix)


def test_a_merge_is_undone_as_a_whole(cework_repo, revert):
    cework_repo.commit({"ctl": "bug\n"})
    cework_repo.git("switch", "--quiet", "--create", "side")
    cework_repo.commit({"ctl": "half\n"})
    cework_repo.commit({"ctl": "fix\n"})
    cework_repo.git("switch", "--quiet", "main")
    cework_repo.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    assert (revert(cework_repo.head) / "ctl").read_text() == "bug\n"


def test_in_a_hook_the_users_repository_is_left_alone(cework_repo, revert, monkeypatch):
    fix = history(cework_repo, ["ctl"], [])
    monkeypatch.setenv("GIT_DIR", str(cework_repo / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(cework_repo / ".git/index"))
    assert (revert(fix) / "ctl").read_text() == "bug\n"
