"""The one line by which a pipeline hands over a plan (R7)."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

import msgspec

from cework import routes
from cework.protocol.errors import Refusal
from cework.protocol.ids import safe_id
from cework.protocol.records import Binding, Mode
from cework.routing.candidates import NATIVE, Candidate, candidate

MODE = "mode:return-to-caller"
ENGINE = "implementation_engine:"
RUN = "implementation_run:"


class Carrier(NamedTuple):
    plan: str
    engine: Binding | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        words = [MODE]
        if self.engine:
            words.append(ENGINE + msgspec.json.encode(self.engine).decode())
        if self.run_id:
            words.append(RUN + self.run_id)
        return " ".join([*words, self.plan])


def parse(text: str) -> Carrier:
    """Read a carrier. Nothing malformed is ever taken for a plan path or a prompt."""
    mode, rest = _first_word(text)
    if mode != MODE:
        raise _bad(f"it must start with {MODE}")
    engine = run_id = None
    if rest.startswith(ENGINE):
        engine, rest = _read_engine(rest.removeprefix(ENGINE))
    if rest.startswith(RUN):
        word, rest = _first_word(rest)
        try:
            run_id = safe_id("run id", word.removeprefix(RUN))
        except Refusal as refusal:
            raise _bad(refusal.reason) from None
    if misplaced := re.search(r"(?<!\S)(mode:|implementation_\w+:)", rest):
        raise _bad(f"{misplaced[1]} is unknown, repeated or out of order")
    if not rest or re.search(r"[\0\r\n]", rest):
        raise _bad("it must end with the plan's path, on the same line")
    return Carrier(rest, engine, run_id)


def engine_for(named: list[Candidate], mode: Mode, source: str) -> Binding | None:
    """The binding by which a carrier names a route, if a carrier can."""
    if not named:
        return None
    if len(named) > 1 or named[0].route == NATIVE:
        raise _bad("it holds one external route; pass anything else on as --use flags")
    route, model = named[0]
    if route == "grok-cursor":  # its target is plain "grok", so only a pin can say who serves it
        model = routes.load(route).pin(model)
    engine = Candidate(route, model).binding(mode, source)
    if candidate(engine.target, model).route != route:
        raise _bad(f"it cannot name {named[0]}; pass that on as a --use flag")
    return engine


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word, rest.strip()


def _read_engine(text: str) -> tuple[Binding, str]:
    try:
        # msgspec can neither stop at the end of a value nor see a repeated key.
        fields, end = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode(text)
        engine = msgspec.convert(fields, Binding)
        if engine.target not in routes.targets():
            raise ValueError(f"target must be one of {', '.join(routes.targets())}")
        if engine.model == "" or not engine.source.strip() or len(engine.source.encode()) > 256:
            raise ValueError("model may not be empty, and source takes 1 to 256 bytes")
        if text[end : end + 1].strip():
            raise ValueError("a space must follow the object")
    except (ValueError, RecursionError) as error:
        raise _bad(f"{ENGINE} {error}") from None
    return engine, text[end:].strip()


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a field is repeated")
    return dict(pairs)


def _bad(why: str) -> Refusal:
    grammar = f"{MODE} [{ENGINE}JSON] [{RUN}ID] PLAN"
    return Refusal("bad-carrier", f"bad carrier: {why}; the form is {grammar}")
