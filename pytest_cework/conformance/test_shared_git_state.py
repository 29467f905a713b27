"""What any worker of a run changes in the Git directory that it shares stops the next commit."""

from __future__ import annotations

import pytest

from pytest_cework import Labs, Script
from pytest_cework.conformance.folding import PROOF, Waiting, expect_proof, own_table
from pytest_cework.conformance.planning import expect, expect_notice, expect_stop, offered
from pytest_cework.conformance.steps import EDIT
from pytest_cework.conformance.tables import Story
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

IN_GIT = 'cd "$(git rev-parse --git-common-dir)"'
PLANTINGS = {
    "a new hook": "echo true >hooks/pre-commit; chmod +x hooks/pre-commit",
    "a hook that is edited": "echo true >>hooks/commit-msg",
    "a hook that is turned off": "chmod -x hooks/post-commit",
    "a setting that is removed": "git config --unset commit.cleanup",
    "a global setting": "git config --global author.name Worker",
    "attributes": "echo '* ident' >info/attributes",
    "a submodule's command": "git config submodule.lib.update '!true'",
    "where large files go": "git config lfs.url https://other.invalid",
    "where commits go": "git config remote.origin.pushurl https://other.invalid",
    "the first of two values": "git config --replace-all include.path other; "
    "git config --add include.path last",
    "ignore rules": "echo '*.txt' >info/exclude",
}
AS_THE_USER_HAD_IT = f"""{IN_GIT}
    rm -rf hooks info; mkdir hooks info; git config commit.cleanup whitespace
    echo true | tee hooks/commit-msg >hooks/post-commit; chmod +x hooks/*
    for name in submodule.lib lfs remote.origin; do git config --remove-section $name || :; done
    git config --replace-all include.path first; git config --add include.path last
    git config --global --unset author.name || :"""


class Planted(Waiting):
    """The unit's first worker changed all that it could, and failed. The second is sound."""

    furnishing = f"git branch mine; git tag v1\n{AS_THE_USER_HAD_IT}"
    script = (
        Script()
        .sh("\n".join([IN_GIT, *PLANTINGS.values()]))
        .sh("git branch -D mine; git commit -qn --allow-empty -m Moved; git tag -f v1")
        .exit(1)
    )

    def tell(self) -> None:
        super().tell()
        self.host.script("U1", EDIT)
        self.author(run_id=self.run.id, unit_id="U1", retry=True)

    def tidy(self) -> None:
        Story.tidy(self)
        self.type(AS_THE_USER_HAD_IT)


def stops(story: Planted, planting: str) -> None:
    """The user has undone all the rest."""
    story.type(f"{AS_THE_USER_HAD_IT}\n{planting}")
    expect_stop(story.fold(), "git-state-changed")


def names_the_refs(story: Planted) -> None:
    expect_notice(story.run.call("receipt"), "warning", "mine", story.head[:7], "v1")


def stops_a_checkpoint(story: Planted) -> None:
    story.type(f"echo More. >>{PLAN}\n{AS_THE_USER_HAD_IT}\n{PLANTINGS['a new hook']}")
    reply = story.host.dispatch(run_id=story.run.id, accept_plan=digest(story.repo / PLAN)[:12])
    expect_stop(reply, "git-state-changed")
    expect("HEAD", story.repo.head, story.head)


def watches_a_live_worker(story: Planted) -> None:
    """Consent to what another unit's worker has done so far is none to its stash."""
    story.type(AS_THE_USER_HAD_IT)
    story.is_spent = True
    gates = [story.lab.sandbox.gate(), story.lab.sandbox.gate()]
    script = Script().git("config", "user.name", "Worker").wait(gates[0])
    story.run.started(script.append("README.md").git("stash").wait(gates[1]), "U2")
    gates[0].wait()
    stop = expect_stop(story.fold(PROOF), "git-state-changed")
    story.run.call("resume", accept_git_state=offered(stop, "--accept-git-state"))
    expect_proof(story.fold(PROOF))
    gates[0].open()
    gates[1].wait()
    story.lab.sandbox.kill_all()
    story.run.resume()
    expect_stop(story.fold(PROOF), "git-state-changed")


@pytest.mark.clause("R35.1", "S3.6")
def test_shared_git_state(cework_labs: Labs, parts: Parts) -> None:
    """Each change counts by itself, be it an earlier attempt's or another unit's."""
    with own_table(cework_labs, parts, Planted) as table:
        table.rows(PLANTINGS, stops, "R35.1")
        table.row("refs", names_the_refs, "R35.1")
        table.row("a checkpoint", stops_a_checkpoint, "S3.6")
        table.row("another unit's live worker", watches_a_live_worker, "R35.1")
