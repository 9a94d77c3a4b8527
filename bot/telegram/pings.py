"""Mentions that notify. They go by id, since not everyone has a username."""

from collections.abc import Sequence
from dataclasses import replace

from telegram import Bot, MessageEntity, User
from telegram.error import TelegramError

from bot.core.messages import Place
from bot.telegram.events import PLATFORM
from bot.telegram.formatted import Formatted, Span


async def with_pings(bot: Bot, place: Place, pings: Sequence[str], body: Formatted) -> Formatted:
    """Puts a line of mentions in front. Roles and anonymous senders cannot be mentioned on Telegram."""
    line, spans = "", []
    for key in dict.fromkeys(pings):
        platform, _, user_id = key.partition(":")
        if platform == PLATFORM and user_id.isdecimal():
            name = await _name(bot, place, int(user_id))
            line += ", " if line else ""
            user = User(int(user_id), name, is_bot=False)
            spans.append(Span(MessageEntity.TEXT_MENTION, len(line), len(line) + len(name), user=user))
            line += name
    if not line:
        return body
    shift = len(line) + 1
    spans += [replace(span, start=span.start + shift, end=span.end + shift) for span in body.spans]
    return Formatted(f"{line}\n{body.text}", tuple(spans))


async def _name(bot: Bot, place: Place, user_id: int) -> str:
    try:
        name = (await bot.get_chat_member(place.channel, user_id, read_timeout=5)).user.first_name
    except TelegramError:
        name = ""
    # An @name within a display name would notify somebody else.
    return name.replace("@", "").strip() or str(user_id)
