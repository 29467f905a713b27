"""xdist workers on other machines: say what is wrong with one, and carry on when one is lost."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Generator
from importlib.metadata import version
from typing import Any

import execnet
import pytest
from xdist.scheduler import Scheduling
from xdist.workermanage import WorkerController

from pytest_cework.reports.model import Report

_VERSION = """
from importlib.metadata import distributions
channel.send(next((found.version for found in distributions(name="cework")), "not installed"))
"""


def address(gateway: execnet.Gateway) -> str:
    """A remote worker's id and host, or nothing for a local one."""
    spec = gateway.spec
    if spec.popen and not spec.via:
        return ""
    return f"{gateway.id} ({(spec.ssh or spec.socket or spec.via or 'remote').split()[-1]})"


class RemoteWorkers:
    """Hands a lost remote worker's tests to the others, and says so in the report.

    A local worker that dies was killed by its test, which is an error. A remote one may just have
    lost its network.
    """

    def __init__(self, config: pytest.Config, report: Report) -> None:
        self.config = config
        self.report = report
        self.ready: set[WorkerController] = set()
        self.finished: list[WorkerController] = []
        self.retried: set[str] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        if self.report.job == "matrix":
            raise pytest.UsageError("the matrix judges this machine's CLIs: use -n, not --tx")
        if self.config.option.dist != "load":
            raise pytest.UsageError("remote workers need --dist=load, to take over from each other")
        try:
            yield
        except (execnet.HostNotFound, execnet.RemoteError, EOFError, OSError, ValueError) as error:
            raise pytest.UsageError(f"cannot start a worker: {error}") from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, config: pytest.Config) -> None:
        """Write ``--report DIR`` as one word: xdist refuses a lone path that it has not copied."""
        words: list[str] = []
        for word in config.invocation_params.args:
            is_value = words and words[-1].startswith("-") and word not in config.args
            if is_value and os.path.exists(word):
                words[-1] += f"={word}"
            else:
                words.append(word)
        config.invocation_params = dataclasses.replace(config.invocation_params, args=tuple(words))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: execnet.Gateway) -> None:
        if name := address(gateway):
            ours, theirs = version("cework"), gateway.remote_exec(_VERSION).receive()
            if theirs != ours:
                raise pytest.UsageError(f"cework is {ours} here and {theirs} on worker {name}")
            earlier = self.report.subject.get("workers")
            self.report.subject["workers"] = f"{earlier}, {name}" if earlier else name

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: WorkerController) -> None:
        self.ready.add(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: WorkerController, error: object) -> None:
        # xdist has no public way to do what follows, so pyproject.toml bounds its version.
        session: Any = self.config.pluginmanager.get_plugin("dsession")
        is_last = not session._active_nodes - {node}
        if error is None:
            self._note_finished(session, node, is_last)
        elif address(node.gateway):
            self._note_lost(session, node, is_last, error)

    def _note_finished(self, session: Any, node: WorkerController, is_last: bool) -> None:
        if session.shouldstop or node.workeroutput["exitstatus"] > pytest.ExitCode.TESTS_FAILED:
            return
        self.finished.append(node)
        if is_last and self.retried and session.sched.pending:
            self._recall(session)

    def _note_lost(
        self, session: Any, node: WorkerController, is_last: bool, error: object
    ) -> None:
        reason = str(error).strip().rpartition("\n")[2]
        self.report.notes.append(f"Worker {address(node.gateway)} was lost: {reason}")
        session._clone_node = lambda node: None  # It would dial the dead host, and crash.
        if node not in self.ready:
            pytest.exit("A worker was lost before the run began.")
        if is_last:
            if not self.finished:
                pytest.exit("No worker is left.")
            self._recall(session)

    def _recall(self, session: Any) -> None:
        """Start a worker once more: it had been told to finish by the time of the loss."""
        node = self.finished.pop()
        node.channel.waitclose()
        again = type(node)(node.nodemanager, node.gateway, self.config, node.putevent)
        again.setup()
        session._active_nodes.add(again)
        session.shuttingdown = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(
        self, crashitem: str, report: pytest.TestReport, sched: Scheduling
    ) -> None:
        if address(report.node.gateway) and crashitem not in self.retried:
            self.retried.add(crashitem)
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"  # type: ignore[assignment]
