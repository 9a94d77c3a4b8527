"""Keeps the channels that are sources fresh, from the gateway's events."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import discord

from bot.core.indexing.chats import ChatSources, may_be_private
from bot.core.messages import Place
from bot.discord.calls import optional
from bot.discord.events import PLATFORM
from bot.discord.history import mark_opener, thread_messages
from bot.discord.transcribing import ACCEPTS, Transcriber
from bot.discord.visibility import Channel, is_public, note_standing
from rag import Message, MessageStore
from rag.settings import SourceSettings

_Reacted = discord.RawReactionActionEvent | discord.RawReactionClearEmojiEvent | discord.RawReactionClearEvent


class Follower:
    """A `Following`. Its `on_` methods are named for discord.py's events. The watcher indexes what they store."""

    def __init__(self, client: discord.Client, chats: ChatSources) -> None:
        self._client = client
        self._chats = chats
        self._in_order: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)  # by server
        self._confirmed: set[int] = set()  # the messages that were seen to stand since events were last lost

    def listen(self) -> None:
        self._chats.followers[PLATFORM] = self
        for name in dir(self):
            if name.startswith("on_"):
                setattr(self._client, name, getattr(self, name))  # `Client.event` would not take an alias.

    async def on_ready(self) -> None:
        """Also after a connection that could not be resumed, whose events are lost."""
        self._confirmed.clear()
        self._chats.read_soon()

    async def recheck(self, store: MessageStore, messages: list[Message]) -> bool:
        return any([await self._confirm(each) for each in messages])

    def stored_id(self, place: Place, message_id: str) -> int:
        return int(message_id)

    async def _confirm(self, stored: Message) -> bool:
        """Takes up an edit or deletion whose event was lost, and says whether there was one."""
        if stored.id in self._confirmed or not stored.url:
            return False
        server, channel = map(int, stored.url.split("/")[-3:-1])
        try:
            message = await self._client.get_partial_messageable(channel, guild_id=server).fetch_message(stored.id)
        except discord.NotFound:
            await self._delete(server, channel, [stored.id])
            return True
        if is_edited := bool(message.edited_at and message.edited_at.timestamp() > stored.edited):
            await self.take(message)
        self._confirmed.add(stored.id)
        return is_edited

    async def take(self, message: discord.Message) -> None:
        """A new, edited or pinned message."""
        if not (message.guild and (sources := self._sources(message.guild))):
            return
        async with self._in_order[message.guild.id]:
            if message.edited_at:  # The old words go even if the new ones cannot be had.
                for source, _ in sources:
                    async with self._chats.store(source) as store:
                        if (stored := await store.get(message.id)) and message.edited_at.timestamp() > stored.edited:
                            await store.put([replace(stored, text="")])
            await self._keep(message.guild, message.channel.id, message)

    async def on_raw_reaction_add(self, event: _Reacted) -> None:
        guild = self._client.get_guild(event.guild_id or 0)
        is_tick = isinstance(event, discord.RawReactionClearEvent) or event.emoji.name == ACCEPTS
        if guild and is_tick and self._sources(guild):
            async with self._in_order[guild.id]:
                await self._keep(guild, event.channel_id, event.message_id)

    on_raw_reaction_remove = on_raw_reaction_clear_emoji = on_raw_reaction_clear = on_raw_reaction_add

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, event.message_ids)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        for source, channel in self._sources(self._client.get_guild(event.guild_id)):
            if channel.id == event.parent_id:
                async with self._in_order[event.guild_id], self._chats.store(source) as store:
                    await store.delete(await thread_messages(store, channel, event.thread_id))

    async def on_thread_update(self, _: discord.Thread, thread: discord.Thread) -> None:
        for source, channel in self._sources(thread.guild):
            if channel.id == thread.parent_id:
                async with self._in_order[thread.guild.id], self._chats.store(source) as store:
                    await mark_opener(store, thread)

    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        await self._review(channel.guild)

    async def on_guild_role_update(self, _: object, role: discord.Role) -> None:
        await self._review(role.guild)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        if any(source.discord_channel == channel.id for source in self._chats.channels):
            self._chats.read_soon()

    async def _review(self, guild: discord.Guild) -> None:
        """By the event alone, so that a channel that became private is closed even while REST is down."""
        for source, channel in (sources := self._sources(guild)):
            async with self._chats.store(source) as store:
                await note_standing(store, channel, guild.me)
        if sources:
            await self._chats.sync()

    async def _keep(self, guild: discord.Guild, channel_id: int, message: discord.Message | int) -> None:
        """Stores a message, if it is in a source or one of its public threads. An id is fetched first."""
        if not self._client.intents.message_content:
            return
        with optional("keep a message of a channel that is a source"):
            # An archived thread is not in the cache.
            where = guild.get_channel_or_thread(channel_id) or await self._client.fetch_channel(channel_id)
            thread = where if isinstance(where, discord.Thread) else None
            if not isinstance(where, discord.TextChannel | discord.Thread) or (thread and thread.is_private()):
                return
            for source, channel in self._sources(guild):
                is_here = channel.id == (thread.parent_id if thread else where.id)
                if is_here and (is_public(channel, guild.me) or may_be_private(source)):
                    whole = await where.fetch_message(message) if isinstance(message, int) else message
                    async with self._chats.store(source) as store:
                        await Transcriber.of(self._chats, source, channel, store, guild.me).keep([whole], thread)
                        if thread:
                            await mark_opener(store, thread)

    async def _delete(self, server: int | None, channel_id: int, ids: Collection[int]) -> None:
        for source, channel in self._sources(self._client.get_guild(server or 0)):
            where = channel.guild.get_channel_or_thread(channel_id)  # An archived thread may be any channel's.
            if not where or channel.id in (where.id, getattr(where, "parent_id", None)):
                async with self._in_order[channel.guild.id], self._chats.store(source) as store:
                    await store.delete(ids)

    def _sources(self, guild: discord.Guild | None) -> list[tuple[SourceSettings, Channel]]:
        found = ((each, guild and guild.get_channel(each.discord_channel or 0)) for each in self._chats.channels)
        return [(source, channel) for source, channel in found if isinstance(channel, Channel)]
