"""Takes each event from an adapter to its handler, if the sender may."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.core import listening
from bot.core.commands import COMMANDS, Who
from bot.core.docent import Docent
from bot.core.event import Event, Later
from bot.core.handlers import asking, documents, teaching
from bot.core.messages import Attention, Form, Incoming
from bot.core.platform import DeliveryError, Platform
from bot.core.routes import BUTTON_HANDLERS, COMMAND_HANDLERS
from rag.redaction import REDACTED, redact

log = logging.getLogger(__name__)

_ANYWHERE = ("setup", "forget")  # commands that work where the bot is not enabled
_FLOOD = 5  # times the rate limit
_ASKING_BUTTONS = ("pick:", "faq:")


class Desk:
    def __init__(self, docent: Docent) -> None:
        self._docent = docent
        self._bursts = listening.Bursts()
        self._seen: TTLCache[tuple[str, str], bool] = TTLCache(5000, ttl=3600)
        self._recent: TTLCache[str, Iterator[int]] = TTLCache(5000, ttl=60)
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def receive(self, platform: Platform, incoming: Incoming, safe: asyncio.Event | None = None) -> None:
        event = Event(self._docent, platform, _redacted(incoming), safe or asyncio.Event())
        try:
            if incoming.sender.is_bot or self._is_repeat_or_flood(incoming):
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

    async def community_left(self, platform: Platform, community: str) -> None:
        await self._docent.erasure.leave(f"{platform.name}:{community}")
        await self._docent.remembered.changed()
        await self._docent.evict(None)

    def _is_repeat_or_flood(self, message: Incoming) -> bool:
        """Far past the rate limit, even saying "busy" would only help to flood the chat."""
        if (key := (message.place.channel_key, message.id)) in self._seen:
            return True
        self._seen[key] = True
        if message.attention is Attention.OVERHEARD:
            return False
        return (
            next(self._recent.setdefault(message.sender.key, count()))
            >= _FLOOD * self._docent.settings.limits.per_person
        )

    async def _dispatch(self, event: Event) -> Later | None:
        """One person's messages in a channel are taken in order."""
        message = event.message
        if message.command not in _ANYWHERE and not await self._docent.access.serves(event.platform, message):
            if message.attention is Attention.ADDRESSED:
                await event.notice("not_enabled")
        elif message.button:
            return await self._press(event, message.button)
        elif message.command:
            if await _may(event, COMMANDS[message.command].who) and not await _is_paused(event):
                return await COMMAND_HANDLERS[message.command](event)
        elif await self._is_for_the_bot(event):
            if message.attention is Attention.OVERHEARD:
                return partial(self._overhear, event)
            return (
                partial(documents.add_uploads, event) if await documents.is_upload(event) else await asking.ask(event)
            )
        return None

    async def _press(self, event: Event, action: str) -> Later | None:
        kind, _, argument = action.partition(":")
        if kind not in BUTTON_HANDLERS:
            await event.notice("expired")
        elif await _may(event, BUTTON_HANDLERS[kind][0]) and not await _is_paused(event):
            return await BUTTON_HANDLERS[kind][1](event, argument)
        return None

    async def _is_for_the_bot(self, event: Event) -> bool:
        """For an ordinary message."""
        message, switches = event.message, self._docent.switches
        is_addressed = message.attention is Attention.ADDRESSED
        if not message.place.community:
            return is_addressed
        if await _is_paused(event):
            return False
        listens = message.attention is not Attention.OVERHEARD or await switches.get(message.place, "help") in (
            "on",
            "trial",
        )
        if await event.is_staff():
            answers_a_handoff = await teaching.offer_to_save(event)
            joins_in = listens and (answers_a_handoff or not is_addressed) and await listening.note_staff(event)
            if answers_a_handoff or joins_in:
                return False
        return is_addressed or (listens and not await switches.is_attended(message.place, message.sender.key))

    async def _overhear(self, event: Event) -> None:
        message = await self._bursts.join(event.message, self._docent.settings.support.burst_seconds)
        if message and REDACTED in message.text:
            await event.notice("secret")
        elif (
            message
            and listening.is_request(event := replace(event, message=message))
            and (later := await asking.ask(event, unasked=True))
        ):
            await later()


def _redacted(message: Incoming) -> Incoming:
    """Before anything is stored, sent to a model or shown to the staff."""
    quoted = message.quoted and replace(message.quoted, text=redact(message.quoted.text))
    return replace(message, text=redact(message.text), quoted=quoted, fields=tuple(map(redact, message.fields)))


async def _may(event: Event, who: Who) -> bool:
    """Tells the sender if not."""
    docent, message = event.docent, event.message
    if who == "members" or await docent.access.is_operator(message.sender):
        return True
    in_private = message.place.community is None and message.command in ("gaps", "stats")
    if who == "staff" and (
        await docent.staff.communities(message.sender.key) if in_private else await event.is_staff()
    ):
        return True
    await event.notice(f"{who}_only")
    return False


async def _is_paused(event: Event) -> bool:
    """Only questions are held back. A command or button needs a reply, so it is told why."""
    message = event.message
    asks = message.command == "ask" or (message.button or "").startswith(_ASKING_BUTTONS)
    if (not asks and (message.command or message.button)) or not await event.docent.switches.get(
        message.place, "paused"
    ):
        return False
    if asks:
        await event.notice("paused")
    return True
