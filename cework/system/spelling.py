"""The ways in which a value can be written down, and how to find each in other bytes."""

from __future__ import annotations

import binascii
import functools
import json
import re
import string
from urllib.parse import quote, quote_plus

WIDEST = 8  # the bytes that one byte may take up: escaped twice, ``\\u0041``, and wrapped

_BACKSLASHES = rb"\\{1,8}"  # each round of escaping doubles them
_LINE_BREAK = re.compile(rb"(?:[\r\n]|\\{1,8}[rn])[ \t]*")  # real or escaped, and its indent
_COLOUR = re.compile(rb"(?:\x1b|\\{1,8}u001[bB])\[[0-9;]{0,40}[mK]")
_UNICODE_ESCAPE = re.compile(rb"\\u([0-9a-fA-F]{4})")
_STEADY = set(string.ascii_letters + string.digits) - set("bfnrt")
_UNSTEADY = bytes(byte for byte in range(256) if chr(byte) not in _STEADY)


def spellings(value: bytes) -> list[bytes]:
    """A value on one line: plain, in JSON, in a URL and in base64."""
    text = value.decode(errors="surrogateescape")
    in_json = json.dumps(text)[1:-1].encode()
    in_urls = [quote(value), quote(value, ""), quote(value, "!*'()"), quote_plus(value)]
    found = [value.translate(None, b"\r\n"), in_json, *map(str.encode, in_urls)]
    found += _in_base64(value) + _in_base64(in_json)
    return list(dict.fromkeys(found))


def _in_base64(value: bytes) -> list[bytes]:
    """Base64 spells a value in three ways, by its offset; the ends depend on its neighbours."""
    found = []
    for offset, skip in enumerate((0, 2, 3)):
        encoded = binascii.b2a_base64(bytes(offset) + value)
        core = encoded[skip : (offset + len(value)) * 8 // 6]
        if len(core) >= 8:
            found += [core, core.replace(b"+", b"-").replace(b"/", b"_")]
    return found


def skeleton(data: bytes) -> bytes:
    """What no escaping or wrapping changes: the digits, and the letters that name no escape.

    Where ``pattern(spelling)`` matches, the data's skeleton holds the spelling's. That test is
    far quicker than the pattern.
    """
    plain = _COLOUR.sub(b"", data)
    unescaped = _UNICODE_ESCAPE.sub(lambda found: bytes([min(int(found[1], 16), 255)]), plain)
    return unescaped.translate(None, _UNSTEADY)


@functools.cache
def pattern(spelling: bytes) -> re.Pattern[bytes]:
    """Matches a spelling, wrapped or coloured anywhere, with any of its characters escaped."""
    unwrapped = _LINE_BREAK.sub(b"", spelling) or spelling
    text = re.sub(r"\\+", r"\\", unwrapped.decode(errors="surrogateescape"))
    wrap = b"(?:%s|%s)*" % (_LINE_BREAK.pattern, _COLOUR.pattern)
    return re.compile(wrap.join(map(_character, text)))


def _character(character: str) -> bytes:
    if character == "\\":
        return rb"(?:\\(?:u005[cC])?){1,64}"
    plain = re.escape(character.encode(errors="surrogateescape"))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).encode().split()
    forms = [plain, b"".join(_BACKSLASHES + b"u(?i:%s)" % unit for unit in units)]
    if character in string.punctuation + " \b\f\t":
        forms.append(_BACKSLASHES + re.escape(json.dumps(character)[-2].encode()))
    return b"(?:%s)" % b"|".join(forms)
