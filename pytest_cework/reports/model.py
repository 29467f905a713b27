"""The result of a job. ``report.json`` is this model, and every other form is drawn from it."""

from __future__ import annotations

import codecs
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
import pytest
from msgspec import Struct

from pytest_cework.contract.clauses import Contract
from pytest_cework.contract.outcomes import Gap, Outcome

FORMAT = 1
PART = " > "
"""In a check's id, what stands between a test and one of its parts."""

Grade = Literal["pass", "fail", "error"]


class Check(Struct, kw_only=True):
    """One test of the conformance suite, or one part of a test."""

    outcome: Outcome
    clauses: list[str] = []
    obligations: list[str] = []
    """Those that it judged or, if it failed and can tell, those that were broken."""
    own: bool = False
    """Whether it needs a verb or a flag that only cework's protocol has."""
    lacks: Gap | None = None
    """What the controller does not have. ``seen`` is then told once for all such checks."""
    demand: str = ""
    """What was expected: the first line of the check's docstring."""
    seen: str = ""
    """What happened instead, or why the check did not run."""
    script: list[str] = []
    """A short history that shows the failure."""
    unreached: str = ""
    """The check whose failure kept this one from being reached. This one is then unchecked."""
    trace: str = ""
    known: str = ""
    """Why this failure is accepted."""
    facts: dict[str, str] = {}
    """What the check passed to ``record_property``, such as where its repository is kept."""
    rerun: str = ""
    seconds: float = 0
    worker: str = ""
    """The remote worker that ran it, where any kept repository is."""

    @property
    def is_not_applicable(self) -> bool:
        """A controller need not have cework's own verbs or every route, which decide nothing."""
        return (self.own or self.lacks == "route") and self.outcome == "unsupported"


ChangeKind = Literal["newly failing", "failing in a new way", "newly unsupported", "newly passing"]


class Change(Struct, kw_only=True):
    """How a check differs from the same check at the base. ``checks`` has it as it is now."""

    kind: ChangeKind
    obligations: list[str] = []
    """Those that it newly breaks, or no longer breaks."""
    before: str = ""
    """What was seen at the base, if it failed there."""
    is_repeated: bool = False
    """Whether it was shown again, on both sides. Only a few of many changes are."""
    accepted: str = ""
    """The reason with which this very change has listed the failure as expected."""


class ObligationResult(Struct, kw_only=True):
    """One statement of a clause, judged at each entrance that the controller has."""

    outcome: Outcome
    text: str
    same_as: str = ""
    entrances: dict[str, Outcome] = {}
    checks: int = 0


class ClauseResult(Struct, kw_only=True):
    """One clause, judged by all the checks that name it."""

    outcome: Outcome
    text: str
    core: bool = False
    obligations: dict[str, ObligationResult] = {}
    checks: list[str] = []
    judged_by: list[str] = []
    reason: str = ""


class Probe(Struct):
    """One question that the matrix asked of an agent CLI."""

    outcome: Literal["pass", "fail", "error", "not-run"]
    evidence: str = ""


class RouteResult(Struct, kw_only=True):
    """Whether a route may be trusted with a unit."""

    decision: Literal["enabled", "unavailable"]
    reason: str = ""
    facts: dict[str, str] = {}
    """CLI version, tier, recipients, enforced restrictions."""
    probes: dict[str, Probe] = {}


class Score(Struct):
    """Passes out of trials, with a 95% interval."""

    passed: int
    trials: int
    low: float
    high: float

    @classmethod
    def of(cls, passes: Iterable[bool]) -> Score:
        """Count, and take Wilson's interval, which stays honest at 0 of n and n of n."""
        results = list(passes)
        k, n, z = sum(results), len(results), 1.96
        if not n:
            return cls(0, 0, 0, 1)
        centre = (k + z * z / 2) / (n + z * z)
        spread = z * math.sqrt(k * (n - k) / n + z * z / 4) / (n + z * z)
        return cls(k, n, round(abs(centre - spread), 4), round(centre + spread, 4))


class TrialResult(Struct, kw_only=True):
    """One answer to an eval fixture."""

    arm: str
    """Who answered with what: a key of the fixture's ``scores``."""
    outcome: Grade
    label: str = ""
    failed: list[str] = []
    """Each criterion that the answer broke, or the error."""
    observation: str = ""
    """Change, Verify or Consider."""
    answer: str = ""


class FixtureResult(Struct, kw_only=True):
    """One eval fixture, over all its trials."""

    outcome: Grade
    title: str = ""
    scores: dict[str, Score] = {}
    trials: list[TrialResult] = []
    note: str = ""
    known: str = ""
    """Why this failure is accepted."""
    rerun: str = ""


class Sample(Struct):
    """What a piece of work cost."""

    wall: float
    cpu: float
    peak_mb: float
    processes: int | None


class Timing(Struct, kw_only=True):
    """One arm's cost on one workload."""

    median: Sample
    samples: list[Sample] = []


class Table(Struct):
    """Anything else worth a table."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    effort: str = ""
    """What it counts, if that is the suite's own work and no finding. Only the page shows it."""


class Side(Struct):
    """One of the controllers in a comparison."""

    name: str
    clauses: dict[str, ClauseResult]


class Report(Struct, kw_only=True):
    """Everything that one job found. A section that the job does not fill stays empty."""

    format: int = FORMAT
    job: str
    """Of a merged report, its jobs joined by ``+``."""
    contract: Contract | None = None
    verdict: Literal["pass", "partial", "fail"] = "pass"
    subject: dict[str, str] = {}
    """What was tested, and where."""
    problems: list[str] = []
    """Why the run fails. The exit status is 1 exactly when there is one."""
    partial: str = ""
    """Why this is less than the whole job."""
    notes: list[str] = []
    seconds: float = 0
    clauses: dict[str, ClauseResult] = {}
    checks: dict[str, Check] = {}
    changes: dict[str, Change] | None = None
    """By check, what differs from the base. None if there was no base to compare with."""
    level: int | None = None
    """The last level that the run shows to be met, which may be 0. None if it cannot tell."""
    used: dict[str, list[str]] = {}
    """The flags and the refusal codes that the checks saw, by verb."""
    routes: dict[str, RouteResult] = {}
    fixtures: dict[str, FixtureResult] = {}
    groups: dict[str, dict[str, Score]] = {}
    """Eval scores by coverage group, then by arm."""
    bench: dict[str, dict[str, Timing]] = {}
    """Costs by workload, then by arm."""
    sides: list[Side] = []
    tables: list[Table] = []

    @property
    def jobs(self) -> list[str]:
        return self.job.split("+")

    def conclude(self) -> int:
        """Set the verdict from what was found, and return the exit status."""
        if self.problems:
            self.verdict = "fail"
            return 1
        self.verdict = "partial" if self.partial else "pass"
        return 0


class _Stored(Struct):
    format: int


def load(path: Path) -> Report:
    """Read a ``report.json``, or the one in a report directory."""
    try:
        data = (path / "report.json" if path.is_dir() else path).read_bytes()
        data = data.removeprefix(codecs.BOM_UTF8)
        if (found := msgspec.json.decode(data, type=_Stored).format) > FORMAT:
            raise pytest.UsageError(f"{path} has format {found}; upgrade cework to read it")
        return msgspec.json.decode(data, type=Report)
    except (OSError, msgspec.DecodeError) as error:
        raise pytest.UsageError(f"cannot read the report {path}: {error}") from None
