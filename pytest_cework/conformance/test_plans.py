"""From a plan or a brief to a packet: what a worker is told, and what it may change."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.planning import BRIEF, Host, expect, expect_mention, started, unit
from pytest_cework.harness.repos import PLAN

pytestmark = pytest.mark.own

REQUIREMENTS = "## Requirements\n\n- R1. Amounts are in cents.\n- R2. Tax is rounded.\n\n## Units\n"


class Strays:
    """The first of two units, from an uncommitted plan. Its worker also edits another file."""

    def __init__(self, lab: Lab) -> None:
        self.host = host = Host(lab)
        self.scraped = lab.sandbox.root / "scraped"
        more = f"- **Requirements:** R1\n- **Verification:** `touch {self.scraped}`\n"
        self.plan = REQUIREMENTS + unit("U1", more=more) + unit("U2", "U1")
        host.repo.write(PLAN, self.plan)
        # Its own account leaves the stray edit out.
        work = Script().write("U1.txt").write("src/app.py").finish(changed_files=["U1.txt"])
        host.script("U1", work)
        self.dispatched = host.dispatch(use="codex").expect("AUTHORING")
        self.checkpoint = host.repo.head
        first = host.handle(self.dispatched).unit()
        self.waited = first.wait().expect("INTEGRATION_PENDING")
        self.refused = first.integrate()
        self.after_refusal = host.repo.head, host.repo.status()
        self.accepted = first.integrate(accept_scope=True)


class TestStrays:
    @pytest.fixture(scope="class")
    @staticmethod
    def story(shared_lab: Lab) -> Strays:
        return Strays(shared_lab)

    @pytest.mark.clause("R28.1@plan", "R12.2", "E13")
    def test_packet(self, story: Strays) -> None:
        """A packet holds its unit and what that cites: no other unit, and no path of the host's."""
        (call,) = story.host.agents.calls
        expect_mention("the packet", call.prompt, "work of U1", "Amounts are in cents", "U1.txt")
        private = ("work of U2", "Tax is rounded", str(story.host.repo.path))
        expect("what else it holds", [text for text in private if text in call.prompt], [])

    @pytest.mark.clause("R39.1@dispatch", "R39.2", "E9")
    def test_checkpoint(self, story: Strays) -> None:
        """`dispatch` commits an uncommitted plan alone, says so, and makes that the base."""
        seen = story.dispatched["plan_checkpoint"], story.waited["transport"]["base"]
        expect("the checkpoint and the base", seen, (story.checkpoint,) * 2)
        expect("its files", story.host.repo.changed(story.host.base, story.checkpoint), {PLAN})

    @pytest.mark.clause("R22.1@dispatch")
    def test_unexpected_scope(self, story: Strays) -> None:
        """A change outside the unit's files is named, and lands only once the host accepts it."""
        expect("the unexpected paths", story.waited["unexpected_paths"], ["src/app.py"])
        story.refused.expect_refusal("the worker changed a file outside its unit")
        expect("HEAD and the status", story.after_refusal, (story.checkpoint, []))
        story.accepted.expect("UNIT_COMMITTED")

    @pytest.mark.clause("R28.4@dispatch", "E29")
    def test_a_plan_is_only_text(self, story: Strays) -> None:
        """No command in a plan is run, and no packet is written into the checkout."""
        expect("whether the plan's command ran", story.scraped.exists(), False)
        repo = story.host.repo
        seen = repo.changed(story.checkpoint), repo.status()
        expect("the commit and the status", seen, ({"U1.txt", "src/app.py"}, []))


@pytest.mark.clause("R21.9")
@pytest.mark.parametrize(
    ("plan", "named"),
    [
        pytest.param(unit("U1", "U2") + unit("U2", "U1"), "cycle", id="cycle"),
        pytest.param(unit("U1") + unit("U2", "U9"), "U9", id="unknown-dependency"),
        pytest.param("# Ideas\n", "unit", id="no-units", marks=pytest.mark.deep),
    ],
)
def test_an_unsound_plan(lab: Lab, plan: str, named: str) -> None:
    """A plan whose dependencies make no order is refused before anything is sent."""
    host = Host(lab, plan)
    reply = host.dispatch(use="codex").expect_refusal("the plan is unsound")
    expect_mention("the reason", reply["reason"], named)
    host.expect_no_trace()


def write_brief(lab: Lab, text: str) -> Path:
    path = lab.sandbox.tmp / "brief.md"
    path.write_text(text)
    return path


@pytest.mark.clause("R28.1@brief", "E32")
def test_a_brief(lab: Lab) -> None:
    """Of a brief, the bounded work is sent, and neither the user's words nor a later unit."""
    host = Host(lab)
    units = "\n## Units\n\n### P1. Count attempts\n\n### P2. Log the last\nDependencies: P1\n"
    reply = host.dispatch(brief=write_brief(lab, BRIEF + units), use="codex")
    expect("the units", started(reply), ["P1"])
    host.handle(reply).unit("P1").wait()
    (call,) = host.agents.calls
    expect_mention("the packet", call.prompt, "five attempts", "hooks/sender.py", "sixth attempt")
    private = ("Put a limit", "Log the last")
    expect("what else it holds", [text for text in private if text in call.prompt], [])


@pytest.mark.clause("R28.2", "E33")
@pytest.mark.parametrize(
    "missing",
    ["Acceptance", *(pytest.param(title, marks=pytest.mark.deep) for title in ("Goal", "Scope"))],
)
def test_an_unbounded_brief(lab: Lab, missing: str) -> None:
    """A brief with no goal, scope or verification is refused: neither sent nor made native."""
    host = Host(lab)
    text = "## ".join(part for part in BRIEF.split("## ") if not part.startswith(missing))
    reply = host.dispatch(brief=write_brief(lab, text), use="codex")
    expect_mention("the reason", reply.expect_refusal("nothing bounds the work").text, missing)
    host.expect_no_trace()
