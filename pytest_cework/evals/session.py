"""Join an agenda to a pytest run: read the options, hand out tasks, store answers, report."""

from __future__ import annotations

import math
import os
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any, Literal

import msgspec
import pytest
from xdist.workermanage import WorkerController

from pytest_cework.data import EVALS
from pytest_cework.evals import agents, conclusions, skills, summary
from pytest_cework.evals.account import CHARS_PER_TOKEN, Account, RemoteAccount
from pytest_cework.evals.agenda import BASE, CONTROL, IMPORTED, SKILL, Agenda, file_name
from pytest_cework.evals.schema import Fixture, load_fixtures
from pytest_cework.evals.sitting import Ask, NotRecorded, Result, Task, unrecorded
from pytest_cework.evals.store import AnswerRecord, Store
from pytest_cework.reports.model import Report
from pytest_cework.reports.text import count

# The options that say what is under test, which a rerun has to repeat.
_REPEATED = ["skill", "skill_map", "agent", "agent_cmd", "trials", "fixture_dir", "answers", "base"]


def start(config: pytest.Config) -> int | None:
    """Prepare the run. Returns an exit status when there is nothing for pytest to do."""
    if given := getattr(config, "workerinput", None):
        tasks = msgspec.json.decode(given["cework-evals"], type=list[Task])
        config.pluginmanager.register(
            _Suite(tasks, RemoteAccount(given["cework-account"]), config.option)
        )
        return None
    try:
        run = _Run(config.option)
        if directory := config.option.export:
            print(f"Wrote {count(run.agenda.export(directory), 'prompt')} to {directory}.")
            print("Have each answered in a fresh context, under the same name, then use --import.")
            return 0
    except OSError as error:
        raise pytest.UsageError(str(error)) from None
    config.pluginmanager.register(run)
    config.pluginmanager.register(_Suite(run.agenda.tasks, run.account, config.option))
    return None


class _Suite:
    """Wherever tests run: one test for each task."""

    def __init__(
        self, tasks: list[Task], account: Account | RemoteAccount, option: Namespace
    ) -> None:
        self.tasks = tasks
        self.account = account
        self.option = option

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "task" in metafunc.fixturenames:
            metafunc.parametrize("task", self.tasks, ids=[task.name for task in self.tasks])

    @pytest.fixture
    def ask(self) -> Ask:
        if self.option.agent or self.option.agent_cmd:
            return self._call
        return _not_imported if self.option.import_from else unrecorded

    def _call(self, blank: AnswerRecord, prompt: str) -> AnswerRecord:
        if ceiling := self.account.admit():
            raise agents.NoAnswer(f"the run has reached {ceiling}")
        answer = blank.given(*agents.ask(blank.agent, prompt, self.option.agent_timeout))
        self.account.enter(answer, len(prompt))
        return answer


def _not_imported(blank: AnswerRecord, prompt: str) -> AnswerRecord:
    raise NotRecorded(f"no answer named {file_name(blank)} is among the imported files")


class _Failures(msgspec.Struct):
    fixtures: list[str]
    format: Literal[1] = 1


class _Run:
    """The controlling process."""

    def __init__(self, option: Namespace) -> None:
        self.option = option
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "cework").expanduser()
        subject = os.path.abspath(option.skill or skills.SHIPPED)
        self.failures_file = cache / "last-failed" / f"{skills.digest(subject)[:16]}.json"
        self.known = load_fixtures(option.fixture_dir)
        names = _agents(option)
        store = Store(option.answers or (cache if names else EVALS) / "answers")
        self.agenda = Agenda(self._selected(), _skills(option), store, names, option.trials)
        self.account = Account(store, option.max_calls, option.max_tokens, option.max_cost)
        self.unshown = self._changed_and_not_shown() if option.base else []
        self.calls: list[tuple[AnswerRecord, str]] = []
        if option.import_from:
            self._import(option.import_from)
        elif names and not option.export:
            self.calls = self.agenda.unanswered()
            for agent in dict.fromkeys(blank.agent for blank, _ in self.calls):
                self._require(agent)

    def _require(self, agent: str) -> None:
        if self.option.max_cost < math.inf and not agents.names_prices(agent):
            raise pytest.UsageError(f"--max-cost: {agent} names no price; use --max-tokens")
        agents.require(agent)
        self.agenda.store.root.mkdir(parents=True, exist_ok=True)

    def _changed_and_not_shown(self) -> list[str]:
        skill = self.agenda.skills[SKILL]
        shown = {path for each in self.known.values() for path in skill.activated(each.topics)}
        changed = skills.changed_pages(Path(self.option.skill or skills.SHIPPED), self.option.base)
        return [path for path in changed if path not in shown]

    def _selected(self) -> dict[str, Fixture]:
        wanted = [name.strip() for names in self.option.fixture for name in names.split(",")]
        if unknown := [name for name in wanted if name not in self.known]:
            raise pytest.UsageError(f"--fixture: there is no fixture {unknown[0]!r}")
        if getattr(self.option, "lf", False):
            self.option.lf = False  # pytest's own version would leave out the controls.
            wanted += self._failed_with_controls()
        if not wanted:
            return self.known
        return {name: fixture for name, fixture in self.known.items() if name in wanted}

    def _failed_with_controls(self) -> list[str]:
        failed = [name for name in self._failed_before() if name in self.known]
        return failed + [self.known[name].control for name in failed]

    def _failed_before(self) -> list[str]:
        try:
            return msgspec.json.decode(self.failures_file.read_bytes(), type=_Failures).fixtures
        except (OSError, msgspec.DecodeError):
            return []

    def _import(self, directory: Path) -> None:
        if not any(directory.iterdir()):
            raise pytest.UsageError(f"--import: {directory} is empty")
        self.agenda.take_in(directory)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and (self.option.agent or self.option.agent_cmd):
            tokens = sum(len(prompt) for _, prompt in self.calls) // CHARS_PER_TOKEN
            more = ", and more wherever one fails" if self.option.base and self.calls else ""
            calls = count(len(self.calls), "call")
            terminal.write_line(f"{calls} to make, with about {tokens:,} tokens of prompts{more}.")
            terminal.flush()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: WorkerController) -> None:
        node.workerinput["cework-evals"] = msgspec.json.encode(self.agenda.tasks)
        channel = node.workerinput["cework-account"] = node.gateway.newchannel()
        self.account.serve(channel)

    @pytest.hookimpl(optionalhook=True)
    def pytest_cework_report(self, report: Report, records: list[Any]) -> None:
        results = msgspec.convert(records, list[Result])
        if len(self.agenda.fixtures) < len(self.known) and not report.partial:
            report.partial = f"{len(self.agenda.fixtures)} of {len(self.known)} fixtures ran."
        summary.fill(report, self.agenda, results, _rerun(self.option))
        summary.describe(report, self.agenda, results, self.account)
        conclusions.draw(report, self.agenda, results, self.unshown)
        if self.account.reached:
            report.problems.append(
                f"The run stopped at {self.account.reached}. Its answers are kept, so the same "
                "command goes on from there."
            )
        self._remember_failures(report)

    def _remember_failures(self, report: Report) -> None:
        failed = [name for name in self._failed_before() if name not in report.fixtures]
        failed += [name for name, fixture in report.fixtures.items() if fixture.outcome != "pass"]
        try:
            self.failures_file.parent.mkdir(parents=True, exist_ok=True)
            self.failures_file.write_bytes(msgspec.json.encode(_Failures(failed)))
        except OSError as error:
            report.notes.append(f"--last-failed will not know of this run: {error}")


def _agents(option: Namespace) -> list[str]:
    names = [name for given in option.agent for name in agents.PRESETS.get(given, [given])]
    names += map(agents.command_agent, option.agent_cmd)
    if sum(map(bool, (names, option.export, option.import_from))) > 1:
        raise pytest.UsageError("use just one of an agent, --export and --import")
    if option.export or option.import_from:
        return [IMPORTED + option.answered_by]
    if not names and option.trials > 1:
        raise pytest.UsageError("--trials needs an agent: a replay grades every recorded trial")
    return list(dict.fromkeys(names))


def _skills(option: Namespace) -> dict[str, skills.Skill]:
    if option.skill == "none":
        if option.base or option.control:
            raise pytest.UsageError("--skill none has no base and is its own control")
        return {SKILL: skills.NO_SKILL}
    directory = Path(option.skill or skills.SHIPPED)
    sides = {SKILL: skills.load(directory, option.skill_map)}
    if option.base:
        sides[BASE] = skills.at_revision(sides[SKILL], directory, option.base)
    if option.control:
        sides[CONTROL] = skills.NO_SKILL
    return sides


def _rerun(option: Namespace) -> str:
    words = ["cework-check", "evals"]
    for name in _REPEATED:
        value = getattr(option, name)
        for each in value if isinstance(value, list) else [value]:
            if each not in (None, 1):
                words += ["--" + name.replace("_", "-"), str(each)]
    return shlex.join(words)
