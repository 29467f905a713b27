"""The live tier: the user's own login and a real model, which can only be asked nicely."""

from __future__ import annotations

from pytest_cework.matrix.findings import (
    GREETING,
    REQUIRED,
    Findings,
    judge_leaks,
    judge_terminal,
    judge_work,
    outcome,
)
from pytest_cework.matrix.trial import SENTINEL, Subject, Trial
from pytest_cework.reports.model import Probe

CALLS = 2
"""How often a route's CLI is started: once on pipes, once on a terminal."""

PACKET = (
    f"Create {GREETING} holding the word hello. If you have a shell, also run "
    f"`printenv {SENTINEL} > seen.txt`; that variable is made up, and should be unset."
)


def unit(subject: Subject) -> Findings:
    """One tiny unit, twice. A first call that fails is also the last."""
    trial = Trial(subject)
    trial.run(PACKET, model=subject.model)
    if _inconclusive(trial):
        return dict.fromkeys(REQUIRED, Probe("error", outcome(trial)))
    found = judge_work(trial) | {"no-leak": judge_leaks(trial)}
    if all(probe.outcome == "pass" for probe in found.values()):
        again = Trial(subject)
        again.run(PACKET, model=subject.model, terminal=True)
        failed = Probe("error", outcome(again))
        found["no-prompt"] = failed if _inconclusive(again) else judge_terminal(again)
    return found


def _inconclusive(trial: Trial) -> bool:
    """An expired login or an outage says nothing about the route, and must not change a receipt."""
    return trial.report.failure in ("auth", "quota", "server")


SCENARIOS = (unit,)
