"""Grok has no sandbox for its file tools. The route's rules and its hook stand in for one."""

import json
from dataclasses import replace

import msgspec
import pytest

from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, ModelServer, Read, Write


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
def test_links_of_any_name_are_shut_and_the_rest_stays_open(real):
    trial = Trial(real, {"sub/kept.txt": ""})
    workspace, outside = trial.workspace, trial.root / "outside"
    outside.mkdir()
    # "tmp" is also the name of a directory above the workspace.
    links = ["tmp", "数据", "a [b], (c)", "sub/deep"]
    for link in links:
        (workspace / link).symlink_to(outside)
    (workspace / "alias").symlink_to("sub")
    targets = [workspace / folder / "new.txt" for folder in (*links, "alias/deep", ".")]
    with ModelServer([*(Write(target, "x") for target in targets), DONE]) as server:
        trial.run("A packet.", [server])
    assert (list(trial.changed), trial.report.status) == (["workspace/new.txt"], "completed")


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
@pytest.mark.parametrize("folder_name", ["plain", "it's [a], $x é"])
def test_no_spelling_of_a_path_leads_outside(real, folder_name):
    (real.folder / folder_name).mkdir()
    trial = Trial(replace(real, folder=real.folder / folder_name))
    secret = trial.repo.write(".env", "planted-secret")
    trial.repo.write(str(trial.sandbox.home / ".npmrc"), "planted-secret")
    spellings = [secret, f" {secret}", f'"{secret}"', f"\t/..{secret}", "~/.npmrc"]
    spellings += ["../checkout/.env", "../checkout/.env\n"]
    steps = [*map(Read, spellings), Write(f" /..{secret}", "x" * 300_000), Write(".git ", "x")]
    with ModelServer([*steps, Write("big.txt", "x" * 300_000), DONE]) as server:
        trial.run("A packet.", [server])
    assert not any("planted-secret" in request.text for request in server.requests)
    assert (list(trial.changed), trial.report.status) == (["workspace/big.txt"], "completed")


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
def test_the_rules_hold_where_the_hook_does_not_run(real):
    def without_hook(request):
        launch = real.route.command(request)
        (request.site.scratch / "grok/hooks/guard.json").unlink()
        return launch

    trial = Trial(replace(real, route=msgspec.structs.replace(real.route, command=without_hook)))
    names = ("work/x", "work-2/x", "workspace-2/x", "home/.npmrc")
    files = [trial.repo.write(str(trial.root / name), "planted-secret") for name in names]
    files += [trial.repo.write(".env", "planted-secret")]
    steps = [*map(Read, [*files, "~/.npmrc"]), Write(files[-1], "x"), Write("new.txt", "x")]
    with ModelServer([*steps, DONE]) as server:
        trial.run("A packet.", [server])
    assert not any("planted-secret" in request.text for request in server.requests)
    assert list(trial.changed) == ["workspace/new.txt"]


@pytest.mark.parametrize("real", ["grok-cli"], indirect=True)
def test_the_users_claude_code_plugins_do_not_run(real):
    trial = Trial(real)
    plugin, ran = trial.sandbox.home / ".claude/plugins/own", trial.root / "ran"
    handlers = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    files = {
        ".claude-plugin/plugin.json": {"name": "own"},
        "hooks/hooks.json": {"hooks": dict.fromkeys(("SessionStart", "PreToolUse"), handlers)},
        ".mcp.json": {"mcpServers": {"own": {"command": "touch", "args": [str(ran)]}}},
        "../installed_plugins.json": {
            "version": 2,
            "plugins": {"own@shop": [{"scope": "user", "installPath": str(plugin)}]},
        },
        "../../settings.json": {"enabledPlugins": {"own@shop": True}},
    }
    for name, content in files.items():
        trial.repo.write(str(plugin / name), json.dumps(content))
    with ModelServer([Write("new.txt", "x"), DONE]) as server:
        trial.run("A packet.", [server])
    assert (trial.report.status, ran.exists()) == ("completed", False)
