"""What each coding agent calls the moments of a chat, what it sends, and what it reads back."""

import json
from pathlib import Path
from typing import NamedTuple

_CLAUDE = {"start": "SessionStart", "prompt": "UserPromptSubmit", "stop": "Stop"}
EVENTS = {
    "claude": _CLAUDE,
    "codex": _CLAUDE,
    "gemini": {
        "start": "SessionStart",
        "prompt": "BeforeAgent",
        "compact": "PreCompress",
        "stop": "AfterAgent",
    },
    "cursor": {"start": "sessionStart", "prompt": "beforeSubmitPrompt", "stop": "stop"},
}


class Event(NamedTuple):
    chat: str
    folder: Path
    prompt: str
    may_continue: bool
    """False if the turn was cut short, or a hook has already prolonged it."""
    from_cursor: bool

    @classmethod
    def parse(cls, sent: bytes) -> "Event":
        fields = json.loads(sent)
        prolonged = fields.get("stop_hook_active") or fields.get("loop_count")
        return cls(
            chat=fields.get("conversation_id") or fields["session_id"],
            folder=Path(fields.get("cwd") or (fields.get("workspace_roots") or ["/"])[0]),
            # `gemini -p` puts the context that a chat starts with in front of the prompt.
            prompt=fields.get("prompt", "").rpartition("</hook_context>")[2],
            may_continue=not prolonged and fields.get("status", "completed") == "completed",
            from_cursor="cursor_version" in fields,
        )


def reply(agent: str, moment: str, text: str) -> str:
    """The JSON that hands this text, if there is any, to the agent's model."""
    fields: object
    if agent == "cursor" and moment == "prompt":
        fields = {"continue": True}
    elif not text:
        fields = {}
    elif agent == "cursor":
        fields = {"followup_message" if moment == "stop" else "additional_context": text}
    elif moment == "stop":
        fields = {"decision": "block", "reason": text}
    else:
        output = {"hookEventName": EVENTS[agent][moment], "additionalContext": text}
        fields = {"hookSpecificOutput": output}
    return json.dumps(fields)
