"""A verb that has been started, and may not have answered yet."""

import signal
from dataclasses import dataclass

from pytest_cework.drivers.reply import Reply
from pytest_cework.harness.sandbox import PATIENCE, Process


@dataclass
class Pending:
    """A verb that runs in the background."""

    process: Process
    verb: str = ""
    unit: tuple[object, object] = (None, None)
    reply: Reply | None = None
    is_of_missing_verb: bool = False
    """Whether the check has been told that there is no such verb."""

    def result(self, timeout: float = PATIENCE) -> Reply:
        """Wait for the reply."""
        __tracebackhide__ = True
        self.reply = self.reply or Reply.parse(self.process.wait(timeout))
        return self.reply

    def kill(self, signum: int = signal.SIGKILL, *, group: bool = True) -> Reply:
        """Signal the verb's process group, or its process alone, and wait for it to end."""
        self.process.kill(signum, group=group)
        return self.result()
