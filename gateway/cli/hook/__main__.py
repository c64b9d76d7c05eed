"""`python -m gateway.cli.hook AGENT MOMENT`. Installed hooks name it, so it must not move."""

import sys
import time

import platformdirs

from gateway.cli.hook.chat_notes import ChatNotes
from gateway.cli.hook.events import Event, reply
from gateway.cli.hook.moments import Chat
from gateway.cli.memory_server import find_server


def _text_for(agent: str, moment: str) -> str:
    event = Event.parse(sys.stdin.buffer.read())
    if event.from_cursor and agent != "cursor":  # Cursor also runs Claude Code's hooks.
        return ""
    notes = ChatNotes(platformdirs.user_cache_path("memories") / "chats", event.chat)
    chat = Chat(event, notes, find_server(), time.time)
    moments = {"start": chat.start, "prompt": chat.prompt, "compact": chat.compact}
    return (moments | {"stop": chat.stop})[moment]()


def main(agent: str, moment: str) -> None:
    try:
        text = _text_for(agent, moment)
    except Exception as error:  # Whatever went wrong, the agent goes on without memories.
        text = ""
        print(f"No memories: {error}", file=sys.stderr)
    print(reply(agent, moment, text))


if __name__ == "__main__":
    main(*sys.argv[1:])
