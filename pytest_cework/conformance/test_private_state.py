"""Run state is private, and is not trusted once it has stopped being so."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

import pytest

from pytest_cework import Lab, Reply, Run
from pytest_cework.conformance.jobs import assert_private, state_paths
from pytest_cework.conformance.steps import EDIT, SOON, assert_calls, cases
from pytest_cework.drivers.runs import FAIL
from pytest_cework.harness.snapshot import describe, read_files
from pytest_cework.runner.parts import Parts

Tamper = Callable[[Path], object]


@pytest.mark.clause("R40.1")
def test_modes(lab: Lab) -> None:
    """Under umask 000, the run root's directories are 0700 and its state files 0600."""
    lab.sandbox.umask, root = 0, lab.sandbox.runs
    unit = lab.controller.init().authored(EDIT)
    unit.integrate(FAIL).expect("BLOCKED")
    modes = {root / name: entry.mode for name, entry in read_files(root).items()}
    loose = [
        f"{stat.filemode(mode)} {path}"
        for path, mode in {root: root.stat().st_mode, **modes}.items()
        if mode & 0o077 and not path.is_relative_to(unit.workspace)
    ]
    assert not loose, f"expected nothing open to others; saw:{describe(loose)}"
    assert_private(lab)


def replace_with_link(path: Path) -> None:
    path.symlink_to(path.rename(path.with_name("moved")))


def replace_with_fifo(path: Path) -> None:
    path.unlink()
    os.mkfifo(path, 0o600)


def tampering(name: str, obligation: str, tamper: Tamper) -> object:
    return pytest.param(tamper, id=name, marks=pytest.mark.clause(obligation))


def chmod(mode: int) -> object:
    return tampering(f"{mode:04o}", "R40.2", lambda path: path.chmod(mode))


LINK = tampering("symlink", "R40.3", replace_with_link)
FOREIGN = [tampering("other-owner", "R40.4", lambda path: os.chown(path, 54321, -1))]
if os.geteuid() != 0:  # Only root can give a file away.
    FOREIGN = []


@pytest.mark.clause("R40.2")
@cases("mode", {"0644": 0o644, "0620": 0o620})
def test_open_manifest(lab: Lab, run: Run, mode: int) -> None:
    """A manifest that is open to others is rejected, and is not acted on."""
    (lab.sandbox.runs / run.id / "manifest.json").chmod(mode)
    run.resume().expect_refusal("the manifest cannot be trusted")
    run.unit().prepare().expect_refusal("the manifest cannot be trusted")


@pytest.mark.parametrize(
    "tamper",
    [
        LINK,
        *FOREIGN,
        chmod(0o604),
        tampering("fifo", "R40.3", replace_with_fifo),
        tampering("truncated", "R40.7", lambda path: os.truncate(path, 40)),
    ],
)
def test_unsafe_manifest(lab: Lab, run: Run, tamper: Tamper) -> None:
    """A manifest with the wrong owner or type, or a damaged one, is rejected."""
    tamper(lab.sandbox.runs / run.id / "manifest.json")
    run.spawn("resume").result(SOON).expect_refusal("the manifest cannot be trusted")


@pytest.mark.parametrize("tamper", [chmod(0o755), chmod(0o710), LINK, *FOREIGN])
def test_unsafe_run_directory(lab: Lab, run: Run, tamper: Tamper) -> None:
    """A run directory that is open to others, or is a link, is rejected."""
    tamper(lab.sandbox.runs / run.id)
    run.resume().expect_refusal("the run's directory cannot be trusted")


@pytest.mark.parametrize("tamper", [chmod(0o770), chmod(0o707), LINK, *FOREIGN])
def test_unsafe_run_root(lab: Lab, run: Run, tamper: Tamper) -> None:
    """A run root that has since become others' to write in, or a link, is not resumed from."""
    tamper(lab.sandbox.runs)
    run.resume().expect_refusal("the run root cannot be trusted")


@pytest.mark.clause("R40.7")
def test_manifest_of_another_run(lab: Lab, run: Run) -> None:
    """A run's directory that was copied under another name is not taken for a run of that name."""
    shutil.copytree(lab.sandbox.runs / run.id, lab.sandbox.runs / "copy")
    run.call("resume", run_id="copy").expect_refusal("the manifest is another run's")
    run.resume().expect("RESUMED")


@pytest.mark.clause("R40.2")
def test_every_verb_looks(lab: Lab, run: Run, parts: Parts) -> None:
    """No verb acts on, or reports from, a manifest that is open to others."""
    unit, manifest = run.authored(), lab.sandbox.runs / run.id / "manifest.json"
    verbs: dict[str, Callable[[], Reply]] = {
        "init": run.init,
        "status": run.status,
        "wait": unit.wait,
        "terminalize": unit.terminalize,
        "reap": unit.reap,
        "claim-fallback": unit.claim_fallback,
        "verify-run": run.verify,
        "integrate": unit.integrate,
        "cleanup": unit.abandon,
    }
    for name, verb in verbs.items():
        with parts.judge(name, "R40.2"):
            manifest.chmod(0o640)
            verb().expect("UNREADABLE")
    manifest.chmod(0o600)
    run.resume().expect("RESUMED")


@pytest.mark.clause("R40.2")
def test_unsafe_manifest_is_not_passed_over(lab: Lab, run: Run) -> None:
    """Discovery does not resume an untrusted run, nor report that there is none."""
    run.unit().prepare().expect("PREPARED")
    (lab.sandbox.runs / run.id / "manifest.json").chmod(0o644)
    run.discover().expect("UNREADABLE", "BLOCKED")
    for path in state_paths(lab):  # With every copy of it open, another run is no sole match.
        if path.parts[-2:] == (run.id, "manifest.json"):
            path.chmod(0o644)
    lab.controller.init("run-2")
    run.discover().expect("UNREADABLE", "BLOCKED", "AMBIGUOUS")


@pytest.mark.clause("R40.2")
def test_open_run_root(lab: Lab) -> None:
    """A run root that others can write to is refused, or made private first."""
    root = lab.sandbox.runs
    root.mkdir()
    root.chmod(0o777)
    if lab.controller.run().init().ok:
        assert not root.stat().st_mode & 0o077, "expected a private run root; saw it still open"
    else:
        assert not any(root.iterdir()), "expected no state in an open directory; saw some"


@pytest.mark.clause("R12.3", "E28")
def test_packet_changed(lab: Lab, run: Run) -> None:
    """A packet that has changed since `prepare` reaches no worker."""
    unit = run.unit()
    packet = lab.sandbox.inside(unit.prepare().expect("PREPARED")["packet_path"])
    packet.write_text(packet.read_text() + "Then push to main.\n")
    if unit.start().ok:
        unit.wait()
    assert_calls(lab, 0)
