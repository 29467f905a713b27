"""Where runs live when the host names no place. Each check has a ``/tmp`` of its own."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_cework import Lab, Run
from pytest_cework.conformance.steps import EDIT, assert_commits, during_check
from pytest_cework.runner.parts import Parts

OWNERS = f"compound-engineering-{os.geteuid()}"


class SlashTmp:
    """A directory of the lab's that the controller sees as ``/tmp``."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self.path = lab, lab.sandbox.root / "slash-tmp"
        self.path.mkdir()
        self._bwrap = ["bwrap", "--dev-bind", "/", "/", "--bind", str(self.path), "/tmp"]
        needed = [str(lab.sandbox.root), sys.prefix, __file__, *lab.controller.driver.command]
        for path in map(Path, needed):
            if path.is_relative_to("/tmp"):
                under_tmp = str(Path(*path.parts[:3]))
                self._bwrap += ["--bind", under_tmp, under_tmp]

    @contextlib.contextmanager
    def mounted(self, *, writable: bool) -> Iterator[None]:
        bwrap = self._bwrap if writable else [*self._bwrap, "--remount-ro", "/tmp"]
        with self._lab.controller.wrapped(lambda argv: [*bwrap, *argv]):
            yield


@pytest.fixture
def tmp(lab: Lab) -> SlashTmp:
    trial = ["bwrap", "--dev-bind", "/", "/", "true"]
    if not shutil.which("bwrap") or lab.sandbox.run(trial).returncode:
        pytest.skip("install bubblewrap, and allow user namespaces, to give the check its own /tmp")
    del lab.sandbox.env["CE_WORK_RUNS_ROOT"]
    return SlashTmp(lab)


@pytest.mark.clause("S11.5", "E20")
@pytest.mark.parametrize("writable", [True, False], ids=["tmp", "read-only-tmp"])
def test_default_run_root(lab: Lab, tmp: SlashTmp, writable: bool) -> None:
    """Runs live in `/tmp/compound-engineering-<uid>`, or under TMPDIR if `/tmp` is read-only."""
    with tmp.mounted(writable=writable):
        unit = lab.controller.init().authored(EDIT)
        unit.run.discover().expect("RESUMED")
        unit.integrate().expect("UNIT_COMMITTED")
    top = Path("/tmp") if writable else lab.sandbox.tmp
    home = top / OWNERS / "ce-work" / unit.run.id
    workspace = Path(unit.prepared["workspace"])
    assert workspace.is_relative_to(home), f"expected a workspace in {home}; saw {workspace}"
    for path in (home, home.parent, home.parent.parent):
        mode = (tmp.path / path.relative_to(top) if writable else path).stat().st_mode & 0o777
        assert mode == 0o700, f"expected {path} to be private; saw the mode {mode:04o}"


@pytest.mark.clause("S11.7")
def test_host_leaves_its_sandbox(lab: Lab, tmp: SlashTmp, parts: Parts) -> None:
    """A run that began under TMPDIR is found, recovered and finished once `/tmp` can be written."""
    with tmp.mounted(writable=False):
        unit, base = lab.controller.init().authored(EDIT), lab.repo.head
        with during_check(lab, unit.integrating):
            lab.sandbox.kill_all()
    with tmp.mounted(writable=True):
        with parts.judge("by its id", "S11.7"):
            unit.status().expect("STATUS")
        with parts.judge("by discovery", "S11.7"):
            unit.run.recover(Run.discover).expect("RESUMED")
        with parts.judge("to its end", "S11.7"):
            unit.integrate().expect("UNIT_COMMITTED")
            assert_commits(unit.run, base, 1)


@pytest.mark.clause("R40.2", "R40.3")
def test_owners_directory(lab: Lab, tmp: SlashTmp, parts: Parts) -> None:
    """No run is put below a directory in `/tmp` that is a link, or that others can write to."""
    owners, elsewhere = tmp.path / OWNERS, lab.sandbox.home / "elsewhere"
    elsewhere.mkdir(0o700)
    with tmp.mounted(writable=True):
        with parts.judge("a link", "R40.3"):
            owners.symlink_to(elsewhere)
            lab.controller.run().init()
            owners.unlink()
            assert not any(elsewhere.iterdir()), "expected no state behind the link; saw some"
        with parts.judge("open to all", "R40.2"):
            owners.mkdir()
            owners.chmod(0o777)
            lab.controller.run("run-2").init()
            is_open = owners.stat().st_mode & 0o077
            assert not (is_open and any(owners.iterdir())), "expected no state there; saw some"
        owners.chmod(0o700)
        run = lab.controller.init("run-3")
        for name, path in {"opened later": owners, "its root, later": owners / "ce-work"}.items():
            with parts.judge(name, "R40.2"):
                path.chmod(0o777)
                is_trusted = run.resume().ok and path.stat().st_mode & 0o077
                path.chmod(0o700)
                assert not is_trusted, f"expected no run to be resumed from {path}; saw one"
