"""What a typed command printed, read as a person or a script would."""

import json
import re
from dataclasses import dataclass, field

NOTICES = (
    "changed",
    "kept",
    "left out",
    "rescued",
    "running",
    "stashed",
    "untracked",
    "unverified",
    "warning",
)
_GUTTER = 9


@dataclass
class Result:
    status: int
    text: str
    """Stdout and stderr together."""
    argv: list[str] = field(default_factory=list)
    """The arguments of the command's `cework run`, if the fork server started one."""

    def __str__(self):
        return f"{self.text}[exit {self.status}]"

    @property
    def is_success(self):
        """Whether the fork server ran a plan to its end."""
        return self.status == 0 and bool(self.argv)

    @property
    def reply(self):
        """The JSON that was printed, if any."""
        lines = [line for line in self.text.splitlines() if line.startswith('{"')]
        return json.loads(lines[-1]) if lines else {}

    @property
    def next(self):
        """The command that is offered as the way on. In plain output it is the last line."""
        if self.reply:
            return self.reply.get("next") or ""
        found = re.search(r"(?m)^ *next  (.*)\n?\Z", self.text)
        return found[1] if found else ""

    def under(self, *labels):
        """All that is printed under these labels, with the lines that continue it."""
        lines, label = [], ""
        for line in self.text.splitlines():
            found = re.match(r" *([a-z]+(?: [a-z]+)?)  ", line)
            if line[:_GUTTER].strip():
                label = found[1] if found else ""
            if label in labels:
                lines.append(line.strip().removeprefix(label).strip())
        return "\n".join(lines)

    @property
    def notices(self):
        """What the user is told about files and refs, in either form of output."""
        told = [self.under(*NOTICES, "stopped", "workspace"), self.reply.get("reason", "")]
        for notice in self.reply.get("notices", []):
            told += [notice["text"], notice["command"] or ""]
        return "\n".join(told)

    @property
    def refs(self):
        return re.findall(r"refs/[\w/%-]+", self.notices)

    @property
    def paths(self):
        return [path.rstrip(".") for path in re.findall(r"(?<![\w.])/[\w/.-]+", self.notices)]
