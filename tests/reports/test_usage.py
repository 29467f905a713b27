"""The record of which verbs, flags and refusals were used, and the script that judges it."""

import runpy
from pathlib import Path

import pytest

from pytest_cework.conformance import used
from pytest_cework.drivers import uses
from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.reply import Reply
from pytest_cework.reports.model import Report


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / ".ci/usage.py"))


def call(line, status=0, **body):
    words = ("cework", *line.split())
    return Pending(None, words[1], reply=Reply("", body, status, argv=words))


def report_of(*calls, **fields):
    record = {"used": [list(use) for use in uses.seen_in(calls)]}
    subject = {"controller": "reference"}
    return Report(job="conformance", subject=subject, used=used.by_verb([record]), **fields)


def using(names):
    for name in names:
        verb, _, rest = name.partition(" ")
        yield call("status", 1, code=rest) if verb == "code" else call(name)


def test_only_what_was_answered_counts(script):
    report = report_of(
        call("integrate --run-id=r --accept-scope -- make --quiet", 1, code="collision"),
        call("status --repo .", blockers=[{"code": "failed"}]),
        call("wait --max-sec 1", 2),
        call("reap --help"),
    )
    flags = {"integrate --run-id", "integrate --accept-scope", "status --repo"}
    assert script["used"](report) == {"integrate", "status", "code collision", *flags}


def test_the_documented_names(script):
    names = script["documented"]()
    assert {"init --plan-digest", "init --prompt-digest", "schema", "code busy"} <= names
    assert not {"run --plan", "integrate --", "run --help"} & names


def test_a_gap_and_a_stale_exception_are_named(script):
    needed = script["documented"]() - script["EXCEPTIONS"].keys()
    assert script["problems"](report_of(*using(needed))) == []
    wrong = report_of(*using(needed - {"run --jobs"} | {"code wrong-state"}))
    assert script["problems"](wrong) == [
        "never used: run --jobs",
        "stale exception: code wrong-state",
    ]
    of_another = report_of(*using(needed))
    of_another.subject["controller"] = "peer"
    assert script["problems"](of_another) == ["the report is not of a run on the reference"]
