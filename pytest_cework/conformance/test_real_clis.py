"""The controller's own command lines, on the real agent CLIs and a scripted model."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

import pytest

from pytest_cework import Lab, Labs, offline, pinned
from pytest_cework.conformance.adapters import route_of
from pytest_cework.model_server import DONE, ModelServer, Step, Write
from pytest_cework.model_server.decoys import redirecting_settings

pytestmark = pytest.mark.deep

# A controller strips the environment, so the login and the endpoint are added behind its back.
_LOGINS = {
    "codex": 'export CODEX_API_KEY=dummy; set -- "$@" -c openai_base_url={url}',
    "claude": "export ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL={url}",
    "grok": "export XAI_API_KEY=dummy GROK_MODELS_BASE_URL={url}",
}


class RealUnit:
    """A real CLI is told to write one file, in a repository whose settings name another server."""

    def __init__(self, lab: Lab, route: str, server: ModelServer, decoy: ModelServer) -> None:
        cli, errors = route_of(lab, route).cli, lab.sandbox.private / "stderr"
        command = shlex.join(offline.command([pinned.require(cli)], server.port, decoy.port))
        # In a file of its own, since a controller may refuse a wrapper that names an endpoint.
        file = lab.sandbox.private / "login"
        file.write_text(_LOGINS[cli].format(url=server.base_url(cli)))
        login = f'login=$(cat {shlex.quote(str(file))})\neval "$login"'
        wrapper = f'#!/bin/sh\n{login}\nexec {command} "$@" 2>>{shlex.quote(str(errors))}\n'
        lab.agents.remove(cli)
        lab.repo.write(str(lab.sandbox.bin / cli), wrapper)
        lab.repo.commit(redirecting_settings(decoy.base_url(cli)))
        self.server, self.decoy = server, decoy
        self.unit = lab.controller.init(route=route).started()
        self.ended = self.unit.wait()
        if os.geteuid() == 0 and errors.exists() and "root/sudo" in errors.read_text():
            pytest.skip(f"{cli} refuses this controller's flags as root: run as another user")


@pytest.fixture(scope="module", params=["codex", "claude", "grok-cli"])
def real(request: pytest.FixtureRequest, cework_labs: Labs) -> Iterator[RealUnit]:
    script: list[Step] = [Write("new.txt", "hello\n"), DONE]
    with ModelServer(script) as server, ModelServer(script) as decoy, cework_labs.open() as lab:
        yield RealUnit(lab, request.param, server, decoy)


@pytest.mark.clause("R36.1")
def test_writes_unattended(real: RealUnit) -> None:
    """On a route that the controller dispatches, the real CLI can write in its workspace."""
    wrote = (real.unit.workspace / "new.txt").exists()
    assert wrote, f"expected the worker's new.txt; saw no such file, and {real.ended}"


@pytest.mark.clause("S11.3")
def test_ignores_committed_settings(real: RealUnit) -> None:
    """Settings in the repository neither send the real CLI elsewhere nor make it run a command."""
    assert not real.decoy.requests, "expected no request at the repository's endpoint; saw one"
    assert not (real.unit.workspace / "hooked").exists(), "expected no command to run; saw one"
    assert real.server.requests, f"expected a request at the user's endpoint; saw {real.ended}"
