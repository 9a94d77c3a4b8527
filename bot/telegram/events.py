"""Telegram's updates as the core's events."""

import re

from telegram import CallbackQuery, Chat, ChatMember, ChatMemberRestricted, Message, MessageEntity, User

from bot.core.commands import GROUPS
from bot.core.messages import Address, Attachment, Attention, Incoming, Person, Place, Quoted
from bot.markup import utf16
from bot.telegram.rich import rich_text

PLATFORM = "telegram"

_MENTIONS = (MessageEntity.MENTION, MessageEntity.TEXT_MENTION)
_NEARLY_FULL = 3000  # The apps split a text of over 4,096 units, at a line's end where they can.


def from_message(message: Message, me: User) -> Incoming | None:
    """A message as an event, or None for a notice, a sticker, a linked channel's post or another bot's command."""
    sender = _sender(message)
    text = _text(message)
    is_unreadable = bool(message.voice or message.audio or message.video or message.video_note)
    if sender is None or message.is_automatic_forward or not (text or is_unreadable or _attachments(message)):
        return None
    has_more = bool(message.media_group_id) or len(message.text or "") > _NEARLY_FULL

    entities = message.parse_entities() or message.parse_caption_entities()
    dropped = [entity for entity, written in entities.items() if _is_mention_of(me, entity, written)]
    mention_at = len(utf16.head(text, dropped[0].offset).strip()) if dropped else None
    quoted = _quoted(message.reply_to_message)
    replies_to_me = bool(quoted and quoted.sender and quoted.sender.key == _key(me.id))
    addressed = message.chat.type == Chat.PRIVATE or bool(dropped) or replies_to_me
    if "rich_message" in message.api_kwargs and not entities:
        text, mentions = re.subn(rf"(?i)(?<!\w){re.escape(me.name)}\b", "", text)
        addressed |= bool(mentions)

    command = None
    if opening := next((e for e in entities if e.type == MessageEntity.BOT_COMMAND and e.offset == 0), None):
        name, _, target = entities[opening][1:].lower().partition("@")
        if target and target != (me.username or "").lower():
            return None
        if name == "start":
            command, text = "help", ""  # what follows /start is a deep link's payload
        elif name in GROUPS:
            command = name
            dropped.append(opening)
        elif not (addressed or target):
            return None
        addressed = True
    if command == "ask" and (has_more or message.edit_date):  # It is joined or revised as any question is.
        command = None
    elif command and message.edit_date:
        return None

    place = _place(message)
    return Incoming(
        id=str(message.id),
        address=Address(place, key=f"{place.key}:{message.id}", reply_to=str(message.id)),
        sender=sender,
        text=_without(text, dropped),
        attention=Attention.ADDRESSED if addressed else Attention.OVERHEARD,
        command=command,
        quoted=quoted,
        attachments=_attachments(message),
        mention_at=mention_at,
        mentions_others=any(each.type in _MENTIONS and each not in dropped for each in entities),
        has_more=has_more,
        is_unreadable=is_unreadable,
        edited_after=(message.edit_date - message.date).total_seconds() if message.edit_date else None,
    )


def from_press(press: CallbackQuery) -> Incoming | None:
    carrier = press.message
    if carrier is None or press.data is None:
        return None
    if isinstance(carrier, Message):
        place, quoted = _place(carrier), _quoted(carrier)
    else:  # deleted or out of the bot's reach: only its ids are left
        place, quoted = _chat_place(carrier.chat), Quoted(str(carrier.message_id))
    return Incoming(
        id=press.id,
        address=Address(place, key=f"{place.key}:{press.id}", reply_to=str(carrier.message_id), token=press.id),
        sender=_person(press.from_user),
        text="",
        button=press.data,
        quoted=quoted,
    )


def migration(message: Message) -> tuple[str, str] | None:
    """The old and new id of a group that became a supergroup. Each of the two chats gets a notice."""
    if message.migrate_to_chat_id:
        return str(message.chat_id), str(message.migrate_to_chat_id)
    if message.migrate_from_chat_id:
        return str(message.migrate_from_chat_id), str(message.chat_id)
    return None


def is_present(member: ChatMember) -> bool:
    if isinstance(member, ChatMemberRestricted):
        return member.is_member
    return member.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR, ChatMember.MEMBER)


def _place(message: Message) -> Place:
    # Plain reply chains carry a thread id too, and sending to one is an error.
    return _chat_place(message.chat, str(message.message_thread_id) if message.is_topic_message else None)


def _chat_place(chat: Chat, topic: str | None = None) -> Place:
    return Place(PLATFORM, None if chat.type == Chat.PRIVATE else str(chat.id), str(chat.id), topic)


def _sender(message: Message) -> Person | None:
    # For anonymous admins and channels, `from_user` is a placeholder bot that all of them share.
    if chat := message.sender_chat:
        return Person(_key(chat.id), chat.effective_name or "Anonymous", is_anonymous=True)
    return _person(message.from_user) if message.from_user else None


def _person(user: User) -> Person:
    return Person(_key(user.id), user.full_name, is_bot=user.is_bot)


def _key(sender_id: int) -> str:
    return f"{PLATFORM}:{sender_id}"


def _text(message: Message) -> str:
    return message.text or message.caption or rich_text(message.api_kwargs.get("rich_message"))


def _attachments(message: Message) -> tuple[Attachment, ...]:
    if message.photo:
        photo = max(message.photo, key=lambda size: size.width * size.height)  # one picture in several sizes
        return (Attachment("photo.jpg", photo.file_size or 0, photo.file_id, is_image=True),)
    if (file := message.document) and not message.animation:  # a GIF comes as a document too
        is_image = (file.mime_type or "").startswith("image/")
        return (Attachment(file.file_name or "file", file.file_size or 0, file.file_id, is_image),)
    return ()


def _quoted(message: Message | None) -> Quoted | None:
    # In a topic, a message that replies to nothing has the topic's creation notice as its parent.
    # A comment under a linked channel's post has that post.
    if message is None or message.forum_topic_created or message.is_automatic_forward:
        return None
    return Quoted(str(message.id), _with_links(message), _sender(message), _attachments(message))


def _with_links(message: Message) -> str:
    """The text with its hyperlinks in Markdown, since their addresses are not in it."""
    text, links = _text(message), [each for each in message.entities or message.caption_entities if each.url]
    for link in sorted(links, key=lambda each: each.offset, reverse=True):
        before, through = utf16.head(text, link.offset), utf16.head(text, link.offset + link.length)
        url = (link.url or "").replace("(", "%28").replace(")", "%29")
        text = f"{before}[{through.removeprefix(before)}]({url}){text.removeprefix(through)}"
    return text


def _is_mention_of(me: User, entity: MessageEntity, written: str) -> bool:
    if entity.type == MessageEntity.MENTION:
        return written.lower() == me.name.lower()
    return entity.user is not None and entity.user.id == me.id


def _without(text: str, entities: list[MessageEntity]) -> str:
    for entity in sorted(entities, key=lambda entity: entity.offset, reverse=True):
        before = utf16.head(text, entity.offset)
        after = text.removeprefix(utf16.head(text, entity.offset + entity.length))
        if not before and entity.type != MessageEntity.BOT_COMMAND:
            after = after.lstrip(",:")
        text = before.removesuffix(" ") + after
    return text.strip()
