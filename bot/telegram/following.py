"""Keeps an exported chat fresh from the updates that the bot gets, since a bot cannot read a chat's history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import telegram
from telegram import Bot, Chat, MessageEntity, Update, User

from bot.core.indexing.chats import ChatSources
from bot.core.messages import Attention, Place
from bot.markup import utf16
from bot.telegram.deletions import find_deleted
from bot.telegram.events import PLATFORM, from_message
from bot.telegram.rich import rich_text
from rag import Message, MessageStore, telegram_link, telegram_markdown

_AS_EXPORTED = {"text_mention": "mention_name", "url": "link", "expandable_blockquote": "blockquote"}


@dataclass(frozen=True)
class Follower:
    """A `Following`. Telegram tells bots of edits, so only deletions are looked for."""

    bot: Bot

    async def recheck(self, store: MessageStore, messages: list[Message]) -> bool:
        # Of a basic group, which has no links, the bot can name only what it saw arrive.
        ids = {abs(each.id): each.id for each in messages if each.url or each.id < 0}
        exported = float(await store.note("last exported") or "inf")
        seen = {number for number, id in ids.items() if not 0 < id <= exported}
        deleted = await find_deleted(self.bot, int(await store.note("chat")), list(ids), seen)
        await store.drop(ids[number] for number in deleted)
        return bool(deleted)

    def stored_id(self, place: Place, message_id: str) -> int:
        return int(message_id) if telegram_link(int(place.channel), None, message_id) else -int(message_id)


async def follow(chats: ChatSources, update: Update, me: User) -> None:
    """Stores what staff write or pin, what they reply to, and edits to any of it."""
    if message := update.message or update.edited_message or update.channel_post or update.edited_channel_post:
        for source in chats.at(Place(PLATFORM, str(message.chat_id), str(message.chat_id))):
            async with chats.store(source) as store:
                await _keep(store, message, chats.believed(source), me, source.link)


async def _keep(
    store: MessageStore, message: telegram.Message, believed: frozenset[str], me: User, link: str | None
) -> None:
    is_trusted = _is_official(message) or _author(message) in believed
    if isinstance(pinned := message.pinned_message, telegram.Message):
        if is_trusted and (kept := await _transcribe(store, pinned, link)):
            await store.put([replace(kept, is_pinned=True, accepted=message.date.timestamp())])
        return
    if not await store.get(await _number(store, message)):
        incoming = from_message(message, me)
        if not is_trusted or (incoming and incoming.attention is Attention.ADDRESSED):
            return
    written = (_replied_to(message) if is_trusted else None, message)
    await store.put([kept for each in written if each and (kept := await _transcribe(store, each, link))])


async def _transcribe(store: MessageStore, message: telegram.Message, link: str | None) -> Message | None:
    """None for a bot's, and for what was forwarded to a group, which is someone else's word."""
    user = None if message.sender_chat else message.from_user
    is_post = message.chat.type == Chat.CHANNEL or message.is_automatic_forward
    if (user and user.is_bot) or (not is_post and (message.via_bot or message.forward_origin)):
        return None
    text, edited = _markdown(message), message.edit_date.timestamp() if message.edit_date else 0
    if stored := await store.get(number := await _number(store, message)):
        return replace(stored, text=text, edited=edited) if edited > stored.edited else stored
    parent = _replied_to(message)
    topic = message.message_thread_id if message.is_topic_message else None
    names = (user.full_name, user.first_name, user.username) if user else ()
    kept = Message(
        id=number,
        author=_author(message),
        sent=message.date.timestamp(),
        text=text,
        url=telegram_link(message.chat_id, topic, message.id, link),
        thread=-(topic or 0),
        reply_to=await _number(store, parent) if parent else None,
        edited=edited,
        names=tuple(dict.fromkeys(filter(None, names))),
        is_staff=_is_official(message),
        is_announcement=_is_official(message) and not parent,
    )
    return kept if text else None


async def _number(store: MessageStore, message: telegram.Message) -> int:
    """Its id in the store. In a basic group each account numbers messages its own way, so the bot's are negated."""
    if message.chat.type != Chat.GROUP:
        return message.id
    found = await store.find(_author(message), message.date.timestamp())
    return found[0] if len(found) == 1 and found[0] > 0 else -message.id


def _is_official(message: telegram.Message) -> bool:
    """A channel's post, its copy in the linked group, or an admin's message in the group's own name."""
    in_own_name = message.sender_chat is not None and message.sender_chat.id == message.chat_id
    return message.chat.type == Chat.CHANNEL or bool(message.is_automatic_forward) or in_own_name


def _author(message: telegram.Message) -> str:
    return f"{PLATFORM}:{(message.sender_chat or message.from_user or message.chat).id}"


def _replied_to(message: telegram.Message) -> telegram.Message | None:
    """In a topic, a message that replies to nothing has the topic's creation notice as its parent."""
    parent = message.reply_to_message
    return None if parent is None or parent.forum_topic_created else parent


def _markdown(message: telegram.Message) -> str:
    outer_first = sorted(
        message.entities or message.caption_entities,
        key=lambda each: (each.offset, -each.length, not each.type.endswith("blockquote")),
    )
    # What staff quote is someone else's word.
    text = message.text or message.caption or rich_text(message.api_kwargs.get("rich_message"), with_quotes=False)
    return telegram_markdown(_parts(text, 0, outer_first)).strip()


def _parts(text: str, offset: int, entities: Sequence[MessageEntity]) -> list[Any]:
    """Text that begins at an offset, as an export has it. Entities are either apart, or one holds the other."""
    parts: list[Any] = []
    for at, entity in enumerate(entities):
        if entity.offset >= offset:
            before, end = utf16.head(text, entity.offset - offset), entity.offset + entity.length
            written = utf16.head(text[len(before) :], entity.length)
            inside = _parts(written, entity.offset, [each for each in entities[at + 1 :] if each.offset < end])
            details = {"href": entity.url or "", "language": entity.language, "parts": inside}
            parts += [before, {"type": _AS_EXPORTED.get(entity.type, entity.type), "text": written} | details]
            text, offset = text[len(before) + len(written) :], end
    return [*parts, text]
