"""The steps and judgments that several checks share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pytest

from pytest_cework import Lab, Reply, Run, Script, Unit
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.drivers.pending import Pending
from pytest_cework.harness.sandbox import alive

SOON = 20.0
"""Seconds allowed for what should take one, so that a loaded machine still passes."""

EDIT = Script().write("src/app.py", "VALUE = 2\n").write("lib/added.py", "ADDED = 1\n")
FAILING = Script().write("partial.txt").fail("server-error")
BINARY = bytes(range(256))
EVERY_CHANGE = (
    Script()
    .write("lib/first.py", "FIRST = 1\n")
    .write("undone.txt")
    .commit("First")
    .rename("src/util.py", "src/maths.py")
    .write("src/app.py", "VALUE = 2\n")
    .commit("Second")
    .write("staged.txt", "staged\n")
    .git("add", "staged.txt")
    .append("staged.txt", "and then edited\n")
    .append("src/app.py", "DIRTY = True\n")
    .write("assets/logo.bin", BINARY)
    .symlink("latest", "lib/first.py")
    .chmod("run.sh", 0o644)
    .write("tool.sh", "#!/bin/sh\n")
    .chmod("tool.sh", 0o755)
    .delete("README.md")
    .delete("undone.txt")
)


def cases(
    name: str, usual: Mapping[str, object], deep: Mapping[str, object] | None = None
) -> pytest.MarkDecorator:
    """Parametrize by labelled values. Only ``--deep`` takes the second group."""
    rows = [pytest.param(value, id=label) for label, value in usual.items()]
    rows += [pytest.param(v, id=label, marks=pytest.mark.deep) for label, v in (deep or {}).items()]
    return pytest.mark.parametrize(name, rows)


def verifying(run: Run) -> Callable[[Sequence[str]], Pending]:
    """``verify-run`` in the background, once a first unit is committed."""
    run.authored(EDIT).integrate().expect("UNIT_COMMITTED")
    return lambda check: run.spawn("verify-run", "--", *check)


@contextmanager
def during_check(
    lab: Lab, verb: Callable[[Sequence[str]], Pending], exit_code: int = 0
) -> Iterator[Pending]:
    """Hold *verb* inside its check for the block; then let the check end, and the verb."""
    gate = lab.sandbox.gate("check")
    pending = verb(lab.agents.program(Script().wait(gate).exit(exit_code)))
    gate.wait(unless=pending.process)
    yield pending
    gate.open()
    pending.result()


def failed(run: Run, unit_id: str = "U1") -> Unit:
    """A unit whose worker wrote ``partial.txt`` and then failed."""
    unit = run.started(FAILING, unit_id)
    unit.wait().expect("BLOCKED")
    return unit


def receipt(run: Run) -> Reply:
    """The run's receipt. With no such verb, its status, from which a host would build one."""
    try:
        return run.call("receipt").expect("RECEIPT")
    except Unsupported:
        return run.status().expect("STATUS")


def assert_stopped(pid: int, what: str) -> None:
    """Fail if the process is still there."""
    __tracebackhide__ = True
    assert not alive(pid), f"expected {what} to have been stopped; saw it running"


def assert_calls(lab: Lab, wanted: int) -> None:
    """Fail unless workers were started this many times."""
    __tracebackhide__ = True
    seen = len(lab.agents.calls)
    assert seen == wanted, f"expected {wanted} start(s) of a worker; saw {seen}"


def assert_commits(run: Run, base: str, wanted: int) -> None:
    """Fail unless the branch has gained this many commits."""
    __tracebackhide__ = True
    seen = run.repo.git("log", "--format=%s", f"{base}..HEAD").splitlines()
    assert len(seen) == wanted, f"expected {wanted} new commit(s); saw {seen}"


def assert_kept(unit: Unit) -> None:
    """Fail unless the unit's workspace is there, and its pinned result if it has one."""
    __tracebackhide__ = True
    assert (unit.workspace / ".git").exists(), f"expected {unit.workspace} to be kept; it is gone"
    if commit := unit.transport.get("commit"):
        refs = unit.run.repo.refs()
        assert commit in refs.values(), f"expected a ref to the transport {commit}; saw {refs}"


def sentences(text: str, pattern: str) -> list[str]:
    """The sentences, list items and table rows of some Markdown that match *pattern*."""
    pieces = re.split(r"(?<=[.!])\s+|\n\s*\n|\n(?=\s*[-*|#] )", text)
    return [" ".join(piece.split()) for piece in pieces if re.search(pattern, piece, re.I | re.S)]


def affirmations(text: str, pattern: str) -> list[str]:
    """The sentences that match *pattern* and hold no word of denial."""
    denial = r"\b(no|not|never|nor|cannot|without|rather than)\b|n't"
    return [each for each in sentences(text, pattern) if not re.search(denial, each, re.I)]


def orders_to_commit(prompt: str) -> list[str]:
    """The sentences that tell a worker to write the index."""
    return affirmations(prompt, r"git (add|commit)|\b(stage|commit) (it|your|the|all|every)")
