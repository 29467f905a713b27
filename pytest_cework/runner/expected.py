"""Which list of known failures a run has."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework.drivers import settings
from pytest_cework.drivers.choice import Choice

FILE = f"{settings.FOLDER}/expected.yaml"


def name_of(config: pytest.Config) -> str | None:
    """The one that was given, or else the one beside the controller's own settings."""
    if config.option.known_failures:
        return str(config.option.known_failures)
    choice = Choice.of(config)
    if choice.directory and choice.own_settings() and Path(choice.directory, FILE).exists():
        return str(choice.directory / FILE)
    return None
