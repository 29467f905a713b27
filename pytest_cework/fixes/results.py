"""The result for each fix, and ``fixes.json``, which keeps them from one run to the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec
import pytest
from msgspec import Struct

from pytest_cework.fixes.differences import Record
from pytest_cework.fixes.listing import Fix

Verdict = Literal["caught", "missed", "could not be tried"]


class Result(Struct, kw_only=True):
    """What the suite made of one bug."""

    verdict: Verdict
    way: str = ""
    test: str = ""
    check: str = ""
    obligations: list[str] = []
    remarks: list[str] = []
    seconds: float = 0


class Basis(Struct):
    """All that a result depends on, apart from its patch."""

    controller: str
    suite: str


class _Kept(Struct, kw_only=True):
    result: Result
    basis: Basis
    patch_digest: str
    accepted_for: str
    """The suite for which it stands. After ``--again`` that may be later than its own, or none."""


class _File(Struct, kw_only=True):
    format: Literal[1]
    fixes: dict[str, _Kept] = {}
    head: Record = {}
    head_basis: Basis | None = None


class Results:
    """One that no longer stands is kept until its successor is there, and serves as a hint."""

    def __init__(self, directory: Path | None, basis: Basis) -> None:
        self.basis = basis
        self._path = directory / "fixes.json" if directory else None
        self._file = _load(self._path) if self._path and self._path.exists() else _File(format=1)

    def get(self, fix: Fix) -> Result | None:
        """The result, if there is one that stands."""
        kept = self._file.fixes.get(fix.commit)
        if not kept or kept.patch_digest != fix.patch_digest:
            return None
        stands = Basis(kept.basis.controller, kept.accepted_for) == self.basis
        return kept.result if stands else None

    def last(self, fix: Fix) -> Result | None:
        """The last result, whether or not it stands."""
        kept = self._file.fixes.get(fix.commit)
        return kept.result if kept else None

    def is_from_another_suite(self, fix: Fix) -> bool:
        """Whether a result stands only because ``--again`` left it."""
        return bool(self.get(fix)) and self._file.fixes[fix.commit].basis != self.basis

    def put(self, fix: Fix, result: Result) -> None:
        self._file.fixes[fix.commit] = _Kept(
            result=result,
            basis=self.basis,
            patch_digest=fix.patch_digest,
            accepted_for=self.basis.suite,
        )
        self._save()

    def again(self, fixes: list[Fix], verdicts: Collection[Verdict]) -> None:
        """Withdraw the results with those verdicts, and let the others stand for this suite."""
        for fix in fixes:
            kept = self._file.fixes.get(fix.commit)
            if kept and kept.basis.controller == self.basis.controller:
                kept.accepted_for = "" if kept.result.verdict in verdicts else self.basis.suite
        self._save()

    def head(self) -> Record:
        """The run on HEAD, or nothing if this suite has not made one."""
        return self._file.head if self._file.head_basis == self.basis else {}

    def put_head(self, record: Record) -> None:
        self._file.head, self._file.head_basis = record, self.basis
        self._save()

    def best_files(self) -> list[str]:
        """The test files that have caught bugs, by how many."""
        tests = [kept.result.test for kept in self._file.fixes.values() if kept.result.test]
        return [file for file, _ in Counter(t.partition("::")[0] for t in tests).most_common()]

    def _save(self) -> None:
        if not self._path:
            return
        draft = self._path.with_suffix(".draft")
        try:
            draft.write_bytes(msgspec.json.encode(self._file))
            draft.replace(self._path)
        except OSError as error:
            raise pytest.UsageError(f"cannot write {self._path}: {error.strerror}") from None


def _load(path: Path) -> _File:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_File)
    except (OSError, msgspec.DecodeError) as error:
        raise pytest.UsageError(f"cannot read the earlier results in {path}: {error}") from None
