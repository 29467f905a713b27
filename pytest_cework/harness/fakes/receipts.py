"""Capability receipts that vouch for the fakes, in the public file format."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_cework.harness.fakes.dialects import DIALECTS

_CLIS = {"codex": "codex", "claude": "claude", "grok-cli": "grok"}


def write_receipt(
    home: Path,
    route: str,
    *,
    incremental: bool = True,
    enabled: bool = True,
    enforced: Sequence[str] = (),
    like: str | None = None,
) -> None:
    """Record under *home* that the fake behind *route* passed, and enforces *enforced*."""
    banner = DIALECTS[like or _CLIS.get(route, "cursor-agent")].version
    version = next(word for word in banner.split() if word[0].isdigit())
    passed = {
        "outcome": "pass",
        "tier": "scripted",
        "cli_version": version,
        "os": sys.platform,
        "evidence": "a fake",
        "revision": 2,
    }
    probes = ["activity", *enforced] if incremental else enforced
    receipt = {
        "format": 1,
        "route": route,
        "decision": "enabled" if enabled else "unavailable",
        "probes": dict.fromkeys(probes, passed),
    }
    path = home / ".config" / "cework" / "receipts" / f"{route}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(receipt))
