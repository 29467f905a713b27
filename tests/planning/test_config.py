import re
import subprocess
from pathlib import Path

import pytest

from cework.protocol.errors import Refusal
from cework.routing import config

ON = "work_engine_mode: prefer\n"
CODEX = "work_engine_preferences:\n  - harness: codex\n"


@pytest.fixture
def load(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)

    def load(local=None, shared=None, track=config.SHARED):
        (tmp_path / config.FOLDER).mkdir(exist_ok=True)
        for name, text in ((config.LOCAL, local), (config.SHARED, shared)):
            if text is not None:
                (tmp_path / name).write_text(text)
        if (tmp_path / track).exists():
            subprocess.run(["git", "add", "-f", track], cwd=tmp_path, check=True)
        found = config.load(tmp_path)
        return found._replace(candidates=" ".join(map(str, found.candidates)))

    return load


@pytest.mark.parametrize("text", [None, "", "# work_engine_mode: prefer\n", "docs_root: x\n"])
def test_the_default_is_off(load, text):
    assert load(text) == ("off", "", "native", [])


def test_the_documented_example(load):
    page = Path(__file__).parents[2] / "docs/configuration.md"
    example = re.search(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)[1]
    assert load(example) == ("prefer", "codex claude:sonnet composer", "native", [])


@pytest.mark.parametrize(
    ("local", "shared", "mode", "candidates"),
    [
        (ON, CODEX, "prefer", "codex"),
        ("work_engine_mode: off\n", ON + CODEX, "off", "codex"),
        (ON + "work_engine_preferences: []\n", CODEX, "prefer", ""),
        (ON + "work_engine_preferences:\n", CODEX, "prefer", "codex"),
        (
            ON + "work_engine_target: claude\nwork_engine_model: opus",
            CODEX,
            "prefer",
            "claude:opus",
        ),
        (ON + "work_engine_model: opus\n", None, "prefer", ""),
        ("work_engine_mode: Require\nwork_engine_preferences: [grok]", None, "require", "grok-cli"),
    ],
)
def test_each_key_resolves_on_its_own(load, local, shared, mode, candidates):
    assert load(local, shared)[:2] == (mode, candidates)


@pytest.mark.parametrize("name", [config.LOCAL, config.SHARED])
def test_a_tracked_file_never_turns_egress_on(load, name):
    found = load(**{"local" if name == config.LOCAL else "shared": ON + CODEX}, track=name)
    assert found.mode == "off"
    assert "a tracked file cannot send your code anywhere" in found.warnings[0]


def test_nor_does_a_tracked_symlink_to_the_folder(load, tmp_path):
    (tmp_path / "settings").mkdir()
    (tmp_path / config.FOLDER).symlink_to("settings")
    assert load(ON + CODEX, track=config.FOLDER).mode == "off"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("work_engine_mod: prefer\n", ":1: unknown key 'work_engine_mod'; did you mean work_eng"),
        ("work-engine-mode: prefer\n", ":1: unknown key 'work-engine-mode'"),
        ("\nwork_engine_mode: on\n", ":2: work_engine_mode is 'on', not one of off, prefer"),
        (CODEX + "    modle: gpt-5\n", ":2: entry ignored: it takes harness and an optional model"),
        (CODEX.replace("codex", "codx"), ":2: entry ignored: no route is called 'codx'"),
        (ON, ":1: 'prefer' has no valid work_engine_preferences"),
    ],
)
def test_a_mistyped_key_or_value_is_reported(load, text, warning):
    found = load(text)
    assert found.candidates == ""
    assert config.LOCAL + warning in found.warnings[0]


def test_a_mistyped_list_does_not_fall_back_to_another_recipient(load):
    assert load(ON + "work_engine_preferences: [claud]", CODEX).candidates == ""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (ON + "\tx: [", ":2: not valid YAML"),
        ("work_engine_mode:prefer", ":1: expected 'key: value' lines"),
        (ON + "work_engine_mode: off", ":2: work_engine_mode is set twice"),
    ],
)
def test_an_unreadable_file_is_refused(load, text, reason):
    with pytest.raises(Refusal, match=reason):
        load(text)
