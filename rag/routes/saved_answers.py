"""Finds the saved answer or section hint that bears on a question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from rag.context import QueryContext
from rag.languages.language import Language
from rag.languages.locale import Phrases
from rag.models.registry import Embedder
from rag.retrieve.confidence import is_sure
from rag.routes.comparing import read_questions, unrelated_distance
from rag.routes.faq_terms import TermReader
from rag.routes.paraphrase import Judge, JudgeModel, can_judge, judge_on_demand
from rag.routes.rewording import Pair, Verdict, judge_rewording
from rag.routes.shelf import Shelf, with_answer
from rag.store.vectors import Vectors
from rag.text import escape, shorten, words
from rag.types import Answer, Outcome, Passage, SavedAnswer

_HINTED = 3  # passages of a section
# The paraphrase model's log odds. `python -m bench.saved_levels` shows what each level finds and gets wrong.
LIKELY = 1.3
_REWORDED, _SURE = -0.4, 1.9  # above that: for a close rewording, and to be sure


class Match(NamedTuple):
    saved: SavedAnswer
    verdict: Verdict

    @property
    def is_sure(self) -> bool:
        return self.verdict >= Verdict.SURE


def saved_answer(saved: SavedAnswer, phrases: Phrases, *, is_sure: bool = True) -> Answer:
    """The reply for a saved answer. It names its question, so that a reader can see a wrong match."""
    credit = phrases("saved_by", author=escape(saved.author), date=saved.date)
    text = f"**{escape(shorten(saved.question, 200))}**\n{saved.answer}\n\n*{credit}*"
    outcome, opening = (Outcome.FAQ, "") if is_sure else (Outcome.PARTIAL, f"{phrases('closest')}\n\n")
    return Answer(outcome, opening + text, faq=f"saved:{saved.id}")


class SavedAnswerMatcher:
    def __init__(self) -> None:
        self._vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(20_000)
        self._shelves: LRUCache[tuple[object, ...], Shelf] = LRUCache(100)
        self._judge = judge_on_demand(JudgeModel.LARGE)

    async def match(
        self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer], ranked: Sequence[Passage]
    ) -> Match | None:
        """A saved answer to the same question in other words.

        A sure passage comes before one that is only likely, and before one that barely fits if the passage is closer.
        """
        answers = [each for each in candidates if each.answer]
        with ctx.optional("saved answers"):
            if answers and (found := await self._best(ctx, query, answers, await self._judge_for(ctx))):
                if found.verdict is Verdict.CERTAIN or not is_sure(ranked):
                    return found
                if found.is_sure:
                    texts = [query, with_answer(found.saved.question, found.saved.answer), ranked[0].plain]
                    asked, ours, rival = await ctx.question_embedder.embed_queries(texts)
                    return found if asked @ ours >= asked @ rival else None
        return None

    async def hinted_section(
        self, ctx: QueryContext, message: str, query: str, candidates: Sequence[SavedAnswer]
    ) -> list[Passage]:
        """The section that staff attached a wording to, if the message holds that wording or means the same."""
        with ctx.optional("attached sections"):
            wordings = [each for each in candidates if each.path]
            chosen = _contained(message, wordings)
            if not chosen and (found := await self._best(ctx, query, wordings)) and found.is_sure:
                chosen = [found.saved]
            for saved in chosen:
                if passages := await ctx.snapshot.section(saved.path or "", saved.heading or ""):
                    return [replace(passage, confidence=1) for passage in passages[:_HINTED]]
        return []

    async def _judge_for(self, ctx: QueryContext) -> Judge | None:
        """None while it is being fetched, if it cannot be, and where it does not apply."""
        if not can_judge(ctx):
            return None
        if not (judge := await self._judge.get()):
            ctx.failed_steps.append("paraphrases")  # so that a miss is not cached
        return judge

    async def _best(
        self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer], judge: Judge | None = None
    ) -> Match | None:
        """The one that fits best, if any does. Of equals, the newest."""
        if not candidates:
            return None
        shelf = await self.shelf(candidates, ctx.question_embedder, ctx.locale.language, ctx.settings.faq.threshold)
        judged = [(Verdict.DIFFERENT, 0.0, 0)]
        for asked in await shelf.readings(query):
            if same := [each for each in candidates if _is_verbatim(asked.text, each.question)]:
                return Match(same[-1], Verdict.CERTAIN)
            for row, pair in (await shelf.nearest(asked, judge)).items():
                if judge:
                    score = await judge.score(asked.text, *shelf.entries[row])
                    judged.append((judge_paraphrase(pair, score - LIKELY), score, row))
                else:
                    judged.append((*judge_rewording(pair), row))
        best, _, row = max(judged)
        return Match(candidates[row], best) if best else None

    async def shelf(
        self, candidates: Sequence[SavedAnswer], embedder: Embedder, language: Language, threshold: float
    ) -> Shelf:
        """`threshold` is the rapidfuzz score from which a word counts as a typo."""
        saved = [(each.question, each.answer or "") for each in candidates]
        if not (shelf := self._shelves.get(key := (embedder.name, language, *saved))):
            reader = TermReader([[each] for each, _ in saved], language, threshold)
            texts = [with_answer(*each) for each in saved]
            known = {text: self._vectors.get((embedder.name, text)) for text in texts}
            missing = [text for text, vector in known.items() if vector is None]
            for each in await read_questions(missing, reader, embedder):
                known[each.text] = self._vectors[embedder.name, each.text] = each.vector
            vectors = np.array([known[text] for text in texts])
            scale = await unrelated_distance(reader, embedder)
            shelf = self._shelves[key] = Shelf(saved, vectors, scale, reader, embedder, language)
        return shelf


def judge_paraphrase(pair: Pair, lead: float) -> Verdict:
    """`lead` is how far the paraphrase model's score is above `LIKELY`. A close rewording counts a level more."""
    if pair.looks_different:
        return Verdict.LIKELY if lead >= _SURE else Verdict.DIFFERENT
    reworded, _ = judge_rewording(pair)
    if lead >= 0 or pair.has_same_terms:
        return max(Verdict.SURE if lead >= _SURE else Verdict.LIKELY, reworded)
    return Verdict.LIKELY if lead >= _REWORDED and reworded else Verdict.DIFFERENT


def _is_verbatim(asked: str, question: str) -> bool:
    return asked.casefold().rstrip("?？ ") == question.casefold().rstrip("?？ ")


def _contained(message: str, wordings: Sequence[SavedAnswer]) -> list[SavedAnswer]:
    """Those whose words are in the message, in a row. The longest comes first."""
    said = f" {' '.join(words(message))} " if wordings else ""
    found = [each for each in wordings if f" {' '.join(words(each.question))} " in said]
    return sorted(found, key=lambda each: -len(each.question))
