"""What the chosen controller is to be judged on: its level, and the routes that it adds."""

from __future__ import annotations

import functools

import pytest

from pytest_cework.contract import levels
from pytest_cework.drivers.choice import Choice
from pytest_cework.drivers.routes import ROUTES, Route


def level(config: pytest.Config) -> int:
    """That of ``--level``, or else that of the controller's settings, or else the last."""
    settings = Choice.of(config).own_settings()
    return config.option.level or (settings.level if settings else None) or levels.LAST


@functools.cache
def added_routes(choice: Choice) -> dict[str, Route]:
    """The declared routes that are not the contract's."""
    return {name: route for name, route in choice.driver().routes.items() if name not in ROUTES}
