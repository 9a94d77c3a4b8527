"""Answers button presses. Each takes one answer: an alert for the presser alone, or else an empty one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from telegram import Bot
from telegram.constants import CallbackQueryLimit

from bot.core.messages import Privacy, Reply
from bot.core.platform import DeliveryError
from bot.markup import utf16
from bot.telegram.client import optional, required, retrying
from bot.telegram.render import render


class Presses:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._unanswered: set[str] = set()

    @asynccontextmanager
    async def open(self, press_id: str) -> AsyncIterator[None]:
        """Lets the button spin during the block, in case an alert comes."""
        self._unanswered.add(press_id)
        yield
        if press_id in self._unanswered:
            self._unanswered.remove(press_id)
            await optional("acknowledge a button", retrying(partial(self._bot.answer_callback_query, press_id)))

    async def alert(self, press_id: str, reply: Reply, privacy: Privacy) -> bool:
        """Shows a reply as an alert. False if it is to be an ordinary message."""
        if privacy is Privacy.NONE:
            return False
        text = render(reply.text).text
        alert = utf16.shorten(text, CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH)
        if alert != text and privacy is Privacy.PREFERRED:
            return False
        was_open = press_id in self._unanswered
        self._unanswered.discard(press_id)
        try:
            with required("show an alert"):
                await retrying(partial(self._bot.answer_callback_query, press_id, alert, show_alert=True))
        except DeliveryError:
            if was_open:
                await optional("acknowledge a button", self._bot.answer_callback_query(press_id))
            if privacy is Privacy.REQUIRED:
                raise
            return False
        return True
