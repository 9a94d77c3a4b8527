"""Takes each event from an adapter to its handler, if the sender may."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from bot.core import listening
from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.event import Event, Later
from bot.core.gates import Floodgate, is_paused, may
from bot.core.handlers import asking, documents, teaching
from bot.core.messages import Attention, Form, Incoming, Place
from bot.core.platform import DeliveryError, Platform
from bot.core.routes import BUTTON_HANDLERS, COMMAND_HANDLERS
from rag.redaction import redact

log = logging.getLogger(__name__)

_ANYWHERE = ("setup", "forget")  # commands that work where the bot is not enabled


class Desk:
    def __init__(self, docent: Docent) -> None:
        self._docent = docent
        self._bursts = listening.Bursts()
        self._gate = Floodgate()
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def receive(self, platform: Platform, incoming: Incoming, safe: asyncio.Event | None = None) -> None:
        event = Event(self._docent, platform, _redacted(incoming), safe or asyncio.Event())
        try:
            if incoming.sender.is_bot or self._gate.is_repeat(event) or await self._gate.is_flood(event):
                return
            if incoming.command not in (None, "ask"):
                event.safe.set()
            async with self._turns.setdefault((incoming.place.channel, incoming.sender.key), asyncio.Lock()):
                later = await self._dispatch(event)
            event.safe.set()
            if later:
                await later()
        except DeliveryError as error:
            log.warning("Could not reply in %s: %s", incoming.place.key, error)
        except Exception:
            log.exception("Could not handle a message in %s", incoming.place.key)
            if incoming.attention is not Attention.OVERHEARD:
                with suppress(DeliveryError):
                    await event.notice("failed")
        finally:
            event.safe.set()

    async def suggest(self, platform: Platform, typing: Incoming) -> list[str]:
        allowed = await self._docent.access.serves(platform, typing)
        return asking.completions(Event(self._docent, platform, typing)) if allowed else []

    async def form(self, platform: Platform, command: Incoming) -> Form | None:
        event = Event(self._docent, platform, command)
        allowed = await self._docent.access.serves(platform, command) and await event.is_staff()
        return await teaching.form(event) if allowed else None

    async def community_moved(self, platform: Platform, old: str, new: str) -> None:
        await self._docent.grants.move(f"{platform.name}:{old}", f"{platform.name}:{new}")
        await self._docent.switches.move_staff_chats(Place(platform.name, old, old), Place(platform.name, new, new))

    async def community_left(self, platform: Platform, community: str) -> None:
        await self._docent.erasure.leave(f"{platform.name}:{community}")
        await self._docent.remembered.changed()
        await self._docent.evict(None)

    async def _dispatch(self, event: Event) -> Later | None:
        """One person's messages in a channel are taken in order."""
        message = event.message
        if message.command not in _ANYWHERE and not await self._docent.access.serves(event.platform, message):
            if message.attention is Attention.ADDRESSED:
                await event.notice("not_enabled")
        elif message.button:
            return await self._press(event, message.button)
        elif message.command:
            if await may(event, COMMANDS[message.command].who) and not await is_paused(event):
                return await COMMAND_HANDLERS[message.command](event)
        elif await listening.is_for_the_bot(event):
            if message.attention is Attention.OVERHEARD:
                return partial(listening.overhear, event, self._bursts)
            return (
                partial(documents.add_uploads, event) if await documents.is_upload(event) else await asking.ask(event)
            )
        return None

    async def _press(self, event: Event, action: str) -> Later | None:
        kind, _, argument = action.partition(":")
        if kind not in BUTTON_HANDLERS:
            await event.notice("expired")
        elif await may(event, BUTTON_HANDLERS[kind][0]) and not await is_paused(event):
            return await BUTTON_HANDLERS[kind][1](event, argument)
        return None


def _redacted(message: Incoming) -> Incoming:
    """Before anything is stored, sent to a model or shown to the staff."""
    quoted = message.quoted and replace(message.quoted, text=redact(message.quoted.text))
    return replace(message, text=redact(message.text), quoted=quoted, fields=tuple(map(redact, message.fields)))
