"""To be verified means that this check passed on this tree."""

import json
import re
import shlex
import sys

import pytest

from .scenes import (
    CHAIN,
    WORK,
    assert_findable,
    assert_finished,
    assert_stopped,
    hold_check,
    seed,
)
from .world import command, unit


def test_a_finished_plan_faces_a_new_check(world):
    seed(world)
    assert_finished(world, world.run(), "U1")
    result = world.run(verify="! grep U1 U1.txt")
    assert_stopped(world, result)
    assert not result.under("verified")


@pytest.mark.parametrize(
    "change",
    ["echo x > broken; git add broken; git commit -qm Break", "touch ../broken"],
    ids=["a-new-head", "the-surroundings"],
)
def test_a_finished_plan_faces_the_same_check_again(world, change):
    seed(world)
    check = "test ! -e broken && test ! -e ../broken"
    assert_finished(world, world.run(verify=check), "U1")
    world.sh(change)
    assert_stopped(world, world.run(verify=check))
    assert world.authored == ["U1"]


def test_a_receipt_is_not_complete_after_a_failed_check(world):
    seed(world)
    run = world.run("--json").reply["run_id"]
    world.run(verify="false")
    assert world.type(f"cework receipt --run-id {run}").reply["status"] != "complete"


@pytest.mark.parametrize("plan", ["plan.md", "../plan.md"])
def test_the_check_runs_where_it_was_typed(world, plan):
    text = unit("U1", "U1.txt")
    failing = "#!/bin/sh\n! grep U1 ../U1.txt\n"
    seed(world, **{"check.sh": "#!/bin/sh\n", "api/check.sh": failing, "api/plan.md": text})
    result = world.type("cd api; " + command(verify="./check.sh", plan=plan))
    assert_stopped(world, result)
    assert world.authored
    assert world.committed("U1.txt") == "first\n"


def test_next_goes_on_in_the_same_subfolder(world):
    seed(world, **{"api/check.sh": "#!/bin/sh\n"})
    world.write("notes.txt", "mine\n")
    stop = world.type("cd api; " + command(verify="./check.sh", plan="../plan.md"))
    assert_finished(world, world.type(f"cd api; {stop.next}"), "U1")


@pytest.mark.parametrize(
    "meddling",
    [
        "echo more >> notes.txt; git add notes.txt; git commit -qm Notes",
        "git commit -qam Everything",
        "git commit -q --amend --no-edit",
        "git switch -qc other; git commit -qam Everything",
        "git switch -qc other",
        "git stash -q",
    ],
)
def test_the_users_git_publishes_no_change_that_fails_its_check(world, meddling):
    seed(world)
    hold_check(world, then="false")
    world.attempt(meddling)
    assert_stopped(world, world.finish())
    assert world.sh("git log --branches --oneline -S U1 -- U1.txt") == ""
    world.sh("git commit -q --allow-empty -m 'HEAD is free again'")


@pytest.mark.parametrize("meddling", ["git switch -qc other", "git switch -q old", "git stash -q"])
def test_a_switch_or_a_stash_during_a_passing_check(world, meddling):
    seed(world, CHAIN)
    world.sh("git branch old")
    hold_check(world)
    world.attempt(meddling)
    assert_finished(world, world.follow(world.finish(), 3), "U1", "U2")
    assert world.authored == ["U1", "U2"]


@pytest.mark.parametrize("path", ["notes.txt", "plan.md"])
def test_a_switch_that_fails_halfway_undoes_no_commit(world, path):
    """With HEAD locked, git changes the files and the index, and only then gives up."""
    seed(world)
    world.sh(f"git branch old; echo mine >> {path}; git commit -qam Mine")
    hold_check(world)
    world.attempt("git switch -q old")
    assert_finished(world, world.follow(world.finish(), 3), "U1")
    assert "mine" in world.committed(path)


@pytest.mark.parametrize(
    ("away", "back"),
    [
        ("git stash -q", "git stash pop -q --index"),
        ("git stash -q", "git stash pop -q"),
        ("cp -p U1.txt ../aside; echo first > U1.txt", "cp -p ../aside U1.txt"),
    ],
)
def test_a_change_that_was_away_while_the_check_looked(world, away, back):
    seed(world)
    world.start(command(verify="gate; ! grep U1 U1.txt; verdict=$?; gate looked; exit $verdict"))
    while "U1" not in world.read("U1.txt"):
        world.reach("check")
    world.attempt(away)
    world.reach("looked")
    world.attempt(back)
    assert_stopped(world, world.finish())
    assert world.committed("U1.txt") == "first\n"


def test_a_check_that_never_stops_rewriting_commits_nothing(world):
    seed(world, unit("U1", "U1.txt", "uv.lock"), **{"uv.lock": ""})
    assert_stopped(world, world.run(verify="! grep U1 U1.txt || echo again >> uv.lock"))
    assert world.sh("git rev-list --count HEAD") == "1"


@pytest.mark.parametrize(
    ("hook", "words"),
    [
        ("commit-msg", "0 unlinked issues"),
        ("pre-commit", "warning: unable to unlink x"),
        ("post-commit", "fatal: index.lock exists"),
    ],
)
def test_a_commit_lands_whatever_its_hooks_say(world, hook, words):
    seed(world, CHAIN)
    world.hook(hook, f"echo '{words}' >&2")
    assert_finished(world, world.run(), "U1", "U2")


@pytest.mark.parametrize(
    ("by_hand", "changed"),
    [
        ("echo x >> U1.txt; git commit -qam One", ["U1.txt"]),
        (
            "echo x >> U1.txt; git commit -qam One; git rm -q notes.txt; git commit -qm Two",
            ["U1.txt", "notes.txt"],
        ),
    ],
    ids=["one-commit", "two-commits"],
)
def test_the_receipt_of_a_native_fallback_agrees_with_git(world, by_hand, changed):
    seed(world)
    world.worker = f"{WORK}; echo x > never-landed.txt; exit 1"
    run = world.type("cework dispatch --plan plan.md --host claude --use codex").reply["run_id"]
    its = f"--run-id {run} --unit-id U1"
    world.type(f"cework wait {its} --max-secs 60")
    world.type(f"cework claim-fallback {its} --caller-mode headless")
    world.sh(by_hand)
    evidence = f"--accepted-head HEAD --evidence-digest {'0' * 64} --summary passed"
    assert world.type(f"cework complete-fallback {its} {evidence}").status == 0
    assert world.type(f"cework verify-run --run-id {run} -- true").status == 0
    assert world.type(f"cework receipt --run-id {run}").reply["changed_files"] == changed


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_hidden_edit_that_the_check_may_rely_on_is_named(world, flag):
    seed(world)
    world.sh(f"git update-index {flag} notes.txt; echo crutch > notes.txt")
    result = world.run(verify="grep crutch notes.txt")
    assert "notes.txt" in result.under("unverified")
    assert world.read("notes.txt") == "crutch\n"


def test_a_receipt_is_not_complete_after_a_revert(world):
    seed(world)
    run = world.run("--json").reply["run_id"]
    receipt = f"cework receipt --run-id {run}"
    assert world.type(receipt).reply["status"] == "complete"
    world.sh("git revert --no-edit HEAD")
    assert world.type(receipt).reply["status"] != "complete"


def test_a_check_that_deletes_the_units_work_is_named_as_the_cause(world):
    seed(world, unit("U1", "new.txt"))
    world.worker = "echo U1 > new.txt"
    stop = world.follow(world.run(verify="rm -f new.txt"))
    assert_stopped(world, stop)
    assert "undone" in stop.under("stopped")
    assert world.sh("git rev-list --count HEAD") == "1"
    assert_findable(world, "U1", "new.txt", stop)
    assert_finished(world, world.follow(world.run(), 2))
    assert world.committed("new.txt") == "U1\n"


def test_what_the_last_check_writes_can_be_committed(world):
    seed(world)
    assert_finished(world, world.run(), "U1")
    stop = world.run(verify="echo generated > notes.txt")
    assert_stopped(world, stop)
    world.sh(stop.under("or").removeprefix("commit them: "))
    assert_finished(world, world.run(verify="echo generated > notes.txt"), "U1")


@pytest.mark.parametrize(
    ("writer", "file"), [("check", "U1.txt"), ("check", "uv.lock"), ("hook", "U1.txt")]
)
def test_the_workers_version_of_a_rewritten_file_is_kept(world, writer, file):
    seed(world, unit("U1", file))
    world.worker = f"echo authored > {file}"
    rewrite = f"grep -q tidied {file} || echo tidied > {file}"
    if writer == "hook":
        world.hook("pre-commit", rewrite)
    result = world.follow(world.run(verify=rewrite if writer == "check" else "true"))
    assert_finished(world, result)
    assert world.committed(file) == "tidied\n"
    kept = re.search(f"rewrote {file}; the author's version is in (\\S+)", result.under("rescued"))
    assert world.committed(file, kept[1]) == "authored\n"


@pytest.mark.parametrize("check", ["# make test", "$UNSET_CHECK"])
def test_a_check_with_no_command_is_refused_before_any_work(world, check):
    seed(world)
    stop = world.run(verify=check)
    assert_stopped(world, stop)
    assert "holds no command" in stop.under("stopped")
    assert not world.calls


def install_editable(world, how):
    """An active virtual environment in which `widget` is the main checkout's."""
    world.sh(f"{shlex.quote(sys.executable)} -m venv --without-pip .venv")
    [site] = world.repo.glob(".venv/lib/*/site-packages")
    source = world.repo / "src"
    world.env["VIRTUAL_ENV"] = str(world.repo / ".venv")
    world.env["PATH"] = f"{world.repo}/.venv/bin:{world.env['PATH']}"
    if how == "path-file":
        world.write(site / "widget.pth", f"{source}\n")
        return
    origin = {"url": world.repo.as_uri(), "dir_info": {"editable": True}}
    world.write(site / "widget-1.dist-info/direct_url.json", json.dumps(origin))
    world.write(site / "widget-1.dist-info/METADATA", "Name: widget\nVersion: 1\n")
    world.write(site / "__editable__.widget-1.pth", "import __editable___widget_1_finder\n")
    finder = f"import sys\nsys.path.append({str(source)!r})\n"
    world.write(site / "__editable___widget_1_finder.py", finder)


WIDGET = {"src/widget/__init__.py": "SIZE = 1\n", ".gitignore": ".venv/\n__pycache__/\nside/\n"}
IMPORTS = "python -c 'import widget'"


@pytest.mark.parametrize(
    ("how", "side"), [("path-file", "../side"), ("import-hook", "../side"), ("path-file", "side")]
)
def test_the_check_does_not_judge_another_checkouts_code(world, how, side):
    seed(world, unit("U1", "src/"), **WIDGET)
    install_editable(world, how)
    world.sh(f"git worktree add -qb side {side}")
    world.worker = "echo ')( no Python' > src/widget/__init__.py"
    assert_stopped(world, world.type(f"cd {side}; {command(verify=IMPORTS)}"))
    assert world.committed("src/widget/__init__.py", "side") == "SIZE = 1\n"


@pytest.mark.parametrize(
    ("manifest", "lockfile", "listed"),
    [
        ("package.json", "package-lock.json", ["package.json", "package-lock.json"]),
        ("api/pyproject.toml", "api/uv.lock", ["api/"]),
    ],
)
def test_a_check_that_refreshes_the_units_lockfile(world, manifest, lockfile, listed):
    seed(world, unit("U1", *listed), **{manifest: "", lockfile: ""})
    world.worker = f"echo dates > {manifest}"
    assert_finished(world, world.run(verify=f"cat {manifest} > {lockfile}"))
    assert world.committed(lockfile) == "dates\n"


def test_integrate_does_not_claim_a_commit_that_was_reset_away(world):
    seed(world)
    run = world.type("cework dispatch --plan plan.md --host claude --use codex").reply["run_id"]
    world.type(f"cework wait --run-id {run} --max-secs 60")
    integrate = f"cework integrate --run-id {run} --unit-id U1 --commit-message One -- true"
    assert_finished(world, world.type(integrate), "U1")
    world.sh("git reset -q --hard HEAD^")
    again = world.type(integrate)
    assert again.status == 1
    assert "UNIT_COMMITTED" not in again.text
    assert "U1" in again.reply["reason"]


def test_a_second_check_does_not_replace_the_first(world):
    seed(world)
    result = world.run("--verify", "true", verify="false")
    assert result.status == 2
    assert "join the commands with &&" in result.text
    assert not world.calls
