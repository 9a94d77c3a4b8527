"""Shows a stored question somewhere else: its words, and a link back to it."""

import re
from dataclasses import dataclass

from bot.core.event import Event
from bot.core.state.turns import StoredTurn, Turns
from rag.text import escape, shorten


def one_line(text: str, length: int) -> str:
    """A dash keeps a post's title apart from its body."""
    return shorten(re.sub(r"(?<=\w)\n+(?=\w)", " – ", text), length)


def plain_line(text: str, length: int) -> str:
    """Someone's words as one line of plain text."""
    return escape(one_line(text, length))


@dataclass
class TurnLinks:
    turns: Turns

    async def message(self, turn: StoredTurn) -> str | None:
        """The id of a message that shows the turn in its place: the answer, or the question if there is none."""
        prefix = f"{turn.where.channel_key}:"
        keys = await self.turns.messages(turn.id, is_answer=bool(turn.answer))
        return min((key.removeprefix(prefix) for key in keys if key.startswith(prefix)), key=int, default=None)

    async def url(self, event: Event, turn: StoredTurn) -> str | None:
        if not turn.community or turn.where.platform != event.platform.name:
            return None
        message = await self.message(turn)
        return message and event.platform.link(turn.where, message)

    async def markdown(self, event: Event, turn: StoredTurn) -> str:
        """An "Open" link, or nothing where the platform has none."""
        url = await self.url(event, turn)
        return f"[{event.phrases('open')}]({url})" if url else ""
