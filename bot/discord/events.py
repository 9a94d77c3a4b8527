"""Turns Discord's messages and interactions into the core's Incoming."""

import asyncio
import logging
import re

import discord

from bot.core.messages import Address, Attachment, Attention, Incoming, Person, Place, Quoted
from bot.discord.calls import CALL_FAILED, describe
from bot.discord.tokens import InteractionToken

log = logging.getLogger(__name__)

PLATFORM = "discord"
LOOK_UP_DELAYS = (0, 0.5, 2, 8)

_ORDINARY = (discord.MessageType.default, discord.MessageType.reply)
_MENTION = re.compile(r"<@[!&]?(\d+)>([,:]? *)")


async def from_message(client: discord.Client, message: discord.Message) -> Incoming | None:
    """A message as an event, or None for the bot's own, for Discord's notices, a sticker, or an unknown place."""
    if client.user is None or message.author.id == client.user.id or message.type not in _ORDINARY:
        return None
    if (channel := await _channel_of(client, message)) is None:
        return None
    # Discord's autocomplete often picks the bot's role, which has the same name.
    role = message.guild.self_role if message.guild else None
    ours = {client.user.id, role.id} if role else {client.user.id}
    place = _place(channel, message.channel.id, _guild_id(message))
    # A forum post's first message has the post's id. The thread's own event comes too early to answer.
    title = channel.name if isinstance(channel, discord.Thread) and channel.id == message.id else None
    text, files = _text(message, _content(message), ours), _files(message)
    if message.stickers and not (text or files or title):
        return None
    aimed_at = {user.id for user in message.mentions} | {role.id for role in message.role_mentions}
    return Incoming(
        id=str(message.id),
        address=Address(place, key=str(message.id), reply_to=str(message.id)),
        sender=_person(message.author),
        text=f"{title}\n{text}".strip() if title else text,
        attention=_attention(message, channel, aimed_at, ours),
        quoted=_quoted(message),
        attachments=_attachments(message),
        opens_post=title is not None,
        mention_at=None if title else _mention_at(message, ours),
        mentions_others=bool(aimed_at - ours - {message.author.id}),
        is_unreadable=any(map(_is_recording, files)),
        edited_after=(message.edited_at - message.created_at).total_seconds() if message.edited_at else None,
    )


def from_interaction(
    interaction: discord.Interaction, token: InteractionToken | None = None, target: discord.Message | None = None
) -> Incoming:
    """Who acted, where, and on which message. The caller adds the command or button."""
    place = _place(interaction.channel, interaction.channel_id or 0, interaction.guild_id)
    message = target or interaction.message
    return Incoming(
        id=str(interaction.id),
        address=Address(place, key=str(interaction.id), token=token.pack() if token else None),
        sender=_person(interaction.user),
        text="",
        quoted=_quote(message) if message else None,
    )


async def _channel_of(client: discord.Client, message: discord.Message) -> object | None:
    """Looks up a channel that is not in the cache: it may be an archived thread, whose parent decides access."""
    if not isinstance(message.channel, discord.PartialMessageable):
        return message.channel
    for delay in LOOK_UP_DELAYS:
        await asyncio.sleep(delay)
        try:
            return await client.fetch_channel(message.channel.id)
        except CALL_FAILED as error:
            cause = describe(error)
    log.warning("Discord: skipping a message, since its channel %d cannot be looked up: %s", message.channel.id, cause)
    return None


def _place(channel: object, channel_id: int, guild_id: int | None) -> Place:
    community = str(guild_id) if guild_id else None
    if isinstance(channel, discord.Thread):
        return Place(PLATFORM, community, str(channel.parent_id), str(channel.id), is_one_conversation=True)
    return Place(PLATFORM, community, str(channel_id))


def _guild_id(message: discord.Message) -> int | None:
    if isinstance(message.channel, discord.PartialMessageable):
        return message.channel.guild_id
    return message.guild.id if message.guild else None


def _person(user: discord.User | discord.Member) -> Person:
    roles = user.roles if isinstance(user, discord.Member) else []
    role_ids = tuple(str(role.id) for role in roles if not role.is_default())
    return Person(f"{PLATFORM}:{user.id}", user.display_name, role_ids, is_bot=user.bot)


def _files(message: discord.Message) -> list[discord.Attachment]:
    return [*message.attachments, *(file for each in message.message_snapshots for file in each.attachments)]


def _is_recording(file: discord.Attachment) -> bool:
    return (file.content_type or "").startswith(("audio/", "video/"))


def _attachments(message: discord.Message) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(file.filename, file.size, file.url, (file.content_type or "").startswith("image/"))
        for file in _files(message)
        if not _is_recording(file)
    )


def _content(message: discord.Message) -> str:
    """A forward has no text of its own, only a snapshot of the original."""
    return "\n".join(filter(None, [message.content, *(each.content for each in message.message_snapshots)]))


def _quote(message: discord.Message) -> Quoted:
    return Quoted(str(message.id), _content(message), _person(message.author), _attachments(message))


def _parent(message: discord.Message) -> discord.Message | None:
    parent = message.reference.resolved if message.reference else None
    return parent if message.type is discord.MessageType.reply and isinstance(parent, discord.Message) else None


def _quoted(message: discord.Message) -> Quoted | None:
    if parent := _parent(message):
        return _quote(parent)
    if message.type is discord.MessageType.reply and message.reference and message.reference.message_id:
        return Quoted(str(message.reference.message_id))
    return None


def _attention(message: discord.Message, channel: object, aimed_at: set[int], ours: set[int]) -> Attention:
    if parent := _parent(message):
        aimed_at = aimed_at | {parent.author.id}
    if aimed_at & ours or isinstance(channel, discord.DMChannel):
        return Attention.ADDRESSED
    if isinstance(channel, discord.Thread) and channel.owner_id in ours and aimed_at <= {message.author.id}:
        return Attention.OWN_THREAD
    return Attention.OVERHEARD


def _mention_at(message: discord.Message, ours: set[int]) -> int | None:
    first = next((each for each in _MENTION.finditer(message.content) if int(each[1]) in ours), None)
    return len(_text(message, message.content[: first.start()], ours)) if first else None


def _text(message: discord.Message, content: str, ours: set[int]) -> str:
    """The text without mentions of the bot, and with others as names: an id means nothing to a search or a model."""
    names = {user.id: user.display_name for user in message.mentions}
    names |= {role.id: role.name for role in message.role_mentions}

    def reword(mention: re.Match[str]) -> str:
        target = int(mention[1])
        if target in ours:
            return ""
        return f"@{names[target]}{mention[2]}" if target in names else mention[0]

    return _MENTION.sub(reword, content).strip()
