"""One incoming message, with everything that handling it needs."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.messages import Address, Button, Incoming, Place, Reply
from bot.core.platform import DeliveryError, Platform
from rag.types import File

Later = Callable[[], Awaitable[None]]  # the slow part of handling, which need not hold up the sender's next message


@dataclass(frozen=True)
class Event:
    docent: Docent
    platform: Platform
    message: Incoming
    safe: asyncio.Event = field(default_factory=asyncio.Event)  # set once the platform may count it as delivered

    @property
    def collections(self) -> frozenset[str]:
        """Those that may be read where the message was written."""
        return self.docent.settings.access.collections(self.message.place)

    async def reply(self, text: str, buttons: tuple[Button, ...] = (), *, private: bool = False) -> None:
        """On the spot."""
        self.safe.set()
        command = COMMANDS.get(self.message.command or "")
        await self.platform.show(
            self.message.address, Reply(text, buttons, private=private or bool(command and command.private))
        )

    async def notice(self, phrase: str, **values: object) -> None:
        """A fixed phrase that concerns the sender alone."""
        await self.reply(self.docent.phrases(phrase, **values), private=True)

    async def confide(self, text: str, buttons: tuple[Button, ...] = (), files: tuple[File, ...] = ()) -> None:
        """What nobody else may see, even on a platform with no private replies in groups."""
        address = None
        try:
            address = self.platform.private_address(self.message)
            await self.platform.show(address, Reply(text, buttons, files, private=True))
        except DeliveryError:
            if address == self.message.address:
                raise
            await self.reply("I can only show that privately. Open a chat with me, press Start, then try again here.")

    def elsewhere(self, place: Place, purpose: str) -> Address:
        """For a further message, such as a notice to the staff."""
        return Address(place, f"{self.message.address.key}:{purpose}")

    async def is_staff(self) -> bool:
        return await self.docent.access.is_staff(self.message.sender, self.message.place)
