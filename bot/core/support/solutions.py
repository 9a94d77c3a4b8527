"""Marks conversations as solved or as open again, and points later askers to the threads and posts among them."""

from dataclasses import dataclass

import numpy as np

from bot.core.access import Access
from bot.core.conversations import Conversations
from bot.core.event import Event, RefusedError
from bot.core.insights.clusters import SAME_MATTER
from bot.core.messages import Action, Attention, Button, Place, Role
from bot.core.state.feedback import GapLog, SolvedLog
from bot.core.state.turns import HANDOFF, StoredTurn, Turns
from bot.core.support.handoffs import Handoffs
from bot.core.support.turn_links import TurnLinks, plain_line
from rag import KnowledgeBase, Outcome
from rag.text import words

_LINKED = 2
_TRIED = 4  # Each may cost a call to the platform.


@dataclass
class Solutions:
    knowledge: KnowledgeBase
    access: Access
    turns: Turns
    conversations: Conversations
    links: TurnLinks
    log: SolvedLog
    gaps: GapLog
    handoffs: Handoffs

    @staticmethod
    def button(event: Event, turn: StoredTurn, place: Place) -> tuple[Button, ...]:
        """The "Solved" button, in a thread or post."""
        is_closable = place.is_one_conversation and turn.outcome != Outcome.CLARIFY
        return (Action.MARK_SOLVED.button(event.phrases("solved_button"), turn.id),) if is_closable else ()

    async def mark(self, event: Event) -> bool:
        """Closes the sender's conversation, and says so. False, in silence, if they have none open here."""
        history = await self.conversations.history(event.message)
        if not history or (first := await self._first(event.place, history[-1])).person != event.sender.key:
            return False
        return await self._close(event, first, history[-1])

    async def press(self, event: Event, turn: StoredTurn) -> None:
        """The asker or the staff may press the button."""
        first = await self._first(event.place, turn)
        if first.person != event.sender.key and await self.access.role(event.sender, event.place) < Role.STAFF:
            raise RefusedError("not_yours_to_solve")
        if not await self._close(event, first, turn):
            raise RefusedError("already_solved")

    async def reopen(self, event: Event, turn: StoredTurn, place: Place) -> bool:
        """Opens the turn's conversation again. False unless it was solved, and is the sender's own."""
        first = await self._first(place, turn)
        if first.person != event.sender.key or not await self.log.remove(first.id):
            return False
        await event.platform.tag_as_solved(place, False)
        return True

    async def reopen_after_setback(self, event: Event) -> None:
        """For a message to the staff, which the bot does not answer. A hand-off returns to their list."""
        message = event.message
        history = await self.conversations.history(message) if words(message.text) and not message.is_edit else []
        if not history or not await self.log.holds((await self._first(event.place, history[-1])).id):
            return
        is_setback = (await self.knowledge.intents(message.text)).is_setback
        if is_setback and await self.reopen(event, history[-1], event.place):
            await self.handoffs.set_waiting(event.place, history[-1], True)

    async def related(self, event: Event, turn: StoredTurn, place: Place) -> str:
        """Links to solved threads on the same matter, to put under a conversation's first answer."""
        if not turn.community or (await self._first(place, turn)).id != turn.id:
            return ""
        embedder = await self.knowledge.question_embedder()
        ids, vectors = await self.log.threads(turn.community, embedder.name)
        cosines = vectors @ (await embedder.embed_queries([turn.question]))[0] if ids else np.zeros(0)
        lines: list[str] = []
        for row in np.argsort(-cosines)[:_TRIED]:
            if cosines[row] < SAME_MATTER or len(lines) == _LINKED:
                break
            if (other := await self.turns.get(ids[row])) and (url := await self._open_link(event, turn, other)):
                title = other.question.partition("\n")[0].replace("[", "(").replace("]", ")")
                lines.append(f"- [{plain_line(title, 80)}]({url})")
        return "\n".join(["", "", f"**{event.phrases('solved_before')}**", *lines]) if lines else ""

    async def _open_link(self, event: Event, turn: StoredTurn, other: StoredTurn) -> str | None:
        if other.place == turn.place or not other.is_readable_with(event.collections):
            return None
        return await self.links.url(event, other) if await event.platform.is_open_to(other.where, turn.where) else None

    async def _first(self, place: Place, turn: StoredTurn) -> StoredTurn:
        if place.is_one_conversation:
            return await self.turns.first_in(turn.place) or turn
        return await self.turns.first_of_run(turn)

    async def _close(self, event: Event, first: StoredTurn, last: StoredTurn) -> bool:
        needed_staff = await self.handoffs.set_waiting(event.place, last, False)
        model, vector = "", None
        if event.place.is_one_conversation and first.outcome != HANDOFF:
            embedder = await self.knowledge.question_embedder()
            model, [vector] = embedder.name, await embedder.embed_queries([first.question])
        if not await self.log.add(first.id, model, vector):
            return False
        if last.outcome == Outcome.PARTIAL and not needed_staff:  # The excerpts were the answer after all.
            await self.gaps.drop_unless_voted_down(last.id)
        if first.answer or last.answer or needed_staff or event.message.attention is Attention.ADDRESSED:
            await event.say("solved")  # Else the bot only overheard the question.
        await event.platform.tag_as_solved(event.place)
        return True
