"""One attempt at a unit: its workspace, its job and its pinned result."""
