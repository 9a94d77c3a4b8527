"""Finds the saved answer or section hint that bears on a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, SupportsFloat

import numpy as np
from cachetools import LRUCache
from rapidfuzz import fuzz

from rag.context import QueryContext
from rag.languages.guards import conflict
from rag.languages.language import Language
from rag.languages.locale import Phrases
from rag.models.registry import Embedder
from rag.normalizing import unit
from rag.retrieve.confidence import is_sure
from rag.routes.comparing import ReadQuestion, read_questions, term_gaps, unrelated_distance
from rag.routes.faq_terms import TermReader
from rag.store.vectors import Vectors
from rag.text import escape, shorten, words
from rag.types import Answer, Outcome, Passage, SavedAnswer

_CANDIDATES = 3
_LONGEST = 400  # characters that are compared
_ANSWER_START = 200  # characters; more would drown the question
_RELATED = 0.35  # the closeness below which it is no rewording
_REMOTE = 0.15  # the closeness below which nothing can fit
_VERY_CLOSE = 0.8  # the closeness of two questions that is enough by itself
_UNLIKE = 0.7  # the gap between two terms from which one cannot stand for the other
_ALIKE = 0.5  # the share of words that two sentences have in common, in order
_ASKING_SENTENCE = re.compile(r"(?:^|(?<=[.!?。！？\n]))[^.!?。！？\n]+[?？]")


class Signals(NamedTuple):
    """How well a message fits as a rewording of a saved question."""

    closeness: float  # of the message to the saved question with its answer
    added: float  # the most that the message is about one of its terms, beyond what the saved answer is
    left_out: float  # the same for the saved question, against the message
    overlap: float  # MaxSim. It counts against: like words around another subject are a near miss.
    objected: float  # 1 if they differ in a negation, a number or the kind of question


# A logistic regression, fitted on bench/saved/development.jsonl. `python -m bench.saved_answers` measures it.
_WEIGHTS = Signals(closeness=6.2, added=-14.1, left_out=-6.7, overlap=-8.1, objected=-0.4)
_NEEDED = -8.4
_BEYOND_DOUBT = -6.5
# For a message in quite other words. A second regression, on all the sets in bench/saved, scaled to a cosine.
# It holds for the paraphrase embedder alone: with the multilingual one, a quarter of other questions would pass.
_ADDED_SHARE = 0.84
_LIKELY = 0.428


class Match(NamedTuple):
    saved: SavedAnswer
    fit: float  # as a rewording

    @property
    def is_sure(self) -> bool:
        return self.fit >= _NEEDED


@dataclass(frozen=True)
class _Shelf:
    """Some saved answers, ready to be searched."""

    reader: TermReader
    vectors: Vectors
    scale: float

    def closeness(self, cosine: SupportsFloat) -> float:
        return 1 - (1 - float(cosine)) / self.scale


def saved_answer(saved: SavedAnswer, phrases: Phrases, *, is_sure: bool = True) -> Answer:
    """The reply for a saved answer. It names its question, so that a reader can see a wrong match."""
    credit = phrases("saved_by", author=escape(saved.author), date=saved.date)
    text = f"**{escape(shorten(saved.question, 200))}**\n{saved.answer}\n\n*{credit}*"
    outcome, opening = (Outcome.FAQ, "") if is_sure else (Outcome.PARTIAL, f"{phrases('closest')}\n\n")
    return Answer(outcome, opening + text, faq=f"saved:{saved.id}")


class SavedAnswerMatcher:
    def __init__(self) -> None:
        self._vectors: LRUCache[tuple[str, str], Vectors] = LRUCache(20_000)
        self._shelves: LRUCache[tuple[object, ...], _Shelf] = LRUCache(100)

    async def match(
        self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer], ranked: Sequence[Passage]
    ) -> Match | None:
        """A saved answer to the same question in other words.

        One that barely fits gives way to a closer passage, and one that is only likely also to a sure passage.
        """
        with ctx.optional("saved answers"):
            if found := await self._best(ctx, query, [each for each in candidates if each.answer]):
                if found.fit >= _BEYOND_DOUBT or not ranked:
                    return found
                if found.is_sure or not is_sure(ranked):
                    texts = [query, _text(found.saved), ranked[0].plain]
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
                    return [replace(passage, confidence=1) for passage in passages[:_CANDIDATES]]
        return []

    async def _best(self, ctx: QueryContext, query: str, candidates: Sequence[SavedAnswer]) -> Match | None:
        """The one that the query rewords best, or else the likeliest, if any is likely. Of equals, the newest."""
        if not candidates:
            return None
        shelf, embedder, language = await self._shelf(ctx, candidates), ctx.question_embedder, ctx.locale.language
        fits, likelihoods = [], []
        for asked in await read_questions(_readings(query), shelf.reader, embedder):
            cosines = shelf.vectors @ asked.vector
            fits += [(np.inf, row) for row, each in enumerate(candidates) if _is_verbatim(asked.text, each.question)]
            for row in np.argsort(-cosines)[:_CANDIDATES].tolist():
                if (closeness := shelf.closeness(cosines[row])) < _REMOTE:
                    break
                texts = candidates[row].question, _text(candidates[row])
                question, whole = await read_questions(texts, shelf.reader, embedder)
                if _is_ruled_out(asked, question, whole, language):
                    continue
                if closeness >= _RELATED:
                    fits.append((_fit(asked, question, whole, shelf, language), row))
                if ctx.paraphrase_embedder:
                    likelihoods.append((await _implied(asked, question, whole, embedder), row))
        fit, best = max(fits, default=(-np.inf, 0))
        if fit >= _NEEDED:
            return Match(candidates[best], fit)
        likelihood, best = max(likelihoods, default=(-np.inf, 0))
        return Match(candidates[best], -np.inf) if likelihood >= _LIKELY else None

    async def _shelf(self, ctx: QueryContext, candidates: Sequence[SavedAnswer]) -> _Shelf:
        embedder, language, texts = ctx.question_embedder, ctx.locale.language, list(map(_text, candidates))
        if not (shelf := self._shelves.get(key := (embedder.name, language, *texts))):
            reader = TermReader([[each.question] for each in candidates], language, ctx.settings.faq.threshold)
            known = {text: self._vectors.get((embedder.name, text)) for text in texts}
            missing = [text for text, vector in known.items() if vector is None]
            for each in await read_questions(missing, reader, embedder):
                known[each.text] = self._vectors[embedder.name, each.text] = each.vector
            vectors = np.array([known[text] for text in texts])
            shelf = self._shelves[key] = _Shelf(reader, vectors, await unrelated_distance(reader, embedder))
        return shelf


def _text(saved: SavedAnswer) -> str:
    return f"{saved.question} {shorten(saved.answer or '', _ANSWER_START)}".strip()


def _readings(query: str) -> list[str]:
    """The message, and the one question in it if there is more around that."""
    asking = [each.strip() for each in _ASKING_SENTENCE.findall(query)]
    return list(dict.fromkeys(shorten(text, _LONGEST) for text in [query, *(asking if len(asking) == 1 else ())]))


def _is_verbatim(asked: str, question: str) -> bool:
    return asked.casefold().rstrip("?？ ") == question.casefold().rstrip("?？ ")


def _contained(message: str, wordings: Sequence[SavedAnswer]) -> list[SavedAnswer]:
    """Those whose words are in the message, in a row. The longest comes first."""
    said = f" {' '.join(words(message))} " if wordings else ""
    found = [each for each in wordings if f" {' '.join(words(each.question))} " in said]
    return sorted(found, key=lambda each: -len(each.question))


def _is_ruled_out(asked: ReadQuestion, question: ReadQuestion, whole: ReadQuestion, language: Language) -> bool:
    """Whether they ask different things, however close they are. `whole` is the saved question with its answer."""
    objection = conflict(asked.text, question.text, language)
    likeness = fuzz.ratio(words(asked.text), words(question.text)) / 100
    has_numbers = all(re.search(r"\d", each.text) for each in (asked, question))
    # A guard is sure of itself only where the rest is alike: a true paraphrase often has a "not" of its own.
    is_objected = objection and (likeness >= _ALIKE or (objection == "number" and has_numbers))
    if is_objected or not asked.terms or not question.terms:
        return True
    if not objection and _subject(asked, language) == _subject(question, language):
        return False
    added = np.minimum(term_gaps(asked, question), term_gaps(asked, whole)).max()
    is_swapped = likeness >= _ALIKE and min(added, term_gaps(question, asked).max()) > _UNLIKE
    return is_swapped or (_names_differ(asked, question) and _names_differ(asked, whole))


async def _implied(asked: ReadQuestion, question: ReadQuestion, whole: ReadQuestion, embedder: Embedder) -> float:
    """A cosine: how far the words that only one of the two has are about the other.

    Shared words are left out, because another question on the same subject has more of them than a free paraphrase.
    """
    added, left_out = _unshared(asked, question), _unshared(question, asked)
    if not (added or left_out):
        return -np.inf
    # Where one side has no words of its own, the other's count twice.
    sides = [side for side in ((asked, added, whole), (question, left_out, asked)) if side[1]]
    one, places, other = sides[0]
    in_context = unit(one.term_vectors[places].sum(axis=0)) @ other.vector
    one, places, other = sides[-1]
    [alone] = await embedder.embed_queries([" ".join(one.terms[place].word for place in places)])
    return float(_ADDED_SHARE * in_context + (1 - _ADDED_SHARE) * (alone @ other.vector))


def _unshared(question: ReadQuestion, other: ReadQuestion) -> list[int]:
    """The places of the terms that the other lacks."""
    return [place for place, term in enumerate(question.terms) if term.stem not in other.stems]


def _fit(asked: ReadQuestion, question: ReadQuestion, whole: ReadQuestion, shelf: _Shelf, language: Language) -> float:
    """How surely the message is the saved question, reworded."""
    objection = conflict(asked.text, question.text, language)
    if not objection and _subject(asked, language) == _subject(question, language):
        return _BEYOND_DOUBT
    is_very_close = not objection and shelf.closeness(asked.vector @ question.vector) >= _VERY_CLOSE
    least = _NEEDED if is_very_close else -np.inf
    if not (question.term_vectors.any() and asked.term_vectors.any()):  # The embedder has no token vectors.
        return least
    weights = (asked.tokens**2).sum(axis=1)
    signals = Signals(
        closeness=shelf.closeness(asked.vector @ whole.vector),
        added=np.minimum(_lead(asked, question), _lead(asked, whole)).max() / shelf.scale,
        left_out=_lead(question, asked).max() / shelf.scale,
        overlap=shelf.closeness(
            np.average((unit(asked.tokens) @ unit(question.tokens).T).max(axis=1), weights=weights)
        ),
        objected=bool(objection),
    )
    return max(least, float(np.dot(_WEIGHTS, signals)))


def _subject(question: ReadQuestion, language: Language) -> set[str]:
    """Its stems, with one for all the verbs that only ask whether something goes with something else."""
    verbs = language.words("goes_with")
    return {"" if term.word in verbs else term.stem for term in question.terms}


def _lead(question: ReadQuestion, other: ReadQuestion) -> Vectors:
    """For each term of the question, how much nearer it is to the question than to the other."""
    return question.term_vectors @ (question.vector - other.vector)


def _names_differ(first: ReadQuestion, second: ReadQuestion) -> bool:
    """Each names something that the other does not mention, as Windows and Linux."""
    pairs = (first, second), (second, first)
    return all(any(term.is_name and term.stem not in other.stems for term in one.terms) for one, other in pairs)
