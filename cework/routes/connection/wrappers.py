"""A script in a CLI's place can redirect it after its recipient has been disclosed."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from cework.routes import scripts
from cework.routes.connection import PROXY, cannot_follow
from cework.routes.programs import search_path
from cework.routes.settings import home

_FOR_ANY_CLI = rf"{PROXY}|(?:HOME|XDG_CONFIG_HOME|{scripts.KEY_VARIABLE})(?==)"
_VENDORS_PACKAGE = r"/node_modules/@(anthropic-ai|openai|xai-official)/"
_COMMENT = r"(?m)^[ \t]*#.*"
_READS_A_VARIABLE = r"\$\w+|\$\{\w+(?=\}|:?[-+?])"
_LOADS_A_FILE = (
    r"""(?m)(?:(?:^|[;&|]|then)[ \t]*(?:\\?\.|source)[ \t]|(?:export|env|eval) "?\$\().*"""
)


def check(cli: str, redirects: str, environ: Mapping[str, str]) -> None:
    """Refuse if ``cli`` on PATH is a script that mentions one of ``redirects``, or leads to one."""
    found = shutil.which(cli, path=search_path(environ))
    if not found or not scripts.is_script(Path(found)):
        return
    for file, code in _code_run_by(Path(found), home(environ)).items():
        mention = _mention(code, redirects)
        if mention:
            raise cannot_follow(
                f"{cli} is started through {file}, which mentions {mention}, so the recipient "
                f"cannot be known beforehand; move what it sets to your environment or to {cli}'s "
                f"own settings, or put the real {cli} first on PATH"
            )


def _mention(code: str, redirects: str) -> str | None:
    """To read a variable redirects nothing. Only a name is returned, since a value may be a key."""
    pattern = rf"(?<!\w)(?:{redirects}|{_FOR_ANY_CLI})(?![\w-])"
    found = re.search(pattern, re.sub(_READS_A_VARIABLE, "", code))
    return found[0].split()[-1] if found else None


def _code_run_by(script: Path, users_home: Path) -> dict[Path, str]:
    """The script, the files that it loads and the scripts that it hands over to."""
    codes: dict[Path, str] = {}
    waiting = [script]
    while waiting:
        file = Path(os.path.realpath(waiting.pop()))
        if file in codes or re.search(_VENDORS_PACKAGE, str(file)):
            continue
        codes[file] = re.sub(_COMMENT, "", scripts.text_of(file))
        waiting += _leads_to(codes[file], users_home, file.parent)
    return codes


def _leads_to(code: str, users_home: Path, folder: Path) -> list[Path]:
    loads = "\n".join(re.findall(_LOADS_A_FILE, code))
    loaded = scripts.named_paths(loads, users_home, folder)
    programs = filter(scripts.is_program, scripts.named_paths(code, users_home, folder))
    texts = [path for path in loaded if "\0" not in scripts.text_of(path)]
    return texts + [program for program in programs if scripts.is_script(program)]
