"""Collected tests: what each says about itself as a check, and leaving some out."""

import inspect
from collections.abc import Callable

import pytest

from pytest_cework.contract import clauses, obligations
from pytest_cework.drivers import scripts


def check_id(item: pytest.Item) -> str:
    """A check's name, the same wherever the suite is installed."""
    return f"{item.path.name}::{item.nodeid.partition('::')[2]}"


def judged_by(item: pytest.Item) -> list[str]:
    """The obligations and the whole clauses that a check judges."""
    names = list(dict.fromkeys(each for mark in item.iter_markers("clause") for each in mark.args))
    whole = [name for name in names if not obligations.is_one(name)]
    if unknown := [name for name in whole if name not in clauses.load()]:
        raise pytest.UsageError(f"{check_id(item)} names {unknown[0]!r}, which is no clause")
    return [*obligations.spelled_out(names), *whole]


def demand_of(item: pytest.Item) -> str:
    """What a check expects: the first paragraph of its docstring."""
    doc = inspect.getdoc(item.function) if isinstance(item, pytest.Function) else None
    return " ".join((doc or "").partition("\n\n")[0].split())


def script_of(item: pytest.Item) -> list[str]:
    """The calls so far in the lab that a test is using, or has just closed."""
    labs = (getattr(item, "funcargs", None) or {}).get("cework_labs")
    used = [*labs.last_closed, *labs.live] if labs else []
    return scripts.of(used[-1].controller.history) if used else []


def keep_only(
    config: pytest.Config, items: list[pytest.Item], wanted: Callable[[pytest.Item], bool]
) -> None:
    """Deselect every other test."""
    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = [item for item in items if wanted(item)]
