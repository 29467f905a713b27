"""What befalls a run's files: other permissions, a full disk, a second name or a new place."""

from __future__ import annotations

import shutil

import pytest

from pytest_cework import Lab, Repo, Script
from pytest_cework.conformance.crews import Crew, plan_of
from pytest_cework.conformance.planning import Host, expect, expect_keys
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


@pytest.mark.clause("R18.3", "R40.2", "R40.3", "S5.4", "S5.6")
def test_one_after_another(lab: Lab, parts: Parts) -> None:
    """Each stops the run with a `next` that mends it, and the result comes through whole."""
    host, sandbox = Host.routing(lab, plan_of(["tool.sh", ""])), lab.sandbox
    full = Script().print("cannot write: No space left on device\n", stderr=True).exit(1)
    tool = Script().write("tool.sh", "#!/bin/sh\n").chmod("tool.sh", 0o755)
    crew = Crew(host, {"sound": tool, "full": full})
    run, sound = crew.run, crew.units["sound"]
    run.call("wait").expect("BLOCKED")
    sound.wait().expect("INTEGRATION_PENDING")
    sound.integrate(["false"]).expect("BLOCKED")
    with parts.judge("room is made, at no result's cost", "R18.3"):
        host.follow(crew.units["full"].wait().expect("BLOCKED")["next"])
        pinned = host.repo.refs().get(sound.transport["ref"])
        expect("the pinned result", pinned, sound.transport["commit"])
    second = sandbox.tmp / "second-name"
    second.hardlink_to(next(sandbox.root.glob(f"**/runs/{run.id}/manifest.json")))
    with parts.judge("a manifest with a second name", "R40.3"):
        run.resume().expect_refusal("the manifest can be written by another name")
    second.unlink()
    sandbox.run(["chmod", "-R", "go+rX", host.repo / ".git"])
    with parts.judge("the repository is opened to others", "R40.2"):
        run.resume().expect_refusal("the state in it is open")
    sandbox.run(["chmod", "-R", "go+rX", sandbox.runs])
    with parts.judge("and the run root, and both are closed again", "S5.4"):
        host.follow(run.resume()["next"])
        run.resume().expect("RESUMED")
    run.repo = lab.repo = Repo(sandbox, host.repo.path.rename(sandbox.root / "moved"))
    with parts.judge("the checkout is moved", "S5.6"):
        sound.integrate().expect("UNIT_COMMITTED")
        expect("the committed paths", run.repo.changed(host.base), {"tool.sh"})
        expect("the mode of tool.sh", run.repo.tree()["tool.sh"].mode, 0o100755)


@pytest.mark.clause("KTD7.6", "KTD7.9@dispatch")
def test_copied_or_replaced(lab: Lab, parts: Parts) -> None:
    """A run is not that of a copy of its checkout, nor resumed once another has replaced it."""
    host = Host.routing(lab)
    old = host.controller.init("old")
    copy = shutil.copytree(host.repo.path, lab.sandbox.root / "copy", symlinks=True)
    with parts.judge("from a copy", "KTD7.9@dispatch"):
        expect_keys("the run", host.route(use="codex", cwd=copy).expect("EXTERNAL"), run_id=None)
    new = host.handle(host.dispatch(use="claude", replace_run=old.id).expect("AUTHORING"))
    with parts.judge("once it is replaced", "KTD7.6"):
        expect_keys("the run", old.discover().expect("RESUMED"), run_id=new.id)
