"""Keeps an exported chat fresh from the updates that the bot gets, since a bot cannot read a chat's history."""

from dataclasses import replace

import telegram
from telegram import Chat, MessageEntity, Update, User

from bot.core.indexing.chats import ChatSources
from bot.core.messages import Attention, Place
from bot.markup import utf16
from bot.telegram.events import PLATFORM, SUPERGROUP_BASE, from_message
from rag import Message, MessageStore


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
    if not await store.get(message.id):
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
    if stored := await store.get(message.id):
        return replace(stored, text=text, edited=edited) if edited > stored.edited else stored
    number, parent = SUPERGROUP_BASE - message.chat_id, _replied_to(message)
    topic = message.message_thread_id if message.is_topic_message else None
    link = link or (f"https://t.me/c/{number}" if number > 0 else None)
    names = (user.full_name, user.first_name, user.username) if user else ()
    kept = Message(
        id=message.id,
        author=_author(message),
        sent=message.date.timestamp(),
        text=text,
        url=link and "/".join(map(str, filter(None, (link, topic, message.id)))),
        thread=topic or 0,
        reply_to=parent.id if parent else None,
        edited=edited,
        names=tuple(dict.fromkeys(filter(None, names))),
        is_staff=_is_official(message),
        is_announcement=_is_official(message) and not parent,
    )
    return kept if text else None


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
    """Keeps code and links, and names nobody."""
    whole, parts, done = message.text or message.caption or "", [], 0
    entities = message.parse_entities() or message.parse_caption_entities()
    for entity, written in sorted(entities.items(), key=lambda each: each[0].offset):
        start = len(utf16.head(whole, entity.offset))
        if start >= done and (reworded := _reworded(entity, written)):
            parts += [whole[done:start], reworded]
            done = start + len(written)
    return "".join([*parts, whole[done:]]).strip()


def _reworded(entity: MessageEntity, written: str) -> str | None:
    match entity.type:
        case MessageEntity.MENTION | MessageEntity.TEXT_MENTION:
            return "@member"
        case MessageEntity.CODE:
            return f"`{written}`"
        case MessageEntity.PRE:
            return f"\n```{entity.language or ''}\n{written}\n```\n"
        case MessageEntity.TEXT_LINK:
            return f"[{written}]({entity.url})"
    return None
