"""The controller under test, bound to one sandbox."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_cework.drivers import gaps
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.drivers.runs import Run
from pytest_cework.harness.repos import Repo
from pytest_cework.harness.workbench import Workbench

Wrapper = Callable[[list[str]], Sequence[str]]

_OPENS_UNIT = ("prepare", "dispatch", "run")
_CLOSES_UNIT = ("UNIT_COMMITTED", "CLEANED")


def flags(options: Mapping[str, object]) -> list[str]:
    """Spell options: True is a bare flag, None and False are left out, a list repeats."""
    words = []
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words


class Controller:
    """Runs verbs, and remembers what they answered."""

    def __init__(self, driver: Driver, lab: Workbench) -> None:
        self.driver = driver
        self.lab = lab
        self.history: list[Pending] = []
        self._wrap: Wrapper = list
        self._stdin = subprocess.DEVNULL
        for name in driver.routes.keys() - ROUTES.keys():
            lab.agents.install(driver.routes[name].cli, like=driver.routes[name].like)

    def run(
        self,
        run_id: str = "run-1",
        *,
        repo: Repo | None = None,
        route: str | None = None,
        incremental: bool = True,
    ) -> Run:
        """A handle on a run that need not exist yet, with *route* qualified.

        The default is Codex, or else the first route that is declared.
        """
        route = route or self.driver.route_or_usual()
        gaps.require_routes(self.driver, [route])
        self.qualify(route, incremental=incremental)
        return Run(self, run_id, repo or self.lab.repo, route, incremental)

    def init(
        self,
        run_id: str = "run-1",
        *,
        repo: Repo | None = None,
        route: str | None = None,
        incremental: bool = True,
        mode: str = "prefer",
        model: str | None = None,
    ) -> Run:
        """A run that is ``READY``."""
        __tracebackhide__ = True
        run = self.run(run_id, repo=repo, route=route, incremental=incremental)
        run.init(mode=mode, model=model).expect("READY")
        return run

    def warm_up(self) -> None:
        """From now on, spare a Python controller its imports in this lab."""
        if self.driver.preload:
            self.lab.sandbox.preload(self.driver.preload)

    def qualify(self, route: str = "codex", *, incremental: bool = True) -> None:
        """Make the controller trust the fake behind *route*, if it serves that route."""
        if route in self.driver.routes:
            self.driver.qualify(self.lab.sandbox, route, incremental=incremental)

    def call(self, verb: str, /, *arguments: str, **options: object) -> Reply:
        """Run a verb to its end; see :meth:`spawn`.

        Raises ``Unsupported`` if the controller has no such verb.
        """
        __tracebackhide__ = True
        pending = self.spawn(verb, *arguments, **options)
        if pending.result().exit_code == 2:
            self.require_verb(pending)
        return pending.result()

    def require_verb(self, rejected: Pending) -> None:
        """After exit status 2, raise ``Unsupported`` if it was the verb that is unknown."""
        asked = self.spawn(rejected.verb, "--help")
        if not asked.result().ok:
            rejected.is_of_missing_verb = asked.is_of_missing_verb = True
            raise gaps.missing_verb(self.driver, rejected.verb, asked.result())

    def spawn(self, verb: str, /, *arguments: str, **options: object) -> Pending:
        """Start a verb. Options become flags, before *arguments*; ``cwd`` says where it runs."""
        gaps.require_declared(self.driver, verb, options)
        cwd = Path(str(options.pop("cwd", None) or self.lab.repo.path))
        pending = self.execute(self.driver.argv(verb, [*flags(options), *arguments]), cwd=cwd)
        pending.verb, pending.unit = verb, (options.get("run_id"), options.get("unit_id"))
        return pending

    def execute(
        self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str] | None = None
    ) -> Pending:
        """Start any program of the controller's. For drivers, and for a refusal's ``next``."""
        sandbox = self.lab.sandbox
        env = {**self.driver.environment(), **sandbox.env, **(env or {})}
        process = sandbox.spawn(self._wrap(list(argv)), cwd=cwd, env=env, stdin=self._stdin)
        self.history.append(Pending(process))
        return self.history[-1]

    @contextmanager
    def wrapped(self, wrap: Wrapper = list, *, stdin: int = subprocess.DEVNULL) -> Iterator[None]:
        """Within the block, pass each command line through *wrap*, and give it *stdin*::

        with controller.wrapped(lambda argv: ["strace", "-f", *argv]):
            unit.integrate()
        """
        outer = self._wrap, self._stdin
        self._wrap, self._stdin = wrap, stdin
        try:
            yield
        finally:
            self._wrap, self._stdin = outer

    @property
    def replies(self) -> list[Reply]:
        """Every reply so far."""
        return [pending.reply for pending in self.history if pending.reply]

    def may_retain(self, name: str) -> bool:
        """Whether the contract lets the controller still hold this ref or worktree.

        It may while a unit is unfinished, and may keep a ref that it reported as a rescue.
        """
        unfinished = set()
        for pending in self.history:
            reply = pending.reply or Reply("", {}, -1)
            if reply.word in _CLOSES_UNIT or (pending.verb == "run" and reply.ok):
                unfinished.discard(str(pending.unit))
            elif pending.verb in _OPENS_UNIT:
                unfinished.add(str(pending.unit))  # `dispatch` may name a list of units
            if name in str(reply.values("rescued")):
                return True
        return bool(unfinished)

    def transcript(self) -> str:
        """Each command and its reply, for a person who looks into a failure."""
        return "".join(f"$ {reply.command}\n{reply}\n" for reply in self.replies)
