"""What people ask that the documents do not answer."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.core.indexing.chats import ChatSources
from bot.core.insights.clusters import clusters
from bot.core.state.feedback import GapLog
from bot.core.state.saved_answers import SavedAnswers
from bot.core.state.turns import StoredTurn, Turns
from rag import Embedder, KnowledgeBase, Question
from rag.text import shorten

_EXAMPLES = 3
_MOST_CLOSED = 30  # checks that find a gap closed, in one listing
_REEMBEDDED = 300  # in one listing, after the embedder has changed


@dataclass(frozen=True)
class Gap:
    question: str
    people: int
    times: int
    examples: tuple[str, ...]  # other wordings
    turn: StoredTurn | None = None  # the one that `question` is from


@dataclass(frozen=True)
class GapScope:
    """Whose questions someone may see. None is every community, or collection."""

    communities: Sequence[str] | None = None
    collections: frozenset[str] | None = None
    quote_private: bool = False  # What was asked in a private chat always counts, but is quoted only with this.

    def holds(self, turn: StoredTurn) -> bool:
        is_theirs = self.communities is None or turn.community in self.communities
        return is_theirs and (self.collections is None or turn.is_readable_with(self.collections))


@dataclass
class Gaps:
    log: GapLog
    turns: Turns
    saved_answers: SavedAnswers
    knowledge: KnowledgeBase
    chats: ChatSources

    async def note(self, turn: StoredTurn) -> None:
        """Embedded now, so that listing the gaps needs almost no embedding."""
        await self._add([(turn.id, turn.query)], await self.knowledge.question_embedder())

    async def top(self, scope: GapScope | None = None, count: int = 10) -> list[Gap]:
        """The gaps that are still open, in members' own words, by how many people asked."""
        scope = scope or GapScope()
        ids, people, private, found = await self._groups(scope)
        quotable = np.logical_or(np.logical_not(private), scope.quote_private)
        groups, gaps = (rows for rows in found if quotable[rows].any()), list[Gap]()
        for _ in range(count + _MOST_CLOSED):
            if len(gaps) == count or (rows := await asyncio.to_thread(next, groups, None)) is None:
                break
            quoted = rows[quotable[rows]][: 3 * _EXAMPLES]
            turns = [turn for row in quoted if (turn := await self.turns.get(ids[row]))]
            # Best is one that can be opened and taught, and that makes sense without its conversation.
            turns.sort(key=lambda turn: (not turn.community, turn.query != turn.question))
            if turns and not await self._is_closed(turns[0]):
                question, *others = dict.fromkeys([await self._own_words(turn) for turn in turns])
                asked_by = len(np.unique(people[rows]))
                gaps.append(Gap(question, asked_by, len(rows), tuple(others[:_EXAMPLES]), turns[0]))
        return gaps

    async def dismiss(self, turn: str, scope: GapScope) -> None:
        """Drops the gap that a turn belongs to. It comes back if it is asked again."""
        ids, _, _, groups = await self._groups(scope)
        if turn in ids:
            row = ids.index(turn)
            group = await asyncio.to_thread(next, (rows.tolist() for rows in groups if row in rows), [row])
            await self.log.drop([ids[each] for each in group])

    async def _groups(
        self, scope: GapScope
    ) -> tuple[list[str], NDArray[np.intp], list[bool], Iterator[NDArray[np.intp]]]:
        """The turns, a number for who asked each, whether in private, and the rows of each group."""
        embedder = await self.knowledge.question_embedder()
        await self._add(await self.log.of_other_models(embedder.name, _REEMBEDDED), embedder)
        ids, askers, private, vectors = await self.log.load(embedder.name, scope.communities, scope.collections)
        people = np.unique(askers, return_inverse=True)[1]
        return ids, people, private, clusters(vectors, people)

    async def _own_words(self, turn: StoredTurn) -> str:
        """A follow-up comes after the question that it began with."""
        first = await self.turns.first_of_run(turn)
        return turn.question if first is turn else f"{shorten(first.question, 80)} → {turn.question}"

    async def _is_closed(self, turn: StoredTurn) -> bool:
        collections = frozenset(turn.collections.split())
        saved = await self.saved_answers.for_question(turn.where, collections)
        question = Question(turn.query, (), collections, saved, withheld=self.chats.withheld(turn.where))
        return await self.knowledge.is_answered_now(question, turn.seen.split(), turn.answer)

    async def _add(self, queries: Sequence[tuple[str, str]], embedder: Embedder) -> None:
        vectors = await embedder.embed_queries([query for _, query in queries])
        for (turn, _), vector in zip(queries, vectors, strict=False):
            await self.log.add(turn, embedder.name, vector)
