"""A fake's standard streams."""

import json
import os
import select

Event = dict[str, object]

INPUT_LIMIT = 32 << 20
"""Bytes of a prompt beyond which the caller counts as stuck in a loop."""


class Misuse(Exception):
    """The CLI was called in a way that the real one refuses."""


def write(descriptor: int, data: bytes) -> None:
    """Write all of *data*, in one write where the system allows."""
    while data:
        data = data[os.write(descriptor, data) :]


def out(text: str) -> None:
    """Print a line on stdout."""
    write(1, os.fsencode(f"{text}\n"))


def err(text: str) -> None:
    """Print a line on stderr."""
    write(2, os.fsencode(f"{text}\n"))


def compact(value: object) -> str:
    """JSON without spaces, as the real CLIs print it and as scripts grep for it."""
    return json.dumps(value, separators=(",", ":"))


def send(events: list[Event]) -> None:
    """Print each event as a line of JSON."""
    write(1, "".join(compact(event) + "\n" for event in events).encode())


def has_input(seconds: float | None) -> bool:
    """Whether stdin has data or ends within *seconds*."""
    return bool(select.select([0], [], [], seconds)[0])


def read_all(descriptor: int) -> str:
    """The text up to the end of the input."""
    data = bytearray()
    while chunk := os.read(descriptor, 1 << 20):
        data += chunk
        check_size(data)
    return os.fsdecode(bytes(data))


def check_size(data: bytearray) -> None:
    """Refuse input that would fill the memory, and then the ledger."""
    if len(data) > INPUT_LIMIT:
        raise Misuse(f"a fake takes no prompt of more than {INPUT_LIMIT >> 20} MiB")


def at(node: object, *keys: str) -> object:
    """What lies under these keys in parsed JSON, or None."""
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def items(node: object, *keys: str) -> list[object]:
    """The list under these keys in parsed JSON, or an empty one."""
    found = at(node, *keys)
    return found if isinstance(found, list) else []
