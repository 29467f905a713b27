"""What is meant for pasting names no folder of this machine."""

import sys
import tempfile

import msgspec
import pytest

from pytest_cework.reports import model, paths, publish
from pytest_cework.reports.model import Change, Check, Report
from pytest_cework.reports.text import throughout

CHECKOUT = "/srv/jo smith/acme"
LAB = "/scratch/jo smith/pytest-of-jo/pytest-1/cework0/lab-a1b2_c3d"
RERUN = f"cework-check conformance '--checkout={CHECKOUT}' --check 'test_a.py::test_id[/a/b/c]'"


@pytest.fixture
def report(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/Users/jo smith")
    monkeypatch.setattr(tempfile, "tempdir", "/var/folders/jo/T")
    monkeypatch.setattr(sys, "executable", "/Users/jo smith/venv/bin/python3")
    failure = Check(outcome="fail", clauses=["R38"], facts={"kept at": LAB}, rerun=RERUN)
    return Report(job="conformance", checks={"test_a.py::test_it": failure})


@pytest.mark.parametrize(
    ("text", "pasted"),
    [
        (f"in {LAB}/repo/a.txt, and {LAB}.", "in <lab>/repo/a.txt, and <lab>."),
        ("/elsewhere/jo/failed-2aq18h8e/runs", "<lab>/runs"),
        ("'...f-jo/pytest-1/lab-a1b2_c3d/repo'", "'<lab>/repo'"),
        (f"`/Users/jo smith/venv/bin/python3 {CHECKOUT}/ctl.py x`", "`python3 ./ctl.py x`"),
        (f"{CHECKOUT} is dirty", ". is dirty"),
        ("HOME=/Users/jo smith, /Users/jo smith/.codex/auth.json", "HOME=..., .../auth.json"),
        ("PATH=/home/jo:/opt/jo/tools/bin:/usr/bin/x", "PATH=...:.../bin:/usr/bin/x"),
        ('File "/var/folders/jo/T/base/ctl.py", line 3', 'File ".../ctl.py", line 3'),
        ("/var/folders/jo/T/pytest-of-jo /home/x/y/jo-sm...>", "... ...>"),
        (
            r"'a\n/home/jo/b/c' file:///home/jo/b/c -I/home/jo/b/c",
            r"'a\n.../c' file://.../c -I.../c",
        ),
        ("/home/jo/lib/site-packages/yaml/a.py", "yaml/a.py"),
        ("../../jo/pytest_cework/lab.py:3: in open", "pytest_cework/lab.py:3: in open"),
        ("../../jo/lib/contextlib.py:3: in x", "contextlib.py:3: in x"),
        (f"broken\nkept at {LAB}", "broken"),
    ],
)
def test_a_local_path_is_hidden(report, text, pasted):
    assert paths.Places(report).hide(text) == pasted


@pytest.mark.parametrize(
    "text",
    [
        "https://a.test/b/c/d",
        "src/a/b.py",
        "../x/y",
        "/ce-work",
        "2>/dev/null",
        "3/4 </a>",
        "*/a/b",
    ],
)
def test_other_text_is_left_alone(report, text):
    assert paths.Places(report).hide(text) == text


@pytest.mark.parametrize(
    ("command", "pasted"),
    [
        (RERUN, "cework-check conformance --checkout=. --check 'test_a.py::test_id[/a/b/c]'"),
        ("x --checkout=../acme", "x --checkout=."),
        ("x --checkout=.. --controller-cmd=./ctl", "x --checkout=.. --controller-cmd=./ctl"),
        (f"x '--controller-cmd=node {CHECKOUT}/a.js'", "x '--controller-cmd=node ./a.js'"),
    ],
)
def test_a_command_works_from_the_reader_s_checkout(report, command, pasted):
    assert paths.Places(report).command(command) == pasted


def test_no_field_carries_a_path_into_a_file_for_pasting(report, sample, markup, tmp_path, capsys):
    local = f"{LAB}/repo {CHECKOUT}/ctl /Users/jo smith/x /var/folders/jo/T/y {tmp_path}/z"
    plain = throughout(msgspec.to_builtins(sample), lambda text: text.replace(markup, local))
    sample = msgspec.convert(plain, Report)
    sample.checks |= report.checks
    sample.changes = {"test_a.py::test_it": Change(kind="failing in a new way", before=local)}
    sample.checks["test_b.py::test_leaks"].script = [local]
    sample.problems.append(local)
    for check in sample.checks.values():
        check.rerun = RERUN
    publish.publish(sample, tmp_path / "out")
    for name in ("report.md", "report.html", "junit.xml", "annotations.txt"):
        text = (tmp_path / "out" / name).read_text()
        assert "./ctl" in text
        assert [word for word in ("smith", "/jo", "-jo", str(tmp_path)) if word in text] == [], name
    assert LAB in capsys.readouterr().out
    assert model.load(tmp_path / "out").checks["test_a.py::test_it"].facts == {"kept at": LAB}
