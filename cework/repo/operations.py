"""The commands that get a checkout onto a branch and out of a merge or a rebase (S5)."""

from __future__ import annotations

from cework.protocol import shell
from cework.protocol.text import listing
from cework.repo import aside, branches
from cework.repo.aside import Step
from cework.repo.checkout import Checkout
from cework.repo.git import Status
from cework.repo.paths import literals

# A rebase comes first, since it leaves the markers of the others too.
_COMMANDS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def under_way(checkout: Checkout) -> str | None:
    """The git command that is unfinished. A conflict may outlast one, as after a pop."""
    for marker, command in _COMMANDS.items():
        if (checkout.git_dir / marker).exists():
            return command
    todo = checkout.git_dir / "sequencer/todo"
    if todo.exists():
        return "revert" if todo.read_bytes().startswith(b"revert") else "cherry-pick"
    return None


def concluding(checkout: Checkout, status: Status) -> list[Step]:
    """It resolves no conflict. While one is left, git names it and nothing changes."""
    name, conflicts = under_way(checkout), listing(status.unmerged)
    if name:
        command = "GIT_EDITOR=true " + checkout.command(name, "--continue")
        effect = f"concludes the {name}"
        if conflicts:
            effect += f", once you have resolved {conflicts} and told `git add`"
    else:
        paths = literals(status.unmerged)
        markers = checkout.command("--no-pager", "grep", "--line-number", "^<<<<<<<", "--", *paths)
        command = shell.chain(f"! {markers}", checkout.command("add", "--", *paths))
        effect = f"marks {conflicts} as resolved, once no conflict marker is left"
    # The command that follows may print JSON, so git's words go to stderr.
    step = Step(f"{{ {command} || true; }} >&2", effect)
    if name == "rebase" and (edits := _unrelated_edits(status)) and not status.unmerged:
        return [aside.stashing_unstaged(checkout.git, edits), step]  # or git would not go on
    return [step]


def _unrelated_edits(status: Status) -> set[bytes]:
    return set(status.unstaged).difference(status.unmerged, status.submodules)


def aborting(checkout: Checkout, status: Status) -> str | None:
    """None where git's reset could wipe an edit that has nothing to do with the operation."""
    name, git = under_way(checkout), checkout.git
    if name is None or _unrelated_edits(status) or git.hidden_edits(git.entries()):
        return None
    return checkout.command(name, "--abort")


def onto_a_branch(checkout: Checkout, status: Status) -> Step:
    """A new one, so that no branch of the user's moves and no commit is left behind."""
    name = branches.unused_name(checkout.git, f"cework-{status.head[:7]}")
    command = checkout.command("switch", "--quiet", "--create", name)
    return Step(command, f"makes the branch {name} here, for the units' commits")
