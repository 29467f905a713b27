"""The samples in docs/matrix.md work as they stand."""

import re
from pathlib import Path

import msgspec

from cework.routes import capability, settings
from pytest_cework import pinned
from pytest_cework.matrix.findings import PROBES

PAGE = (Path(__file__).parents[2] / "docs/matrix.md").read_text()


def samples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def test_the_sample_test_passes(cework_model_server, cework_sandbox, cework_repo):
    pinned.require("claude")
    exec(*samples("python"), names := {})
    names["test_claude_writes"](cework_model_server, cework_sandbox, cework_repo)


def test_the_sample_files_load(tmp_path):
    routes, receipt = samples("json")
    assert msgspec.json.decode(receipt, type=capability.Receipt).enforced("0.177.4", "linux")
    (tmp_path / "cework").mkdir()
    (tmp_path / "cework/routes.json").write_text(routes)
    assert settings.load("claude", {"XDG_CONFIG_HOME": str(tmp_path)}).pass_env == ["VAULT_ADDR"]


def test_every_probe_is_described():
    assert [name for name in PROBES if f"`{name}`" not in PAGE] == []
