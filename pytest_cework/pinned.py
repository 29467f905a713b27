"""The real agent CLIs that ``.ci/install-agents`` pins, for tests that run them offline."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

from pytest_cework import offline


def folder() -> Path:
    """``$CEWORK_AGENTS``, or else the checkout's ``.tools``."""
    checkout = Path(__file__).parent.parent
    return Path(os.environ.get("CEWORK_AGENTS") or checkout / ".tools/node_modules/.bin").absolute()


def require(cli: str) -> str:
    """The path of ``codex``, ``claude`` or ``grok``. Skips the test if it cannot run offline."""
    if not (folder() / cli).exists():
        pytest.skip(f"needs {cli}: run .ci/install-agents, or set CEWORK_AGENTS to its folder")
    if obstacle := offline.obstacle():
        pytest.skip(obstacle)
    return str(folder() / cli)
