"""A controller that lives in Git, and copies of it as it was at other commits."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from pytest_cework.drivers.choice import Choice
from pytest_cework.drivers.declared import names_own_file

# A hook has these set, and with them a command in a clone would act on the user's repository.
_ELSEWHERE = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Source:
    """The repository of the chosen controller. It is only ever read."""

    def __init__(self, choice: Choice, needed_by: str) -> None:
        self.command = _words(choice.command or "")
        self.checkout = choice.directory
        if not self.checkout and not self.command:
            raise pytest.UsageError(
                f"{needed_by} needs a controller in Git: --checkout or --controller-cmd"
            )
        self.root = Path(git(self.checkout or Path.cwd(), "rev-parse", "--show-toplevel"))
        self.tracked = {word: path for word in self.command if (path := self._tracked(word))}
        """The command's words that name tracked files, each with its path in the repository."""
        if self.command and not self.tracked:
            # Every commit would test the same program.
            raise pytest.UsageError(
                f"{needed_by} needs a --controller-cmd that runs a file tracked in {self.root}"
            )
        own = choice.own_settings()
        if own and own.command and not names_own_file(own.command, self.checkout or self.root):
            raise pytest.UsageError(
                f"{needed_by} needs a `command` that runs a file of {self.root}, by a relative path"
            )

    def find(self, ref: str) -> str | None:
        """The full id of the commit that ``ref`` names, if it names one."""
        try:
            found = git(self.root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except pytest.UsageError:
            return None
        return found if found.isalnum() else None  # `^REF` is verified too, and is no commit.

    def require(self, ref: str, needed_by: str) -> str:
        """Like `find`, but refuses a ref that names no commit."""
        if commit := self.find(ref):
            return commit
        reason = f"{needed_by}: {ref} is no commit of {self.root}"
        if git(self.root, "rev-parse", "--is-shallow-repository") == "true":
            reason += ", which is a shallow clone; fetch it, or check out with `fetch-depth: 0`"
        raise pytest.UsageError(reason)

    @property
    def programs(self) -> list[str]:
        """The files outside Git that the command runs."""
        return [word for word in self.command if word not in self.tracked and os.path.isfile(word)]

    def checkout_in(self, clone: Path) -> Path:
        """Where ``--checkout`` is in a clone."""
        return clone / (self.checkout or self.root).relative_to(self.root)

    def short(self, commit: str) -> str:
        """An id as reports show it."""
        return git(self.root, "rev-parse", "--short=8", commit)

    def clone(self, commit: str, clone: Path) -> Path:
        """Check a commit out in a clone, which unlike a worktree leaves no trace here."""
        git(self.root, "clone", "--quiet", "--shared", "--no-checkout", "-oorigin", ".", str(clone))
        # A shallow repository, as in CI, shares nothing and gives only its own branches.
        git(clone, "fetch", "--quiet", "--depth=1", "origin", commit)
        git(clone, "checkout", "--quiet", "--detach", commit)
        return clone

    def options(self, clone: Path) -> list[str]:
        """Options that name the controller in ``clone``. Given last, they replace the user's."""
        words = [str(clone / self.tracked[w]) if w in self.tracked else w for w in self.command]
        args = [f"--controller-cmd={shlex.join(words)}"] if words else []
        if self.checkout:
            args.append(f"--checkout={self.checkout_in(clone)}")
        return args

    def _tracked(self, word: str) -> Path | None:
        """Where in the repository the file is that a word names, if Git tracks it."""
        path = Path(word).resolve()
        if os.path.isfile(path) and path.is_relative_to(self.root):
            relative = path.relative_to(self.root)
            if git(self.root, "ls-files", "--", f":(literal){relative}"):
                return relative
        return None


def git(directory: Path, *args: str) -> str:
    """What a Git command prints. Its failure is a usage error."""
    env = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    command = ["git", "-C", str(directory), *args]
    done = subprocess.run(command, env=env, capture_output=True, check=False)
    if done.returncode:
        reason = os.fsdecode(done.stderr).strip()
        raise pytest.UsageError(f"git {' '.join(args)} failed in {directory}: {reason}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def _words(command: str) -> list[str]:
    """A command's words, with the program looked up on PATH."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise pytest.UsageError(f"--controller-cmd: {error}") from None
    if words:
        words[0] = shutil.which(words[0]) or words[0]
    return words
