"""The mutants in ``fixtures/mutants.yaml``."""

import functools
from pathlib import Path
from typing import Literal

import msgspec
import pytest

from pytest_cework.data import FIXTURES


class Mutant(msgspec.Struct, forbid_unknown_fields=True):
    """One bug. The head of the data file explains the fields."""

    clause: str
    bug: str
    patch: str
    first: str | None = None


class _Catalogue(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1, 2]
    """Format 1 has only paths for anchors."""
    mutants: dict[str, Mutant]


@functools.cache
def load(file: Path = FIXTURES / "mutants.yaml") -> dict[str, Mutant]:
    """Every mutant by name."""
    try:
        return msgspec.yaml.decode(file.read_bytes(), type=_Catalogue).mutants
    except msgspec.DecodeError as error:
        raise pytest.UsageError(f"cannot read the mutants in {file}: {error}") from None
