"""The real CLIs take plans to verified commits, on a scripted model and with no network."""

import json
import os
import signal
import sys
import threading
from collections import Counter

import pexpect
import pytest

from pytest_cework import offline, pinned
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.matrix import rehearsal

TITLES = ["Money type", "Tax", "Discounts", "Totals", "Receipt", "Manual"]
ONE_UNIT = "### U1. Greet\n\n- **Goal:** Greet.\n- **Files:** `README.md`, `new/hello.txt`\n"


@pytest.fixture
def play(pinned_path):
    with rehearsal.staged(pinned_path) as play:
        yield play


def start(play, route, check):
    argv = ["cework", "run", "plan.md", "--use", route, "--verify", check, "--json"]
    return play.sandbox.spawn(offline.command(argv, play.server.port), cwd=play.repo.path)


def receipt_of(process):
    done = process.wait(300)
    word, _, body = done.stdout.partition("\n")
    assert (word, done.returncode) == ("RUN_VERIFIED", 0), done.stdout + done.stderr
    return json.loads(body)


def assert_tidy(play):
    assert play.repo.status() == []
    assert play.repo.worktrees() == []
    assert wait_until(lambda: not play.sandbox.processes())
    play.repo.git("fsck", "--strict")


def test_a_real_cli_takes_a_unit_to_a_verified_commit(real, play):
    repo, route = play.repo, real.route.name
    base = repo.commit({"plan.md": ONE_UNIT})
    receipt = receipt_of(start(play, route, "test -s new/hello.txt"))
    (unit,) = receipt["unit_receipts"]
    assert repo.commits_since(base) == [unit["canonical_commit"]]
    assert repo.changed(base) == {"README.md", "new/hello.txt"}
    assert (unit["actual_route"], unit["activity_posture"]) == (route, "incremental")
    # Codex names no model unless it is a substitute.
    asked = [request.model for request in play.server.requests if request.tool_results][-1]
    assert unit["actual_model"] == ("unverified" if route == "codex" else asked)
    key = play.sandbox.env[real.route.keys[0]].encode()
    kept = [*play.sandbox.runs.rglob("*"), *repo.path.rglob("*")]
    assert [path for path in kept if path.is_file() and key in path.read_bytes()] == []
    assert_tidy(play)


def test_codex_finishes_a_plan_through_an_interrupt_and_two_power_cuts(play):
    pinned.require("codex")
    repo, sandbox, base = play.repo, play.sandbox, play.repo.head
    attempts, held = [], {unit: threading.Event() for unit in ("U2", "U3", "U4")}

    def think(unit):
        attempts.append(unit)
        if unit in held:
            held[unit].wait(300)

    play.think = think
    checking = sandbox.private / "checking"
    check = f"if [ -e docs/cart.md -a ! -e {checking} ]; then touch {checking}; sleep 300; fi"

    # Ctrl-C while a wave is out. Its workers carry on, and are not started again.
    first = start(play, "codex", check)
    assert wait_until(lambda: {"U2", "U3"} <= set(attempts), 300)
    first.kill(signal.SIGINT)
    assert (first.wait().returncode, len(repo.commits_since(base))) == (130, 1)
    held["U2"].set()
    held["U3"].set()

    # Every process dies while U4 is half written, so U4 takes a second attempt.
    start(play, "codex", check)
    assert wait_until(lambda: "U4" in attempts, 300)
    sandbox.kill_all()
    held["U4"].set()

    # And again with U6 applied but unchecked. Its result is kept.
    start(play, "codex", check)
    assert wait_until(checking.exists, 300)
    sandbox.kill_all()
    assert repo.status() != []

    receipt = receipt_of(start(play, "codex", check))
    assert Counter(attempts) == {"U1": 1, "U2": 1, "U3": 1, "U4": 2, "U5": 1, "U6": 1}
    assert repo.git("log", "--reverse", "--format=%s", f"{base}..").splitlines() == TITLES
    assert (receipt["status"], receipt["u_ids_remaining"]) == ("complete", [])
    assert_tidy(play)


def test_codex_gives_up_on_a_server_that_is_not_there(play):
    """By default it would print that it is reconnecting until the hard cap."""
    pinned.require("codex")
    argv = ["cework", "run", "plan.md", "--use", "codex", "--verify", "true", "--json"]
    done = play.sandbox.spawn(offline.command(argv), cwd=play.repo.path).wait(300)
    assert json.loads(done.stdout.partition("\n")[2])["failure_reason"].startswith("server: ")


def test_a_newcomer_can_follow_the_rehearsal_on_a_terminal(pinned_path, tmp_path):
    pinned.require("codex")
    argv = ["-m", "pytest_cework.cli", "rehearse", "--pace", "0.5"]
    env = {"PATH": pinned_path, "HOME": str(tmp_path)}
    with pexpect.spawn(sys.executable, argv, env=env, encoding="utf-8", timeout=300) as shell:
        shell.expect(r"(cework run .*?)\r\n.*deletes (\S+)\.")
        command, root = shell.match.groups()
        shell.sendline(command)
        shell.expect("1 of 6")
        shell.sendintr()
        shell.expect("interrupted")
        shell.expect_exact("rehearsal$")
        shell.sendline(command)
        assert shell.expect([r"verified\s+6 of 6", "stopped"]) == 0, shell.before
        shell.expect_exact("rehearsal$")
        shell.sendline("exit")
        shell.expect(pexpect.EOF)
        assert shell.wait() == 0
    assert not os.path.exists(root)


def test_a_rehearsal_leaves_the_users_repository_alone(cework_lab, pinned_path):
    pinned.require("codex")
    repo = cework_lab.repo
    repo.commit({"plan.md": ONE_UNIT})
    before = repo.snapshot()
    script = "cework run plan.md --use codex --verify true >&2 && git remote && git log --format=%s"
    argv = ["cework-check", "rehearse", "--pace=0", "--repo=.", "--", "sh", "-c", script]
    path = f"{pinned.folder()}{os.pathsep}{cework_lab.sandbox.env['PATH']}"
    done = cework_lab.sandbox.run(argv, cwd=repo.path, env={"PATH": path})
    assert done.stdout.startswith("Greet\n"), done.stderr
    repo.assert_unchanged(before)


def test_a_run_names_the_companys_endpoint_and_sends_the_work_there(real, play):
    home, url = play.sandbox.home, play.server.base_url(real.route.executable)
    (home / ".config/cework/routes.json").unlink()
    settings = {
        ".codex/config.toml": f'openai_base_url="{url}"',
        ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}),
        ".grok/config.toml": f'[endpoints]\nmodels_base_url="{url}"',
    }
    for name, text in settings.items():
        play.repo.write(str(home / name), text)
    play.repo.commit({"plan.md": ONE_UNIT})
    argv = ["cework", "run", "plan.md", "--use", real.route.name, "--verify", "true"]
    done = play.sandbox.spawn(offline.command(argv, play.server.port), cwd=play.repo.path).wait(300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{url} may receive" in " ".join(done.stdout.split())
    assert play.repo.read("new/hello.txt")
