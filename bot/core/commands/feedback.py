"""The buttons under an answer: votes, "Solved", and asking for a human."""

from dataclasses import dataclass

from bot.core.commands.registry import on_press
from bot.core.event import Event, RefusedError
from bot.core.insights.gaps import Gaps
from bot.core.messages import Action
from bot.core.state.feedback import Feedback
from bot.core.state.retention import Retention
from bot.core.state.turns import StoredTurn, Turns
from bot.core.support.handoffs import Handoffs
from bot.core.support.solutions import Solutions
from rag import Outcome


@dataclass
class FeedbackButtons:
    turns: Turns
    feedback: Feedback
    gaps: Gaps
    retention: Retention
    handoffs: Handoffs
    solutions: Solutions

    @on_press(Action.VOTE_UP)
    async def vote_up(self, event: Event, turn_id: str) -> None:
        turn = await self._pressed(event, turn_id)
        await self.feedback.vote(turn.id, event.sender.key, helpful=True)
        if turn.outcome not in (Outcome.PARTIAL, Outcome.UNKNOWN):
            await self.gaps.log.drop_unless_voted_down(turn.id)
        await event.notice("voted")

    @on_press(Action.VOTE_DOWN)
    async def vote_down(self, event: Event, turn_id: str) -> None:
        turn = await self._pressed(event, turn_id)
        if await self.feedback.vote(turn.id, event.sender.key, helpful=False):
            await self.gaps.note(turn)
            if event.sender.key == turn.person:
                await self.retention.evict(turn.answer)
                if buttons := await self.handoffs.button(event, turn):
                    await event.reply(event.phrases("offer_human"), buttons)
                    return
        await event.notice("voted")

    @on_press(Action.ASK_HUMAN)
    async def ask_human(self, event: Event, turn_id: str) -> None:
        turn = await self._pressed(event, turn_id)
        if event.sender.key != turn.person:
            raise RefusedError("not_yours")
        await self.handoffs.call_staff(event, turn)

    @on_press(Action.MARK_SOLVED)
    async def mark_solved(self, event: Event, turn_id: str) -> None:
        await self.solutions.press(event, await self._pressed(event, turn_id))

    async def _pressed(self, event: Event, turn_id: str) -> StoredTurn:
        """The turn, which must still be stored and belong here."""
        turn, place = await self.turns.get(turn_id), event.place
        if not (turn and turn.community == place.community_key and (turn.community or turn.place == place.key)):
            raise RefusedError("expired")
        return turn
