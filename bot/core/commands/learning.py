"""The chats that the bot learns from: /learn."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from bot.core.commands.documents import shown_cause
from bot.core.commands.places import Channel
from bot.core.commands.registry import command
from bot.core.event import Deferred, Event, RefusedError
from bot.core.indexing.chats import ChatSources
from bot.core.indexing.runner import Indexing
from bot.core.messages import Place, Role
from bot.core.state.place_settings import PlaceSettings
from rag import DocentError, no_progress
from rag.settings import SourceSettings
from rag.text import escape

_operator_command = partial(command, role=Role.OPERATOR, private=True, in_community=True)
_TELEGRAM_LINK = re.compile(r"(https://t\.me/(?:c/\d+|\w+)/)(?:\d+/)?(\d{1,12})(?:\?\S*)?")


@dataclass
class LearnCommands:
    chats: ChatSources
    indexing: Indexing
    place_settings: PlaceSettings

    @_operator_command("learn list")
    async def list_channels(self, event: Event) -> None:
        """List the channels that the bot learns from."""
        _require_discord(event)
        found = (event.platform.place_named(str(each.discord_channel), event.place) for each in self.chats.channels)
        names = ", ".join([await event.platform.place_name(place) for place in found if place])
        await event.say("learn_some" if names else "learn_none", places=names)

    @_operator_command("learn add")
    async def add_channel(self, event: Event, channel: Channel = None) -> Deferred:
        """Learn from a channel's announcements, pins and staff answers."""
        _require_discord(event)
        room = (channel or event.place).room
        if is_new := not self.chats.at(room):
            await self._set(room, "yes")
        return partial(self._read, event, room, is_new)

    @_operator_command("learn remove")
    async def remove_channel(self, event: Event, channel: Channel = None) -> Deferred:
        """Stop learning from a channel, and erase what was read there."""
        _require_discord(event)
        room = (channel or event.place).room
        if any(str(source.discord_channel) == room.channel for source in self.chats.configured):
            raise RefusedError("learn_configured")
        await self._set(room, "")
        return partial(self._erase, event, room)

    @_operator_command("learn drop")
    async def drop_message(self, event: Event, link: Annotated[str, "The link that the bot cites it by"] = "") -> None:
        """On Telegram, stop quoting a message: bots are not told of deletions there."""
        named, quoted = _TELEGRAM_LINK.fullmatch(link), event.message.quoted
        number = int(named[2]) if named else int(quoted.id) if quoted and not link else 0
        if not named and not event.platform.link(event.place, str(number)):  # a basic group, whose ids are negated
            number = -number
        for source in self.chats.settings.sources:
            if source.telegram_export:
                async with self.chats.store(source) as store:
                    stored = await store.get(number)
                    url = (stored and stored.url) or ""
                    is_meant = url.startswith(named[1]) if named else source in self.chats.at(event.place)
                    if stored and is_meant and await store.delete([number]):
                        return await event.say("learn_dropped")
        raise RefusedError("learn_which")

    async def _read(self, event: Event, room: Place, is_new: bool) -> None:
        name, source = await event.platform.place_name(room), SourceSettings(discord_channel=int(room.channel))
        await event.say("learn_reading", place=name)
        try:
            report = await self.indexing.refresh(no_progress, [key := self.chats.key(source)])
            cause = report.sources.get(key, {}).get("")
        except DocentError as error:
            cause = shown_cause(event, error)
        async with self.chats.store(source) as store:
            is_refused = await store.note("closed")
        if is_new and is_refused:  # Any other failure is tried again.
            await self._set(room, "")
        text = event.phrases("learn_failed" if cause else "learn_added", place=name, cause=escape(cause or ""))
        await event.reply(text)

    async def _erase(self, event: Event, room: Place) -> None:
        await self.chats.erase(SourceSettings(discord_channel=int(room.channel)))
        await self.indexing.try_refresh([])
        await event.say("learn_removed", place=await event.platform.place_name(room))

    async def _set(self, room: Place, value: str) -> None:
        await self.place_settings.set(room.key, room.community_key or "", "source", value)
        await self.chats.sync()


def _require_discord(event: Event) -> None:
    if event.place.platform != "discord":
        raise RefusedError("learn_needs_export")
