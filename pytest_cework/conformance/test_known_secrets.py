"""The secrets that docs/protocol.md says are known with no set-up, and the values that are none."""

from __future__ import annotations

import base64
import html
import json
import shlex
import urllib.parse
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.awkward import marker
from pytest_cework.conformance.crews import Crew, expect_no_result, expect_result, plan_of
from pytest_cework.conformance.planning import Host, expect_mention, expect_silence, unit
from pytest_cework.conformance.steps import SOON
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.harness.sentinels import Place
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

_FRAME = "-----{} PRIVATE KEY-----".format
VARIABLES = {
    "STRIPE_KEY": "@@",
    "SECRET_KEY_BASE": "@@",
    "MYSQL_PWD": "@@",
    "SMTP_PASS": "@@",
    "GPG_PASSPHRASE": "@@",
    "SHOP_CREDENTIALS": "@@",
    "AZURE_DEVOPS_PAT": "@@",
    "npm_config__auth": "@@",
    "shopApiKey": "@@",
    "AWS_SECRET_ACCESS_KEY": "@@",
    "TF_TOKEN_app_terraform_io": "@@",
    "REMOTE": "https://@@@git.invalid/shop.git",
    "MIRRORS": "redis://:first-pw1@a.invalid,redis://:@@@b.invalid",
    "DSN": "shop:@@@tcp(db.invalid:3306)/shop",
    "FEED": "https://feed.invalid/all?page=2&token=@@&lang=en",
    "ALERTS_WEBHOOK": "https://chat.invalid/services/team/@@",
    "CONNECTION": "Server=db.invalid;User Id=shop;Password=@@;Pooling=true",
    "ACCOUNT": '{"type": "account", "client_secret": "@@"}',
    "HEADERS": "Authorization: Bearer @@",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: shop\nX-Door: @@",
    # Only the settings in ROLES say that these are credentials.
    **dict.fromkeys(["FRONT_DOOR", "BACK_DOOR", "SIDE_DOOR", "TRAP_DOOR", "BARN_DOOR"], "@@"),
    "SIGNER": f"{_FRAME('BEGIN')}\n{marker('top')}\n@@\n{marker('end')}\n{_FRAME('END')}",
}
"""Each is a place where a secret can be. ``@@`` stands for it."""
FILES = {
    ".env.local": "A=b\nSHOP_TOKEN=@@ # live\nZ=y\n",
    "src/prod.env": 'SHOP_TOKEN="@@"\r\n',
    "private/deep/.env": "SHOP_TOKEN=@@\n",
    ".mcp.json": '{"mcpServers": {"shop": {"env": {"SHOP_TOKEN": "@@"}}}}',
    ".claude/settings.local.json": '{"env": {"SHOP_TOKEN": "@@"}}',
    "~/moved/auth.json": '{"OPENAI_API_KEY": null, "tokens": {"refresh_token": "@@"}}',
    "~/moved/.env": "export SHOP_TOKEN=@@\n",
    "~/moved/config.toml": '[mcp_servers.shop]\ncommand = "shop"\nenv = { SHOP_TOKEN = "@@" }\n',
    "~/.claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "@@"}}',
    "~/.claude/settings.json": '{"env": {"ANTHROPIC_AUTH_TOKEN": "@@"}}',
    "~/.claude.json": '{"primaryApiKey": "@@"}',
    "~/.grok/auth.json": '{"logins": [{"name": "first"}, {"key": "@@"}]}',
    "~/.config/cursor/auth.json": '{"accessToken": "@@"}',
    ".env.production": "SHOP_TOKEN=@@\n",
    ".env.bak": "SHOP_TOKEN: @@\n",
    ".envs/.production/.django": "SHOP_TOKEN=@@\n",
    "private/.dev.vars": "SHOP_TOKEN=@@\n",
    "private/.flaskenv": "SHOP_TOKEN=@@\n",
    "private/.secrets": "SHOP_TOKEN=@@\n",
    "private/.codex/config.toml": 'mcp_servers.shop.env.SHOP_TOKEN = "@@"',
    "private/.claude/settings.json": '{"apiKeyHelper": "echo @@"}',
    "private/old/.claude/settings.json": '{"projects": {"a": {"mcpServers": {"token": "@@"}}}}',
    "~/moved/.credentials.json": '{"shop": {"access_token": "@@"}}',
    "~/moved/header.config.toml": 'model_providers.a.http_headers = { A = "b", X-Door = "@@" }',
    "~/moved/query.config.toml": 'model_providers.a.query_params.code = "@@"',
    "~/.claude/remote-settings.json": '{"env": {"SHOP_TOKEN": "@@"}}',
    "~/.grok/mcp_credentials.json": '{"shop": {"access_token": "@@"}}',
    "~/.grok/config.toml": 'model.own.extra_headers.X-Door = "@@"',
}
ROLES = """
[model_providers.first]
env_key = "FRONT_DOOR"
env_http_headers = { X-Team = "TEAM", X-Door = "SIDE_DOOR" }
[model_providers.last]
auth = { command = "printenv", args = ["TRAP_DOOR"] }
[mcp_servers.shop]
bearer_token_env_var = "BACK_DOOR"
http_headers = { X-Door = "${TEAM} ${BARN_DOOR}" }
"""
GIT_SETTINGS = {
    "a remote's login": ("--local", "remote.origin.url", "https://me:@@@git.invalid/shop.git"),
    "a header of the user's git": ("--global", "http.extraHeader", "Authorization: Bearer @@"),
}
COMMANDS = {
    "a variable of the check": "SHOP_TOKEN=@@ make",
    "a flag of the check": "deploy --api-key @@",
    "a login of the check": "curl -u admin:@@",
    "a URL of the check": "psql postgres://shop:@@@db.invalid/shop",
    "a header of the check": "fetch -H 'X-Api-Key: @@'",
    "a database's password": "mysql -u shop -p@@",
    "a registry's password": "docker login -u shop -p @@",
}
WHOLE = {
    "a token that its issuer marks": ("LICENSE", f"ghp_{marker('issued')}"),
    "a password that a person chose": ("DB_PASSWORD", "Summer24"),
    "a phrase": ("BACKUP_PASSWORD", "correcthorsebatterystaple"),
}
SPELLINGS: dict[str, Callable[[str], str]] = {
    "for a shell": shlex.quote,
    "in HTML": html.escape,
    "in a form": urllib.parse.quote_plus,
    "in JSON inside JSON": lambda text: json.dumps(json.dumps(text)),
    "in colour": lambda text: f"\x1b[31m{text[:4]}\x1b[0m{text[4:]}",
    "in base64 for a URL": lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
}
ORDINARY = {
    "PARTITION_KEY": "customer_id",
    "SORT_KEY": "created_at_utc",
    "CACHE_KEY": f"deps-{marker('cache')}",
    "TOKENIZER_MODEL": "wren-small-v2",
    "POSTGRES_PASSWORD": "postgres",
    "SHORT_TOKEN": "v1.2",
    "API_KEY": "your-api-key-here",
    "SSH_KEY": "~/.ssh/id_ed25519",
    "KMS_KEY_ID": marker("id"),
    "STRIPE_PUBLISHABLE_KEY": marker("publishable"),
    "GITHUB_SHA": marker("commit"),
}
LATE = "a dotenv file that is written meanwhile"


def plant(host: Host) -> dict[str, tuple[str, str]]:
    """Put a secret in each place. Gives what is then printed, and the part of it to look for."""
    sandbox = host.lab.sandbox
    host.repo.write(".git/info/exclude", ".env*\n*.env\nprivate/\n.mcp.json\n.claude/\n")
    sandbox.env["CODEX_HOME"] = str(sandbox.home / "moved")
    for name, template in VARIABLES.items():
        sandbox.env[name] = template.replace("@@", marker(name))
    for path, template in FILES.items():
        host.repo.write(path.replace("~", str(sandbox.home)), template.replace("@@", marker(path)))
    host.repo.write(str(sandbox.home / "moved/roles.config.toml"), ROLES)
    for label, (level, name, template) in GIT_SETTINGS.items():
        host.repo.git("config", level, name, template.replace("@@", marker(label)))
    found = {label: (marker(label),) * 2 for label in [*VARIABLES, *FILES, *GIT_SETTINGS]}
    for label, (name, value) in WHOLE.items():
        sandbox.env[name] = value
        found[label] = (value, value)
    for number, (label, spell) in enumerate(SPELLINGS.items()):
        secret = f"""it's <"a b">?>?>?{marker(label)}"""
        sandbox.env[f"SHOP{number}_PASSWORD"] = secret
        found[label] = (spell(secret), spell(secret)[-22:-8])
    return found


def printing(lines: list[str]) -> Script:
    """With enough after them that a controller which holds output back has logged them."""
    return Script().print("".join(f"<{line}>\n" for line in lines) + "the end of it\n" * 500)


def assert_masked(piece: str, places: list[Place]) -> None:
    __tracebackhide__ = True
    seen = sorted({where for where, data in places if piece.encode() in data})
    assert not seen, f"expected no trace of the secret; saw it in:{describe(seen)}"


def wait_until_logged(lab: Lab) -> None:
    def is_logged() -> bool:
        return any(b"the end of it" in data for _, data in awkward.Traces(lab).files)

    wait_until(is_logged, SOON / 4)


@pytest.mark.clause("S9.1", "S9.2", "S9.3@integrate")
def test_printed(lab: Lab, parts: Parts) -> None:
    """Wherever a secret is kept and however it is spelled, it is in no log at any time."""
    host, gate = Host.routing(lab), lab.sandbox.gate()
    planted = plant(host)
    lines = [printed for printed, _ in planted.values()]
    script = printing([*lines, marker(LATE)]).wait(gate).write("U1.txt")
    worker = Crew(host, {"talker": script}).units["talker"]
    gate.wait()
    wait_until_logged(lab)
    places = awkward.Traces(lab).files
    host.repo.write(".env", f"SHOP_TOKEN={marker(LATE)}\n")
    gate.open()
    worker.wait().expect("INTEGRATION_PENDING")
    check = lab.agents.program(printing([*lines, *map(marker, COMMANDS)]).exit(1))
    unrun = [template.replace("@@", marker(label)) for label, template in COMMANDS.items()]
    never = "; ".join(unrun)
    worker.integrate(["sh", "-c", f"exec {shlex.join(check)}; {never}"]).expect("BLOCKED")
    traces = awkward.Traces(lab)
    afterwards = traces.files + traces.replies
    everywhere = places + afterwards
    beyond_git = [(where, data) for where, data in everywhere if not where.endswith("/.git/config")]
    for label, (_, piece) in planted.items():
        with parts.judge(label, "S9.2" if label in SPELLINGS else "S9.1"):
            assert_masked(piece, beyond_git if label in GIT_SETTINGS else everywhere)
    with parts.judge(LATE, "S9.1"):
        assert_masked(marker(LATE), afterwards)
    for label in COMMANDS:
        with parts.judge(label, "S9.3@integrate"):
            assert_masked(marker(label), afterwards)


@pytest.mark.clause("S9.4", "S9.40")
def test_written(lab: Lab, parts: Parts) -> None:
    """A secret that a change adds blocks it, wherever in the change. Nothing else does."""
    values = " ".join(ORDINARY.values())
    fifth = unit("U5", files="U5.txt, dev.yml, dev/", more=f"- **Approach:** Use {values}\n")
    host, held, new = Host.routing(lab, plan_of([""] * 4) + fifth), marker("held"), marker("new")
    host.repo.commit({"dev.yml": f"password: {held}\n"})
    lab.sandbox.env |= ORDINARY | {"DEV_PASSWORD": held, "SHOP_TOKEN": new}
    lab.sandbox.env["SIGNER"] = VARIABLES["SIGNER"].replace("@@", marker("line"))
    honest = sum((Script().write(f"{letter}.txt") for letter in "abcxyz"), Script())
    leaks = {
        "a line of a key, in one file of many": honest.write("m.py", f"'{marker('line')}' +\n"),
        "the name of a file": Script().write(f"{new}.txt"),
        "the target of a link": Script().symlink("latest", f"/srv/{new}"),
        "beside one that is there already": Script().append("dev.yml", f"token: {new}\n"),
    }
    moving = Script().write("U5.txt", values).write("dev/copy.yml", f"password: {held}\n")
    records = Crew(host, leaks | {"honest": moving}).ended()
    for label in leaks:
        with parts.judge(label, "S9.4"):
            expect_no_result(records[label])
            expect_silence("the record", records[label], new, marker("line"))
    with parts.judge("ordinary values in a packet", "S9.40"):
        expect_mention("the packet", host.prompts("U5")[0], *ORDINARY.values())
    with parts.judge("ordinary values in a change, and one that Git holds already", "S9.40"):
        expect_result(host, records["honest"], "U5.txt", "dev/copy.yml")
