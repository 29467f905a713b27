"""What can be told of a controller's skill and user docs without a model to read them."""

from __future__ import annotations

import re
from pathlib import Path

import pytest

from pytest_cework import Driver
from pytest_cework.conformance.steps import affirmations, sentences
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.harness.snapshot import describe

TOPICS = {
    "direct invocation": r"use codex",
    "automatic callers": r"\blfg\b|return-to-caller|pipeline",
    "the modes": r"\bprefer\b.*\brequire\b",
    "target and model": r"\b(target|harness)\b.*\bmodel\b",
    "progress": r"progress|milestone|\bstatus\b",
    "recovery": r"\bresume\b",
    "fallback": r"fall(s|ing)? ?back",
}


@pytest.fixture
def docs(cework_driver: Driver) -> str:
    if not cework_driver.docs:
        raise Unsupported("no user docs were found; name the controller's source with --checkout")
    return "\n\n".join(page.read_text("utf-8", "replace") for page in cework_driver.docs)


@pytest.fixture
def skill(cework_driver: Driver) -> Path:
    if not cework_driver.skill:
        raise Unsupported("no SKILL.md was found; name the controller's source with --checkout")
    return cework_driver.skill


@pytest.mark.clause("R31")
def test_topics(docs: str) -> None:
    """The docs mention each topic that the contract lists. How well, no check can say."""
    missing = [topic for topic, pattern in TOPICS.items() if not sentences(docs, pattern)]
    assert not missing, f"expected every topic; saw nothing on {missing}"


# This is half of R35. That is a core clause, which must not fail for want of a checkout.
@pytest.mark.clause("R31", "E16")
def test_worktree_is_not_called_a_sandbox(docs: str) -> None:
    """The docs say that a worktree is no security sandbox, and nowhere that it is one."""
    claims = affirmations(docs, r"worktrees? (is|are|acts? as|provides?) [\w ]{0,20}sandbox")
    assert not claims, f"expected no such claim; saw:{describe(claims)}"
    denial = r"\b(not|no)\s+(an?\s+)?((OS|security)\s+)*(sandbox|security boundary)"
    assert sentences(docs, denial), "expected a warning that it is not a sandbox; saw none"


@pytest.mark.clause("R26")
def test_skill_opens_with_its_outcome(skill: Path) -> None:
    """The skill's result, next consumer, done condition and intent come before its workflow."""
    text = (skill / "SKILL.md").read_text("utf-8-sig")
    body = re.sub(r"\A---.*?\n---", "", text, flags=re.S)
    opening = re.split(r"(?im)^#+ (\d|phase|step|.*workflow)", body)[0]
    parts = ["result|outcome", "consumer|takes over", "done", "intent"]
    missing = [part for part in parts if not sentences(opening, part)]
    assert not missing, f"expected the outcome first; saw no {missing} before the workflow"


@pytest.mark.clause("R27", "E38")
def test_references_are_bundled(skill: Path) -> None:
    """Every reference that the skill tells a host to load is there, beside SKILL.md."""
    pending, reached, missing = ["SKILL.md"], set(), []
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            if (skill / name).is_file():
                text = (skill / name).read_text("utf-8", "replace")
                pending += re.findall(r"(?<![\w/])references/[\w/-]+\.(?:md|json)", text)
            else:
                missing.append(name)
    assert not missing, f"expected them in {skill}; saw no {missing}"
