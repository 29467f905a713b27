"""The mutants in ``fixtures/mutants/``."""

import functools
from pathlib import Path
from typing import Literal

import msgspec
import pytest

from pytest_cework.data import FIXTURES


class Mutant(msgspec.Struct, forbid_unknown_fields=True):
    """One bug. docs/mutants.md explains the fields."""

    clause: str
    bug: str
    patch: str
    first: str | None = None


class _Catalogue(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1, 2]
    """Format 1 has only paths for anchors."""
    mutants: dict[str, Mutant]


@functools.cache
def load() -> dict[str, Mutant]:
    """Every mutant by name."""
    files = sorted((FIXTURES / "mutants").glob("*.yaml"))
    return {name: mutant for file in files for name, mutant in read(file).items()}


def read(file: Path) -> dict[str, Mutant]:
    try:
        return msgspec.yaml.decode(file.read_bytes(), type=_Catalogue).mutants
    except msgspec.DecodeError as error:
        raise pytest.UsageError(f"cannot read the mutants in {file}: {error}") from None
