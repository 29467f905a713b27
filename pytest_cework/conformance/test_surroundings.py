"""The caller's environment, stdin and directory do not steer the work."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from pytest_cework import Lab, Repo, Run
from pytest_cework.conformance.steps import EDIT, SOON, assert_commits
from pytest_cework.harness.repos import DEFAULT_FILES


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
    lab.repo.commit({"codex": f"#!/bin/sh\ntouch {shlex.quote(str(trace))}\n"})
    lab.sandbox.env["PATH"] = f".{os.pathsep}{lab.sandbox.env['PATH']}"
    unit = lab.controller.run().unit()
    for step in (unit.run.init, unit.prepare, unit.start, unit.wait):
        reply = step()
        assert not trace.exists(), "expected the user's own CLI; saw the project's program run"
        assert reply.ok, f"expected the unit to be authored; saw {reply}"


@pytest.mark.clause("S11.5", "E20")
@pytest.mark.parametrize("writable", [True, False], ids=["tmp", "read-only-tmp"])
def test_default_run_root(lab: Lab, writable: bool) -> None:
    """Runs live in `/tmp/compound-engineering-<uid>`, or under TMPDIR if `/tmp` is read-only."""
    sandbox, bwrap = lab.sandbox, ["bwrap", "--dev-bind", "/", "/"]
    if not shutil.which("bwrap") or sandbox.run([*bwrap, "true"]).returncode:
        pytest.skip("install bubblewrap, and allow user namespaces, to give the check its own /tmp")
    (tmp := sandbox.root / "slash-tmp").mkdir()
    bwrap += ["--bind", str(tmp), "/tmp"]
    needed = [str(sandbox.root), sys.prefix, __file__, *lab.controller.driver.command]
    for path in map(Path, needed):
        if path.is_relative_to("/tmp"):
            under_tmp = str(Path(*path.parts[:3]))
            bwrap += ["--bind", under_tmp, under_tmp]
    if not writable:
        bwrap += ["--remount-ro", "/tmp"]
    del sandbox.env["CE_WORK_RUNS_ROOT"]
    with lab.controller.wrapped(lambda argv: [*bwrap, *argv]):
        unit = lab.controller.init().authored(EDIT)
        unit.run.discover().expect("RESUMED")
        unit.integrate().expect("UNIT_COMMITTED")
    top = Path("/tmp") if writable else sandbox.tmp
    home = top / f"compound-engineering-{os.geteuid()}" / "ce-work" / unit.run.id
    workspace = Path(unit.prepared["workspace"])
    assert workspace.is_relative_to(home), f"expected a workspace in {home}; saw {workspace}"
    for path in (home, home.parent, home.parent.parent):
        mode = (tmp / path.relative_to(top) if writable else path).stat().st_mode & 0o777
        assert mode == 0o700, f"expected {path} to be private; saw the mode {mode:04o}"
