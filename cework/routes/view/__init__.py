"""What a worker's shell may read beside its workspace: a short list, and nothing else (S9)."""
