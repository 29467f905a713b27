"""The independence gate, on near misses: what must wait, and what only looks as if it should."""

from __future__ import annotations

from typing import NamedTuple

import pytest

from pytest_cework import Lab
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_mention,
    expect_stop,
    started,
    unit,
)
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


class Group(NamedTuple):
    judges: str
    waves: str
    """The wave of each unit: "121" has the second wait, and the third go with the first."""
    units: list[str]
    """Each unit's fields, with "|" between them. ``{0}`` is the id of the group's first unit."""


def files(judges: str, waves: str, *listed: str) -> Group:
    return Group(judges, waves, [f"Files: {each}" for each in listed])


GROUPS = {
    "the last file of each": files("R21.1", "12", "`a.py`, `z.py`", "`b.py`, `z.py`"),
    "a file, then its folder": files("R21.1", "12", "`lib/deep/a.py`", "`lib`"),
    "another letter case": files("R21.1", "12", "`Docs/Guide.md`", "`docs/guide.md`"),
    "other spellings": files("R21.1", "123", "`./a.py`", "`a.py:10-20`", "`{{b,a}}.py`"),
    "a glob and a file": files("R21.1", "123", "`lib/*.py`", "`lib/a.py`", "`**/a.py`"),
    "globs and a folder": files("R21.1", "123", "`lib/**/*.py`", "`lib/x/*`", "`lib/`"),
    "a list of files": files(
        "R21.1", "12", "\n  - Create: `b.py`\n  - Resources: `a.png`", "a.png"
    ),
    "the first of three": files("R21.1", "112", "`a.py`", "`b.py`", "`a.py`"),
    "the second of three": files("R21.1", "112", "`a.py`", "`b.py`", "`b.py`"),
    "no overtaking": files("R21.1", "123", "`a.py`", "`a.py`, `b.py`", "`b.py`"),
    "names that begin alike": files("R21.8", "111", "`lib/a`", "`lib/ab/x.py`", "`lib/a.py`"),
    "a glob that misses": files("R21.8", "11", "`lib/*.py`", "`lib/a.md`"),
    "manifests": files(
        "R21.3",
        "1234",
        "`a.py`, `web/package.json`",
        "`Cargo.toml`",
        "`go.sum`",
        "`pyproject.toml`",
    ),
    "lockfiles": files("R21.3", "123", "`pnpm-lock.yaml`", "`yarn.lock`", "`requirements.txt`"),
    "migrations": files("R21.3", "123", "`db/migrate/1.rb`", "`db/schema.rb`", "`a/migrations/`"),
    "generated": files("R21.3", "123", "`gen/a.go`", "`api.generated.ts`", "`b.py`, `a.snap`"),
    "one of each kind": files(
        "R21.8", "1111", "`uv.lock`", "`migrations/`", "`gen/`", "`agent.py`"
    ),
    "the last interface of each": Group(
        "R21.2", "12", ["Shared: cli, The API", "Shares: db; the api"]
    ),
    "other interfaces": Group("R21.8", "11", ["Shared: api", "Shared: api v2"]),
    "a port": Group("R21.4", "12", ["Resources: port 8080", "Resources: port 8080"]),
    "the last resource of each": Group(
        "R21.4", "12", ["Resources: GPU, `Test DB`", "Runtime resources:\n  - redis\n  - test db"]
    ),
    "other resources": Group("R21.8", "11", ["Resources: port 80", "Resources: port 8080"]),
    "none shared": Group("R21.8", "11", ["Resources: none|Shared: none"] * 2),
    "no files, first": Group("R21.5", "12", ["Files:", ""]),
    "no dependencies, first": Group("R21.5", "12", ["Dependencies: to be decided", ""]),
    "no dependencies, last": Group("R21.5", "12", ["", "Dependencies: to be decided"]),
    "the last dependency": Group(
        "R21.7", "123", ["", "Dependencies: {0}", "Dependencies: {0} and {1}"]
    ),
    "the middle of a range": Group(
        "R21.7", "1213", ["", "Dependencies: {0}", "", "Dependencies: {0}-{2}"]
    ),
    "a later unit": Group("R21.7", "21", ["Dependencies: {1}", ""]),
    "six": Group("R21.6", "111112", [""] * 6),
}


def as_one_plan() -> tuple[str, dict[str, list[str]]]:
    """Each group depends on the one before, so that one call judges all. Also their ids."""
    text, ids, before = "", dict[str, list[str]](), ["none"]
    for name, group in GROUPS.items():
        first = sum(map(len, ids.values())) + 1
        ids[name] = [f"U{first + offset}" for offset in range(len(group.units))]
        for unit_id, given in zip(ids[name], group.units, strict=True):
            fields = {"Dependencies": ", ".join(before), "Files": f"`{unit_id}.txt`"}
            for field in filter(None, given.format(*ids[name]).split("|")):
                label, _, value = field.partition(":")
                fields[label] = value
            lines = "".join(f"- **{label}:** {value}\n" for label, value in fields.items())
            text += f"### {unit_id}. Step {unit_id}\n\n{lines}\n"
        before = ids[name]
    return text, ids


def ranks(waves: list[list[str]], names: list[str]) -> str:
    holding = [wave for wave in waves if set(wave) & set(names)]
    return "".join(str(n) for name in names for n, wave in enumerate(holding, 1) if name in wave)


@pytest.mark.clause(*(group.judges for group in GROUPS.values()))
def test_near_misses(lab: Lab, parts: Parts) -> None:
    """Units share a wave exactly when nothing in the plan speaks against it."""
    plan, ids = as_one_plan()
    waves = Host.routing(lab, plan).route(use="codex")["waves"]
    for name, group in GROUPS.items():
        with parts.judge(name, group.judges):
            expect(f"the waves of {group.units}", ranks(waves, ids[name]), group.waves)


CROWDED = (
    unit("U1", files="U1.txt, lib/, uv.lock", more="- **Resources:** port 8080\n")
    + unit("U2", files="lib/a.py")
    + unit("U3", more="- **Resources:** port 8080\n")
    + unit("U4", files="web/yarn.lock")
    + unit("U5")
    + unit("U6")
    + unit("U7", "U6")
    + "".join(unit(f"U{number}", "U7") for number in range(8, 12))
)


@pytest.mark.clause("R21.1@dispatch", "R21.2", "R21.4", "R21.6", "R21.7")
def test_dispatch_keeps_to_the_gate(lab: Lab, parts: Parts) -> None:
    """`dispatch` starts only independent units, even by name and beside units that are out."""
    host = Host.routing(lab, CROWDED)
    with parts.judge("two by name", "R21.1@dispatch"):
        expect_stop(host.dispatch(use="codex", unit_id=["U2", "U1"]), "not-independent")
        host.expect_no_trace()
    reply = host.dispatch(use="codex", shared=["cli=U4,U2", "api=U5,U1"])
    with parts.judge("the first wave", "R21.1@dispatch"):
        expect("the units", started(reply), ["U1", "U6"])
        expect("those that wait", sorted(reply["serialized"]), ["U2", "U3", "U4", "U5"])
    host.handle(reply).call("wait").expect("INTEGRATION_PENDING")
    with parts.judge("a resource that a unit still holds", "R21.4"):
        refused = expect_stop(host.dispatch(unit_id="U3"), "not-independent")
        expect_mention("the reason", refused["reason"], "port 8080")
    with parts.judge("an interface that was named earlier", "R21.2"):
        expect_stop(host.dispatch(unit_id="U5", shared="db=U2,U3"), "not-independent")
    with parts.judge("a dependency that is authored only", "R21.7"):
        expect_stop(host.dispatch(unit_id="U7"), "dependency-pending")
    with parts.judge("a sixth beside those that are out", "R21.6"):
        four = ["U8", "U9", "U10", "U11"]
        expect_stop(host.dispatch(unit_id=four, done="U7"), "not-independent")
