"""The caller's environment, stdin and directory do not steer the work."""

from __future__ import annotations

import functools
import itertools
import operator
import os
import shlex
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Reply, Repo, Run
from pytest_cework.conformance.steps import EDIT, SOON, assert_commits
from pytest_cework.harness.repos import DEFAULT_FILES
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold


@pytest.mark.clause("S11.1")
def test_git_variables(lab: Lab, repo: Repo) -> None:
    """Called from a hook of another repository, the controller, worker and check ignore it."""
    other, base = lab.new_repo("other"), repo.head
    before = other.snapshot()
    lab.sandbox.env |= {
        "GIT_DIR": str(other / ".git"),
        "GIT_WORK_TREE": str(other.path),
        "GIT_COMMON_DIR": str(other / ".git"),
        "GIT_INDEX_FILE": str(other / ".git/index"),
        "GIT_OBJECT_DIRECTORY": str(other / ".git/objects"),
    }
    run = lab.controller.init()
    check = ["git", "ls-files", "--error-unmatch", "lib/added.py"]
    run.authored(EDIT.commit()).integrate(check, cwd=other.path).expect("UNIT_COMMITTED")
    run.verify(check).expect("RUN_VERIFIED")
    assert_commits(run, base, 1)
    other.assert_unchanged(before)


@pytest.mark.clause("S11.1")
def test_options_of_a_calling_git(lab: Lab, repo: Repo, parts: Parts) -> None:
    """Called from an alias of `git -c ... --namespace ...`, it takes on none of those options."""
    base = repo.head
    lab.sandbox.env |= {
        "GIT_CONFIG_PARAMETERS": "'user.name'='Stranger'",
        "GIT_NAMESPACE": "other",
        "GIT_PREFIX": "src/",
        "GIT_GLOB_PATHSPECS": "1",
        "GIT_ICASE_PATHSPECS": "1",
    }
    lab.controller.init().authored(EDIT).integrate().expect("UNIT_COMMITTED")
    with parts.judge("the change", "S11.1"):
        changed = repo.changed(base)
        assert changed == {"src/app.py", "lib/added.py"}, f"expected the unit; saw {changed}"
    with parts.judge("the settings", "S11.1"):
        names = repo.git("log", "-1", "--format=%an %cn")
        assert "Stranger" not in names, f"expected the user's own name; saw {names}"


@pytest.mark.clause("S11.2")
def test_open_stdin(lab: Lab, run: Run) -> None:
    """A stdin that the caller never closes holds up neither the worker nor the check."""
    reading, writing = os.pipe()
    with open(reading), open(writing, "w"), lab.controller.wrapped(stdin=reading):
        unit = run.started(EDIT)
        unit.wait(SOON).expect("INTEGRATION_PENDING")
        unit.integrating(["cat"]).result(SOON).expect("UNIT_COMMITTED")


@pytest.mark.clause("S11.3")
def test_modules_in_the_repository(lab: Lab) -> None:
    """A project's own `json.py` or `secrets.py` is not imported by the controller."""
    trace = lab.sandbox.private / "imported"
    module = f"open({str(trace)!r}, 'a').write(__file__ + ' ')\n"
    names = ("json", "secrets", "hashlib", "subprocess")
    lab.repo = lab.new_repo("python", {**DEFAULT_FILES, **{f"{n}.py": module for n in names}})
    unit = lab.controller.run().unit()
    steps = (unit.run.init, unit.prepare, unit.start, unit.wait, unit.integrate)
    stopped = next((reply for step in steps if not (reply := step()).ok), None)
    assert not trace.exists(), (
        f"expected none of the project's code to run; saw {trace.read_text()}"
    )
    assert not stopped, f"expected the unit to be committed; saw {stopped}"


@pytest.mark.clause("S11.3")
def test_cli_in_the_repository(lab: Lab) -> None:
    """With `.` on the caller's PATH, a project's own `codex` is not taken for the CLI."""
    trace = lab.sandbox.private / "started"
    unit = lab.controller.run().unit()
    lab.repo.commit({unit.run.recipient.cli: f"#!/bin/sh\ntouch {shlex.quote(str(trace))}\n"})
    lab.sandbox.env["PATH"] = f".{os.pathsep}{lab.sandbox.env['PATH']}"
    for step in (unit.run.init, unit.prepare, unit.start, unit.wait):
        reply = step()
        assert not trace.exists(), "expected the user's own CLI; saw the project's program run"
        assert reply.ok, f"expected the unit to be authored; saw {reply}"


@pytest.mark.clause("S11.6")
def test_each_call_from_elsewhere(lab: Lab, repo: Repo) -> None:
    """A run goes on though each call has another directory, locale, umask and TMPDIR."""
    sandbox, unit, base = lab.sandbox, lab.controller.run().unit(), repo.head
    steps: list[Callable[[], Reply]] = [unit.run.init, unit.prepare, unit.start, unit.wait]
    steps += [unit.integrate, unit.run.verify]
    habits = itertools.cycle([("C", 0o077, "Asia/Tokyo"), ("C.UTF-8", 0o002, "America/Lima")])
    for number, step in enumerate(steps):
        place = sandbox.tmp / str(number)
        place.mkdir()
        locale, sandbox.umask, zone = next(habits)
        sandbox.env |= {"TMPDIR": str(place), "LC_ALL": locale, "TZ": zone}
        move = ["sh", "-c", 'cd "$0" && exec "$@"', str(place)]
        with lab.controller.wrapped(functools.partial(operator.add, move)):
            reply = step()
        assert reply.ok, f"expected the unit to go on; saw {reply}\n  from `{reply.command}`"
    assert_commits(unit.run, base, 1)
