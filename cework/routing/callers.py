"""How a route is spelled, and the one line by which a pipeline hands over a plan (R7)."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

import msgspec

from cework import routes
from cework.protocol.errors import Refusal, command
from cework.run.runs import safe_id
from cework.run.state import Binding

MODE = "mode:return-to-caller"
ENGINE = "implementation_engine:"
RUN = "implementation_run:"
NATIVE = "native"


class Candidate(NamedTuple):
    """One fixed route, with the model pinned on it if there is one."""

    route: str
    model: str | None = None

    def __str__(self) -> str:
        return f"{self.route}:{self.model}" if self.model else self.route

    def binding(self, mode: str, source: str) -> Binding:
        target = routes.load(self.route).target
        fields = {"mode": mode, "target": target, "model": self.model, "source": source}
        return msgspec.convert(fields, Binding)


def candidate(name: str, model: str | None = None) -> Candidate:
    """The route for a harness and a model. Cursor reaches three recipients, by model (R9)."""
    name, family = name.strip().lower(), (model or "").lower()
    if name not in (*routes.targets(), *routes.declared(), NATIVE) or (name == NATIVE and model):
        known = ", ".join(routes.targets())
        raise Refusal("bad-route", f"no route is called {name[:60]!r}; use {known}")
    if name == "cursor" and family.startswith("composer"):
        name = "composer"
    elif name == "cursor" and family.startswith(("grok", "cursor-grok")):
        name = "grok-cursor"
    elif name == "grok":
        name = "grok-cursor" if family.startswith("cursor-grok") else "grok-cli"
    unpinned = family in ("", "auto", "default", name.partition("-")[0])
    return Candidate(name, None if unpinned else model)


def spelled(text: str) -> Candidate:
    """Read ``NAME[:MODEL]``."""
    return candidate(*re.split("[:@]", text, maxsplit=1))


def strength_flags(parser: ArgumentParser, prefix: str = "", about: str = "") -> None:
    """``--use`` and ``--only``: the same list, as a preference or as a requirement (R6)."""
    group = parser.add_mutually_exclusive_group()
    for flag, verb in (("use", "prefer"), ("only", "require")):
        help = f"{about}{verb} NAME[:MODEL]; repeat to give an order"
        group.add_argument(
            f"--{prefix}{flag}", action="append", default=[], metavar="ROUTE", help=help
        )


class Carrier(NamedTuple):
    plan: str
    engine: Binding | None = None
    run_id: str | None = None

    def __str__(self) -> str:
        engine = ENGINE + msgspec.json.encode(self.engine).decode() if self.engine else None
        return " ".join(filter(None, [MODE, engine, self.run_id and RUN + self.run_id, self.plan]))


def parse(text: str) -> Carrier:
    """Read a carrier. Nothing malformed is ever taken for a plan path or a prompt."""
    mode, *tail = text.split(maxsplit=1) or [""]
    rest = "".join(tail).strip()
    if mode != MODE:
        raise _bad(f"it must start with {MODE}")
    engine = run_id = None
    if rest.startswith(ENGINE):
        engine, rest = _engine(rest.removeprefix(ENGINE))
    if rest.startswith(RUN):
        token, *tail = rest.split(maxsplit=1)
        rest = "".join(tail)
        try:
            run_id = safe_id("run id", token.removeprefix(RUN))
        except Refusal as refusal:
            raise _bad(refusal.reason) from None
    if misplaced := re.search(r"(?<!\S)(mode:|implementation_\w+:)", rest):
        raise _bad(f"{misplaced[1]} is unknown, repeated or out of order")
    if not rest or re.search(r"[\0\r\n]", rest):
        raise _bad("it must end with the plan's path, on the same line")
    return Carrier(rest, engine, run_id)


def _engine(text: str) -> tuple[Binding, str]:
    import json  # msgspec can neither stop at the end of a value nor see a repeated key

    def once(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a field is repeated")
        return dict(pairs)

    try:
        fields, end = json.JSONDecoder(object_pairs_hook=once).raw_decode(text)
        engine = msgspec.convert(fields, Binding)
        if engine.target not in routes.targets():
            raise ValueError(f"target must be one of {', '.join(routes.targets())}")
        if engine.model == "" or not engine.source.strip() or len(engine.source.encode()) > 256:
            raise ValueError("model may not be empty, and source takes 1 to 256 bytes")
        if text[end : end + 1].strip():
            raise ValueError("a space must follow the object")
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _bad(f"{ENGINE} {error}") from None
    return engine, text[end:].strip()


def _bad(why: str) -> Refusal:
    grammar = f"{MODE} [{ENGINE}JSON] [{RUN}ID] PLAN"
    return Refusal("bad-carrier", f"bad carrier: {why}; the form is {grammar}")


def carrier_flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("parse", "write"))
    parser.add_argument("text", help="the line to parse, or the plan's path")
    strength_flags(parser)
    parser.add_argument("--source", default="caller", help="who asked for the route")
    parser.add_argument("--run-id", help="the run to recover")


def carrier(args: Namespace) -> tuple[str, dict[str, object]]:
    text = args.text
    if args.action == "write":
        named = [spelled(name) for name in args.use or args.only]
        if len(named) > 1 or Candidate(NATIVE) in named:
            raise _bad("it holds one external route; pass anything else on as --use flags")
        engine = None
        if named:
            route, model = named[0]
            # Its target is plain "grok", so only the pin can say that Cursor is to serve it.
            pin = routes.load(route).pin(model) if route == "grok-cursor" else model
            engine = Candidate(route, pin).binding("prefer" if args.use else "require", args.source)
            if candidate(engine.target, pin).route != route:
                raise _bad(f"it cannot name {named[0]}; pass that on as a --use flag")
        text = str(Carrier(text, engine, args.run_id and safe_id("run id", args.run_id)))
    plan, engine, run_id = parse(text)
    return "CARRIER", {
        "carrier": text,
        "implementation_engine": engine,
        "implementation_run": run_id,
        "plan": plan,
        "tail_owner": "caller",
        "next": command("resume", run_id=run_id) if run_id else command("route", carrier=text),
    }
