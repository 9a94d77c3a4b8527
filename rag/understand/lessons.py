"""Finds what staff taught that bears on a question."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from rag.answer.evidence import best_relevance
from rag.languages.phrases import Phrases
from rag.markdown import escape
from rag.retrieve.retriever import Retriever
from rag.store.vectors import Vectors
from rag.text import shorten
from rag.types import Answer, Lesson, Outcome, Passage
from rag.understand.guards import conflict
from rag.understand.message import Message

_CLOSE, _VERY_CLOSE = 0.6, 0.75  # cosines between the two questions
_RELEVANT, _VERY_RELEVANT = -2, 3  # the reranker's logit for a saved question with its answer
_CANDIDATES = 3


def saved_answer(lesson: Lesson, phrases: Phrases) -> Answer:
    """It names the question that it was saved for, so that a reader can see a wrong match."""
    credit = phrases("saved_by", author=escape(lesson.author), date=lesson.date)
    text = f"**{escape(shorten(lesson.question, 200))}**\n{lesson.answer}\n\n*{credit}*"
    return Answer(Outcome.FAQ, text, faq=f"saved:{lesson.id}")


class Lessons:
    def __init__(self) -> None:
        self._vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(20_000)

    async def answer(
        self, query: str, lessons: Sequence[Lesson], ranked: Sequence[Passage], retriever: Retriever
    ) -> Lesson | None:
        """A saved answer to the same question in other words, unless the documents answer it better."""
        with retriever.trace.optional("saved answers"):
            return await self._answer(query, lessons, ranked, retriever)
        return None

    async def _answer(
        self, query: str, lessons: Sequence[Lesson], ranked: Sequence[Passage], retriever: Retriever
    ) -> Lesson | None:
        close = await self._close(query, [each for each in lessons if each.answer], retriever)
        if not close or not retriever.reranker:
            return next((lesson for lesson, cosine in close if cosine >= _VERY_CLOSE), None)
        logits = await retriever.reranker.score(query, [f"{each.question}\n{each.answer}" for each, _ in close])
        documents, best = best_relevance(ranked), int(np.argmax(logits))
        lesson, cosine = close[best]
        # Either score alone lets "for seniors" pass as "for students", unless it is very high.
        fits = logits[best] >= (_RELEVANT if cosine >= _VERY_CLOSE else _VERY_RELEVANT)
        return lesson if fits and (documents is None or logits[best] >= documents) else None

    async def sections(self, query: str, lessons: Sequence[Lesson], retriever: Retriever) -> list[Passage]:
        """The section that staff attached this wording to. Like a synthetic question, it stands for its parent."""
        with retriever.trace.optional("attached sections"):
            for lesson, cosine in await self._close(query, [each for each in lessons if each.path], retriever):
                passages = await retriever.searcher.snapshot.section(lesson.path or "", lesson.heading or "")
                if passages and cosine >= _VERY_CLOSE:
                    return [replace(passage, question_similarity=1) for passage in passages[:_CANDIDATES]]
        return []

    async def _close(self, query: str, lessons: Sequence[Lesson], retriever: Retriever) -> list[tuple[Lesson, float]]:
        if not lessons:
            return []
        embedder, language = retriever.question_embedder, retriever.language
        texts = [query, *(lesson.question for lesson in lessons)]
        known = {text: self._vectors[embedder.name, text] for text in texts if (embedder.name, text) in self._vectors}
        missing = [text for text in texts if text not in known]
        known |= zip(missing, await embedder.embed_queries(missing), strict=True)
        self._vectors.update({(embedder.name, lesson.question): known[lesson.question] for lesson in lessons})
        cosines = np.array([known[text] for text in texts[1:]]) @ known[query]
        return [
            (lessons[row], float(cosines[row]))
            for row in np.argsort(-cosines)[:_CANDIDATES]
            if cosines[row] >= _CLOSE
            and not conflict(query, lessons[row].question, language)
            and not _names_differ(Message(query, language), Message(lessons[row].question, language))
        ]


def _names_differ(first: Message, second: Message) -> bool:
    """Each names something that the other does not mention, as Windows and Linux."""

    def own_names(message: Message, other: Message) -> bool:
        return any(each.kind == "name" and each.text.lower() not in other.text.lower() for each in message.entities)

    return own_names(first, second) and own_names(second, first)
