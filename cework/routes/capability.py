"""Capability receipts: what the matrix has shown about a route, and so whether it may be used."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import settings
from cework.routes.route import Route, search_path, which

SHIPPED = Path(__file__).parent.with_name("receipts")
RESTRICTIONS = (
    "workspace-confinement",
    "git-confinement",
    "no-network",
    "fixed-recipient",
    "hidden-credentials",
)
"""What a caller may require. Each is enforced where the probe of the same name passed."""


class Probe(msgspec.Struct):
    """One finding, with the conditions under which it was made."""

    outcome: Literal["pass", "fail"]
    tier: Literal["scripted", "live"]
    cli_version: str
    os: str
    evidence: str


class Receipt(msgspec.Struct):
    """The public file format, ``receipts/<route>.json``."""

    format: Literal[1]
    route: str
    decision: Literal["enabled", "unavailable"]
    probes: dict[str, Probe]

    def enforced(self, cli_version: str, os: str) -> list[str]:
        """The restrictions that were shown to hold for this very version and system."""
        found = {name: (p.outcome, p.cli_version, p.os) for name, p in self.probes.items()}
        return [name for name in RESTRICTIONS if found.get(name) == ("pass", cli_version, os)]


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


def qualify(route: str, environ: Mapping[str, str]) -> Qualification:
    """Judge ``route`` by its receipt. Nothing is sent anywhere."""
    adapter = routes.load(route)
    executable = which(adapter.executable, search_path(environ))
    if executable is None:
        return Qualification(False, f"{adapter.executable} is not installed ({adapter.install})")
    try:
        return _by_receipt(adapter, executable, environ)
    except Refusal as refusal:
        return Qualification(False, refusal.reason)
    except OSError as error:
        return Qualification(False, f"cannot run {executable}: {error}")


def _by_receipt(route: Route, executable: str, environ: Mapping[str, str]) -> Qualification:
    receipt = load(route.name, user_receipts(environ))
    rerun = f"cework-check matrix --route {route.name}"
    if receipt is None:
        return Qualification(False, f"{route.name} has no capability receipt; run `{rerun} --live`")
    if receipt.decision != "enabled":
        return Qualification(False, f"{route.name} did not pass the matrix; see `{rerun}`")
    version = cli_version(route, executable, environ)
    passed = {name: probe for name, probe in receipt.probes.items() if probe.outcome == "pass"}
    earned = {f"{probe.cli_version} on {probe.os}" for probe in passed.values()}
    here = f"{version} on {sys.platform}"
    chosen = settings.load(route.name, environ)
    notes = [
        f"the receipt is for {route.executable} {there} and this is {here}, so its restrictions "
        f"count as cooperative until `{rerun}` is run"
        for there in sorted(earned - {here})
    ] + [
        f"{name} is not followed, and no key beside it goes to the vendor; to use it, "
        f"make it the route's gateway in {settings.user_dir(environ) / 'routes.json'}"
        for name in route.stray_redirects(environ)
    ]
    if chosen.pass_env:
        notes.append(f"the CLI is also given {', '.join(chosen.pass_env)}")
    return Qualification(
        available=True,
        executable=executable,
        cli_version=version,
        incremental="activity" in passed,
        enforced=receipt.enforced(version, sys.platform),
        recipients=[*([chosen.gateway] if chosen.gateway else []), *route.recipients],
        notes=notes,
    )


def user_receipts(environ: Mapping[str, str]) -> Path:
    """Where the user's own matrix runs leave their receipts."""
    return settings.user_dir(environ) / "receipts"


def load(route: str, own: Path) -> Receipt | None:
    """The receipt for ``route`` in the folder ``own``, or else the one in the package."""
    for folder in (own, SHIPPED):
        if receipt := settings.read(path := folder / f"{route}.json", Receipt):
            if receipt.route != route:
                raise Refusal("bad-route-file", f"{path} is a receipt for {receipt.route!r}")
            return receipt
    return None


def cli_version(route: Route, executable: str, environ: Mapping[str, str]) -> str:
    """What ``--version`` says, remembered for as long as the executable is unchanged."""
    info = os.stat(executable)
    stamp = [info.st_ino, info.st_size, info.st_ctime_ns]
    cache = settings.user_dir(environ, "cache") / f"{route.executable}-version.json"
    with suppress(Refusal):
        match settings.read(cache, dict):
            case {"format": 1, "stamp": known, "version": str(version)} if known == stamp:
                return version
    version = ask_version([executable], route.environment(environ))
    # A lost or torn cache costs one more `--version`, so it is written without ceremony.
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(msgspec.json.encode({"format": 1, "stamp": stamp, "version": version}))
    return version


def ask_version(cli: list[str], env: Mapping[str, str]) -> str:
    """The version number that the CLI prints, or ``unknown``."""
    from subprocess import DEVNULL, TimeoutExpired, run

    with suppress(TimeoutExpired):
        argv = [*cli, "--version"]
        said = run(argv, env=env, stdin=DEVNULL, capture_output=True, timeout=10).stdout
        if number := re.search(rb"\d+\.\d+[\w.+-]{0,40}", said):
            return number[0].decode()
    return "unknown"
