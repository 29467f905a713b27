"""``integrate``, ``verify-run`` and ``receipt``: commits, and the evidence for them."""

from __future__ import annotations

from msgspec import structs

from cework.foldin import checks, completion, integration
from cework.protocol import replies, requests
from cework.run import discovery
from cework.schedule import envelope, notices, standing


def integrate(request: requests.Integrate) -> replies.UnitCommitted:
    with discovery.editing(discovery.load(request.run_id)) as run:
        was_done = integration.integrate(run, request)
    unit = run.unit(request.unit_id)
    evidence = {}
    if unit.verification and not unit.claim:
        evidence = structs.asdict(checks.evidence(unit.verification))
    return replies.UnitCommitted(
        unit_id=unit.unit_id,
        canonical_commit=unit.commit,
        rescued=run.manifest.rescued,
        resumed=was_done,
        notices=notices.of_run(run),
        next=standing.next_step(run),
        **evidence,
    )


def verify_run(request: requests.VerifyRun) -> replies.RunVerified:
    with discovery.editing(discovery.load(request.run_id)) as run:
        verification = completion.verify_run(run, request)
    return replies.RunVerified(
        **structs.asdict(checks.evidence(verification)),
        run_id=run.id,
        canonical_head=verification.head,
        notices=notices.of_run(run),
    )


def receipt(request: requests.ShowReceipt) -> replies.Envelope:
    return envelope.envelope(discovery.load(request.run_id))
