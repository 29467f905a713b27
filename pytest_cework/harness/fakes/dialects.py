"""The agent CLIs that have a fake, by the name of their program."""

from pytest_cework.harness.fakes.clis.claude import Claude
from pytest_cework.harness.fakes.clis.codex import Codex
from pytest_cework.harness.fakes.clis.cursor import Cursor
from pytest_cework.harness.fakes.clis.gemini import Gemini
from pytest_cework.harness.fakes.clis.grok import Grok
from pytest_cework.harness.fakes.clis.opencode import Opencode
from pytest_cework.harness.fakes.dialect import Cli

DIALECTS: dict[str, type[Cli]] = {
    "codex": Codex,
    "claude": Claude,
    "grok": Grok,
    "cursor-agent": Cursor,
    "opencode": Opencode,
    "gemini": Gemini,
}
