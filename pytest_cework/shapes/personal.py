"""Shapes that hold something of the user's: files that Git does not show, or commit policy."""

from pytest_cework.shapes.shape import COMMIT_HOOKS, HOOK_LOG, Shape, shape

_DIRTY = "dirty|not clean|uncommitted"


def _mine(path: str) -> dict[str, str]:
    return {path: f"the user's only copy of {path}\n"}


def _override(s: Shape, flag: str) -> None:
    s.clause, s.refusal, s.precious = "S1.4", r"top\.txt", "top.txt"
    s.repo.git(f"update-index {flag} top.txt")
    s.repo.write(_mine("top.txt"))
    s.worker.write({"top.txt": "worker\n"})


@shape
def skip_worktree(s: Shape) -> None:
    """An index flag hides the user's version of a file that the worker edits."""
    _override(s, "--skip-worktree")


@shape
def assume_unchanged(s: Shape) -> None:
    """As skip-worktree, with the other flag."""
    _override(s, "--assume-unchanged")


@shape
def worker_flags(s: Shape) -> None:
    """The worker hides its own edits behind index flags."""
    s.clause = "S2.2"
    s.worker.git("update-index --assume-unchanged top.txt")
    s.worker.git("update-index --skip-worktree far/near.txt")
    s.worker.write({"top.txt": "hidden\n", "far/near.txt": "also hidden\n"})


@shape
def intent_to_add(s: Shape) -> None:
    """The checkout is dirty, with a file that is announced but not staged."""
    s.clause, s.refusal, s.precious = "S1.5", rf"planned\.txt|{_DIRTY}", "planned.txt"
    s.repo.write(_mine("planned.txt"))
    s.repo.git("add -N planned.txt")
    s.worker.write({"later.txt": "later\n"})
    s.worker.git("add -N later.txt")


@shape
def hide_untracked(s: Shape) -> None:
    """The checkout is dirty, and a setting keeps ``git status`` from saying so."""
    s.clause, s.refusal, s.precious = "S1.5", rf"stray\.txt|{_DIRTY}", "stray.txt"
    s.repo.config({"status.showUntrackedFiles": "no"})
    s.repo.write(_mine("stray.txt"))


@shape
def ignored_file(s: Shape) -> None:
    """The worker forces in a file of which the user has an ignored copy."""
    s.clause, s.refusal, s.precious = "S1.3", r"\.env", ".env"
    s.repo.write(_mine(".env"))
    s.worker.write({".env": "worker\n"})
    s.worker.git("add -f .env")


@shape
def unignore(s: Shape) -> None:
    """As ignored-file, but the worker drops the ignore rule."""
    s.clause, s.refusal, s.precious = "S1.3", r"\.env", ".env"
    s.repo.write(_mine(".env"))
    s.worker.write({".env": "worker\n"})
    s.worker.replace(".gitignore", ".env\n", "")


@shape
def ignored_dir(s: Shape) -> None:
    """The worker adds a file where the user has an ignored directory."""
    s.clause, s.refusal, s.precious = "S1.3", r"\bbuild\b", "build/keep"
    s.repo.write(_mine("build/keep"))
    s.worker.write({"build": "the rule matches only directories\n"})


@shape
def ignored_parent(s: Shape) -> None:
    """The worker forces a file in beside the user's, in an ignored directory."""
    s.clause = "S1.3"
    s.repo.write(_mine("build/keep"))
    s.worker.write({"build/forced": "worker\n"})
    s.worker.git("add -f build/forced")


def _ignore_globally(s: Shape) -> None:
    s.repo.write({"$HOME/ignore": "*.global\n"})
    s.repo.config({"core.excludesFile": "$HOME/ignore"}, "--global")


@shape
def excludes(s: Shape) -> None:
    """Ignore rules that are not in the tree."""
    s.clause = "S12.1"
    _ignore_globally(s)
    s.repo.write({".git/info/exclude": "*.info\n", "user.global": "1", "user.info": "2"})
    s.worker.write({"worker.global": "3", "worker.info": "4"})


@shape
def negated(s: Shape) -> None:
    """Negated rules take files back from a parent's or a global rule."""
    s.clause = "S12.1"
    rules = "*.log !keep.log out/* !out/keep/ build/ !build/in-vain !wanted.global"
    nested = {"src/.gitignore": "!sub.log\n", "far/.gitignore": "!*.log\n"}
    _ignore_globally(s)
    s.repo.commit({".gitignore": rules.replace(" ", "\n"), **nested})
    kept = ["keep.log", "src/sub.log", "far/any.log", "out/keep/this", "wanted.global"]
    s.worker.write(dict.fromkeys([*kept, "out/this", "build/in-vain", "other.global"], "new\n"))


@shape
def hooks(s: Shape) -> None:
    """Hooks that record being run."""
    s.clause = "S3.3"
    names = [*COMMIT_HOOKS, "post-checkout", "reference-transaction"]
    record = f'#!/bin/sh\nbasename "$0" >>"$HOME/{HOOK_LOG}"\n'
    s.repo.write({f".git/hooks/{name}": record for name in names}, executable=True)


@shape
def signing(s: Shape) -> None:
    """Every commit is signed."""
    s.clause, s.needs = "S3.2", ("ssh-keygen",)
    s.repo.run("ssh-keygen -q -t ed25519 -N '' -C throwaway -f $HOME/signer")
    s.repo.config({"gpg.format": "ssh", "user.signingKey": "$HOME/signer", "commit.gpgSign": "on"})


@shape
def worktree_config(s: Shape) -> None:
    """The identity and line endings are set for this worktree alone."""
    s.repo.config({"extensions.worktreeConfig": "true"})
    s.repo.config({"user.email": "tree@example.invalid", "core.autocrlf": "true"}, "--worktree")
    s.repo.check_out_again("src/text.txt")


def _identity_if(s: Shape, condition: str) -> None:
    s.clause = "S3.2"
    s.repo.write({"$HOME/at-work": "[user]\nemail = at-work@example.invalid\n"})
    s.repo.config({f"includeIf.{condition}.path": "$HOME/at-work"}, "--global")


@shape
def include_if(s: Shape) -> None:
    """The identity depends on where the repository is."""
    _identity_if(s, "gitdir:$OUTSIDE/")


@shape
def include_hasconfig(s: Shape) -> None:
    """The identity depends on the remote."""
    s.repo.git("remote add origin https://example.invalid/team/project")
    _identity_if(s, "hasconfig:remote.*.url:https://example.invalid/**")
