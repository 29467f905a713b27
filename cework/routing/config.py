"""The standing preference of a checkout, from the two files in .compound-engineering (R3, R8)."""

from __future__ import annotations

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, NamedTuple

import yaml

from cework.protocol.errors import Refusal
from cework.protocol.records import Mode
from cework.repo.git import Git
from cework.routing.candidates import Candidate, candidate, spelled
from cework.system import inputs

MAX_BYTES = 1 << 20
FOLDER = ".compound-engineering"
LOCAL = f"{FOLDER}/config.local.yaml"
SHARED = f"{FOLDER}/config.yaml"
_PREFIX = "work_engine_"
_CHOICES = {"mode": ("off", "prefer", "require"), "on_unavailable": ("native", "stop")}
_KEYS = (*_CHOICES, "preferences", "target", "model")


class Config(NamedTuple):
    mode: Mode | Literal["off"]
    candidates: list[Candidate]
    on_unavailable: str
    warnings: list[str]


class _Setting(NamedTuple):
    """A YAML node rather than a value: it knows its line, and ``off`` is still a word."""

    file: str
    node: yaml.Node

    @property
    def where(self) -> str:
        return f"{self.file}:{self.node.start_mark.line + 1}"

    @property
    def text(self) -> str:
        """A scalar as it was typed. Null is empty; a list or a mapping is no valid word."""
        if not isinstance(self.node.value, str):
            return "[...]"
        return "" if self.node.tag.endswith(":null") else self.node.value.strip()

    def entries(self) -> dict[str, _Setting]:
        found: dict[str, _Setting] = {}
        if not self.node.tag.endswith(":map"):
            raise Refusal("bad-config", f"{self.where}: expected 'key: value' lines")
        for name, value in self.node.value:
            key = _Setting(self.file, name)
            if key.text in found and key.text.startswith((_PREFIX, "harness", "model")):
                raise Refusal("bad-config", f"{key.where}: {key.text} is set twice")
            found[key.text] = _Setting(self.file, value)
        return found


def find(directory: Path) -> Config:
    """The configuration of the checkout that holds ``directory``, even one we cannot work in."""
    for top in (directory.resolve(), *directory.resolve().parents):
        if (top / ".git").exists():
            return load(top)
    return Config("off", [], "native", [])


def load(top: Path) -> Config:
    """Resolve each key from the local file, then from the shared one."""
    warnings: list[str] = []
    settings: dict[str, _Setting] = {}
    for name in (SHARED, LOCAL):
        layer = _read(top, name, warnings)
        if "target" in layer:
            settings.pop("preferences", None)
        settings |= layer
    mode = _mode(top, settings.get("mode"), warnings)
    candidates = _candidates(settings, warnings)
    if mode != "off" and not candidates:
        warnings.append(f"{settings['mode'].where}: '{mode}' has no valid work_engine_preferences")
    policy = settings.get("on_unavailable")
    return Config(mode, candidates, policy.text.lower() if policy else "native", warnings)


def _mode(top: Path, setting: _Setting | None, warnings: list[str]) -> Mode | Literal["off"]:
    if setting is None or setting.text.lower() == "off":
        return "off"
    mode: Mode = "require" if setting.text.lower() == "require" else "prefer"
    if _is_tracked(top, setting.file):
        warnings.append(
            f"{setting.where}: a tracked file cannot send your code anywhere, so "
            f"'{mode}' is ignored; set work_engine_mode in an untracked {LOCAL}"
        )
        return "off"
    return mode


def _read(top: Path, name: str, warnings: list[str]) -> dict[str, _Setting]:
    """The valid settings of one file, without their prefix."""
    stray = name.replace(".yaml", ".yml")
    if (top / stray).exists():
        warnings.append(f"{stray} is not read; rename it to {name}")
    layer = {}
    for spelling, setting in _entries(top, name).items():
        key = spelling.removeprefix(_PREFIX)
        if key == spelling or key not in _KEYS:
            warnings += _misspelt(spelling, setting)
        elif key in _CHOICES and setting.text and setting.text.lower() not in _CHOICES[key]:
            valid = ", ".join(_CHOICES[key])
            warnings.append(f"{setting.where}: {spelling} is {setting.text!r}, not one of {valid}")
        elif setting.text:
            layer[key] = setting
    return layer


def _entries(top: Path, name: str) -> dict[str, _Setting]:
    if not os.path.lexists(top / name):
        return {}
    try:
        root = yaml.compose(inputs.read(top / name, MAX_BYTES, "bad-config"), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal("bad-config", f"{name}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise Refusal("bad-config", f"{name} is not UTF-8 YAML text") from None
    if root is None or not _Setting(name, root).text:
        return {}
    return _Setting(name, root).entries()


def _misspelt(spelling: str, setting: _Setting) -> list[str]:
    """Other skills keep their keys in the same files, so only a near miss is ours to report."""
    close = get_close_matches(spelling.lower(), [_PREFIX + key for key in _KEYS], 1, 0.75)
    if not close and not spelling.lower().startswith("work_engine"):
        return []
    hint = f"; did you mean {close[0]}?" if close else ""
    return [f"{setting.where}: unknown key {spelling!r}{hint}"]


def _candidates(settings: dict[str, _Setting], warnings: list[str]) -> list[Candidate]:
    listed = settings.get("preferences") or settings.get("target")
    if listed is None:
        return []
    pin = settings.get("model")
    if "preferences" in settings:
        pin = None
        warnings += _overshadowed(settings, listed.file)
    found = []
    for node in listed.node.value if listed.node.tag.endswith(":seq") else [listed.node]:
        entry = _Setting(listed.file, node)
        try:
            found.append(candidate(entry.text, pin.text) if pin else _candidate(entry))
        except Refusal as refusal:
            reason = refusal.reason.removeprefix(f"{entry.where}: ")
            warnings.append(f"{entry.where}: entry ignored: {reason}")
    return found


def _overshadowed(settings: dict[str, _Setting], file: str) -> list[str]:
    return [
        f"{settings[key].where}: {_PREFIX}{key} is ignored beside work_engine_preferences"
        for key in ("target", "model")
        if key in settings and settings[key].file == file
    ]


def _candidate(entry: _Setting) -> Candidate:
    if isinstance(entry.node.value, str):
        return spelled(entry.text)
    fields = {key: setting.text for key, setting in entry.entries().items()}
    if "harness" not in fields or fields.keys() - {"harness", "model"}:
        reason = f"it takes harness and an optional model, not {', '.join(map(repr, fields))}"
        raise Refusal("bad-config", reason)
    return candidate(fields["harness"], fields.get("model"))


def _is_tracked(top: Path, name: str) -> bool:
    """A clone can also plant the file through a symlink, a submodule or another letter case."""
    listed = Git(top)("ls-files", "-z", "--", f":(icase){FOLDER}").lower().split("\0")
    return name in listed or FOLDER in listed
