"""A pytest plugin that proves or refutes a ce-work controller.

Names are imported on first use: every pytest run and every fake agent loads this package.
"""

TYPE_CHECKING = False  # Importing typing would double the start-up time of a fake agent.
if TYPE_CHECKING:
    from pytest_cework.drivers.base import Driver
    from pytest_cework.drivers.controller import Controller
    from pytest_cework.drivers.reply import Reply
    from pytest_cework.drivers.runs import Run, Unit
    from pytest_cework.harness.fakes.agents import Agents, Call
    from pytest_cework.harness.fakes.script import Script
    from pytest_cework.harness.repos import Repo
    from pytest_cework.harness.sandbox import Gate, Sandbox
    from pytest_cework.harness.sentinels import Sentinels
    from pytest_cework.harness.snapshot import Snapshot
    from pytest_cework.harness.warm import Preload
    from pytest_cework.lab import Lab, Labs

__all__ = [
    "Agents",
    "Call",
    "Controller",
    "Driver",
    "Gate",
    "Lab",
    "Labs",
    "Preload",
    "Reply",
    "Repo",
    "Run",
    "Sandbox",
    "Script",
    "Sentinels",
    "Snapshot",
    "Unit",
]

_MODULES = {
    "Agents": "harness.fakes.agents",
    "Call": "harness.fakes.agents",
    "Controller": "drivers.controller",
    "Driver": "drivers.base",
    "Gate": "harness.sandbox",
    "Lab": "lab",
    "Labs": "lab",
    "Preload": "harness.warm",
    "Reply": "drivers.reply",
    "Repo": "harness.repos",
    "Run": "drivers.runs",
    "Sandbox": "harness.sandbox",
    "Script": "harness.fakes.script",
    "Sentinels": "harness.sentinels",
    "Snapshot": "harness.snapshot",
    "Unit": "drivers.runs",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
