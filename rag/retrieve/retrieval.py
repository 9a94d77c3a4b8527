"""What retrieval found for one question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from rag.retrieve.confidence import best_confidence, log_odds
from rag.types import Answer, Passage
from rag.understand.planner import QuestionKind

_SEEN = 20
SEEN_LETTERS = 8  # of a chunk's hash, where a question's record lists the chunks that were weighed


@dataclass(frozen=True)
class Retrieval:
    query: str
    parts: Sequence[Sequence[Passage]]  # a ranking for each sub-question
    wording: str = ""  # what was searched for, with typos mended
    length: float = 0  # of the message, from 0 to 1
    intent: QuestionKind = QuestionKind.FACTUAL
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
            relevance=log_odds(best_confidence(ranked)),
            seen=tuple(passage.hash[:SEEN_LETTERS] for passage in ranked[:_SEEN]),
        )
