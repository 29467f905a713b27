"""Repository shapes that trip up tools which move a change between worktrees."""

from pytest_cework.shapes import content, layout, personal  # noqa: F401  (they register shapes)
from pytest_cework.shapes.shape import SHAPES, Shape

__all__ = ["SHAPES", "Shape"]
