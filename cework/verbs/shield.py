"""``cework shield``: a ``next`` may be pasted long after it was printed, so it looks again (S9)."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from cework.protocol import replies, requests
from cework.protocol.errors import Blocked
from cework.repo import aside, dotenv
from cework.repo.checkout import Checkout, locate


def shield(request: requests.Shield, tell: Callable[[str], None]) -> replies.Shielded:
    checkout = Checkout(locate(Path(request.repo)))
    dotenv.learn_secrets(checkout.top, checkout.common_dir)
    plan = os.fsencode(request.plan) if request.plan else None
    steps = aside.shielding(checkout.git, checkout.git.status(), plan=plan).steps
    for step in steps:
        if subprocess.run(["sh", "-c", step.command], check=False).returncode:
            raise Blocked("dirty-checkout", f"this failed, so stash nothing: {step.command}")
        tell(f"cework: this {step.effect}")
    return replies.Shielded([step.effect for step in steps])
