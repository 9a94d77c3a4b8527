"""The buttons under an answer: votes, and asking for a human."""

from dataclasses import dataclass

from bot.core.access import Access
from bot.core.answering.reply import human_button
from bot.core.commands.registry import on_press
from bot.core.conversations import Conversations
from bot.core.event import Event, RefusedError
from bot.core.insights.gaps import Gaps
from bot.core.messages import Action, Reply
from bot.core.platform import DeliveryError
from bot.core.settings import Settings
from bot.core.state.access import Staff
from bot.core.state.feedback import Feedback
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.rate_limits import RateLimits
from bot.core.state.retention import Retention
from bot.core.state.turns import StoredTurn, Turns
from rag import Outcome
from rag.text import escape, shorten


@dataclass
class FeedbackButtons:
    settings: Settings
    access: Access
    staff: Staff
    place_settings: PlaceSettings
    rate_limits: RateLimits
    turns: Turns
    conversations: Conversations
    feedback: Feedback
    gaps: Gaps
    retention: Retention

    @on_press(Action.VOTE_UP)
    async def vote_up(self, event: Event, turn_id: str) -> None:
        turn = await self._turn(event, turn_id)
        await self.feedback.vote(turn.id, event.sender.key, helpful=True)
        if turn.outcome not in (Outcome.PARTIAL, Outcome.UNKNOWN):
            await self.gaps.log.drop_unless_voted_down(turn.id)
        await event.notice("voted")

    @on_press(Action.VOTE_DOWN)
    async def vote_down(self, event: Event, turn_id: str) -> None:
        turn = await self._turn(event, turn_id)
        if await self.feedback.vote(turn.id, event.sender.key, helpful=False):
            await self.gaps.note(turn)
            if event.sender.key == turn.person:
                await self.retention.evict(turn.answer)
                if buttons := await human_button(event, turn, self.staff, self.place_settings):
                    await event.reply(event.phrases("offer_human"), buttons)
                    return
        await event.notice("voted")

    @on_press(Action.ASK_HUMAN)
    async def ask_human(self, event: Event, turn_id: str) -> None:
        """Calls the staff, once for a conversation."""
        turn = await self._turn(event, turn_id)
        support, key, conversation = self.settings.support, f"handoff:{turn.community}", await self._root(event, turn)
        limits = {f"{key}:{turn.person}": support.handoffs_per_person, key: support.handoffs_per_place}
        if event.sender.key != turn.person:
            raise RefusedError("not_yours")
        if await self.feedback.is_handed_off(conversation):
            raise RefusedError("already_handed_off")
        if not await self.rate_limits.take(turn.id, limits, seconds=3600):
            raise RefusedError("no_human")
        if not await self.feedback.hand_off(conversation, turn):  # Pressed twice at once.
            raise RefusedError("already_handed_off")
        try:
            await self._call_staff(event, turn)
        except DeliveryError:
            await self.feedback.take_back(conversation)
            await event.notice("no_human")
            raise
        await event.notice("handed_off")

    async def _call_staff(self, event: Event, turn: StoredTurn) -> None:
        place, quoted = await self.place_settings.staff_chat(event.community) or event.place, event.message.quoted
        question = escape(shorten(turn.wording_for(self.settings.access.collections(place)), 500))
        text = f"{event.phrases('handoff', name=escape(event.sender.name))}\n> {question}"
        if link := quoted and event.platform.link(event.place, quoted.id):
            text += f"\n\n[{event.phrases('open')}]({link})"
        operators = sorted(each for each in await self.access.operators() if each.startswith(place.platform))
        reply = Reply(text, pings=tuple(await self.staff.members(event.community) or operators))
        shown = await event.platform.show(event.elsewhere(place, "handoff"), reply)
        await self.conversations.link(turn.id, place, shown)

    async def _root(self, event: Event, turn: StoredTurn) -> str:
        """What names the turn's conversation: its thread, or the first of a run of follow-ups."""
        if event.place.is_one_conversation:
            return turn.place
        while turn.parent and turn.query != turn.question and (parent := await self.turns.get(turn.parent)):
            turn = parent
        return turn.id

    async def _turn(self, event: Event, turn_id: str) -> StoredTurn:
        """The turn, which must still be stored and belong here."""
        turn, place = await self.turns.get(turn_id), event.place
        if turn and turn.community == place.community_key and (turn.community or turn.place == place.key):
            return turn
        raise RefusedError("expired")
