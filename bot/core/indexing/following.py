"""What an adapter offers for the chats that are sources."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from bot.core.messages import Place
from rag import Message, MessageStore, Progress
from rag.settings import SourceSettings

# Reads channels into their stores. With the flag set, it may read again all that it has read before.
ChannelReader = Callable[[list[SourceSettings], Progress, bool], Awaitable[None]]


class Following(Protocol):
    """There is one for each platform that is being served."""

    async def recheck(self, store: MessageStore, messages: list[Message]) -> bool:
        """Takes up edits and deletions of these that no event told of, and says whether there were any."""

    def stored_id(self, place: Place, message_id: str) -> int:
        """The id under which a message that arrived there is stored."""
