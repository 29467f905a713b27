"""Keep the secrets that the caller holds out of everything we store, send or commit (S9)."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cework.protocol.text import shown
from cework.system import sensitive, spelling

Span = tuple[int, int]
Clues = tuple[bytes, ...]
MASK = b"[redacted]"
_OPENING = 64  # the bytes by which the start of a long secret is recognised
# A credential helper may well use these, and they are no part of the credential.
_THE_SHELLS = ("HOME", "HOSTNAME", "LOGNAME", "PATH", "PWD", "SHELL", "TMPDIR", "USER")

_PASSWORD = re.compile(
    r"""(?: \b(?:curl|https?|xh)\ (?:[^;&|]*\s)?(?:-u|--user|-a|--auth)[=\ ]?['"]?[^\s:'"]*:
          | (?i:authorization:\ *\w+\ |-(?:token|key):|cookie:\ *[\w.-]+=)\ *   # a header
          | \bredis-cli\ (?:[^;&|]*\s)?-a\ ['"]? | -D[\w.]*\.login=['"]?
          | \b(?:mysql\w*|mariadb)\ (?:[^;&|]*\s)?-p['"]?                    # with no space
          | \b(?:sshpass|(?:docker|podman)\ login)\ (?:[^;&|]*?\s)??-p\ ?['"]?
        )([^\s'"$`;&|()]+)""",
    re.VERBOSE,
)
_SETTING = re.compile(
    r"""(?=(?<![\w-])(?: (?P<variable>[A-Za-z_]\w*)= | --(?P<flag>[\w-]+)[=\ ] )
        (?P<value>'[^'$]*' | "[^"$`]*" | [^\s'"$`;&|()]+))""",
    re.VERBOSE,
)


class Secret(NamedTuple):
    name: str  # what to tell a user, such as "SHOP_KEY in api/.env"
    value: bytes

    @property
    def spellings(self) -> list[bytes]:
        """The byte strings that are searched for."""
        return spelling.spellings(self.value)

    def __repr__(self) -> str:
        return f"<Secret {self.name}>"


class _Index:
    """The known secrets, by the clues to their spellings."""

    def __init__(self) -> None:
        self._by_clues: dict[Clues, set[tuple[Secret, bytes]]] = {}
        self._openings: set[Clues] = set()
        self.values: set[bytes] = set()
        self.reach = 0  # how much of one read could start a secret that ends in the next
        # A setting may name a variable as a credential before it is seen, or after.
        self.variables = {name: {(value, "")} for name, value in os.environ.items()}
        self.credentials: set[tuple[str, bool]] = set()

    def add(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            self.values.add(secret.value)
            for written in secret.spellings:
                self._by_clues.setdefault(spelling.clues(written), set()).add((secret, written))
                self.reach = max(self.reach, spelling.WIDEST * len(written))
                if len(written) > _OPENING:
                    self._openings.add(spelling.clues(written[:_OPENING]))

    def may_end_in_a_long_one(self, data: bytes) -> bool:
        if not self._openings:
            return False
        bare = spelling.skeleton(data[-self.reach :])
        return any(_has_all(bare, clues) for clues in self._openings)

    def suspects(self, data: bytes) -> Iterator[tuple[Secret, re.Pattern[bytes]]]:
        """The secrets that ``data`` may hold, each with a pattern that settles it."""
        if not self._by_clues:
            return
        bare = spelling.skeleton(data)
        for clues, sharing in self._by_clues.items():
            if clues[0] in bare and _has_all(bare, clues):  # the first one nearly always decides
                yield from ((secret, spelling.pattern(written)) for secret, written in sharing)


def _has_all(skeleton: bytes, clues: Clues) -> bool:
    return all(clue in skeleton for clue in clues)


@functools.cache
def _known() -> _Index:
    index = _Index()
    index.add(_among(os.environ, ""))
    index.add(_listed())
    return index


def _among(variables: Mapping[str, str], origin: str) -> Iterator[Secret]:
    for name, value in variables.items():
        for secret in sensitive.secrets_in(name, value):
            for part in [secret, *_key_lines(secret)]:
                yield Secret(f"{name} in {origin}" if origin else name, os.fsencode(part))


def _key_lines(secret: str) -> list[str]:
    """Each line of a key counts by itself, since a log or a source file puts text between them."""
    lines = re.split(r"\r?\n|\\n", secret)
    if len(lines) == 1:
        return []
    return [line for line in lines if re.fullmatch(r"[\w+/=-]{24,}", line)]


def _listed() -> Iterator[Secret]:
    path = os.environ.get("CE_WORK_REDACT_FILE")
    if not path:
        return
    lines = Path(path).read_text("utf-8-sig", "surrogateescape").split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield Secret(f"line {number} of CE_WORK_REDACT_FILE", os.fsencode(line.strip()))


def learn(variables: Mapping[str, str], origin: str = "") -> None:
    """Know the secrets among more variables, beside the environment's and CE_WORK_REDACT_FILE's."""
    index = _known()
    index.add(_among(variables, origin))
    for name, value in variables.items():
        index.variables.setdefault(name, set()).add((value, origin))
        for is_key in (True, False):
            if (name, is_key) in index.credentials:
                learn_credential(name, value, origin, is_key=is_key)


def learn_found(found: Iterable[Secret], origin: str) -> None:
    _known().add(Secret(f"{secret.name} in {origin}", secret.value) for secret in found)


def learn_credential(name: str, value: str, origin: str, *, is_key: bool) -> None:
    """Know a value that a CLI logs in with, and each ``$VARIABLE`` that goes into it."""
    label = f"{name} in {origin}" if origin else name
    found = sensitive.credentials_in(value, is_key=is_key)
    _known().add(Secret(label, os.fsencode(secret)) for secret in found)
    for variable in re.findall(r"\$\{?(\w+)", value):
        name_credential(variable, is_key=is_key)


def name_credential(name: str, *, is_key: bool) -> None:
    """Take the variable ``name`` for a credential, wherever it is set."""
    index = _known()
    if name in _THE_SHELLS or (name, is_key) in index.credentials:
        return
    index.credentials.add((name, is_key))
    for value, origin in index.variables.get(name, ()):
        learn_credential(name, value, origin, is_key=is_key)


def learn_from_command(command: str) -> None:
    """Know the secrets in a command: in a variable, a flag, a header, a URL or by itself."""
    for match in _SETTING.finditer(command):
        name = (match["variable"] or match["flag"]).replace("-", "_")
        learn({name: match["value"].strip("'\"")}, "the command")
    for password in _PASSWORD.findall(command):
        learn({"PASSWORD": password}, "the command")
    for word in re.findall(r"(?<![\w/.-])[\w-]{16,}(?![\w/.-])", command):
        if sensitive.is_gibberish(word):
            learn({"TOKEN": word}, "the command")
    for url in re.findall(r"\w+://[^\s'\"]+", command):
        learn({"URL": url}, "the command")


def known_values() -> set[bytes]:
    return _known().values


def names(found: Iterable[Secret]) -> str:
    return ", ".join(sorted({secret.name for secret in found}))


def found_in(data: bytes) -> set[Secret]:
    """The secrets in ``data``, however it encodes, escapes or wraps them."""
    return {secret for secret, pattern in _known().suspects(data) if pattern.search(data)}


def found_in_file(path: Path) -> set[Secret]:
    if path.is_symlink():
        return found_in(bytes(path.readlink()))
    reach = _known().reach
    found: set[Secret] = set()
    with path.open("rb") as file:
        data = b""
        while reach and (chunk := file.read(1 << 20)):
            data = data[-reach:] + chunk
            found |= found_in(data)
    return found


def _spans(data: bytes) -> list[Span]:
    """Where the secrets are, in order. A mask counts too, so that none is masked in part."""
    patterns = {pattern for _, pattern in _known().suspects(data)}
    if patterns:
        patterns.add(re.compile(re.escape(MASK)))
    return sorted(found.span() for pattern in patterns for found in pattern.finditer(data))


def _masked(data: bytes, spans: list[Span]) -> bytes:
    pieces = []
    position = 0
    for start, end in spans:
        if start >= position:
            pieces += [data[position:start], MASK]
        position = max(position, end)
    return b"".join(pieces) + data[position:]


def redact(data: bytes) -> bytes:
    return _masked(data, _spans(data))


def without(data: bytes, found: Iterable[Secret]) -> bytes:
    """Mask these very bytes, whether or not they are known."""
    for secret in sorted(found, key=lambda each: -len(each.value)):
        data = data.replace(secret.value, MASK)
    return data


def redact_text(text: str) -> str:
    return redact(os.fsencode(text)).decode(errors="backslashreplace")


def shown_name(path: bytes) -> str:
    """A file's name as it is recorded. A download may be named after a URL that holds a token."""
    return redact_text(shown(path))


def redact_plain(value: object, mask: Callable[[str], str] = redact_text) -> object:
    """Redact every string in JSON-like data."""
    match value:
        case str():
            return mask(value)
        case list() | tuple():
            return [redact_plain(item, mask) for item in value]
        case dict():
            return {key: redact_plain(item, mask) for key, item in value.items()}
    return value


class Redactor:
    """Redact a stream, holding back what could be the first half of a secret."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """The bytes that are now safe to keep. An empty chunk ends the stream."""
        data = self._held + chunk
        spans = _spans(data)
        reach = _known().reach
        if not _known().may_end_in_a_long_one(data):  # or a login's token would stall every log
            reach = min(reach, spelling.WIDEST * _OPENING)
        cut = max(len(data) - reach, 0) if chunk else len(data)
        cut = min((start for start, end in spans if start < cut < end), default=cut)
        self._held = data[cut:]
        return _masked(data[:cut], [(start, end) for start, end in spans if start < cut])
