"""The operating system: private files, locks, processes and secrets."""
