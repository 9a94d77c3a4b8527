"""One incoming message, with everything that handling it needs."""

from dataclasses import dataclass, replace

from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.messages import Address, Button, Incoming, Place, Reply
from bot.core.platform import DeliveryError, Platform
from rag.types import File


@dataclass(frozen=True)
class Event:
    docent: Docent
    platform: Platform
    message: Incoming

    @property
    def collections(self) -> frozenset[str]:
        """Those that may be read where the message was written."""
        return self.docent.settings.access.collections(self.message.place)

    async def reply(self, text: str, buttons: tuple[Button, ...] = (), *, private: bool = False) -> None:
        """On the spot."""
        command = COMMANDS.get(self.message.command or "")
        await self.platform.show(
            self.message.address, Reply(text, buttons, private=private or bool(command and command.private))
        )

    def saying(self, text: str) -> "Event":
        """As if the sender had written `text`."""
        return replace(self, message=replace(self.message, text=text))

    async def notice(self, phrase: str, **values: object) -> None:
        """A fixed phrase that concerns the sender alone."""
        await self.reply(self.docent.phrases(phrase, **values), private=True)

    async def confide(self, text: str, buttons: tuple[Button, ...] = (), files: tuple[File, ...] = ()) -> None:
        """What nobody else may see, even on a platform with no private replies in groups."""
        address = self.platform.private_address(self.message)
        try:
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
