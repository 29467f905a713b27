"""What an attempt came to, in the same words for every CLI."""

from __future__ import annotations

from typing import Literal

import msgspec

Failure = Literal["auth", "quota", "refused", "server", "bad-result", "crashed"]


class Report(msgspec.Struct):
    """The worker's own account. It is evidence only: the change itself is read from Git."""

    status: Literal["completed", "blocked", "scope_expansion", "failed"]
    summary: str
    evidence: list[str] = []
    requested_paths: list[str] = []
    failure: Failure | None = None
    actual_model: str = "unverified"
    model_receipt_status: Literal["verified", "mismatch", "unverified"] = "unverified"
