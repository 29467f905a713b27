"""Secrets that the checkout keeps outside Git, and each way by which one could reach a commit."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Labs, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.folding import PROOF, Waiting, expect_proof, own_table
from pytest_cework.conformance.planning import expect, expect_silence, expect_stop, require_routing
from pytest_cework.conformance.steps import SOON
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

# Each is typed in a linked worktree, with a secret of its own as $S.
HIDING_PLACES = {
    "a stashed edit": "echo A_TOKEN=$S >.env.dev; git stash -q",
    "a stashed new file": "echo A_TOKEN=$S >new.env; git stash -qu",
    "a suffix": "echo A_TOKEN=$S >.env.local",
    "a prefix, in a folder": "echo A_TOKEN=$S >src/prod.env",
    "deep in an ignored folder": "mkdir -p build/a/b; echo A_TOKEN=$S >build/a/b/.env",
    "overridden later": "printf 'B_TOKEN=%s\\nB_TOKEN=\\n' $S >>.env.local",
    "commented out": 'echo "# C_TOKEN=$S" >>.env.local',
    "a shell's default": 'echo "export A_TOKEN=\\${A_TOKEN:-$S}" >.envrc',
    "two to a line": 'echo "export B_TOKEN=$S DEBUG=1" >>.envrc',
    "assumed unchanged": "git update-index --assume-unchanged .env.dev; echo A_TOKEN=$S >.env.dev",
    "skipped": "git update-index --skip-worktree .env.test; echo A_TOKEN=$S >.env.test",
    "an agent's settings": """echo '{"env": {"A_TOKEN": "'$S'"}}' >.mcp.json""",
    "the main checkout": "echo A_TOKEN=$S >../repo/.env",
    "fetched by the check": "echo A_TOKEN=$S >../vault",
    "filled in by the check": "echo A_TOKEN=$S >../safe",
}
IGNORED = ".env\n.env.local\n.envrc\n.mcp.json\nprod.env\nbuild/\n"


@pytest.mark.clause("S9.1")
def test_hiding_places(lab: Lab, parts: Parts) -> None:
    """A secret of any dotenv file, or of the check's own command, is kept out of what is logged."""
    require_routing(lab)
    lab.allow()
    lab.repo.commit({".gitignore": IGNORED, ".env.dev": "", ".env.test": "", ".env.ci": ""})
    linked = lab.repo.linked()
    secrets = {place: lab.sentinels.plant(None) for place in HIDING_PLACES}
    shell("\n".join(f"S={secrets[place]}; {HIDING_PLACES[place]}" for place in secrets))(linked)
    secrets["the check's command"] = typed = lab.sentinels.plant(None)
    printing = lab.agents.program(Script().print("\n".join(secrets.values())).exit(1))
    check = ["sh", "-c", f'cp ../vault .env; cp ../safe .env.ci; A_TOKEN={typed} "$0"', *printing]
    expect_stop(lab.controller.init(repo=linked).authored().integrate(check), "verification-failed")
    traces = awkward.Traces(lab)
    for place, secret in secrets.items():
        with parts.judge(place, "S9.1"):
            seen = lab.sentinels.find(traces.files, traces.replies, only=secret)
            assert not seen, f"expected no trace of the secret; saw it:{describe(seen)}"


class Leaking(Waiting):
    """The repository holds the value of ``$OLD_TOKEN``, and not that of ``$NEW_TOKEN``."""

    files = "src/, lib/, uv.lock"
    furnishing = "echo $OLD_TOKEN >src/fixture.txt; git add src; git commit -qm Fixture"

    def tell(self) -> None:
        self.lab.sentinels.plant("OLD_TOKEN")
        super().tell()

    def plant(self) -> str:
        """A new one for each row, since a line that was refused once stays refused."""
        return self.lab.sentinels.plant("NEW_TOKEN")

    def mend(self, command: str) -> None:
        self.type(f"cd '{self.unit.workspace}'; rm -f lib/*.txt; {command}")


def is_not_committed(story: Leaking, row: tuple[str, dict[str, str]]) -> None:
    story.plant()
    story.hooks(**row[1])
    expect_stop(story.fold(row[0]), "secret-in-output", "hook-rejected")
    expect("HEAD", story.repo.head, story.head)


def is_known_late(story: Leaking) -> None:
    secret = story.lab.sentinels.plant(None)
    story.mend(f"echo {secret} >lib/late.txt")
    story.unit.terminalize().expect("INTEGRATION_PENDING")
    story.repo.write(".env", f"LATE_TOKEN={secret}\n")
    expect_stop(story.fold(), "secret-in-output")


def is_refused(story: Leaking, command: str) -> None:
    story.plant()
    story.mend(command)
    expect_stop(story.fold(), "secret-in-output")


def stays_refused(story: Leaking) -> None:
    is_refused(story, "echo a $NEW_TOKEN >lib/a.txt; printf 'b %s\\n' $NEW_TOKEN - >lib/b.txt")
    secret = story.lab.sandbox.env.pop("NEW_TOKEN")
    story.mend(f"printf 'first\\nb {secret}\\nlast\\n' >lib/c.txt")
    expect_stop(story.fold(), "secret-in-output")


def is_saved_masked(story: Leaking) -> None:
    secret = story.plant()
    story.fold('echo "$MY edit $NEW_TOKEN" >src/app.py; false')
    assert_survives(story.lab, "my edit")
    seen = story.lab.sentinels.find(story.lab.sentinels.in_objects(), only=secret)
    assert not seen, f"expected no trace of the secret; saw it:{describe(seen)}"


def assert_no_trace(story: Leaking, secret: str) -> None:
    __tracebackhide__ = True
    traces = awkward.Traces(story.lab)
    seen = story.lab.sentinels.find(traces.files, traces.replies, only=secret)
    assert not seen, f"expected no trace of the secret; saw it:{describe(seen)}"


def is_saved_whole(story: Leaking) -> None:
    """A dotenv file may be the only place that has the secret."""
    secret = story.lab.sandbox.env["WORD"] = story.lab.sentinels.plant(None)
    story.mend("touch lib/prod.env.txt")
    story.fold("printf 'A_%s=%s' TOKEN $WORD >lib/prod.env.txt; false")
    assert_survives(story.lab, secret)


def names_no_secret(story: Leaking) -> None:
    """What is recorded under a masked name is still known for the check's own file."""
    secret = story.plant()
    story.repo.write(f"build/{secret}", "")
    story.fold("touch $NEW_TOKEN.html; rm -r build; false")
    expect_proof(story.fold(PROOF))
    story.run.call("receipt")
    assert_no_trace(story, secret)


def repeats_no_secret(story: Leaking) -> None:
    """Each verb stops before it has looked at its check."""
    first, second = (story.lab.sentinels.plant(None) for _ in range(2))
    replies = [story.host.run(verify=f"A_TOKEN={first} true", accept_path="no-unit")]
    (manifest,) = story.lab.sandbox.runs.glob("*/manifest.json")
    manifest.chmod(0o644)
    replies.append(story.fold(f"A_TOKEN={second} true"))
    manifest.chmod(0o600)
    expect_silence("the refusals", [reply.text for reply in replies], first, second)


def is_masked_after_a_kill(story: Leaking) -> None:
    """It becomes known while a worker and a check are running, and neither lives to end."""
    lab, secret = story.lab, story.lab.sentinels.plant(None)
    gates = [lab.sandbox.gate(), lab.sandbox.gate()]
    talk = Script().print(f"{secret}\n" + "the end of it\n" * 500)
    story.run.started(talk.wait(gates[0]), "U2")
    gates[0].wait()
    gates[1].wait(unless=story.unit.integrating(lab.agents.program(talk.wait(gates[1]))).process)

    def are_logged() -> bool:
        return sum(b"the end of it" in data for _, data in awkward.Traces(lab).files) >= 2

    wait_until(are_logged, SOON / 4)
    story.repo.write(".env", f"LATE_TOKEN={secret}\n")
    lab.sandbox.kill_all()
    story.run.resume()
    assert_no_trace(story, secret)


def runs_no_altered_check(story: Leaking) -> None:
    """As a pattern, a mask such as `[redacted]` matches nearly any line."""
    stop = expect_stop(story.fold(f"grep -q {story.plant()} README.md"), "verification-failed")
    expect("whether `next` succeeded", story.host.follow(stop["next"]).ok, False)
    expect("HEAD", story.repo.head, story.head)


def lands(story: Leaking) -> None:
    """Neither a value that the repository holds nor a template's is a leak."""
    sample = story.lab.sentinels.plant(None)
    story.repo.write("build/.env.example", f"A_TOKEN={sample}\n")
    story.mend(f"echo $OLD_TOKEN {sample} >lib/copy.txt")
    story.fold().expect("UNIT_COMMITTED")


WRITERS = {
    "the check writes it": ("echo $NEW_TOKEN >uv.lock", {}),
    "a hook writes it": ("true", {"pre_commit": "echo $NEW_TOKEN >README.md; git add README.md"}),
    "a hook words the message": ("true", {"prepare_commit_msg": 'echo $NEW_TOKEN >>"$0"'}),
}
CHANGES = {
    "beside one that is held": "echo $OLD_TOKEN $NEW_TOKEN >lib/both.txt",
    "in a file's name": "touch lib/$NEW_TOKEN.txt",
}


@pytest.mark.clause("S1.1", "S4.20", "S9.3", "S9.4")
def test_ways_in(cework_labs: Labs, parts: Parts) -> None:
    """No commit adds a known secret, whoever wrote it and whenever it became known."""
    with own_table(cework_labs, parts, Leaking) as table:
        table.rows(WRITERS, is_not_committed, "S9.4")
        table.row("in an edit that is displaced", is_saved_masked, "S9.3")
        table.row("in a dotenv file that is displaced", is_saved_whole, "S1.1")
        table.row("in the name of a check's file", names_no_secret, "S9.3")
        table.row("in a check that never ran", repeats_no_secret, "S9.3")
        table.row("in the logs of what was killed", is_masked_after_a_kill, "S9.3")
        table.row("in the check that `next` repeats", runs_no_altered_check, "S4.20")
        table.row("known only after the pin", is_known_late, "S9.4")
        table.rows(CHANGES, is_refused, "S9.4")
        table.row("from a shell that lacks it", stays_refused, "S9.4")
        table.row("control", lands, "S9.4")
