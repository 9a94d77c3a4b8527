"""What people ask that the documents do not answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bot.core.insights.clusters import clusters
from bot.core.state.feedback import GapLog
from bot.core.state.saved_answers import SavedAnswers
from bot.core.state.turns import StoredTurn, Turns
from rag import Embedder, KnowledgeBase, Question

_EXAMPLES = 3
_MOST_CLOSED = 30  # checks that find a gap closed, in one listing
_REEMBEDDED = 300  # in one listing, after the embedder has changed


@dataclass(frozen=True)
class Gap:
    question: str
    people: int
    times: int
    examples: tuple[str, ...]  # other wordings


@dataclass
class Gaps:
    log: GapLog
    turns: Turns
    saved_answers: SavedAnswers
    knowledge: KnowledgeBase

    async def note(self, turn: StoredTurn) -> None:
        """Embedded now, so that listing the gaps needs almost no embedding."""
        await self._add([(turn.id, turn.query)], await self.knowledge.question_embedder())

    async def top(
        self,
        communities: Sequence[str] | None = None,
        count: int = 10,
        *,
        collections: frozenset[str] | None = None,
        quote_private: bool = False,
    ) -> list[Gap]:
        """The gaps that are still open, by how many people asked. None is every community, or collection.

        What was asked in a private chat counts toward a gap, but is quoted only with `quote_private`.
        """
        embedder = await self.knowledge.question_embedder()
        await self._add(await self.log.of_other_models(embedder.name, _REEMBEDDED), embedder)
        ids, askers, private, vectors = await self.log.load(embedder.name, communities, collections)
        people = np.unique(askers, return_inverse=True)[1]
        quotable = np.logical_or(np.logical_not(private), quote_private)
        groups, gaps = (rows for rows in clusters(vectors, people) if quotable[rows].any()), list[Gap]()
        for _ in range(count + _MOST_CLOSED):
            if len(gaps) == count or (rows := await asyncio.to_thread(next, groups, None)) is None:
                break
            quoted = rows[quotable[rows]][: 3 * _EXAMPLES]
            turns = [turn for row in quoted if (turn := await self.turns.get(ids[row]))]
            if turns and not await self._is_closed(turns[0]):
                question, *others = dict.fromkeys(turn.query for turn in turns)
                gaps.append(Gap(question, len(np.unique(people[rows])), len(rows), tuple(others[:_EXAMPLES])))
        return gaps

    async def _is_closed(self, turn: StoredTurn) -> bool:
        collections = frozenset(turn.collections.split())
        saved = await self.saved_answers.for_question(turn.community, collections)
        question = Question(turn.query, (), collections, saved)
        return await self.knowledge.is_answered_now(question, turn.seen.split(), turn.answer)

    async def _add(self, queries: Sequence[tuple[str, str]], embedder: Embedder) -> None:
        vectors = await embedder.embed_queries([query for _, query in queries])
        for (turn, _), vector in zip(queries, vectors, strict=False):
            await self.log.add(turn, embedder.name, vector)
