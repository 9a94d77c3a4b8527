"""Takes each event from an adapter to its handler, if the sender may use it."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.core.access import Access, MembershipUnknownError
from bot.core.answering.listening import Listener
from bot.core.commands import COMMANDS, GROUPS, PRESSES
from bot.core.commands.places import PlaceCommands
from bot.core.commands.registry import Command, Handler, UsageError
from bot.core.commands.uploads import UploadCommands
from bot.core.event import Deferred, Event, RefusedError
from bot.core.messages import Attention, Form, Incoming, Place, Role
from bot.core.platform import DeliveryError, Platform
from bot.core.settings import Settings
from bot.core.state.access import Grants
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.rate_limits import RateLimits
from bot.core.state.retention import Departures
from bot.core.state.turns import Turns
from bot.core.support.handoffs import Handoffs
from bot.core.support.solutions import Solutions
from rag import KnowledgeBase

log = logging.getLogger(__name__)

_FLOOD = 5  # times the rate limit


@dataclass
class Dispatcher:
    owners: Mapping[Handler, object]  # the object that each handler is a method of
    settings: Settings
    knowledge: KnowledgeBase
    access: Access
    grants: Grants
    departures: Departures
    place_settings: PlaceSettings
    rate_limits: RateLimits
    listener: Listener
    turns: Turns
    handoffs: Handoffs
    solutions: Solutions
    places: PlaceCommands
    uploading: UploadCommands
    _seen: TTLCache[tuple[str, str], bool] = field(init=False, default_factory=lambda: TTLCache(5000, ttl=3600))
    _latest: WeakValueDictionary[tuple[str, str], asyncio.Event] = field(
        init=False, default_factory=WeakValueDictionary
    )

    async def receive(self, platform: Platform, incoming: Incoming, persisted: asyncio.Event | None = None) -> None:
        event = replace(self._event(platform, incoming), persisted=persisted or asyncio.Event())
        try:
            if await self._admit(event):
                await self._handle(event)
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
            event.release()

    async def _admit(self, event: Event) -> bool:
        """Counts the message. False for a bot's, for one that was delivered before, and for a flood."""
        message = event.message
        key = event.place.channel_key, f"{message.id} {message.revision}"
        if event.sender.is_bot or key in self._seen:
            return False
        self._seen[key] = True
        flood = {f"flood {event.sender.key}": _FLOOD * self.settings.limits.per_person}
        if message.attention is Attention.OVERHEARD or self.rate_limits.take_here(":".join(key), flood):
            return True
        if await self.access.is_operator(event.sender):
            return True
        if message.address.token:  # It shows as waiting until it is answered. Any other notice would add to the flood.
            await event.notice("too_many", limit=self.settings.limits.per_person)
        return False

    async def _handle(self, event: Event) -> None:
        try:
            deferred = await self._dispatch(event)
            event.release()
            if deferred:
                await deferred()
        except RefusedError as refusal:
            await (await self._in_pressers_language(event)).notice(refusal.phrase, **refusal.values)
        await event.warn()

    async def _dispatch(self, event: Event) -> Deferred | None:
        command = _command(event.message)[0] if event.message.command else None
        if command and not command.asks:
            event.persisted.set()
        await self._wait_for_earlier(event)
        event = await event.redacted()
        handler = command or PRESSES.get((event.message.button or "").partition(":")[0])
        is_reply = event.message.quoted and not (handler or event.message.button or event.message.is_edit)
        if is_reply and not await self.listener.needs_safety_reply(event) and await self.handoffs.carry(event):
            await self.solutions.reopen_after_setback(event)
            return None
        if not (handler and handler.anywhere) and not await self.access.serves(event.platform, event.message):
            if event.message.attention is Attention.ADDRESSED:
                await event.notice("not_enabled")
            event.warning.is_owed = False  # The bot does not listen here.
            return None
        if (not handler or handler.asks) and not await self.place_settings.is_allowed(event.place):
            if event.message.attention is Attention.ADDRESSED:
                await event.notice("ask_elsewhere", places=await self.places.channel_names(event))
            event.warning.is_owed = False
            return None
        if event.message.button:
            return await self._on_press(event, event.message.button)
        return await (self._on_command if command else self._on_message)(event)

    async def _wait_for_earlier(self, event: Event) -> None:
        """Takes one person's messages in a channel in order."""
        key = event.place.channel, event.sender.key
        earlier, self._latest[key] = self._latest.get(key), event.settled
        if earlier:
            await earlier.wait()

    async def _on_message(self, event: Event) -> Deferred | None:
        if not await self.uploading.is_upload(event):
            return await self.listener.hear(event)
        if not (event.message.is_edit or await self._is_paused(event)):
            await self.uploading.offer(event)
        return None

    async def _on_command(self, event: Event) -> Deferred | None:
        command, line = _command(event.message)
        event = replace(event, private=command.private)
        await self._require_allowed(event, command)
        try:
            arguments = command.arguments(line, event)
        except UsageError:
            forms = "".join(f"\n- `{each.usage}`" for each in GROUPS[command.name.split()[0]].commands)
            await event.reply(event.phrases("usage") + forms, private=True)
            return None
        return await command.method(self.owners[command], event, **arguments)

    async def _on_press(self, event: Event, packed: str) -> Deferred | None:
        action, *values = packed.split(":")
        if not (press := PRESSES.get(action)) or not press.accepts(values):
            raise RefusedError("expired")
        await self._require_allowed(event, press)
        return await press.method(self.owners[press], await self._in_pressers_language(event), *values)

    async def _in_pressers_language(self, event: Event) -> Event:
        """Whoever presses a button about a question of their own is answered in the language that they asked in."""
        _, *values = (event.message.button or "").split(":")
        turn = await self.turns.get(values[0]) if values else None
        if turn and turn.person == event.sender.key:
            return replace(event, phrases=await self.handoffs.askers_phrases(turn))
        return event

    async def _require_allowed(self, event: Event, handler: Handler) -> None:
        """Raises RefusedError if the sender may not use a handler here."""
        if handler.role > Role.MEMBER:
            role = await self.access.role(event.sender, event.place, staff_anywhere=handler.staff_anywhere)
            if role < handler.role:
                raise RefusedError("staff_only" if handler.role is Role.STAFF else "operators_only")
        if handler.in_community and not event.community:
            raise RefusedError("community_only")
        if handler.asks and await self._is_paused(event) and not await self.listener.needs_safety_reply(event):
            raise RefusedError("paused")

    async def _is_paused(self, event: Event) -> bool:
        return bool(await self.place_settings.get(event.place, "paused"))

    async def _may_use(self, event: Event, command: Handler) -> bool:
        try:
            await self._require_allowed(event, replace(command, asks=False))
            return await self.access.serves(event.platform, event.message)
        except (RefusedError, MembershipUnknownError):
            return False

    def _event(self, platform: Platform, incoming: Incoming) -> Event:
        return Event(platform, incoming, self.knowledge.phrases, self.settings.access.collections(incoming.place))

    def phrase(self, name: str, /, **values: object) -> str:
        return self.knowledge.phrases(name, **values)

    async def role(self, platform: Platform, incoming: Incoming) -> Role:
        return await self.access.role(incoming.sender, incoming.place, staff_anywhere=True)

    async def suggest(self, platform: Platform, typing: Incoming) -> list[str]:
        event, (command, line) = self._event(platform, typing), _command(typing)
        for option in command.options:
            typed = line if typing.arguments is None else typing.arguments.get(option.name)
            if option.complete and typed is not None and await self._may_use(event, command):
                return await option.complete(self.owners[command], event, typed)
        return []

    async def form(self, platform: Platform, command: Incoming) -> Form | None:
        event, (action, *values) = self._event(platform, command), (command.button or "").split(":")
        found = PRESSES[action] if command.button else _command(command)[0]
        with suppress(RefusedError):  # The handler will refuse too, and say why.
            if found.form and await self._may_use(event, found):
                return await found.form(self.owners[found], event, *values)
        return None

    async def community_moved(self, platform: Platform, old: str, new: str) -> None:
        await self.grants.move(f"{platform.name}:{old}", f"{platform.name}:{new}")
        await self.place_settings.move_staff_chats(Place(platform.name, old, old), Place(platform.name, new, new))

    async def community_left(self, platform: Platform, community: str) -> None:
        await self.departures.note(f"{platform.name}:{community}")

    async def community_joined(self, platform: Platform, community: str) -> None:
        await self.departures.cancel(f"{platform.name}:{community}")

    async def communities(self, platform: Platform) -> list[str]:
        return await self.departures.communities(platform.name)


def _command(message: Incoming) -> tuple[Command, str]:
    """The command that a message names, and the text after its name."""
    name = message.command or ""
    return (COMMANDS[name], message.text.strip()) if name in COMMANDS else GROUPS[name].find(message.text)
