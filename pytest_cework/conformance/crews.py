"""Several workers from one ``dispatch``, each with a script of its own: the rows of a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from pytest_cework import Reply, Script, Unit
from pytest_cework.conformance.planning import Host, expect, started, unit


def plan_of(files: Iterable[str]) -> str:
    """A plan of independent units, from the ``Files`` of each. The default is ``<id>.txt``."""
    return "".join(unit(f"U{number}", files=listed) for number, listed in enumerate(files, 1))


class Crew:
    """One wave of the host's plan. Its units go by the labels of their scripts, in order."""

    def __init__(self, host: Host, scripts: Mapping[str, Script], use: str = "codex") -> None:
        ids = {label: f"U{number}" for number, label in enumerate(scripts, 1)}
        for label, script in scripts.items():
            host.script(ids[label], script)
        reply = host.dispatch(use=use)
        expect("the wave", started(reply), list(ids.values()))
        self.run = host.handle(reply)
        self.units: dict[str, Unit] = {}
        for label, entry in zip(scripts, reply["units"], strict=True):
            self.units[label] = Unit(self.run, ids[label], Reply("PREPARED", entry, 0))

    def records(self) -> dict[str, dict[str, Any]]:
        """What `status` says of each unit now, with the facts of its latest attempt."""
        units = self.run.status().expect("STATUS")["units"]
        found = {label: units[each.id] for label, each in self.units.items()}
        return {label: record["attempts"][-1] | record for label, record in found.items()}

    def ended(self) -> dict[str, dict[str, Any]]:
        """The records, once every worker has ended."""
        self.run.call("wait", max_secs=50).expect("INTEGRATION_PENDING", "BLOCKED")
        return self.records()


def expect_result(host: Host, record: Mapping[str, Any], *paths: str) -> None:
    """Fail unless the unit has a pinned result, which changes just these paths."""
    __tracebackhide__ = True
    assert record["state"] == "integration-pending", f"expected a result; saw {record['blocker']}"
    changed = host.repo.changed(record["base"], record["transport"]["commit"])
    expect("the paths of the transport", changed, set(paths))


def expect_no_result(record: Mapping[str, Any]) -> str:
    """Fail unless the unit has stopped with nothing to fold in. Returns the reason."""
    __tracebackhide__ = True
    expect(
        "the state and the transport", (record["state"], record["transport"]), ("preserved", None)
    )
    return str(record["blocker"]["reason"])
