"""The two sides of the seam between the core and a chat platform."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from bot.core.messages import Address, Attachment, Form, Incoming, Person, Place, Reply, Role


class DeliveryError(Exception):
    """The platform would not take a reply: the place is gone, a permission is missing, or retries ran out."""

    def __init__(self, message: str, *, is_temporary: bool = False) -> None:
        super().__init__(message)
        self.is_temporary = is_temporary  # an outage, so worth trying again later
        self.shown: list[str] | None = None  # from `show`: what the next attempt must be given, to repeat no part


class TooLargeError(DeliveryError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The file is over {limit:,} bytes.")


class Platform(Protocol):
    """What the core asks of an adapter."""

    name: str

    @property
    def is_ready(self) -> bool:
        """Whether it is logged in, and so can show replies."""

    @property
    def is_listening(self) -> bool:
        """Whether members' messages reach it at this moment."""

    async def run(self, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, then finish the answers under way. A bad token raises DocentError."""

    async def open_conversation(self, question: Incoming) -> Address:
        """Where the answer to a question belongs: in a new thread if the platform opens one, else on the spot."""

    def typing(self, address: Address) -> AbstractAsyncContextManager[object]:
        """Show the typing indicator during the block. Never fails, and never delays the block."""

    async def show(self, address: Address, reply: Reply, shown: Sequence[str] = ()) -> list[str]:
        """Make the chat show `reply`, and return the ids of the messages that hold it.

        `shown` are the ids from an earlier call: those messages are edited, more are sent as needed,
        and any left over are deleted. Waits out rate limits. Raises DeliveryError.
        """

    async def delete(self, place: Place, message_ids: Sequence[str]) -> None:
        """Removes messages of the bot's own. One that is already gone is no error. Raises DeliveryError."""

    def link(self, place: Place, message_id: str) -> str | None:
        """A URL that opens the message, if the platform has one."""

    def place_named(self, name: str, near: Place) -> Place | None:
        """The place that a command's channel option names, if it can be one."""

    async def place_name(self, place: Place) -> str:
        """What people call a channel or topic, as Markdown. Never fails: the last resort is its id."""

    async def member_name(self, key: str, near: Place) -> str | None:
        """The name of the person or role with that key, as plain text, if it can be found."""

    async def is_open_to(self, thread: Place, readers: Place) -> bool:
        """Whether the thread still exists, and everyone who can read `readers` can read it."""

    async def tag_as_solved(self, place: Place, is_solved: bool = True) -> None:
        """Gives a forum post its forum's tag for that, or takes it off, where the bot may. Never fails."""

    def private_address(self, command: Incoming) -> Address:
        """Where a private reply to a command reaches its sender alone: on the spot if possible, else a private chat."""

    async def tell(self, person: str, reply: Reply) -> None:
        """Sends a private message to the person with that key. Raises DeliveryError."""

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Raises TooLargeError if the file is over `limit` bytes, and another DeliveryError if it cannot be had."""

    def edit_interval(self, place: Place) -> float:
        """The seconds to leave between edits of one reply."""

    async def is_member(self, community: str, person: Person) -> bool:
        """Whether the person belongs to a server or group. An outage raises a temporary DeliveryError."""


class Receiver(Protocol):
    """What an adapter asks of the core."""

    async def receive(self, platform: Platform, incoming: Incoming, persisted: asyncio.Event | None = None) -> None:
        """Handle one event to its end, replies included. Never raises.

        `persisted` is set, within moments, once a crash can no longer lose a question in it.
        """

    def phrase(self, name: str, /, **values: object) -> str:
        """A fixed phrase, in the community's language."""

    async def role(self, platform: Platform, incoming: Incoming) -> Role:
        """The sender's highest role there. In a private chat, being staff anywhere counts."""

    async def suggest(self, platform: Platform, typing: Incoming) -> list[str]:
        """Completions for the one option in `typing.arguments`."""

    async def form(self, platform: Platform, command: Incoming) -> Form | None:
        """The form to open for a command or button that has one. With None, pass the event to `receive` as usual."""

    async def communities(self, platform: Platform) -> list[str]:
        """The ids of the servers or groups that anything is stored for."""

    async def community_joined(self, platform: Platform, community: str) -> None:
        """The bot is in a server or group. It may be told so any number of times."""

    async def community_left(self, platform: Platform, community: str) -> None:
        """The bot is no longer in a server or group. It may be told so again. An outage does not count."""

    async def community_moved(self, platform: Platform, old: str, new: str) -> None:
        """A group got a new id."""
