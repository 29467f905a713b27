"""A new run: recorded, with its sanction, before anything leaves the host (R8, R42)."""

from __future__ import annotations

import msgspec

from cework.protocol.errors import Blocked, Refusal
from cework.protocol.records import Source
from cework.repo import dotenv
from cework.repo.checkout import Checkout
from cework.routing import sanction
from cework.run import discovery, roots
from cework.run.runs import Run
from cework.run.state import Manifest, Terms
from cework.system import private, secrets


def begin(
    run_id: str, checkout: Checkout, source: Source, terms: Terms, text: bytes
) -> tuple[Run, bool]:
    """Record a run and its sanction before any egress. Also says whether it existed already."""
    dotenv.learn_secrets(checkout.top, checkout.common_dir)
    if found := secrets.found_in(msgspec.json.encode(terms)):
        reason = f"the binding or the sanction holds the secret value of {secrets.names(found)}"
        raise Refusal("secret-in-input", reason)
    terms.egress = sanction.completed(terms.binding, terms.egress, checkout.top)
    run = discovery.look_up(run_id, checkout.place)
    if run is None:
        directory = str(roots.writable(checkout.top) / run_id)
        place = checkout.place
        run = Run(
            Manifest(run_id=run_id, directory=directory, place=place, source=source, terms=terms)
        )
    _require_same(run, checkout, source, terms)
    with run.locked():
        _require_same(run, checkout, source, terms)
        existed = run.manifest.revision > 0
        brief = run.directory / "brief.md"
        if source.kind == "prompt":
            run.manifest.source = Source("prompt", str(brief), source.digest)
        run.save()
        if source.kind == "prompt":
            private.write(brief, secrets.redact(text))
    return run, existed


def _require_same(run: Run, checkout: Checkout, source: Source, terms: Terms) -> None:
    known = run.manifest
    egress = msgspec.structs.replace(known.terms.egress, cooperative=terms.egress.cooperative)
    for what, recorded, asked in (
        ("checkout or branch", known.place, checkout.place),
        ("plan or brief", (known.source.kind, known.source.digest), (source.kind, source.digest)),
        ("binding", known.terms.binding, terms.binding),
        ("sanction", egress, terms.egress),
    ):
        if recorded != asked:
            reason = f"run {run.id} exists with another {what}; choose a new run id"
            raise Blocked("run-exists", reason, run.status_command)
