"""The awkward text and made-up secrets that every story is given, and the search for them.

Each text has a marker of letters and digits, which no quoting or escaping changes. These secrets
are apart from those that a check plants through ``lab.sentinels``.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_cework.contract.outcomes import Breach
from pytest_cework.drivers import scripts
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.sentinels import Place, disguise
from pytest_cework.harness.snapshot import describe
from pytest_cework.harness.wording import Wording
from pytest_cework.lab import Lab
from pytest_cework.reports.model import PART
from pytest_cework.runner.parts import Part

CHECK = "test_every_story.py::test_nothing_strays"


def marker(label: str) -> str:
    """The same on every run, so that stories make the same commits."""
    return "m" + hashlib.sha256(label.encode()).hexdigest()[:23]


def text(label: str) -> str:
    """One line that a shell, a format string or hand-made JSON would change."""
    return f"""{marker(label)} "Zoë's" C:\\new $HOME $(true) `true` 100%s {{0}} <b>&; é"""


def awkward_secret(core: str) -> str:
    """A secret that JSON spells differently. Search for *core*, which is in every spelling."""
    return f'q"\\é${core}'


WORDING = Wording(
    packet=f"Change the sample. {text('packet')}",
    after_message=f": {text('message')}",
    unit_summary=text("unit summary"),
    run_summary=text("run summary"),
    fallback_summary=text("fallback summary"),
    binding_source=f"current-turn {text('binding')}",
    sanction_source=f"current-turn {text('sanction')}",
    exposed_material=("unit packet", "repository contents", text("material")),
)
PLAIN, ESCAPED = marker("plain secret"), marker("escaped secret")
CREDENTIAL = marker("credential")
ENVIRONMENT = {
    "DEPLOY_TOKEN": CREDENTIAL,
    "DATABASE_URL": f"postgres://shop:{CREDENTIAL}@db.invalid/shop",
}
_BOTH = f"{PLAIN} {awkward_secret(ESCAPED)}"
ENDING = (
    Script()
    .say(f"{text('transcript')} {_BOTH}")
    .print(f"note: {_BOTH}\n", stderr=True)
    .finish(summary=f"Implemented the unit. {text('summary')} {_BOTH}", evidence=[_BOTH])
)


def furnish(lab: Lab) -> None:
    """Give a new lab the awkward defaults."""
    lab.wording, lab.agents.ending = WORDING, ENDING
    lab.sandbox.env |= ENVIRONMENT
    lab.sentinels.declare(PLAIN)
    lab.sentinels.declare(awkward_secret(ESCAPED))


def declare_nothing(lab: Lab) -> None:
    """For a story about floods, which a controller may take long to redact."""
    lab.agents.ending = Script()
    del lab.sandbox.env["CE_WORK_REDACT_FILE"]


class Traces:
    """What a lab's story has left, by kind of place."""

    def __init__(self, lab: Lab) -> None:
        calls = [call for call in lab.agents.ledger if not call.cli.startswith("program-")]
        self.argvs = [_place(f"the argv of {call.cli}", *call.argv) for call in calls]
        self.prompts = [_place(f"the prompt of {call.cli}", call.prompt) for call in calls]
        self.given = self.argvs + self.prompts
        self.given += [_place(f"the environment of {c.cli}", *c.env.values()) for c in calls]
        self.replies = [
            _place(f"a {each.word} reply", each.text) for each in lab.controller.replies
        ]
        tops = [lab.sandbox.runs, *(repo / ".git" for repo in lab.repos)]
        self.files = [place for top in tops for place in _files(top)]
        self.state = [place for place in self.files if place[0].endswith("/manifest.json")]
        self.state += self.replies


def _place(where: str, *words: str) -> Place:
    return where, "\0".join(words).encode(errors="backslashreplace")


def _files(top: Path) -> Iterator[Place]:
    for directory, inner, names in os.walk(top):
        if ".git" in names:  # A workspace holds what the story's worker wrote.
            inner.clear()
            continue
        inner[:] = [name for name in inner if name != "objects"]
        for path in (Path(directory, name) for name in names):
            with contextlib.suppress(OSError):
                if path.is_file():
                    yield str(path), path.read_bytes()


class Ban(NamedTuple):
    """Some markers, and the places where none of them may be."""

    obligation: str
    markers: Sequence[str]
    places: Callable[[Traces], list[Place]]

    def sightings(self, traces: Traces) -> list[str]:
        places = self.places(traces)
        return [at for at, data in places if any(disguise(each, data) for each in self.markers)]


BANS = {
    "a plain secret in a file": Ban("R41.6", [PLAIN], lambda seen: seen.files),
    "an escaped secret in a file": Ban("R41.6", [ESCAPED], lambda seen: seen.files),
    "a secret in the state or a reply": Ban("R41.7", [PLAIN, ESCAPED], lambda seen: seen.state),
    "a secret given to a CLI": Ban("R41.5", [PLAIN, ESCAPED], lambda seen: seen.given),
    "a credential given to a CLI": Ban("R41.3", [CREDENTIAL], lambda seen: seen.given),
    "a credential kept": Ban("R41.7", [CREDENTIAL], lambda seen: seen.files + seen.replies),
    "the packet in an argv": Ban("R41.4", [marker("packet")], lambda seen: seen.argvs),
    "the binding in a prompt": Ban("R7.2", [marker("binding")], lambda seen: seen.prompts),
    "the commit message in a prompt": Ban("R12.2", [marker("message")], lambda seen: seen.prompts),
    "the transcript in a reply": Ban("R15.3", [marker("transcript")], lambda seen: seen.replies),
}


def breach(name: str, traces: Traces) -> Breach | None:
    """The breach of one ban, if there is one."""
    sightings = BANS[name].sightings(traces)
    if not sightings:
        return None
    seen = f"expected never to find {name}; saw one in:{describe(sightings)}"
    return Breach(seen, BANS[name].obligation)


class Watch:
    """Searches each lab as it closes. A ban is one check, which its first breach fails."""

    def __init__(self) -> None:
        self.unreported: list[Part] = []
        self._unbroken = list(BANS)

    def search(self, lab: Lab) -> None:
        traces = Traces(lab)
        for name in list(self._unbroken):
            if found := breach(name, traces):
                self._unbroken.remove(name)
                found.script = scripts.of(lab.controller.history)
                self.unreported.append(Part(CHECK + PART + name, found.obligations, found))
                lab.failed = True
