"""Shut the ways to a login that a new HOME and an empty environment leave open.

They matter when a real CLI runs in a sandbox after all, as the one that an SDK bundles does.
Nothing here names an endpoint, a proxy or a key, which a controller would take for the user's.
"""

from pathlib import Path

_NO_KEYCHAIN = """\
#!/bin/sh
echo "security: a cework sandbox has no keychain" >&2
exit 44
"""


def variables(home: Path) -> dict[str, str]:
    """What a sandbox with this *home* adds to its environment."""
    return {
        # Claude Code names its keychain item after this. Without it, HOME plays no part.
        "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(home / ".claude"),
        # The keyring on Linux. Without this, some clients try the user's bus at its usual path.
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        # The roles that a machine in a cloud has.
        "AWS_EC2_METADATA_DISABLED": "true",
        "METADATA_SERVER_DETECTION": "none",
    }


def hide_keychain(directory: Path) -> None:
    """Put a ``security`` in *directory* that ends as macOS's own does when it finds no item."""
    directory.mkdir(parents=True)
    (directory / "security").write_text(_NO_KEYCHAIN)
    (directory / "security").chmod(0o755)
