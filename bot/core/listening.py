"""Messages that are not addressed to the bot: staff joining in, and questions in help channels."""

import asyncio
from dataclasses import replace

from bot.core.event import Event
from bot.core.gates import is_paused
from bot.core.handlers import asking, teaching
from bot.core.messages import Attention, Incoming
from bot.core.redacting import redacted
from rag import Outcome
from rag.text import REDACTED

_LONGEST_BURST = 6  # messages


async def is_for_the_bot(event: Event) -> bool:
    """For an ordinary message."""
    message, switches = event.message, event.docent.switches
    is_addressed = message.attention is Attention.ADDRESSED
    if not message.place.community:
        return is_addressed
    if await is_paused(event):
        return False
    is_overheard = message.attention is Attention.OVERHEARD
    listens = not is_overheard or await switches.get(message.place, "help") in ("on", "trial")
    if await event.is_staff():
        answers_a_handoff = await teaching.offer_to_save(event)
        if answers_a_handoff:
            await event.warn()
        joins_in = listens and (answers_a_handoff or not is_addressed) and await _note_staff(event)
        if answers_a_handoff or joins_in:
            return False
    return is_addressed or (listens and not await switches.is_attended(message.place, message.sender.key))


async def _note_staff(event: Event) -> bool:
    """For a staff message. True if they are helping someone, and so not asking."""
    docent, message, place, history = event.docent, event.message, event.message.place, event.docent.settings.history
    if place.is_one_conversation:
        turns = await docent.turns.in_place(place.key, 0, 50)
        if message.opens_post or (turns and turns[0].person == message.sender.key):
            return False
        await docent.switches.attend(place, "", history.thread_stale_days * 86400)
    elif message.quoted and message.quoted.sender and not message.quoted.sender.is_bot:
        await docent.switches.attend(place, message.quoted.sender.key, history.stale_minutes * 60)
    return True


class Bursts:
    """People send one question as several quick messages."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], list[Incoming]] = {}

    async def join(self, message: Incoming, seconds: float) -> Incoming | None:
        """The first message comes back with the whole burst in it, once that has ended. Later ones give None."""
        key = message.place.key, message.sender.key
        if key in self._open:
            self._open[key].append(message)
            return None
        burst = self._open[key] = [message]
        try:
            seen = 0
            while seen < len(burst) < _LONGEST_BURST:
                seen = len(burst)
                await asyncio.sleep(seconds)
        finally:
            del self._open[key]
        text = "\n".join(each.text for each in burst if each.text)
        return replace(message, text=text, attachments=tuple(file for each in burst for file in each.attachments))


async def overhear(event: Event, bursts: Bursts) -> None:
    if not (message := await bursts.join(event.message, event.docent.settings.support.burst_seconds)):
        return
    event = await redacted(replace(event, message=message))  # A secret can span messages.
    if event.warning.is_owed or REDACTED in message.text:
        return  # The desk gives the warning.
    event = replace(event, message=replace(message, text=message.text[: event.docent.settings.question_characters]))
    if _is_request(event) and (later := await asking.ask(event, unasked=True)):
        await later()


def _is_request(event: Event) -> bool:
    """By its words alone, so that chatter costs nothing."""
    message, knowledge = event.message, event.docent.knowledge
    if quick := knowledge.canned_reply(message.text, event.collections):
        return quick.outcome is Outcome.FAQ
    if message.quoted and message.quoted.sender and message.quoted.sender.key != message.sender.key:
        return False
    return message.opens_post or knowledge.sounds_like_question(message.text)
