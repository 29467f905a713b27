"""``report.html``: one file that needs no network, drawn from the template in ``page/``."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

import jinja2

from pytest_cework.reports import verdict, view
from pytest_cework.reports.model import Report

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
    script = (_PAGE / "filters.js").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        report=report,
        view=view,
        breaks=verdict.breaks,
        style=(_PAGE / "style.css").read_text(encoding="utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
