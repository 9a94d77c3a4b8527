"""Answers one question in a chat, and records the turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.event import Event
from bot.core.live import LiveReply
from bot.core.messages import Address, Button, Place, Reply
from bot.core.presenting import answer_text
from bot.core.state.turns import StoredTurn
from rag.markdown import tables_as_lists
from rag.types import Answer, Outcome, Question

CONFIDENT = (Outcome.ANSWERED, Outcome.FAQ)


@dataclass(frozen=True)
class Answering:
    event: Event
    history: Sequence[StoredTurn]
    is_personal: bool = False

    async def run(self) -> None:
        docent, platform = self.event.docent, self.event.platform
        address = await platform.open_conversation(self.event.message)
        async with LiveReply(platform, address) as live:
            async with platform.typing(address):
                question = await self.question(address.place)
                answer = await docent.pipeline.ask(question, lambda draft: live.draft(tables_as_lists(draft)))
            await self.deliver(answer, address, live)

    async def question(self, place: Place, *, unasked: bool = False) -> Question:
        event, message = self.event, self.event.message
        return Question(
            message.text,
            tuple(turn.as_turn() for turn in self.history),
            event.collections,
            await event.docent.lessons.for_question(place.community_key, event.collections),
            unasked=unasked,
            is_personal=self.is_personal,
            conversation=place.key if place.is_one_conversation else f"{place.key}:{message.sender.key}",
        )

    async def record(self, answer: Answer, place: Place) -> StoredTurn:
        docent, message = self.event.docent, self.event.message
        turn = await docent.conversations.record(message, place, self.history, answer)
        await docent.conversations.link(turn.id, place, [message.id])
        if answer.outcome in (Outcome.UNKNOWN, Outcome.PARTIAL) and answer.seen:
            await docent.gaps.note(turn)
        return turn

    async def deliver(self, answer: Answer, address: Address, live: LiveReply) -> None:
        docent = self.event.docent
        turn = await self.record(answer, address.place)
        await live.finish(
            Reply(answer_text(answer, docent.phrases), await self._buttons(answer, turn), answer.attachments)
        )
        await docent.conversations.link(turn.id, address.place, live.shown, is_answer=True)

    async def _buttons(self, answer: Answer, turn: StoredTurn) -> tuple[Button, ...]:
        docent, phrases = self.event.docent, self.event.docent.phrases
        buttons = [Button(option, f"pick:{turn.id}:{number}") for number, option in enumerate(answer.options)]
        if docent.settings.support.feedback and answer.outcome in (*CONFIDENT, Outcome.PARTIAL):
            buttons += [Button(phrases("helpful"), f"up:{turn.id}"), Button(phrases("not_helpful"), f"down:{turn.id}")]
        if answer.outcome in (Outcome.UNKNOWN, Outcome.PARTIAL):
            buttons += await human_button(self.event, turn)
        return tuple(buttons)


async def human_button(event: Event, turn: StoredTurn) -> tuple[Button, ...]:
    """None where there is nobody to call."""
    docent, community = event.docent, turn.community
    has_staff = community and (await docent.staff.members(community) or await docent.switches.staff_chat(community))
    return (Button(docent.phrases("ask_human"), f"human:{turn.id}"),) if has_staff else ()
