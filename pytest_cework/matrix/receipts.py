"""From findings to a route's capability receipt, and to its row in the report."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Literal

import msgspec

from cework import routes
from cework.routes import capability
from cework.routes.capability import Receipt
from pytest_cework.matrix.findings import PROBES, REQUIRED, Findings, objections
from pytest_cework.reports.model import Probe, RouteResult

Tier = Literal["scripted", "live"]


class Record(msgspec.Struct):
    """What was found about one route, on the machine that ran it."""

    route: str
    os: str
    cli_version: str | None = None
    """None if the CLI is not installed."""
    probes: Findings = {}


def updated(earlier: Receipt | None, record: Record, tier: Tier) -> Receipt:
    """``earlier``, with each probe that has just passed or failed replaced."""
    probes = dict(earlier.probes) if earlier else {}
    version = record.cli_version or "unknown"
    for name, probe in record.probes.items():
        if probe.outcome == "pass" or probe.outcome == "fail":
            revision = capability.REVISIONS.get(name, 1)
            probes[name] = capability.Probe(
                probe.outcome, tier, version, record.os, probe.evidence, revision
            )
        elif name in capability.RESTRICTIONS and name in probes and probes[name].outcome == "pass":
            del probes[name]  # It could not be shown here, so it is no longer promised.
    refused = objections({name: probe.outcome for name, probe in probes.items()})
    ordered = {name: probes[name] for name in PROBES if name in probes}
    return Receipt(1, record.route, "unavailable" if refused else "enabled", ordered)


def save(receipt: Receipt, folder: Path) -> None:
    """Write it whole, since a controller may read it at any moment."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(msgspec.json.format(msgspec.json.encode(receipt)) + b"\n")
    os.chmod(file.name, 0o644)
    os.replace(file.name, folder / f"{receipt.route}.json")


def result(record: Record, receipt: Receipt, tier: Tier) -> RouteResult:
    """This run's own findings, with the decision that they lead to."""
    route = routes.load(record.route)
    if record.cli_version is None:
        reason = f"{route.executable} is not installed ({route.install})"
        return RouteResult(decision="unavailable", reason=reason)
    obstacle = _obstacle(record, receipt)
    enabled = not obstacle
    reason = obstacle or ("" if record.probes else "by an earlier run")
    enforced = receipt.enforced(record.cli_version, record.os) if enabled else []
    return RouteResult(
        decision="enabled" if enabled else "unavailable",
        reason=reason,
        facts={
            "version": record.cli_version,
            "tier": tier if record.probes else "not run",
            "recipients": "; ".join(route.recipients),
            "enforced": ", ".join(enforced) or "nothing",
        },
        probes={name: record.probes.get(name, Probe("not-run")) for name in PROBES},
    )


def _obstacle(record: Record, receipt: Receipt) -> str:
    """Why the route is unavailable after this run, if it is."""
    outcomes = {name: probe.outcome for name, probe in receipt.probes.items()}
    failed = [name for name in objections(outcomes) if name in outcomes]
    if failed:
        return f"failed {', '.join(failed)}"
    for name, probe in record.probes.items():
        if name in REQUIRED and probe.outcome == "error":
            return f"inconclusive: {probe.evidence}"
    if receipt.decision != "enabled":
        return f"needs `cework-check matrix --route {record.route} --live`"
    return ""
