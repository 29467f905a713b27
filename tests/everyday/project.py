"""The state machine's project: its plan, what its workers do, and its two checks."""

from dataclasses import dataclass
from itertools import count

import psutil

from .oracles import files_under
from .world import unit

_LINES = "one\ntwo\nthree\nfour\n"
FILES = {
    ".gitignore": "local/\nbuild/\n",
    "notes.txt": _LINES,
    "src/U1.txt": _LINES,
    "src/U3.txt": _LINES,
    "src/shared.txt": _LINES,
}
CHECKS = {"lenient": [b"BROKEN"], "strict": [b"BROKEN", b"SLOPPY"]}
"""Each check, and the words in src/ that fail it."""

_WORK = 'echo "work $UNIT $TOKEN" >> "$FILE"'
CONDUCT = {
    "succeeds": (_WORK, []),
    "crashes": (f"{_WORK}; exit 1", ["failed"]),
    "gives up": ("STATUS=blocked", ["worker-blocked"]),
    "idles": (":", ["no-change"]),
    "breaks the code": (f'{_WORK}; echo BROKEN >> "$FILE"', []),
    "is sloppy": (f'{_WORK}; echo SLOPPY >> "$FILE"', []),
    "strays": (f'{_WORK}; echo stray > "stray-$TOKEN.txt"', ["unexpected-scope"]),
    "writes an ignored file": (
        f'{_WORK}; mkdir -p build; echo "built $TOKEN" > "build/$UNIT.out"',
        ["untransportable"],
    ),
    "turns hooks off": (f'{_WORK}; git config core.hooksPath "no-$TOKEN"', ["git-state-changed"]),
    "makes a tag": (f'{_WORK}; git tag "$TOKEN"', ["git-state-changed"]),
}
"""What a worker may do: its script, and the stops that this gives grounds for."""


@dataclass
class Step:
    """A unit of the plan."""

    follows_last: bool = False
    shares_a_file: bool = False
    attempts: tuple[str, ...] = ()
    """The conduct of its first workers. Later ones succeed."""


class Project:
    def __init__(self, world, ledger):
        self.world = world
        self.ledger = ledger
        self.check = "lenient"
        """The check that the user types."""
        self.steps = {}
        self.grounds = set()
        """The codes of the stops that something has given cause for."""
        self.built = {}
        """The unit of each attempt that wrote a listed, ignored file."""
        self.conduct = []
        self._numbers = count(1)
        self._readings = {}
        world.orders["worker"] = self._work
        world.orders["check"] = self._verdict

    def token(self, kind):
        return f"{kind}-{next(self._numbers):03}"

    def file_of(self, name):
        return "src/shared.txt" if self.steps[name].shares_a_file else f"src/{name}.txt"

    def add(self, step):
        """Append a unit to the plan's file."""
        plan = self.world.read("plan.md") or "# Plan\n\n"
        name = f"U{len(self.steps) + 1}"
        last = f"U{len(self.steps)}"
        self.steps[name] = step
        files = [self.file_of(name)]
        if "writes an ignored file" in step.attempts:
            files.append(f"build/{name}.out")
        needs = last if step.follows_last and f"### {last}." in plan else "None"
        self.world.write("plan.md", plan + unit(name, *files, needs=needs))

    def _work(self, worker):
        step, token = self.steps[worker.name], self.token("attempt")
        conduct = step.attempts[0] if step.attempts else "succeeds"
        step.attempts = step.attempts[1:]
        script, grounds = CONDUCT[conduct]
        self.grounds.update(grounds)
        self.conduct.append(conduct)
        if conduct == "writes an ignored file":
            self.built[token] = worker.name
        self.world.transcript.append(f"[{worker.name}'s worker {conduct}: {token}]")
        return f"TOKEN={token} FILE={self.file_of(worker.name)}\n{script}"

    def let_read(self, check):
        """Have a held check read the files now. It keeps its verdict until it is released."""
        if check.pid not in self._readings:
            self._readings[check.pid] = files_under(psutil.Process(check.pid).cwd())
        return self._readings[check.pid]

    def _verdict(self, check):
        files = self.let_read(check)
        code = b"".join(content for path, content in files.items() if path.startswith("src/"))
        if any(word in code for word in CHECKS[check.name]):
            self.grounds.add("verification-failed")
            return "echo the code is bad; exit 1"
        self.ledger.record(check.name, files)
        return "exit 0"
