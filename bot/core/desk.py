"""Takes each event from an adapter to its handler, if the sender may."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from weakref import WeakValueDictionary

from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.event import Event
from bot.core.handlers import asking, documents, operating
from bot.core.messages import Attention, Incoming
from bot.core.platform import DeliveryError, Platform

log = logging.getLogger(__name__)

_HANDLERS: dict[str, Callable[[Event], Awaitable[None]]] = {
    "ask": asking.ask,
    "new": asking.start_afresh,
    "help": asking.show_help,
    "setup": operating.setup,
    "sources": documents.list_sources,
    "reindex": documents.reindex,
}
_BUTTONS: dict[str, Callable[[Event, str], Awaitable[None]]] = {
    "pick": asking.pick_reading,
    "faq": asking.ask_suggested,
    "unsend": documents.remove_upload,
}


class Desk:
    def __init__(self, docent: Docent) -> None:
        self._docent = docent
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def receive(self, platform: Platform, incoming: Incoming) -> None:
        if incoming.sender.is_bot or incoming.attention is Attention.OVERHEARD:
            return
        event = Event(self._docent, platform, incoming)
        try:
            async with self._in_order(incoming):
                await self._dispatch(event)
        except DeliveryError as error:
            log.warning("Could not reply in %s: %s", incoming.place.key, error)
        except Exception:
            log.exception("Could not handle a message in %s", incoming.place.key)
            with suppress(DeliveryError):
                await event.notice("failed")

    async def suggest(self, platform: Platform, typing: Incoming) -> list[str]:
        allowed = await self._docent.access.serves(platform, typing)
        return asking.completions(Event(self._docent, platform, typing)) if allowed else []

    async def community_moved(self, platform: Platform, old: str, new: str) -> None:
        await self._docent.grants.move(f"{platform.name}:{old}", f"{platform.name}:{new}")

    def _in_order(self, message: Incoming) -> AbstractAsyncContextManager[object]:
        """One person's messages in a channel wait for each other, so that a follow-up sees the answer before it."""
        if message.command == "reindex":
            return nullcontext()
        return self._turns.setdefault((message.place.channel, message.sender.key), asyncio.Lock())

    async def _dispatch(self, event: Event) -> None:
        message, access = event.message, self._docent.access
        command = COMMANDS[message.command or "ask"]
        if command.name != "setup" and not await access.serves(event.platform, message):
            if message.attention is Attention.ADDRESSED:
                await event.notice("not_enabled")
        elif command.who == "operators" and not await access.is_operator(message.sender):
            await event.notice("operators_only")
        elif await documents.is_upload(event):
            await documents.add_uploads(event)
        elif message.button:
            kind, _, argument = message.button.partition(":")
            await (_BUTTONS[kind](event, argument) if kind in _BUTTONS else event.notice("expired"))
        else:
            await _HANDLERS[command.name](event)
