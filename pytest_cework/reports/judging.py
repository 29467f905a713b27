"""From the outcomes of checks to those of obligations, and from those to the clauses'."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from pytest_cework.contract import clauses, obligations
from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports.model import Check, ClauseResult, ObligationResult
from pytest_cework.reports.text import count
from pytest_cework.reports.verdict import ORDER, Suite, worst


def judge_clauses(
    checks: dict[str, Check], suite: Suite, *, whole: bool, ran: Collection[str] = ()
) -> dict[str, ClauseResult]:
    """A clause passes only if all its checks ran and passed, which takes the ``whole`` suite.

    ``ran`` adds the tests that were reported as their parts, all of which ran.
    """
    evidence = _Evidence(checks, suite, {*checks, *ran}, whole)
    return {name: _judge_clause(name, evidence) for name in clauses.load()}


class _Evidence:
    """The checks that ran and the tests that did not, by each clause and obligation they name."""

    def __init__(self, checks: dict[str, Check], suite: Suite, ran: set[str], whole: bool) -> None:
        self.whole = whole
        self.checks: dict[str, dict[str, Check]] = defaultdict(dict)
        self.expected: dict[str, set[str]] = defaultdict(set)
        self._ran = ran
        for check_id, check in checks.items():
            for name in (*check.clauses, *check.obligations):
                self.checks[name][check_id] = check
        for check_id, names in suite.expected.items():
            for name in (*obligations.clauses_behind(names), *obligations.spelled_out(names)):
                self.expected[name].add(check_id)

    def outcome(self, name: str) -> Outcome | None:
        """None if only verbs that the controller need not have, and lacks, could show it."""
        checks = self.checks[name].values()
        outcomes = [check.outcome for check in checks if not check.is_not_applicable]
        if self.gap(name) or not checks:
            outcomes.append("unchecked")
        return worst(outcomes) if outcomes else None

    def gap(self, name: str) -> str:
        """Why the checks that ran are not known to be all of them, if they are not."""
        if missing := self.expected[name] - self._ran:
            return f"{len(missing)} of its {count(len(self.expected[name]), 'check')} did not run."
        if self.checks[name] and not self.whole:
            return "It may have other checks, which were not collected."
        if unreached := [check for check in self.checks[name].values() if check.unreached]:
            return f"{len(unreached)} of its checks could not be reached."
        return ""

    def is_named(self, obligation_id: str) -> bool:
        names = obligations.entrances(obligation_id)
        return any(self.checks[name] or self.expected[name] for name in names)


def _judge_obligation(obligation_id: str, evidence: _Evidence) -> ObligationResult:
    obligation, names = obligations.load()[obligation_id], obligations.entrances(obligation_id)
    outcomes = {name: evidence.outcome(name) for name in names}
    return ObligationResult(
        outcome=worst([each for each in outcomes.values() if each] or ["unsupported"]),
        text=obligation.text,
        same_as=obligation.same_as,
        entrances={
            name.partition("@")[2]: outcome or "unsupported"
            for name, outcome in outcomes.items()
            if obligation.at
        },
        checks=len({check_id for name in names for check_id in evidence.checks[name]}),
    )


def _judge_clause(clause_id: str, evidence: _Evidence) -> ClauseResult:
    clause, checks = clauses.load()[clause_id], evidence.checks[clause_id]
    result = ClauseResult(
        outcome=evidence.outcome(clause_id) or "unsupported",
        text=clause.text,
        core=clause.core,
        checks=sorted(checks, key=lambda name: ORDER.index(checks[name].outcome)),
        judged_by=clause.judged_by,
        reason=evidence.gap(clause_id) or clause.reason,
    )
    own = obligations.of_clause(clause_id)
    if any(map(evidence.is_named, own)):
        result.obligations = {name: _judge_obligation(name, evidence) for name in own}
    if result.outcome == "pass":
        _require_every_obligation(result, clause)
    has_no_check = not checks and not evidence.expected[clause_id]
    if clause.judged_by and (has_no_check or result.outcome in ("pass", "unsupported")):
        # Its checks can refute it, but only a model or a real CLI can show that it holds.
        result.outcome = "judged-elsewhere"
    return result


def _require_every_obligation(result: ClauseResult, clause: clauses.Clause) -> None:
    left = {
        name: each.outcome for name, each in result.obligations.items() if each.outcome != "pass"
    }
    if not left:
        return
    if set(left.values()) == {"unsupported"} and clause.host_evals:
        result.outcome, result.judged_by = "judged-elsewhere", clause.host_evals
        result.reason = f"The rest passes, and the controller leaves {', '.join(left)} to its host."
    else:
        result.outcome, result.reason = "unchecked", f"Nothing exercised {', '.join(left)}."
