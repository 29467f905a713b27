"""Which parts of a variable are secret, judged by the words of its name and the look of its value.

Both mistakes hurt: a missed secret leaks, and an ordinary value that is taken for one is cut
from packets and stops commits. So the less a name says, the more random its value must look.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

SHORTEST = 8


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# The words of a name. These say that the value is a secret, as in PGPASSWORD or SHOP_API_KEY.
_SECRET = _any_word(
    r"""\w*(password|passwd|passphrase|passcode|secret|token|credentials?) (ssh|db|pg|smtp)?pass
    (db)?pwd? creds pat auth authorization bearer mnemonic
    \w*(api|app|access|account|auth|encryption|licen[cs]e|master|private|secret|signing)key"""
)
# These only suggest it: SHOP_KEY may open a shop, or name a column.
_HINT = _any_word(
    r"""\w*keys? \w+pass passwords secrets tokens cookie salt pepper jwt hmac sig signature webhook
    p?sk pw"""
)
# After either kind, these say which copy it is, as in SECRET_KEY_BASE or API_KEY_OLD.
_COPY = _any_word(
    """[a-z] base hex raw value plain text string prod production live staging stage test dev
    development local ci old new previous next current primary secondary backup admin root"""
)
# And these say that the value only describes it, as in TOKEN_URL or PASSWORD_HASHER.
_DESCRIPTION = _any_word(
    """ids? names? user(name)? email host domain ur[il] endpoint arn file(name)? path dir sock(et)?
    type alg(orithm)?s? hashers? provider backend method scopes? header prefix field version
    issuer audience tenant revision address fingerprint thumbprint regex
    pattern command cmd model format"""
)
# A key that finds something, rather than opens it.
_LOOKUP = _any_word(
    """cache sort partition shard range hash row foreign unique index lookup idempotency
    dedupe? lock object s project issue config translation gpg pgp"""
)
_PUBLIC = _any_word(r"public pub publishable anon site (public|pub|site)key")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# The look of a value. Issuers mark their tokens, so these are secret under any name.
_ISSUED = re.compile(
    r"""(?<![\w-])(?:
        (?:gh[pousr]|github_pat|[sr]k_live|[sr]k_test|whsec|shpat|dop_v1)_\w{16,}
      | (?:npm|hf|gsk|r8|sbp|ntn|lin_api|shp(?:ss|ca|pa)|pscale_(?:pw|tkn))_[A-Za-z0-9]{30,}
      | (?: (?:sk|xai|gl(?:pat|rt|dt)|xox[abeprs]|xapp|pypi|pplx|nvapi|tvly|tskey|xkeysib)-
          | (?:GOCSPX|PMAK|AGE-SECRET-KEY|sq0(?:atp|csp))- | (?:dckr_pat|glsa|figd|lsv2|sntry[su])_
          | (?:ya29|hvs)\. | ATATT3
        ) (?=[\w-]*[A-Za-z0-9]{20}) [\w-]+
      | AIza[\w-]{35} | SG\.[\w-]{22}\.[\w-]{43} | dapi[0-9a-f]{32} | \d{8,10}:AA[\w-]{33}
    )""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?>(?:[^-]|-(?!----))+))-----END"
)
_PUBLIC_VALUE = re.compile(
    r"pk_(live|test)_|ssh-(rsa|ed25519|dss) |ecdsa-sha2-|-----BEGIN [A-Z ]*(PUBLIC|CERTIFICATE)"
)
# A value that says where the secret is. A password may start and end as these do.
_REFERENCE = re.compile(
    r"""\$\{[\w.]*(?:[-:?+=|{}\ ].*)?\} | \$[A-Z_]+ | \$[a-z_]+        # a variable
      | \$\([\w/.~<$-]*(?:[\s)].*)? | `[\w/.~$-]*(?:\s.*)?`            # a command
      | \{\{[\w.]*(?:[-:(|\s].*)?\}\}                                  # a template
      | [a-z][\w+.-]*://\S* | arn:\S*                                  # an address
      | (?:~|\.\.?|\$\w+|\$\{\w+\}|/[A-Za-z][a-z_-]{2,})/[^!#%^?<>|]*  # a path
      | [\w./-]+\.(?:pem|key|json|p8|p12|pfx|pub|txt|ya?ml)
    """,
    re.VERBOSE,
)
_BRACKETED = re.compile(r"<(.*)>")
_PLACEHOLDER = re.compile(
    r"""[a-z_ -]*(?:change[_ -]?(?:me|this)|replace[_ -]?(?:me|this|with)|placeholder)[a-z_ -]*
      | your[_ -][a-z_ -]+ | [a-z_ -]+[_ -]here | not[_ -](?:set|needed|used|required)
      | (?:[a-z]+[_-])*(?:x+|\*+|\.+|0+) | x-oauth-basic""",
    re.VERBOSE | re.IGNORECASE,
)
_RUN = re.compile(r"[A-Za-z0-9]{10,}")
_RUN_OF_WORDS = re.compile(r"(?>(?:[A-Z]?[a-z]{2,15}+(?![a-z])|[A-Z]{2,15}+)+)\d{0,4}|\d{1,15}")
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_SYMBOL = re.compile(r"[!#$%&*+?@^~]")
# Four words or more, or fewer of which one says what they are.
_PASSPHRASE = re.compile(r"[a-z]{3,}(?:[ -][a-z]{2,}){3,}|[\w-]+-secret[\w-]*", re.IGNORECASE)

# Secrets inside a longer value. People leave "@" and "/" unescaped in a URL's password.
_LOGIN = re.compile(
    r"""://(?P<user>[^\s:/?#]*)
        (?: :(?!\d+[/,])(?P<password>(?:(?!://|[?&]\w+=)\S)+) )?@""",
    re.VERBOSE,
)
_LOGIN_WITHOUT_SCHEME = re.compile(r"[\w.-]+:(?!//)\S+@(?:tcp\(|unix\(|[\w.-]+:\d{2,5}(?:/|$))")
_URL_PATH = re.compile(r"https?://[^\s/]+/([^\s?#]+)")
_URL_IS_A_KEY = re.compile(r"hook|secret|rpc|/bot\d|hc-ping", re.IGNORECASE)
_AUTHORIZATION = re.compile(r"\b(?:Bearer|Basic|[Tt]oken:?|[Kk]ey:)(?: |%20)([\w.~+/=-]+)")
_HEADER = re.compile(r"(?m)^ *[\w-]+: *(.+)")
_SETTING = re.compile(r"""(?<![\w.-])([\w.-]++)(?:\s*=|["']\s*:)\s*""")
_QUERY_VALUE = re.compile(r"([^\s&#;\"']+)")
_SETTING_VALUE = re.compile(
    r"""  "((?:[^"\\]|\\.)*)" | '([^']*)' | \{([^}"]*)\}
        | ([^;\n]{1,1000}?)(?=[&,\s][\w.-]+= | \s+- | [;\n] | $)    # up to the next setting
    """,
    re.VERBOSE,
)


def secrets_in(name: str, value: str) -> set[str]:
    """The secrets that a variable holds: its whole value, or parts of it."""
    value = value.strip()
    if len(value) < SHORTEST or name == "PWD":  # the shell's, not a password
        return set()
    found = {*marked(value), *_logins(value), *_url_keys(name, value), *_settings(value)}
    found.update(token for token in _AUTHORIZATION.findall(value) if looks_random(token))
    if _is_secret(name, value):
        found.add(value)
        found.update(_parts(name, value))
        if bracketed := _BRACKETED.fullmatch(value):  # it may have been pasted into a template
            found.add(bracketed[1])
    if name.endswith("_HEADERS"):
        for header in _HEADER.findall(value):
            found |= credentials_in(header, is_key=False)
    return {secret for secret in found if len(secret) >= SHORTEST and not _stands_in(secret)}


def marked(text: str) -> list[str]:
    """The tokens and private keys that bear their issuer's mark."""
    found = [*_ISSUED.findall(text), *map(str.strip, _PRIVATE_KEY.findall(text))]
    return [each for each in found if len(each) >= SHORTEST and not _stands_in(each)]


def is_named_a_secret(name: str) -> bool:
    """Whether a name says so outright, as API_KEY does and SHOP_KEY does not."""
    return bool(_SECRET.fullmatch(_split(name)[1]))


def is_jumbled(value: str) -> bool:
    return len(_LETTER_MEETS_DIGIT.findall(value)) >= 4


def is_gibberish(word: str) -> bool:
    """Whether it is neither a name, such as ``TestHttp2Sha256``, nor a digest in one case."""
    readable = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}", word)))
    is_mixed = word not in (word.lower(), word.upper())
    return is_mixed and is_jumbled(word) and 2 * readable < len(word)


def credentials_in(value: str, *, is_key: bool) -> set[str]:
    """The secrets in a value that a CLI logs in with, whatever it is called.

    What is not the key itself, such as a header, may be plain words: a team or a region.
    """
    has_number = re.search(r"[A-Za-z]{2}\d", value)
    if is_key or has_number or looks_random(value) or _PASSPHRASE.fullmatch(value):
        return secrets_in("PASSWORD", value)
    return set()


def _parts(name: str, value: str) -> Iterator[str]:
    """Each key of a list and the password of a login, which a program uses one at a time."""
    if value.startswith("{") or "-----BEGIN" in value:  # these have rules of their own
        return
    for item in re.split(r"""[\s,;|"'\[\]]+""", value):
        if _stands_in(item):
            continue
        yield from filter(looks_random, re.split(r":|=(?=[^=])", item))
        password = item.split(":", 1)[-1]
        is_a_setting = re.match(r"[\w.-]+=[^=]", item)
        if not is_a_setting and _is_secret(name, password):
            yield password


def _is_secret(name: str, value: str) -> bool:
    before, mark, after = _split(name)
    if not mark:
        return _is_bare_key(before, value)
    if _is_public(before, mark) or _describes(mark, after):
        return False
    if _stands_in(value) or _PUBLIC_VALUE.match(value):
        return False
    if after and "pass" not in mark:
        return looks_random(value)
    if _SECRET.fullmatch(mark) and not after:
        return _is_distinctive(value) and _words(value) != _words(name)
    return looks_random(value) or bool(_PASSPHRASE.fullmatch(value))


def _is_bare_key(words: list[str], value: str) -> bool:
    """Whether a value can only be a key, under a name that says nothing, such as OPENAI."""
    is_explained = any(_DESCRIPTION.fullmatch(word) or _PUBLIC.fullmatch(word) for word in words)
    is_one_run = len(value) >= 20 and value.isascii() and value.isalnum()
    return is_one_run and not is_explained and is_gibberish(value)


def _split(name: str) -> tuple[list[str], str, list[str]]:
    """The last word of a name that speaks of a secret, between the words that qualify it."""
    words = _words(name)
    for at, word in reversed(list(enumerate(words))):
        if _SECRET.fullmatch(word) or _HINT.fullmatch(word):
            after = [each for each in words[at + 1 :] if not _COPY.fullmatch(each)]
            return words[:at], word, after
    return words, "", []


def _words(name: str) -> list[str]:
    """The lower-case words of a name in any style, with a key joined to its kind: ``apikey``."""
    words: list[str] = []
    for word in map(str.lower, _WORD.findall(name)):
        if word == "key" and words and _SECRET.fullmatch(words[-1] + word):
            words[-1] += word
        else:
            words.append(word)
    return words


def _is_public(before: list[str], mark: str) -> bool:
    if mark in ("key", "keys") and before and _LOOKUP.fullmatch(before[-1]):
        return True
    if not mark.endswith(("key", "keys", "token")) or mark.endswith(("secretkey", "privatekey")):
        return False
    return any(_PUBLIC.fullmatch(word) for word in [*before, mark])


def _describes(mark: str, after: list[str]) -> bool:
    if mark == "secret" and after == ["id"]:  # Vault's name for a role's password
        return False
    return bool(after and _DESCRIPTION.fullmatch(after[-1]))


def _stands_in(value: str) -> bool:
    if bracketed := _BRACKETED.fullmatch(value):
        return _is_prose(bracketed[1])
    is_placeholder = len(value) < 200 and _PLACEHOLDER.fullmatch(value)
    return bool(is_placeholder or _REFERENCE.fullmatch(value))


def _is_prose(text: str) -> bool:
    """Whether it says what to fill in, as ``your token`` and ``S3_KEY`` do."""
    is_a_name = re.fullmatch(r"[\w.|/:-]*", text) and not looks_random(text)
    return bool(is_a_name or re.search("[A-Za-z]{3} ", text))


def _is_one_word(value: str) -> bool:
    return value.isalpha() and len(value) < 16 and (value[1:].islower() or value.isupper())


def _is_distinctive(value: str) -> bool:
    """Whether honest source code is unlikely to hold the value, as it would "postgres"."""
    return len(value) >= SHORTEST and not _is_one_word(value)


def looks_random(value: str) -> bool:
    """Whether a value is more than words and version numbers, such as ``wren-small-v2``."""
    if is_jumbled(value):
        return True
    if _SYMBOL.search(value) and _LETTER_MEETS_DIGIT.search(value):
        return True
    return any(not _RUN_OF_WORDS.fullmatch(run) for run in _RUN.findall(value))


def _logins(value: str) -> Iterator[str]:
    """The password of each URL, or the token that stands for its user."""
    if _LOGIN_WITHOUT_SCHEME.match(value):
        value = "://" + value
    for user, password in _LOGIN.findall(value):
        if not password or _is_one_word(password) or _stands_in(password):
            if len(user) >= 12 and looks_random(user):
                yield from (user, unquote(user))
        elif len(unquote(password)) >= SHORTEST:
            yield from (password, unquote(password))
        else:
            yield f"{user}:{password}"  # too short to look for by itself


def _url_keys(name: str, value: str) -> Iterator[str]:
    """The end of a webhook's path, which is all that a caller needs."""
    if not _URL_IS_A_KEY.search(f"{name} {value}"):
        return
    for path in _URL_PATH.findall(value):
        parts = [part for part in path.split("/") if looks_random(part)]
        if parts:
            yield parts[-1].removeprefix("bot")


def _settings(value: str) -> Iterator[str]:
    """The secret settings of a query, a connection string, a list of flags or a JSON object."""
    for setting in _SETTING.finditer(value):
        in_query = value.endswith(("?", "&"), 0, setting.start())
        found = (_QUERY_VALUE if in_query else _SETTING_VALUE).match(value, setting.end())
        text = "".join(found.groups("")).strip() if found else ""
        if len(text) >= SHORTEST and _is_secret(setting[1], text):
            yield text
            if in_query:
                yield from (unquote(text), unquote_plus(text))
