"""One incoming message, with everything that handling it needs."""

from dataclasses import dataclass, replace

from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.messages import Button, Incoming, Reply
from bot.core.platform import Platform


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

    async def notice(self, phrase: str) -> None:
        """A fixed phrase that concerns the sender alone."""
        await self.reply(self.docent.phrases(phrase), private=True)
