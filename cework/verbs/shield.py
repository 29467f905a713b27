"""``cework shield``: a ``next`` may be pasted long after it was printed, so it looks again (S9)."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from cework.protocol import replies, requests
from cework.protocol.errors import Blocked
from cework.repo import aside, dotenv, operations
from cework.repo.checkout import Checkout, locate


def shield(request: requests.Shield, tell: Callable[[str], None]) -> replies.Shielded:
    checkout = Checkout(locate(Path(request.repo)))
    dotenv.learn_secrets(checkout.top, checkout.common_dir)
    plan = os.fsencode(request.plan) if request.plan else None
    effects = []
    for _ in range(2):  # once a file's edit is shelved, what is staged of it can be seen
        for step in _steps(checkout, plan):
            if subprocess.run(["sh", "-c", step.command], check=False).returncode:
                raise Blocked("dirty-checkout", f"a secret is still exposed: {step.command} failed")
            tell(f"cework: this {step.effect}")
            effects.append(step.effect)
    return replies.Shielded(effects)


def _steps(checkout: Checkout, plan: bytes | None) -> list[aside.Step]:
    status = checkout.git.status()
    if operations.under_way(checkout):
        return operations.shielding(checkout, status)
    return aside.shielding(checkout.git, status, plan=plan).steps
