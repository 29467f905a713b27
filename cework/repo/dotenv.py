"""Learn the secrets that a checkout keeps outside Git, and those of the agent CLIs (S9)."""

from __future__ import annotations

import codecs
import collections
import contextlib
import functools
import io
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from dotenv.parser import parse_stream

from cework.protocol.text import shown
from cework.repo import shelf, stashes
from cework.repo.git import Git, GitError
from cework.repo.stashes import Stash
from cework.system import evident, logins, secrets

# A folder that Git does not track may hold a million files, so it is searched from the top down
# until this many names have been seen.
MAX_NAMES = 2000
NEWEST_STASHES = 5
END_BYTES = 1 << 18  # of a larger file than two of these, only the ends are read

_DOTENV = re.compile(
    r"""(?:^|/)(?: [^/]*\.env(?:rc)?(?:[^a-z/][^/]*)?  # .env, .env.local, prod.env, .envrc
                 | \.flaskenv | \.secrets | \.dev\.vars[^/]*
                 | (?:[^/]*[_-]|set)?(?:env|secrets?|creds|credentials)\.(?:sh|txt|local)
                 | \.env(?:s|\.d)/.*                   # a folder of them
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_CREDENTIALS = re.compile(
    r"""(?:^|/)(?: \.(?:npmrc|pypirc|netrc|pgpass|git-credentials)
                 | credentials | id_(?:rsa|ecdsa|ed25519)
                 | [^/]*\.(?:tfvars|pem|key) | (?:[^/]*[._-])?(?:token|(?:api)?key|password)\.txt
                 | [^/]*(?:secrets?|credentials|service[_-]?account)(?:[._-](?!example|sample)\w+)?
                   \.(?:json|ya?ml|toml|ini|cfg|properties)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# What a file manager, a browser or a careful hand adds to the name of a copy.
_COPY = re.compile(
    r"(?: -)? copy(?: \d+)?| ?\(\d+\)|(?:\.(?:bak|backup|old|orig|save)|~)$", re.IGNORECASE
)
# In JSON, YAML, INI and the like, and in a .netrc.
_MEMBER = re.compile(r"""(?<![\w.-])([\w.-]++)(?:["']? *[:=] *["']?|(?<=password) )([^\s"',]+)""")
_TEMPLATE = re.compile(r"[./_-](?:example|sample|template|dist)(?:\.env)?$", re.IGNORECASE)
_NOT_THE_USERS = {".git", "node_modules", "site-packages", "__pycache__"}
_MARKS_A_TOOLS_FOLDER = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}


def learn_secrets(top: Path, common_dir: Path) -> None:
    """Learn from this checkout and, if it is a linked worktree, from the main one."""
    codex_dotenv = logins.codex_home() / ".env"
    _learn(_text(codex_dotenv), shown(str(codex_dotenv)))
    logins.learn_secrets()
    _learn_from_git_config(common_dir / "config")
    _learn_from_git_config(Path(os.path.expanduser("~/.gitconfig")))
    _learn_from(top, "")
    for folder in (Path(os.path.expanduser("~")), *top.parents):  # where dotenv and direnv look
        for file in (folder / ".env", folder / ".envrc"):
            _learn(_text(file), shown(str(file)))
    _learn_from_stashes(Git(top))
    for path, file in shelf.contents(common_dir):
        _learn_from_file(path, file, f"the shelved {shown(path)}")
    main = common_dir.parent
    if common_dir.name == ".git" and main != top:
        with contextlib.suppress(GitError):  # a bare repository has no main checkout
            _learn_from(main, "the main checkout's ")


def learn_from_files_in(command: str) -> None:
    """A check may load a file of secrets from outside the checkout."""
    for word in re.findall(r"""[^\s'"=;&|<>()]+""", command):
        path = os.path.expanduser(os.path.expandvars(word))
        if path.startswith(("/", "../")) and is_private(path):
            _learn_from_file(path, Path(path), shown(word))


def learn_from_text(text: bytes, file: Path, git: Git) -> None:
    """Learn what has been pasted into a plan or a brief. What Git holds, a worker can read."""
    if found := evident.found_in(text):
        if file.is_relative_to(git.cwd):
            found -= evident.found_in(git.committed(bytes(file.relative_to(git.cwd))))
        secrets.learn_found(found, shown(file.name))


def _learn_from(top: Path, whose: str) -> None:
    for path in [*_untracked(top), *_overridden(top)]:
        if is_private(path):
            _learn_from_file(path, top / path, whose + shown(path))


def _learn_from_file(path: str, file: Path, origin: str) -> None:
    if is_dotenv(path):
        _learn(_text(file), origin)
    elif path.endswith(logins.IN_A_CHECKOUT):
        logins.learn_from(file)
    elif _holds_credentials(path):
        text = _text(file)
        for name, value in [("a value", text), *_MEMBER.findall(text)]:
            secrets.learn({name: value}, origin)


def _learn_from_git_config(file: Path) -> None:
    """The login in a remote's URL or in an extra header, which a check can easily print."""
    for login in re.findall(r"""\w+://[^\s"]+@[^\s"]*|(?i:authorization:).*""", _text(file)):
        secrets.learn({"a login": login}, shown(str(file)))


def _learn_from_stashes(git: Git) -> None:
    """An edited or untracked dotenv file is dirt, so our own ``next`` may have set it aside."""
    for stash in stashes.listed(git)[:NEWEST_STASHES]:
        for text, path in _stashed(git, stash):
            _learn(text, f"the stashed {shown(path)}")


@functools.cache
def _stashed(git: Git, stash: Stash) -> list[tuple[str, str]]:
    """The text and the path of each dotenv file that a stash has changed or added."""
    written = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=AM")
    found = []
    for commit in filter(None, (stash.commit, stash.untracked)):
        listing = git(
            "log", "--no-walk", "--root", "--first-parent", "--no-show-signature", *written, commit
        )
        for path in filter(is_dotenv, listing.split("\0")):
            data = git.run("cat-file", "blob", f"{commit}:{path}")
            found.append((_decoded(data[: 2 * END_BYTES]), path))
    return found


def is_dotenv(path: str) -> bool:
    original = _COPY.sub("", path)
    return bool(_DOTENV.search(original)) and not _TEMPLATE.search(path)


def _holds_credentials(path: str) -> bool:
    return bool(_CREDENTIALS.search(_COPY.sub("", path)))


def is_private(path: str) -> bool:
    """Whether people keep secrets in a file of that name."""
    return is_dotenv(path) or path.endswith(logins.IN_A_CHECKOUT) or _holds_credentials(path)


def _learn(text: str, origin: str) -> None:
    for name, value in [*_assignments(text), *_as_a_shell_reads(text)]:
        secrets.learn({name: value}, origin)


def _untracked(top: Path) -> Iterator[str]:
    """The paths that Git does not track. It names a wholly untracked folder without entering it."""
    listing = Git(top)("ls-files", "-z", "--others", "--directory")
    for path in listing.split("\0")[:-1]:
        if os.path.isdir(f"{top}/{path}"):
            yield from _files_below(top, path.rstrip("/"))
        else:
            yield path


def _overridden(top: Path) -> list[str]:
    """Tracked templates that the user has filled in, or hidden from Git with an index flag."""
    rows = Git(top)("ls-files", "-z", "-v", "--cached", "--modified", "--", ":(icase)*.env*").split(
        "\0"
    )[:-1]
    return [row[2:] for row in rows if row[0] in "CS" or row[0].islower()]


def _files_below(top: Path, root: str) -> Iterator[str]:
    pending = collections.deque([root])
    seen = 0
    while pending and seen < MAX_NAMES:
        folder = pending.popleft()
        for entry in _entries(top / folder):
            seen += 1
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{folder}/{entry.name}")
            else:
                yield f"{folder}/{entry.name}"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, unless a tool filled it."""
    if folder.name in _NOT_THE_USERS:
        return []
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return []
    if any(entry.name in _MARKS_A_TOOLS_FOLDER for entry in entries):
        return []
    return entries


def _text(path: Path) -> str:
    """A regular file's text. What we cannot read, a worker cannot either."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(END_BYTES)
            file.seek(max(len(data), path.stat().st_size - END_BYTES))
            data += file.read(END_BYTES)
    except OSError:
        return ""
    return _decoded(data)


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8-sig", "surrogateescape")


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Every value, even one that is overridden, commented out or behind an unclosed quote."""
    for binding in parse_stream(io.StringIO(text)):
        if binding.key:
            yield binding.key, binding.value or ""
            continue
        for line in binding.original.string.splitlines():
            assignment = re.sub(r"^(\w+): ", r"\1=", line.lstrip("# \t"))  # as Ruby allows
            for retried in parse_stream(io.StringIO(assignment)):
                if retried.key and retried.value:
                    yield retried.key, retried.value


def _as_a_shell_reads(text: str) -> Iterator[tuple[str, str]]:
    """Such a file is often sourced, and then has escapes, defaults and several to a line."""
    for line in text.splitlines():
        if len(line) > 4096 or not re.search(r"[\\;$]|=.* .*=", line):
            continue
        words = shlex.shlex(line, posix=True, punctuation_chars=";&")
        words.whitespace_split = True
        with contextlib.suppress(ValueError):  # an unclosed quote
            for word in words:
                name, _, value = word.partition("=")
                default = re.fullmatch(r"\$\{\w+:?[-=](.*)\}", value)
                yield name, re.sub(r"\\([$`])", r"\1", default[1] if default else value)
