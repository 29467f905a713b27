import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cework.plan import outline, packets, plans
from cework.protocol.errors import Refusal
from cework.schedule.work import Work
from pytest_cework import data

DIAMOND = (data.FIXTURES / "plans/diamond.md").read_text()
BRIEF = (data.FIXTURES / "plans/brief.md").read_text()


def parse(text):
    return plans.parse(text.encode(), "plan.md")


def shape(text):
    return {unit.id: (unit.dependencies, unit.files) for unit in parse(text).units.values()}


def fifth(field):
    """A plan whose last unit, U5, has ``field``."""
    return parse("".join(f"### U{n}. Step\n" for n in ("1", "2a", "2b", "3", "4", "5")) + field)


def test_the_sample_plan():
    assert shape(DIAMOND) == {
        "U1": ((), ("cart/money.py",)),
        "U2": (("U1",), ("cart/tax.py",)),
        "U3": (("U1",), ("cart/discount.py",)),
        "U4": (("U2", "U3"), ("cart/total.py",)),
        "U5": (("U4",), ("cart/receipt.py",)),
        "U6": (("U1", "U2", "U3", "U4"), ("docs/cart.md", "README.md")),
    }
    assert parse(DIAMOND).warnings == []


@pytest.mark.parametrize(
    "heading",
    [
        r"#### U\1 - \2",
        r"### Unit \1: \2",
        r"### **U\1.** \2",
        r"### U0\1 \2",
        r"###U\1. \2",
        r"- [ ] **Unit \1: \2**",
        r"* [ ] **U\1: \2**",
        r"- [ ] U\1. **\2**",
        r"- U\1. **\2**",
        r"**U\1 — \2**",
        r"U\1. \2",
        r"### 🚧 U\1. \2",
        r"### [U\1] \2",
        r"### `U\1` \2",
        r"### **[U\1]** \2",
        r"### Phase 2: U\1. \2",
        r"### NEW: U\1. \2",
        r"### (new) Unit \1: \2",
        r"### 3.\1 U\1 - \2",
        r"### U \1. \2",
        r"- [ ] **🚧 Unit \1: \2**",
        r"- [ ] 🚧 **U\1.** \2",
    ],
)
def test_heading_spellings(heading):
    text = re.sub(r"### U(\d)\. (.*)", heading, DIAMOND)
    assert shape(text) == shape(DIAMOND)
    assert parse(text).units["U2"].title == "Tax"
    assert "suite passes" not in parse(text).units["U6"].text


@pytest.mark.parametrize(
    "label", [r"**\1:** ", r"- **\1**: ", r"• \1: ", r"  * __\1:__ ", r"**\1**\n\n", r"#### \1\n"]
)
def test_label_spellings(label):
    assert shape(re.sub(r"- \*\*(\w+):\*\* ?", label, DIAMOND)) == shape(DIAMOND)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + DIAMOND.replace("\n", "\r\n"),
        DIAMOND.replace("\n", "\r"),
        DIAMOND.replace("\n", "  \n\n"),
        DIAMOND.replace(" ", "\xa0"),
        re.sub(r"#+ |\*\*|`", "", DIAMOND).replace("- ", "• "),
    ],
    ids=["windows", "old-mac", "double-spaced", "no-break-spaces", "copied-from-a-browser"],
)
def test_ways_of_saving(saved):
    assert shape(saved) == shape(DIAMOND)


def test_a_unit_named_in_passing_is_reported():
    plan = fifth("Dependencies: U1 (and U3 if it lands)")
    assert plan.warnings == ["plan.md:7: U5 mentions U3, not read as a dependency"]


@pytest.mark.parametrize("field", ["", "Dependencies: the parser must exist"])
def test_unstated_dependencies_are_not_taken_for_none(field):
    assert not fifth(field).units["U5"].declared


@pytest.mark.parametrize(
    "text",
    [
        "- Like this:\n  ```\nx = 1\n  ```\n### U2. B\n```\ny\n```",
        "- ```md\n  ### U3. Example\n  ```\n### U2. B",
        "````md\n```\n### U3. Example\n```\n````\n### U2. B",
        "~~~\n```\n~~~\n### U2. B",
        "<details>\n### U2. B\n</details>",
        "<!--\n### U3. Dropped\n<!-- why --> Files: `a.py`\n### U2. B",
        "<!-- later --> ### U2. B",
        "    ### U3. Indented code\n### U2. B ###",
    ],
)
def test_markdown_around_a_unit(text):
    assert [unit.title for unit in parse("### U1. A\n" + text).units.values()] == ["A", "B"]


def test_an_underlined_heading_ends_a_unit_and_a_rule_does_not():
    unit = fifth("Dependencies:\n\nU1\n---\nFiles: `a.py`\n\nRisks\n-----\nMany.").units["U5"]
    assert (unit.dependencies, unit.files) == (("U1",), ("a.py",))
    assert "Many" not in unit.text


@pytest.mark.parametrize(
    ("title", "ticked"),
    [("A — COMPLETE", True), ("A (done)", True), ("Mark DONE", False), ("State - done", False)],
)
def test_a_title_may_say_that_its_unit_is_finished(title, ticked):
    assert parse(f"### U1. {title}").units["U1"].ticked is ticked


def test_a_no_break_space_in_a_label_or_a_heading():
    assert fifth("Depends\xa0on: U1").units["U5"].dependencies == ("U1",)
    assert packets.parse_brief(BRIEF.replace(" ", "\xa0").encode(), "brief.md").units


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("# Ideas\n\nNothing yet.", "plan.md:1: no units"),
        ("### U1. A\nDependencies: U9", "plan.md:2: U1 depends on U9, which the plan does not"),
        ("### U1. A\nDeps: U2\n### U2. B\nDeps: U1", "plan.md:1: dependency cycle: U1 needs U2"),
        ("### U1. A\nDependencies: U1", "plan.md:1: dependency cycle: U1 needs U1"),
        ("### U1. A\n### U1. B", "plan.md:2: U1 is already defined on line 1"),
        ("### U1. A\n### U2. B\nDependancies: U1", "plan.md:3: unknown label 'dependancies'"),
        ("### U1. A\n### U2. B\nDependencies: builds on U1", "plan.md:3: U2: start Dependencies"),
        ("### U1. A\n```\n### U2. B", "plan.md:2: this block is never closed"),
        ("### U1. A\n```\nx\n### U2. B\n```py\ny\n```\nEnd", "plan.md:2: this block hides U2"),
        ("### U1. A\n```\nx\n### U2. B\n```\ny\n```\n", "plan.md:2: this block hides U2"),
        ("### U1. A\n```sh\nx\n### U2. B\n```\ny\n### U3. C", "plan.md:2: this block hides U2"),
        ("".join(f"### U{n}. A\n" for n in range(1, 1002)), "the limit is 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_plan_is_refused_with_its_line(text, reason):
    with pytest.raises(Refusal, match=reason):
        parse(text)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_other_encodings_are_refused(encoding):
    with pytest.raises(Refusal, match=r"plan\.md:1: not UTF-8"):
        plans.parse(DIAMOND.encode(encoding), "plan.md")


def test_size_limits(tmp_path):
    path = tmp_path / "plan.md"
    path.write_bytes(b"x" * (outline.MAX_BYTES + 1))
    with pytest.raises(Refusal, match="over the limit"):
        Work.read(path, is_brief=False)
    plan = parse("### U1. Long\n" + "word\n" * 50_000)
    with pytest.raises(Refusal, match="packet of U1 is over the limit"):
        packets.compose(plan, plan.units["U1"], checkout="/repo")


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*DIAMOND.splitlines(), "```", "<!--", "-->", "Files:", "U2."])))
def test_shuffled_lines_give_a_sound_graph_or_a_refusal(lines):
    try:
        plan = parse("\n".join(lines))
    except Refusal as refusal:
        reason = refusal.reason
    else:
        assert all(set(u.dependencies) <= set(plan.units) - {u.id} for u in plan.units.values())
        return
    assert re.match(r"plan\.md:\d+: ", reason)


def test_a_packet_holds_its_unit_and_what_that_cites():
    plan = parse(DIAMOND.replace("off an amount", "in /home/me/shop/cart"))
    packet = packets.compose(plan, plan.units["U3"], checkout="/home/me/shop", note="Mind zero.")
    for wanted in ("discount in ./cart", "R3. A discount", "leaves zero", "Mind zero."):
        assert wanted in packet
    for unwanted in ("R1", "R4", "tax", "suite passes", "/home/me"):
        assert unwanted not in packet
    ranged = packets.compose(plan, plan.units["U2"], checkout="/repo")
    assert re.findall(r"- (R\d)\.", ranged) == ["R1", "R2"]


def test_a_brief_is_one_unit_and_keeps_the_request_at_home():
    plan = packets.parse_brief(BRIEF.encode(), "brief.md")
    (unit,) = plan.units.values()
    assert (unit.id, unit.files) == ("P1", ("hooks/sender.py", "tests/hooks/"))
    packet = packets.compose(plan, unit, checkout="/repo")
    assert "five attempts" in packet
    assert "stays as it is" in packet
    assert "Put a limit" not in packet


def test_a_brief_with_units_sends_only_one():
    units = "## Units\n### P1. Count\nFiles: `a.py`\n### P2. Stop\nDependencies: P1\n"
    plan = packets.parse_brief((BRIEF + units).encode(), "brief.md")
    assert plan.units["P2"].dependencies == ("P1",)
    assert "Stop" not in packets.compose(plan, plan.units["P1"], checkout="/repo")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("The webhook sender gives up after five attempts.", "TBD", "'## Goal' is missing"),
        ("## Acceptance and verification", "", "'## Acceptance and verification' is missing"),
        ("`hooks/sender.py` and its tests in `tests/hooks/`", "Billing", "brief.md:9: Scope names"),
        ("## Request", "## Conversation", "brief.md:1: a brief's headings are only"),
    ],
)
def test_an_unbounded_brief_is_refused(old, new, reason):
    with pytest.raises(Refusal, match=reason):
        packets.parse_brief(BRIEF.replace(old, new).encode(), "brief.md")


def test_the_documented_plan():
    page = (Path(__file__).parents[2] / "docs/running.md").read_text()
    plan = parse(re.search(r"```markdown\n(.*?)```", page, re.DOTALL)[1])
    assert plan.units["U1"].files == ("cart/money.py", "tests/cart/")
    assert (plan.units["U2"].dependencies, plan.units["U2"].shared) == (
        ("U1",),
        ("the public api",),
    )


def test_resources_are_read_unless_they_are_a_group_of_files():
    text = """### U1. One
- **Files:**
  - Resources: `logo.png`
  - Modify: `app.py`
- **Resources:** Port 8080; `test db`
"""
    unit = plans.parse(text.encode(), "plan.md").units["U1"]
    assert (unit.files, unit.resources) == (("logo.png", "app.py"), ("port 8080", "test db"))


BODY = "\n\n- **Goal:** More.\n- **Files:** `more.py`\n\n"
TWO = f"# Plan\n\n## Units\n\n### U1. A{BODY}### U2. B{BODY}"


@pytest.mark.parametrize(
    ("heading", "ticked"), [("🚧 U3. C", False), ("✅ U3. C", True), ("DONE: U3. C", True)]
)
def test_a_decorated_unit_beside_plain_ones(heading, ticked):
    unit = parse(f"{TWO}### {heading}{BODY}").units["U3"]
    assert (unit.title, unit.ticked, unit.files) == ("C", ticked, ("more.py",))
    assert unit.text.startswith(f"### {heading}")


@pytest.mark.parametrize(
    "heading",
    [
        "### U2.1 C",
        "### Step 3: C",
        "### Clean up",
        "## Clean up",
        "### Optional: U3. C",
        "### ❌ U3. C",
        "### C (U3)",
        "### 🚧 U2. Again",
    ],
)
def test_a_section_that_may_be_a_unit_is_refused_by_name(heading):
    with pytest.raises(Refusal, match=r"plan\.md:15: .* looks like a unit") as refused:
        parse(f"{TWO}{heading}{BODY}")
    assert heading.lstrip("# ") in refused.value.reason


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"## Units\n### Set-up{BODY}### U1. A{BODY}", 2),
        (f"{TWO}### Step 3\n#### Goal\nMore.\n#### Files\n`more.py`", 15),
        (f"- [ ] **Unit 1: A**{BODY}- [ ] **Step 2: B**{BODY}", 6),
        (f"## Units\n- [ ] **Step 1: A**{BODY}- [ ] **Unit 2: B**{BODY}", 2),
    ],
    ids=["first", "with-headings-for-labels", "in-a-list", "first-in-a-list"],
)
def test_so_is_one_in_another_place_or_shape(text, line):
    with pytest.raises(Refusal, match=rf"plan\.md:{line}: .* looks like a unit"):
        parse(text)


@pytest.mark.parametrize(
    "heading", ["### ~~U3. C~~", "### Deferred: U3. C", "### C (dropped)", "## Future work\n### C"]
)
def test_a_section_that_is_set_aside_is_only_named(heading):
    plan = parse(f"{TWO}{heading}{BODY}")
    assert list(plan.units) == ["U1", "U2"]
    assert "is set aside" in plan.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{TWO}#### U2.1 A part of it{BODY}",
        f"{TWO}#### [U2] Notes{BODY}",
        f"{TWO}## Delivery\n### Phase 1 (U1-U2)\n**Goal:** Ship.",
        f"{TWO}## Delivery\n### Phase 1: U1 and U2\nFirst.",
        f"{TWO}## Rollout\n### Step 1: Deploy\n**Goal:** Ship.",
        f"{TWO}### Files\n`a.py`\n### Dependencies\nNone.",
        f"{TWO}## Results\n- ✅ U1: it works\n- [U2] not yet",
        f"## Overview{BODY}## U1. A\n## U2. B",
        f"## Design\n### 1. Parser\n**File:** `a.py`\n{TWO}",
        f"## Phase 1{BODY}### U1. A\n## Phase 2{BODY}### U2. B",
    ],
)
def test_a_section_that_only_talks_of_the_work_is_left_alone(text):
    plan = parse(text)
    assert (list(plan.units), plan.warnings) == (["U1", "U2"], [])


def test_a_checkpoint_that_changes_no_file_is_only_named():
    plan = parse(f"{TWO}### Checkpoint\n**Goal:** Try it by hand.\n**Files:**\n- None (a gate)")
    assert plan.warnings == [
        "plan.md:15: 'Checkpoint' has a Goal and Files, but is not read as a unit"
    ]


@pytest.mark.parametrize("section", ["Task 2: B", "2. B", "Unit two: B", "B\nGoal: Tidy up."])
def test_work_in_prose_among_the_units_is_warned_of(section):
    (warning,) = parse(f"### U1. A\n### {section}\nRemove the old flag.").warnings
    assert re.match("plan.md:2: '.*B' has no id", warning)
