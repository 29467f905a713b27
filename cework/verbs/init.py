"""``init``."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from cework.protocol import replies, requests
from cework.protocol.errors import Refusal
from cework.protocol.ids import safe_id
from cework.protocol.records import Binding, Egress, Source
from cework.repo.checkout import Checkout
from cework.run.state import Terms
from cework.schedule import beginning
from cework.system import inputs

T = TypeVar("T")
SOURCE_LIMIT = 4 << 20


def init(request: requests.Init) -> replies.Ready:
    safe_id("run id", request.run_id)
    binding = _decode("--binding-json", request.binding_json, Binding)
    terms = Terms(binding, _decode("--egress-json", request.egress_json, Egress))
    checkout = Checkout.find(Path(request.repo))
    if request.plan:
        path = Path(request.repo, request.plan).resolve()
    else:
        path = Path(request.prompt_brief or "").resolve()
    text = inputs.read(path, SOURCE_LIMIT)
    source = Source("plan" if request.plan else "prompt", str(path), sha256(text).hexdigest())
    if source.digest != request.plan_digest:
        raise Refusal("digest-mismatch", f"the SHA-256 of {path} is {source.digest}")
    run, existed = beginning.begin(request.run_id, checkout, source, terms, text)
    return replies.Ready(
        run_id=run.id,
        revision=run.manifest.revision,
        resumed=existed,
        source_kind=source.kind,
        source_digest=source.digest,
        egress=terms.egress,
        recovery_path=run.manifest.directory,
    )


def _decode(flag: str, text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise Refusal("bad-json", f"{flag}: {error}") from None
