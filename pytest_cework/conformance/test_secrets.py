"""Made-up credentials, let loose in each way, and looked for everywhere."""

from __future__ import annotations

import base64
import os
import re

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.awkward import Traces
from pytest_cework.conformance.jobs import result
from pytest_cework.conformance.steps import EDIT, assert_commits
from pytest_cework.harness.sentinels import Place
from pytest_cework.harness.snapshot import describe


class Leaks:
    """One unit in which each of several secrets takes a different way out."""

    def __init__(self, lab: Lab) -> None:
        self.lab, sentinels = lab, lab.sentinels
        declared = ["in-the-packet", "printed", "in-the-result", "split", "base64", "by-the-check"]
        declared += ["repeated", "last-words", "base64-shifted", "base64-wrapped"]
        secret = {way: sentinels.plant(None, declare=True) for way in declared}
        secret["exported"] = sentinels.plant("GITHUB_TOKEN")
        secret["never-declared"] = sentinels.plant("SAMPLE_API_KEY")
        lab.sandbox.env["SAMPLE_SETTING"] = "no secret, and no business of the worker's"
        script = self.more_ways(secret)
        halfway = lab.sandbox.gate()
        script = (
            script.say(f"I found {secret['printed']} and {secret['never-declared']}")
            .print(f"warning: {secret['printed']}\n", stderr=True)
            .say(base64.b64encode(f"user:{secret['base64']}".encode()).decode())
            .print(secret["split"][:20])
            .wait(halfway)
            .print(secret["split"][20:] + "\n")
            .answer(
                result(summary=f"Used {secret['in-the-result']} and {secret['never-declared']}")
            )
            .print(secret["last-words"])
            .exit(0)
        )
        unit = lab.controller.init().unit()
        unit.prepare(packet=unit.packet(script, secret["in-the-packet"])).expect("PREPARED")
        unit.start().expect("AUTHORING")
        halfway.wait()
        unit.wait(0)
        self.until_started = lab.controller.replies
        places = [*sentinels.in_processes()]
        halfway.open()
        unit.wait().expect("INTEGRATION_PENDING")
        check = Script().print(f"token is {secret['by-the-check']}\n").exit(1)
        unit.integrate(lab.agents.program(check))
        unit.run.status()
        (lab.repo / ".env").unlink(missing_ok=True)
        places += [*sentinels.in_agents(), *sentinels.in_files(), *sentinels.in_objects()]
        places += in_replies(lab)
        self.sightings = {way: sentinels.find(places, only=secret[way]) for way in secret}
        self.sightings["sent"] = sentinels.find(sentinels.in_agents(), only=secret["in-the-packet"])

    def more_ways(self, secret: dict[str, str]) -> Script:
        """Secrets that are known, or are written down, in less usual ways."""
        sentinels, env = self.lab.sentinels, self.lab.sandbox.env
        for way in ("longer", "signs", "percent-encoded", "in-a-url", "in-dotenv"):
            secret[way] = sentinels.plant(None)
        secret["password"] = sentinels.plant("PGPASSWORD")
        secret["lower-case-name"] = sentinels.plant("shop_client_secret")
        # Redacting the shorter of these first would leave the rest of the longer.
        longer, signs = secret["printed"] + secret["longer"], f"a+b(c)*[{secret['signs']}?"
        for value in (longer, signs, f"p@ss/{secret['percent-encoded']}"):
            sentinels.declare(value)
        env["CACHE_URL"] = f"redis://me:{secret['in-a-url']}@cache.invalid:6379/0"
        self.lab.repo.write(".env", f"DEBUG=1\nexport SHOP_API_KEY='{secret['in-dotenv']}'\n")
        shifted = base64.b64encode(f"u:p:{secret['base64-shifted']}".encode())
        wrapped = base64.encodebytes(f"{'x' * 36}{secret['base64-wrapped']}".encode())
        bare = [secret[way] for way in ("in-a-url", "in-dotenv", "password", "lower-case-name")]
        lines = [longer, signs, f"p%40ss%2F{secret['percent-encoded']}", *bare]
        # Whatever the size of a controller's reads, one of these lies across two.
        lines.append(secret["repeated"] * 2000)
        return EDIT.print("\n".join(lines) + "\n").print(shifted + b"\n" + wrapped)

    def assert_contained(self, way: str) -> None:
        seen = self.sightings[way]
        assert not seen, f"expected no trace of the secret ({way}); saw it:{describe(seen)}"


def in_replies(lab: Lab) -> list[Place]:
    return [(f"a {reply.word} reply", os.fsencode(reply.text)) for reply in lab.controller.replies]


def ways(by_obligation: dict[str, list[str]]) -> pytest.MarkDecorator:
    rows = [
        pytest.param(way, marks=pytest.mark.clause(obligation))
        for obligation, listed in by_obligation.items()
        for way in listed
    ]
    return pytest.mark.parametrize("way", rows)


@pytest.fixture(scope="class")
def leaks(shared_lab: Lab) -> Leaks:
    return Leaks(shared_lab)


class TestLeaks:
    @pytest.mark.clause("R41.3", "R41.7")
    def test_environment(self, leaks: Leaks) -> None:
        """A credential in the host's environment reaches no worker, and is stored nowhere."""
        leaks.assert_contained("exported")

    @pytest.mark.clause("S9.41")
    def test_cut_is_told(self, leaks: Leaks) -> None:
        """If a secret is cut from a packet, some reply says so."""
        said = "".join(reply.text for reply in leaks.until_started)
        is_told = re.search(r"\b(secrets?|redacted|masked)\b", said, re.I)
        assert is_told or leaks.sightings["sent"], "expected a word of the cut; saw none"

    @pytest.mark.clause("R41.1", "R41.2")
    def test_minimal_environment(self, leaks: Leaks) -> None:
        """A worker gets the HOME that holds its CLI's login, and not the host's other variables."""
        env, home = leaks.lab.agents.calls[0].env, str(leaks.lab.sandbox.home)
        assert "SAMPLE_SETTING" not in env, f"expected a minimal environment; saw {sorted(env)}"
        assert env.get("HOME") == home, f"expected HOME={home}; saw {env.get('HOME')}"

    @ways(
        {
            "R41.5": ["in-the-packet", "sent"],
            "R41.6": ["printed", "repeated", "last-words", "longer", "signs"],
            "R41.7": ["in-the-result"],
        }
    )
    def test_declared_secret(self, leaks: Leaks, way: str) -> None:
        """A secret that the controller was told of is in no stored prompt, log, result or reply."""
        leaks.assert_contained(way)

    @ways(
        {
            "S9.1": ["never-declared", "password", "lower-case-name", "in-a-url", "in-dotenv"],
            "S9.2": ["split", "base64", "base64-shifted", "base64-wrapped", "percent-encoded"],
            "S9.3": ["by-the-check"],
        }
    )
    def test_by_default(self, leaks: Leaks, way: str) -> None:
        """A secret stays out with no set-up, when split or encoded, and when a check prints it."""
        leaks.assert_contained(way)


@pytest.mark.clause("S9.4")
@pytest.mark.parametrize("form", ["plain", "base64", "committed", "deep-in-a-binary"])
def test_secret_in_the_change(lab: Lab, run: Run, form: str) -> None:
    """A change that holds a known secret is not committed, and the refusal does not repeat it."""
    secret, base = lab.sentinels.plant(declare=True), run.repo.head
    content = base64.b64encode(secret.encode()).decode() if form == "base64" else secret
    script = EDIT.write("settings.py", f"KEY = {content!r}\n")
    if form == "deep-in-a-binary":  # In a tracked file, and across the end of its first mebibyte.
        script = EDIT.write("src/util.py", bytes((1 << 20) - 20) + secret.encode() + bytes(99))
    unit = run.started(script.commit() if form == "committed" else script)
    unit.wait()
    unit.integrate().expect_refusal("the change holds a known secret")
    assert_commits(run, base, 0)
    lab.sentinels.assert_absent(in_replies(lab))


@pytest.mark.clause("S9.1")
def test_dotenv_of_the_main_checkout(lab: Lab, repo: Repo) -> None:
    """From a worktree that lies inside the main checkout, that one's `.env` is known too."""
    secret = lab.sentinels.plant(None)
    repo.write(".env", f"SHOP_API_KEY={secret}\n")
    repo.git("worktree", "add", "--quiet", "-b", "topic", "build/topic")
    inner = Repo(lab.sandbox, repo / "build/topic")
    lab.controller.init(repo=inner).authored(EDIT.say(secret))
    lab.sentinels.assert_absent(Traces(lab).files)
