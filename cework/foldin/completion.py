"""The plan-wide check, without which no run is complete (R32)."""

from __future__ import annotations

from cework.foldin import checks, history
from cework.foldin.reconcile import integration_lock
from cework.foldin.transaction import transaction
from cework.protocol import requests
from cework.protocol.errors import Refusal
from cework.protocol.records import Verification
from cework.protocol.text import listing
from cework.run.runs import Run
from cework.system import secrets


def verify_run(run: Run, request: requests.VerifyRun) -> Verification:
    """Run the check on a checkout that holds every unit."""
    manifest, checkout = run.manifest, run.checkout
    if not request.check:
        raise Refusal("bad-input", "verify-run needs a check after `--`")
    check = checks.typed_here(checkout, request.check, request.verification_summary)
    again = check.from_its_directory(checkout, secrets.redact_text(request.command()))
    with integration_lock(run):
        unfinished = manifest.unfinished_units()
        if unfinished or not (manifest.units or manifest.done_elsewhere):
            reason = f"units are not committed yet: {listing(unfinished) or 'any'}"
            raise Refusal("units-unfinished", reason, run.status_command)
        status = checkout.require_clean(manifest.byproducts, again)
        history.require_commits(run, status.head)
        with transaction(run, status, None, again) as change:
            manifest.verified = False
            run.save()
            change.begin(status.head)
            checks.verify(change, check)
            manifest.verified = True
    return manifest.verifications[-1]
