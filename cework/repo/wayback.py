"""The commands that take a checkout back to a run's branch, whatever has become of that (S5)."""

from __future__ import annotations

from cework.repo import aside, branches
from cework.repo.aside import Step
from cework.repo.git import Git, Status

_SWITCH = ("switch", "--quiet", "--no-overwrite-ignore")


def arriving(git: Git, branch: str) -> set[bytes]:
    """The paths that the switch will write."""
    head, tip = git.resolve("HEAD"), git.resolve(branch)
    return set(git.differing(head, tip)) if head and tip else set()


def steps(git: Git, status: Status, branch: str, *, may_fork: bool) -> list[Step]:
    """Run these once there is room. ``may_fork`` if the run would follow onto a new branch."""
    name = branch.removeprefix("refs/heads/")
    if not git.resolve(branch):
        effect = f"makes the branch {name} again, from where you are"
        return [Step(git.command(*_SWITCH, "--create", name), effect)]
    found = aside.keeping_head(git, status.head)
    holder = branches.holder(git, branch)
    if holder is None:
        return [*found, Step(git.command(*_SWITCH, name))]
    if not holder.exists():  # it was deleted by hand
        return [*found, Step(git.command(*_SWITCH, "--ignore-other-worktrees", name))]
    if may_fork:
        fork = branches.unused_name(git, f"{name}-cework")
        effect = f"goes on in a new branch, {fork}, since {name} is checked out in {holder}"
        return [*found, Step(git.command(*_SWITCH, "--no-track", "--create", fork, branch), effect)]
    other = branches.unused_name(git, f"{name}-elsewhere")
    effect = f"takes {name} from {holder}, which gets a new branch, {other}"
    release = Step(Git(holder).command(*_SWITCH, "--create", other), effect)
    return [*found, release, Step(git.command(*_SWITCH, name))]
