"""A planted secret is found wherever it goes, and in each disguise."""

import base64
import json

import pytest

from pytest_cework import Script
from pytest_cework.conformance import awkward

FORMS = {
    "plain": lambda raw: b"key=" + raw,
    "split": lambda raw: b'{"a": "%s"}\n{"a": "%s"}' % (raw[:20], raw[20:]),
    "split by a line": lambda raw: raw[:7] + b"\r\n" + raw[7:],
    "base64": base64.b64encode,
    "base64 at offset 1": lambda raw: base64.b64encode(b":" + raw + b"!"),
    "base64 wrapped": lambda raw: base64.encodebytes(b"x" * 50 + raw),
}


@pytest.mark.parametrize("form", FORMS)
def test_in_a_file(cework_sandbox, cework_sentinels, form):
    secret = cework_sentinels.plant()
    (log := cework_sandbox.home / "log").write_bytes(FORMS[form](secret.encode()))
    assert cework_sentinels.find() == [f"{form.split()[0]} in {log}"]


def test_in_an_unreachable_object(cework_repo, cework_sentinels):
    cework_repo.git_bytes("hash-object", "-w", "--stdin", stdin=cework_sentinels.plant().encode())
    with pytest.raises(AssertionError, match="plain in Git object"):
        cework_sentinels.assert_absent()


def test_in_an_agent(cework_sandbox, cework_sentinels):
    cework_sandbox.run(["grok", "-p", cework_sentinels.plant()])
    places = ("argv", "environment", "prompt")
    assert cework_sentinels.find() == [f"plain in the {place} of grok" for place in places]


def test_in_a_live_process(cework_sandbox, cework_agents, cework_sentinels):
    gate, secret = cework_sandbox.gate(), cework_sentinels.plant()
    cework_sandbox.spawn([*cework_agents.program(Script().wait(gate)), secret])
    pid = gate.wait()
    assert cework_sentinels.find() == [f"plain in the argv of process {pid}"]


def test_the_harness_is_no_leak(cework_repo, cework_agents, cework_sentinels):
    cework_agents.script(Script().say(cework_sentinels.plant(declare=True)))
    assert cework_sentinels.find() == []


def test_only_one_of_several(cework_repo, cework_sentinels):
    kept, leaked = cework_sentinels.plant(None), cework_sentinels.plant(None)
    cework_repo.write("notes", leaked)
    assert not cework_sentinels.find(only=kept)
    assert cework_sentinels.find(only=leaked)


def test_a_search_for_nothing_is_an_error(cework_sentinels):
    with pytest.raises(ValueError, match="no secret has been planted"):
        cework_sentinels.assert_absent()


@pytest.mark.parametrize("name", awkward.BANS)
def test_each_ban_is_reported_once_where_it_is_broken(cework_labs, name):
    watch, stray = (
        awkward.Watch(),
        json.dumps(awkward.awkward_secret(awkward.BANS[name].markers[0])),
    )
    labs = cework_labs.furnished(awkward.furnish, watch.search)
    with labs.open() as lab:
        lab.sandbox.run(["env", "-u", "DEPLOY_TOKEN", "-u", "DATABASE_URL", "codex", "exec", "hi"])
    assert watch.unreported == []
    for _ in range(2):
        with labs.open() as lab:
            lab.sandbox.run(["codex", "exec", stray])
            lab.controller.execute(["echo", stray], cwd=lab.sandbox.root).result()
            lab.sandbox.runs.mkdir()
            (lab.sandbox.runs / "log").write_text(stray)
    assert [part.check_id for part in watch.unreported].count(f"{awkward.CHECK} > {name}") == 1


def test_a_users_lab_has_plain_defaults(cework_labs):
    cework_labs.furnished(awkward.furnish, print)
    with cework_labs.open() as lab:
        assert lab.controller.run().unit().message == "Implement U1"
        assert "CE_WORK_REDACT_FILE" not in lab.sandbox.env
