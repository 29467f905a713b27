"""The options of ``cework-check evals``."""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path

import pytest

from pytest_cework.evals import session


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("cework-evals", "cework: evals").addoption
    add("--skill", metavar="DIR", help="the skill to test, or 'none' (default: cework's own)")
    add(
        "--skill-map",
        type=Path,
        metavar="FILE",
        help="which of the skill's files each topic activates (default: the shipped map that fits)",
    )
    add(
        "--agent",
        action="append",
        default=[],
        metavar="NAME",
        help="claude[:MODEL], codex[:MODEL], or pair for a weak Claude and a strong Codex; "
        "repeatable. With no agent, recorded answers are replayed",
    )
    add(
        "--agent-cmd",
        action="append",
        default=[],
        metavar="COMMAND",
        help="a program that reads a prompt on stdin and prints its answer; repeatable",
    )
    add(
        "--trials",
        type=_trials,
        default=1,
        metavar="N",
        help="answers for each prompt and agent; with --base, the fewest that can clear a prompt",
    )
    add(
        "--max-calls",
        type=_whole,
        default=math.inf,
        metavar="N",
        help="make no more calls than this",
    )
    add(
        "--max-tokens",
        type=_whole,
        default=math.inf,
        metavar="N",
        help="start no call once so many are spent",
    )
    add(
        "--max-cost",
        type=_dollars,
        default=math.inf,
        metavar="USD",
        help="start no call once so much is spent",
    )
    add(
        "--agent-timeout",
        type=_seconds,
        default=300,
        metavar="SECS",
        help="how long one answer may take (default: 300)",
    )
    add("--control", action="store_true", help="also answer with no skill, to see what it adds")
    add(
        "--fixture",
        action="append",
        default=[],
        metavar="IDS",
        help="run only these: E3,E8. --last-failed picks those that failed, with their controls",
    )
    add(
        "--fixture-dir",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="add fixtures of your own",
    )
    add(
        "--answers",
        type=Path,
        metavar="DIR",
        help="where answers are kept (default: the user's cache; for a replay, the shipped ones)",
    )
    add("--export", type=Path, metavar="DIR", help="write the unanswered prompts there, and stop")
    add(
        "--import",
        dest="import_from",
        type=Path,
        metavar="DIR",
        help="store and grade the answers to exported prompts, each under its prompt's file name",
    )
    add(
        "--answered-by",
        default="unnamed model",
        metavar="MODEL",
        help="who answers the exported prompts",
    )


def _trials(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 1000):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000")
    return int(text)


def _whole(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0, such as 2.50")
    return float(text)


def _seconds(text: str) -> float:
    if not (math.isfinite(seconds := float(text)) and 0 < seconds <= 86400):
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and at most 86400")
    return seconds


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if config.option.help:
        return None
    return session.start(config)
