"""Consent covers what was shown, and a refusal can be declined."""

import hashlib
import json
import shlex

import pytest

from .scenes import CHAIN, WAVE, WORK, assert_finished, assert_stopped, hold_worker, seed
from .world import unit

STRAY = f"echo stray >> notes.txt; {WORK}"


@pytest.mark.parametrize(
    ("plan", "second"), [(CHAIN, "Makefile"), (CHAIN, "notes.txt"), (WAVE, "Makefile")]
)
def test_consent_for_one_unit_is_none_for_the_next(world, plan, second):
    seed(world, plan, Makefile="test:\n")
    world.worker = f"""{WORK}
        if [ $UNIT = U1 ]; then echo stray >> notes.txt; else echo gutted >> {second}; fi"""
    first = world.run()
    result = world.follow(first)
    assert "stray" in world.committed("notes.txt")
    if second not in first.notices or second == "notes.txt":
        assert_stopped(world, result)
        assert "gutted" not in world.committed(second)
    assert_finished(world, world.follow(result), "U1", "U2")


def test_consent_is_none_for_another_path_of_a_later_attempt(world):
    seed(world)
    world.worker = STRAY
    stop = world.run()
    world.worker = f"echo gutted > Makefile; {STRAY}"
    result = world.type(f"{stop.next} --retry")
    assert_stopped(world, result)
    assert "Makefile" in result.notices
    assert world.committed("Makefile") == ""


def test_consent_is_none_for_paths_that_a_long_list_left_out(world):
    seed(world)
    world.worker = f"for n in $(seq 10 34); do echo $n > many-$n.txt; done; {WORK}"
    result, shown = world.run(), ""
    for _ in range(3):
        shown += result.text if result.status else ""
        result = world.follow(result)
    assert_finished(world, result, "U1")
    assert [path for path in world.sh("git ls-files 'many-*'").split() if path not in shown] == []


@pytest.mark.parametrize("name", ["odd name.txt", "a:b,c.txt", "[x]*.txt", "$(touch boo)"])
def test_next_admits_a_path_with_an_odd_name(world, name):
    seed(world)
    world.worker = f"echo stray > {shlex.quote(name)}; {WORK}"
    assert_finished(world, world.follow(world.run()), "U1")
    assert world.read(name) == "stray\n"


@pytest.mark.parametrize("how", ["flag", "choice"])
def test_a_stray_worker_can_be_retried(world, how):
    seed(world)
    world.worker = STRAY
    stop = world.run("--json")
    assert stop.reply["code"] == "unexpected-scope"
    world.worker = WORK
    result = world.run("--retry") if how == "flag" else world.type(stop.reply["choices"]["retry"])
    assert_finished(world, result, "U1")
    assert world.committed("notes.txt") == "notes\n"
    assert world.authored == ["U1", "U1"]


def test_a_stray_result_can_be_rejected(world):
    seed(world)
    world.worker = STRAY
    assert world.type(world.run("--json").reply["choices"]["reject"]).status == 0
    assert world.sh("git rev-list --count --all; git status --porcelain") == "1"
    world.worker = WORK
    assert_finished(world, world.run(), "U1")
    assert world.committed("notes.txt") == "notes\n"


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src/**/test.py", "src/cart/test.py", "src/latest.py"),
        ("src/**/test.py", "src/test.py", "src/cart/contest.py"),
        ("**/lib/*.py", "src/lib/a.py", "src/zlib/a.py"),
    ],
)
def test_a_double_star_keeps_names_whole(world, pattern, inside, outside):
    seed(world, unit("U1", pattern))
    world.worker = f"mkdir -p src/cart src/lib src/zlib; echo x | tee {inside} {outside}"
    result = world.run()
    assert_stopped(world, result)
    assert outside in result.under("stopped")
    assert inside not in result.under("stopped")
    assert world.committed(outside) == ""


HOOKS = '"$(git rev-parse --git-common-dir)/hooks"'


@pytest.mark.parametrize(
    ("meddling", "named"),
    [
        ("git config core.hooksPath /dev/null", "hookspath"),
        (f"rm {HOOKS}/pre-commit", "pre-commit"),
        (f"chmod -x {HOOKS}/pre-commit", "pre-commit"),
        ("git config user.name Worker", "user.name"),
        ("git config lfs.extension.x.clean cat", "lfs.extension.x.clean"),
    ],
)
def test_a_worker_that_changes_shared_git_state_is_noticed_first(world, meddling, named):
    seed(world)
    world.hook("pre-commit", "true")
    world.worker = f"{meddling}; {WORK}"
    result = world.run()
    assert_stopped(world, result)
    assert named in result.notices.lower()
    assert world.sh("git rev-list --count HEAD") == "1"


@pytest.mark.parametrize(
    ("meddling", "ref"),
    [("git stash drop -q", "stash"), ("git branch -qD old", "old"), ("git branch -f old", "old")],
)
def test_a_ref_that_was_lost_is_named_with_its_commit_before_any_commit(world, meddling, ref):
    """The user may have done it, so it need not stop the run."""
    seed(world)
    world.sh("git branch old $(git commit-tree -m Old HEAD^{tree})")
    world.sh("echo mine >> notes.txt; git stash -q")
    lost = world.sh(f"git rev-parse --short=7 {ref}")
    world.worker = f"{meddling}; {WORK}"
    before_any_commit = world.run().text.partition("committed  ")[0]
    assert lost in before_any_commit


@pytest.mark.parametrize(
    "routine",
    [
        "git update-ref refs/remotes/origin/main HEAD",
        "git config branch.main.remote origin",
        "git gc -q",
    ],
    ids=["fetch", "push", "gc"],
)
def test_the_users_routine_git_is_not_blamed_on_a_worker(world, routine):
    seed(world)
    hold_worker(world)
    world.sh(routine)
    assert_finished(world, world.finish(), "U1")


@pytest.mark.parametrize(
    ("excluded", "model", "is_selected"),
    [
        ("codex", "sonnet", True),
        ("codex", "gpt-5", False),
        ("codex", "o3", False),
        ("codex", "o4-mini", False),
        ("codex", "a-model-of-nobody-known", False),
        ("claude", "sonnet", False),
    ],
)
def test_an_excluded_vendor_is_barred_behind_cursor(world, excluded, model, is_selected):
    seed(world)
    world.write(world.sandbox.bin / "cursor-agent", "#!/bin/sh\necho 2026.1.1\n")
    receipt = {"format": 1, "route": "cursor", "decision": "enabled", "probes": {}}
    world.write(world.sandbox.home / ".config/cework/receipts/cursor.json", json.dumps(receipt))
    flags = f"--dry-run --json --exclude {excluded} --use cursor:{model}"
    reply = world.type(f"cework run plan.md {flags}").reply
    assert (reply.get("actual_route") == "cursor") == is_selected


@pytest.mark.parametrize("name", ["no-netwrok", "workspace-confinment"])
@pytest.mark.parametrize("verb", ["run", "dispatch", "init"])
def test_a_misspelt_restriction_is_refused_at_every_entrance(world, verb, name):
    seed(world)
    digest = hashlib.sha256(world.read("plan.md").encode()).hexdigest()
    binding = {"mode": "require", "target": "codex", "model": None, "source": "current-task"}
    egress = {"route": "codex", "intermediaries": [], "restrictions": [name]}
    flags = {
        "run": f"plan.md --verify true --use codex --restrict {name}",
        "dispatch": f"--plan plan.md --host claude --use codex --restrict {name}",
        "init": f"--run-id r --repo . --plan plan.md --plan-digest {digest} "
        f"--binding-json '{json.dumps(binding)}' --egress-json '{json.dumps(egress)}'",
    }
    result = world.type(f"cework {verb} {flags[verb]}")
    assert result.status == 1
    assert name in result.text
    assert world.authored == []


@pytest.mark.parametrize("setting", ["branch.main.merge refs/heads/main", "branch.new.remote up"])
def test_a_branchs_settings_may_change_under_a_worker(world, setting):
    seed(world)
    world.worker = f"git config {setting}; {WORK}"
    assert_finished(world, world.run(), "U1")
    name, value = setting.split()
    assert world.sh(f"git config {name}") == value
