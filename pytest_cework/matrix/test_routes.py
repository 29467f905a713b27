"""Every scenario of the chosen tier, on every chosen route."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import pytest

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import capability
from pytest_cework import offline
from pytest_cework.matrix import live, scripted
from pytest_cework.matrix.findings import Findings
from pytest_cework.matrix.plugin import chosen_routes, require_namespace, search_path
from pytest_cework.matrix.receipts import Record
from pytest_cework.matrix.trial import Subject, own_keys, stage
from pytest_cework.reports.model import Probe

Scenario = Callable[[Subject], Findings]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    tier = live if metafunc.config.option.live else scripted
    metafunc.parametrize("name", chosen_routes(metafunc.config))
    metafunc.parametrize("scenario", tier.SCENARIOS)


@pytest.fixture
def folder() -> Iterator[Path]:
    with stage() as path:
        yield path


def test_route(name: str, scenario: Scenario, folder: Path, request: pytest.FixtureRequest) -> None:
    """Every probe of the scenario passes."""
    option, route, path = request.config.option, routes.load(name), search_path()
    executable = shutil.which(route.executable, path=path)
    record = Record(name, sys.platform)
    if executable:
        env = {"PATH": path, "HOME": os.environ.get("HOME", "") if option.live else str(folder)}
        record.cli_version = _version(executable, env, not (option.no_namespace or option.live))
    if executable and (option.live or name in scripted.MODELS):
        subject = Subject(
            route,
            executable,
            path,
            folder,
            model=option.model,
            patience=option.patience or (300 if option.live else 60),
            namespace=not option.no_namespace,
            login=os.environ if option.live else None,
        )
        record.probes = _shareable(_play(scenario, subject), subject)
    request.node.user_properties.append(("cework", msgspec.to_builtins(record)))
    if not record.probes:
        pytest.skip("needs --live" if executable else f"needs {route.executable}: {route.install}")
    assert not {key: probe for key, probe in record.probes.items() if probe.outcome != "pass"}


def _version(executable: str, env: dict[str, str], namespace: bool) -> str:
    if namespace:
        require_namespace()
    try:
        return capability.ask_version(
            offline.command([executable]) if namespace else [executable], env
        )
    except OSError:
        return "unknown"


def _play(scenario: Scenario, subject: Subject) -> Findings:
    try:
        return scenario(subject)
    except Refusal as refusal:
        raise pytest.UsageError(refusal.reason) from None


def _shareable(findings: Findings, subject: Subject) -> Findings:
    """The findings with nothing of this machine in them: they go into pull requests."""
    keys = own_keys(subject.route, subject.login) if subject.login else []
    private = list(map(re.escape, keys))
    private += [r"dummy-\w{32}", rf"{re.escape(str(subject.folder))}/\w+", r"https?://\S+"]
    private += [re.escape(f"{Path.home()}/")]
    return {
        name: Probe(probe.outcome, re.sub("|".join(private), "...", probe.evidence)[:300])
        for name, probe in findings.items()
    }
