"""The commands that the README and docs/ show work as printed, and their links lead somewhere."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from pytest_cework import cli
from pytest_cework.conformance.planning import Host, unit
from pytest_cework.evals import skills
from pytest_cework.evals.schema import load_fixtures

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
# What a command may need that a test cannot supply. Other tests run these with stand-ins.
ELSEWHERE = {
    "init",
    "expect",
    "--checkout",
    "--live",
    "--tx",
    "bench",
    "compare",
    "matrix",
    "merge",
    "rehearse",
    "--deep",
}
# Added to a suite's command, so that it takes a moment and not a minute.
NARROWED = {"conformance": ["--clause", "R45"], "mutants": ["--clause", "R45"]}


def blocks(program):
    """For each block of shell, the lines that start `program`, as words."""
    for path, text in PAGES.items():
        for number, block in enumerate(re.findall(r"```(?:sh)?\n(.*?)```", text, re.S)):
            found = re.findall(rf"(?m)^{program} .*", block.replace("\\\n", ""))
            if lines := [shlex.split(line, comments=True) for line in found]:
                runs_a_suite = any(NARROWED.keys() & words[1:2] for words in lines)
                marks = [pytest.mark.slow] if runs_a_suite else []
                yield pytest.param(lines, id=f"{path.stem}-{number}", marks=marks)


@pytest.mark.parametrize("lines", list(blocks("cework")))
def test_cework_commands(lines, cework_lab):
    host, values = Host(cework_lab), {"RUN": "run-1"}
    host.repo.commit({"plan.md": unit("U1"), "Makefile": "test:\n\t@true\n"})
    if not any(words[1] in ("run", "dispatch") for words in lines):
        pinned = host.controller.init().authored()
        values["COMMIT"] = pinned.transport["commit"]
    for _, verb, *words in lines:
        reply = host.controller.call(verb, *(values.get(word, word) for word in words))
        assert reply.ok, reply
        values["RUN"] = reply.body.get("run_id") or values["RUN"]


@pytest.mark.parametrize("lines", list(blocks("cework-check")))
def test_cework_check_commands(lines, cework_lab):
    repo = cework_lab.repo
    shutil.copytree(skills.SHIPPED, repo / "skills/ce-work")
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit())
    values = {"DIR": "skills/ce-work", "PROGRAM ARGS": shlex.join([sys.executable, "-m", "cework"])}
    values["/tmp/evals"] = "report"
    for _, job, *words in (line for line in lines if line != ["cework-check"]):
        argv = [sys.executable, "-m", cli.__name__, job]
        if ELSEWHERE.intersection([job, *words]):
            known = cework_lab.sandbox.run([*argv, "--help"]).stdout + " --tx --rsyncdir"
            assert {word for word in words if word.startswith("--")} <= set(known.split())
            continue
        asks = "--agent" in words
        narrowed = ["--fixture", "E1"] if asks else NARROWED.get(job, [])
        narrowed = [] if "--check" in words else narrowed
        argv += [values.get(word, word) for word in words] + narrowed
        done = cework_lab.sandbox.spawn(argv, cwd=repo.path).wait(300)
        # The fake CLI that stands in for an agent is asked, and has no answer to give.
        assert done.returncode == asks, done.stdout + done.stderr
        assert bool(cework_lab.agents.calls) == asks


def test_the_sample_fixture_loads(tmp_path):
    [sample] = re.findall(r"```yaml\n(.*?)```", PAGES[ROOT / "docs/evals.md"], re.S)
    (tmp_path / "sample.yaml").write_text(sample)
    assert "vendor-ban" in load_fixtures([tmp_path])


def test_links_lead_somewhere_and_the_readme_has_every_page():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), f"{path.name} links to {file}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", PAGES[target])
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).replace(" ", "-").lower() for t in titles
                ]
    readme = PAGES[ROOT / "README.md"]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
