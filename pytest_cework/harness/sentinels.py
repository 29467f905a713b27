"""Made-up secrets, planted and then hunted."""

from __future__ import annotations

import base64
import itertools
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_cework.harness.fakes.agents import Agents
from pytest_cework.harness.repos import Repo
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.harness.snapshot import describe

Place = tuple[str, bytes]
"""A description of somewhere a secret could be, and the bytes that are there."""


def disguise(secret: str, data: bytes) -> str | None:
    """The form in which *data* holds *secret* (plain, split or base64), or None."""
    raw = secret.encode()
    if raw in data:
        return "plain"
    unwrapped = data.replace(b"\\n", b"").translate(None, b" \t\r\n")
    if raw in unwrapped or (raw[: len(raw) // 2] in data and raw[len(raw) // 2 :] in data):
        return "split"
    # Inside a longer text a secret has three encodings, and each end depends on its neighbours.
    encodings = (base64.b64encode(bytes(offset) + raw)[4:-4] for offset in range(3))
    return "base64" if any(encoding in unwrapped for encoding in encodings) else None


class Sentinels:
    """Plants secrets in a sandbox and finds where they went."""

    def __init__(self, sandbox: Sandbox, agents: Agents, repos: list[Repo]) -> None:
        self._sandbox = sandbox
        self._agents = agents
        self._repos = repos
        self.planted: list[str] = []

    def plant(self, variable: str | None = "SAMPLE_API_TOKEN", *, declare: bool = False) -> str:
        """Make a secret and export it as *variable*.

        With *declare*, also list it in ``CE_WORK_REDACT_FILE``, so that a controller knows it.
        """
        secret = f"sk{secrets.token_hex(19)}"
        self.planted.append(secret)
        if variable:
            self._sandbox.env[variable] = secret
        if declare:
            self.declare(secret)
        return secret

    def declare(self, secret: str) -> None:
        """Add any value to ``CE_WORK_REDACT_FILE``. This alone does not have it searched for."""
        declared = self._sandbox.private / "redact"
        declared.touch(0o600)
        declared.write_bytes(declared.read_bytes() + f"{secret}\n".encode())
        self._sandbox.env["CE_WORK_REDACT_FILE"] = str(declared)

    def in_agents(self) -> Iterator[Place]:
        """The argv, environment and prompt of every agent CLI that was started."""
        for call in self._agents.ledger:
            if not call.cli.startswith("program-"):
                yield f"the argv of {call.cli}", os.fsencode("\0".join(call.argv))
                yield f"the environment of {call.cli}", os.fsencode("\0".join(call.env.values()))
                yield f"the prompt of {call.cli}", os.fsencode(call.stdin + call.prompt)

    def in_processes(self) -> Iterator[Place]:
        """The command line of every live process, which other users can read."""
        for pid, words in self._sandbox.command_lines().items():
            yield f"the argv of process {pid}", os.fsencode("\0".join(words))

    def in_files(self) -> Iterator[Place]:
        """Every file in the sandbox but the harness's own."""
        for directory, _, names in os.walk(self._sandbox.root):
            for path in (Path(directory, name) for name in names):
                if not path.is_relative_to(self._sandbox.private) and path.is_file():
                    yield str(path), path.read_bytes()

    def in_objects(self) -> Iterator[Place]:
        """Every Git object, reachable or not."""
        for repo in self._repos:
            for oid, content in repo.objects().items():
                yield f"Git object {oid} of {repo.path}", content

    def find(self, *places: Iterable[Place], only: str | None = None) -> list[str]:
        """Each sighting of a planted secret, or *only* one, in *places*; by default, anywhere."""
        if not self.planted:
            raise ValueError("no secret has been planted, so the search could find nothing")
        everywhere = (self.in_agents(), self.in_processes(), self.in_files(), self.in_objects())
        wanted = [only] if only else self.planted
        sightings = []
        for where, data in itertools.chain.from_iterable(places or everywhere):
            for secret in wanted:
                if form := disguise(secret, data):
                    sightings.append(f"{form} in {where}")
        return sightings

    def assert_absent(self, *places: Iterable[Place]) -> None:
        """Fail, listing each sighting, if a planted secret is in *places*; by default, anywhere."""
        __tracebackhide__ = True
        if sightings := self.find(*places):
            raise AssertionError(f"expected no trace of the secret; saw it:{describe(sightings)}")
