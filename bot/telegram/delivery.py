"""Makes a Telegram chat show a reply: sends, edits and deletes its messages."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputMediaDocument,
    LinkPreviewOptions,
    MessageEntity,
    ReplyParameters,
    User,
)
from telegram.error import BadRequest, TelegramError

from bot.core.messages import Address, Button, Place, Reply
from bot.core.reconcile import reconcile
from bot.markup import utf16
from bot.telegram.client import describe, optional, required, retrying, says
from bot.telegram.events import PLATFORM
from bot.telegram.formatted import Formatted, split
from bot.telegram.render import render
from rag import File

log = logging.getLogger(__name__)
T = TypeVar("T")

_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_MAX_LABEL = 60
_ROW_WIDTH = 30  # characters of labels that fit side by side on a phone
_MAX_ROW_BUTTONS = 8
# The last two: the message holds a document where text is wanted, or the other way round.
_NOT_EDITABLE = ("message to edit not found", "can't be edited", "message_id_invalid", "no text in", "no media in")


@dataclass(frozen=True)
class TextPart:
    body: Formatted
    reply_to: ReplyParameters | None = None
    keyboard: InlineKeyboardMarkup | None = None


async def deliver(bot: Bot, address: Address, reply: Reply, shown: Sequence[str]) -> list[str]:
    whole = await _with_pings(bot, address.place, reply.pings, render(reply.text))
    parts = [TextPart(body) for body in split(whole) or [Formatted("…")]]  # Telegram takes no empty message
    if address.reply_to:
        parts[0] = replace(parts[0], reply_to=ReplyParameters(int(address.reply_to), allow_sending_without_reply=True))
    parts[-1] = replace(parts[-1], keyboard=_keyboard(reply.buttons))
    with_files: list[TextPart | File] = [*parts, *reply.files]
    return await reconcile(ChatOutlet(bot, address.place), with_files, shown)


class ChatOutlet:
    def __init__(self, bot: Bot, place: Place) -> None:
        self._bot = bot
        self._place = place

    async def send(self, part: TextPart | File) -> str | None:
        chat, topic = self._place.channel, topic_id(self._place)
        with self._taking_a_reply():
            if isinstance(part, TextPart):
                send = partial(self._bot.send_message, chat, message_thread_id=topic, reply_parameters=part.reply_to)
                return str((await _write(send, part)).id)
            upload = partial(self._bot.send_document, chat, _bytes(part), filename=part.name, message_thread_id=topic)
            try:
                return str((await retrying(upload)).id)
            except BadRequest as error:  # a group can forbid documents, and the text has arrived by now
                log.warning("Telegram: leaving out a reply's file in %s: %s", self._place.key, describe(error))
                return None

    async def edit(self, message_id: str, part: TextPart | File) -> bool:
        chat, number = self._place.channel, int(message_id)
        with self._taking_a_reply():
            try:
                if isinstance(part, TextPart):
                    await _write(partial(self._bot.edit_message_text, chat_id=chat, message_id=number), part)
                else:
                    media = InputMediaDocument(_bytes(part), filename=part.name)
                    await retrying(partial(self._bot.edit_message_media, media, chat, number))
            except BadRequest as error:
                if isinstance(part, TextPart) and not says(error, "not modified", *_NOT_EDITABLE):
                    raise
                return says(error, "not modified")
        return True

    async def delete(self, message_id: str) -> None:
        try:
            await retrying(partial(self._bot.delete_message, self._place.channel, int(message_id)))
        except BadRequest as error:
            if not says(error, "message to delete not found"):
                raise

    async def discard(self, message_id: str) -> None:
        await optional("delete a message", self.delete(message_id))

    def _taking_a_reply(self) -> AbstractContextManager[None]:
        return required(f"take a reply in {self._place.key}")


def topic_id(place: Place) -> int | None:
    return int(place.thread) if place.thread else None


async def _write(method: Callable[..., Awaitable[T]], part: TextPart) -> T:
    body = part.body
    write = partial(method, text=body.text, reply_markup=part.keyboard, link_preview_options=_NO_PREVIEW)
    try:
        return await retrying(partial(write, entities=body.utf16_entities()))
    except BadRequest as error:
        # Better an answer without links than none, when Telegram dislikes a URL or their total size.
        if body == body.without_links() or not says(error, "url", "entit"):
            raise
        return await retrying(partial(write, entities=body.without_links().utf16_entities()))


def _bytes(file: File) -> bytes:
    return file.text.encode(errors="replace")


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    if not buttons:
        return None
    keys = [InlineKeyboardButton(utf16.shorten(each.label, _MAX_LABEL), callback_data=each.action) for each in buttons]
    if len(keys) <= _MAX_ROW_BUTTONS and sum(len(key.text) for key in keys) <= _ROW_WIDTH:
        return InlineKeyboardMarkup.from_row(keys)
    return InlineKeyboardMarkup.from_column(keys)


async def _with_pings(bot: Bot, place: Place, pings: Sequence[str], body: Formatted) -> Formatted:
    """Puts a line of mentions in front, by id, since not everyone has a username. Only people can be mentioned."""
    line, mentions = "", []
    for key in dict.fromkeys(pings):
        platform, _, user_id = key.partition(":")
        if platform == PLATFORM and user_id.isdecimal():
            name = await _first_name(bot, place, int(user_id))
            line += ", " if line else ""
            user = User(int(user_id), name, is_bot=False)
            mentions.append(MessageEntity(MessageEntity.TEXT_MENTION, len(line), len(name), user=user))
            line += name
    if not line:
        return body
    return Formatted(f"{line}\n{body.text}", (*mentions, *MessageEntity.shift_entities(len(line) + 1, body.entities)))


async def _first_name(bot: Bot, place: Place, user_id: int) -> str:
    try:
        name = (await bot.get_chat_member(place.channel, user_id, read_timeout=5)).user.first_name
    except TelegramError:
        name = ""
    # An @name within a display name would notify somebody else.
    return name.replace("@", "").strip() or str(user_id)
