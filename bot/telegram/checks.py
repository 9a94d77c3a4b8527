"""Checks the Telegram set-up. It never polls, which would take a live bot's updates."""

from collections.abc import AsyncIterator, Collection

from telegram import Bot, ChatMemberRestricted
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, TelegramError

from bot.core.settings import Settings
from bot.telegram.client import describe, make_bot
from bot.telegram.events import is_present
from bot.telegram.settings import TelegramSettings
from rag import Finding

_UNREACHABLE = "Check the connection and telegram.api_base, then try again."
_ADD_IT = "Add it to the group again, if it should answer there."


async def check(
    token: str, own: TelegramSettings, settings: Settings, enabled: Collection[str]
) -> AsyncIterator[Finding]:
    """Checks the token, the webhook and each group in `enabled`, which are those where /setup was run."""
    try:
        async with make_bot(token, own) as bot:
            yield Finding.ok(f"The token is that of @{bot.username}.")
            if bot.bot.can_read_all_group_messages:
                yield Finding.ok("Privacy mode is off.")
            else:
                yield Finding.warning(
                    "Privacy mode is on, so plain @mentions arrive only in groups where the bot is an admin.",
                    "Make it an admin, or send /setprivacy to @BotFather, choose Disable and add it to groups again.",
                )
            if own.webhook_url:
                yield await _webhook(bot, own.webhook_url)
            if not enabled and not settings.access.public:
                yield Finding.warning("No group is enabled.", f"Send /setup@{bot.username} in one.")
            for group in enabled:
                yield await _group(bot, group)
    except InvalidToken:
        yield Finding.fault(
            "Telegram refused the token.", "Send /token to @BotFather, and copy it into TELEGRAM_TOKEN."
        )
    except TelegramError as error:
        yield Finding.fault(f"Telegram did not answer: {describe(error)}.", _UNREACHABLE)


async def _webhook(bot: Bot, url: str) -> Finding:
    info = await bot.get_webhook_info()
    if info.url != url:
        return Finding.warning(
            "Telegram does not send to telegram.webhook_url yet.", "Start Docent, which registers it."
        )
    if info.pending_update_count and info.last_error_message:  # The last error is kept after it has passed.
        return Finding.warning(
            f"{info.pending_update_count} updates wait for the webhook: {info.last_error_message}.",
            "Check that Docent runs, and that the address leads to telegram.webhook_port.",
        )
    return Finding.ok("The webhook is registered.")


async def _group(bot: Bot, group: str) -> Finding:
    try:
        me = await bot.get_chat_member(int(group), bot.id)
    except (BadRequest, ChatMigrated, Forbidden) as error:
        return Finding.warning(f"The group {group} is enabled, but closed to the bot: {describe(error)}.", _ADD_IT)
    except TelegramError as error:
        return Finding.fault(f"Could not read the group {group}: {describe(error)}.", _UNREACHABLE)
    if not is_present(me):
        return Finding.warning(f"The group {group} is enabled, but the bot is not in it.", _ADD_IT)
    if isinstance(me, ChatMemberRestricted) and not me.can_send_messages:
        return Finding.fault(f"It may not send messages in the group {group}.", "Lift that in the group's permissions.")
    return Finding.ok(f"It is in the group {group} as {me.status}.")
