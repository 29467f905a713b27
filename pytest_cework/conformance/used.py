"""Carry into the report which verbs, flags and refusals the checks used."""

from __future__ import annotations

from typing import Any

import pytest

from pytest_cework.drivers.uses import Use
from pytest_cework.reports.model import Table

TITLE = "What the checks used"


def record(item: pytest.Item) -> None:
    """After a check's teardown: hand on what the labs that have closed since the last one saw."""
    labs = getattr(item, "funcargs", {}).get("cework_labs")
    if labs and labs.used and item.config.option.report and item.get_closest_marker("clause"):
        item.user_properties.append(("cework", {"used": [list(use) for use in labs.used]}))
        labs.used.clear()


def tables(records: list[dict[str, Any]]) -> list[Table]:
    """A row for each verb, with the flags that it was given and the codes that it refused with."""
    uses = sorted({Use(*use) for record in records for use in record.get("used", [])})

    def names(verb: str, kind: str) -> str:
        return " ".join(use.name for use in uses if (use.verb, use.kind) == (verb, kind))

    verbs = [use.verb for use in uses if use.kind == "verb"]
    rows = [[verb, names(verb, "flag"), names(verb, "code")] for verb in verbs]
    return [Table(TITLE, ["verb", "flags", "refusals"], rows)] if rows else []
