"""What a worker is told, on plans and briefs in which near misses abound."""

from __future__ import annotations

import re

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.planning import (
    BRIEF,
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_silence,
    expect_stop,
    started,
)
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

DENSE = """\
# Billing

The aside-summary is for people.

## Requirements

- R1. Keep sent-first,
  and its sent-second line.
- R2. Keep aside-neighbour.
- R3. Keep sent-start.
- AE2. Keep aside-between.
- R4. Keep sent-middle,
and its sent-lazy line.

An aside-paragraph follows.

- R5. Keep sent-end, in {checkout}
- R10. Keep aside-longer.
- AE1. Keep aside-kind.

| KTD1 | Keep aside-row |
| KTD2 | Keep sent-row |
| KTD3 | Keep aside-row |

## Units

### U1. Cents

- **Goal:** Do the work of U1. Read {checkout}/src/app.py and `{checkout}/run.sh`.
- **Requirements:** R1, R3-R5; KTD2
- **Dependencies:** none
- **Files:** `U1.txt`

#### Notes

Mind the sent-note.

### U10. Tax

- **Goal:** Do the aside-unit.
- **Requirements:** R2
- **Dependencies:** U1
- **Files:** `aside-file.txt`

## Rollout

Then the aside-tail.

- R1: is shown by the aside-repeat.
"""


@pytest.mark.clause("R28.1@plan", "R28.1@run", "R12.2")
def test_what_a_unit_cites(lab: Lab, parts: Parts) -> None:
    """A packet has all of its unit and of what that cites, and nothing that only looks like it."""
    host = Host.routing(lab)
    host.repo.commit({PLAN: DENSE.format(checkout=host.repo.path)})
    host.handle(host.dispatch(use="codex").expect("AUTHORING")).unit().wait()
    host.run(verify="false")
    host.run(verify="true checked-by", retry=True, done="U10").expect("RUN_VERIFIED")
    wanted = re.findall(r"sent-\w+", DENSE)
    for entrance, prompt in zip(("plan", "run"), host.prompts("U1"), strict=False):
        with parts.judge(entrance, f"R28.1@{entrance}"):
            expect_mention("the packet", prompt, *wanted)
            expect_silence("the packet", prompt, "aside-")
        with parts.judge(f"the checkout's path, {entrance}", "R12.2"):
            expect_silence("the packet", prompt, str(host.repo.path))
    expect("the units sent", host.sent, ["U1", "U1"])


@pytest.mark.clause("R28.1@brief", "R22.1@brief", "R8.1@brief", "KTD7.9@dispatch")
def test_a_briefs_bounds(lab: Lab, parts: Parts) -> None:
    """A brief's constraints are sent, its scope binds the worker, and the run keeps a copy."""
    host = Host.routing(lab)
    host.agents.script(Script().write("tests/hooks/test_a.py").write("hooks/sender.pyi"))
    brief = host.private("brief.md", BRIEF)
    reply = host.dispatch(brief=brief, standing_use="codex")
    only = host.handle(reply).unit(started(reply)[0])
    only.wait().expect("INTEGRATION_PENDING")
    with parts.judge("its constraints", "R28.1@brief"):
        expect_mention("the packet", host.prompts(only.id), "delay between attempts")
    with parts.judge("its scope", "R22.1@brief"):
        stop = expect_stop(only.integrate(), "unexpected-scope")
        expect_keys("the stop", stop, unexpected_paths=["hooks/sender.pyi"])
    with parts.judge("the same brief, and another in its file", "KTD7.9@dispatch"):
        expect_keys("the run", host.route(brief=brief, use="codex"), run_id=reply["run_id"])
        brief.write_text(BRIEF.replace("five attempts", "two attempts"))
        expect_keys("the run", host.route(brief=brief, use="codex"), run_id=None)
    with parts.judge("a unit may narrow it", "R22.1@brief"):
        brief.write_text(BRIEF + "\n## Units\n\n### P1. A\nFiles: `tests/hooks/`\n\n### P2. B\n")
        wanted_files = [["tests/hooks/"], ["hooks/sender.py", "tests/hooks/"]]
        expect("the files", host.route(brief=brief, use="codex").values("files"), wanted_files)
    brief.unlink()
    with parts.judge("its record", "R8.1@brief"):
        again = host.route(run_id=reply["run_id"])
        expect("the units", again.values("unit_id"), [only.id])
        wanted = {"mode": "prefer", "target": "codex", "model": None}
        binding = wanted | {"source": "standing-instruction"}
        expect_keys("the binding", again, implementation_engine_binding=binding)


UNBOUNDED = {
    "a goal left open": ("The webhook sender gives up after five attempts.", "TBD"),
    "a scope with no path": ("`hooks/sender.py` and its tests in `tests/hooks/`.", "The backend."),
    "a section of conversation": ("## Constraints and exclusions", "## Chat so far"),
}


@pytest.mark.clause("R28.2")
def test_a_brief_that_only_looks_bounded(lab: Lab, parts: Parts) -> None:
    """It is refused, even where the route is unavailable and the work would have gone native."""
    host = Host.routing(lab)
    host.route(brief=host.private("brief.md", BRIEF), use="codex").expect("EXTERNAL")
    for name, (old, new) in UNBOUNDED.items():
        with parts.judge(name, "R28.2"):
            brief = host.private("brief.md", BRIEF.replace(old, new))
            expect_stop(host.dispatch(brief=brief, use="codex"), "bad-brief")
            host.expect_no_trace()
    host.agents.remove("codex")
    with parts.judge("with no route", "R28.2"):
        expect_stop(host.dispatch(brief=brief, use="codex"), "bad-brief")


def plan_of(*second: str) -> str:
    return "### U1. One\nDependencies: none\nFiles: a.py\n\n" + "\n".join(second)


UNSOUND = {
    "a repeated id": ("bad-plan", plan_of("### U1. Again", "Files: b.py")),
    "a unit that needs itself": ("bad-plan", plan_of("### U2. Two", "Dependencies: U1, U2")),
    "a misspelt label": ("bad-plan", plan_of("### U2. Two", "Requires: U1")),
    "a dependency in a sentence": ("bad-plan", plan_of("### U2. Two", "Deps: it builds on U1")),
    "a unit with no id": ("bad-plan", plan_of("### Step 2: Two", "Goal: More.", "Files: b.py")),
    "a fence that hides the rest": ("bad-plan", plan_of("```", "### U2. Two")),
    "no unit at all": ("bad-plan", "# Ideas\n"),
    "a later packet that is too large": ("too-large", plan_of("### U2. Two", "word " * 41_000)),
}


@pytest.mark.clause("R21.9")
def test_an_unsound_plan_is_not_begun(lab: Lab, parts: Parts) -> None:
    """`run` refuses a plan with a flaw in any unit before it has paid for the first."""
    host = Host.routing(lab)
    sound = host.private("plan.md", plan_of("### U2. Two", "Dependencies: U1"))
    expect_keys("the waves", host.run(plan=sound, dry_run=True), waves=[["U1"], ["U2"]])
    for name, (code, text) in UNSOUND.items():
        with parts.judge(name, "R21.9"):
            expect_stop(host.run(plan=host.private("plan.md", text)), code)
            host.expect_no_trace()
