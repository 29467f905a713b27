"""Take one action, and hold its reply, Git and the ledger to what the model says."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_cework.contract.outcomes import Breach
from pytest_cework.harness.sandbox import alive
from pytest_cework.model import rules
from pytest_cework.model.host import FILES, SHARED, USERS_EDIT, USERS_FILE, Answer, Host, content
from pytest_cework.model.states import (
    DONE,
    FOLDS,
    NAMES,
    OPENS,
    UNASKED,
    Action,
    Phase,
    State,
    Verb,
    after,
)

OBLIGATIONS = """
R13.1 R13.5 R14.3 R16.1 R17.1 R17.2 R18.1 R18.2 R18.3 R18.4 R18.5 R18.6 R23.2 R23.3 R23.4 R24.1
R25.1 R25.2 R32.1 R32.2 R32.3 R32.4 R32.5 R32.7 R32.8 R32.9 R32.10 R32.11 R32.12 R37.1 R37.3
R37.4 R38.1 R38.3 R38.4 R38.6 R38.8 KTD7.3 KTD7.4 KTD7.6 KTD7.7 KTD10.7 KTD10.8
KTD10.8@claim-fallback KTD10.9 KTD11.1 KTD11.2 KTD11.3 KTD11.4 KTD11.5 KTD11.6 KTD11.7 KTD11.8
KTD11.9 KTD11.10 S1.5 S5.2 S5.3 S8.2
""".split()  # noqa: SIM905
"""All that `at_stake` can name."""

_FINISHED = {"verified", "committed", "cleaned", "native-completed"}
_EFFECTS = {
    **dict.fromkeys(OPENS, ("R32.2", "R16.1")),
    Verb.AUTHOR: ("R32.2", "R16.1", "R37.1", "R37.3"),
    Verb.AUTHOR_FAILING: ("KTD11.10", "R18.1"),
    Verb.AUTHOR_BLOCKED: ("KTD11.10", "R18.1"),
    Verb.INTEGRATE: ("R38.8", "R24.1", "R18.2"),
    Verb.INTEGRATE_FAILING: ("R38.3", "R38.4", "R18.1", "R37.3"),
    Verb.ABANDON: ("R18.6",),
    Verb.VERIFY_FAILING: ("R32.9",),
}


class Wrong(NamedTuple):
    obligation: str
    seen: str


def at_stake(state: State, action: Action) -> list[str]:
    """The obligations that an action in this state puts to the test."""
    verdict = rules.verdict(state, action)
    if action.verb is Verb.STATUS:
        return ["S5.3", "R32.1"]
    if verdict.forbidden:
        rules_out = [each.obligation for each in verdict.forbidden]
        return [*rules_out, "S1.5"] if state.is_dirty else rules_out
    if action.verb is Verb.RESUME and state.has(Phase.ENDED):
        return ["KTD7.3", "R32.5"]
    if verdict.owed:
        return [verdict.owed, *_EFFECTS.get(action.verb, ())]
    return ["R38.6"] if state.has(Phase.CRASHED) else ["S5.2"]


def step(host: Host, action: Action) -> bool:
    """Raises ``Breach``, or moves the host's state on. Says whether the action was accepted."""
    before = host.fork()
    try:
        answer = host.take(action)
        if action.verb not in UNASKED:
            _judge_reply(before.state, action, answer)
        if answer.is_accepted and action.verb in OPENS and not host.see_through(action):
            return False
    except Breach:
        raise
    except AssertionError as error:  # It hung, or no worker came.
        raise Breach(str(error), at_stake(before.state, action)[0]) from None
    if answer.is_accepted:
        host.state = after(before.state, action)
    if action.verb not in UNASKED:
        _judge_effects(_Step(before, action, answer, host))
    return answer.is_accepted


def _judge_reply(state: State, action: Action, answer: Answer) -> None:
    verdict, reply = rules.verdict(state, action), answer.reply
    if verdict.forbidden and answer.is_accepted:
        because = " and ".join(each.because for each in verdict.forbidden)
        broken = [each.obligation for each in verdict.forbidden]
        raise Breach(f"expected a refusal, as {because}; saw {reply}", *broken)
    if (verdict.owed or action.verb is Verb.STATUS) and not answer.is_accepted:
        raise Breach(f"expected `{action}` to be accepted; saw {reply}", verdict.owed or "S5.3")
    if reply and not reply.ok:
        reply.expect_refusal("it was not accepted")


class _Step(NamedTuple):
    before: Host
    action: Action
    answer: Answer
    host: Host

    def moved(self, index: int, *phases: Phase) -> bool:
        """Whether the step has brought a unit into one of these phases."""
        old, new = self.before.state.units[index], self.host.state.units[index]
        return new.phase in phases and old.phase is not new.phase

    @property
    def is_landing(self) -> bool:
        return self.action.verb is Verb.INTEGRATE and self.moved(self.action.unit, Phase.COMMITTED)


def _judge_effects(step: _Step) -> None:
    judges = (_workers, _head, _checkout, _outputs, _what_was_removed, _status)
    wrongs = [wrong for judge in judges for wrong in judge(step)]
    if wrongs:
        broken = dict.fromkeys(wrong.obligation for wrong in wrongs)
        raise Breach("\n".join(wrong.seen for wrong in wrongs), *broken)
    if step.is_landing:
        step.host.head = step.host.repo.head


def _workers(step: _Step) -> Iterator[Wrong]:
    host = step.host
    started = len(host.lab.agents.calls)
    if started != host.workers:
        obligation = "R32.5" if step.action.verb is Verb.RESUME else "R32.2"
        yield Wrong(obligation, f"expected {host.workers} worker(s) so far; saw {started}")
    for index, unit in enumerate(host.state.units):
        is_running = unit.phase is Phase.RUNNING
        if not is_running and step.before.state.units[index].phase is not Phase.RUNNING:
            continue
        is_alive = alive(host.gate(index, unit.attempts).wait())
        if is_running and not is_alive:
            yield Wrong("R14.1", f"expected the worker of {NAMES[index]} to go on; saw it ended")
        elif is_alive and not is_running:
            yield Wrong("KTD11.6", f"expected the worker of {NAMES[index]} to end; saw it alive")


def _head(step: _Step) -> Iterator[Wrong]:
    repo, old, verb = step.host.repo, step.before.head, step.action.verb
    head = repo.head
    if step.is_landing:
        yield from _landing(step, head)
    elif head != old:
        obligation = {Verb.RESUME: "R32.5", Verb.INTEGRATE: "R32.4"}.get(verb, "R16.1")
        yield Wrong(obligation, f"expected HEAD to stay at {old}; saw {head}")


def _landing(step: _Step, head: str) -> Iterator[Wrong]:
    host, index, old = step.host, step.action.unit, step.before.head
    if head == old or host.repo.parents(head) != [old]:
        yield Wrong("R16.2", f"expected one commit on {old}; saw HEAD at {head}")
        return
    paths = {FILES[index], SHARED} if host.state.relation == "clash" else {FILES[index]}
    text = content(index, host.state.units[index].attempts).encode()
    seen = host.repo.changed(old), host.repo.read(FILES[index])
    if seen != (paths, text):
        yield Wrong("R38.8", f"expected a commit of {paths} with {text!r}; saw {seen}")
    tree = b"".join(host.repo.read(path) or b"" for path in FILES)
    checked = host.checked.read_bytes() if host.checked.exists() else "no check"
    if checked != tree:
        yield Wrong("R24.1", f"expected the check to see {tree!r}; saw {checked!r}")


def _checkout(step: _Step) -> Iterator[Wrong]:
    host, was_crashed = step.host, step.before.state.has(Phase.CRASHED)
    if host.state.is_dirty and host.repo.read(USERS_FILE) != USERS_EDIT.encode():
        obligation = "S1.2" if was_crashed else "S1.5"
        yield Wrong(obligation, f"expected the user's edit of {USERS_FILE}; saw it gone")
    if host.state.has(Phase.CRASHED):
        return
    dirt = [line for line in host.repo.status() if not (host.state.is_dirty and USERS_FILE in line)]
    if dirt:
        yield Wrong(_guards_the_checkout(step), f"expected no change in the checkout; saw {dirt}")


def _guards_the_checkout(step: _Step) -> str:
    if step.before.state.has(Phase.CRASHED):
        return "KTD7.4" if step.action.verb in (Verb.RESUME, Verb.DISCOVER) else "R38.6"
    if step.action.verb in FOLDS:
        return "R38.8" if step.is_landing else "R38.4"
    return "R16.1"


def _outputs(step: _Step) -> Iterator[Wrong]:
    host = step.host
    pinned = set(host.repo.refs().values())
    for index, unit in enumerate(host.state.units):
        if not unit.has_output or unit.phase in (Phase.QUEUED, *DONE):
            continue
        is_bystander = (
            step.action.verb in (Verb.ABANDON, Verb.CLEANUP) and index != step.action.unit
        )
        if not _holds_the_work(host, index):
            seen = f"expected the workspace of {NAMES[index]} to be kept; saw its work gone"
            yield Wrong("R18.6" if is_bystander else "R18.1", seen)
        transport = host.units[index].transport
        if transport and transport["commit"] not in pinned:
            seen = f"expected a ref to the result of {NAMES[index]}; saw none"
            yield Wrong("R18.6" if is_bystander else "R37.3", seen)


def _holds_the_work(host: Host, index: int) -> bool:
    file: Path = host.units[index].workspace / FILES[index]
    return file.is_file() and file.read_text() == content(index, host.state.units[index].attempts)


def _what_was_removed(step: _Step) -> Iterator[Wrong]:
    verb, index = step.action
    before, name = step.before, NAMES[index]
    if not (step.answer.is_accepted and before.state.units[index].has_output):
        return
    if verb in OPENS and not _holds_the_work(before, index):
        yield Wrong("S2.1", f"expected the earlier attempt at {name} to be kept; saw it gone")
    if step.is_landing or verb is Verb.ABANDON:
        unit, repo = before.units[index], before.repo
        left = {unit.transport.get("ref"), str(unit.workspace)} & repo.holdings()
        if left or unit.workspace.exists():
            seen = f"expected the output of {name} to go; saw {left or unit.workspace}"
            yield Wrong("R18.2" if step.is_landing else "R18.5", seen)


def _status(step: _Step) -> Iterator[Wrong]:
    host = step.host
    for index, unit in enumerate(host.state.units):
        was_resumed = step.action.verb in (Verb.RESUME, Verb.DISCOVER)
        if was_resumed and step.moved(index, Phase.PINNED):
            if (state := host.units[index].state) != "integration-pending":
                yield Wrong("KTD7.3", f"expected a result that waits; saw {state}")
            host.units[index].terminalize()  # to learn its name
        elif step.action.verb is Verb.STATUS and unit.phase is not Phase.NEW:
            yield from _state_of(step, index)


def _state_of(step: _Step, index: int) -> Iterator[Wrong]:
    unit, reply = step.host.state.units[index], step.answer.reply
    assert reply
    listed = reply.body.get("units")
    record = listed.get(NAMES[index], {}) if isinstance(listed, dict) else {}
    state = record.get("state") or step.host.units[index].state
    may_be_cleaned = state == "cleaned" and not unit.has_output
    if (state in _FINISHED) != (unit.phase in DONE) and not may_be_cleaned:
        yield Wrong("R32.1", f"expected {NAMES[index]} to be shown as {unit.phase}; saw {state}")
