"""What the checks of routing, callers, plans and whole runs share: a plan, and its host's verbs."""

from __future__ import annotations

import json
from collections.abc import Sequence

from pytest_cework import Lab, Reply, Run, Script
from pytest_cework.data import FIXTURES
from pytest_cework.harness.repos import DEFAULT_FILES, PLAN

LOCAL = ".compound-engineering/config.local.yaml"
SHARED = ".compound-engineering/config.yaml"
DIAMOND = (FIXTURES / "plans/diamond.md").read_text()
BRIEF = (FIXTURES / "plans/brief.md").read_text()


def expect(what: str, seen: object, wanted: object) -> None:
    """Fail unless *seen* equals *wanted*."""
    __tracebackhide__ = True
    if seen != wanted:
        raise AssertionError(f"expected {what} to be {wanted!r}; saw {seen!r}")


def expect_mention(what: str, text: object, *words: str) -> None:
    """Fail unless *text* has each of *words*, in any case."""
    __tracebackhide__ = True
    if missing := [word for word in words if word.lower() not in str(text).lower()]:
        raise AssertionError(f"expected {what} to mention {', '.join(missing)}; saw {text!r}")


def unit(name: str, needs: str = "none", files: str = "", more: str = "") -> str:
    """One unit of a plan. Its file is ``<name>.txt`` unless *files* says otherwise."""
    fields = f"- **Dependencies:** {needs}\n- **Files:** `{files or name + '.txt'}`\n{more}"
    return f"### {name}. Step {name}\n\n- **Goal:** Do the work of {name}.\n{fields}\n"


def carrier(target: str, mode: str = "prefer", model: str | None = None, run: str = "") -> str:
    """The line by which a pipeline hands over the plan."""
    engine = json.dumps({"mode": mode, "target": target, "model": model, "source": "lfg"})
    recovery = f" implementation_run:{run}" if run else ""
    return f"mode:return-to-caller implementation_engine:{engine}{recovery} {PLAN}"


def outcomes(reply: Reply) -> dict[str, str]:
    """What became of each candidate."""
    return {each["route"]: each["outcome"] for each in reply["candidates"]}


def started(reply: Reply) -> list[str]:
    """The units that a ``dispatch`` has out."""
    __tracebackhide__ = True
    return [each["unit_id"] for each in reply.expect("AUTHORING")["units"]]


class Host:
    """A checkout with a committed plan, on a machine where every route is usable."""

    def __init__(self, lab: Lab, plan: str = unit("U1")) -> None:
        self.lab, self.agents, self.controller = lab, lab.agents, lab.controller
        ignored = f"{DEFAULT_FILES['.gitignore']!s}{LOCAL}\n"
        files = {**DEFAULT_FILES, ".gitignore": ignored, PLAN: plan}
        self.repo = lab.repo = lab.new_repo("planned", files)
        self.base = self.repo.head
        for route in ("codex", "claude", "grok-cli", "cursor", "composer", "grok-cursor"):
            self.controller.qualify(route)
        for name in (f"U{number}" for number in range(1, 8)):
            self.script(name, Script().write(f"{name}.txt"))

    def script(self, name: str, script: Script) -> None:
        """Say what the worker of a :func:`unit` does."""
        self.agents.script(script, when=f"Do the work of {name}.")

    def configure(self, mode: str, *candidates: str, stop: bool = False, file: str = LOCAL) -> None:
        """Write a standing preference for ``HARNESS[:MODEL]`` candidates."""
        listed = [dict(zip(("harness", "model"), c.split(":"), strict=False)) for c in candidates]
        lines = [f"work_engine_mode: {mode}", f"work_engine_preferences: {json.dumps(listed)}"]
        if stop:
            lines.append("work_engine_on_unavailable: stop")
        self.repo.write(file, "\n".join(lines))

    def route(self, **options: object) -> Reply:
        """``route``, for the plan unless *options* name other work."""
        return self._call("route", options)

    def dispatch(self, **options: object) -> Reply:
        """``dispatch``, for the plan unless *options* name other work."""
        return self._call("dispatch", options)

    def run(self, **options: object) -> Reply:
        """``run --json``, on Codex and with a check that passes unless *options* say otherwise."""
        usual: dict[str, object] = {"use": "codex", "verify": "true", "json": True}
        return self.controller.call("run", PLAN, **usual | options)

    def handle(self, reply: Reply) -> Run:
        """The run that a reply names."""
        return Run(self.controller, reply["run_id"], self.repo)

    def land(self, dispatched: Reply, check: Sequence[str] = ("true",)) -> Run:
        """Take the units of a ``dispatch`` to their commits."""
        __tracebackhide__ = True
        names, run = started(dispatched), self.handle(dispatched)
        run.call("wait", max_secs=50).expect("INTEGRATION_PENDING")
        for name in names:
            run.unit(name).integrate(check).expect("UNIT_COMMITTED")
        return run

    def expect_no_trace(self) -> None:
        """Fail if anything was sent, committed or set up."""
        __tracebackhide__ = True
        expect("the agents given work", [call.cli for call in self.agents.calls], [])
        expect("the new worktrees", self.repo.worktrees(), [])
        expect("the runs", list(self.lab.sandbox.runs.glob("*/manifest.json")), [])
        expect("the new commits", self.repo.commits_since(self.base), [])

    def _call(self, verb: str, options: dict[str, object]) -> Reply:
        named = options.keys() & {"plan", "brief", "carrier", "run_id"}
        return self.controller.call(verb, **options | ({} if named else {"plan": PLAN}))
