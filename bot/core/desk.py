"""Takes each event from an adapter to its handler, if the sender may."""

import asyncio
import logging
from functools import partial
from weakref import WeakValueDictionary

from bot.core import listening
from bot.core.access import MembershipUnknownError
from bot.core.commands import COMMANDS
from bot.core.docent import Docent
from bot.core.event import Event, Later
from bot.core.gates import Floodgate, is_paused, may
from bot.core.handlers import asking, teaching, uploading
from bot.core.messages import Attention, Form, Incoming, Place
from bot.core.platform import DeliveryError, Platform
from bot.core.redacting import redacted
from bot.core.routes import BUTTON_HANDLERS, COMMAND_HANDLERS

log = logging.getLogger(__name__)

_ANYWHERE = ("setup", "forget")  # commands that work where the bot is not enabled


class Desk:
    def __init__(self, docent: Docent) -> None:
        self._docent = docent
        self._bursts = listening.Bursts()
        self._gate = Floodgate()
        self._latest: WeakValueDictionary[tuple[str, str], asyncio.Event] = WeakValueDictionary()

    async def receive(self, platform: Platform, incoming: Incoming, safe: asyncio.Event | None = None) -> None:
        event = Event(self._docent, platform, incoming, safe or asyncio.Event())
        try:
            if incoming.sender.is_bot or self._gate.is_repeat(event) or await self._gate.is_flood(event):
                return
            if incoming.command not in (None, "ask"):
                event.safe.set()
            await self._wait_for_earlier(event)
            later = await self._dispatch(await redacted(event))
            event.safe.set()
            event.settled.set()
            if later:
                await later()
            await event.warn()
        except DeliveryError as error:
            log.warning("Could not reply in %s: %s", incoming.place.key, error)
        except MembershipUnknownError as error:
            log.warning("Could not check who is asking in %s: %s", incoming.place.key, error)
            await event.apologise("try_again")
        except Exception:
            log.exception("Could not handle a message in %s", incoming.place.key)
            if incoming.attention is not Attention.OVERHEARD:
                await event.apologise("failed")
        finally:
            event.safe.set()
            event.settled.set()

    async def suggest(self, platform: Platform, typing: Incoming) -> list[str]:
        allowed = await self._surely_serves(platform, typing)
        return asking.completions(Event(self._docent, platform, typing)) if allowed else []

    async def form(self, platform: Platform, command: Incoming) -> Form | None:
        event = Event(self._docent, platform, command)
        allowed = await self._surely_serves(platform, command) and await event.is_staff()
        return await teaching.form(event) if allowed else None

    async def community_moved(self, platform: Platform, old: str, new: str) -> None:
        await self._docent.grants.move(f"{platform.name}:{old}", f"{platform.name}:{new}")
        await self._docent.switches.move_staff_chats(Place(platform.name, old, old), Place(platform.name, new, new))

    async def community_left(self, platform: Platform, community: str) -> None:
        await self._docent.departures.note(f"{platform.name}:{community}")

    async def community_joined(self, platform: Platform, community: str) -> None:
        await self._docent.departures.cancel(f"{platform.name}:{community}")

    async def communities(self, platform: Platform) -> list[str]:
        return await self._docent.departures.communities(platform.name)

    async def _surely_serves(self, platform: Platform, message: Incoming) -> bool:
        try:
            return await self._docent.access.serves(platform, message)
        except MembershipUnknownError:
            return False

    async def _wait_for_earlier(self, event: Event) -> None:
        """One person's messages in a channel are taken in order."""
        key = event.message.place.channel, event.message.sender.key
        earlier, self._latest[key] = self._latest.get(key), event.settled
        if earlier:
            await earlier.wait()

    async def _dispatch(self, event: Event) -> Later | None:
        message = event.message
        if message.command not in _ANYWHERE and not await self._docent.access.serves(event.platform, message):
            if message.attention is Attention.ADDRESSED:
                await event.notice("not_enabled")
            event.warning.is_owed = False  # The bot does not listen here.
        elif message.button:
            return await self._press(event, message.button)
        elif message.command:
            if await may(event, COMMANDS[message.command].who) and not await is_paused(event):
                return await COMMAND_HANDLERS[message.command](event)
        elif await listening.is_for_the_bot(event):
            if message.attention is Attention.OVERHEARD:
                return partial(listening.overhear, event, self._bursts)
            return await (uploading.offer if await uploading.is_upload(event) else asking.ask)(event)
        elif message.attention is not Attention.ADDRESSED:
            event.warning.is_owed = False  # People are talking to each other.
        return None

    async def _press(self, event: Event, action: str) -> Later | None:
        kind, _, argument = action.partition(":")
        if kind not in BUTTON_HANDLERS:
            await event.notice("expired")
        elif await may(event, BUTTON_HANDLERS[kind][0]) and not await is_paused(event):
            return await BUTTON_HANDLERS[kind][1](event, argument)
        return None
