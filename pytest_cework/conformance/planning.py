"""What the checks of routing, callers, plans and whole runs share: a plan, and its host's verbs."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pytest_cework import Driver, Lab, Reply, Run, Script
from pytest_cework.contract.outcomes import Lacking
from pytest_cework.data import FIXTURES
from pytest_cework.drivers import gaps, routes
from pytest_cework.drivers.pending import Pending
from pytest_cework.harness.repos import DEFAULT_FILES, PLAN

LOCAL = ".compound-engineering/config.local.yaml"
SHARED = ".compound-engineering/config.yaml"
DIAMOND = (FIXTURES / "plans/diamond.md").read_text()
BRIEF = (FIXTURES / "plans/brief.md").read_text()
ENTRANCES = ("dispatch", "brief", "carrier", "run")
"""The ways to have work routed and sent. The first three are forms of ``dispatch``."""

_CAN_ROUTE: dict[Driver, bool] = {}


def require_routing(lab: Lab) -> None:
    """A controller that leaves routing to its host is unsupported, not wrong."""
    driver = lab.controller.driver
    if driver not in _CAN_ROUTE:
        _CAN_ROUTE[driver] = lab.controller.spawn("route", "--help").result().ok
    if not _CAN_ROUTE[driver]:
        raise Lacking("verb", f"{driver.name} has no `route` verb")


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


def expect_silence(what: str, text: object, *words: str) -> None:
    """Fail if *text* has any of *words*."""
    __tracebackhide__ = True
    if found := [word for word in words if word in str(text)]:
        raise AssertionError(f"expected {what} not to hold {', '.join(found)}; saw {text!r}")


def expect_stop(reply: Reply, *codes: str) -> Reply:
    """Fail unless the verb refused with one of *codes*, and gave a reason and one line to run."""
    __tracebackhide__ = True
    reply.expect_refusal(f"the stop is {codes[0]}")
    if reply["code"] not in codes or not reply["reason"] or not _is_one_line(reply["next"]):
        raise AssertionError(f"expected {codes[0]}, with a reason and a `next`; saw {reply}")
    return reply


def _is_one_line(command: object) -> bool:
    return isinstance(command, str) and len(command.splitlines()) == 1


def expect_keys(what: str, reply: Reply, **wanted: object) -> None:
    """Fail unless *reply* has these keys with these values."""
    __tracebackhide__ = True
    expect(what, {key: reply[key] for key in wanted}, wanted)


def expect_notice(reply: Reply, kind: str, *words: str) -> None:
    """Fail unless the notices of that kind say all of *words*."""
    __tracebackhide__ = True
    said = [notice["text"] for notice in reply["notices"] if notice["kind"] == kind]
    expect_mention(f"the notices of the kind {kind!r}", said, *words)


def offered(reply: Reply, flag: str) -> str:
    """The value that a refusal's ``next`` gives to a flag of consent."""
    __tracebackhide__ = True
    words = shlex.split(reply["next"])
    assert flag in words, f"expected `next` to offer {flag}; saw {reply}"
    return words[words.index(flag) + 1]


def unit(name: str, needs: str = "none", files: str = "", more: str = "") -> str:
    """One unit of a plan. Its file is ``<name>.txt`` unless *files* says otherwise."""
    listed = (files or f"{name}.txt").replace(", ", "`, `")
    fields = f"- **Dependencies:** {needs}\n- **Files:** `{listed}`\n{more}"
    return f"### {name}. Step {name}\n\n- **Goal:** Do the work of {name}.\n{fields}\n"


def carrier(
    target: str, mode: str = "prefer", model: str | None = None, run: str = "", source: str = "lfg"
) -> str:
    """The line by which a pipeline hands over the plan."""
    engine = json.dumps({"mode": mode, "target": target, "model": model, "source": source})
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
        for route in routes.ROUTES:
            self.controller.qualify(route)
        for name in (f"U{number}" for number in range(1, 8)):
            self.script(name, Script().write(f"{name}.txt"))
        self.agents.script(Script().write("hooks/sender.py"), when="after five attempts")

    @classmethod
    def routing(cls, lab: Lab, plan: str = unit("U1")) -> Host:
        """The same, for a check whose first call may not show that the verbs are missing."""
        require_routing(lab)
        return cls(lab, plan)

    @property
    def sent(self) -> list[str]:
        """The unit of each worker so far. Those of one wave start in any order, so it is sorted."""
        return sorted(re.findall(r"# Unit (\w+)", call.prompt)[0] for call in self.agents.calls)

    def prompts(self, name: str) -> list[str]:
        """What each worker of a unit was told, oldest first."""
        return [call.prompt for call in self.agents.calls if f"# Unit {name}\n" in call.prompt]

    def private(self, name: str, text: str) -> Path:
        """Write a brief or a plan outside the checkout."""
        path = self.lab.sandbox.tmp / name
        path.write_text(text)
        return path

    def script(self, name: str, script: Script) -> None:
        """Say what the worker of a :func:`unit` does."""
        self.agents.script(script, when=f"Do the work of {name}.")

    def require_routes(self, text: str) -> None:
        """The check is not applicable if *text* names a route that is not declared."""
        gaps.require_routes(self.controller.driver, routes.named_in(text))

    def configure(self, mode: str, *candidates: str, stop: bool = False, file: str = LOCAL) -> None:
        """Write a standing preference for ``HARNESS[:MODEL]`` candidates."""
        self.require_routes(str(candidates))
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
        plan = str(options.pop("plan", PLAN))
        return self.controller.call("run", plan, **usual | options)

    def enter(self, entrance: str, route: str = "codex", **options: object) -> Reply:
        """Prefer ``NAME[:MODEL]`` for the work, at one of the `ENTRANCES`."""
        if entrance == "run":
            return self.run(use=route, **options)
        if entrance == "brief":
            return self.dispatch(brief=self.private("brief.md", BRIEF), use=route, **options)
        if entrance == "carrier":
            target, _, model = route.partition(":")
            return self.dispatch(carrier=carrier(target, model=model or None), **options)
        return self.dispatch(use=route, **options)

    def follow(self, command: str) -> Reply:
        """Run a refusal's ``next`` in a shell, where ``cework`` is the controller under test."""
        return self.following(command).result()

    def following(self, command: str) -> Pending:
        """The same, in the background."""
        shell = f'cework() {{ command {shlex.join(self.controller.driver.command)} "$@"; }}; '
        return self.controller.execute(["sh", "-c", shell + command], cwd=self.repo.path)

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
