"""Events in the form of Anthropic's messages, which Claude Code prints and Grok can."""

import os

from pytest_cework.harness.fakes.dialect import TOKENS, joined
from pytest_cework.harness.fakes.wire import Event, at, items

USAGE = TOKENS | {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}


def text_of(blocks: object) -> str:
    """The text in a list of content blocks."""
    return joined("\n", *(str(at(block, "text") or "") for block in items(blocks)))


class Messages:
    """The events of one session, each with an id of its own."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._count = 0

    def event(self, kind: str, **fields: object) -> Event:
        self._count += 1
        uuid = f"{self._count:08x}-0000-4000-8000-{os.getpid():012x}"
        return {"type": kind, **fields, "session_id": self._session, "uuid": uuid}

    def init(self, model: str, mode: str, tools: list[str]) -> Event:
        return self.event(
            "system",
            subtype="init",
            cwd=os.getcwd(),
            tools=tools,
            mcp_servers=[],
            model=model,
            permissionMode=mode,
            slash_commands=[],
            apiKeySource="none",
            skills=[],
        )

    def message(self, model: str | None, content: list[Event]) -> Event:
        message: Event = {"id": f"msg_{self._count}", "type": "message", "role": "assistant"}
        if model:
            message["model"] = model
        return message | {"content": content, "usage": TOKENS}

    def assistant(self, message: Event) -> Event:
        return self.event("assistant", message=message, parent_tool_use_id=None)

    def tool_result(self, tool_id: object, output: object, *, failed: bool) -> Event:
        block = {"tool_use_id": tool_id, "type": "tool_result", "content": output}
        message = {"role": "user", "content": [block | {"is_error": True} if failed else block]}
        return self.event("user", message=message, parent_tool_use_id=None)

    def result(self, text: str, model: str | None) -> Event:
        used = {
            "inputTokens": 10,
            "outputTokens": 5,
            "cacheReadInputTokens": 0,
            "cacheCreationInputTokens": 0,
            "webSearchRequests": 0,
            "costUSD": 0.0001,
            "contextWindow": 200000,
        }
        models = {model: used} if model else {}
        ending = self._ending("success", is_error=False, stop_reason="end_turn", modelUsage=models)
        return ending | {"result": text}

    def error(self, message: str) -> Event:
        ending = self._ending("error_during_execution", is_error=True, stop_reason=None)
        return ending | {"modelUsage": {}, "errors": [message]}

    def _ending(self, subtype: str, **fields: object) -> Event:
        spent = {"duration_ms": 1, "duration_api_ms": 1, "num_turns": 1, "total_cost_usd": 0.0001}
        return self.event("result", subtype=subtype, **fields, **spent, usage=USAGE)
