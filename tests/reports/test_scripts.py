"""A failing check comes with the calls that led to it."""

from types import SimpleNamespace

import pytest

from pytest_cework.drivers import scripts
from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.reply import Reply

BINDING = '{"mode": "require", "target": "grok", "model": null, "source": "a person"}'


def call(verb, *words, answer=("OK", 0)):
    reply = answer and Reply(answer[0], {}, answer[1])
    argv = ["/venv/bin/python3", "/acme/ctl.py", *filter(None, [verb]), *words]
    return Pending(SimpleNamespace(argv=argv), verb, reply=reply)


@pytest.mark.parametrize(
    ("pending", "line"),
    [
        (
            call("init", "--repo", "/lab/repo", "--binding-json", BINDING),
            "init (require grok) -> OK",
        ),
        (call("status", "--run-id", "run-1", "--unit-id", "U1"), "status U1 -> OK"),
        (call("status", "--run-id=-2", answer=("NO", 1)), "status --run-id -2 -> NO (exit 1)"),
        (
            call("cleanup", "--abandon", "--expect", "ab" * 20),
            "cleanup --abandon --expect ... -> OK",
        ),
        (call("run", "/lab/plan.md", "--use", "codex"), "run ... --use codex -> OK"),
        (call("integrate", "--", "true", answer=("", -9)), "integrate -> killed by signal 9"),
        (call("integrate", "--", "sh", "-c", "rm a/b"), "integrate -- sh -c 'rm a/b' -> OK"),
        (call("integrate", "--", "/bin/sh", "-c", ": >/lab/x"), "integrate -- sh ... -> OK"),
        (call("wait", answer=None), "wait -> no answer"),
        (call("", "start", "--job", answer=("job-7", 0)), "ctl.py start -> exit 0"),
    ],
)
def test_a_call(pending, line):
    assert scripts.of([pending]) == [line]


def test_only_the_last_dozen_count_and_polling_is_one():
    history = [call("status", "--unit-id", f"U{n}") for n in range(20)]
    script = scripts.of([*history, *[call("wait")] * 30, call("wait", "--help")])
    assert script[:2] == ["# earlier calls left out", "status U9 -> OK"]
    assert script[12:] == ["wait -> OK"]


def test_a_test_a_part_and_a_closed_lab_each_have_their_own(toy):
    toy.write("""
        @pytest.fixture(scope="session")
        def cework_driver():
            from pytest_cework import Driver
            return Driver("echo", ["sh", "-c", "echo DONE", "sh"])

        @clause("R2")
        def test_whole(cework_lab):
            cework_lab.controller.call("first").expect("READY")

        @clause("R2")
        def test_parts(cework_lab, parts):
            with parts.judge("early", "R2"):
                cework_lab.controller.call("second").expect("READY")
            with parts.judge("sound", "R2"):
                cework_lab.controller.call("third")

        @clause("R2")
        def test_closed(cework_labs):
            with cework_labs.open() as lab:
                lab.controller.call("fourth").expect("READY")

        @clause("R2")
        def test_no_lab():
            assert False
    """)
    report = toy.run("-p", "pytest_cework.plugin")
    assert {name.partition("_toy.py::")[2]: c.script for name, c in report.checks.items()} == {
        "test_whole": ["first -> DONE"],
        "test_parts > early": ["second -> DONE"],
        "test_parts > sound": [],
        "test_closed": ["fourth -> DONE"],
        "test_no_lab": [],
    }
    assert report.contract.commit in (toy.directory / "report.md").read_text()
