"""The ways in which a value can be written down, and how to find each in other bytes.

Shells, JSON, URLs, HTML and their like all leave letters and digits alone. To any other character
they do two things: put quotes or backslashes around it, or write its number or its name. So one
pattern serves them all, alone or one inside another.
"""

from __future__ import annotations

import binascii
import functools
import itertools
import json
import re
import string
from html.entities import html5

WIDEST = 12  # the bytes that one byte may take up: escaped twice, ``\\u0041``, and wrapped

_QUOTES = "\\'\"`"
_BREAK = r"(?:[\r\n]|\\[rn])(?:[ \t]|\\t)*"  # real or escaped, and its indent
_COLOUR = r"(?:\x1b|\\u001[bB])\[[0-9;]{0,40}[mK]"
_WRAP = rf"(?:\\{{0,7}}(?:{_BREAK}|{_COLOUR}))*".encode()
_MARK = rb"(?:\\u0026|%5[cC]|[\\%&=])(?:25|amp;){0,3}"  # starts a code; it may be escaped too
# A value's own quotes and line breaks, with a character on either side.
_JOINT = re.compile(r"""(?<=[^\\'"`])((?>(?:[\r\n][ \t]*|\\[rn]|[\\'"`])+))(?=.)""")
_COLOURS = re.compile(_COLOUR.encode())
_UNICODE_ESCAPE = re.compile(rb"\\u([0-9a-fA-F]{4})")
_STEADY = set(string.ascii_letters + string.digits) - set("bfnrt")
_UNSTEADY = bytes(byte for byte in range(256) if chr(byte) not in _STEADY)


def spellings(value: bytes) -> list[bytes]:
    """A value, and what it becomes in base64: by itself, or as part of some JSON."""
    text = value.decode(errors="surrogateescape")
    in_json = json.dumps(text)[1:-1].encode()
    return list(dict.fromkeys([value, *_in_base64(value), *_in_base64(in_json)]))


def _in_base64(value: bytes) -> list[bytes]:
    """Base64 spells a value in three ways, by its offset; the ends depend on its neighbours."""
    found = []
    for offset, skip in enumerate((0, 2, 3)):
        encoded = binascii.b2a_base64(bytes(offset) + value)
        core = encoded[skip : (offset + len(value)) * 8 // 6]
        if len(core) >= 8:
            found += [core, core.replace(b"+", b"-").replace(b"/", b"_")]
    return found


def words(spelling: bytes) -> list[bytes]:
    """Its runs of letters and digits, which no quoting changes. The longest is first."""
    apart = _UNICODE_ESCAPE.sub(b" ", _COLOURS.sub(b" ", spelling))
    runs = re.findall(rb"[A-Za-z0-9]+", re.sub(rb"\\[rn]", b" ", apart))
    return sorted(runs, key=len, reverse=True) or [b""]


def clues(spelling: bytes) -> tuple[bytes, ...]:
    """What the skeleton of any data holds, if ``pattern(spelling)`` matches there.

    That test is far quicker than the pattern.
    """
    return tuple(word.translate(None, _UNSTEADY) for word in words(spelling))


def skeleton(data: bytes) -> bytes:
    """What no wrapping changes: the digits, and the letters that name no escape."""
    plain = _COLOURS.sub(b"", data)
    unescaped = _UNICODE_ESCAPE.sub(lambda found: bytes([min(int(found[1], 16), 255)]), plain)
    return unescaped.translate(None, _UNSTEADY)


@functools.cache
def pattern(spelling: bytes) -> re.Pattern[bytes]:
    """Matches a spelling, wrapped or coloured anywhere, however it is quoted or escaped."""
    text = spelling.decode(errors="surrogateescape")
    pieces = []
    for index, part in enumerate(_JOINT.split(text)):
        if index % 2 == 0:
            pieces.append(_stretch(part))
        elif re.search(_BREAK, part):
            pieces.append(_quoting() + b"*")  # the lines may have been joined
        else:
            pieces.append(_quoting() + b"+")
    start = b"" if _is_word(text[0]) else rb"\\{0,8}"
    return re.compile(start + b"".join(pieces))


def _stretch(text: str) -> bytes:
    pieces = [_character(text[0])]
    for before, character in itertools.pairwise(text):
        if before in _QUOTES or character in _QUOTES:
            pieces.append(_WRAP + rb"\\{0,7}")  # at an end, other quotes are not the value's
        elif _is_word(before + character):
            pieces.append(_WRAP)
        else:
            pieces.append(_quoting() + b"*")
        pieces.append(_character(character))
    return b"".join(pieces)


def _is_word(text: str) -> bool:
    return text.isascii() and text.isalnum()


@functools.cache
def _quoting() -> bytes:
    """One quote, backslash, line break or colour."""
    codes = _coded([code for character in _QUOTES + "\r\n" for code in _codes(ord(character))])
    return rf"(?:[{re.escape(_QUOTES)}]|\$'|{_BREAK}|{_COLOUR}|".encode() + codes + b"[rn]?)"


@functools.cache
def _character(character: str) -> bytes:
    plain = re.escape(character.encode(errors="surrogateescape"))
    if _is_word(character):
        forms = [plain, rb"\\{1,8}u00(?i:%x)" % ord(character)]
    else:
        forms = [*_escapes(character), plain]
    return b"(?:%s)" % b"|".join(forms)


def _escapes(character: str) -> list[bytes]:
    """The character by its number or its name, whole or in the units of UTF-8 or UTF-16."""
    in_utf8 = tuple(character.encode(errors="surrogateescape"))
    halves = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    in_utf16 = tuple(int(half, 16) for half in halves)
    forms = [
        rb"\\{0,7}".join(_coded(_codes(number)) for number in numbers)
        for numbers in dict.fromkeys([(ord(character),), in_utf8, in_utf16])
    ]
    if character in "$%{}":  # as in a Makefile, a Compose file or a format string
        forms.append(re.escape(2 * character).encode())
    if character in "\b\f\t":
        forms.append(re.escape(json.dumps(character)[1:-1]).encode())
    if character == " ":
        forms.append(rb"\+")
    return forms


def _codes(number: int) -> list[str]:
    names = [name[:-1] for name, text in html5.items() if text == chr(number) and ";" in name]
    return [f"{number:x}", f"{number:d}", f"{number:o}", *names]


def _coded(codes: list[str]) -> bytes:
    """As in ``%27``, ``\\047``, ``\\x27``, ``\\u{27}``, ``&#39;`` or ``&apos;``."""
    longest_first = sorted({code.lower() for code in codes}, key=lambda code: (-len(code), code))
    return _MARK + rb"(?i:#?[xu]?\{?0{0,7}(?:%s))[;}]?" % "|".join(longest_first).encode()
