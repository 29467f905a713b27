"""Each CLI's own ways to end a turn, and what the record then says. One wave for each CLI."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.adapters import SYMPTOMS
from pytest_cework.conformance.crews import Crew, expect_no_result, expect_result, plan_of
from pytest_cework.conformance.jobs import result
from pytest_cework.conformance.planning import Host, expect, expect_mention
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


class Ending(NamedTuple):
    script: Script
    is_sound: bool = False
    kind: str | None = None
    """Which of the `SYMPTOMS` the reason has. The empty string stands for none of them."""
    served: tuple[str, ...] = ()
    """The standings that the claim about its model may have."""
    told: tuple[str, ...] = ()
    """What the host must be told of the worker's request."""
    writes: bool = True
    """Whether a model has written the unit's file before that."""

    @property
    def obligations(self) -> list[str]:
        names = ["S8.4" if self.is_sound else "S8.1"]
        if self.kind is not None:
            names.append("S8.3")
        if self.served:
            names.append("R10.7" if "verified" in self.served else "R10.4")
        return [*names, "R22.3"] if self.told else names


def events(*each: object, end: str = "\n") -> Script:
    return Script().print("\n".join(map(json.dumps, each)) + end).exit(0)


def codex_says(kind: str, **item: str) -> dict[str, object]:
    return {"type": "item.completed", "item": {"id": "item_0", "type": kind, **item}}


def grok_ends(*models: str, reason: str = "end_turn") -> dict[str, object]:
    return {"type": "end", "stopReason": reason, "modelUsage": {model: {} for model in models}}


_ANSWER = codex_says("agent_message", text=result())
_TEXT = {"type": "text", "data": result()}
_RETRYING = {"type": "error", "message": "Reconnecting... 1/5 (429 Too Many Requests)"}
_NOT_VERIFIED, _NO_MISMATCH = ("mismatch", "unverified"), ("verified", "unverified")

ENDINGS = {
    "codex": {
        "a rejected login": Ending(Script().fail("auth-failure"), kind="auth"),
        "a refusal": Ending(
            events({"type": "turn.failed", "error": {"message": "It is against the usage policy"}}),
            kind="refusal",
        ),
        "a result in a turn that never ends": Ending(events(_ANSWER)),
        "a retry, a warning and no last newline": Ending(
            events(
                _RETRYING,
                codex_says("error", message="Model metadata was not found"),
                _ANSWER,
                {"type": "turn.completed"},
                end="",
            ),
            is_sound=True,
        ),
        "a request for scope": Ending(
            Script().finish("scope_expansion", "It is shared.", requested_paths=["a.py", "z.py"]),
            told=("It is shared.", "a.py", "z.py"),
        ),
    },
    "claude:claude-sonnet-5-6": {
        "a spent quota": Ending(Script().fail("rate-limit"), kind="quota"),
        "no login, in words that no model wrote": Ending(
            Script().fail("no-auth"), kind="auth", served=("unverified",), writes=False
        ),
        "a fault of the server": Ending(Script().fail("server-error"), kind=""),
        "a result, and a refusal": Ending(
            events({"type": "result", "stop_reason": "refusal", "result": result()})
        ),
        "a dated name, and a result that is only structured": Ending(
            Script().serve("claude-sonnet-5-6-20260301").say("Done.")
            + events({"type": "result", "result": "", "structured_output": json.loads(result())}),
            is_sound=True,
            served=_NO_MISMATCH,
        ),
    },
    "grok:grok-4.5": {
        "no login": Ending(Script().fail("no-auth"), kind="auth"),
        "a result, and an error": Ending(
            events(_TEXT, {"type": "error", "message": "rate_limit_error"}, grok_ends()),
            kind="quota",
        ),
        "a result, and more work": Ending(
            events(_TEXT, {"type": "tool_call"}, {"type": "text", "data": "Hm."}, grok_ends())
        ),
        "a result in a turn that never ends": Ending(events(_TEXT)),
        "a second model": Ending(
            events(_TEXT, grok_ends("grok-4.5", "grok-3-mini", "grok-4.5-latest")),
            is_sound=True,
            served=_NOT_VERIFIED,
        ),
    },
    "cursor": {
        "a spent quota, and more on stderr": Ending(
            Script().print("Starting\nYou've hit your usage limit.\nBye\n", stderr=True).exit(1),
            kind="quota",
        ),
        "a result in a turn that never ends": Ending(Script().say(result()).exit(0)),
        "a result of the wrong types": Ending(Script().reply(result(changed_files="U3.txt"))),
    },
}


def judge(host: Host, ending: Ending, record: Mapping[str, Any], obligation: str) -> None:
    __tracebackhide__ = True
    if obligation == "S8.4":
        expect_result(host, record, f"{record['unit_id']}.txt")
    elif obligation == "S8.1":
        expect_no_result(record)
    elif obligation == "S8.3":
        reason = str(record["failure_reason"])
        # The CLI's own words may be quoted after the controller's verdict.
        said = reason.partition(":")[0] if ending.kind == "" else reason
        named = [kind for kind, symptom in SYMPTOMS.items() if re.search(symptom, said, re.I)]
        expect(f"the kind of {reason!r}", " and ".join(named), ending.kind)
    elif obligation == "R22.3":
        expect_mention("the request", record["report"], *ending.told)
    else:
        standing = record["report"]["model_receipt_status"]
        assert standing in ending.served, f"expected one of {ending.served}; saw {record['report']}"


def wave(use: str) -> object:
    names = sorted({name for ending in ENDINGS[use].values() for name in ending.obligations})
    return pytest.param(use, id=use.partition(":")[0], marks=pytest.mark.clause(*names))


@pytest.mark.parametrize("use", [wave(use) for use in ENDINGS])
def test_endings(lab: Lab, parts: Parts, use: str) -> None:
    """Only a finished turn with a sound result counts. The record has the cause and the model."""
    endings = ENDINGS[use]
    host = Host.routing(lab, plan_of([""] * len(endings)))
    scripts = {
        label: (Script().write(f"U{number}.txt") if ending.writes else Script()) + ending.script
        for number, (label, ending) in enumerate(endings.items(), 1)
    }
    records = Crew(host, scripts, use).ended()
    for label, ending in endings.items():
        for obligation in ending.obligations:
            with parts.judge(f"{label} ({obligation})", obligation):
                judge(host, ending, records[label], obligation)
