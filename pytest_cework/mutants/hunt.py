"""Run the conformance suite on a copy of the reference, as a user would on any controller."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from pytest_cework.contract import obligations
from pytest_cework.drivers.choice import from_command
from pytest_cework.lab import Labs
from pytest_cework.mutants.catalogue import Mutant
from pytest_cework.mutants.patch import BadMutant
from pytest_cework.mutants.specimen import Specimen
from pytest_cework.reports import model
from pytest_cework.runner import child

PLAIN_STEPS = ("R8.3", "R13.5", "R14.3", "R37.1", "R38.1")
"""These ask only that a plain unit gets through, so their mutants may stop one."""


class Kill(NamedTuple):
    """The check that failed on a mutant, and what it said."""

    check: str
    seen: str


def kill(specimen: Specimen, mutant: Mutant) -> Kill | None:
    """The first default check of the mutant's clause to fail on it, or None if it survives."""
    specimen.apply(mutant.patch)
    if mutant.clause not in PLAIN_STEPS:
        _require_a_working_controller(specimen)
    if mutant.first:
        found = _first_failure(specimen, mutant, "--check", mutant.first)
        if found:
            return found
    return _first_failure(specimen, mutant)


def why_it_survives(fresh: Specimen, mutant: Mutant) -> str:
    """Run the clause's checks once more, to see whether they reach the bug at all."""
    fresh.apply(mutant.patch, traced=True)
    _conformance(fresh, "--clause", mutant.clause)
    unreached = fresh.unreached()
    if unreached:
        return f"no failure, as no check runs the change in {', '.join(unreached)}"
    return "no failure: the checks are too weak, or the change no longer alters behaviour"


def false_alarms(specimen: Specimen, names: Collection[str], workers: int = 0) -> dict[str, str]:
    """Those of the named checks that do not pass with no bug either, each with what it said."""
    checks = _conformance(specimen, f"-n{workers}", *(f"--check={name}" for name in names))
    alarms = {}
    for name in names:
        own = [each for key, each in checks.items() if name in (key, key.partition(model.PART)[0])]
        if not own:
            alarms[name] = "it did not run"
        for check in own:
            if check.outcome != "pass":
                alarms[name] = check.seen
    return alarms


def _first_failure(specimen: Specimen, mutant: Mutant, *selection: str) -> Kill | None:
    checks = _conformance(specimen, "--exitfirst", "--clause", mutant.clause, *selection)
    specimen.require_no_crash()
    for name, check in checks.items():
        if check.outcome == "error":
            raise BadMutant(f"it breaks the harness, in {name}: {check.seen}")
    failed = {name: check for name, check in checks.items() if check.outcome == "fail"}
    for name, check in failed.items():
        if _blames(check, mutant.clause):
            return Kill(name, check.seen)
    for name, check in failed.items():
        blamed = " ".join(check.obligations) or "no obligation"
        raise BadMutant(f"it breaks {blamed} first, in {name}: {check.seen}")
    return None


def _blames(check: model.Check, name: str) -> bool:
    if obligations.is_one(name):
        return not set(obligations.meant_by(name)).isdisjoint(check.obligations)
    return name in check.clauses


def _require_a_working_controller(specimen: Specimen) -> None:
    """A controller that cannot land a plain unit would fail any check, however weak."""
    try:
        with Labs(specimen.root, from_command(specimen.command, None)).open() as lab:
            lab.controller.init().authored().integrate().expect("UNIT_COMMITTED")
            assert "U1.txt" in lab.repo.tree(), "the commit lacks the worker's file"
    except AssertionError as error:
        specimen.require_no_crash()
        raise BadMutant(f"it cannot land a plain unit: {error}") from None


def _conformance(specimen: Specimen, *options: str) -> dict[str, model.Check]:
    subject = [f"--controller-cmd={specimen.command}", f"--checkout={specimen.root}"]
    try:
        return child.conformance([*options, *subject]).checks
    except child.NoReport as error:
        raise BadMutant(f"the suite could not run: {error}") from None
