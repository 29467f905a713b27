"""What to say, once, of a route, a feature, a verb or a flag that a controller lacks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pytest_cework.contract.outcomes import Lacking, Misfit
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.features import feature_of
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.routes import named_in

_ROUTE_REQUESTS = ("use", "only", "standing_use", "standing_only", "carrier")


def require_routes(driver: Driver, names: Iterable[str]) -> None:
    for name in names:
        if name not in driver.routes:
            raise Lacking("route", f"The route `{name}` is not declared.")


def require_declared(driver: Driver, verb: str, options: Mapping[str, object]) -> None:
    """Raise unless the features and routes that this call needs are declared."""
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None]
    for feature in map(feature_of, [verb, *given]):
        if feature and feature not in driver.features:
            raise Lacking("feature", f"The feature `{feature}` is not declared.")
    require_routes(driver, named_in(str([options.get(name) for name in _ROUTE_REQUESTS])))


def missing_verb(driver: Driver, verb: str, usage: Reply) -> Lacking:
    """*usage* is the answer to ``VERB --help``."""
    reason = f"{driver.name} has no `{verb}` verb"
    if feature_of(verb) == "routing":  # No controller need have these.
        return Lacking("verb", reason)
    return Lacking("verb", f"{reason}. {_advice(driver, verb, usage)}")


def misfit(driver: Driver, verb: str, flag: str, usage: Reply) -> Misfit:
    """*usage* is the answer to a sound call of *verb*, which had *flag* if that is not empty."""
    call = f"{verb} {flag}".strip()
    reason = f"{driver.name} does not take `{call}` as its driver spells it"
    return Misfit(f"{reason}. {_advice(driver, flag, usage)}")


def _advice(driver: Driver, word: str, usage: Reply) -> str:
    mend = f"mend the driver, {driver.file}" if driver.file else "give it a driver in .cework/"
    sentences = [f"If a name has changed, {mend}."]
    if feature := feature_of(word):
        sentences.append(f"If it has no such thing, leave `{feature}` out of `features`.")
    error = usage.text.strip() or "nothing"
    sentences.append(f"It says:\n{error}" if "\n" in error else f"It says: {error}")
    return " ".join(sentences)
