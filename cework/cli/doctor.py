"""``cework doctor``: which routes are usable here, and why the others are not."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import capability
from cework.routing import config


def doctor_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--repo", type=Path, default=Path(), help="whose configuration to read")
    parser.add_argument("--json", action="store_true", help="print a word and JSON")


def doctor(args: Namespace) -> tuple[str, dict[str, object]] | None:
    found = {name: capability.qualify(name, os.environ) for name in routes.declared()}
    try:
        standing = config.find(args.repo)
    except Refusal as refusal:
        standing = config.Config("unreadable", [], "native", [refusal.reason])
    order = [str(candidate) for candidate in standing.candidates]
    if args.json:
        return "DOCTOR", {
            "routes": [_facts(name, route) for name, route in found.items()],
            "config": {
                "mode": standing.mode,
                "candidates": order,
                "on_unavailable": standing.on_unavailable,
            },
            "warnings": standing.warnings,
        }
    from cework.cli.terminal import Terminal

    say = Terminal().say
    for name, route in found.items():
        if not route.available:
            say("unusable", f"{name}: {route.reason}")
            continue
        say("usable", f"{name} {route.cli_version} ({route.executable})")
        for line in (f"enforces: {', '.join(route.enforced) or 'nothing'}", *route.notes):
            say("", line)
    say("config", f"mode {standing.mode}; order: {', '.join(order) or 'none'}")
    for warning in standing.warnings:
        say("warning", warning)
    return None


def _facts(name: str, route: capability.Qualification) -> dict[str, object]:
    posture = "incremental" if route.incremental else "hard-only"
    keys = ("available", "reason", "executable", "cli_version", "enforced", "recipients", "notes")
    facts = {key: getattr(route, key) for key in keys}
    return {"route": name, **facts, "activity_posture": posture if route.available else None}
