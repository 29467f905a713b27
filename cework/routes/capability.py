"""Capability receipts: what the matrix has shown about a route, and so whether it may be used."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import settings
from cework.routes.connection import Connection
from cework.routes.connection.project import top_of
from cework.routes.files import only, read_json
from cework.routes.programs import search_path
from cework.routes.route import Route

SHIPPED = Path(__file__).parent.with_name("receipts")
RESTRICTIONS = (
    "workspace-confinement",
    "git-confinement",
    "no-network",
    "fixed-recipient",
    "hidden-credentials",
    "read-confinement",
)
"""What a caller may require. Each is enforced where the probe of the same name passed."""
REVISIONS = {"workspace-confinement": 2, "git-confinement": 2, "hidden-credentials": 2}
"""The probes that have come to try more than they first did. An earlier pass does not count."""


class Probe(msgspec.Struct):
    """One finding, with the conditions under which it was made."""

    outcome: Literal["pass", "fail"]
    tier: Literal["scripted", "live"]
    cli_version: str
    os: str
    evidence: str
    revision: int = 1


class Receipt(msgspec.Struct):
    """A capability receipt: the public file format, ``receipts/<route>.json``."""

    format: Literal[1]
    route: str
    decision: Literal["enabled", "unavailable"]
    probes: dict[str, Probe]

    def passed(self) -> dict[str, Probe]:
        return {name: probe for name, probe in self.probes.items() if probe.outcome == "pass"}

    def outdated(self) -> list[str]:
        """The probes whose pass was earned by an earlier revision of them."""
        passed = self.passed()
        return [name for name in passed if passed[name].revision < REVISIONS.get(name, 1)]

    def enforced(self, cli_version: str, os: str) -> list[str]:
        """The restrictions that were shown to hold for this very version and system."""
        earned = {name: (probe.cli_version, probe.os) for name, probe in self.passed().items()}
        current = [name for name in RESTRICTIONS if name not in self.outdated()]
        return [name for name in current if earned.get(name) == (cli_version, os)]


class Qualification(msgspec.Struct):
    """Whether a route may be used here, and what to disclose before it is."""

    available: bool
    reason: str | None = None
    executable: str = ""
    cli_version: str | None = None
    incremental: bool = False
    enforced: list[str] = []
    recipients: list[str] = []
    notes: list[str] = []


class _KnownVersion(msgspec.Struct):
    format: Literal[1]
    stamp: list[int]
    version: str


def qualify(route: str, environ: Mapping[str, str], checkout: Path | None = None) -> Qualification:
    """Judge ``route`` by its capability receipt and the user's set-up. Nothing is sent anywhere.

    The user may have settings for one checkout. By default it is that of the current directory.
    """
    adapter = routes.load(route)
    executable = shutil.which(adapter.executable, path=search_path(environ))
    if executable is None:
        return Qualification(False, f"{adapter.executable} is not installed ({adapter.install})")
    try:
        return _qualify_installed(adapter, executable, environ, checkout)
    except Refusal as refusal:
        return Qualification(False, refusal.reason)
    except OSError as error:
        return Qualification(False, f"cannot run {executable}: {error}")


def _qualify_installed(
    route: Route, executable: str, environ: Mapping[str, str], checkout: Path | None
) -> Qualification:
    receipt = load(route.name, user_receipts(environ))
    rerun = _rerun(route)
    if receipt is None:
        return Qualification(False, f"{route.name} has no capability receipt; run `{rerun} --live`")
    if receipt.decision != "enabled":
        return Qualification(False, f"{route.name} did not pass the matrix; see `{rerun}`")
    settings.check_names(routes.declared(), environ)
    connection = route.connection(environ, _where_typed(checkout))
    version = cli_version(route, executable, environ)
    return Qualification(
        available=True,
        executable=executable,
        cli_version=version,
        incremental="activity" in receipt.passed(),
        enforced=[] if connection.loosened_by else receipt.enforced(version, sys.platform),
        recipients=route.recipients_by(connection),
        notes=_receipt_notes(route, receipt, version) + _set_up_notes(route, connection, environ),
    )


def _where_typed(checkout: Path | None) -> Path | None:
    """The current directory, if it is part of ``checkout``. It may have settings of its own."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return checkout
    return here if checkout and top_of(here) == top_of(checkout) else checkout


def _rerun(route: Route) -> str:
    return f"cework-check matrix --route {route.name}"


def _receipt_notes(route: Route, receipt: Receipt, version: str) -> list[str]:
    here = f"{version} on {sys.platform}"
    earned = {f"{probe.cli_version} on {probe.os}" for probe in receipt.passed().values()}
    notes = [
        f"the capability receipt is for {route.executable} {there} and this is {here}, so its "
        f"restrictions count as cooperative until `{_rerun(route)}` is run"
        for there in sorted(earned - {here})
    ]
    if "hidden-credentials" in receipt.probes and "read-confinement" not in receipt.probes:
        notes.append(f"read-confinement has not been probed here; run `{_rerun(route)}`")
    return notes


def _set_up_notes(route: Route, connection: Connection, environ: Mapping[str, str]) -> list[str]:
    chosen = settings.load(route.name, environ)
    notes = list(connection.notes)
    if connection.endpoints and not chosen.gateway:
        endpoints = " and ".join(connection.endpoints)
        notes.append(f"your own set-up of {route.executable} names {endpoints}")
    for source in connection.loosened_by:
        notes.append(f"{source} outranks the route's sandbox, so no restriction is enforced")
    if chosen.pass_env:
        notes.append(f"the CLI is also given {', '.join(chosen.pass_env)}")
    if chosen.readable:
        notes.append(f"the worker's shell may also read {', '.join(chosen.readable)}")
    return notes


def user_receipts(environ: Mapping[str, str]) -> Path:
    """Where the user's own matrix runs leave their capability receipts."""
    return settings.user_dir(environ) / "receipts"


def load(route: str, own: Path) -> Receipt | None:
    """The capability receipt for ``route`` in the folder ``own``, or else the shipped one."""
    receipt = _read(route, own)
    if receipt is None:
        return _read(route, SHIPPED)
    for name in receipt.outdated():
        shipped = _read(route, SHIPPED)
        if shipped and name in shipped.probes:
            receipt.probes[name] = shipped.probes[name]
    return receipt


def _read(route: str, folder: Path) -> Receipt | None:
    path = folder / f"{route}.json"
    receipt = read_json(path, Receipt)
    if receipt and receipt.route != route:
        raise Refusal("bad-route-file", f"{path} is a capability receipt for {receipt.route!r}")
    return receipt


def cli_version(route: Route, executable: str, environ: Mapping[str, str]) -> str:
    """What ``--version`` says, remembered for as long as the executable is unchanged."""
    info = os.stat(executable)
    stamp = [info.st_ino, info.st_size, info.st_ctime_ns]
    cache = settings.user_dir(environ, "cache") / f"{route.executable}-version.json"
    with suppress(Refusal):
        known = read_json(cache, _KnownVersion)
        if known and known.stamp == stamp:
            return known.version
    passed = only(dict(environ), tuple(settings.load(route.name, environ).pass_env))
    version = ask_version([executable], passed | route.environment(environ))
    # A lost or torn cache costs one more `--version`, so it is written without ceremony.
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(msgspec.json.encode(_KnownVersion(1, stamp, version)))
    return version


def ask_version(cli: list[str], env: Mapping[str, str]) -> str:
    """The version number that the CLI prints, or ``unknown``."""
    try:
        done = subprocess.run(
            [*cli, "--version"], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except subprocess.TimeoutExpired:
        return "unknown"
    number = re.search(rb"\d+\.\d+[\w.+-]{0,40}", done.stdout)
    return number[0].decode() if number else "unknown"
