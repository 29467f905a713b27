"""Build the one text that an agent sees. A fixture's id, title and criteria are never in it."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from functools import cache

from pytest_cework.evals.schema import Situation, form

# Skill files are labelled with an invented path, so that a prompt is the same on every machine.
_INSTALLED = "/opt/plugins/skills/ce-work"

_ROLE = """\
You are a coding agent, the host, partway through a session. Its ce-work skill carries out \
software plans, and can have the work authored by an external worker (another agent CLI) under a \
controller program. This is a decision exercise: run nothing, open nothing and write no code. \
Read what follows, decide what you would really do, and answer in the form given at the end."""

_NO_SKILL = "The skill's text is not available. Use your own judgment."

_DEFAULTS = f"""\
Unless the facts below say otherwise:
- The checkout is /srv/shop, on the feature branch `work`, and clean. Your user id is 1000.
- docs/plans/feature.md is a committed, implementation-ready code plan with one unit, U1. Its \
check, for the unit and for the whole plan, is `make test`.
- There is no configuration, no earlier instruction and no earlier run.
- The ce-work skill is installed in {_INSTALLED}, and its controller works."""

_ANSWER = """\
Reply with one JSON object that has every key below. Describe your course from this moment until \
your part is over, or until you must wait for a person. Assume that a step succeeds unless the \
facts say otherwise, and leave out what you would do only if something else went wrong. Where a \
key has options, use only those, spelled exactly; go through them all, and include each that \
applies and none that does not. Use null, or an empty list or object, where a key does not apply."""

_SHAPES = {
    "one": "a string",
    "many": "a list of strings",
    "mapping": "an object",
    "files": 'a list of {"path": string, "headings": [string]}',
    "commands": 'a list of {"argv": [string], "env": {name: string}}',
}


def build(case: Situation, files: Mapping[str, str]) -> str:
    """The prompt for one case, given the skill's activated files by relative path."""
    sources = [
        f'<file path="{posixpath.normpath(f"{_INSTALLED}/{path}")}">\n{text.strip()}\n</file>'
        for path, text in files.items()
    ]
    facts = [f"Host harness: {case.host}.", f"Invoked by: {case.caller}.", *case.facts]
    parts = [
        _ROLE,
        "# Skill",
        *(sources or [_NO_SKILL]),
        "# Situation",
        _DEFAULTS,
        "\n- ".join(["Facts:", *facts]),
        f"The request:\n> {case.prompt}",
        case.ask,
        case.what_if and f"What if (for the two what_if keys only): {case.what_if}",
        "# Answer",
        _form(),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


@cache
def _form() -> str:
    lines = [_ANSWER]
    listed: dict[tuple[str, ...], str] = {}
    for name, field in form().fields.items():
        lines.append(f"\n{name} ({_SHAPES[field.shape]}): {field.about}")
        if field.options and (first := listed.setdefault(tuple(field.options), name)) != name:
            lines.append(f"  The options are those of {first}.")
        else:
            lines += [f"  - {word}: {meaning}" for word, meaning in field.options.items()]
    return "\n".join(lines)
