"""A small agent wrapper: Codex does a task in a worktree, and the result becomes a branch.

Usage: python ask_agent.py BRANCH TASK
"""

import json
import os
import subprocess
import sys
import tempfile


def git(*args: str) -> str:
    return subprocess.run(["git", *args], check=True, stdout=subprocess.PIPE, text=True).stdout


def ask_codex(task: str, directory: str) -> bool:
    """Whether Codex finished its turn. Its exit status alone does not say."""
    done = subprocess.run(
        ["codex", "exec", "--json", "--sandbox", "workspace-write", "--cd", directory, "-"],
        input=task,
        env={name: os.environ[name] for name in ("HOME", "PATH")},
        stdout=subprocess.PIPE,
        text=True,
    )
    events = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return done.returncode == 0 and any(event["type"] == "turn.completed" for event in events)


def main(branch: str, task: str) -> str | None:
    """Make the branch, or return why not."""
    with tempfile.TemporaryDirectory() as worktree:
        git("worktree", "add", "--quiet", "--detach", worktree)
        try:
            if not ask_codex(task, worktree):
                return "codex did not finish"
            if not git("-C", worktree, "status", "--porcelain"):
                return "codex changed nothing"
            git("-C", worktree, "add", "--all")
            git("-C", worktree, "commit", "--quiet", "--message", task)
            git("-C", worktree, "branch", branch)
        finally:
            git("worktree", "remove", "--force", worktree)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
