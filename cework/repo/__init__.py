"""Git: commands, objects and the canonical checkout."""
