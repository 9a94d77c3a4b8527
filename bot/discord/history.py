"""Reads the history of the channels that are sources, over REST, going on from where the last reading ended."""

import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

import discord

from bot.core.indexing.chats import ChatSources, may_be_private
from bot.discord.calls import CALL_FAILED, describe
from bot.discord.connection import BAD_TOKEN, has_content_intent, new_client
from bot.discord.settings import DiscordSettings
from bot.discord.transcribing import Transcriber
from bot.discord.visibility import Channel, is_public, note_standing
from rag import DocentError, MessageStore, Progress
from rag.settings import SourceSettings
from rag.text import content_hash

_PAGE = 100  # messages or threads in one response
_OVERLAP = 80  # of a channel's last messages are read again each time, for edits that came while Docent was stopped
_ROUND_SECONDS = 7 * 86400  # Discord keeps no log of edits, so all is read again this often.
_NO_INTENT = (
    "the Message Content intent is off, so Discord hands over no text. Turn it on under Bot at "
    "https://discord.com/developers/applications, then restart Docent"
)
_NO_PERMISSION = "the bot may not read it. Allow it View Channel and Read Message History in the channel's permissions"
_NOT_FOUND = "Discord knows no such channel. Right-click the channel, choose Copy Channel ID, and correct the source"
_WRONG_KIND = "it is not a text, announcement or forum channel. For a thread or post, name the channel that it is in"


class GoneError(DocentError):
    """The channel was deleted, or never was."""


@dataclass
class Channels:
    """Looks channels up, with one look at each server."""

    client: discord.Client
    _members: dict[int, discord.Member] = field(default_factory=dict)

    async def find(self, id: int, last_server: str = "") -> tuple[Channel, discord.Member]:
        """The channel, and the bot as a member of its server. Raises DocentError."""
        try:
            found: object = await self.client.fetch_channel(id)
        except discord.NotFound as error:
            if not error.code:  # A proxy's page says nothing of the channel.
                raise
            raise GoneError(_NOT_FOUND) from None
        except discord.Forbidden:  # The server's list still shows whether others can read it.
            listed: Sequence[discord.abc.GuildChannel] = ()
            with suppress(*CALL_FAILED):
                listed = await (await self._me(int(last_server))).guild.fetch_channels() if last_server else ()
            if not (hidden := discord.utils.get(listed, id=id)):
                raise
            found = hidden
        if not isinstance(found, Channel):
            raise DocentError(_WRONG_KIND)
        me = await self._me(found.guild.id)
        found.guild = me.guild  # It came without the roles, which its permissions depend on.
        return found, me

    def check(self, channel: Channel, me: discord.Member) -> None:
        """Raises DocentError if Discord would hand over nothing, as it does without an error."""
        allowed = channel.permissions_for(me)
        if not (allowed.view_channel and allowed.read_message_history):
            raise DocentError(_NO_PERMISSION)
        if not has_content_intent(self.client):
            raise DocentError(_NO_INTENT)

    async def _me(self, server: int) -> discord.Member:
        if server not in self._members:
            assert self.client.user
            guild = await self.client.fetch_guild(server, with_counts=False)
            self._members[server] = await guild.fetch_member(self.client.user.id)
        return self._members[server]


def cause_of(error: Exception) -> str:
    if isinstance(error, discord.Forbidden):
        return _NO_PERMISSION
    if isinstance(error, DocentError):
        return str(error)
    return f"Discord did not answer ({describe(error)}). The next reading goes on from where this one stopped"


@asynccontextmanager
async def _logged_in(token: str, settings: DiscordSettings) -> AsyncIterator[Channels]:
    async with new_client(settings, read_content=True) as client:
        try:
            await client.login(token)
        except (discord.LoginFailure, ValueError):  # A line break in a header is a ValueError.
            raise DocentError(BAD_TOKEN.removesuffix(".")) from None
        yield Channels(client)


async def read_channels(
    token: str,
    settings: DiscordSettings,
    chats: ChatSources,
    sources: list[SourceSettings],
    progress: Progress,
    thorough: bool,
) -> None:
    """A `ChannelReader`, once it has the first three arguments."""
    problems: dict[SourceSettings, str] = {}
    try:
        async with _logged_in(token, settings) as channels:
            for source in sources:
                try:
                    await _read(channels, chats, source, progress, thorough)
                except (DocentError, *CALL_FAILED) as error:
                    problems[source] = cause_of(error)
    except (DocentError, *CALL_FAILED) as error:
        problems = dict.fromkeys(sources, cause_of(error))
    for source in sources:
        async with chats.store(source) as store:
            await store.set_note("problem", problems.get(source, ""))


async def _read(
    channels: Channels, chats: ChatSources, source: SourceSettings, progress: Progress, thorough: bool
) -> None:
    assert source.discord_channel
    async with chats.store(source) as store:
        try:
            channel, me = await channels.find(source.discord_channel, await store.note("chat"))
        except GoneError as error:
            if not await store.note("gone"):
                await store.clear()
                await store.set_note("gone", str(error))
            raise
        except discord.Forbidden:
            if await store.note("chat"):  # It may have become private, and nothing says that it has not.
                await store.set_note("private", "yes")
            raise
        await note_standing(store, channel, me)
        await chats.sync()
        if not (is_public(channel, me) or may_be_private(source)):
            return
        channels.check(channel, me)
        writer = Transcriber.of(chats, source, channel, store, me)
        round = await _round(store, writer.believed, thorough)
        writer.is_thorough = await store.note("finished") != round
        await _Reading(channel, store, writer, round, progress).run()
        await store.set_note("finished", round)


async def _round(store: MessageStore, believed: frozenset[str], may_begin: bool) -> str:
    """Names a pass over the whole channel. A new one begins when it is old, or the staff have changed."""
    staff, round = content_hash(*sorted(believed)), await store.note("round")
    began, _, earlier_staff = round.partition("/")
    if not round or (may_begin and (earlier_staff != staff or time.time() - float(began) > _ROUND_SECONDS)):
        await store.set_note("round", round := f"{time.time()}/{staff}")
    return round


@dataclass
class _Reading:
    """Each note of how far it got holds for one round."""

    channel: Channel
    store: MessageStore
    writer: Transcriber
    round: str
    progress: Progress
    _count: int = 0

    async def run(self) -> None:
        if isinstance(self.channel, discord.TextChannel):
            await self._read_open_channel(self.channel)
        await self._read_threads()
        self.progress(f"Reading #{self.channel.name}", self._count, self._count)

    async def _read_open_channel(self, channel: discord.TextChannel) -> None:
        pinned = {message.id: message for message in await self.writer.pins(channel, channel.id)}
        stored = [*await self.store.ids(0), *await self.store.threads()]
        after = int(await self._noted("after") or 0)
        await self._read_messages(channel, stored, after, lambda id: self._note("after", str(id)))
        await self.writer.keep(pinned.values())
        for id in set(map(int, (await self.store.note("pins")).split())) - set(pinned):
            if (message := await self.store.get(id)) and message.is_pinned:
                await self.store.put([replace(message, is_pinned=False, accepted=0)])
        await self.store.set_note("pins", " ".join(map(str, pinned)))

    async def _read_threads(self) -> None:
        """The archived ones come latest first, so a page of unchanged ones ends the search."""
        unlisted, unchanged = set(await self.store.threads()), 0
        was_whole = await self._noted("listed")
        await self._note("listed", "")
        for thread in await self.channel.guild.active_threads():
            if thread.parent_id == self.channel.id and not thread.is_private():
                unlisted.discard(thread.id)
                await self._read_thread(thread)
        async for thread in self.channel.archived_threads(limit=None):
            unlisted.discard(thread.id)
            unchanged = 0 if await self._read_thread(thread) else unchanged + 1
            if was_whole and unchanged == _PAGE:
                break
        else:
            for id in unlisted:
                await self.store.drop(await thread_messages(self.store, self.channel, id))
                await self._note(f"thread {id}", "")
        await self._note("listed", "yes")

    async def _read_thread(self, thread: discord.Thread) -> bool:
        """False if it has not changed."""
        mark = content_hash(thread.name, f"{thread.last_message_id} {thread.message_count} {thread.archive_timestamp}")
        if await self._noted(f"thread {thread.id}") == mark:
            return False
        await self._read_messages(thread, await thread_messages(self.store, self.channel, thread.id))
        await mark_opener(self.store, thread)
        await self._note(f"thread {thread.id}", mark)
        return True

    async def _read_messages(
        self,
        where: discord.TextChannel | discord.Thread,
        stored: list[int],
        after: int = 0,
        save: Callable[[int], Awaitable[None]] | None = None,
    ) -> None:
        """Reads all that follows `after`, and drops what was `stored` and is no longer there."""
        waiting, recent = deque(sorted(id for id in stored if id > after)), deque([after], maxlen=_OVERLAP)
        while True:
            page = [each async for each in where.history(limit=_PAGE, after=discord.Object(after), oldest_first=True)]
            ids, covered = [each.id for each in page], page[-1].id if len(page) == _PAGE else math.inf
            expected = set()
            while waiting and waiting[0] <= covered:
                expected.add(waiting.popleft())
            await self.store.drop(expected.difference(ids))
            await self.writer.keep(page, where if isinstance(where, discord.Thread) else None)
            recent.extend(ids)
            if save:
                await save(recent[0])
            self._count += len(page)
            self.progress(f"Reading #{self.channel.name}", self._count, self._count + _PAGE)
            if len(page) < _PAGE:
                return
            after = ids[-1]

    async def _noted(self, name: str) -> str:
        round, _, value = (await self.store.note(name)).partition(" ")
        return value if round == self.round else ""

    async def _note(self, name: str, value: str) -> None:
        await self.store.set_note(name, f"{self.round} {value}")


async def thread_messages(store: MessageStore, channel: Channel, thread: int) -> list[int]:
    """The ids of those that are in the thread itself. Outside a forum, its first message is in the channel."""
    return [id for id in await store.ids(thread) if id != thread or isinstance(channel, discord.ForumChannel)]


async def mark_opener(store: MessageStore, thread: discord.Thread) -> None:
    """The message that a thread was opened on has the thread's id."""
    if opener := await store.get(thread.id):
        await store.put([replace(opener, thread=thread.id, title=thread.name)])
