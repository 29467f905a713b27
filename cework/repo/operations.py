"""The commands that get a checkout onto a branch and out of a merge or a rebase (S5)."""

from __future__ import annotations

from cework.protocol import shell
from cework.protocol.errors import Blocked
from cework.protocol.text import listing
from cework.repo import aside, branches, confidential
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
# REVERT_HEAD brings in what its parent held.
_INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD^")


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
    if name and _is_an_empty_pick(checkout, status, name):
        return [Step(checkout.command(name, "--quit"), f"ends the {name}, which changes nothing")]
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
    if name == "rebase" and (edits := _unrelated_edits(status)) and not status.unmerged:
        stash = aside.stashing_unstaged(checkout.git, edits)  # or git would not go on
        command, effect = shell.chain(stash.command, command), f"{stash.effect}, and {effect}"
    if name:
        command = shell.chain(aside.shield(checkout.git).command, command)
    # The command that follows may print JSON, so git's words go to stderr.
    return [Step(f"{{ {command} || true; }} >&2", effect)]


def _is_an_empty_pick(checkout: Checkout, status: Status, name: str) -> bool:
    is_single = name in ("cherry-pick", "revert") and not (checkout.git_dir / "sequencer").exists()
    return is_single and not (status.staged or status.unstaged or status.unmerged)


def shielding(checkout: Checkout, status: Status) -> list[Step]:
    """What keeps the user's secrets out of the commit that concludes an operation (S9)."""
    git = checkout.git
    sides = ["HEAD", *filter(git.resolve, _INCOMING)]
    staged = {path for path in status.staged if confidential.adds_secret(git, path, sides)}
    staged -= set(status.unstaged)
    if needed := {path for path in staged if any(git.committed(path, side) for side in sides)}:
        reason = f"{listing(needed)} has gained a secret; take it out, or commit it yourself"
        raise Blocked("operation-in-progress", reason)
    steps = [aside.unstaging(git, staged)] if staged else []
    if under_way(checkout) == "rebase":
        edits = sorted(_unrelated_edits(status))
        private = [path for path in edits if confidential.adds_secret(git, path, sides)]
        steps += [aside.shelving(git, path, is_tracked=True) for path in private]
    return steps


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
