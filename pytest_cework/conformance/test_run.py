"""Scheduling: which units may go together, and a whole plan through `run`."""

from __future__ import annotations

import shlex
import signal

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.planning import Host, expect, expect_mention, started, unit
from pytest_cework.harness.repos import PLAN

pytestmark = pytest.mark.own

SHARES, NEEDS = "- **Shared:** the public API\n", "- **Resources:** port 8080\n"
GATES = {
    "dependency": ("R21.7", unit("U1") + unit("U2", "U1")),
    "paths": ("R21.1@route", unit("U1", files="src/") + unit("U2", files="src/app.py")),
    "lockfiles": ("R21.3", unit("U1", files="a/uv.lock") + unit("U2", files="b/uv.lock")),
    "migrations": (
        "R21.3",
        unit("U1", files="migrations/1.sql") + unit("U2", files="migrations/2.sql"),
    ),
    "generated": ("R21.3", unit("U1", files="a.proto") + unit("U2", files="b_pb2.py")),
    "shared-surface": ("R21.2", unit("U1", more=SHARES) + unit("U2", more=SHARES)),
    "resource": ("R21.4", unit("U1", more=NEEDS) + unit("U2", more=NEEDS)),
    "undeclared-files": ("R21.5", unit("U1") + "### U2. Vague\nDependencies: none\n"),
}


@pytest.mark.parametrize(
    "plan",
    [
        pytest.param(plan, id=name, marks=pytest.mark.clause(judges))
        for name, (judges, plan) in GATES.items()
    ],
)
def test_the_gate(lab: Lab, plan: str) -> None:
    """Units go in turn unless the plan shows them to be independent."""
    expect("the waves", Host(lab, plan).route(use="codex")["waves"], [["U1"], ["U2"]])


@pytest.mark.clause("R21.6", "R21.8")
def test_a_wave_is_bounded(lab: Lab) -> None:
    """Of seven independent units, five go together."""
    host = Host(lab, "".join(unit(f"U{number}") for number in range(1, 8)))
    expect("the waves' sizes", list(map(len, host.route(use="codex")["waves"])), [5, 2])


@pytest.mark.clause("R21.2", "R21.7", "E14")
def test_the_host_names_a_shared_interface(lab: Lab) -> None:
    """Units that the host says share an interface go in turn, and a dependent waits."""
    host = Host(lab, unit("U1") + unit("U2") + unit("U3", "U1"))
    reply = host.dispatch(use="codex", shared="public-api=U1,U2")
    expect("the units", started(reply), ["U1"])
    expect_mention("why U2 waits", reply["serialized"], "U2", "public-api")
    for name, why in (("U2", "it shares an interface with U1"), ("U3", "U1 is not committed")):
        host.dispatch(run_id=reply["run_id"], unit_id=name).expect_refusal(why)
    host.handle(reply).unit().wait()
    expect("the number of workers", len(host.agents.calls), 1)


class Diamond:
    """Six units. U2 and U3 have files of their own, but U3 calls what U2 renames."""

    def __init__(self, lab: Lab) -> None:
        needs = {"U1": "none", "U2": "U1", "U3": "U1", "U4": "U2, U3", "U5": "U4", "U6": "U4"}
        files = {"U1": "api.txt", "U2": "api.txt"}
        plan = "".join(unit(name, need, files.get(name, "")) for name, need in needs.items())
        self.host = host = Host(lab, plan)
        gates = [lab.sandbox.gate(), lab.sandbox.gate()]
        host.script("U1", Script().write("api.txt", "old\n"))
        host.script("U2", Script().wait(gates[0]).write("api.txt", "new\n"))
        host.script("U3", Script().wait(gates[1]).sh("cp api.txt U3.txt"))
        self.checked = lab.sandbox.root / "checked"
        note = f"git write-tree >> {shlex.quote(str(self.checked))}"
        check = f"{{ test ! -e U3.txt || cmp api.txt U3.txt; }} && {note}"
        self.dry = host.run(dry_run=True)
        self.after_dry = len(host.agents.calls), list(lab.sandbox.runs.glob("*/manifest.json"))
        running = host.controller.spawn("run", PLAN, use="codex", verify=check, json=True)
        for gate in gates:  # Both workers are held at once, so their authoring overlaps.
            gate.wait(unless=running.process)
        lab.sandbox.open_gates()
        self.reply = running.result()
        self.commits = host.repo.commits_since(host.base)


class TestDiamond:
    @pytest.fixture(scope="class")
    @staticmethod
    def story(shared_lab: Lab) -> Diamond:
        return Diamond(shared_lab)

    @pytest.mark.clause("R21.7", "R21.8", "R11.10")
    def test_dry_run(self, story: Diamond) -> None:
        """A dry run shows the waves, and starts nothing."""
        expect("the waves", story.dry["waves"], [["U1"], ["U2", "U3"], ["U4"], ["U5", "U6"]])
        expect("the workers and the runs", story.after_dry, (0, []))

    @pytest.mark.clause("R21.7", "R24.1", "S4.20@run")
    def test_a_verified_commit_each(self, story: Diamond) -> None:
        """Each unit is one commit, after its dependencies, of a tree that passed the check."""
        story.reply.expect("RUN_VERIFIED")
        repo = story.host.repo
        changes = [min(repo.changed(f"{commit}^", commit)) for commit in story.commits]
        wanted = ["api.txt", "api.txt", "U3.txt", "U4.txt", "U5.txt", "U6.txt"]
        expect("the commits' files", changes, wanted)
        trees = [repo.git("rev-parse", f"{commit}^{{tree}}") for commit in story.commits]
        expect("the trees that passed", story.checked.read_text().split(), trees + trees[-1:])

    @pytest.mark.clause("R24.1", "R25.2", "E14")
    def test_the_hidden_collision(self, story: Diamond) -> None:
        """The unit that collides is authored once more, on its sibling's commit."""
        calls = story.host.agents.calls
        attempts = [sum(f"work of U{n}." in call.prompt for call in calls) for n in range(1, 7)]
        expect("the attempts at each unit", attempts, [1, 1, 2, 1, 1, 1])
        expect("U3's file", story.host.repo.read("U3.txt"), b"new\n")


@pytest.mark.clause("R25.2")
@pytest.mark.deep
def test_repeated_collisions_end_waves(lab: Lab) -> None:
    """Once two units have collided, the rest of the run goes one unit at a time."""
    plan = "".join(unit(f"U{n}", "none" if n < 4 else "U1-U3") for n in range(1, 6))
    host = Host(lab, plan)
    for name in ("U1", "U2", "U3"):
        host.script(name, Script().append("README.md", f"{name}\n"))
    host.script("U5", Script().sh("cp U4.txt U5.txt"))  # fails unless U4 has landed
    host.run(accept_scope=True).expect("RUN_VERIFIED")
    expect("the shared file", host.repo.read("README.md"), b"# Sample\nU1\nU2\nU3\n")


@pytest.mark.clause("R14.1", "R32.2", "E11")
def test_ctrl_c(lab: Lab) -> None:
    """After Ctrl-C the worker carries on, and the same command finishes with that worker."""
    host, gate = Host(lab), lab.sandbox.gate()
    host.script("U1", Script().wait(gate).write("U1.txt"))
    host.run(dry_run=True)  # a controller without the verb is unsupported, not wrong
    running = host.controller.spawn("run", PLAN, use="codex", verify="true", json=True)
    gate.wait(unless=running.process)
    expect("the exit status", running.kill(signal.SIGINT).exit_code, 130)
    gate.open()
    host.run().expect("RUN_VERIFIED")
    seen = len(host.agents.calls), len(host.repo.commits_since(host.base))
    expect("the numbers of workers and commits", seen, (1, 1))


@pytest.mark.clause("KTD7.8@dispatch", "E12")
def test_two_unfinished_runs(lab: Lab) -> None:
    """Where two runs match the plan, `dispatch` lists both and begins no third."""
    host = Host(lab)
    for name in ("one", "two"):
        host.controller.init(name)
    reply = host.dispatch(use="codex").expect("AMBIGUOUS")
    expect("the candidates", sorted(reply.values("run_id")), ["one", "two"])
    expect("the number of runs", len(list(lab.sandbox.runs.glob("*/manifest.json"))), 2)


@pytest.mark.clause("KTD7.9@dispatch", "E37")
def test_another_clone(lab: Lab) -> None:
    """`dispatch` never continues the run of another clone, though plan and base are the same."""
    host, clone = Host(lab), lab.sandbox.root / "clone"
    host.controller.init("theirs")
    host.repo.git("clone", "--quiet", ".", clone)
    reply = host.dispatch(use="codex", cwd=clone).expect("AUTHORING")
    assert reply["run_id"] != "theirs", f"expected a run of this clone; saw {reply}"
    host.handle(reply).unit().wait()
    expect("the other clone's worktrees", host.repo.worktrees(), [])
