"""Give a pytest run our options only where it needs them.

Every pytest run on the machine loads this file. Names such as ``--report`` and ``--checkout`` may
be the project's own, so none is registered up front: a job's options come with its suite, and an
option of the fixtures comes when it is given and the project has not defined it.
"""

import glob
import os
from collections.abc import Collection, Generator
from typing import Any

import pytest

from pytest_cework import jobs

# Each has a ``dest`` of ours, so a fixture never reads a project's option of the same name.
FIXTURE_OPTIONS: dict[str, dict[str, Any]] = {
    "--controller": {
        "dest": "cework_controller",
        "metavar": "NAME",
        "help": "reference (the default), peer, or a driver registered under 'cework.drivers'",
    },
    "--controller-cmd": {
        "dest": "cework_controller_cmd",
        "metavar": "'PROGRAM ARGS'",
        "help": "any program that speaks the controller protocol",
    },
    "--checkout": {
        "dest": "cework_checkout",
        "metavar": "DIR",
        "help": "the controller's source. Alone, it names the controller by its .cework/ folder",
    },
    "--injector": {
        "dest": "cework_injector",
        "choices": ["strace", "portable"],
        "help": "how to inject faults (default: strace where it works)",
    },
}

_JOB = pytest.StashKey[str]()


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    job = jobs.named(_possible_targets(early_config))
    if job:
        _load(job, early_config, parser)
    yield  # The project's conftest.py files add their options here.
    if not job:
        _add_fixture_options(parser, _unclaimed(parser, args))


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """Now that the targets are certain, stand a job down if they do not include its suite."""
    job = config.stash.get(_JOB, None)
    if job and jobs.named(config.args) != job and not config.option.help:
        for name in _plugins(job):
            config.pluginmanager.unregister(name=name)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "clause(*ids): the ce-work clauses that this check judges")


def _possible_targets(config: pytest.Config) -> list[str]:
    """The defaults count too: until an option is defined, its value passes for a target."""
    targets = list(config.known_args_namespace.file_or_dir)
    for pattern in config.getini("testpaths"):
        targets += glob.glob(pattern) or [pattern]
    return [*targets, os.curdir]


def _plugins(job: str) -> list[str]:
    return ["pytest_cework.runner.plugin", f"pytest_cework.{job}.plugin"]


def _load(job: str, config: pytest.Config, parser: pytest.Parser) -> None:
    config.stash[_JOB] = job
    if job == "conformance":
        _add_fixture_options(parser, FIXTURE_OPTIONS)
    for name in _plugins(job):
        config.pluginmanager.import_plugin(name)
    known = config.known_args_namespace
    if known.inifilename == os.devnull:
        # `cework-check` belongs to no project. With only a module for a target, pytest would
        # import the conftest.py of the current directory.
        known.file_or_dir = [str(jobs.folder(job))]


def _unclaimed(parser: pytest.Parser, args: list[str]) -> set[str]:
    """The fixtures' options that were given, and that nobody else has defined."""
    if not _fixture_flags(args):
        return set()  # Another parse would run the project's own option callbacks again.
    known, unknown = parser.parse_known_and_unknown_args(args)
    # argparse takes an unknown option that holds a space for a target.
    return _fixture_flags([*unknown, *known.file_or_dir])


def _fixture_flags(args: list[str]) -> set[str]:
    return {arg.partition("=")[0] for arg in args} & FIXTURE_OPTIONS.keys()


def _add_fixture_options(parser: pytest.Parser, flags: Collection[str]) -> None:
    for flag in flags:
        group = parser.getgroup("cework-conformance", "cework: conformance")
        group.addoption(flag, **FIXTURE_OPTIONS[flag])
