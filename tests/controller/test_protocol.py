"""The protocol has one definition, and the flags, the docs and every `next` agree with it."""

import re
import shlex
import subprocess
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import cework
from cework.cli import flags
from cework.protocol import replies, requests, shell
from cework.protocol.codes import Code
from cework.protocol.errors import Refusal
from cework.verbs import schema

DOCS = Path(__file__).parents[2] / "docs"
SOURCE = Path(cework.__file__).parent


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def test_the_docs_explain_each_code_once_and_no_other():
    table = (DOCS / "protocol.md").read_text().partition("## Refusal codes")[2]
    cells = re.findall(r"(?m)^\| (`.*?`) \|", table)
    assert sorted(re.findall("`(.+?)`", " ".join(cells))) == sorted(get_args(Code))


def test_each_code_is_used():
    files = [path for path in SOURCE.rglob("*.py") if path.name != "codes.py"]
    source = "".join(path.read_text() for path in files)
    assert [code for code in get_args(Code) if f'"{code}"' not in source] == []


def test_the_docs_and_the_replies_have_the_same_words():
    kinds = descendants(replies.Reply) | descendants(Refusal) | {Refusal}
    words = {kind.word for kind in kinds if hasattr(kind, "word")}
    text = (DOCS / "protocol.md").read_text() + (DOCS / "running.md").read_text()
    placeholders = {"ARGV", "CHECK", "MESSAGE", "SUMMARY", "TMPDIR", "NO_COLOR", "STRIPE_KEY"}
    placeholders |= {"API_KEY", "CODEX_HOME", "GROK_CONFIG_PATH"}
    named = set(re.findall(r"`((?!CE_)[A-Z][A-Z_]+)`", text))
    assert named - placeholders == words


def test_each_request_has_a_verb_and_each_schema_a_name(capsys):
    assert {verb.request for verb in flags.VERBS.values()} == {
        kind for kind in descendants(requests.Request) if hasattr(kind, "verb")
    }
    assert [flags.parse(["schema", name]).name for name in schema.TYPES] == list(schema.TYPES)


@pytest.mark.parametrize("name", flags.VERBS)
def test_the_flags_are_the_fields_of_the_request(name, capsys):
    with pytest.raises(SystemExit):
        flags.parse([name, "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    declared = {flag.replace("-", "_") for flag in re.findall(r"--([a-z-]+)", usage)}
    request = flags.VERBS[name].request
    fields = {field.name for field in structs.fields(request)} - {"check", *request.positional}
    if name == "run":  # a person is no host
        fields -= {"brief", "carrier", "host", "caller_mode", "on_unavailable"}
        fields -= {"standing_use", "standing_only"}
    assert declared == fields


@pytest.mark.parametrize("name", flags.VERBS)
def test_a_request_spells_the_command_that_makes_it(name):
    request = flags.parse([name, *shlex.split(flags.VERBS[name].example)])
    assert flags.parse(shlex.split(request.command())[1:]) == request


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_word_survives_the_shell_on_one_printable_line(text):
    word = f"{text}-%s\\'\n$HOME"
    line = shell.line("printf", "%s", word)
    assert line.isprintable()
    assert subprocess.check_output(["sh", "-c", line]).decode() == word
