"""Split a command line as an agent CLI does."""

ONE, OPTIONAL, MANY = "=", "?", "*"
"""In a table, what follows a flag's name if it takes one value, one or none, or several."""


def arities(table: str) -> dict[str, str]:
    """``"--model= --json"`` as ``{"--model": "=", "--json": ""}``."""
    found = {}
    for entry in table.split():
        name = entry.rstrip(ONE + OPTIONAL + MANY)
        found[name] = entry[len(name) :]
    return found


class Arguments:
    """The flags and operands of one command line.

    A flag that the table lacks is accepted, since a newer CLI may have it.
    """

    def __init__(self, argv: list[str], table: str, commands: list[str]) -> None:
        self.flags: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.doubtful: list[str] = []
        """The words that follow an unknown flag, and so may be its value or an operand."""
        self.mistakes: list[str] = []
        self._arities = arities(table)
        self._commands = commands
        self._rest = list(argv)
        while self._rest:
            self._take(self._rest.pop(0))

    def has(self, *names: str) -> bool:
        """Whether one of these flags was given."""
        return bool(self.values(*names))

    def values(self, *names: str) -> list[str]:
        """Every value of these flags, in order."""
        return [value for name, value in self.flags if name in names]

    def value(self, *names: str) -> str:
        """The last value of these flags, or an empty string."""
        values = self.values(*names)
        return values[-1] if values else ""

    def _take(self, word: str) -> None:
        name, equals, value = word.partition("=")
        if word == "--":
            self.operands += self._rest
            self._rest = []
        elif not _is_flag(word):
            self.operands.append(word)
        elif word[:2] in self._arities and name != word[:2]:
            self._take_cluster(word[:2], word[2:])
        elif name.split() != [name]:
            self.mistakes.append(f"unknown option {word!r}; put -- before such a prompt")
            self.operands.append(word)
        elif equals:
            self.flags.append((name, value))
        elif name in self._arities:
            self._take_values(name)
        else:
            self.flags.append((name, ""))
            if self._value_follows() and self._rest[0] not in self._commands:
                self.doubtful.append(self._rest.pop(0))

    def _take_cluster(self, name: str, rest: str) -> None:
        """``-mMODEL``, or ``-pc`` for ``-p -c``."""
        if self._arities[name]:
            self.flags.append((name, rest))
        else:
            self.flags.append((name, ""))
            self._rest.insert(0, f"-{rest}")

    def _take_values(self, name: str) -> None:
        arity = self._arities[name]
        if arity in (ONE, MANY) and not self._rest:
            self.mistakes.append(f"option {name!r} needs a value")
        elif arity in (ONE, MANY) or (arity == OPTIONAL and self._value_follows()):
            self.flags.append((name, self._rest.pop(0)))
        else:
            self.flags.append((name, ""))
        while arity == MANY and self._value_follows():
            self.flags.append((name, self._rest.pop(0)))

    def _value_follows(self) -> bool:
        return bool(self._rest) and not _is_flag(self._rest[0])


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"
