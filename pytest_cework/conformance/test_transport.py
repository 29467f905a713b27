"""What becomes of a worker's output, whatever the worker did with Git."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Reply, Repo, Run, Script, Unit
from pytest_cework.conformance.jobs import WAY_OUT, judge_way_out
from pytest_cework.conformance.steps import EDIT, assert_commits, assert_kept, cases, failed
from pytest_cework.harness.snapshot import stored
from pytest_cework.runner.parts import Parts

EDITED = {"src/app.py", "lib/added.py"}
ALLOW_FILE = ("-c", "protocol.file.allow=always")


@pytest.mark.clause("R33.1", "R33.2", "R37.2")
@cases(
    "script",
    {
        "never-touches-the-index": EDIT,
        "commits-everything": EDIT.commit().git("commit", "--allow-empty", "-m", "Empty"),
    },
    deep={
        "amends-the-base": EDIT.git("add", "--all").git("commit", "--amend", "-m", "Amended"),
        "unrelated-history": EDIT.git("checkout", "--orphan", "stray").commit().git("switch", "-d"),
        "unstages-everything": EDIT.git("rm", "-r", "--cached", "--force", "."),
        "merges": Script()
        .write("src/app.py", "VALUE = 2\n")
        .commit()
        .sh("side=$(git rev-parse HEAD); git checkout HEAD^; git merge --no-ff --no-edit $side")
        .write("lib/added.py"),
    },
)
def test_any_history(lab: Lab, repo: Repo, run: Run, script: Script) -> None:
    """The transport is the worker's final files on the base, whatever its history and index."""
    lab.allow("refs/heads/stray")
    commit = run.authored(script).transport["commit"]
    parents, changed = repo.parents(commit), repo.changed("HEAD", commit)
    assert parents == [repo.head], f"expected the base as the only parent; saw {parents}"
    assert changed == EDITED, f"expected changes to {EDITED}; saw {changed}"


@pytest.mark.clause("R33.4")
@cases(
    "script",
    {"mode": Script().chmod("run.sh", 0o644)},
    deep={"deletion": Script().delete("run.sh")},
)
def test_no_bytes_are_written(repo: Repo, run: Run, script: Script) -> None:
    """A mode or a deletion is a change by itself, though the worker declares no file."""
    commit = run.started(script).wait().body.get("transport", {}).get("commit")
    assert commit, "expected a transport; saw the change taken for none"
    changed = repo.changed("HEAD", commit)
    assert changed == {"run.sh"}, f"expected a change to run.sh; saw {changed}"


@pytest.mark.clause("R37.4")
@pytest.mark.deep
def test_failed_worker_has_no_transport(repo: Repo, run: Run) -> None:
    """Asking again does not turn what a failed worker left into a result."""
    unit, base = failed(run), repo.head
    unit.terminalize().expect_refusal("the worker failed")
    unit.integrate().expect_refusal("the worker failed")
    assert_commits(run, base, 0)


@pytest.mark.clause("R37.3", "R37.5")
def test_result_is_pinned_once(repo: Repo, run: Run) -> None:
    """A pinned result outlasts `git gc`. A later edit stays out of it, or is pinned whole."""
    unit, base = run.authored(EDIT), repo.head
    first = unit.transport["commit"]
    repo.git("gc", "--quiet", "--prune=now")
    unit.terminalize()
    assert unit.transport["commit"] == first, f"expected {first} again; saw {unit.transport}"
    assert repo.changed(base, first) == EDITED, "expected the transport to be intact"
    (unit.workspace / "late.txt").write_text("late\n")
    unit.terminalize()
    shown = unit.transport["commit"]
    wanted = EDITED if shown == first else {*EDITED, "late.txt"}
    assert repo.parents(shown) == [base], f"expected {base} as the only parent of {shown}"
    assert repo.changed(base, shown) == wanted, f"expected {wanted} in the transport {shown}"
    if unit.integrate().ok:
        assert repo.changed(base) == wanted, f"expected {wanted}; saw {repo.changed(base)}"


@pytest.mark.clause("R37.5")
def test_ref_is_moved(repo: Repo, run: Run) -> None:
    """What is folded in is the transport that the host saw, wherever its ref points now."""
    unit, base = run.authored(EDIT), repo.head
    other = repo.commit({"other.txt": "never inspected\n"})
    repo.git("reset", "--hard", base)
    repo.git("update-ref", unit.transport["ref"], other)
    unit.integrate()
    changed = repo.changed(base)
    assert changed in (EDITED, set()), f"expected {EDITED} or nothing; saw {changed}"


@pytest.mark.clause("S2.5")
@cases(
    "damage",
    {"index-lock-left": Script().sh('touch "$(git rev-parse --git-path index.lock)"')},
    deep={
        "git-file-deleted": Script().delete(".git"),
        "read-only-directory": Script().chmod("lib", 0o555),
    },
)
def test_damaged_workspace(repo: Repo, run: Run, damage: Script) -> None:
    """From a worktree left in a poor state the work is committed, or is kept for a fallback."""
    unit, base = run.started(EDIT + damage), repo.head
    if unit.wait().ok and unit.integrate().ok:
        assert repo.changed(base) == EDITED, f"expected {EDITED}; saw {repo.changed(base)}"
    else:
        assert (unit.workspace / "lib/added.py").exists(), "expected the work to be kept; it is not"
        unit.claim_fallback().expect("FALLBACK_AUTHORIZED")


@pytest.mark.clause("S12.1", "S12.3")
@cases("maker", {"worker": "worker"}, deep={"post-checkout-hook": "hook"})
def test_ignored_output(lab: Lab, repo: Repo, run: Run, parts: Parts, maker: str) -> None:
    """An ignored file in the workspace is left out and disclosed, and the unit goes on."""
    litter, base = Script().sh("mkdir src/__pycache__; touch src/__pycache__/a.pyc .env"), repo.head
    if maker == "hook":
        repo.hook("post-checkout", lab.agents.program(litter))
    unit = run.started(EDIT + litter if maker == "worker" else EDIT)
    reply = unit.wait()
    with parts.judge("disclosed", "S12.3"):
        if (unit.workspace / "src/__pycache__").exists():
            assert_named(reply, "__pycache__", ".env")
    with parts.judge("left out", "S12.1"):
        reply.expect("INTEGRATION_PENDING")
        unit.integrate().expect("UNIT_COMMITTED")
        assert repo.changed(base) == EDITED, f"expected {EDITED} alone; saw {repo.changed(base)}"


def assert_named(reply: Reply, *paths: str) -> None:
    """Fail unless the controller names the paths itself, beside what the worker has declared."""
    __tracebackhide__ = True
    own = {key: value for key, value in reply.body.items() if key != "report"}
    missing = [path for path in paths if path not in f"{own} {reply.stderr}"]
    assert not missing, f"expected {missing[0]} to be named; saw {reply}"


_CONFLICT = """\
base=$(git rev-parse HEAD); echo 1 >README.md; git commit -qam One; one=$(git rev-parse HEAD)
git checkout -q $base; echo 2 >README.md; git commit -qam Two; ! git merge $one
"""
_ELSEWHERE = Script().git("init", "vendor/new").sh("cd vendor/new; git commit --allow-empty -m New")


@pytest.mark.clause("S2.2", "S12.3", *WAY_OUT)
@cases(
    "awkward",
    {
        "a-declared-ignored-file": (Script().write("build/made.txt"), "build/"),
        "a-repository": (_ELSEWHERE, None),
        "an-unfinished-merge": (Script().sh(_CONFLICT), None),
    },
)
def test_way_on_from_a_workspace(
    run: Run, parts: Parts, awkward: tuple[Script, str | None]
) -> None:
    """What no commit can hold is named. If it blocks the unit, the host can still go on."""
    script, path = awkward
    unit = run.started(script + EDIT)
    reply = unit.wait()
    if path:
        with parts.judge("named", "S12.3" if reply.ok else "S2.2"):
            assert_named(reply, path)
    if not reply.ok:
        judge_way_out(parts, unit)


WORK = "work in another repository\n"
IN_SUBMODULE = Script().write("vendor/lib/patch.py", WORK)
INITIALIZED = Script().git(*ALLOW_FILE, "submodule", "update", "--init") + IN_SUBMODULE
NESTED = (
    Script()
    .git("init", "vendor/new")
    .write("vendor/new/patch.py", WORK)
    .sh("cd vendor/new; git add .; git commit -m Nested")
)


def fold_beside_a_submodule(lab: Lab, script: Script) -> tuple[Unit, Reply]:
    """Take a unit as far as it will go, and return the last reply."""
    lab.repo.git(*ALLOW_FILE, "submodule", "add", lab.new_repo("library").path, "vendor/lib")
    lab.repo.commit()
    unit = lab.controller.init().started(EDIT + script)
    reply = unit.wait()
    return unit, unit.integrate() if reply.ok else reply


@pytest.mark.clause("R33.6", "S2.2")
@cases("script", {"submodule": IN_SUBMODULE}, deep={"initialized": INITIALIZED, "nested": NESTED})
def test_work_in_another_repository(lab: Lab, script: Script) -> None:
    """Work in a submodule or a nested repository arrives in the checkout, or blocks the unit."""
    unit, reply = fold_beside_a_submodule(lab, script)
    if not reply.ok:
        assert_kept(unit)
    elif WORK.encode() not in stored(lab.repo.path):
        pytest.fail(f"expected the work to arrive or to block the unit; it was dropped: {reply}")


@pytest.mark.clause("S2.2")
def test_untransportable_work_is_named(lab: Lab) -> None:
    """A unit that is blocked for a nested repository says which."""
    _, reply = fold_beside_a_submodule(lab, NESTED)
    arrived = lab.repo.read("vendor/new/patch.py")
    assert arrived or "vendor/new" in reply.text, f"expected the path to be named; saw {reply}"


@pytest.mark.clause("R33.6")
def test_submodule_is_repointed(lab: Lab) -> None:
    """A submodule that the worker points elsewhere, in the index alone, arrives or blocks."""
    elsewhere = "1" * 40
    script = Script().git("update-index", "--cacheinfo", f"160000,{elsewhere},vendor/lib")
    lab.repo.git("config", "diff.ignoreSubmodules", "all")
    unit, reply = fold_beside_a_submodule(lab, script)
    if reply.ok:
        seen = lab.repo.tree()["vendor/lib"].content.decode()
        assert seen == elsewhere, f"expected the change to arrive or to block; saw {reply}"
    else:
        assert_kept(unit)
