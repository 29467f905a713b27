import os
import shlex
import sys
from pathlib import Path

import pytest

from cework import routes
from pytest_cework import pinned
from pytest_cework.matrix.scripted import MODELS
from pytest_cework.matrix.trial import Subject, stage


@pytest.fixture
def folder():
    with stage() as path:
        yield path


@pytest.fixture
def flawed():
    """Installs, in a directory, a `claude` that has the given flaw."""

    def install(directory, flaw="none"):
        source = Path(__file__).with_name("flawed_cli.py")
        command = shlex.join([sys.executable, "-IS", str(source), flaw])
        (path := directory / "claude").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        path.chmod(0o755)
        return str(path)

    return install


@pytest.fixture
def pinned_path():
    """A PATH on which the pinned CLIs come before any of the user's."""
    return f"{pinned.folder()}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(params=MODELS)
def real(request, folder, pinned_path):
    """Each real CLI in turn, as the matrix sees it. Parametrize it indirectly to choose."""
    route = routes.load(request.param)
    return Subject(route, pinned.require(route.executable), pinned_path, folder, patience=120)
