"""One incoming message, and the ways to reply to it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from bot.core.messages import Address, Button, Incoming, Person, Place, Quoted, Reply
from bot.core.platform import DeliveryError, Platform
from rag import File, Phrases
from rag.text import redact

log = logging.getLogger(__name__)

Deferred = Callable[[], Awaitable[None]]  # the slow part of handling, which need not hold up the sender's next message

_SHORT = 1000  # characters, which take less time to redact than to hand to a thread


class RefusedError(Exception):
    """Ends the handling of an event. The sender alone is told why, with this phrase."""

    def __init__(self, phrase: str, /, **values: object) -> None:
        self.phrase = phrase
        self.values = values


@dataclass
class SecretWarning:
    """Whether the sender has yet to hear that a secret was taken out. An event's copies share it."""

    is_owed: bool = False
    is_in_quoted: bool = False


@dataclass(frozen=True)
class Event:
    platform: Platform
    message: Incoming
    phrases: Phrases
    collections: frozenset[str]  # those that may be read where the message was written
    persisted: asyncio.Event = field(default_factory=asyncio.Event)  # set once the platform may count it as delivered
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # set once the sender's next message may be handled
    warning: SecretWarning = field(default_factory=SecretWarning)
    private: bool = False  # whether every reply is for the sender alone

    @property
    def place(self) -> Place:
        return self.message.place

    @property
    def sender(self) -> Person:
        return self.message.sender

    @property
    def community(self) -> str:
        """The key of the server or group. Empty in a private chat."""
        return self.place.community_key or ""

    async def redacted(self) -> "Event":
        """A copy that is safe to store, to send to a model and to show. A secret earns the sender a warning."""
        message, quoted = self.message, self.message.quoted
        size = sum(map(len, (*_written(message), quoted.text if quoted else "")))
        return self._redacted() if size < _SHORT else await asyncio.to_thread(self._redacted)

    def _redacted(self) -> "Event":
        message, quoted = self.message, self.message.quoted
        (text, *rest), found = zip(*map(redact_and_tell, _written(message)), strict=True)
        self.warning.is_owed |= any(found)
        if quoted:
            quoted_text, self.warning.is_in_quoted = redact_and_tell(quoted.text)
            quoted = replace(quoted, text=quoted_text)
        fields, values = tuple(rest[: len(message.fields)]), rest[len(message.fields) :]
        arguments = message.arguments and dict(zip(message.arguments, values, strict=True))
        return replace(self, message=replace(message, text=text, fields=fields, arguments=arguments, quoted=quoted))

    def adopt_quoted(self) -> Quoted | None:
        """Takes the quoted message as the sender's own words, so that a secret in it earns the warning too."""
        self.warning.is_owed |= self.warning.is_in_quoted
        return self.message.quoted

    def release(self) -> None:
        """Lets the platform count the message as delivered, and the sender's next one be handled."""
        self.persisted.set()
        self.settled.set()

    async def reply(self, text: str, buttons: tuple[Button, ...] = (), *, private: bool = False) -> None:
        """Replies where the message was written."""
        self.release()  # The chat may be waiting out a flood limit.
        reply = Reply(self.with_warning(text), buttons, private=private or self.private)
        await self.platform.show(self.message.address, reply)

    async def say(self, phrase: str, /, **values: object) -> None:
        """Replies with a fixed phrase."""
        await self.reply(self.phrases(phrase, **values))

    async def notice(self, phrase: str, /, **values: object) -> None:
        """Replies with a fixed phrase that concerns the sender alone."""
        await self.reply(self.phrases(phrase, **values), private=True)

    async def reply_privately(self, text: str, buttons: tuple[Button, ...] = (), files: tuple[File, ...] = ()) -> None:
        """Shows what nobody else may see, in a private chat if the platform has no private replies in groups."""
        self.settled.set()
        address = None
        try:
            address = self.platform.private_address(self.message)
            await self.platform.show(address, Reply(self.with_warning(text), buttons, files, private=True))
        except DeliveryError:
            if address == self.message.address:
                raise
            await self.say("private_only")

    async def apologise(self, phrase: str) -> None:
        """Gives a notice after something has failed. Never raises."""
        try:
            await self.notice(phrase)
        except Exception as error:
            log.warning("Could not reply in %s: %s", self.place.key, error)

    def with_warning(self, text: str) -> str:
        """Puts the warning about a secret before `text` if it is still owed, and counts it as given."""
        is_owed, self.warning.is_owed = self.warning.is_owed, False
        phrase = self.phrases("secret")
        return f"{phrase}\n\n{text}" if is_owed and phrase not in text else text

    async def warn(self) -> None:
        """Gives that warning by itself, if no reply has carried it."""
        if self.warning.is_owed:
            address = replace(self.message.address, key=f"{self.message.address.key}:secret")
            await replace(self, message=replace(self.message, address=address)).notice("secret")

    def elsewhere(self, place: Place, purpose: str) -> Address:
        """The address of a further message, such as a notice to the staff."""
        return Address(place, f"{self.message.address.key}:{purpose}")


def redact_and_tell(text: str) -> tuple[str, bool]:
    """The text redacted, and whether it held a secret. Half of a surrogate pair, which nothing can store, goes too."""
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return (clean := redact(whole)), clean != whole


def _written(message: Incoming) -> tuple[str, ...]:
    return message.text, *message.fields, *(message.arguments or {}).values()
