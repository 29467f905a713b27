"""Load the jobs' options only for a pytest run that names one of our suites.

Options such as ``--report`` and ``--seed`` would otherwise collide with those of any project that
has this package installed, and that project would pay for importing them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

import pytest

PLUGINS = {
    "conformance": ["drivers.options", "faults.options"],
    "matrix": ["matrix.plugin"],
    "evals": ["evals.plugin"],
    "mutants": ["mutants.plugin"],
}


def named(args: Iterable[str]) -> str | None:
    """The job whose suite a command line names, as a module or as a path."""
    matches = (re.search(rf"pytest_cework[./]({'|'.join(PLUGINS)})\b", arg) for arg in args)
    return next((match[1] for match in matches if match), None)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    if not (job := named(args)):
        return
    for plugin in ("reports.plugin", *PLUGINS[job]):
        early_config.pluginmanager.import_plugin(f"pytest_cework.{plugin}")
    known = early_config.known_args_namespace
    if known.inifilename == os.devnull:
        # With no path to start from, pytest would import the conftest.py of the current directory.
        known.file_or_dir = [os.path.join(os.path.dirname(__file__), job)]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "clause(*ids): the ce-work clauses that this check judges")
