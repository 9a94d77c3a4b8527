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
from rag import DocentError, Message, MessageStore, messages_saying, no_progress
from rag.settings import SourceSettings
from rag.text import escape

_operator_command = partial(command, role=Role.OPERATOR, private=True, in_community=True)
_LINK = re.compile(r"(https?://[^\s?]*?(?:/([1-8]?\d{1,18}))?)(?:\?\S*)?")  # It may end in a message's id.


@dataclass
class LearnCommands:
    chats: ChatSources
    indexing: Indexing
    place_settings: PlaceSettings

    @_operator_command("learn list")
    async def list_channels(self, event: Event) -> None:
        """List the channels that the bot learns from."""
        _source_for(event.place)
        found = (event.platform.place_named(each.channel or "", event.place) for each in self.chats.channels)
        names = ", ".join([await event.platform.place_name(place) for place in found if place])
        await event.say("learn_some" if names else "learn_none", places=names)

    @_operator_command("learn add")
    async def add_channel(self, event: Event, channel: Channel = None) -> Deferred:
        """Learn from a channel's announcements, pins and staff answers."""
        source = _source_for(room := (channel or event.place).room)
        if is_new := not self.chats.at(room):
            await self._set(room, "yes")
        return partial(self._read, event, room, source, is_new)

    @_operator_command("learn remove")
    async def remove_channel(self, event: Event, channel: Channel = None) -> Deferred:
        """Stop learning from a channel, and erase what was read there."""
        source = _source_for(room := (channel or event.place).room)
        if any(each.channel == source.channel for each in self.chats.configured):
            raise RefusedError("learn_configured")
        await self._set(room, "")
        return partial(self._erase, event, room, source)

    @_operator_command("learn drop")
    async def drop_message(self, event: Event, message: Annotated[str, "Its link, or some of its words"] = "") -> None:
        """Stop quoting a message, where the bot cannot see that it was deleted."""
        is_dropped = False
        for source in self.chats.settings.sources if _LINK.fullmatch(message) else self.chats.at(event.place):
            if source.platform:
                async with self.chats.store(source) as store:
                    meant = await self._meant(event, message, source, store)
                    is_dropped |= await store.delete(each.id for each in meant)
        if not is_dropped:
            raise RefusedError("learn_which")
        await event.say("learn_dropped")

    async def _meant(self, event: Event, given: str, source: SourceSettings, store: MessageStore) -> list[Message]:
        """The messages that a link, some words or a reply stand for."""
        if link := _LINK.fullmatch(given):
            stored = await store.get(int(link[2])) if link[2] else None
            return [stored] if stored and stored.url == link[1] else []
        if given:
            return await messages_saying(given, store, self.chats.believed(source))
        quoted, follower = event.message.quoted, self.chats.followers.get(event.place.platform)
        stored = await store.get(follower.stored_id(event.place, quoted.id)) if quoted and follower else None
        return [stored] if stored else []

    async def _read(self, event: Event, room: Place, source: SourceSettings, is_new: bool) -> None:
        name = await event.platform.place_name(room)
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

    async def _erase(self, event: Event, room: Place, source: SourceSettings) -> None:
        await self.chats.erase(source)
        await self.indexing.try_refresh([])
        await event.say("learn_removed", place=await event.platform.place_name(room))

    async def _set(self, room: Place, value: str) -> None:
        await self.place_settings.set(room.key, room.community_key or "", "source", value)
        await self.chats.sync()


def _source_for(room: Place) -> SourceSettings:
    if not (source := SourceSettings.of_channel(room.platform, room.channel)):
        raise RefusedError("learn_needs_export")
    return source
