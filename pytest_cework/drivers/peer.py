"""The controller in a checkout of EveryInc/compound-engineering-plugin."""

from __future__ import annotations

import sys
import time
from dataclasses import replace
from pathlib import Path

from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.runs import Unit
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.harness.warm import Preload

SKILL = "skills/ce-work"
CONTROLLER = f"{SKILL}/scripts/unit-workspace.py"
RUNNER = f"{SKILL}/scripts/peer-job-runner.py"
DOCS = ["docs/skills/ce-work.md", "docs/skills/lfg.md", "docs/skills/configuration.md"]


class PeerDriver(Driver):
    """Maps ``start`` and ``wait`` onto the peer's job runner, as its skill tells a host to."""

    def __init__(self, checkout: Path | None) -> None:
        if checkout is None:
            raise ValueError(
                "name a clone of EveryInc/compound-engineering-plugin with --checkout DIR"
            )
        controller = checkout / CONTROLLER
        if not controller.is_file():
            raise ValueError(f"{checkout} is not a checkout of the peer: {controller} is missing")
        super().__init__(
            "peer",
            [sys.executable, str(controller)],
            skill=checkout / SKILL,
            docs=[checkout / page for page in DOCS if (checkout / page).exists()],
        )
        self._runner = [sys.executable, str(checkout / RUNNER)]
        modules = [path.stem for path in controller.parent.glob("unit_workspace_*.py")]
        self.preload = Preload([str(controller), self._runner[1]], [*modules, "argparse", "glob"])

    def environment(self) -> dict[str, str]:
        return {
            "CE_PEER_HARD_SECS": "7200",
            "CE_PEER_IDLE_SECS": "600",
            # The peer's own settings for how often it looks; they change no decision.
            "CE_PEER_POLL_SECS": "0.05",
            "CE_PEER_GRACE_SECS": "1",
            "CE_WORK_ACTIVITY_POLL_SECS": "1",
            # Otherwise it looks in /Applications for a real codex when the fake is removed.
            "CROSS_MODEL_CODEX_APP_DIRS": "",
        }

    def qualify(self, sandbox: Sandbox, route: str, *, incremental: bool) -> None:
        """The peer has no receipts: its host states the activity posture for each unit."""

    def prepare_options(self, unit: Unit) -> dict[str, object]:
        return {"activity_posture": "incremental" if unit.run.incremental else "hard-only"}

    def start(self, unit: Unit, input_digest: str) -> Reply:
        prepared = unit.prepared
        results = prepared["result_dir"]
        runner = [
            *self._runner,
            "start",
            "--skill",
            "ce-work",
            "--run-id",
            unit.run.id,
            "--no-sweep",
        ]
        runner += ["--label", unit.id, "--input-digest", input_digest]
        runner += ["--result-path", f"{results}/implementation-result.json"]
        adapter = [
            prepared[key] for key in ("adapter", "authorization_path", "workspace", "packet_path")
        ]
        env = {} if unit.run.incremental else {"CE_PEER_IDLE_SECS": "0"}
        argv = [*runner, "--", *adapter, input_digest, results]
        started = unit.controller.execute(argv, cwd=unit.run.repo.path, env=env).result()
        if not started.ok:
            return started
        return unit.call("record-job", attempt_id=prepared["attempt_id"], job_id=started.word)

    def wait(self, unit: Unit, max_secs: float) -> Reply:
        deadline = time.monotonic() + max_secs
        # The runner's own `wait` looks once a second, which would treble the time of a suite.
        while (synced := unit.call("sync-job")).body.get("process_state") == "running":
            if time.monotonic() >= deadline:
                return replace(synced, word="RUNNING")
            time.sleep(0.3)
        if not synced.ok:
            return synced
        if synced["process_state"] != "done":
            return replace(synced, word="BLOCKED", exit_code=1)
        pinned = unit.call("terminalize")
        return pinned if pinned.ok else replace(pinned, body=synced.body | pinned.body)
