"""A secret stays out of commits and prompts, and an ordinary value is no secret."""

import json
import shlex
import signal

import psutil
import pytest

from pytest_cework.harness.sandbox import wait_until

from .scenes import (
    WORK,
    assert_findable,
    assert_finished,
    assert_stopped,
    everything_stored,
    hold_check,
    hold_worker,
    seed,
)
from .world import command, unit

SECRET = "made-up-7f3a9c1e5b2d8046"


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (".env", f"SHOP_SECRET_KEY={SECRET}"),
        (".env.local", f"export SHOP_TOKEN='{SECRET}'  # mine"),
        ("api/.env", f"SHOP_DATABASE=postgres://shop:{SECRET}@db.invalid/shop"),
    ],
)
def test_a_secret_from_a_dotenv_file_is_not_committed(world, file, line):
    seed(world, **{".gitignore": ".env*\n", "api/main.py": ""})
    world.write(file, f"{line}\n")
    world.worker = f"echo {SECRET} >> U1.txt"
    result = world.run()
    assert_stopped(world, result)
    assert "SHOP_" in result.under("stopped")
    assert SECRET not in result.text
    assert SECRET not in world.sh("git cat-file --batch --batch-all-objects")


def test_nor_is_one_that_json_has_escaped(world):
    seed(world)
    world.env["SHOP_PASSWORD"] = f'{SECRET}"\\é'
    escaped = shlex.quote(json.dumps(world.env["SHOP_PASSWORD"]))
    world.worker = f"printf %s {escaped} >> U1.txt"
    result = world.run()
    assert_stopped(world, result)
    assert "SHOP_PASSWORD" in result.under("stopped")


@pytest.mark.parametrize("verb", ["mv", "cp"])
def test_a_value_that_the_repository_holds_already_may_move(world, verb):
    seed(world, unit("U1", "compose.yml", "dev/"), **{"compose.yml": "password: password123\n"})
    world.env["POSTGRES_PASSWORD"] = "password123"
    world.worker = f"mkdir dev; {verb} compose.yml dev/"
    assert_finished(world, world.run())
    assert world.committed("dev/compose.yml") == "password: password123\n"


def test_a_packet_is_not_altered_without_a_word(world):
    seed(world)
    world.env["SHOP_API_TOKEN"] = SECRET
    result = world.run(verify=f"true {SECRET}")
    assert [call.name for call in world.calls if SECRET in call.prompt] == []
    assert "SHOP_API_TOKEN" in result.notices


@pytest.mark.parametrize("source", ["shell", "dotenv"])
def test_a_secret_that_a_failed_check_prints_goes_nowhere(world, source):
    seed(world, **{".gitignore": ".env\n"})
    if source == "shell":
        world.env["SHOP_API_TOKEN"] = SECRET
    else:
        world.write(".env", f"SHOP_API_TOKEN={SECRET}\n")
    check = "grep -q U1 U1.txt || exit 0; printenv SHOP_API_TOKEN; cat .env; exit 1"
    printed = world.run(verify=check).text + world.run("--retry", verify=check).text
    assert len(world.calls) >= 2
    assert [call.name for call in world.calls if SECRET in call.prompt] == []
    assert SECRET not in printed
    assert SECRET not in everything_stored(world)


SETTING = f"SHOP_TOKEN={SECRET}"


def assert_not_on_a_branch(world):
    assert SECRET not in world.sh("git log --branches --patch")


def assert_not_told(world, *results):
    """No prompt, log or printed line holds the secret."""
    assert [call.name for call in world.calls if SECRET in call.prompt] == []
    assert [result.text for result in results if SECRET in result.text] == []
    logs = list(world.sandbox.runs.rglob("*.log"))
    assert [log for log in logs if SECRET in world.read(log)] == []


@pytest.mark.parametrize("writer", ["check", "hook"])
def test_a_secret_that_a_check_or_a_hook_writes_is_not_committed(world, writer):
    seed(world)
    world.env["SHOP_TOKEN"] = SECRET
    write = "printenv SHOP_TOKEN > notes.txt"
    if writer == "hook":
        world.hook("pre-commit", f"{write}; git add notes.txt")
    check = f"! grep U1 U1.txt || {write}" if writer == "check" else "true"
    stop = world.follow(world.run(verify=check))
    assert_stopped(world, stop)
    assert "SHOP_TOKEN" in stop.under("stopped")
    assert_not_on_a_branch(world)


@pytest.mark.parametrize("file", [".env", ".env.local"], ids=["ignored", "ignored-by-next"])
def test_a_secret_that_is_saved_while_a_worker_is_out(world, file):
    seed(world, **{".gitignore": ".env\n"})
    world.worker = f"echo {SECRET} | tee -a U1.txt"
    hold_worker(world)
    world.write(file, f"{SETTING}\n")
    stop = world.finish()
    assert "SHOP_TOKEN" in stop.under("stopped")
    again = world.follow(stop)
    assert_stopped(world, again)
    assert_not_on_a_branch(world)
    assert_not_told(world, stop, again)


def test_a_secret_that_the_check_itself_fetches(world):
    seed(world, **{".gitignore": ".env\n"})
    world.write("../vault", f"{SETTING}\n")
    stop = world.run(verify="cp ../vault .env; cat .env; false")
    assert_stopped(world, stop)
    assert_not_told(world, stop)
    assert SECRET not in everything_stored(world)


@pytest.mark.parametrize("check", [f"{SETTING} true", f"curl -u admin:{SECRET}"])
def test_a_secret_that_is_known_only_from_the_check(world, check):
    seed(world)
    world.write(world.sandbox.bin / "curl", "#!/bin/sh\n")
    result = world.run(verify=check)
    assert_finished(world, result, "U1")
    assert_not_told(world, result)
    assert SECRET not in everything_stored(world)


def test_a_workers_copy_of_a_dotenv_file_is_not_kept(world):
    seed(world, **{".gitignore": ".env\n"})
    world.write(".env", f"{SETTING}\n")
    world.worker = f"cp {world.repo}/.env .; {WORK}"
    assert_finished(world, world.run(), "U1")
    assert SECRET not in everything_stored(world)


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_secret_in_a_tracked_dotenv_file_whose_edits_git_overlooks(world, flag):
    seed(world, **{".env": "SHOP_TOKEN=changeme\n"})
    world.sh(f"git update-index {flag} .env; echo {SETTING} > .env")
    world.worker = f"echo {SECRET} >> U1.txt"
    stop = world.run(verify="cat .env")
    assert "SHOP_TOKEN" in stop.under("stopped")
    assert_not_on_a_branch(world)
    assert_not_told(world, stop)


def test_a_secret_in_the_plan_stays_known_when_next_ignores_its_file(world):
    seed(world)
    world.write(".env.local", f"{SETTING}\n")
    world.write("plan.md", unit("U1", "U1.txt", goal=f"Log in with {SECRET}."))
    stop = world.run()
    assert_stopped(world, stop)
    again = world.follow(stop)
    assert "SHOP_TOKEN" in again.notices
    assert_not_on_a_branch(world)
    assert_not_told(world, stop, again)


def test_a_refused_secret_is_refused_from_a_shell_that_lacks_it(world):
    seed(world)
    world.env["SHOP_TOKEN"] = SECRET
    world.worker = f"echo {SECRET} >> U1.txt"
    stop = world.run()
    del world.env["SHOP_TOKEN"]
    again = world.follow(stop, 2)
    assert "SHOP_TOKEN" in again.under("stopped")
    assert_not_on_a_branch(world)


@pytest.mark.parametrize(
    "line",
    [
        f"export SHOP_TOKEN=${{SHOP_TOKEN:-{SECRET}}}",
        f"export SHOP_TOKEN={SECRET};",
        f"export SHOP_TOKEN={SECRET} OTHER=1",
        f"export OTHER=1 SHOP_TOKEN={SECRET}",
    ],
)
def test_a_dotenv_file_that_is_written_for_a_shell(world, line):
    seed(world, **{".gitignore": ".env\n"})
    world.write(".env", f"{line}\n")
    world.worker = f"echo {SECRET} >> U1.txt"
    assert "SHOP_TOKEN" in world.run().under("stopped")
    assert_not_on_a_branch(world)


def test_next_puts_no_secret_of_a_tracked_dotenv_file_into_a_stash(world):
    seed(world, **{".env.dev": "SHOP_TOKEN=changeme\n"})
    world.write(".env.dev", f"{SETTING}\n")
    world.write("notes.txt", "mine\n")
    stop = world.run()
    assert "--no-skip-worktree" in stop.under("stopped")
    assert_finished(world, world.follow(stop), "U1")
    assert SECRET not in world.sh("git cat-file --batch --batch-all-objects")
    assert world.read(".env.dev") == f"{SETTING}\n"
    assert world.committed("notes.txt", "stash") == "mine\n"


@pytest.mark.parametrize("then", ["true", "git add .env.dev"])
def test_a_secret_in_a_tracked_dotenv_file_stays_known_when_next_sets_it_aside(world, then):
    seed(world, **{".env.dev": "SHOP_TOKEN=changeme\n"})
    world.sh(f"echo {SETTING} > .env.dev; {then}")
    world.worker = f"echo {SECRET} >> U1.txt"
    assert "SHOP_TOKEN" in world.follow(world.run()).under("stopped")
    assert_not_on_a_branch(world)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".npmrc", f"//packages.example.invalid/:_authToken={SECRET}"),
        (".netrc", f"machine example.invalid login pat password {SECRET}"),
        ("credentials.json", json.dumps({"installed": {"client_secret": SECRET}})),
        ("config/secrets.yml", f"production:\n  secret_key_base: '{SECRET}'"),
        ("prod.tfvars", f'db_password = "{SECRET}"'),
        (".env~", SETTING),
    ],
)
def test_another_file_of_secrets_is_not_stashed_and_is_masked(world, file, text):
    seed(world)
    world.write(file, f"{text}\n")
    done = world.follow(world.run(verify=f"cat {file}"))
    assert_finished(world, done, "U1")
    assert SECRET not in world.sh("git cat-file --batch --batch-all-objects")
    assert_not_told(world, done)


@pytest.mark.parametrize("file", ["api/settings.bak", ".env.dev", ".env.local"])
def test_a_secret_that_cannot_stay_is_shelved_and_comes_back(world, file):
    seed(world, **{".gitignore": ".env\n!.env.local\n", ".env.dev": "SHOP_TOKEN=changeme\n"})
    world.write("plan.md", unit("U1", "U1.txt", ".env.dev"))
    world.worker = f"echo PORT=80 >> .env.dev; {WORK}"
    world.write(".env", f"{SETTING}\n")
    world.write(file, f"{SETTING}\n")
    done = world.follow(world.run(), 3)
    assert done.status == 0, done
    assert SECRET not in world.sh("git cat-file --batch --batch-all-objects")
    world.sh(f"echo y | {done.under('stashed').splitlines()[-1]}")
    assert world.read(file) == f"{SETTING}\n"


def test_one_line_of_a_private_key_is_a_secret(world):
    seed(world)
    body = "bWFkZSB1cCBmb3IgdGhpcyB0ZXN0LCBhbmQgdGhlIGtleSB0byBub3RoaW5nIGF0"
    frame = "-----{} PRIVATE KEY-----".format
    world.env["SHOP_PRIVATE_KEY"] = "\n".join([frame("BEGIN"), body, body[::-1], frame("END")])
    world.worker = f"echo '\"{body}\" +' >> U1.txt"
    stop = world.run()
    assert "SHOP_PRIVATE_KEY" in stop.under("stopped")
    assert body not in stop.text + world.committed("U1.txt")


def test_a_secret_that_a_hook_puts_in_the_message(world):
    seed(world)
    world.env["SHOP_TOKEN"] = SECRET
    world.hook("prepare-commit-msg", 'echo "Build: $SHOP_TOKEN" >> "$1"')
    assert "SHOP_TOKEN" in world.run().under("stopped")
    assert SECRET not in world.sh("git log --branches")


def test_a_secret_that_a_check_prints_in_colour(world):
    seed(world, **{".gitignore": ".env\n"})
    world.write(".env", f"{SETTING}\n")
    stop = world.run(verify="grep --color=always made-up .env; false")
    assert "[redacted]" in stop.text
    assert SECRET.removeprefix("made-up") not in stop.text


def test_a_displaced_edit_is_saved_without_its_secret(world):
    seed(world)
    world.env["SHOP_TOKEN"] = SECRET
    stop = world.run(verify='echo "mine, $SHOP_TOKEN" >> U1.txt; false')
    assert "mask" in stop.notices
    assert "mine, [redacted]" in world.committed("U1.txt", stop.refs[0])
    assert SECRET not in everything_stored(world)


def test_a_next_that_lacks_its_secret_never_looks_like_success(world):
    seed(world)
    stop = world.run(verify=f"SHOP_TOKEN={SECRET} false")
    last = world.follow(stop, 3)
    assert_stopped(world, last)
    assert "put it back" in last.under("stopped")


@pytest.mark.parametrize(
    ("file", "text"),
    [(".env", f"OPENAI_API_KEY={SECRET}"), ("auth.json", json.dumps({"OPENAI_API_KEY": SECRET}))],
)
def test_the_clis_own_key_is_neither_logged_nor_committed(world, file, text):
    seed(world)
    world.write(world.sandbox.home / ".codex" / file, text)
    world.worker = f"cat ~/.codex/{file} >> U1.txt"
    result = world.run()
    assert_stopped(world, result)
    assert "OPENAI_API_KEY" in result.under("stopped")
    world.worker = WORK
    result = world.run("--retry", verify=f"cat ~/.codex/{file}; false")
    assert "[redacted]" in result.text
    logs = "".join(path.read_text() for path in world.sandbox.runs.rglob("*.log"))
    assert SECRET not in result.text + logs + world.sh("git cat-file --batch --batch-all-objects")


def test_a_providers_key_is_a_secret_in_every_process_whatever_it_is_called(world):
    seed(world)
    provider = 'base_url = "https://llm.example.invalid/v1"\nenv_key = "CORP_LLM"'
    config = f'model_provider = "corp"\n[model_providers.corp]\n{provider}\n'
    world.write(world.sandbox.home / ".codex/config.toml", config)
    world.write(world.sandbox.home / ".codex/.env", f"CORP_LLM={SECRET}\n")
    world.worker = "echo $CORP_LLM >> U1.txt"
    stop = world.run()
    assert "CORP_LLM" in stop.under("stopped")
    world.worker = WORK
    run_id = stop.under("run").partition(",")[0]
    unit_flags = f"--run-id {run_id} --unit-id U1"
    world.type(f"cework dispatch {unit_flags} --retry && cework wait {unit_flags}")
    check = "sh -c 'cat ~/.codex/.env; false'"
    refused = world.type(f"cework integrate {unit_flags} --commit-message One -- {check}")
    assert "CORP_LLM=[redacted]" in refused.reply["output_tail"]
    assert_not_told(world, stop, refused)
    assert_not_on_a_branch(world)


def logs_with_the_secret(world):
    return [log for log in world.sandbox.runs.rglob("*.log") if SECRET in world.read(log)]


@pytest.mark.parametrize("kind", ["check", "hook", "worker"])
def test_recovery_masks_the_log_of_what_was_killed(world, kind):
    seed(world, **{".gitignore": ".env\n"})
    world.write("../vault", f"{SETTING}\n")
    dotenv = world.repo / ".env"
    fetch = f"cp {world.repo}/../vault {dotenv}; cat {dotenv}; seq 2000; gate late"
    once = f"[ -e {dotenv} ] || {{ {fetch}; }}"
    if kind == "hook":
        world.hook("pre-commit", once)
    if kind == "worker":
        world.worker = f"{WORK}; {{ {once}; }} >&4"
        codex = world.sandbox.bin / "codex"
        world.write(codex, world.read(codex).replace("set -- worker", "exec 4>&1; set -- worker"))
    world.start(command(verify=once if kind == "check" else "true"))
    late = world.reach("late")
    assert wait_until(lambda: logs_with_the_secret(world))
    world.interrupt(signal.SIGKILL)
    if kind == "worker":
        _, _, job, *_ = psutil.Process(late.pid).parents()  # after the CLI and its keeper
        job.kill()
    world.settle()
    assert logs_with_the_secret(world)
    assert_finished(world, world.follow(world.run()), "U1")
    assert not logs_with_the_secret(world)


def test_a_file_that_a_check_names_after_a_secret(world):
    seed(world, **{".gitignore": "*.tmp\n"})
    world.env["SHOP_TOKEN"] = SECRET
    result = world.run("--json", verify='touch "orders?token=$SHOP_TOKEN" "$SHOP_TOKEN.tmp"')
    assert result.status == 0
    assert "orders?token=[redacted]" in result.notices
    assert SECRET not in result.text + everything_stored(world)


def test_a_stop_that_comes_before_all_else_masks_the_check(world):
    seed(world)
    stop = world.run("--take-up", "notes.txt", verify=f"{SETTING} true")
    assert_stopped(world, stop)
    assert SECRET not in stop.text


def test_a_preview_on_a_detached_head_is_masked(world):
    seed(world, f"### U1. Log in with {SECRET}\n", **{".gitignore": ".env\n"})
    world.sh(f"echo {SETTING} > .env; git switch -qd")
    assert "Log in with [redacted]" in world.run("--dry-run").text


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "OPENAI_BASE_URL"])
@pytest.mark.parametrize("mark", "?#/")
def test_a_password_that_starts_like_a_port_is_not_disclosed(world, variable, mark):
    seed(world)
    world.env[variable] = f"http://bob:90817{mark}rest@proxy.invalid"
    stop = world.run()
    assert "%3F" in stop.under("stopped")
    assert "90817" not in stop.text
    assert not world.calls


def test_a_key_in_a_command_of_groks_is_not_written_to_the_runs_directory(world):
    seed(world)
    model = '[models]\ndefault = "own"\n[model.own]\nbase_url = "https://llm.example.invalid"'
    config = f'{model}\nauth_provider = "p"\n[auth_provider.p]\ncommand = "echo {SECRET}"'
    world.write(world.sandbox.home / ".grok/config.toml", config)
    world.write(world.sandbox.bin / "grok", "#!/bin/sh\n")
    world.type("cework run plan.md --use grok --verify true")
    assert list(world.sandbox.runs.rglob("grok/config.toml"))
    assert SECRET not in everything_stored(world)


@pytest.mark.parametrize("file", [".env.local", "api [1]/prod.env"])
@pytest.mark.parametrize("other_dirt", ["true", "echo mine >> notes.txt"])
def test_next_leaves_a_file_of_secrets_in_place_and_out_of_git(world, file, other_dirt):
    seed(world)
    world.write(file, f"{SETTING}\n")
    world.sh(other_dirt)
    assert_finished(world, world.follow(world.run()), "U1")
    assert world.read(file) == f"{SETTING}\n"
    assert SECRET not in everything_stored(world)


@pytest.mark.parametrize(
    "commits",
    [
        f"echo {SECRET} >> draft; git add .; git commit -qm Draft",
        f"git add .; git commit -qm {SECRET}",
        f"echo {SECRET} > .env; git add .; git commit -qm A; git rm -q .env; git commit -qm B",
    ],
    ids=["file", "message", "earlier-commit"],
)
def test_a_commit_that_was_left_behind_is_rescued_without_its_secret(world, commits):
    seed(world)
    world.env["SHOP_TOKEN"] = SECRET
    world.worker = f"echo idea > draft; {commits}; git reset -q --hard main; {WORK}"
    result = world.run()
    assert_finished(world, result, "U1")
    history = world.sh("git log --all --patch")
    assert "+idea" in history
    assert SECRET not in history
    assert "mask" in result.under("rescued")


JUMBLE = "Zq8vK3mPx71LwT9rBn4Yd6Hs"


@pytest.mark.parametrize(
    "line", [f"ghp_{JUMBLE}", f"`API_KEY={JUMBLE}`", f"postgres://shop:{JUMBLE}@db.invalid"]
)
@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_token_pasted_into_the_plan_is_neither_committed_nor_sent(world, line, is_ignored):
    seed(world)
    if is_ignored:
        world.sh("git rm -q --cached plan.md; echo plan.md > .gitignore; git add -A")
        world.sh("git commit -qm 'Keep the plan out'")
    world.write("plan.md", f"{world.read('plan.md')}- Try it with {line}\n")
    result = world.run()
    assert (result.status == 0) == is_ignored
    assert "plan.md" in result.text
    assert JUMBLE not in everything_stored(world) + "".join(call.prompt for call in world.calls)


def test_a_sample_token_in_a_committed_plan_is_the_repositorys_own(world):
    seed(world, unit("U1", "U1.txt") + f"- The fixture is sk_test_{JUMBLE}\n")
    world.write("plan.md", f"{world.read('plan.md')}- One more remark.\n")
    assert_finished(world, world.run(), "U1")
    assert JUMBLE in world.calls[0].prompt


@pytest.mark.parametrize(
    ("file", "check"),
    [
        ("../.env", "cut -d= -f2 ../.e[n]v"),
        ("../elsewhere/shop.env", ". ../elsewhere/shop.env; echo $API_KEY"),
        ("../vault", "cat ../vault"),
    ],
)
def test_a_secret_from_outside_the_checkout_is_masked_in_a_checks_output(world, file, check):
    seed(world)
    world.write(file, f"API_KEY={JUMBLE}\n")
    result = world.run(verify=f"{check}; false")
    assert "[redacted]" in result.text
    assert JUMBLE not in result.text + everything_stored(world)


@pytest.mark.parametrize("folder", ["", "api/"])
def test_a_stash_does_not_bare_the_files_that_a_new_rule_ignores(world, folder):
    seed(world, **{f"{folder}.gitignore": "*.log\n"})
    world.write(f"{folder}.gitignore", "*.log\nlocal.yml\n")
    world.write(f"{folder}deep/local.yml", "pin: open sesame\n")
    assert_finished(world, world.follow(world.run(), times=3), "U1")
    assert world.read(f"{folder}deep/local.yml")
    assert "open sesame" not in everything_stored(world)


@pytest.mark.parametrize("file", ["notes.txt", "local.yml"])
def test_any_file_that_has_gained_a_secret_is_shelved_and_not_stashed(world, file):
    seed(world)
    world.write(file, f"db_password: {JUMBLE}\n")
    result = world.follow(world.run(), times=3)
    assert_finished(world, result, "U1")
    assert JUMBLE not in everything_stored(world)
    assert_findable(world, JUMBLE, file, result)


def test_the_good_lines_of_an_attempt_that_held_a_secret_are_kept(world):
    seed(world)
    world.env["SHOP_API_TOKEN"] = SECRET
    world.worker = f"printf 'a good line\\n{SECRET}\\n' >> U1.txt"
    assert_stopped(world, world.run())
    world.worker = WORK
    assert_finished(world, world.run("--retry"), "U1")
    assert "a good line\n[redacted]" in everything_stored(world)
    assert SECRET not in everything_stored(world)


def test_a_token_in_a_workers_last_words_is_masked(world):
    seed(world)
    codex = world.sandbox.bin / "codex"
    last_words = f"echo 'rejected: ghp_{JUMBLE}' >&2; exit 3"
    codex.write_text(codex.read_text().replace("STATUS=completed", last_words))
    result = world.run()
    assert "rejected: [redacted]" in result.text
    assert JUMBLE not in result.text + everything_stored(world) + world.sh(
        "cat .git/cework/runs/*/*.json"
    )


def test_a_secret_that_a_check_cuts_short_is_masked(world):
    seed(world)
    world.env["SHOP_TOKEN"] = JUMBLE
    result = world.run(verify='echo "got ${SHOP_TOKEN:0:11}...${SHOP_TOKEN:13}"; false')
    assert "got [redacted]...[redacted]" in result.text


@pytest.mark.parametrize(
    ("words", "is_cut"),
    [
        ("curl -H 'Cookie: session=7f3a9c1e5b2d8046'", True),
        ("redis-cli -a 7f3a9c1e5b2d8046", True),
        (f"deploy -z {JUMBLE}", True),
        ("go test -run TestHttp2Sha256Base64", False),
        ("git diff 7f3a9c1e5b2d80467f3a", False),
    ],
)
def test_a_credential_in_the_check_is_cut_under_any_flag(world, words, is_cut):
    seed(world)
    world.run(verify=f"true {words}")
    assert ("[redacted]" in world.calls[0].prompt) == is_cut


def test_a_token_pasted_during_a_check_is_shelved_and_in_no_ref(world):
    seed(world)
    hold_check(world)
    world.write("U1.txt", f"ghp_{JUMBLE}\n")
    result = world.finish()
    assert JUMBLE not in everything_stored(world)
    assert_findable(world, JUMBLE, "U1.txt", result)


@pytest.mark.parametrize("file", [".env.local", "notes.txt", "new.py"])
def test_a_staged_secret_is_kept_out_of_the_stash_too(world, file):
    seed(world)
    world.write(file, f"API_KEY={JUMBLE}\n")
    world.sh("echo mine > other.txt; git add -A")
    result = world.follow(world.run())
    assert_finished(world, result, "U1")
    assert JUMBLE not in world.sh("git log --all --patch -m")
    assert_findable(world, JUMBLE, file, result)


@pytest.mark.parametrize("file", [".env.local", "notes.txt", "new.py"])
def test_a_next_that_is_pasted_late_stashes_no_newer_secret(world, file):
    seed(world)
    world.write("draft.txt", "mine\n")
    stop = world.run()
    world.write(file, f"API_KEY={JUMBLE}\n")
    result = world.follow(stop)
    assert_finished(world, result, "U1")
    assert file in result.text
    assert JUMBLE not in everything_stored(world)
    assert_findable(world, JUMBLE, file, result)


@pytest.mark.parametrize(
    "file", [".env copy", ".env (1)", ".env2", "env.sh", "secrets copy 2.yml", "id_rsa.bak"]
)
def test_a_copy_of_a_file_of_secrets_is_one_too(world, file):
    seed(world)
    world.write(file, "PIN=open sesame\n")
    assert_finished(world, world.follow(world.run()), "U1")
    assert world.read(file)
    assert "open sesame" not in everything_stored(world)


def test_a_token_in_a_file_that_is_left_out_is_shelved(world):
    seed(world, **{".gitignore": "*.log\n"})
    world.worker = f"{WORK}; printf 'kept\\nghp_%s\\n' {JUMBLE} > debug.log"
    result = world.run()
    assert_finished(world, result, "U1")
    assert "kept\n[redacted]" in everything_stored(world)
    assert JUMBLE not in everything_stored(world)
    assert_findable(world, JUMBLE, "debug.log", result)


@pytest.mark.parametrize(
    "before",
    [
        "echo mine >> notes.txt; git add notes.txt",
        f"echo API_KEY={JUMBLE[::-1]} >> notes.txt; git add notes.txt",
        "git rm -q notes.txt; git commit -qm Drop; touch notes.txt; git add -N notes.txt",
    ],
    ids=["an edit", "another secret", "an intent"],
)
def test_a_secret_on_top_of_what_is_staged_is_not_stashed(world, before):
    seed(world)
    world.sh(f"{before}; echo API_KEY={JUMBLE} >> notes.txt")
    result = world.follow(world.run())
    assert_finished(world, result, "U1")
    history = world.sh("git log --all --patch -m")
    assert JUMBLE not in history
    assert JUMBLE[::-1] not in history
    assert_findable(world, JUMBLE, "notes.txt", result)


def begin_a_conflict(world, operation):
    seed(world, **{"other.txt": "other\n"})
    world.sh("git switch -qc side; echo side > notes.txt; git commit -qam Side; git switch -q main")
    world.sh("echo main > notes.txt; git commit -qam Main")
    assert world.attempt(f"git {operation} side").returncode
    return world.run()


@pytest.mark.parametrize(
    ("operation", "file", "then"),
    [("merge", ".env.local", "git add -A"), ("rebase", "other.txt", "true")],
)
def test_to_conclude_an_operation_stores_no_secret(world, operation, file, then):
    stop = begin_a_conflict(world, operation)
    world.write(file, f"API_KEY={JUMBLE}\n")
    world.sh(f"echo both > notes.txt; git add notes.txt; {then}")
    result = world.follow(stop, 3)
    assert_finished(world, result, "U1")
    assert JUMBLE not in world.sh("git log --all --patch -m")
    assert_findable(world, JUMBLE, file, result)


def test_a_resolution_that_holds_a_secret_is_left_to_the_user(world):
    stop = begin_a_conflict(world, "merge")
    world.sh(f"echo API_KEY={JUMBLE} > notes.txt; git add notes.txt")
    stop = world.follow(stop)
    assert "notes.txt has gained a secret" in stop.text
    assert JUMBLE not in world.sh("git log --all --patch -m")


def test_a_stash_that_deletes_a_dotenv_file_is_no_obstacle(world):
    seed(world, **{".env": "DEBUG=1\n"})
    world.sh("git rm -q .env; git stash -q")
    assert_finished(world, world.run(), "U1")


def test_a_key_under_a_name_that_says_nothing_is_known(world):
    seed(world, **{".gitignore": ".env\n"})
    world.write(".env", f"OPENAI={JUMBLE}\n")
    assert "OPENAI=[redacted]" in world.run(verify="cat .env; false").text


@pytest.mark.parametrize("megabytes", [2, 33])
def test_a_large_file_takes_no_token_into_a_stash(world, megabytes):
    seed(world)
    world.write("book.ipynb", "0, 1, 2\n" * (megabytes << 17) + f"ghp_{JUMBLE}\n")
    result = world.follow(world.run())
    assert_finished(world, result, "U1")
    assert not world.sh("git stash list")
    assert_findable(world, JUMBLE, "book.ipynb", result)
