"""Finds out whether messages were deleted, which Telegram does not tell bots.

Taking back the bot's own reaction shows members nothing, since it never gives one, and fails if the message is gone.
"""

from collections.abc import Collection

from telegram import Bot, ChatMember
from telegram.error import BadRequest

from bot.telegram.client import required, says

_STEPS_BACK = (1, 2, 4, 16, 64, 256)


async def find_deleted(bot: Bot, chat: int, messages: list[int], seen: Collection[int] = ()) -> list[int]:
    """Those that are surely deleted. `seen` reached the bot, so are not hidden from it. Raises DeliveryError."""
    with required(f"say whether a message in {chat} is still there"):
        missing = [each for each in messages if not await _is_found(bot, chat, each)]
        if (unseen := [each for each in missing if each not in seen]) and not await _would_see(bot, chat, min(unseen)):
            return [each for each in missing if each in seen]
        return missing


async def _is_found(bot: Bot, chat: int, message: int) -> bool:
    try:
        return await bot.set_message_reaction(chat, message)
    except BadRequest as error:
        if says(error, "message to react not found", "message_id_invalid"):
            return False
        if says(error, "reaction_empty"):
            return True
        raise


async def _would_see(bot: Bot, chat: int, message: int) -> bool:
    """What is hidden from the bot is not found either. So it must get every message, and find an older one."""
    is_limited = not bot.bot.can_read_all_group_messages
    if is_limited and (await bot.get_chat_member(chat, bot.id)).status != ChatMember.ADMINISTRATOR:
        return False
    for step in _STEPS_BACK:
        if step < message and await _is_found(bot, chat, message - step):
            return True
    return False
