"""Edits that are written down once and played later, in any checkout."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from pytest_cework.harness.repos import Files, Repo


class Site(NamedTuple):
    """A directory, and the environment in which git runs there."""

    path: Path
    env: Mapping[str, str]

    @classmethod
    def of(cls, repo: Repo) -> Self:
        """A checkout in a sandbox."""
        return cls(repo.path, repo.sandbox.env)

    def run(self, *argv: str) -> None:
        """Run a program here."""
        done = subprocess.run(
            argv, cwd=self.path, env=self.env, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise RuntimeError(f"{shlex.join(argv)} in {self.path}: {os.fsdecode(done.stderr)}")

    def expand(self, text: str) -> str:
        """Fill in ``$HOME``, and ``$OUTSIDE`` for the directory that holds this one."""
        return text.replace("$HOME", self.env["HOME"]).replace("$OUTSIDE", str(self.path.parent))


def remove(path: Path) -> None:
    """Delete whatever is at ``path``, without following a link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _run(command: str, site: Site) -> None:
    site.run(*map(site.expand, shlex.split(command)))


class Edits:
    """A list of edits. Paths and commands may use ``$HOME`` and ``$OUTSIDE``."""

    def __init__(self) -> None:
        self._steps: list[Callable[[Site], object]] = []

    def play(self, site: Site) -> None:
        """Make the edits."""
        for step in self._steps:
            step(site)

    def do(self, step: Callable[[Site], object]) -> None:
        """Add an edit that no other method spells."""
        self._steps.append(step)

    def run(self, *commands: str) -> None:
        """Run each command, split as a shell would but without one."""
        for command in commands:
            self.do(partial(_run, command))

    def git(self, *commands: str) -> None:
        """Run each git command."""
        self.run(*(f"git {command}" for command in commands))

    def config(self, settings: Mapping[str, str], scope: str = "--local") -> None:
        """Set git's configuration."""
        self.git(*(shlex.join(["config", scope, *setting]) for setting in settings.items()))

    def write(self, files: Files, *, executable: bool = False) -> None:
        """Create or overwrite files."""

        def step(site: Site) -> None:
            for name, content in files.items():
                path = site.path / site.expand(name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
                if executable:
                    path.chmod(path.stat().st_mode | 0o111)

        self.do(step)

    def replace(self, name: str, old: str, new: str) -> None:
        """Change some text in a file, and leave its line endings alone."""

        def step(site: Site) -> None:
            path = site.path / name
            path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

        self.do(step)

    def remove(self, *names: str) -> None:
        """Delete files, links or whole directories."""
        self.do(lambda site: list(map(remove, map(site.path.joinpath, names))))

    def move(self, old: str, new: str) -> None:
        """Rename, without telling git."""
        self.do(lambda site: os.rename(site.path / old, site.path / site.expand(new)))

    def link(self, name: str, target: str) -> None:
        """Make a symbolic link."""
        self.do(lambda site: (site.path / name).symlink_to(target))

    def commit(self, files: Files, *, inside: str = ".") -> None:
        """Write ``files`` and commit all that is not ignored, in the repository at ``inside``."""
        self.write({f"{inside}/{name}": content for name, content in files.items()})
        self.git(f"-C {inside} add -A", f"-C {inside} commit -qm 'Save the state so far'")

    def check_out_again(self, *names: str) -> None:
        """Have git rewrite files, so that new attributes or settings show in them."""
        self.remove(*names)
        self.git(shlex.join(["checkout", "--", *names]))
