"""`cework-check evals` as a contributor uses it, with a shell script for a model."""

import shutil
import subprocess

import pytest

from pytest_cework.data import EVALS
from pytest_cework.evals import skills


class Agent:
    """Gives one reply to every prompt, or another if the skill says MISLEAD. Counts its calls."""

    def __init__(self, root, written):
        self.root = root
        (root / "sound").write_text(written("E1").text())
        (root / "wrong").write_text(written("E1").text(selected_engine="external"))
        (root / "calls").touch()
        self.does(f"if grep -q MISLEAD; then cat {root}/wrong; else cat {root}/sound; fi")

    def does(self, script):
        (self.root / "agent.sh").write_text(f"echo >>{self.root}/calls\n{script}\n")

    @property
    def flags(self):
        return ["--agent-cmd", f"sh {self.root}/agent.sh"]

    @property
    def calls(self):
        return len((self.root / "calls").read_text())


@pytest.fixture
def agent(cework_sandbox, written):
    return Agent(cework_sandbox.private, written)


@pytest.fixture
def skill(cework_repo):
    shutil.copytree(skills.SHIPPED, cework_repo / "skill")
    cework_repo.commit()
    return cework_repo / "skill"


def append(path, text):
    path.write_text(path.read_text() + text)


def test_a_rerun_pays_only_for_what_changed(evals, agent, skill):
    flags = [*agent.flags, "--skill", skill, "--fixture", "E1,E21", "--trials", "2"]
    first = evals(*flags, "-n", "2")
    assert "4 calls to make" in first.text
    assert (first.returncode, first.outcomes) == (1, {"E1": "pass", "E21": "fail"})
    assert evals(*flags).outcomes == first.outcomes
    assert agent.calls == 4
    append(skill / "references/recovery.md", "More.")  # E1 does not activate this page.
    assert "2 calls to make" in evals(*flags).text
    assert agent.calls == 6


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo broken >&2; exit 3", "exit status 3: broken"),
        ("sleep 600", "no answer within 1 s"),
        ("yes", "more than 4 MiB"),
        ("echo I would do it natively.", "holds no JSON answer"),
    ],
)
def test_no_answer_is_an_error_and_never_a_pass(evals, agent, script, reason):
    agent.does(script)
    timeout = "1" if "sleep" in script else "60"
    done = evals(*agent.flags, "--fixture", "E1", "--agent-timeout", timeout)
    assert (done.returncode, done.outcomes) == (1, {"E1": "error"})
    assert reason in done.text


def test_base_fails_on_a_regression_and_only_on_that(evals, agent, skill):
    flags = [*agent.flags, "--skill", skill, "--fixture", "E1,E21", "--base", "HEAD"]
    append(skill / "SKILL.md", "Harmless.")
    same = evals(*flags)
    assert same.returncode == 0
    assert "no worse than at the base: E21" in same.text
    assert "Evals: partial run, nothing newly broken" in same.text
    append(skill / "SKILL.md", "MISLEAD")
    worse = evals(*flags)
    assert worse.returncode == 1
    assert "Worse than at the base: E1." in worse.text


def test_last_failed_reruns_a_fixture_with_its_control(evals, agent):
    evals(*agent.flags, "--fixture", "E1,E21")
    assert evals(*agent.flags, "--last-failed").outcomes.keys() == {"E21", "E12"}


def test_the_control_arm_shows_a_fixture_that_measures_nothing(evals, agent):
    done = evals(*agent.flags, "--fixture", "E1", "--control")
    assert "Passed with no skill, so showing no benefit from one: E1." in done.text
    trials = done.report["fixtures"]["E1"]["trials"]
    assert {t["arm"]: t["observation"] for t in trials} == {"skill": "Consider", "no skill": ""}


def test_exported_prompts_are_imported_and_replayed_until_the_skill_changes(
    evals, skill, written, tmp_path
):
    flags = ["--skill", skill, "--fixture", "E1", "--answers", tmp_path / "store"]
    evals(*flags, "--export", tmp_path / "out")
    [prompt] = (tmp_path / "out").iterdir()
    assert "E1" not in prompt.name + prompt.read_text()
    prompt.write_text(f"Here it is:\r\n```json\r\n{written('E1').text()}\r\n```", "utf-8-sig")
    assert evals(*flags, "--import", tmp_path / "out").returncode == 0
    replay = evals(*flags)
    assert replay.returncode == 0
    assert "This is a replay" in replay.text
    append(skill / "SKILL.md", "More.")
    stale = evals(*flags)
    assert stale.returncode == 1
    assert "has changed since the answers were recorded" in stale.text


def test_a_skill_saved_on_windows_is_the_same_skill(skill):
    for page in skill.rglob("*.md"):
        page.write_text(page.read_text(), "utf-8-sig", newline="\r\n")
    assert skills.load(skill).digest == skills.load(skills.SHIPPED).digest


def test_a_fixture_of_the_users_own(evals, agent, tmp_path):
    (tmp_path / "mine.yaml").write_text((EVALS / "E01.yaml").read_text().replace(": E1\n", ": M\n"))
    done = evals(*agent.flags, "--fixture-dir", tmp_path, "--fixture", "M")
    assert done.outcomes == {"M": "pass"}


def test_the_answer_key_is_never_shown(evals, skill, tmp_path):
    (skill / "cross-model-work-eval.md").write_text("The answers.")
    (tmp_path / "map.yaml").write_text(
        "{format: 1, name: x, topics: {a: [cross-model-work-eval.md]}}"
    )
    assert "is the answer key" in evals("--skill", skill, "--skill-map", tmp_path / "map.yaml").text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--skill", "nowhere"], "nowhere is not a skill"),
        (["--fixture", "E99"], "there is no fixture 'E99'"),
        (["--agent", "claude:haiku"], "claude is not on PATH"),
        (["--agent", "gemini"], "use claude[:MODEL], codex[:MODEL] or pair"),
        (["--trials", "3"], "--trials needs an agent"),
        (["--agent-cmd", "cat", "--max-cost", "2"], "command:cat names no price"),
        (["--max-cost", "$2"], "is not an amount above 0"),
    ],
)
def test_bad_input_gets_one_message(evals, flags, message, cework_sandbox):
    (cework_sandbox.bin / "claude").unlink()
    done = evals(*flags)
    assert done.returncode == 4
    assert message in done.text
    assert "Traceback" not in done.text


def test_a_damaged_store_is_named_with_its_line(evals, agent, tmp_path):
    flags = [*agent.flags, "--fixture", "E1", "--answers", tmp_path]
    evals(*flags)
    append(tmp_path / "cework.jsonl", '\r\n\r\n{"case": "E')
    assert "cework.jsonl:3 is not a stored answer" in evals(*flags).text


def test_a_slip_is_cleared_by_fresh_answers_and_the_base_is_not_paid_for(evals, agent, skill):
    root = agent.root
    agent.does(f"[ $(wc -c <{root}/calls) -le 2 ] && cat {root}/wrong || cat {root}/sound")
    append(skill / "SKILL.md", "Harmless.")
    done = evals(*agent.flags, "--skill", skill, "--fixture", "E1", "--base", "HEAD")
    assert (done.returncode, agent.calls) == (0, 6)
    assert {trial["arm"] for trial in done.report["fixtures"]["E1"]["trials"]} == {"skill"}


def test_a_prompt_that_is_unchanged_is_not_asked_and_not_called_a_pass(evals, agent, skill):
    append(skill / "references/recovery.md", "More.")
    done = evals(*agent.flags, "--skill", skill, "--fixture", "E1", "--base", "HEAD")
    assert (done.returncode, done.outcomes, agent.calls) == (0, {}, 0)
    assert "1 fixture with unchanged prompts went unasked" in done.text


@pytest.mark.parametrize("change", ["echo b >>old.md", "rm old.md", "mv old.md new.md"])
def test_a_changed_page_that_no_prompt_shows_is_named(evals, skill, cework_repo, change):
    (skill / "old.md").write_text("a")
    cework_repo.commit()
    subprocess.run(f"{change}; mkdir scripts; touch scripts/x", shell=True, cwd=skill, check=True)
    done = evals("--skill", skill, "--base", "HEAD")
    assert done.report["verdict"] == "partial"
    named = "new.md, old.md" if "new" in change else "old.md"
    assert done.report["partial"] == f"Changed, but shown in no prompt and so not judged: {named}."


def test_an_unreadable_reply_is_asked_again_and_counted(evals, agent):
    root = agent.root
    agent.does(f"[ $(wc -c <{root}/calls) -le 2 ] && echo Hm. || cat {root}/sound")
    for _ in range(2):
        done = evals(*agent.flags, "--fixture", "E1")
        assert (done.outcomes, agent.calls) == ({"E1": "pass"}, 3)
        assert "2 could not be read" in done.report["subject"]["answers"]


@pytest.mark.parametrize(("garbled", "other", "status"), [("-z", "wrong", 0), ("-n", "sound", 1)])
def test_replies_that_stay_unreadable_block_only_from_the_head(
    evals, agent, skill, garbled, other, status
):
    agent.does(f'[ {garbled} "$(grep EDITED)" ] && echo Hm. || cat {agent.root}/{other}')
    append(skill / "SKILL.md", "EDITED")
    done = evals(*agent.flags, "--skill", skill, "--fixture", "E1", "--base", "HEAD")
    assert done.returncode == status


def test_an_agent_that_is_never_readable_passes_no_gate(evals, agent, skill):
    agent.does("echo Hm.")
    append(skill / "SKILL.md", "EDITED")
    done = evals(*agent.flags, "--skill", skill, "--fixture", "E1", "--base", "HEAD")
    assert done.returncode == 1
    assert "No reply could be read" in done.text


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_run_stops_at_its_ceiling_and_goes_on_later(evals, agent, skill, workers):
    append(skill / "SKILL.md", "MISLEAD")
    flags = [*agent.flags, "--skill", skill, "--fixture", "E1,E21", "--base", "HEAD", "-n", workers]
    stopped = evals(*flags, "--max-calls", "7")
    assert (stopped.returncode, agent.calls) == (1, 7)
    assert "The run stopped at --max-calls 7" in stopped.text
    assert stopped.report["subject"]["spent"].startswith("7 calls, about ")
    assert "Worse than at the base: E1." in evals(*flags).text
    assert agent.calls == (2 + 8 + 8) + (2 + 4 + 4)


def test_a_ceiling_on_tokens_stops_the_next_call(evals, agent):
    done = evals(*agent.flags, "--fixture", "E1", "--trials", "5", "--max-tokens", "1")
    assert (done.returncode, agent.calls) == (1, 1)


def test_an_interrupted_comparison_keeps_what_it_paid_for(evals, agent, skill):
    root = agent.root
    agent.does(f"[ $(wc -c <{root}/calls) = 5 ] && kill -INT $PPID; cat {root}/wrong")
    append(skill / "SKILL.md", "Harmless.")
    flags = [*agent.flags, "--skill", skill, "--fixture", "E1", "--base", "HEAD"]
    assert evals(*flags).returncode != 0
    assert evals(*flags).returncode == 0
    assert agent.calls == (2 + 4 + 4) + 1


def test_the_gate_can_be_answered_by_export_in_rounds(evals, skill, written, tmp_path):
    append(skill / "SKILL.md", "MISLEAD")
    flags = ["--skill", skill, "--fixture", "E1", "--base", "HEAD", "--answers", tmp_path / "store"]
    rounds = []
    for out in [tmp_path / str(number) for number in range(4)]:
        evals(*flags, "--export", out)
        for prompt in out.iterdir():
            engine = "external" if "MISLEAD" in prompt.read_text() else "native"
            prompt.write_text(written("E1").text(selected_engine=engine))
        done = evals(*flags, "--import", out)
        rounds.append((len(list(out.iterdir())), done.report["problems"][0].split()[0]))
    assert rounds == [(2, "Needs"), (4, "Needs"), (4, "Needs"), (8, "Worse")]
    assert "Worse than at the base: E1." in evals(*flags).text


@pytest.mark.parametrize(("edit", "status"), [("Harmless.", 0), ("MISLEAD", 1)])
def test_a_recording_of_one_answer_each_is_no_full_pass(evals, agent, skill, edit, status):
    append(skill / "SKILL.md", edit)
    flags = ["--skill", skill, "--fixture", "E1", "--answers", agent.root / "store"]
    evals(*flags, *agent.flags)
    done = evals(*flags, "--base", "HEAD")
    assert done.returncode == status
    assert ("Needs more answers" if status else "too few recorded answers") in done.text
