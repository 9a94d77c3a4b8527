"""Turns the messages of a channel that is a source into stored ones."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

import discord

from bot.core.indexing.chats import ChatSources
from bot.core.messages import Attachment
from bot.core.platform import DeliveryError
from bot.discord import calls
from bot.discord.events import PLATFORM
from bot.discord.visibility import Channel, can_anyone_pin, is_for_announcements
from rag import Message, MessageStore
from rag.settings import SourceSettings

log = logging.getLogger(__name__)

ACCEPTS = "✅"  # the reaction by which staff accept a member's answer
_REACTORS = 25  # whose roles are looked up, for one message
_ORDINARY = (discord.MessageType.default, discord.MessageType.reply)
_TEXT_FILES = (".txt", ".md")
_CODE_OR_TAG = re.compile(r"(`+).+?\1|<(@&|@!?|#|t:|a?:\w+:|/[^:<>]+:)(\d+)(?::\w)?>", re.DOTALL)


@dataclass
class Transcriber:
    """For one reading or one event, so what it remembers is fresh."""

    channel: Channel
    store: MessageStore
    believed: frozenset[str]
    own_id: int
    file_bytes: int
    is_thorough: bool = True  # False: an unedited message keeps its writer's roles, its files and its acceptance
    _roles: dict[int, tuple[str, ...]] = field(default_factory=dict)
    _nicknames: dict[int, str | None] = field(default_factory=dict)
    _pins: dict[int, dict[int, float]] = field(default_factory=dict)  # by channel or thread, then by message

    @classmethod
    def of(
        cls, chats: ChatSources, source: SourceSettings, channel: Channel, store: MessageStore, me: discord.Member
    ) -> Self:
        return cls(channel, store, chats.believed(source), me.id, chats.settings.limits.attachment_kb * 1000)

    async def keep(self, messages: Iterable[discord.Message], thread: discord.Thread | None = None) -> None:
        """Stores those that people wrote, and takes out any that no longer count."""
        kept, dropped = [], []
        for message in messages:
            if self._counts(message):
                kept.append(await self._transcribe(message, thread))
            else:
                dropped.append(message.id)
        await self.store.drop(dropped)
        await self.store.put(kept)

    async def pins(self, where: discord.abc.Messageable, id: int) -> list[discord.Message]:
        """The pinned messages of the channel or one of its threads."""
        pinned = [each async for each in where.pins(limit=None)]
        self._pins[id] = {each.id: each.pinned_at.timestamp() for each in pinned}
        return list(pinned)

    def _counts(self, message: discord.Message) -> bool:
        if message.type not in _ORDINARY or message.author.id == self.own_id or message.flags.source_message_deleted:
            return False
        is_machine = message.author.bot or message.webhook_id
        return not is_machine or _is_followed(message) or _key(message.author.id) in self.believed

    async def _transcribe(self, message: discord.Message, thread: discord.Thread | None) -> Message:
        author, sent = message.author, message.created_at.timestamp()
        edited = message.edited_at.timestamp() if message.edited_at else 0
        stored = await self.store.get(message.id)
        known = stored if stored and stored.edited == edited and not self.is_thorough else None
        if message.webhook_id:
            roles: tuple[str, ...] = ()
        else:
            roles = self._roles.get(author.id, known.roles) if known else await self._roles_of(author)
        is_believed = _is_followed(message) or not self.believed.isdisjoint((_key(author.id), *roles))
        reply_to = (
            message.reference.message_id if message.type is discord.MessageType.reply and message.reference else None
        )
        accepted = pinned = await self._pinned_at(message)
        # On a question, a tick says "dealt with". Discord does not say when it was given, so any edit undoes it.
        is_answer = reply_to or (thread and thread.id != message.id)
        if is_answer and not (is_believed or accepted or edited) and await self._has_staff_tick(message, known):
            accepted = sent
        if thread:
            opener, title = thread.id, thread.name if thread.id == message.id else ""
        else:  # A thread that was opened on it has marked it.
            opener, title = (stored.thread, stored.title) if stored else (0, "")
        parts = [message.content, *(_embed(each) for each in message.embeds if _is_written(each, message))]
        text = _plain("\n\n".join(filter(None, parts)), self.channel.guild)
        if is_believed or accepted:
            text = await self._with_files(text, message, known)
        return Message(
            id=message.id,
            author=_key(author.id),
            sent=sent,
            text=text,
            url=f"https://discord.com/channels/{self.channel.guild.id}/{(thread or self.channel).id}/{message.id}",
            thread=opener,
            reply_to=reply_to,
            title=title,
            edited=edited,
            names=() if message.webhook_id else self._names(author, stored),
            roles=roles,
            is_pinned=bool(pinned),
            is_announcement=_is_followed(message)
            or (is_believed and not thread and is_for_announcements(self.channel)),
            accepted=accepted,
        )

    def _names(self, author: discord.User | discord.Member, stored: Message | None) -> tuple[str, ...]:
        names = {author.name, author.global_name, author.display_name, self._nicknames.get(author.id)}
        return tuple(sorted({name for name in names if name}.union(stored.names if stored else ())))

    async def _roles_of(self, user: discord.User | discord.Member) -> tuple[str, ...]:
        """A message in an event comes with its writer's roles, and one from the history does not."""
        if user.id not in self._roles:
            try:
                member = user if isinstance(user, discord.Member) else await self.channel.guild.fetch_member(user.id)
                self._nicknames[user.id] = member.nick
                self._roles[user.id] = tuple(sorted(_key(role.id) for role in member.roles if not role.is_default()))
            except discord.NotFound:  # They have left.
                self._roles[user.id] = ()
            await self.store.set_roles(_key(user.id), self._roles[user.id])
        return self._roles[user.id]

    async def _pinned_at(self, message: discord.Message) -> float:
        if not message.pinned or can_anyone_pin(self.channel):
            return 0
        if message.channel.id not in self._pins:
            await self.pins(message.channel, message.channel.id)
        return self._pins[message.channel.id].get(message.id, 0)

    async def _has_staff_tick(self, message: discord.Message, known: Message | None) -> bool:
        if not (tick := discord.utils.get(message.reactions, emoji=ACCEPTS)):
            return False
        if known and known.accepted and not known.is_pinned:
            return True
        for user in [each async for each in tick.users(limit=_REACTORS) if not each.bot]:
            if _key(user.id) in self.believed or not self.believed.isdisjoint(await self._roles_of(user)):
                return True
        return False

    async def _with_files(self, text: str, message: discord.Message, known: Message | None) -> str:
        files = [each for each in message.attachments if each.filename.lower().endswith(_TEXT_FILES)]
        if files and known and len(known.text) > len(text):
            return known.text
        for file in (each for each in files if each.size <= self.file_bytes):
            try:
                data = await calls.download(Attachment(file.filename, file.size, file.url), self.file_bytes)
                text = f"{text}\n\n{data.decode('utf-8-sig', errors='replace')}".strip()
            except DeliveryError as error:
                log.warning("Discord: leaving out a file of message %d. %s", message.id, error)
        return text


def _key(id: int) -> str:
    return f"{PLATFORM}:{id}"


def _is_followed(message: discord.Message) -> bool:
    """An announcement from another server, which someone who manages this channel chose to follow."""
    return message.flags.is_crossposted and message.webhook_id is not None


def _is_written(embed: discord.Embed, message: discord.Message) -> bool:
    """A link's preview holds another site's words."""
    if message.author.bot or message.webhook_id:
        return embed.type == "rich" and not (embed.url and embed.url in message.content)
    return embed.type == "rich" and not re.search("https?://", message.content)


def _embed(embed: discord.Embed) -> str:
    fields = (f"**{each.name}**: {each.value}" for each in embed.fields)
    return "\n\n".join(filter(None, (embed.title and f"**{embed.title}**", embed.description, *fields)))


def _plain(text: str, guild: discord.Guild) -> str:
    """Writes out Discord's tags, which mean nothing elsewhere. A mention names nobody."""

    def reword(tag: re.Match[str]) -> str:
        match tag[2]:
            case None:
                return tag[0]
            case "@" | "@!":
                return "@member"
            case "@&":
                return f"@{role.name}" if (role := guild.get_role(int(tag[3]))) else "@role"
            case "#":  # Discord shows such a link as the channel's name, to those who may see it.
                return f"https://discord.com/channels/{guild.id}/{tag[3]}"
            case "t:" if len(tag[3]) <= 10:
                return f"{datetime.fromtimestamp(int(tag[3]), UTC):%Y-%m-%d %H:%M} UTC"
        return tag[2].removesuffix(":") if tag[2].startswith("/") else ""

    return _CODE_OR_TAG.sub(reword, text).strip()
