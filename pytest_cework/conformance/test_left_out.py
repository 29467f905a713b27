"""What no commit can hold: it blocks if it is the unit's work, and is named either way."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.crews import Crew, expect_no_result, expect_result, plan_of
from pytest_cework.conformance.planning import Host, expect, expect_mention
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

ALLOW_FILE = ("-c", "protocol.file.allow=always")


def writing(*paths: str) -> Script:
    """The worker declares none of them, so only the controller can name them."""
    script = sum((Script().write(path, f"{path}\n") for path in paths), Script())
    return script.finish(changed_files=[])


LISTED = {
    "a file in an ignored folder": ("U1.txt, out/etc/site.json", ["out/etc/site.json"]),
    "two ignored files": ("U2.txt, one.local, two.local", ["one.local", "two.local"]),
    "an ignored folder": ("U3.txt, lib/", ["lib/first.txt", "lib/deep/last.txt"]),
    "a pattern": ("U4.txt, app/**/*.txt", ["app/lib/money.txt"]),
}
"""A unit's Files, and those of them that Git ignores."""
AROUND = ("aaa.log", "out/aaa.o", "out/zzz.o", "zzz.log")
BY_PRODUCTS = ("src/debug.log", "src/out/app.o", "src/__pycache__/app.pyc", "top.local")


@pytest.mark.clause("S2.2", "S5.4", "S12.1", "S12.3")
def test_ignored_files(lab: Lab, parts: Parts) -> None:
    """An ignored file that the unit lists blocks it. One that only lies in its folder does not."""
    host = Host.routing(lab, plan_of([*(files for files, _ in LISTED.values()), "src/"]))
    host.repo.write(".git/info/exclude", "lib/\nout/\n*.local\n*.log\n")
    scripts = {
        label: writing(f"U{number}.txt", *ignored, *AROUND)
        for number, (label, (_, ignored)) in enumerate(LISTED.items(), 1)
    }
    crew = Crew(host, scripts | {"by-products": writing("src/app.py", *BY_PRODUCTS)})
    records = crew.ended()
    for label, (_, ignored) in LISTED.items():
        with parts.judge(label, "S2.2"):
            expect_mention("the reason", expect_no_result(records[label]), *ignored)
    with parts.judge("by-products stop nothing", "S12.1"):
        expect_result(host, records["by-products"], "src/app.py")
    with parts.judge("by-products are named", "S12.3"):
        named = (records["by-products"]["transport"] or {}).get("ignored_output")
        expect_mention("what is left out", named, "debug.log", "src/out", "pycache", "top.local")
    label = "two ignored files"
    if records[label]["blocker"]:
        with parts.judge("`next` takes them up", "S5.4"):
            host.follow(records[label]["blocker"]["next"])
            expect_result(host, crew.records()[label], "U2.txt", "one.local", "two.local")


def nested(path: str) -> Script:
    commit = Script().sh(f"cd {path}; git add .; git commit -m Nested")
    return Script().git("init", path).write(f"{path}/patch.py") + commit


@pytest.mark.clause("R33.6", "R37.1", "S2.2", "S8.2")
def test_other_repositories(lab: Lab, parts: Parts) -> None:
    """Work in any of several repositories blocks and is named. To check one out is no work."""
    host = Host.routing(lab, plan_of([""] * 5))
    library = lab.new_repo("library").path
    for name in ("vendor/first", "vendor/last"):
        host.repo.git(*ALLOW_FILE, "submodule", "add", library, name)
    host.repo.commit()
    checked_out = Script().git(*ALLOW_FILE, "submodule", "update", "--init", "vendor/last")
    commit = Script().sh("cd vendor/last; echo more >>README.md; git commit -am More")
    stranded = {
        "files in two submodules": (
            Script().write("vendor/first/.patch").write("vendor/last/patch.py"),
            ["vendor/first", "vendor/last"],
        ),
        "a commit in a submodule": (checked_out + commit, ["vendor/last"]),
        "two new repositories": (nested("new/one") + nested("two"), ["new/one", "two"]),
    }
    scripts = {label: script.write("README.md") for label, (script, _) in stranded.items()}
    scripts["checked out"] = checked_out.write("U4.txt")
    scripts["ignored"] = writing("build/made.txt")
    records = Crew(host, scripts).ended()
    for label, (_, paths) in stranded.items():
        with parts.judge(label, "R33.6", "S2.2"):
            expect_mention("the reason", expect_no_result(records[label]), *paths)
    with parts.judge("a submodule that is only checked out", "R37.1"):
        expect_result(host, records["checked out"], "U4.txt")
    with parts.judge("nothing but an ignored file", "S8.2"):
        expect_no_result(records["ignored"])


def write_on(workspace: Path, name: str) -> None:
    """As a worker does whose directory has gone: make it again, with the one file."""
    workspace.mkdir(parents=True)
    workspace.chmod(0o755)
    (workspace / name).write_text("written\n")


@pytest.mark.clause("S2.3", "R33.3")
def test_wiped_under_a_wave(lab: Lab, parts: Parts) -> None:
    """What a wipe took is no deletion of the worker's, and a finished worker's result is safe."""
    host, gates = Host.routing(lab, plan_of([""] * 3)), [lab.sandbox.gate(), lab.sandbox.gate()]
    scripts = {"finished": Script().write("U1.txt")}
    scripts |= {"its workspace": Script().wait(gates[0]), "the run root": Script().wait(gates[1])}
    crew = Crew(host, scripts)
    wait_until(lambda: crew.records()["finished"]["process_state"] != "running")
    wiped = {"its workspace": crew.units["its workspace"].workspace}
    wiped["the run root"] = lab.sandbox.runs
    for gate in gates:
        gate.wait()
    for gate, (label, top) in zip(gates, wiped.items(), strict=True):
        unit = crew.units[label]
        shutil.rmtree(top)
        lab.sandbox.runs.mkdir(0o700, exist_ok=True)
        write_on(unit.workspace, f"{unit.id}.txt")
        gate.open()
        with parts.judge(f"a worker writes on without {label}", "R33.3"):
            if unit.wait().ok:
                changed = host.repo.changed(host.base, unit.transport["commit"])
                expect("the paths of the transport", changed, {f"{unit.id}.txt"})
    with parts.judge("a result that nobody had asked for", "S2.3"):
        crew.units["finished"].integrate().expect("UNIT_COMMITTED")
        expect("the committed paths", host.repo.changed(host.base), {"U1.txt"})
