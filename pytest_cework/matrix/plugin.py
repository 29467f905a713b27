"""The matrix's options, its notice before a live run, and its part of the report."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pytest

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import capability, programs, settings
from pytest_cework import jobs, offline, pinned
from pytest_cework.matrix import live, receipts
from pytest_cework.matrix.trial import NO_CHECKOUT

if TYPE_CHECKING:
    from pytest_cework.reports.model import Report


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("cework-matrix", "cework: matrix").addoption
    add(
        "--route",
        action="append",
        choices=routes.declared(),
        metavar="NAME",
        help=f"probe only this route, of {', '.join(routes.declared())}; may be repeated",
    )
    add("--model", help="pin this model; needs one --route")
    add("--live", action="store_true", help="use your own login and the real service")
    add(
        "--max-calls",
        type=int,
        default=12,
        metavar="N",
        help="refuse a live run that would start the CLIs more often (default: 12, two a route)",
    )
    add(
        "--patience",
        type=float,
        metavar="SECS",
        help="stop a CLI after this long (default: 60, or 300 with --live)",
    )
    add(
        "--receipts",
        type=Path,
        metavar="DIR",
        help="update the receipts there (default: ~/.config/cework/receipts, which cework reads)",
    )
    add(
        "--no-namespace",
        action="store_true",
        help="where there are no network namespaces, as on macOS, run without one",
    )


def chosen_routes(config: pytest.Config) -> list[str]:
    """The routes that this run is about."""
    return list(dict.fromkeys(config.option.route or routes.declared()))


def search_path() -> str:
    """Where the CLIs are looked for: on PATH as the controller does, then among the pinned ones."""
    return f"{programs.search_path(os.environ)}{os.pathsep}{pinned.folder()}"


def require_namespace() -> None:
    """Stop, unless a CLI can be cut off from the network."""
    if obstacle := offline.obstacle():
        raise pytest.UsageError(f"{obstacle}; or pass --no-namespace to go without")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config, option = session.config, session.config.option
    if jobs.named(config.args) != "matrix" or hasattr(config, "workerinput"):
        return
    names = chosen_routes(config)
    if option.model and len(names) != 1:
        raise pytest.UsageError("--model needs exactly one --route")
    if option.patience is not None and not 0 < option.patience <= 7200:
        raise pytest.UsageError("--patience must be over 0 and at most 7200 seconds")
    try:
        if option.model:
            routes.load(names[0]).check_model(option.model, os.environ, NO_CHECKOUT)
        for name in names:  # A damaged one would otherwise lose the findings of the whole run.
            capability.load(name, _receipts_folder(config))
        if option.live:
            settings.check_names(routes.declared(), os.environ)
            print(_notice(names, option.model, option.max_calls), flush=True)
    except Refusal as refusal:
        raise pytest.UsageError(refusal.reason) from None


def _receipts_folder(config: pytest.Config) -> Path:
    return Path(config.option.receipts or capability.user_receipts(os.environ))


def _notice(names: list[str], model: str | None, max_calls: int) -> str:
    chosen = map(routes.load, names)
    present = [route for route in chosen if shutil.which(route.executable, path=search_path())]
    calls = live.CALLS * len(present)
    if calls > max_calls:
        raise pytest.UsageError(f"that is {calls} calls; raise --max-calls or name fewer routes")
    lines = [
        f"Live run: at most {calls} calls, on your own login and at your own cost. Each sends",
        "cework's worker instructions, a made-up repository of one file, whatever the CLI adds",
        "(such as your global instructions), and this task:",
        f"    {live.PACKET}",
    ]
    for route in present:
        to = route.recipients_by(route.connection(os.environ, NO_CHECKOUT))
        lines.append(f"{route.name} ({route.pin(model) or 'default model'}) to: {'; '.join(to)}")
    return "\n".join(lines)


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(config: pytest.Config, report: Report, records: list[object]) -> None:
    if report.job != "matrix":
        return
    option = config.option
    tier: receipts.Tier = "live" if option.live else "scripted"
    found: dict[str, receipts.Record] = {}
    for record in msgspec.convert(records, list[receipts.Record]):
        found.setdefault(record.route, record).probes |= record.probes
    for name in routes.declared():
        if name in found:
            receipt = _update_receipt(found[name], tier, _receipts_folder(config))
            report.routes[name] = receipts.result(found[name], receipt, tier)
    report.subject["tier"] = "live" if option.live else "real CLIs and a scripted model"
    if option.no_namespace and not option.live:
        report.notes.append("No network namespace: the CLIs' other traffic was not cut off.")
    if all(route.decision != "enabled" for route in report.routes.values()):
        report.problems.append("Blocker: no route qualified, so no unit can be delegated.")


def _update_receipt(
    record: receipts.Record, tier: receipts.Tier, folder: Path
) -> capability.Receipt:
    try:
        earlier = capability.load(record.route, folder)
        receipt = receipts.updated(earlier, record, tier)
        if receipt.probes != (earlier.probes if earlier else {}):
            receipts.save(receipt, folder)
    except (Refusal, OSError) as error:
        reason = f"cannot update the capability receipt of {record.route}: {error}"
        raise pytest.UsageError(reason) from None
    return receipt
