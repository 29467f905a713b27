"""The plan or the brief that a request names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from cework.plan import editions, outline, packets, plans
from cework.plan.editions import Fingerprint
from cework.plan.units import Plan, PlannedUnit
from cework.protocol.errors import Refusal
from cework.protocol.records import Source
from cework.system import inputs, secrets


@dataclass(frozen=True)
class Work:
    path: Path
    """As it was typed, for messages."""
    text: bytes
    source: Source

    @classmethod
    def read(cls, path: Path, *, is_brief: bool) -> Work:
        text = inputs.read(path, outline.MAX_BYTES, "bad-brief" if is_brief else "bad-plan")
        digest = sha256(text).hexdigest()
        return cls(
            path, text, Source("prompt" if is_brief else "plan", str(path.resolve()), digest)
        )

    @property
    def is_brief(self) -> bool:
        return self.source.kind == "prompt"

    @cached_property
    def plan(self) -> Plan:
        """Read on demand: a host can follow a plan natively that we cannot split into units."""
        if self.is_brief:
            return packets.parse_brief(self.text, str(self.path))
        return plans.parse(self.text, str(self.path))

    @cached_property
    def fingerprints(self) -> dict[str, Fingerprint]:
        return editions.fingerprints(self.plan, secrets.redact_text)


def named(plan: Plan, names: Iterable[str]) -> list[PlannedUnit]:
    """These units, in the plan's order."""
    wanted = set(names)
    if unknown := wanted - plan.units.keys():
        known = ", ".join(list(plan.units)[:30])
        raise Refusal("unknown-unit", f"the plan has no unit {min(unknown)!r}, only {known}")
    return [unit for unit in plan.units.values() if unit.id in wanted]


def sharers(declaration: str) -> list[str]:
    """The units of ``NAME=ID,ID``."""
    return declaration.rpartition("=")[2].split(",")


def renumbered(declarations: Iterable[str], ids: Mapping[str, str], plan: Plan) -> list[str]:
    """The declarations for an edited plan, in which units may have new ``ids`` or be gone."""
    found = []
    for declaration in declarations:
        surface, sign, _ = declaration.rpartition("=")
        names = [ids.get(name, name) for name in sharers(declaration)]
        if left := [name for name in names if name in plan.units]:
            found.append(surface + sign + ",".join(left))
    return found


def with_shared(plan: Plan, declarations: Iterable[str]) -> Plan:
    """The plan, with the interfaces that the host says its units share (R21)."""
    units = dict(plan.units)
    for declaration in declarations:
        surface = declaration.rpartition("=")[0].casefold() or declaration
        for name in units.keys() & sharers(declaration):
            units[name] = units[name]._replace(shared=(*units[name].shared, surface))
    return plan._replace(units=units)
