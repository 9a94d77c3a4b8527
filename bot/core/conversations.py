"""Decides which earlier turns a message continues, and records new ones."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from bot.core.messages import Incoming, Place
from bot.core.presenting import explanation
from bot.core.settings import Settings
from bot.core.state.jobs import Job
from bot.core.state.turns import HANDOFF, StoredTurn, Turns
from rag import Answer, Outcome


def message_key(place: Place, message_id: str) -> str:
    return f"{place.platform}:{place.channel}:{message_id}"


@dataclass
class Conversations:
    turns: Turns
    settings: Settings
    _clarifying: LRUCache[str, bool] = field(init=False, default_factory=lambda: LRUCache(10_000))  # by place

    def may_be_clarifying(self, message: Incoming) -> bool:
        """Whether it may answer a clarifying question. Goes by memory, so that a greeting waits for no database."""
        return message.place.key in self._clarifying or message.quoted is not None

    async def history(self, message: Incoming) -> list[StoredTurn]:
        """Oldest first: the reply chain, else the thread, else the sender's own recent turns in the channel."""
        history = [turn for turn in await self._history(message) if turn.outcome != HANDOFF]  # That asked nothing.
        return self._readable(history, message.place)

    async def _history(self, message: Incoming) -> list[StoredTurn]:
        settings, place, person, now = self.settings.history, message.place, message.sender.key, time.time()
        oldest = now - settings.thread_stale_days * 86400
        if chain := await self._chain(await self.quoted_turn(message), oldest):
            return chain
        fresh_start = await self.turns.fresh_start(place.key, person)
        if place.is_one_conversation:
            thread = await self.turns.in_place(place.key, max(oldest, fresh_start), 10 * settings.turns)
            return _own_subject(thread, person)[-settings.turns :]
        recent = max(now - settings.stale_minutes * 60, fresh_start)
        return await self.turns.of_person(person, place.key, recent, settings.turns)

    async def up_to(self, turn: str, place: Place) -> list[StoredTurn]:
        """That turn, last, after those that led to it."""
        return self._readable(await self._chain(await self.turns.get(turn), 0), place)

    async def record(self, job: Job, place: Place, history: Sequence[StoredTurn], answer: Answer) -> StoredTurn:
        """Stores a turn, answered in `place`."""
        message, plan = job.message, answer.trace.plan
        if answer.outcome is Outcome.CLARIFY:
            self._clarifying[place.key] = True
        turn = StoredTurn(
            id=job.id,
            parent=history[-1].id if history else None,
            community=place.community_key,
            origin=message.place.key,
            place=place.key,
            person=message.sender.key,
            collections=" ".join(sorted(self.settings.access.collections(place))),
            question=message.text,
            query=answer.query,
            answer=answer.text,
            outcome=answer.outcome,
            created=job.created,
            ms=answer.trace.timings_ms.get("total", 0),
            llm_calls=answer.trace.llm_calls,
            cost=answer.trace.cost,
            cached=int(answer.trace.cached),
            sources=json.dumps(list(dict.fromkeys(source.path for source in answer.sources))),
            relevance=answer.relevance,
            seen=" ".join(answer.seen),
            why=explanation(answer.trace),
            trial_arm=answer.trace.arm,
            plan_confidence=plan.confidence if plan else None,
            plan_gain=plan.gain if plan else None,
        )
        return await self.turns.add_after(history, turn)

    async def link(self, turn: str, place: Place, message_ids: Sequence[str], *, is_answer: bool = False) -> None:
        await self.turns.link(turn, (message_key(place, each) for each in message_ids), is_answer=is_answer)

    async def quoted_turn(self, message: Incoming) -> StoredTurn | None:
        return await self.turns.of_message(message_key(message.place, message.quoted.id)) if message.quoted else None

    async def turn_of(self, message: Incoming) -> StoredTurn | None:
        return await self.turns.of_message(message_key(message.place, message.id))

    async def answer_ids(self, turn: StoredTurn) -> list[str]:
        """Those of the messages that hold its answer, in order."""
        ids = (key.rpartition(":")[2] for key in await self.turns.answer_messages(turn.id))
        return sorted(ids, key=lambda each: (len(each), each))

    async def start_afresh(self, message: Incoming) -> None:
        await self.turns.start_afresh(message.place.key, message.sender.key, time.time(), message.place.community_key)

    def _readable(self, history: list[StoredTurn], place: Place) -> list[StoredTurn]:
        """A reply can cross topics, a hand-off can cross groups, and a place can lose a collection."""
        allowed = self.settings.access.collections(place)
        belongs = all(turn.community == place.community_key and turn.is_readable_with(allowed) for turn in history)
        return history if belongs else []

    async def _chain(self, turn: StoredTurn | None, oldest: float) -> list[StoredTurn]:
        chain: list[StoredTurn] = []
        while turn and turn.created > oldest and len(chain) < self.settings.history.turns:
            chain.insert(0, turn)
            turn = await self.turns.get(turn.parent) if turn.parent else None
        return chain


def _own_subject(thread: list[StoredTurn], person: str) -> list[StoredTurn]:
    """The thread, up to where someone else changed the subject after `person` last spoke."""
    own = [position for position, turn in enumerate(thread) if turn.person == person]
    later = range(own[-1] + 1, len(thread)) if own else ()
    return thread[: next((position for position in later if thread[position].query == thread[position].question), None)]
