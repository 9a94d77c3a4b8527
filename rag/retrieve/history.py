"""How much the conversation so far should steer a search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.models.registry import Embedder
from rag.store.vectors import Vectors
from rag.types import Turn

_TURNS = 3
_CHARACTERS = 1000  # of each answer
_COMPLETE_TERMS, _SENTENCE_TERMS = 3, 2  # fewer may well be about the old subject, whatever the cosine
_SAME_SUBJECT = 0.3  # cosine


@dataclass(frozen=True)
class Topic:
    """What the conversation has been about."""

    vector: Vectors  # of the last answers
    weight: float
    asked: str  # the last questions
    is_optional: bool  # the message may well be about something new


async def topic_of(
    history: Sequence[Turn], vector: Vectors, terms: int, is_complete: bool, is_sentence: bool, embedder: Embedder
) -> Topic | None:
    """The topic for a message with that vector and that many search terms. None if it starts a new subject."""
    if not (turns := history[-_TURNS:]):
        return None
    texts = [(turn.answer if turn.informs else turn.query or turn.question)[:_CHARACTERS] for turn in turns]
    topic = np.mean(await embedder.embed_passages(texts), axis=0)
    if (
        is_complete
        and terms >= (_SENTENCE_TERMS if is_sentence else _COMPLETE_TERMS)
        and vector @ topic < _SAME_SUBJECT
    ):
        return None
    # The less a message says, the more it leans on what came before.
    return Topic(topic, 1 / (terms + 1), " ".join(turn.question[:_CHARACTERS] for turn in turns), is_complete)
