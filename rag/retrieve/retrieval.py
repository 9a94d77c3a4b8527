"""What retrieval found for one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from rag.retrieve.grading import SEEN_LETTERS, best_relevance
from rag.retrieve.history import Topic
from rag.types import Answer, Passage
from rag.understand.planner import Intent

_SEEN = 20


@dataclass(frozen=True)
class Retrieval:
    query: str
    parts: Sequence[Sequence[Passage]]  # a ranking for each sub-question
    intent: Intent = Intent.FACTUAL
    used_history: bool = False
    wants_more: bool = False  # "tell me more", so the last answer's passage is no use
    lookup: Mapping[str, object] | None = None  # as the planner filled it in, unchecked

    @property
    def ranked(self) -> list[Passage]:
        """The parts' rankings in turns, so that each is represented near the top."""
        unique: dict[int, Passage] = {}
        for row in zip_longest(*self.parts):
            for passage in filter(None, row):
                unique.setdefault(passage.id, passage)
        return list(unique.values())

    def prepend(self, passages: Sequence[Passage]) -> "Retrieval":
        return replace(self, parts=[[*passages, *self.parts[0]], *self.parts[1:]])

    def with_metadata(self, answer: Answer) -> Answer:
        """The answer, with a record of what was found."""
        ranked = self.ranked
        return replace(
            answer,
            query=answer.query or self.query,
            retrieved=tuple(dict.fromkeys([*answer.retrieved, *(passage.path for passage in ranked)]))[:10],
            relevance=best_relevance(ranked),
            seen=tuple(passage.hash[:SEEN_LETTERS] for passage in ranked[:_SEEN]),
        )


@dataclass(frozen=True)
class FirstRound:
    """The search in the asker's own words, which a plan builds on."""

    retrieval: Retrieval
    candidates: list[Passage]  # before reranking
    topic: Topic | None
