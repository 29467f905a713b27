"""The adapters' shared machinery: from events to a report, and from a receipt to a route."""

import codecs
import fnmatch
import json
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import capability
from cework.routes.reader import Result, same_model
from cework.routes.route import SCHEMA
from pytest_cework.data import FIXTURES
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.model_server import DONE

ROUTE = {"codex": "codex", "claude": "claude", "grok": "grok-cli"}
# The recorded successes answer to another schema, so none is a result of ours.
FAILURES = {
    "auth-failure": "auth",
    "no-auth": "auth",
    "rate-limit": "quota",
    "declined": "refused",
    "server-error": "server",
    "refused": "server",
    "grok-tool-denied": "refused",
    "grok-server-error": "bad-result",
    "codex-refused": "bad-result",
}


def report(route, *events, model=None, exit_code=0):
    reader = routes.load(route).reader(model)
    for event in events:
        reader.feed(event if isinstance(event, bytes) else json.dumps(event).encode())
    return reader.report(exit_code)


def answered(text, *more, **options):
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
    return report("codex", message, {"type": "turn.completed"}, *more, **options)


@pytest.mark.parametrize("path", sorted((FIXTURES / "streams").iterdir()), ids=lambda p: p.stem)
def test_a_recording_is_classified_even_at_exit_zero(path):
    cli, _, kind = path.stem.partition("-")
    found = report(ROUTE[cli], *path.read_bytes().splitlines())
    assert found.failure == FAILURES.get(path.stem, FAILURES.get(kind, "bad-result"))


RESULT = json.dumps(DONE.value)


@pytest.mark.parametrize(
    "text",
    [
        RESULT,
        f"Finished.\n```json\n{json.dumps(DONE.value, indent=2)}\n```\nAnything else?",
        f"Not {RESULT.replace('completed', 'blocked')} but {RESULT}",
        json.dumps(DONE.value | {"summary": 'It prints {"summary": 1}.'}),
    ],
)
def test_the_last_result_in_an_answer_counts(text):
    assert answered(text).status == "completed"


@pytest.mark.parametrize(
    "change",
    [
        {"terminal_status": "done"},
        {"terminal_status": "scope_expansion"},
        {"scope_expansion": {"requested_paths": ["a"], "reason": "b"}},
        {"evidence": "tests pass"},
        {"summary": "\ud800"},
        {"push": True},
    ],
)
def test_a_result_outside_the_schema_is_a_failure(change):
    assert answered(json.dumps(DONE.value | change)).failure == "bad-result"


def test_the_schema_that_is_sent_is_the_one_that_is_checked():
    assert json.loads(SCHEMA.read_text())["required"] == list(Result.__struct_fields__)


def test_a_result_does_not_outweigh_a_failure():
    failed = {"type": "turn.failed", "error": {"message": "see https://x.example/401/quota"}}
    assert answered(RESULT, failed).failure == "server"
    assert answered(RESULT, exit_code=3).failure == "crashed"


@pytest.mark.parametrize(
    ("requested", "served", "same"),
    [
        ("opus", "claude-opus-5-6", True),
        ("opus", "claude-haiku-5", False),
        ("claude-opus-5", "claude-opus-5-20261101", True),
        ("claude-opus-5", "claude-opus-5-6", False),
        ("gpt-5.5", "gpt-5.5-2026-11-01", True),
        ("gpt-5.5", "gpt-5.5-mini", False),
        ("grok-4-latest", "grok-4-0709", True),
    ],
)
def test_a_pin_is_met_by_that_model_alone(requested, served, same):
    assert same_model(requested, served) is same


@pytest.mark.parametrize("pin", [None, "opus"])
def test_one_substituted_reply_makes_a_mismatch(pin):
    models = ("claude-opus-5-6", "claude-haiku-5", "claude-opus-5-6")
    found = report(
        "claude", *({"type": "assistant", "message": {"model": m}} for m in models), model=pin
    )
    assert (found.actual_model, found.model_receipt_status) == ("claude-haiku-5", "mismatch")


WORDS = st.sampled_from(
    [
        "type",
        "subtype",
        "item",
        "message",
        "model",
        "result",
        "text",
        "data",
        "error",
        "end",
        "assistant",
        "system",
        "init",
        "is_error",
        "modelUsage",
        "stopReason",
        "structured_output",
        "item.completed",
        "turn.failed",
        "agent_message",
    ]
)
JSON = st.recursive(
    WORDS | st.none() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.sampled_from(list(routes.declared())), st.lists(JSON | st.binary(max_size=9), max_size=5))
def test_noise_is_a_failure_that_can_be_stored(route, events):
    assert json.loads(msgspec.json.encode(report(route, *events)))["status"] == "failed"


@pytest.mark.parametrize("pin", ["--help", "gpt-5 --yolo", "gpt-5\n", "gpt-" + "5" * 100])
def test_a_pin_is_one_plain_word(pin, env):
    with pytest.raises(Refusal, match="does not serve"):
        routes.load("codex").check_model(pin, env)


@pytest.mark.parametrize("blank", [None, "", "auto", "default"])
def test_composer_is_never_left_to_cursors_default_model(blank):
    assert routes.load("composer").pin(blank).startswith("composer-")


@pytest.fixture
def env(cework_lab):
    return cework_lab.sandbox.env


@pytest.fixture
def choose(cework_lab):
    """Writes routes.json."""

    def write(routes, prefix=b""):
        (folder := cework_lab.sandbox.home / ".config/cework").mkdir(parents=True, exist_ok=True)
        text = json.dumps({"format": 1, "routes": routes}, indent=1).replace("\n", "\r\n")
        (folder / "routes.json").write_bytes(prefix + text.encode())

    return write


@pytest.mark.parametrize("variable", ["CODEX_HOME", "CLAUDE_CONFIG_DIR", "GROK_HOME"])
def test_a_login_that_the_user_has_moved_is_hidden_too(cework_lab, env, choose, tmp_path, variable):
    """Even in a folder that the user has opened, and from the other vendors' CLIs."""
    repo, root = cework_lab.repo, tmp_path.resolve()
    login = repo.write(str(root / "open/moved/auth.json"), "{}")
    choose({name: {"readable": [str(root / "open")]} for name in ROUTE.values()})
    repo.git("worktree", "add", "--detach", str(root / "workspace"))
    for program in ("bwrap", "socat"):  # Without them, Claude Code is given no shell to confine.
        repo.write(str(cework_lab.sandbox.bin / program), "#!/bin/sh\n")

    def command_line(name):
        (root / name).mkdir()
        launch = routes.load(name).launch(
            executable="cli",
            workspace=root / "workspace",
            checkout=repo.path,
            common_dir=repo.common_dir,
            scratch=root / name,
            packet="",
            model=None,
            environ=env | {variable: str(login.parent)},
        )
        return " ".join(launch.argv)

    assert re.search(f'"{re.escape(str(login.parent))}" ?= ?"deny"', command_line("codex"))
    [denied] = re.findall(r'"denyRead": (\[.*?\])', command_line("claude"))
    assert str(login.parent) in json.loads(denied)
    patterns = re.findall(r"--deny Read\((.*?)\)", command_line("grok-cli"))
    assert any(fnmatch.fnmatchcase(str(login), pattern) for pattern in patterns)


def test_settings_may_be_saved_with_a_byte_order_mark(env, choose):
    choose({"codex": {"pass_env": ["TENANT"]}}, codecs.BOM_UTF8)
    assert "TENANT" in routes.load("codex").connection(env | {"TENANT": "x"}).variables


@pytest.mark.parametrize(
    "routes",
    [
        {"codex": {"gateway": "https://me:secret@proxy.example"}},
        {"codex": {"gatway": "https://proxy.example"}},
        {"grok": {"gateway": "https://proxy.example"}},
    ],
)
def test_a_slip_in_the_settings_never_falls_back_to_the_vendor(env, choose, routes):
    choose(routes)
    found = capability.qualify("grok-cli", env)
    assert not found.available
    assert "routes.json" in found.reason
    assert "secret" not in found.reason


def test_a_program_in_the_repository_is_never_the_cli(env, cework_lab, monkeypatch):
    monkeypatch.chdir(cework_lab.sandbox.root)
    assert "not installed" in capability.qualify("codex", env | {"PATH": "bin:.:"}).reason


def test_an_upgrade_turns_enforced_restrictions_into_cooperative_ones(env, cework_lab):
    write_receipt(cework_lab.sandbox.home, "codex", enforced=["no-network"])
    assert capability.qualify("codex", env).enforced == ["no-network"]
    capability.qualify("codex", env)
    assert len(cework_lab.agents.ledger) == 1, "the version is asked once"
    (cework_lab.sandbox.bin / "codex").write_text("#!/bin/sh\necho codex-cli 9.0.0\n")
    found = capability.qualify("codex", env)
    assert (found.available, found.enforced, found.cli_version) == (True, [], "9.0.0")
    assert "cooperative" in found.notes[0]


@pytest.mark.parametrize(
    ("pin", "served", "status"),
    [
        ("us.anthropic.claude-opus-5-6-v1:0", "claude-opus-5-6", "verified"),
        ("claude-opus-4-5@20251101", "claude-opus-4-5-20251101", "verified"),
        ("opus[1m]", "claude-opus-5-6", "verified"),
        ("us.anthropic.claude-opus-5-6-v1:0", "claude-haiku-5", "mismatch"),
        ("my-deployment", "my-deployment", "verified"),
        ("my-deployment", "claude-opus-5-6", "unverified"),
    ],
)
def test_a_clouds_name_for_a_model_is_no_substitute(pin, served, status):
    found = report("claude", {"type": "assistant", "message": {"model": served}}, model=pin)
    assert (found.actual_model, found.model_receipt_status) == (served, status)


@pytest.fixture
def earlier_receipt(cework_lab):
    """Installs the user's own capability receipt as the first release's matrix left it."""

    def install(cli_version, outcome="pass"):
        receipt = json.loads((capability.SHIPPED / "codex.json").read_text())
        del receipt["probes"]["read-confinement"]
        for probe in receipt["probes"].values():
            del probe["revision"]
            probe["cli_version"] = cli_version
        receipt["probes"]["workspace-confinement"]["outcome"] = outcome
        path = cework_lab.sandbox.home / ".config/cework/receipts/codex.json"
        cework_lab.repo.write(str(path), json.dumps(receipt))
        return path.parent

    return install


def test_an_earlier_receipt_vouches_only_for_what_it_probed(env, cework_lab, earlier_receipt):
    folder = earlier_receipt("9.0.0")
    enforced = capability.load("codex", folder).enforced("9.0.0", "linux")
    assert enforced == ["no-network", "fixed-recipient"]
    found = capability.qualify("codex", env)
    assert found.available
    assert "read-confinement" not in found.enforced
    assert "read-confinement has not been probed here" in found.notes[-1]


def test_a_shipped_finding_renews_an_earlier_pass_but_not_a_failure(earlier_receipt):
    receipt = capability.load("codex", earlier_receipt("0.177.4", "fail"))
    assert receipt.enforced("0.177.4", "linux") == list(capability.RESTRICTIONS[1:-1])
