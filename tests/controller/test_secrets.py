import base64
import html
import json
import os
import plistlib
import quopri
import random
import re
import shlex
import subprocess
import textwrap
import time
import urllib.parse
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cework.repo import dotenv
from cework.routes.connection import claude, codex, grok
from cework.system import evident, logins, secrets, sensitive

SECRET = 'sk-9f"Q/x+7??>>' + "Zt4" * 25
RANDOM = "made-up-0a1b2c3d4e5f"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
UUID = "3f2b8c1e-7a4d-4e9b-b6c2-0d5e8f1a9c37"
BLOB = base64.b64encode(random.Random(0).randbytes(144)).decode()
PEM = "\n".join(
    ["-----BEGIN PRIVATE KEY-----", *textwrap.wrap(BLOB, 64), "-----END PRIVATE KEY-----"]
)
quick = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def holding(monkeypatch, tmp_path):
    """Give this process only these variables, and a list of ``lines`` to redact."""
    path = os.environ["PATH"]

    def hold(lines="", **variables):
        (tmp_path / "list").write_bytes(os.fsencode(lines))
        base = {"PATH": path, "HOME": str(tmp_path), "CE_WORK_REDACT_FILE": str(tmp_path / "list")}
        monkeypatch.setattr(os, "environ", base | variables)
        secrets._known.cache_clear()

    hold()
    yield hold
    secrets._known.cache_clear()


def streamed(data, size):
    redactor = secrets.Redactor()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(map(redactor.feed, [*chunks, b""]))


def named_in(text):
    return secrets.names(secrets.found_in(os.fsencode(text)))


@quick
@given(
    before=st.binary(max_size=80),
    encode=st.sampled_from([bytes, base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]),
    size=st.integers(1, 300),
)
def test_a_stream_is_masked_however_it_is_encoded_and_cut(holding, before, encode, size):
    holding(SERVICE_TOKEN=SECRET)
    data = encode(before + SECRET.encode() + b" and the rest of the line")
    head, mask, tail = streamed(data, size).partition(secrets.MASK)
    assert mask
    assert data.startswith(head)
    assert data.endswith(tail)
    assert len(data) - len(head) - len(tail) >= len(SECRET)


@quick
@given(
    parts=st.lists(st.sampled_from([b"abc", b"d", b"cde", b"\n", b"." * 30, secrets.MASK])),
    size=st.integers(1, 50),
)
def test_a_stream_is_masked_as_the_whole_is_and_only_once(holding, parts, size):
    holding("d\ncde\n")
    data = b"".join(parts) * 3
    assert streamed(data, size) == secrets.redact(data) == secrets.redact(secrets.redact(data))


def test_secrets_that_overlap_are_both_masked(holding):
    holding("0123456789\n6789abcdef\n")
    assert secrets.redact(b"<0123456789abcdef>") == b"<[redacted]>"


def escaping(characters, form):
    """A JSON encoder that also escapes these characters, as those of Go, PHP and .NET do."""

    def escape(character):
        if character.isascii() and re.match(characters, character):
            return form % ord(character)
        return json.dumps(character)[1:-1]

    return lambda text: '"' + "".join(map(escape, text)) + '"'


ENCODERS = [
    json.dumps,
    lambda text: json.dumps(text, ensure_ascii=False),
    escaping("/", "\\%c"),
    escaping("[<>&]", "\\u%04x"),
    escaping("[<>&+'\"]", "\\u%04X"),
]


@quick
@given(
    middle=st.text("abnu0/\\\"'<&+% \té🔑", max_size=12),
    inner=st.sampled_from([*ENCODERS, escaping(".", "\\u%04x")]),
    outer=st.sampled_from(ENCODERS),
)
def test_a_secret_inside_json_is_masked(holding, middle, inner, outer):
    secret = f"n0{middle}-secret"
    holding(SERVICE_TOKEN=secret)
    assert json.loads(secrets.redact_text(inner(secret))) == "[redacted]"
    assert json.loads(json.loads(secrets.redact_text(outer(inner(secret))))) == "[redacted]"


@pytest.mark.parametrize(
    "written",
    [
        PEM.replace("\n", "\r\n"),
        json.dumps(json.dumps(PEM)),
        textwrap.indent(PEM, "    "),
        BLOB,
        urllib.parse.quote_plus(PEM),
        base64.b64encode(json.dumps({"key": PEM}).encode()).decode(),
    ],
)
def test_a_key_of_several_lines_is_found(holding, written):
    holding(SIGNER=PEM)
    assert named_in(written) == "SIGNER"


def test_wrapped_base64_is_found_inside_json(holding):
    holding(SERVICE_TOKEN=SECRET)
    assert named_in(json.dumps(base64.encodebytes(SECRET.encode()).decode())) == "SERVICE_TOKEN"


QUOTERS = {
    "shlex": shlex.quote,
    "bash": lambda text: "'" + text.replace("'", r"'\''") + "'",
    "backslashes": lambda text: re.sub(r"(?a)([^\w\x80-\U0010ffff])", r"\\\1", text),
    "octal": lambda text: re.sub(rb"\W", lambda c: b"\\%03o" % ord(c[0]), text.encode()).decode(),
    "sql": lambda text: text.replace("'", "''"),
    "csv": lambda text: text.replace('"', '""'),
    "make": lambda text: text.replace("$", "$$"),
    "repr": repr,
    "ascii": ascii,
    "bytes": lambda text: repr(text.encode()),
    "json": json.dumps,
    "html": html.escape,
    "decimal": lambda text: re.sub(r"(?a)\W", lambda found: f"&#{ord(found[0]):03};", text),
    "named": lambda text: text.replace("é", "&eacute;").replace("/", "&sol;"),
    "url": urllib.parse.quote,
    "form": urllib.parse.quote_plus,
    "lower-case-url": lambda text: re.sub("%..", lambda c: c[0].lower(), urllib.parse.quote(text)),
    "mail": lambda text: quopri.encodestring(text.encode()).decode(),
}
MIDDLES = st.text("an25x;/\\\"'`<&+%$=!# é🔑", min_size=1, max_size=8)


@pytest.mark.parametrize("quoter", QUOTERS)
@settings(quick, max_examples=15)
@given(middle=MIDDLES, size=st.integers(1, 40))
def test_a_secret_is_masked_however_it_is_quoted(holding, quoter, middle, size):
    secret = f"Tr0ub{middle}Kq71z"
    holding(DB_PASSWORD=secret)
    written = QUOTERS[quoter](secret)
    for text in (written, json.dumps(written)):
        masked = streamed(text.encode(), size).decode()
        assert re.fullmatch(r"b?\W*(b')?\W*\[redacted\]\W*", masked.replace('"b', "")), text


@pytest.mark.parametrize(
    ("inner", "outer"),
    [("url", "url"), ("html", "html"), ("bash", "html"), ("bash", "bash"), ("json", "url")],
)
def test_one_quoting_inside_another(holding, inner, outer):
    holding(DB_PASSWORD="Tr0ub'4&d\"or é9")
    assert named_in(QUOTERS[outer](QUOTERS[inner](os.environ["DB_PASSWORD"]))) == "DB_PASSWORD"


@pytest.mark.parametrize("secret", ["Tr0ub'4d $é\"Kq71z", "'Tr0ub4dKq71z'", "Tr0ub\\n\tKq71z!"])
@pytest.mark.parametrize("script", ['set -x; : "$P"', 'printf %q "$P"', "declare -p P"])
def test_what_bash_prints_is_masked(holding, secret, script):
    holding(DB_PASSWORD=secret)
    done = subprocess.run(["bash", "-c", script], env={"P": secret}, capture_output=True)
    masked = secrets.redact(done.stdout + done.stderr)
    assert secrets.MASK in masked
    assert b"Tr0ub" not in masked
    assert b"Kq71z" not in masked


def test_a_secrets_own_quote_must_be_there(holding):
    holding(DB_PASSWORD="pass'word-1")
    assert not named_in("password-1")


@pytest.mark.parametrize("filler", ["\\", "'", "\\\\n", "\\'", "%27", "&amp;", "\n ", "$'", "-"])
def test_a_near_miss_takes_no_time(holding, filler):
    holding(DB_PASSWORD="a1'-'-'-'-'-'-'-'-$$z9")
    began = time.process_time()
    assert not named_in("z9 a1" + (filler * 300 + "-") * 12 + "!")
    assert time.process_time() - began < 2


def test_a_long_secret_holds_a_stream_back_only_once_it_has_begun(holding):
    token = base64.urlsafe_b64encode(random.Random(1).randbytes(900)).decode()
    holding(SERVICE_TOKEN=token)
    assert len(secrets.Redactor().feed(b"line\n" * 1000)) > 4000
    assert streamed(f"<{token}>".encode(), 50) == b"<[redacted]>"


def test_a_value_that_only_resembles_a_secret_is_left(holding):
    holding(SERVICE_TOKEN=RANDOM)
    assert not named_in(RANDOM.replace("-", "_"))


def test_a_secret_is_found_across_the_reads_of_a_file(holding, tmp_path):
    holding(SERVICE_TOKEN=SECRET)
    (tmp_path / "big").write_bytes(b"." * (2**20 - 10) + SECRET.encode())
    assert secrets.names(secrets.found_in_file(tmp_path / "big")) == "SERVICE_TOKEN"


def test_a_secret_is_named_and_never_shown(holding):
    holding("\ufeffx7\r\n\r\ncaf\udce9\r\n", SHOP_KEY=RANDOM)
    secrets.learn({"API_KEY": HEX, "REGION": "eu-west-1"}, "api/.env")
    found = secrets.found_in(os.fsencode(f"{RANDOM} {HEX} x7 caf\udce9 eu-west-1"))
    assert secrets.names(found).split(", ") == [
        "API_KEY in api/.env",
        "SHOP_KEY",
        "line 1 of CE_WORK_REDACT_FILE",
        "line 3 of CE_WORK_REDACT_FILE",
    ]
    assert RANDOM not in repr(found)


def test_an_unreadable_list_is_an_error(holding, tmp_path):
    holding(CE_WORK_REDACT_FILE=str(tmp_path / "gone"))
    with pytest.raises(FileNotFoundError):
        secrets.redact(b"")


@pytest.mark.parametrize(
    ("name", "value", "text", "masked"),
    [
        ("GITHUB_TOKEN", "ghp_abc123xyz", "ghp_abc123xyz", True),
        ("npm_config__auth", "dXNlcjpwYXNz1", "dXNlcjpwYXNz1", True),
        ("DATABASE_URL", "postgres://app:s3cr3t-pw@db/app", "s3cr3t-pw", True),
        ("POSTGRES_PASSWORD", "postgres", "postgres", False),
        ("GIT_AUTHOR_NAME", "Firstname Lastname", "Firstname Lastname", False),
        ("GIT_CONFIG_KEY_0", "core.autocrlf", "core.autocrlf", False),
        ("SSH_AUTH_SOCK", "/run/gone/agent.1", "/run/gone/agent.1", False),
        ("PWD", "/srv/gone/project-1", "/srv/gone/project-1", False),
    ],
)
def test_only_the_environments_secrets_are_masked(holding, name, value, text, masked):
    holding(**{name: value})
    assert (secrets.redact_text(text) != text) == masked


def rows(table):
    return [line.strip().split("=", 1) for line in table.strip().splitlines()]


ORDINARY = f"""
    PARTITION_KEY=customer_id
    SORT_KEY=created_at#2024
    CACHE_KEY=deps-{HEX}
    PRIMARY_KEY=order_line_id
    IDEMPOTENCY_KEY={UUID}
    ROUTING_KEY=orders.eu.created
    S3_KEY=exports/2024/01/{HEX}.csv
    LOCK_KEY=nightly-report-job-lock
    TOKEN_BUCKET=rate-limit-bucket-prod
    CSRF_TOKEN=csrf_token
    AUTH_TENANT={UUID}
    SESSION_KEY=shop_session
    FEATURE_KEY=new-checkout-v2
    SONAR_PROJECT_KEY=acme_shop
    REDIS_KEY_PREFIX=shop:prod:v2:
    KEY_VAULT_NAME=kv-shop-prod-01
    KMS_KEY_ID={UUID}
    GPG_KEY={HEX.upper()}
    SSH_KEY=id_ed25519
    SSH_KEY_PATH=~/.ssh/id_ed25519
    TLS_PRIVATE_KEY=/etc/ssl/private/shop
    API_KEY_HEADER=X-Api-Key
    KEYBOARD_LAYOUT=us-international
    KEYCLOAK_REALM=shop-staging
    MONKEY_PATCH=gevent.monkey
    PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring
    GIT_CONFIG_KEY_0=core.autocrlf
    TOKENIZER_MODEL=wren-small-v2
    TOKENIZERS_PARALLELISM=disabled
    TIKTOKEN_ENCODING=cl100k_base
    MAX_TOKENS=10000000
    EOS_TOKEN=<|endoftext|>
    TOKEN_URL=https://login.example.test/{UUID}/oauth2/v2.0/token
    TOKEN_EXPIRY_MS=31536000000
    TOKEN_ADDRESS=0x{HEX}
    ACCESS_TOKEN_LIFETIME=15 minutes
    AUTH_PROVIDER=azure-ad-b2c
    AUTH_MODE=client_credentials
    AUTH_USER_MODEL=accounts.User
    AUTH0_DOMAIN=dev-a1b2c3d4.example.test
    OAUTH_CLIENT_ID={HEX}
    NEXTAUTH_URL=http://localhost:3000
    SSH_AUTH_SOCK=/run/gone/agent.1
    GIT_AUTHOR_NAME=Firstname Lastname
    GIT_ASKPASS=ksshaskpass-5
    PASSWORD_HASHER=BCryptSHA256PasswordHasher
    PASSWORD_POLICY=min-12-chars
    PASSWORD_STORE_DIR=/home/pat/.password-store
    POSTGRES_PASSWORD=postgres
    POSTGRES_PASSWORD_FILE=/run/secrets/db
    SECRET_NAME=prod/shop/db
    SECRETS_MANAGER=aws-secrets-manager
    JWT_ALGORITHM=ES256K-R
    SESSION_COOKIE_NAME=__Host-session2
    GOOGLE_APPLICATION_CREDENTIALS=keys/shop-4f3a2b1c9d8e.json
    PWD=/srv/gone/project-1
    PWD=/Projects/My Shop (old)
    OLDPWD=/Users/pat/Shop2
    PUBLIC_KEY={BLOB}
    VAPID_PUBLIC_KEY={BLOB}
    DEPLOY_KEY=ssh-ed25519 {BLOB}
    STRIPE_KEY=pk_test_{HEX}
    STRIPE_PUBLISHABLE_KEY={HEX}
    RECAPTCHA_SITE_KEY={HEX}
    NEXT_PUBLIC_MAPS_API_KEY={HEX}
    API_KEY=your-api-key-here
    API_KEY=sk-xxxxxxxxxxxx
    SECRET_KEY=change-me-in-production
    API_TOKEN=${{SHOP_TOKEN}}
    API_TOKEN=$(pass show shop)
    API_TOKEN=op://work/shop/token
    API_TOKEN=<your-api-token>
    API_TOKEN=<S3_ACCESS_TOKEN>
    API_TOKEN=<the S3 key (32+ characters)>
    API_TOKEN=${{K8S_TOKEN:?must be set}}
    API_TOKEN=${{{{ secrets.K8S_TOKEN }}}}
    API_TOKEN={{{{vault.k8s_token}}}}
    API_TOKEN=$SHOP_TOKEN
    API_TOKEN=$(<~/.shop-token)
    API_TOKEN=`pass show shop`
    CORS_HEADERS=Content-Type: application/json
    DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop
    DATABASE_URL=postgres://shop:${{DB_PASSWORD}}@db/shop
    DATABASE_URL=host=db password=postgres dbname=shop_test
    REMOTE=ssh://git@example.test:2222/shop.git
    SEARCH=http://example.test:8080/find?sort_key=created_at&to=pat@example.test
    WEBHOOK_URL=https://example.test/api/v1/webhooks/payment-received
    IMAGE=shop:1.2.3-alpine@sha256:{HEX}
    GITHUB_SHA={HEX}
    CI_COMMIT_MESSAGE=Fix token: handle expiry
"""
WHOLLY_SECRET = f"""
    GITHUB_TOKEN=ghp_abc123xyz
    npm_config__auth=dXNlcjpwYXNz1
    STRIPE_KEY=sk_test_4eC39Hq1
    STRIPE_KEY={RANDOM}
    SHOP_KEY=abcd1234efgh
    SHOP_KEY=kXqPzRtWmBvLsDnH
    SHOP_KEY=made-up-shop-key-value
    SHOP_KEY=made-up-secret
    MAILGUNKEY={HEX}
    SHOP_API_TOKEN={RANDOM}
    PGPASSWORD=hunter2hunter2
    MYSQL_PWD=Summer2024!
    SSHPASS=password123
    SMTP_PASS=abcd efgh ijkl mnop
    DB_PASSWORD=kXqPzRtW
    DB_PASSWORD=/x9!kd-Q2
    DB_PASSWORD=$ecret-123
    DB_PASSWORD=<k9!Lm2#Qx7>
    DB_PASSWORD=<k9(Lm2)Qx7>
    DB_PASSWORD=${{k9!Lm2#Qx7}}
    DB_PASSWORD={{{{k9!Lm2#Qx7}}}}
    DB_PASSWORD=$(k9!Lm2#Qx7
    DB_PASSWORD=`k9!Lm2#Qx7`
    DB_PASSWORD=~/k9!Lm2#Qx7
    DB_PASSWORD=$uperSecret
    DB_PASSWORD_PROD=password123
    DB_PASSWORD_ORDERS=Summer2024!
    PUBLIC_DB_PASSWORD=password123
    GPG_PASSPHRASE=correct horse battery staple
    BACKUP_PASSWORD=correcthorsebatterystaple
    SECRET_KEY_BASE={HEX}
    DJANGO_SECRET_KEY=plain-old-words
    API_KEY_2=made-up-key
    API_KEYS={HEX},{UUID}
    apiKey=made-up-key
    TF_VAR_client_secret=made-up-key
    TF_TOKEN_app_terraform_io={HEX}
    AWS_SECRET_ACCESS_KEY=/{BLOB[:39]}
    AWS_SECRET_ACCESS_KEY=/k7MDENG/bPxRfiCY0a1b2c3dMADEUPKEY9z8y7x
    COSMOS_PRIMARY_KEY={BLOB}
    PAGERDUTY_ROUTING_KEY={HEX}
    VAULT_SECRET_ID={UUID}
    AZURE_DEVOPS_PAT={HEX}
    LICENSE=ghp_{HEX}
    PRODUCT_KEY=AB12-CD34-EF56-GH78
    HASH_SALT={HEX}
    BASIC_AUTH=admin:hunter22
"""


@pytest.mark.parametrize(("name", "value"), rows(ORDINARY))
def test_an_ordinary_value_is_no_secret(name, value):
    assert sensitive.secrets_in(name, value) == set()


@pytest.mark.parametrize(("name", "value"), rows(WHOLLY_SECRET))
def test_a_secret_is_known_by_its_name_and_look(name, value):
    assert value in sensitive.secrets_in(name, value)


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ("postgres://app:s3cr3t-pw@db/app", ["s3cr3t-pw"]),
        ("postgres://app:p%40ss%2Fw0rd@db/app", ["p%40ss%2Fw0rd", "p@ss/w0rd"]),
        ("postgres://app:p@ss/w#rd1@db/app", ["p@ss/w#rd1"]),
        ("postgres://app:123#s3cr3t@db/app", ["123#s3cr3t"]),
        ("http://bob:123?s3cr3t@proxy", ["123?s3cr3t"]),
        ("postgres://app:s3cr3t@db/app", ["app:s3cr3t"]),
        ("redis://:first-pw1@a,redis://:second-pw2@b", ["first-pw1", "second-pw2"]),
        ("smtp://pat@example.test:s3cr3t-pw@mail:587", ["s3cr3t-pw"]),
        ("app:s3cr3t-pw@tcp(db:3306)/app", ["s3cr3t-pw"]),
        (f"https://{HEX}@example.test/shop.git", [HEX]),
        (f"https://{HEX}:x-oauth-basic@example.test/shop.git", [HEX]),
        (f"https://example.test/feed?page=2&token={RANDOM}&lang=en", [RANDOM]),
        (f"https://example.test/feed?key={HEX}#top", [HEX]),
        ("https://example.test/b?sv=2024&sig=a1B2%2Bc3D4%3D", ["a1B2%2Bc3D4%3D", "a1B2+c3D4="]),
        (f"https://hooks.example.test/services/T0A1B2C3D/B4E5F6G7H/{HEX}", [HEX]),
        (f"https://example.test/api/webhooks/123456789012345678/{RANDOM}", [RANDOM]),
        ("Server=db;User Id=sa;Password=two words&1;Encrypt=true", ["two words&1"]),
        ("Driver={SQL};Uid=sa;Pwd={semi;colon1}", ["semi;colon1"]),
        (f"AccountName=shop;AccountKey={BLOB}==;Suffix=example.test", [BLOB + "=="]),
        ("host=db password='two words 1' dbname=app", ["two words 1"]),
        ("-Xmx1g -Ddb.password=s3cr3t-pw -Dlog=info", ["s3cr3t-pw"]),
        (f'{{"type": "account", "client_secret": "{RANDOM}"}}', [RANDOM]),
        (f"Authorization: Bearer {HEX}", [HEX]),
    ],
)
def test_a_secret_is_picked_out_of_a_longer_value(value, parts):
    assert sensitive.secrets_in("SERVICE", value) == set(parts)


def git(cwd, *args):
    identity = ["-c", "user.name=Pat", "-c", "user.email=pat@example.test"]
    subprocess.run(["git", *identity, *args], cwd=cwd, env=os.environ, check=True)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(text))


@pytest.fixture
def top(holding, tmp_path):
    top = tmp_path / "shop"
    write(top / ".gitignore", ".env\nconfig/\nnode_modules/\n")
    write(top / "api/.env.test", f"SHOP_KEY={HEX}\n")
    git(top, "init", "-q")
    git(top, "add", ".")
    git(top, "commit", "-qm", "Start")
    return top


@pytest.mark.parametrize(
    "path",
    [".env", ".env.local", ".envrc", "api/prod.env", "config/a/b/.env", ".envs/.prod/.django"],
)
def test_a_dotenv_file_outside_git_is_learnt(top, path):
    write(top / path, f"SHOP_KEY={RANDOM}\n")
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(f"{RANDOM} {HEX}") == f"SHOP_KEY in {path}"


@pytest.mark.parametrize("path", [".env.example", "node_modules/pkg/.env", "environment.py"])
def test_other_files_are_not(top, path):
    write(top / path, f"SHOP_KEY={RANDOM}\n")
    dotenv.learn_secrets(top, top / ".git")
    assert not named_in(RANDOM)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffSHOP_KEY={RANDOM}\r\nA=b\r\n",
        f"export SHOP_KEY='{RANDOM}' # live",
        f'use flake\nif true; then\n  export SHOP_KEY="{RANDOM}"\nfi\n',
        f"NAME=caf\udce9\0\nSHOP_KEY={RANDOM}",
        f"SHOP_KEY={RANDOM}\nSHOP_KEY=other",
        f"# SHOP_KEY={RANDOM}",
        f'A="unclosed\nSHOP_KEY={RANDOM}\nB="b"\n',
        f'SHOP_KEY="{PEM}"\n',
        "SHOP_KEY=" + PEM.replace("\n", "\\n"),
        os.fsdecode(f"SHOP_KEY={RANDOM}\r\n".encode("utf-16")),
        ("x" * 999 + "\n") * 5000 + f"SHOP_KEY={RANDOM}\n",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_dotenv_file_is_read_however_it_is_written(top, text, capfd, caplog):
    write(top / ".env", text)
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(f"{RANDOM} {PEM}") == "SHOP_KEY in .env"
    assert not capfd.readouterr().err
    assert not caplog.records


def test_what_is_no_file_is_passed_over(top, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    write(tmp_path / "elsewhere", f"SHOP_KEY={RANDOM}")
    write(top / ".env/pyvenv.cfg", "")
    write(top / "config/note", "")
    os.mkfifo(top / "config/.env")
    (top / "pipe.env").symlink_to(tmp_path / "pipe")
    (top / "loop.env").symlink_to("loop.env")
    (top / "linked.env").symlink_to(tmp_path / "elsewhere")
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(RANDOM) == "SHOP_KEY in linked.env"


def test_a_linked_worktree_knows_the_main_checkouts_secrets(top, tmp_path):
    write(top / ".env", f"SHOP_KEY={RANDOM}\n")
    git(top, "worktree", "add", "-q", str(tmp_path / "side"))
    dotenv.learn_secrets(tmp_path / "side", top / ".git")
    assert named_in(RANDOM) == "SHOP_KEY in the main checkout's .env"


def test_a_worktree_of_a_bare_repository_has_no_main_checkout(top, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", "shop", "bare/.git")
    git(tmp_path / "bare", "worktree", "add", "-q", "side")
    write(tmp_path / "bare/side/.env", f"SHOP_KEY={RANDOM}\n")
    dotenv.learn_secrets(tmp_path / "bare/side", tmp_path / "bare/.git")
    assert named_in(RANDOM) == "SHOP_KEY in .env"


@pytest.mark.parametrize(
    "command",
    [
        "make -j4 test",
        "pytest -k token",
        "pytest -k test_password_reset --maxfail=1",
        "mkdir -p build",
        "mkdir -p build/reports2",
        "FOO=bar",
        "sort -u a:b",
        "sort -u reports:2026-q1.csv",
        "pytest tests/login -p no:cacheprovider",
        "rsync -a staging:releases/latest .",
        "mysql -u root -p shop_test_db",
        "docker run -u builder:developers -p 8080:8080 shop",
        "SORT_KEY=created_at_utc make test",
        "SHOP_TOKEN=$SHOP_TOKEN make test",
        'curl -u "admin:$SHOP_PASSWORD" https://shop.invalid/health',
        "deploy --token-file secrets/deploy.txt",
    ],
)
def test_an_ordinary_command_holds_no_secret(holding, command):
    secrets.learn_from_command(command)
    assert secrets.redact_text(command) == command


@pytest.mark.parametrize(
    "template",
    [
        "SHOP_TOKEN={} make test",
        "cd api && env DB_PASSWORD='{}' pytest",
        'export SHOP_API_KEY="{}"; make test',
        "deploy --token {}",
        "deploy --api-key={} --dry-run",
        "curl -u admin:{} https://shop.invalid",
        "curl --user 'admin:{}' https://shop.invalid",
        "curl -H 'Authorization: Bearer {}' https://shop.invalid",
        'curl -H "X-Api-Key: {}" https://shop.invalid',
        "curl 'https://shop.invalid/orders?token={}&page=2'",
        "psql postgres://shop:{}@db.invalid/shop",
        "mysql -u root -p{} shop",
        "docker login -u shop -p {}",
    ],
)
def test_a_secret_in_a_command_is_learned(holding, template):
    assert not named_in(RANDOM)
    secrets.learn_from_command(template.format(RANDOM))
    assert named_in(RANDOM).endswith(" in the command")
    assert RANDOM not in secrets.redact_text(template.format(RANDOM))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".codex/.env", "export GITHUB_TOKEN=%s"),
        (".codex/auth.json", '{"OPENAI_API_KEY": null, "tokens": {"refresh_token": "%s"}}'),
        (".codex/config.toml", '[mcp_servers.shop]\nenv = { SHOP_KEY = "%s" }'),
        (".codex/work.config.toml", 'model_providers.own.experimental_bearer_token = "%s"'),
        (".claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "%s"}}'),
        (".claude/settings.json", '{"env": {"ANTHROPIC_AUTH_TOKEN": "%s"}}'),
        (".claude.json", '{"primaryApiKey": "%s"}'),
        (".grok/auth.json", '{"https://auth.example.test::1": {"key": "%s"}}'),
        (".config/cursor/auth.json", '{"accessToken": "%s"}'),
        ("shop/.claude/settings.local.json", '{"env": {"ANTHROPIC_API_KEY": "%s"}}'),
        ("shop/.claude/settings.json", '{"env": {"ANTHROPIC_API_KEY": "%s"}}'),
        (".claude/remote-settings.json", '{"env": {"ANTHROPIC_API_KEY": "%s"}}'),
        (".claude/settings.json", '{"env": {"ANTHROPIC_CUSTOM_HEADERS": "A: b\\nCorp: %s"}}'),
        (".claude/settings.json", '{"apiKeyHelper": "echo %s"}'),
        (".claude.json", '{"projects": {"/p": {"mcpServers": {"s": {"env": {"TOKEN": "%s"}}}}}}'),
        (".codex/config.toml", 'model_providers.own.http_headers.Corp = "%s"'),
        (".codex/config.toml", 'model_providers.own.auth = {args = ["%s"], command = "echo"}'),
        (".grok/managed_config.toml", 'model.own.extra_headers.Corp = "%s"'),
        (".gitconfig", '[url "https://pat:%s@git.example.test/"]\ninsteadOf = work:'),
        ("shop/.git/config", '[remote "origin"]\nurl = https://pat:%s@git.example.test/shop'),
        ("shop/.git/config", "[http]\nextraheader = AUTHORIZATION: Bearer %s"),
    ],
)
def test_a_clis_own_files_are_learnt(top, tmp_path, file, text):
    write(tmp_path / file, text % RANDOM)
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(RANDOM).endswith(f" in {tmp_path / file}")


def test_a_moved_login_is_learnt_and_its_ordinary_values_are_not(holding, top, tmp_path):
    holding(CODEX_HOME=str(tmp_path / "moved"))
    login = {"tokens": {"access_token": RANDOM, "account_id": UUID}, "auth_mode": "api-key-v2"}
    write(tmp_path / "moved/auth.json", json.dumps(login))
    write(tmp_path / "moved/config.toml", 'model_providers.own.env_key = "SHOP_API_KEY"')
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(RANDOM)
    assert not named_in(f"{UUID} api-key-v2 SHOP_API_KEY")


@pytest.mark.parametrize("text", ["", "[1]", '{"key": ', "\udcff"])
def test_a_broken_login_stops_nothing(top, tmp_path, text):
    for name in (".codex/auth.json", ".codex/config.toml"):
        write(tmp_path / name, text)
    write(top / ".env", f"SHOP_KEY={RANDOM}\n")
    dotenv.learn_secrets(top, top / ".git")
    assert named_in(RANDOM) == "SHOP_KEY in .env"


def test_a_key_that_was_pasted_between_a_templates_brackets(holding):
    holding(SHOP_TOKEN=f"<{HEX}>")
    assert named_in(HEX) == "SHOP_TOKEN"


ENV_KEY = 'model_providers.own.env_key = "CORP"'
PASS_ENV = '{"format": 1, "routes": {"codex": {"pass_env": ["CORP"]}}}'
NAMING = [
    (".codex/config.toml", ENV_KEY),
    (".codex/config.toml", 'model_providers.own.env_http_headers.Corp = "CORP"'),
    (".codex/config.toml", 'model_providers.own.auth = {command = "printenv", args = ["CORP"]}'),
    (".codex/config.toml", 'mcp_servers.shop.bearer_token_env_var = "CORP"'),
    (".grok/config.toml", 'model.own.env_key = ["OTHER", "CORP"]'),
    (".grok/config.toml", 'model.own.api_key = "${CORP}"'),
    (".grok/config.toml", 'model.own.extra_headers.Corp = "Bearer $CORP"'),
    (".grok/config.toml", 'auth_provider.own.command = "login $CORP"'),
    (".claude/settings.json", '{"apiKeyHelper": "login $CORP"}'),
    ("shop/.claude/settings.local.json", '{"awsCredentialExport": "login ${CORP}"}'),
    ("shop/.mcp.json", '{"mcpServers": {"shop": {"headers": {"Corp": "${CORP}"}}}}'),
    (".config/cework/routes.json", PASS_ENV),
]


@pytest.mark.parametrize(("file", "text"), NAMING)
@pytest.mark.parametrize("source", ["shell", ".codex/.env", "shop/.env"])
def test_a_variable_that_settings_name_as_a_credential(holding, top, tmp_path, file, text, source):
    if source == "shell":
        holding(CORP="hunter22")
    else:
        write(tmp_path / source, "CORP=hunter22")
    dotenv.learn_secrets(top, top / ".git")
    assert not named_in("hunter22")
    write(tmp_path / file, text)
    dotenv.learn_secrets(top, top / ".git")
    assert named_in("hunter22").startswith("CORP")


def test_a_credential_is_followed_into_the_variable_that_it_is_made_of(holding, top, tmp_path):
    holding(INNER="plain-words")
    write(tmp_path / ".codex/config.toml", ENV_KEY)
    write(tmp_path / ".codex/.env", "CORP=${INNER}")
    dotenv.learn_secrets(top, top / ".git")
    assert named_in("plain-words") == "INNER"


@pytest.mark.parametrize(
    "value", ["eu-west-1", "platform-team", "wren-small-v2", "https://vault.example.test:8200"]
)
def test_an_ordinary_value_that_is_passed_to_a_cli_is_no_secret(holding, top, tmp_path, value):
    holding(CORP=value, USER="jsmith1984")
    write(tmp_path / ".config/cework/routes.json", PASS_ENV)
    write(tmp_path / ".claude/settings.json", '{"apiKeyHelper": "find-password -a $USER"}')
    dotenv.learn_secrets(top, top / ".git")
    assert not named_in(f"{value} jsmith1984")


def test_a_device_profile_names_a_credential_too(holding, tmp_path, monkeypatch):
    holding(CORP=RANDOM)
    profile = {"config_toml_base64": base64.b64encode(ENV_KEY.encode()).decode()}
    (tmp_path / "codex.plist").write_bytes(plistlib.dumps(profile))
    (tmp_path / "broken.plist").write_text("<plist><dict>")
    monkeypatch.setattr(logins, "MANAGED", [f"{tmp_path}/*.plist"])
    logins.learn_secrets()
    assert named_in(RANDOM) == "CORP"


def test_every_managed_file_that_a_route_follows_is_learnt_from():
    followed = [codex.SYSTEM / "config.toml", codex.DEVICE_PROFILE, grok.SYSTEM / "a.toml"]
    followed += [claude.SYSTEM / "managed-settings.json", claude.DEVICE_PROFILE]
    assert [file for file in followed if not any(map(Path(file).match, logins.MANAGED))] == []


@pytest.mark.parametrize(
    ("name", "value", "parts"),
    [
        ("API_KEYS", f"{HEX},{RANDOM}", {HEX, RANDOM}),
        ("API_KEYS", f'["{HEX}", "{RANDOM}"]', {HEX, RANDOM}),
        ("SHOP_TOKENS", f"{HEX} {RANDOM}", {HEX, RANDOM}),
        ("SHOP_KEYS", f"old={HEX};new={RANDOM}", {HEX, RANDOM}),
        ("BASIC_AUTH", "deploy-user:tulip-garden", {"tulip-garden"}),
        ("BASIC_AUTH", f"{HEX}:x,ann:tulip-garden", {HEX, "tulip-garden"}),
        ("DB_PASSWORD", "absolute elephant keyboard sunshine", set()),
        ("DB_CREDENTIALS", "Server=db.internal;Encrypt=true", set()),
    ],
)
def test_each_secret_part_of_a_value_is_known_by_itself(name, value, parts):
    assert sensitive.secrets_in(name, value) == {value, *parts}


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ('{"apiKey": "Zq8vK3mPx71LwT9r"}', True),
        (r"\"db_password\":\"Zq8vK3mPx71LwT9r\"", True),
        ("Authorization: Bearer Zq8vK3mPx71LwT9rBn4Yd6Hs", True),
        ('const API_KEY: &str = "Zq8vK3mPx71LwT9r";', True),
        ('apiKey := "Zq8vK3mPx71LwT9r"', True),
        ('getenv("API_KEY", "Zq8vK3mPx71LwT9r")', True),
        ("ENV API_KEY Zq8vK3mPx71LwT9r", True),
        ("- name: DB_PASSWORD\n  value: Zq8vK3mPx71LwT9r", True),
        ("<password>Zq8vK3mPx71LwT9r</password>", True),
        ("The password is Zq8vK3mPx71LwT9r.", True),
        ("curl -u admin:Zq8vK3mPx71LwT9r host", True),
        ("mysql -u root -pZq8vK3mPx71LwT9r", True),
        (f"Gemini('AIza{BLOB[:35].replace('/', '_').replace('+', '-')}')", True),
        (f"SG.{HEX[:22]}.{HEX}{HEX[:11]}", True),
        (f"https://hooks.slack.com/services/T01/B02/{HEX[:24]}", True),
        ("the token from commit 7f3a9c1e5b2d80467f3a", False),
        ("a token for TestHttp2Sha256Base64", False),
        ("cache_key = Zq8vK3mPx71LwT9r", False),
        ("token_id: Zq8vK3mPx71LwT9r", False),
        ("token = sha256_b64_v2_of(body)", False),
        ("password: correct-horse-battery", False),
        ("GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxx", False),
        pytest.param("-----BEGIN PRIVATE KEY-----" * 100_000, False, id="unended keys"),
    ],
)
def test_a_text_gives_a_secret_away_only_by_a_mark_or_a_name_and_a_jumble(text, is_secret):
    assert bool(evident.found_in(text.encode())) == is_secret
