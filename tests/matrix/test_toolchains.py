"""The composed view opens what the programs on PATH need, and nothing that lies beside them."""

import os
from pathlib import Path

import pytest

from cework.routes.view.paths import Site, view_from

TOOL = "#!/bin/sh\necho ok\n"


@pytest.fixture
def look(cework_lab):
    """Writes files under HOME, and says which of them a worker's shell could read."""
    repo, sandbox = cework_lab.repo, cework_lab.sandbox
    workspace, scratch = sandbox.root / "workspace", sandbox.root / "scratch"
    repo.git("worktree", "add", "--detach", str(workspace))
    scratch.mkdir()

    def readable(folders, files):
        for name, text in files.items():
            path = repo.write(str(sandbox.home / name), text)
            path.chmod(0o755 if text.startswith(("#!", "marked")) else 0o644)
        path = os.pathsep.join([*(str(sandbox.home / name) for name in folders), os.defpath])
        site = Site(workspace, repo.path, repo.path / ".git", scratch)
        view = view_from(site, "/bin/sh", sandbox.env | {"PATH": path}, [])
        return {name for name in files if can_read(view, sandbox.home / name)}

    return readable


def can_read(view, path: Path):
    is_open = any(map(path.is_relative_to, view.readable))
    return is_open and not any(map(path.is_relative_to, view.hidden))


@pytest.mark.parametrize("folder", ["Downloads", "scripts", "bin", ".local/bin"])
def test_documents_in_a_folder_on_path_are_shut(look, folder):
    needed = {
        "backup.sh": '#!/bin/sh\n. "${0%/*}/common.sh"; cat "${0%/*}/account.json"\n',
        "common.sh": "",
        "tool.jar": "",
    }
    private = {
        "account.json": "",
        "keys.csv": "marked executable",
        "tax/2025.txt": "",
        "claude": "#!/bin/sh\nexport ANTHROPIC_API_KEY=sk-0123456789\n",
    }
    files = {f"{folder}/{name}": text for name, text in (needed | private).items()}
    assert look([folder], files) == {f"{folder}/{name}" for name in needed}


def test_a_project_that_is_a_virtual_environment_shows_only_the_environment(look):
    needed = {"bot/pyvenv.cfg": "", "bot/bin/pytest": TOOL, "bot/lib/python3.12/a.py": ""}
    private = {
        "bot/settings.py": "",
        "bot/lib/billing.py": "",
        "bot/bin/activate": "",
        "bot/bin/activate.fish": "",
        "bot/bin/postactivate": TOOL,
    }
    assert look(["bot/bin"], needed | private) == set(needed)


def test_condas_variables_and_other_environments_are_shut(look):
    needed = {"c/bin/conda": TOOL, "c/envs/app/bin/tool": TOOL, "c/envs/app/lib/libz.so": ""}
    private = [
        "c/conda-meta/state",
        "c/envs/app/conda-meta/state",
        "c/envs/app/etc/conda/activate.d/vars.sh",
        "c/envs/other/lib/code.py",
    ]
    assert look(["c/envs/app/bin", "c/bin"], needed | dict.fromkeys(private, "")) == set(needed)


def test_activation_is_shut_in_a_version_managers_environments(look):
    needed = {".pyenv/shims/python": TOOL, ".pyenv/versions/3.12/envs/app/bin/python": TOOL}
    private = [
        ".pyenv/versions/3.12/envs/app/bin/activate",
        ".pyenv/versions/miniconda/etc/conda/activate.d/vars.sh",
    ]
    assert look([".pyenv/shims"], needed | dict.fromkeys(private, "")) == set(needed)
