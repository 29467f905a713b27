"""Carry into the report which verbs, flags and refusals the checks used."""

from __future__ import annotations

from typing import Any

import pytest

from pytest_cework.drivers.uses import Use


def record(item: pytest.Item) -> None:
    """After a check's teardown: hand on what the labs that have closed since the last one saw."""
    labs = getattr(item, "funcargs", {}).get("cework_labs")
    if labs and labs.used and item.config.option.report and item.get_closest_marker("clause"):
        item.user_properties.append(("cework", {"used": [list(use) for use in labs.used]}))
        labs.used.clear()


def by_verb(records: list[dict[str, Any]]) -> dict[str, list[str]]:
    """For each verb, the flags that it was given and the codes that it refused with."""
    found: dict[str, list[str]] = {}
    for use in sorted({Use(*use) for record in records for use in record.get("used", [])}):
        names = found.setdefault(use.verb, [])
        if use.kind != "verb":
            names.append(use.name)
    return found
