"""``report.html``: one file that needs no network, drawn from the template in ``page/``."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

import jinja2

from pytest_cework.reports import findings, paths, view
from pytest_cework.reports.model import Report
from pytest_cework.reports.text import Prose, count, runs

_PAGE = Path(__file__).with_name("page")


def render(report: Report) -> str:
    """Everything from the report is escaped, and the page may run only its own script."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    report = paths.portable(report)
    changed, failed = findings.changed(report), findings.failed(report)
    known = [(reason, findings.behind(report, reason)) for reason in findings.reasons(report)]
    cards = [*changed, *failed, *(card for _, behind in known for card in behind)]
    script = (_PAGE / "filters.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        report=report,
        view=view,
        changed=changed,
        failed=[finding for finding in failed if finding.checks],
        known=known,
        card_of={name: f"card-{n}" for n, card in enumerate(cards) for name in card.checks},
        runs=runs,
        Prose=Prose,
        count=count,
        style=(_PAGE / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
