"""One report in the terminal, in JSON, in Markdown and in JUnit."""

import codecs
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pytest_cework.reports import markdown, model, publish, terminal, view
from pytest_cework.reports.model import Check, Score, Table

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def printed(sample, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert publish.publish(sample, tmp_path) == 1
    return capsys.readouterr().out


def test_a_pipe_gets_plain_text_in_80_columns(printed, markup):
    lines = printed.splitlines()
    assert lines[-2:] == ["2 checks failed.", "Conformance: failed"]
    assert printed.isascii()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]| \n", printed)
    assert r"\x1b[2J\x00\u202e caf\udce9" in printed
    # Only what is there to be copied may be longer, and it is whole.
    assert [line for line in lines if len(line) > 80] == [
        f"  test_a.py::test_fails[{markup}]",
        f"  kept at      /tmp/{markup}",
        f"  rerun        cework-check conformance --check {markup}",
    ]


def test_the_contract_comes_before_our_own_clauses(printed):
    assert re.findall(r"^(?:FAIL [RS]|Contract$|Safety$).*", printed, re.MULTILINE) == [
        "FAIL R38 AE17",
        "FAIL S7",
        "Contract",
        "Safety",
    ]
    assert re.search(r"S1-S12 +k\.s\.\. \.F\.\.\. \.\.\n", printed)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color(sample, monkeypatch, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    shown = terminal.render(publish.inert(sample), colour=True)
    assert bool(re.search(r"\x1b\[(\d+;)*3\dm", shown)) is coloured


def test_json_has_the_promised_keys(printed, tmp_path):
    stored = json.loads((tmp_path / "report.json").read_bytes())
    assert (stored["format"], stored["verdict"]) == (1, "fail")
    assert stored["clauses"]["R38"]["outcome"] == "fail"
    assert stored["routes"]["cursor"]["decision"] == "unavailable"
    assert stored["fixtures"]["E1"]["outcome"] == "pass"


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_a_report_of_format_1_still_opens(tmp_path, mark):
    stored = Path(__file__).with_name("report-format-1.json").read_bytes()
    (tmp_path / "report.json").write_bytes(mark + stored.replace(b"\n", b"\r\n"))
    report = model.load(tmp_path)
    assert report.clauses["R38"].checks == list(report.checks)
    assert report.bench["small"]["reference"].median.processes == 39
    assert report.fixtures["E1"].scores["skill"].trials == 1


def test_markdown_shows_text_as_text(printed, tmp_path, markup):
    tokens = GITHUB.parse((tmp_path / "report.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    folds = [token.content.strip() for token in tokens if token.type == "html_block"]
    assert all(re.fullmatch(r"<details><summary>[\w :]+</summary>|</details>", f) for f in folds)
    bold = [inline[n + 1].content for n, each in enumerate(inline) if each.type == "strong_open"]
    assert bold == ["R38 (core)", "AE17 (core)", "S7"]
    assert markup in [child.content.replace("\u200b", "") for child in inline]
    fences = [token.content for token in tokens if token.type == "fence"]
    assert len(fences) == 4  # One for each failure, and one command.
    assert f"seen {markup} ``` # " in " ".join(fences[0].split())


@pytest.mark.parametrize("text", ["@someone", "#12", "GH-12", "https://a.test", "www.a.test"])
def test_markdown_notifies_and_links_nobody(text):
    shown = GITHUB.renderInline(markdown.escape(text))
    assert text not in shown
    assert shown.replace("\u200b", "") == text


def test_the_worst_run_fits_a_comment(sample):
    seen = ("x" * 900 + "\n") * 50
    sample.clauses = {}
    sample.checks = {
        f"test_a.py::test_{n}": Check(outcome="fail", clauses=["R38"], seen=f"{n}\n{seen}")
        for n in range(2000)
    }
    sample.tables.append(Table("Long", ["a"], [["b" * 100]] * 2000))
    sample.conclude()
    text = markdown.render(sample)
    assert len(text) < 65_536
    assert text.startswith("## Conformance: failed")
    assert "and 1976 more" in text
    assert re.search(r"\n\d+ more did not fit; report.html has them all.\n$", text)


def test_junit_never_shows_a_skip_as_a_pass(printed, tmp_path, markup):
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    endings = {
        (case.get("classname"), case.get("name")): [child.tag for child in case]
        for case in root.iter("testcase")
    }
    assert endings == {
        ("contract", "test_a.py::test_passes"): [],
        ("contract", f"test_a.py::test_fails[{markup}]"): ["failure"],
        ("safety", "test_b.py::test_leaks"): ["failure"],
        ("safety", "test_b.py::test_known"): ["skipped"],
        ("safety", "test_b.py::test_lfs"): ["skipped"],
        ("routes", "codex"): [],
        ("routes", "cursor"): ["skipped"],
        ("evals", "E1"): [],
        ("evals", markup): ["failure"],
        ("verdict", "conformance"): ["failure"],
    }
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["10", "4", "3"]


@pytest.mark.parametrize(
    ("passed", "trials", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_intervals(passed, trials, low, high):
    assert Score.of(n < passed for n in range(trials)) == Score(passed, trials, low, high)


def test_spans():
    assert view.spans(["R9", "R10", "R11", "AE12", "E13", "mine", "E14"]) == (
        "R9-R11 AE12 E13 mine E14"
    )
