"""Carry on when an xdist worker is lost."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from pytest_cework.reports.model import Report

if TYPE_CHECKING:
    from xdist.scheduler import Scheduling
    from xdist.workermanage import WorkerController


class LostWorkers:
    """Hands a lost remote worker's tests to the others, and says so in the report.

    A local worker that dies was killed by its test, which is an error. A remote one may just have
    lost its network.
    """

    def __init__(self, config: pytest.Config, report: Report) -> None:
        self.config = config
        self.report = report
        self.alive: set[str] = set()
        self.retried: set[str] = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: WorkerController) -> None:
        self.alive.add(node.gateway.id)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: WorkerController, error: object) -> None:
        self.alive.discard(node.gateway.id)
        if error is None or node.gateway.spec.popen:
            return
        self.report.notes.append(f"Worker {node.gateway.id} was lost.")
        session = self.config.pluginmanager.get_plugin("dsession")
        assert session is not None
        # xdist would dial the dead host again and crash, and has no public way to decline.
        session._clone_node = lambda node: None
        if not self.alive:
            pytest.exit("Every worker was lost.")

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(
        self, crashitem: str, report: pytest.TestReport, sched: Scheduling
    ) -> None:
        if not report.node.gateway.spec.popen and crashitem not in self.retried:
            self.retried.add(crashitem)
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"  # type: ignore[assignment]
