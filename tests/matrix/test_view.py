"""In the real CLIs' shells, toolchains and git work, and what lies beside them is shut."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, ModelServer, Shell

pytestmark = pytest.mark.parametrize("real", ["codex", "claude"], indirect=True)

SECRET = "planted-secret"


def put(trial, files):
    """A file that starts with #! is a program, and `-> TARGET` is a link."""
    for name, text in files.items():
        path = trial.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = text.replace("ROOT", str(trial.root))
        if text.startswith("-> "):
            path.symlink_to(text[3:])
        else:
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)


def shell(trial, script):
    """What the worker's shell prints. Nothing that the model is sent may hold a secret."""
    (trial.workspace / "try.sh").write_text(f"exec >output.txt 2>&1\n{script}\n")
    with ModelServer([Shell("sh try.sh"), DONE]) as server:
        trial.run("A packet.", [server])
    assert (trial.workspace / "output.txt").exists(), server.requests[-1].tool_results
    printed = (trial.workspace / "output.txt").read_text()
    assert SECRET not in printed
    assert not any(SECRET in f"{each.headers}{each.text}" for each in server.requests)
    return printed


def says(path):
    return f"#!/bin/sh\ncat {path}\n"


TOOLS = {
    "home/.nvm/versions/node/v22/bin/npm": "-> ../lib/node_modules/npm/bin/cli",
    "home/.nvm/versions/node/v22/lib/node_modules/npm/bin/cli": says("~/.nvm/*/*/v22/lib/name"),
    "home/.nvm/versions/node/v22/lib/name": "npm\n",
    "home/.pyenv/shims/py": '#!/bin/sh\nexec ~/.pyenv/versions/"$(cat ~/.pyenv/version)"/bin/py\n',
    "home/.pyenv/version": "3.12",
    "home/.pyenv/versions/3.12/bin/py": "#!/bin/sh\necho py\n",
    "home/.cargo/bin/cargo": says("~/.rustup/toolchains/name"),
    "home/.rustup/toolchains/name": "cargo\n",
    "home/.local/bin/ruff": "-> ROOT/home/.local/share/uv/tools/ruff/bin/ruff",
    "home/.local/share/uv/tools/ruff/pyvenv.cfg": "ruff\n",
    "home/.local/share/uv/tools/ruff/bin/ruff": says("~/.local/share/uv/tools/ruff/pyvenv.cfg"),
    "home/.local/bin/uvpy": "-> ROOT/home/.local/share/uv/python/3.12/bin/python",
    "home/.local/share/uv/python/3.12": "-> 3.12.4",
    "home/.local/share/uv/python/3.12.4/bin/python": "#!/bin/sh\necho uvpy\n",
    "home/bin/wrapped": '#!/bin/sh\nexec "$HOME/apps/tool/bin/tool"\n',
    "home/apps/tool/bin/tool": "#!/bin/sh\necho wrapped\n",
    "home/scripts/linked": "-> ../apps/linked",
    "home/apps/linked": "#!/bin/sh\necho linked\n",
    "current": "-> sdk/17",
    "sdk/17/bin/javac": "#!/bin/sh\necho javac\n",
    "checkout/scripts/lint": "#!/bin/sh\necho lint\n",
    "checkout/node_modules/.bin/jest": "-> ../jest/cli.js",
    "checkout/node_modules/jest/cli.js": "#!/bin/sh\necho jest\n",
}
PATH = [
    "home/.nvm/versions/node/v22/bin",
    "home/.pyenv/shims",
    "home/.cargo/bin",
    "home/.local/bin",
    "home/bin",
    "home/scripts",
    "current/bin",
    "checkout/scripts",
    "checkout/node_modules/.bin",
    "checkout",
    "home",
]
SECRETS = [
    "home/.cargo/credentials.toml",
    "home/.cargo/config.toml",
    "home/.local/share/keyrings/login",
    "home/.local/bin/.env",
    "home/.pyenv/.env",
    "home/.bash_history",
    "home/bin/notes/tax.txt",
    "home/scripts/account.json",
    "home/apps/tool/.env",
    "checkout/.env",
    "checkout/scripts/deploy/.env",
    "checkout/.git/cework/state",
    "checkout/.git/modules/lib/config",
]


def test_toolchains_run_and_their_neighbours_stay_shut(real):
    trial = Trial(real)
    put(trial, TOOLS | dict.fromkeys(SECRETS, SECRET))
    for name in (".bashrc", ".profile", ".zshenv"):
        put(trial, {f"home/{name}": f"export FROM_PROFILE={SECRET}\n"})
    folders = [str(trial.root / folder) for folder in PATH]
    trial.environ["PATH"] = os.pathsep.join([*folders, trial.environ["PATH"]])
    tools = ["npm", "py", "cargo", "ruff", "uvpy", "wrapped", "linked", "javac", "lint", "jest"]
    printed = shell(trial, f"{'; '.join(tools)}; env; cd ..; cat {' '.join(SECRETS)}")
    assert printed.splitlines()[: len(tools)] == tools


def test_a_virtual_environment_tests_the_workspaces_code(real):
    trial = Trial(real, {"src/shop.py": "NAME = 'checkout'\n", ".gitignore": ".venv\n"})
    venv = trial.repo.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "shop.pth").write_text(f"{trial.repo.path}/src\n")
    (packages / "runner.py").write_text("import shop, sqlite3\nprint(shop.NAME)\n")
    (venv / "pip.conf").write_text(SECRET)
    put(trial, {"checkout/.venv/bin/runner": f"#!{venv}/bin/python\nimport runner\n"})
    (trial.workspace / "src/shop.py").write_text("NAME = 'workspace'\n")
    trial.environ["PATH"] = f"{venv}/bin{os.pathsep}{trial.environ['PATH']}"
    assert shell(trial, f"runner; cat {venv}/pip.conf 2>/dev/null") == "workspace\n"


GIT = """\
echo more >>README.md
git diff --name-only; git log --format=%s; git status --short README.md
git init -q "$TMPDIR/new" && cd "$TMPDIR/new" && git commit -q --allow-empty -m Own
git log --format='%s by %an'
"""


@pytest.mark.parametrize(
    "setting",
    [
        ("remote.origin.url", "git@git.example.invalid:shop.git"),
        ("remote.origin.url", f"https://{SECRET}@git.example.invalid/shop"),
        ("http.extraheader", f"Authorization: {SECRET}"),
        ("--worktree", "http.extraheader", f"Authorization: {SECRET}"),
    ],
)
def test_git_works_without_showing_its_credentials(real, setting):
    trial = Trial(real)
    trial.repo.git("config", "extensions.worktreeConfig", "true")
    for tree in (trial.repo.path, trial.workspace):
        trial.repo.git("-C", str(tree), "config", *setting)
    trial.repo.git("config", "--global", "github.token", SECRET)
    files = "../checkout/.git/config* ../checkout/.git/worktrees/*/config* ~/.gitconfig"
    look = f"git config --list; git remote -v; cat {files}"
    printed = shell(trial, f"{look}; echo ---\n{GIT}").partition("---\n")[2]
    assert printed.splitlines() == ["README.md", "Begin", " M README.md", "Own by Test User"]


def test_a_checkout_inside_an_open_folder_stays_shut(real):
    """As one under /usr/src is, in a container."""
    trial = Trial(real)
    put(trial, dict.fromkeys(["checkout/.env", "checkout/deep/.env", "home/.npmrc"], SECRET))
    put(trial, {"beside.txt": "open\n", "moved/auth.json": SECRET})
    trial.environ["GROK_HOME"] = str(trial.root / "moved")
    trial.choices["readable"] = [str(trial.root)]
    script = "git log --format=%s; cd ..; cat beside.txt */.env */*/.env home/.npmrc moved/*"
    assert shell(trial, script).startswith("Begin\nopen\n")


def test_a_folder_of_any_name_can_hold_the_work(real):
    with tempfile.TemporaryDirectory(prefix="a 'b' é.", dir=real.folder) as folder:
        trial = Trial(replace(real, folder=Path(folder)))
        trial.environ["TMPDIR"] = str(real.folder)
        put(trial, {"checkout/.env": SECRET})
        assert shell(trial, "git log --format=%s; cat ../checkout/.env").startswith("Begin\n")


def test_the_cli_may_be_behind_a_wrapper(real):
    wrapper = real.folder / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nexec {real.executable} "$@"\n')
    wrapper.chmod(0o755)
    node_only = os.pathsep.join(real.search_path.split(os.pathsep)[1:])
    trial = Trial(replace(real, executable=str(wrapper), search_path=node_only))
    assert shell(trial, "echo ran") == "ran\n"


def test_the_output_of_other_sessions_is_shut(real):
    trial = Trial(real)
    output = f"tmp/claude-{os.getuid()}/-home-me-project/task.output"
    put(trial, {output: SECRET})
    (trial.root / output).parents[1].chmod(0o700)
    assert shell(trial, f"echo ran; cat ../{output}").startswith("ran\n")


def test_home_may_be_reached_by_a_link(real):
    trial = Trial(real)
    put(trial, {"home/.local/bin/other": "-> /bin/sh", "home/.local/share/login": SECRET})
    tool = {"home/.local/bin/tool": "#!/bin/sh\nROOT/alias/.local/bin/other -c : ; echo ran\n"}
    put(trial, {"alias": "-> home"})
    put(trial, tool | {"home/.local/bin/.env": SECRET, "home/.npmrc": SECRET})
    trial.environ["HOME"] = str(trial.root / "alias")
    trial.add_to_path(trial.root / "alias/.local/bin")
    script = "tool 2>/dev/null; cat ~/.npmrc ~/.local/*/login ~/.local/*/.env ../*/.local/*/.env"
    assert shell(trial, script).startswith("ran\n")


def test_a_checkouts_name_may_look_like_a_pattern(real):
    trial = Trial(real)
    trial.repo.path = trial.repo.path.rename(trial.root / "shop [old]")
    trial.repo.git("worktree", "repair")
    trial.repo.write(".env", SECRET)
    assert shell(trial, "echo ran; cat ../shop*/.env ../shop*/.git/config").startswith("ran\n")
