"""Plans as people write them: each spelling of a unit, of what it needs and of what it changes."""

from __future__ import annotations

import re

import pytest

from pytest_cework import Lab, Reply
from pytest_cework.conformance.planning import (
    DIAMOND,
    Host,
    expect,
    expect_mention,
    expect_silence,
    unit,
)
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

EARLIER = "".join(f"### U{number}. Step\n" for number in ("1", "2a", "2b", "3", "4"))
DEPENDENCIES = {
    "All previous units": "U1 U2a U2b U3 U4",
    "U3-U6": "U3 U4 U5",
    "none (parallel with U1)": "",
    "None. Independent of U1-U4.": "",
    "\u2014": "",
    "U1 and U3. Parallel-safe with U4.": "U1 U3",
    "U1 (the schema, not U4), U3 (its (nested) reader)": "U1 U3",
    "U1 for the schema, U3 for the reader": "U1 U3",
    "U3 \u2014 so that U4 can follow": "U3",
    "U1\u2013U3": "U1 U2a U2b U3",
    "U2b through U4": "U2b U3 U4",
    "Units 1, 3 and 4": "U1 U3 U4",
    "Units 3-4 complete": "U3 U4",
    "Units 1 and 3 must be merged": "U1 U3",
    "U1, 3 fixtures": "U1",
    "U1, 3": "U1 U3",
    "`U1`; [U3](#u3)": "U1 U3",
    "[U1, U3]": "U1 U3",
    "U1 U3": "U1 U3",
    "U1 + U3 & U4": "U1 U3 U4",
    "U1,\n  U3": "U1 U3",
    "\n  - U1: the schema\n  - U3: the reader": "U1 U3",
}
"""By the field's value. The first is U5's, and the second U6's."""
FILES = {
    "`a.py:10-20`, `./b/c.py` (calls `helper`)": ["a.py", "b/c.py"],
    "modify src/a.py; add tests under tests/unit/.": ["src/a.py", "tests/unit/"],
    "`src/{a,b}.py`, `pkg/<name>/*.md`": ["src/a.py", "src/b.py", "pkg/*/*.md"],
    "`app/(auth)/[id].tsx`, `My Notes.md`": ["app/(auth)/[id].tsx", "My Notes.md"],
    "`src\\a.py`, `Makefile`, `--flag`, `bun test`": ["src/a.py", "Makefile"],
    "`a.py` \u2014 like `b.py`": ["a.py"],
    "both callers \u2014 `a.py`, `b.py`": ["a.py", "b.py"],
    "`a.py` \u2014 like `b.py`; `c.py` (new \u2014 see `d.py`), `e.py`": ["a.py", "c.py", "e.py"],
    "`a.py` (or a new `b.py` (like `c.py`))": ["a.py", "b.py"],
    "a.c, e.g. main.go and/or more, bin/tool": ["a.c", "main.go", "bin/tool"],
    "none in the repository": [],
    "\n  - Create: `a.py`\n  - Test: `b.py`\n- **Patterns to follow:** `c.py`": ["a.py", "b.py"],
    "`a.py`\n\nIt is modelled on `b.py`.": ["a.py"],
    "`a.py`\n- **Test scenarios:**\n  - Files: `b.py`": ["a.py"],
    "`a.py`\n- **Files:** `b.py`": ["a.py", "b.py"],
}
LABELS = ("Dependencies", "Depends on", "Dependency", "Deps", "Blocked by", "Prerequisites")


def read(host: Host, text: str) -> Reply:
    return host.route(plan=host.private("plan.md", text), use="codex").expect("EXTERNAL")


def one_line(value: str) -> str:
    return " ".join(value.split())


@pytest.mark.clause("R21.7", "R22.1@dispatch")
def test_fields(lab: Lab, parts: Parts) -> None:
    """A unit needs the units that it lists and may change its files, but not those of a remark."""
    labels = LABELS * len(DEPENDENCIES)
    fields = [f"- **{label}:** {value}" for label, value in zip(labels, DEPENDENCIES, strict=False)]
    fields += [f"- **Files:** {value}" for value in FILES]
    text = "".join(f"### U{number}. Step\n{field}\n" for number, field in enumerate(fields, 5))
    reply = read(Host.routing(lab), EARLIER + text)
    units = iter(reply["units"][5:])
    for value, needs in DEPENDENCIES.items():
        with parts.judge(f"needs {one_line(value)}", "R21.7"):
            expect("its dependencies", next(units)["dependencies"], needs.split())
    with parts.judge("each is understood", "R21.7"):
        expect_silence("the warnings", reply["warnings"], "runs alone")
    for value, paths in FILES.items():
        with parts.judge(f"changes {one_line(value)}", "R22.1@dispatch"):
            expect("its files", next(units)["files"], paths)


def headed(*headings: str) -> str:
    """The sample plan, whose units take these forms of a heading in turn."""

    def respell(found: re.Match[str]) -> str:
        return headings[int(found[1]) % len(headings)].format(*found.groups())

    return re.sub(r"### U(\d)\. (.*)", respell, DIAMOND)


HIDDEN = "### U7. Example\n- **U8. Another**\n  - Files: `a.py`"
NO_UNITS = f"```\n{HIDDEN}\n```\n<!--\n{HIDDEN}\n-->\n## Done\n- **U1:** it adds up\n"
FORMS = {
    "headings": headed("### Unit {}: {}", "### **U{}.** {}", "###U0{} - {}"),
    "decorated headings": headed("### [U{}] {}", "### Phase 2: U{}. {}", "### \U0001f6a7 U{}. {}"),
    "a list": headed("- [ ] **Unit {}: {}**", "**U{} \u2014 {}**", "- [ ] U{}. **{}**"),
    "headings for labels": re.sub(r"- \*\*(\w+):\*\* ?", r"#### \1\n", DIAMOND),
    "saved on Windows": "\ufeff" + DIAMOND.replace("\n", "\r\n"),
    "copied from a browser": re.sub(r"#+ |\*\*|`", "", DIAMOND).replace("- ", "\u2022 "),
    "examples, comments and mentions": DIAMOND + NO_UNITS,
}
MARKS = {
    "- [x] U1. Old": True,
    "- [ ] U2. New": False,
    "- [X] **Unit 3: Old**": True,
    "### \u2705 U4. Old": True,
    "### DONE: U5. Old": True,
    "### U6. Old \u2014 COMPLETE": True,
    "### U7. Mark DONE": False,
    "### U8. State - done": False,
    "### TODO: U9. New": False,
}
"""Whether each heading says that its unit is finished."""


@pytest.mark.clause("R21.10", "R21.50")
def test_units(lab: Lab, parts: Parts) -> None:
    """However a plan is laid out, it has the same units. None is left out in silence."""
    host = Host.routing(lab)
    wanted = read(host, DIAMOND)["units"]
    with parts.judge("the plainest", "R21.50"):
        expect("the units", [each["unit_id"] for each in wanted], [f"U{n}" for n in range(1, 7)])
    for name, text in FORMS.items():
        with parts.judge(name, "R21.50"):
            expect("the units", read(host, text)["units"], wanted)
    with parts.judge("one that is set aside", "R21.50"):
        reply = read(host, unit("U1") + unit("U2").replace("### ", "### Deferred: "))
        expect("the waves", reply["waves"], [["U1"]])
        expect_mention("the warnings", reply["warnings"], "U2")
    waves = read(host, "## Units\n\n" + "\n\n".join(MARKS))["waves"]
    for number, (heading, is_finished) in enumerate(MARKS.items(), 1):
        with parts.judge(heading, "R21.10"):
            expect("whether it is skipped", [f"U{number}"] not in waves, is_finished)
