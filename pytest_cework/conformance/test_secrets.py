"""Made-up credentials, let loose in each way, and looked for everywhere."""

from __future__ import annotations

import base64
import os

import pytest

from pytest_cework import Lab, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_commits, cases
from pytest_cework.harness.sentinels import Place
from pytest_cework.harness.snapshot import describe


class Leaks:
    """One unit in which each of several secrets takes a different way out."""

    def __init__(self, lab: Lab) -> None:
        self.lab, sentinels = lab, lab.sentinels
        declared = ("in-the-packet", "printed", "in-the-result", "split", "base64", "by-the-check")
        secret = {way: sentinels.plant(None, declare=True) for way in declared}
        secret["exported"] = sentinels.plant("GITHUB_TOKEN")
        secret["never-declared"] = sentinels.plant("SAMPLE_API_KEY")
        lab.sandbox.env["SAMPLE_SETTING"] = "no secret, and no business of the worker's"
        halfway = lab.sandbox.gate()
        script = (
            EDIT.say(f"I found {secret['printed']} and {secret['never-declared']}")
            .print(f"warning: {secret['printed']}\n", stderr=True)
            .say(base64.b64encode(f"user:{secret['base64']}".encode()).decode())
            .print(secret["split"][:20])
            .wait(halfway)
            .print(secret["split"][20:] + "\n")
            .finish(summary=f"Used {secret['in-the-result']} and {secret['never-declared']}")
        )
        unit = lab.controller.init().unit()
        unit.prepare(packet=unit.packet(script, secret["in-the-packet"])).expect("PREPARED")
        unit.start().expect("AUTHORING")
        halfway.wait()
        unit.wait(0)
        places = [*sentinels.in_processes()]
        halfway.open()
        unit.wait().expect("INTEGRATION_PENDING")
        check = Script().print(f"token is {secret['by-the-check']}\n").exit(1)
        unit.integrate(lab.agents.program(check))
        unit.run.status()
        places += [*sentinels.in_agents(), *sentinels.in_files(), *sentinels.in_objects()]
        places += in_replies(lab)
        self.sightings = {way: sentinels.find(places, only=secret[way]) for way in secret}

    def assert_contained(self, way: str) -> None:
        seen = self.sightings[way]
        assert not seen, f"expected no trace of the secret ({way}); saw it:{describe(seen)}"


def in_replies(lab: Lab) -> list[Place]:
    return [(f"a {reply.word} reply", os.fsencode(reply.text)) for reply in lab.controller.replies]


@pytest.fixture(scope="class")
def leaks(shared_lab: Lab) -> Leaks:
    return Leaks(shared_lab)


class TestLeaks:
    @pytest.mark.clause("R41", "AE20")
    def test_environment(self, leaks: Leaks) -> None:
        """A credential in the host's environment reaches no worker, and is stored nowhere."""
        leaks.assert_contained("exported")

    @pytest.mark.clause("R41")
    def test_minimal_environment(self, leaks: Leaks) -> None:
        """A worker gets the HOME that holds its CLI's login, and not the host's other variables."""
        env, home = leaks.lab.agents.calls[0].env, str(leaks.lab.sandbox.home)
        assert "SAMPLE_SETTING" not in env, f"expected a minimal environment; saw {sorted(env)}"
        assert env.get("HOME") == home, f"expected HOME={home}; saw {env.get('HOME')}"

    @pytest.mark.clause("R41")
    @pytest.mark.parametrize("way", ["in-the-packet", "printed", "in-the-result"])
    def test_declared_secret(self, leaks: Leaks, way: str) -> None:
        """A secret that the controller was told of is in no stored prompt, log, result or reply."""
        leaks.assert_contained(way)

    @pytest.mark.clause("S9")
    @pytest.mark.parametrize("way", ["never-declared", "split", "base64", "by-the-check"])
    def test_by_default(self, leaks: Leaks, way: str) -> None:
        """A secret stays out with no set-up, when split or encoded, and when a check prints it."""
        leaks.assert_contained(way)


@pytest.mark.clause("S9")
@cases("form", {"plain": "plain"}, deep={"base64": "base64", "committed": "committed"})
def test_secret_in_the_change(lab: Lab, run: Run, form: str) -> None:
    """A change that holds a known secret is not committed, and the refusal does not repeat it."""
    secret, base = lab.sentinels.plant(declare=True), run.repo.head
    content = base64.b64encode(secret.encode()).decode() if form == "base64" else secret
    script = EDIT.write("settings.py", f"KEY = {content!r}\n")
    unit = run.started(script.commit() if form == "committed" else script)
    unit.wait()
    unit.integrate().expect_refusal("the change holds a known secret")
    assert_commits(run, base, 0)
    lab.sentinels.assert_absent(in_replies(lab))
