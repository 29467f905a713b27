"""``cework-check merge``: the reports of several jobs as one."""

from __future__ import annotations

from pathlib import Path

from pytest_cework import usage
from pytest_cework.reports import merging, model, publish


def main(argv: list[str]) -> int:
    """Merge stored reports. The result fails if any of them does."""
    parser = usage.parser("merge")
    add = parser.add_argument
    add("reports", type=Path, nargs="+", metavar="REPORT", help="a report.json, or its directory")
    add("--report", type=Path, metavar="DIR", help="write the report files there")
    args = parser.parse_args(argv)
    return publish.publish(merging.merge([model.load(path) for path in args.reports]), args.report)
