"""``annotations.txt``: workflow commands, which GitHub shows on a pull request's checks."""

from __future__ import annotations

from pytest_cework.reports import findings, paths, view
from pytest_cework.reports.findings import Finding
from pytest_cework.reports.model import Report
from pytest_cework.reports.text import clip, visible

MOST = 10  # GitHub shows no more errors than this for one step.

_LEVELS = {"pass": "notice", "known-failure": "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_TITLE = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    """One command a line, the changes first. A run with nothing to say gives no line."""
    report = paths.portable(report)
    found = [*findings.changed(report), *findings.failed(report)]
    is_explained = any(finding.tone not in _LEVELS for finding in found[: MOST - 1])
    needs_summary = len(found) > MOST or (bool(report.problems) and not is_explained)
    shown = found[: MOST - 1] if needs_summary else found
    lines = list(map(_finding, shown))
    if needs_summary:
        said = [clip(problem, 5) for problem in report.problems[:10]]
        if rest := len(found) - len(shown):
            said.append(f"The report has {rest} more.")
        level = "error" if report.problems else "notice"
        lines.append(_command(level, view.headline(report), said))
    return "".join(lines)


def _finding(finding: Finding) -> str:
    said = [f"{name}: {text}" for name, text in finding.words]
    said += [f"check: {name}" for name in finding.checks[:1]]
    said += [f"{key}: {text}" for key, text in finding.lines]
    said += [f"  {step}" for step in finding.script]
    if finding.rerun:
        said.append(f"$ {finding.rerun}")
    title = f"{finding.label.capitalize()}: {finding.title}"
    return _command(_LEVELS.get(finding.tone, "error"), title, said)


def _command(level: str, title: str, said: list[str]) -> str:
    message = visible("\n".join(said)).translate(_IN_MESSAGE)
    return f"::{level} title={visible(title).translate(_IN_TITLE)}::{message}\n"
