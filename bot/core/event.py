"""One incoming message, with everything that handling it needs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.messages import Address, Button, Incoming, Place, Reply
from bot.core.platform import DeliveryError, Platform
from rag import File

log = logging.getLogger(__name__)

Later = Callable[[], Awaitable[None]]  # the slow part of handling, which need not hold up the sender's next message


@dataclass
class SecretWarning:
    """Whether the sender has yet to hear that a secret was taken out. An event's copies share it."""

    is_owed: bool = False


@dataclass(frozen=True)
class Event:
    docent: Docent
    platform: Platform
    message: Incoming
    safe: asyncio.Event = field(default_factory=asyncio.Event)  # set once the platform may count it as delivered
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # set once the sender's next message may be handled
    warning: SecretWarning = field(default_factory=SecretWarning)

    @property
    def collections(self) -> frozenset[str]:
        """Those that may be read where the message was written."""
        return self.docent.settings.access.collections(self.message.place)

    async def reply(self, text: str, buttons: tuple[Button, ...] = (), *, private: bool = False) -> None:
        """On the spot. Nothing waits for it, since the chat may be waiting out a flood limit."""
        self.safe.set()
        self.settled.set()
        command = COMMANDS.get(self.message.command or "")
        private = private or bool(command and command.private)
        await self.platform.show(self.message.address, Reply(self.with_warning(text), buttons, private=private))

    def with_warning(self, text: str) -> str:
        """`text`, after the warning about a secret if that is still owed."""
        is_owed, self.warning.is_owed = self.warning.is_owed, False
        phrase = self.docent.phrases("secret")
        return f"{phrase}\n\n{text}" if is_owed and phrase not in text else text

    async def warn(self) -> None:
        """Gives that warning by itself, if no reply has carried it."""
        if self.warning.is_owed:
            address = replace(self.message.address, key=f"{self.message.address.key}:secret")
            await replace(self, message=replace(self.message, address=address)).notice("secret")

    async def apologise(self, phrase: str) -> None:
        """A notice after something has failed. Never raises."""
        try:
            await self.notice(phrase)
        except Exception as error:
            log.warning("Could not reply in %s: %s", self.message.place.key, error)

    async def notice(self, phrase: str, **values: object) -> None:
        """A fixed phrase that concerns the sender alone."""
        await self.reply(self.docent.phrases(phrase, **values), private=True)

    async def confide(self, text: str, buttons: tuple[Button, ...] = (), files: tuple[File, ...] = ()) -> None:
        """What nobody else may see, even on a platform with no private replies in groups."""
        self.settled.set()
        address = None
        try:
            address = self.platform.private_address(self.message)
            await self.platform.show(address, Reply(self.with_warning(text), buttons, files, private=True))
        except DeliveryError:
            if address == self.message.address:
                raise
            await self.reply("I can only show that privately. Open a chat with me, press Start, then try again here.")

    def elsewhere(self, place: Place, purpose: str) -> Address:
        """For a further message, such as a notice to the staff."""
        return Address(place, f"{self.message.address.key}:{purpose}")

    async def is_staff(self) -> bool:
        return await self.docent.access.is_staff(self.message.sender, self.message.place)
