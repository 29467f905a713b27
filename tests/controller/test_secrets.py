import base64
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cework.system import secrets

SECRET = 'sk-9f"Q/x+7??>>' + "Zt4" * 25


@pytest.fixture
def holding(inside, monkeypatch):
    def hold(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        secrets._needles.cache_clear()

    yield hold
    secrets._needles.cache_clear()


@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    before=st.binary(max_size=80),
    encode=st.sampled_from([bytes, base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]),
    size=st.integers(1, 300),
)
def test_a_stream_is_masked_however_it_is_encoded_and_cut(holding, before, encode, size):
    holding(SERVICE_TOKEN=SECRET)
    data = encode(before + SECRET.encode() + b" and the rest of the line")
    redactor = secrets.Redactor()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    head, mask, tail = b"".join(map(redactor.feed, [*chunks, b""])).partition(secrets.MASK)
    assert mask
    assert data.startswith(head)
    assert data.endswith(tail)
    assert len(data) - len(head) - len(tail) >= len(SECRET)


def test_a_secret_inside_json_is_masked(holding):
    holding(SERVICE_TOKEN=SECRET)
    assert json.loads(secrets.redact_text(json.dumps([SECRET]))) == ["[redacted]"]


def test_a_secret_is_found_across_the_reads_of_a_file(holding, tmp_path):
    holding(SERVICE_TOKEN=SECRET)
    (tmp_path / "big").write_bytes(b"." * (2**20 - 10) + SECRET.encode())
    assert secrets.found_in_file(tmp_path / "big")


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
def test_what_counts_as_a_secret(holding, name, value, text, masked):
    holding(**{name: value})
    assert (secrets.redact_text(text) != text) == masked
