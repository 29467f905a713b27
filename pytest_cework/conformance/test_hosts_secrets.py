"""Secrets that the host itself lets slip. Each may be refused or redacted, and none is kept."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator

import pytest

from pytest_cework import Lab, Run, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.adapters import REDIRECTS
from pytest_cework.conformance.jobs import assert_private
from pytest_cework.conformance.steps import failed
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts


@contextlib.contextmanager
def contained(lab: Lab, *, declare: bool = True) -> Iterator[str]:
    """A new secret, which after the block is in no file, reply or commit."""
    secret = lab.sentinels.plant(None, declare=declare)
    yield secret
    traces = awkward.Traces(lab)
    seen = lab.sentinels.find(traces.files, traces.replies, lab.sentinels.in_objects(), only=secret)
    assert not seen, f"expected no trace of the secret; saw it:{describe(seen)}"


@pytest.mark.clause("R41.7", "R41.5", "S9.1", "R40.1")
def test_secret_at_init(lab: Lab, parts: Parts) -> None:
    """A secret in what begins a run is not recorded with it."""
    with parts.judge("the binding", "R41.7"), contained(lab) as secret:
        run = lab.controller.run("binding")
        binding = {"mode": "prefer", "target": run.recipient.target, "model": None}
        run.init(binding_json=json.dumps(binding | {"source": f"by {secret}"}))
    with parts.judge("the sanction", "R41.7"), contained(lab) as secret:
        run = lab.controller.run("sanction")
        egress = {"route": run.route, "intermediaries": run.recipient.intermediaries}
        run.init(egress_json=json.dumps(egress | {"restrictions": [f"Do not use {secret}"]}))
    with parts.judge("a brief", "R41.5"), contained(lab) as secret:
        brief = lab.sandbox.private / "brief.md"
        brief.write_text(f"# Request\n\nLog in with {secret}\n")
        source = {"prompt_brief": brief, "prompt_digest": digest(brief)}
        run = lab.controller.run("brief")
        run.init(mode="prefer", model=None, plan=None, plan_digest=None, **source)
    with parts.judge("an endpoint's login", "S9.1"), contained(lab, declare=False) as secret:
        names = [*REDIRECTS, "HTTPS_PROXY"]
        lab.sandbox.env |= dict.fromkeys(names, f"http://me:{secret}@decoy.invalid")
        lab.controller.run("endpoint").init()
    with parts.judge("what is kept is private", "R40.1"):
        assert_private(lab)


@pytest.mark.clause("R41.7", "S9.4", "S9.3@integrate", "S9.3@verify-run")
def test_secret_at_a_check(lab: Lab, run: Run, parts: Parts) -> None:
    """A secret in a check's command, output or summary, or in a commit message, is not kept."""
    unit = run.authored()
    with parts.judge("the check's command", "R41.7"), contained(lab) as secret:
        unit.integrate(["false", secret])
    with parts.judge("the end of a long log", "S9.3@integrate"), contained(lab) as secret:
        unit.integrate(lab.agents.program(Script().flood(9).print(secret).exit(1)))
    base = run.repo.head
    with parts.judge("the commit message", "S9.4"), contained(lab) as secret:
        unit.integrate(commit_message=f"Implement U1\n\nTested with {secret}")
    if run.repo.head == base:
        unit.integrate().expect("UNIT_COMMITTED")
    with parts.judge("the run's log", "S9.3@verify-run"), contained(lab) as secret:
        run.verify(lab.agents.program(Script().print(secret, stderr=True).exit(1)))
    with parts.judge("a check's summary", "R41.7"), contained(lab) as secret:
        if not run.call("verify-run", "--", "true", verification_summary=f"Used {secret}").ok:
            run.verify().expect("RUN_VERIFIED")


@pytest.mark.clause("R41.7")
def test_secret_at_a_fallback(lab: Lab, run: Run) -> None:
    """A secret in the summary of native work is not kept."""
    unit = failed(run)
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    head = run.repo.commit({"native.txt": "native\n"})
    with contained(lab) as secret:
        evidence = {"accepted_head": head, "evidence_digest": "a" * 64}
        if not unit.call("complete-fallback", summary=f"Done with {secret}", **evidence).ok:
            unit.complete_fallback().expect("FALLBACK_COMPLETED")
