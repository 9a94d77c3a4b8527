"""Making a chat show a reply: sending, editing and deleting its messages."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputMediaDocument,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
)
from telegram.error import BadRequest, ChatMigrated, TelegramError

from bot.core.messages import Address, Button, Place, Reply
from bot.telegram.client import describe, optional, retrying, undelivered
from bot.telegram.formatted import Formatted, shorten, split
from bot.telegram.pings import with_pings
from bot.telegram.render import render
from rag import File

log = logging.getLogger(__name__)

_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_MAX_LABEL = 60
_ROW_WIDTH = 30  # characters of labels that fit side by side on a phone
_MAX_ROW_BUTTONS = 8
# The last two: the message holds a document where text is wanted, or the other way round.
_NOT_EDITABLE = ("message to edit not found", "can't be edited", "message_id_invalid", "no text in", "no media in")


async def deliver(bot: Bot, address: Address, reply: Reply, shown: Sequence[str]) -> list[str]:
    """Raises ChatMigrated or DeliveryError."""
    ids: list[str] = []
    try:
        await _write_parts(bot, address, reply, shown, ids)
    except ChatMigrated:
        raise
    except TelegramError as error:
        failure = undelivered(f"take a reply in {address.place.key}", error)
        failure.shown = list(dict.fromkeys([*ids, *shown]))
        raise failure from None
    for message_id in shown:
        if message_id not in ids:
            await optional("delete a message", remove(bot, address.place, message_id))
    return ids


async def _write_parts(bot: Bot, address: Address, reply: Reply, shown: Sequence[str], ids: list[str]) -> None:
    """Adds to `ids` as it goes, so that a failure leaves those that arrived."""
    whole = await with_pings(bot, address.place, reply.pings, render(reply.text))
    parts = split(whole) or [Formatted("…")]  # Telegram takes no empty message
    unused = deque(shown)
    for number, part in enumerate(parts, 1):
        keyboard = _keyboard(reply.buttons) if number == len(parts) else None
        # When a message has been deleted, its part moves into the next one, which keeps the order.
        while unused:
            message_id = unused.popleft()
            if await _edit(bot, address.place, message_id, part, keyboard):
                break
        else:
            message_id = await _send(bot, address.place, None if ids else address.reply_to, part, keyboard)
        ids.append(message_id)
    for file in reply.files:
        try:
            ids.append(await _show_file(bot, address.place, file, unused))
        except BadRequest as error:  # a group can forbid documents, and the text has arrived by now
            log.warning("Telegram: leaving out a reply's file in %s: %s", address.place.key, describe(error))


async def remove(bot: Bot, place: Place, message_id: str) -> None:
    try:
        await retrying(partial(bot.delete_message, place.channel, int(message_id)))
    except BadRequest as error:
        if not _says(error, "message to delete not found"):
            raise


def topic_id(place: Place) -> int | None:
    return int(place.thread) if place.thread else None


async def _send(
    bot: Bot, place: Place, reply_to: str | None, part: Formatted, keyboard: InlineKeyboardMarkup | None
) -> str:
    send = partial(
        bot.send_message,
        chat_id=place.channel,
        message_thread_id=topic_id(place),
        reply_parameters=ReplyParameters(int(reply_to), allow_sending_without_reply=True) if reply_to else None,
        reply_markup=keyboard,
    )
    message = await _write(send, part)
    assert isinstance(message, Message)
    return str(message.id)


async def _edit(
    bot: Bot, place: Place, message_id: str, part: Formatted, keyboard: InlineKeyboardMarkup | None
) -> bool:
    """False when the message is gone, or cannot hold text."""
    edit = partial(bot.edit_message_text, chat_id=place.channel, message_id=int(message_id), reply_markup=keyboard)
    return await _edited(_write(edit, part))


async def _show_file(bot: Bot, place: Place, file: File, unused: deque[str]) -> str:
    """Takes over an earlier message if it can, so that a reply shown again has no second copy."""
    data = file.text.encode(errors="replace")
    while unused:
        message_id = unused.popleft()
        media = InputMediaDocument(data, filename=file.name)
        if await _edited(retrying(partial(bot.edit_message_media, media, place.channel, int(message_id)))):
            return message_id
    send = partial(bot.send_document, place.channel, data, filename=file.name, message_thread_id=topic_id(place))
    return str((await retrying(send)).id)


async def _edited(edit: Awaitable[object]) -> bool:
    try:
        await edit
    except BadRequest as error:
        if _says(error, *_NOT_EDITABLE):
            return False
        if not _says(error, "not modified"):
            raise
    return True


async def _write(method: Callable[..., Awaitable[object]], part: Formatted) -> object:
    try:
        return await retrying(
            partial(method, text=part.text, entities=part.entities(), link_preview_options=_NO_PREVIEW)
        )
    except BadRequest as error:
        # Better an answer without links than none, when Telegram dislikes a URL or their total size.
        if part == part.without_links() or not _says(error, "url", "entit"):
            raise
        return await _write(method, part.without_links())


def _says(error: BadRequest, *phrases: str) -> bool:
    """The Bot API tells its 400s apart only by their wording."""
    return any(phrase in error.message.lower() for phrase in phrases)


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    if not buttons:
        return None
    keys = [InlineKeyboardButton(shorten(button.label, _MAX_LABEL), callback_data=button.action) for button in buttons]
    if len(keys) <= _MAX_ROW_BUTTONS and sum(len(key.text) for key in keys) <= _ROW_WIDTH:
        return InlineKeyboardMarkup.from_row(keys)
    return InlineKeyboardMarkup.from_column(keys)
