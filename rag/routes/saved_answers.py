"""Finds the saved answer or section hint that bears on a question."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from cachetools import LRUCache

from rag.context import QueryContext
from rag.languages.guards import conflict
from rag.languages.locale import Phrases
from rag.languages.parsed import ParsedText
from rag.retrieve.grading import best_relevance
from rag.store.vectors import Vectors
from rag.text import escape, shorten
from rag.types import Answer, Outcome, Passage, SavedAnswer

_CLOSE, _VERY_CLOSE = 0.6, 0.75  # cosines between the two questions
_RELEVANT, _VERY_RELEVANT = -2, 3  # the reranker's logit for a saved question with its answer
_CANDIDATES = 3


def saved_answer(saved: SavedAnswer, phrases: Phrases) -> Answer:
    """The reply for a saved answer. It names its question, so that a reader can see a wrong match."""
    credit = phrases("saved_by", author=escape(saved.author), date=saved.date)
    text = f"**{escape(shorten(saved.question, 200))}**\n{saved.answer}\n\n*{credit}*"
    return Answer(Outcome.FAQ, text, faq=f"saved:{saved.id}")


class SavedAnswerMatcher:
    def __init__(self) -> None:
        self._vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(20_000)

    async def match(
        self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer], ranked: Sequence[Passage]
    ) -> SavedAnswer | None:
        """A saved answer to the same question in other words, unless the documents answer it better."""
        with ctx.optional("saved answers"):
            close = await self._close(ctx, query, [each for each in candidates if each.answer])
            if not close or not ctx.reranker:
                return next((saved for saved, cosine in close if cosine >= _VERY_CLOSE), None)
            logits = await ctx.reranker.score(query, [f"{each.question}\n{each.answer}" for each, _ in close])
            documents, best = best_relevance(ranked), int(np.argmax(logits))
            saved, cosine = close[best]
            # Either score alone lets "for seniors" pass as "for students", unless it is very high.
            fits = logits[best] >= (_RELEVANT if cosine >= _VERY_CLOSE else _VERY_RELEVANT)
            return saved if fits and (documents is None or logits[best] >= documents) else None
        return None

    async def hinted_section(self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer]) -> list[Passage]:
        """The section that staff attached this wording to. Like a synthetic question, it stands for its parent."""
        with ctx.optional("attached sections"):
            for saved, cosine in await self._close(ctx, query, [each for each in candidates if each.path]):
                passages = await ctx.snapshot.section(saved.path or "", saved.heading or "")
                if passages and cosine >= _VERY_CLOSE:
                    return [replace(passage, question_similarity=1) for passage in passages[:_CANDIDATES]]
        return []

    async def _close(
        self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer]
    ) -> list[tuple[SavedAnswer, float]]:
        if not candidates:
            return []
        embedder, language = ctx.question_embedder, ctx.locale.language
        texts = [query, *(saved.question for saved in candidates)]
        known = {text: self._vectors[embedder.name, text] for text in texts if (embedder.name, text) in self._vectors}
        missing = [text for text in texts if text not in known]
        known |= zip(missing, await embedder.embed_queries(missing), strict=True)
        self._vectors.update({(embedder.name, saved.question): known[saved.question] for saved in candidates})
        cosines = np.array([known[text] for text in texts[1:]]) @ known[query]
        return [
            (candidates[row], float(cosines[row]))
            for row in np.argsort(-cosines)[:_CANDIDATES]
            if cosines[row] >= _CLOSE
            and not conflict(query, candidates[row].question, language)
            and not _names_differ(ParsedText(query, language), ParsedText(candidates[row].question, language))
        ]


def _names_differ(first: ParsedText, second: ParsedText) -> bool:
    """Each names something that the other does not mention, as Windows and Linux."""

    def own_names(message: ParsedText, other: ParsedText) -> bool:
        return any(each.kind == "name" and each.text.lower() not in other.text.lower() for each in message.entities)

    return own_names(first, second) and own_names(second, first)
