"""What can be told of a controller's skill and user docs without a model to read them."""

from __future__ import annotations

import re
from pathlib import Path

import pytest

from pytest_cework import Driver, Lab
from pytest_cework.conformance.steps import affirmations, sentences
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

TOPICS = {
    "direct invocation": {
        "how to name a route": r"use codex",
        "how to insist on one": r"\bonly\b.*\b(requir|strict)|\b(requir|strict).*\bonly\b",
    },
    "automatic callers": {
        "how one passes a route on": r"\b(lfg|pipeline)\b.*\b(rout|binding|carrie|hands over)",
        "who ships": r"\b(lfg|pipeline|caller)\b.*\bship",
    },
    "the modes": {
        "`off`": r"\boff\b.*\b(preference|default|native)",
        "`prefer`": r"\bprefer\b.*\b(available|unavailable|native|fall)",
        "`require`": r"\brequire\b.*(unavailable|block|\bask|native)",
        "where they are set": r"config\.local\.yaml",
    },
    "target and model": {
        "Cursor and Composer": r"composer.*cursor|cursor.*composer",
        "a harness's default model": r"\bdefault\b.*\bmodel\b|\bmodel\b.*\bdefault\b",
        "the model that served": r"\b(served|actual)[ _]model\b|\bunverified\b",
    },
    "progress": {
        "how to follow a worker": r"^(?=.*\b(worker|unit|job)s?\b).*(?<!in-)\b(progress|milestone)",
        "what is shown": r"elapsed|activity",
    },
    "recovery": {
        "how to resume": r"\bresume\b",
        "what is kept": r"^(?=.*\b(workspace|worktree)).*\b(kept|preserved|stays|remains)",
    },
    "fallback": {
        "when it happens": r"unavailable.*\bnativ|\bnativ.*unavailable",
        "that it is disclosed": r"(fall(s|ing)? ?back|nativ).*(disclos|report|reason|\bsay)",
    },
}
PROMISE = r"worktrees? (is|are|acts? as|provides?) [\w ]{0,20}sandbox"
SENTENCE = 6
"""The fewest words that can explain something."""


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


@pytest.mark.clause("R31.1")
def test_topics(docs: str, parts: Parts) -> None:
    """Each point of each topic has a sentence to itself. How good that is, no check can say."""
    spent: set[str] = set()
    for topic, points in TOPICS.items():
        missing = []
        for point, pattern in points.items():
            found = [each for each in sentences(docs, pattern) if len(each.split()) >= SENTENCE]
            unspent = [each for each in found if each not in spent]
            if unspent:
                spent.add(min(unspent, key=len))
            else:
                missing.append(point)
        with parts.judge(topic, "R31.1"):
            assert not missing, f"expected the docs to explain {topic}; saw nothing on {missing}"


@pytest.mark.clause("R35.2")
def test_nothing_promises_a_sandbox(lab: Lab) -> None:
    """Neither the controller's replies, nor its skill and docs if given, call a worktree one."""
    driver = lab.controller.driver
    lab.controller.init().unit().prepare().expect("PREPARED")
    pages = [*driver.docs, *(driver.skill.rglob("*.md") if driver.skill else ())]
    texts = [reply.text for reply in lab.controller.replies]
    texts += [page.read_text("utf-8", "replace") for page in pages]
    claims = affirmations("\n\n".join(texts), PROMISE)
    assert not claims, f"expected no such claim; saw:{describe(claims)}"


# This is half of R35. That is a core clause, which must not fail for want of a checkout.
@pytest.mark.clause("R31.2", "E16")
def test_worktree_is_not_called_a_sandbox(docs: str) -> None:
    """The docs say that a worktree is no security sandbox, and nowhere that it is one."""
    claims = affirmations(docs, PROMISE)
    assert not claims, f"expected no such claim; saw:{describe(claims)}"
    denial = r"\b(not|no)\s+(an?\s+)?((OS|security)\s+)*(sandbox|security boundary)"
    assert sentences(docs, denial), "expected a warning that it is not a sandbox; saw none"


@pytest.mark.clause("R26.1")
def test_skill_opens_with_its_outcome(skill: Path) -> None:
    """The skill's result, next consumer, done condition and intent come before its workflow."""
    text = (skill / "SKILL.md").read_text("utf-8-sig")
    body = re.sub(r"\A---.*?\n---", "", text, flags=re.S)
    opening = re.split(r"(?im)^#+ (\d|phase|step|.*workflow)", body)[0]
    parts = ["result|outcome", "consumer|takes over", "done", "intent"]
    missing = [part for part in parts if not sentences(opening, part)]
    assert not missing, f"expected the outcome first; saw no {missing} before the workflow"


@pytest.mark.clause("R27.1", "E38")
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
