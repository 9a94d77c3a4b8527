"""Messages that are not addressed to the bot: staff joining in, and questions in help channels."""

import asyncio
from dataclasses import dataclass, field, replace

from bot.core.answering.intake import Intake
from bot.core.event import Event
from bot.core.messages import Attention, Incoming
from bot.core.settings import Settings
from bot.core.state.access import Staff
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.turns import Turns
from rag import KnowledgeBase, Outcome
from rag.text import REDACTED

_LONGEST_BURST = 6  # messages


@dataclass
class Listener:
    settings: Settings
    knowledge: KnowledgeBase
    intake: Intake
    staff: Staff
    place_settings: PlaceSettings
    turns: Turns
    _bursts: dict[tuple[str, str], list[Incoming]] = field(init=False, default_factory=dict)

    async def listens(self, event: Event) -> bool:
        """Whether the message is addressed to the bot, in its own thread, or in a help channel."""
        is_overheard = event.message.attention is Attention.OVERHEARD
        return not is_overheard or await self.place_settings.get(event.place, "help") in ("on", "trial")

    async def is_left_to_staff(self, event: Event) -> bool:
        return await self.staff.is_helping(event.place, event.sender.key)

    async def note_staff(self, event: Event) -> bool:
        """Notes whom a staff message helps, so that the bot keeps out. False if its writer is the one who asks."""
        quoted, place, history = event.message.quoted, event.place, self.settings.history
        if place.is_one_conversation:
            turns = await self.turns.in_place(place.key, 0, 50)
            if event.message.opens_post or (turns and turns[0].person == event.sender.key):
                return False
            await self.staff.mark_active(place, "", history.thread_stale_days * 86400)
        elif quoted and quoted.sender and not quoted.sender.is_bot:
            await self.staff.mark_active(place, quoted.sender.key, history.stale_minutes * 60)
        return True

    async def overhear(self, event: Event) -> None:
        """Tries to answer a message in a help channel, if it asks for something."""
        if not (message := await self._join_burst(event.message)):
            return
        event = await replace(event, message=message).redacted()  # A secret can span messages.
        if event.warning.is_owed or REDACTED in message.text:
            return  # The dispatcher gives the warning.
        event = replace(event, message=replace(message, text=message.text[: self.settings.question_characters]))
        if self._is_request(event) and (answer := await self.intake.ask(event, unasked=True)):
            await answer()

    async def _join_burst(self, message: Incoming) -> Incoming | None:
        """Joins a person's quick messages. The first comes back with them all in it, and later ones give None."""
        key = message.place.key, message.sender.key
        if key in self._bursts:
            self._bursts[key].append(message)
            return None
        burst = self._bursts[key] = [message]
        try:
            seen = 0
            while seen < len(burst) < _LONGEST_BURST:
                seen = len(burst)
                await asyncio.sleep(self.settings.support.burst_seconds)
        finally:
            del self._bursts[key]
        text = "\n".join(each.text for each in burst if each.text)
        return replace(message, text=text, attachments=tuple(file for each in burst for file in each.attachments))

    def _is_request(self, event: Event) -> bool:
        """Judged by its words alone, so that chatter costs nothing."""
        message = event.message
        if canned := self.knowledge.canned_reply(message.text, event.collections):
            return canned.outcome is Outcome.FAQ
        if message.quoted and message.quoted.sender and message.quoted.sender.key != message.sender.key:
            return False
        return message.opens_post or self.knowledge.sounds_like_question(message.text)
