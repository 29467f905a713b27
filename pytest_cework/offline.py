"""Run a command in a network namespace that has only loopback.

The command can reach the model servers it was given and nothing else. Its listening sockets are
opened inside the namespace and handed out to those servers, so no proxy sits in between.
This file is also the launcher, and so it imports the standard library only.
"""

from __future__ import annotations

import ctypes
import fcntl
import functools
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def command(argv: Sequence[str], *ports: int) -> list[str]:
    """``argv``, cut off from everything but the model servers on ``ports``."""
    return [sys.executable, "-I", "-S", __file__, ",".join(map(str, ports)), *argv]


@functools.cache
def obstacle() -> str | None:
    """Why this machine cannot make such a namespace, or None if it can."""
    if sys.platform != "linux":
        return "a loopback-only network namespace needs Linux"
    tried = subprocess.run(command(["/bin/sh", "-c", ":"]), capture_output=True, text=True)
    return tried.stderr.strip() if tried.returncode else None


def handover_address(port: int) -> str:
    """Where the server on ``port`` takes delivery of sockets."""
    return f"\0cework-model-server-{port}"


def _enter_namespace() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    uid, gid = os.getuid(), os.getgid()
    if libc.unshare(_NEW_NETWORK) != 0:
        if libc.unshare(_NEW_USER | _NEW_NETWORK) != 0:
            raise OSError(os.strerror(ctypes.get_errno()))
        # Keep the user's own ids: a CLI behaves differently when it believes it is root.
        maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _launch(ports: str, *argv: str) -> None:
    # An abstract address belongs to its namespace, so connect before leaving this one.
    servers = {int(port): socket.socket(socket.AF_UNIX) for port in ports.split(",") if port}
    for port, server in servers.items():
        server.connect(handover_address(port))
    try:
        _enter_namespace()
    except OSError as error:
        sys.exit(f"cannot make a network namespace ({error}): allow unprivileged user namespaces")
    for port, server in servers.items():
        with socket.create_server(("127.0.0.1", port)) as listener:
            socket.send_fds(server, [b"!"], [listener.fileno()])
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.exit(f"cannot run {argv[0]}: {error.strerror}")


if __name__ == "__main__":
    _launch(*sys.argv[1:])
