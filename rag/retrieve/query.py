"""Turns a message, as a member typed it, into what is searched for."""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.context import QueryContext
from rag.languages.parsed import ParsedText
from rag.retrieve.spelling import respell
from rag.store.vectors import Vectors
from rag.text.strings import fold, sentences, words
from rag.types import Turn

# The frames of a stack trace name the member's own files. Its error lines are what documents mention.
_FRAME = re.compile(
    r'^[ \t]*+(?:File "[^\n"]*", line \d.*(?:\n[ \t]{3,}+(?!File ").*){0,2}|Traceback \(most.*'
    r"|at (?:[\w$.<>/]++\(|(?:\S+ ){0,3}\S+:\d).*|#\d+ +(?:0x|/).*|\.\.\. ?\d* ?(?:more)?|[ ^~]+)$",
    re.M,
)
CODE = re.compile(r"[a-z]+_?\d{3,}[a-z]?$")  # E1043, SQL0805N
_SHORT_MESSAGE, _TITLE = 160, 250  # characters
_TURNS, _TURN_CHARACTERS, _ANSWER_START = 3, 1000, 300
_COMPLETE_TERMS, _SENTENCE_TERMS = 3, 2  # fewer may well be about the old subject, whatever the cosine
_BYTES_A_TERM = 13
_SAME_SUBJECT = 0.3  # cosine
_FEW_TERMS, _MANY_TERMS, _MOST_TERMS = 6, 20, 300


@dataclass(frozen=True)
class Query:
    text: str  # with typos mended and no stack frames
    gist: str  # what the rerankers read
    terms: dict[str, float]  # how telling each is: its inverse document frequency
    excluded: frozenset[str]  # the terms after a word such as "without"
    length: float  # from 0, a few words, to 1, a story or a forum post
    vector: Vectors  # empty if the embedder failed
    sought: Vectors  # where its answer is likely to lie, by the adapted embedder; else the same
    topic: Vectors  # of the last answers, weighted by how much the message leans on them
    earlier: dict[str, float]  # the terms of the last question, weighted likewise
    exchange: Vectors  # of the message read with the last question and answer; zero unless it leans on them

    @property
    def uses_history(self) -> bool:
        return bool(self.topic.any())


async def make_query(
    ctx: QueryContext, text: str, history: Sequence[Turn] = (), *, leans: bool = False, others: Sequence[str] = ()
) -> Query:
    """`leans` says that the text makes no sense without the history. `others` are further wordings of it."""
    lines = dict.fromkeys(line.strip() for line in _FRAME.sub("", text).split("\n"))
    text = ctx.aliases.expand("\n".join(filter(None, lines)) or text)
    text = text if ctx.is_foreign else respell(ctx, text)
    gist, others = _gist(ctx, text), [ctx.aliases.expand(each) for each in others]
    excluded, size = _excluded(ctx, text), _size(ctx, text)
    terms = _rarity(ctx, " ".join(others), 0.5) | _rarity(ctx, text)
    if history and _is_only_a_code(ctx, text, terms, leans):
        history, leans = (), False

    before = (history[-1].query or history[-1].question)[-_SHORT_MESSAGE:] if history else ""
    vector = sought = topic = last = exchange = np.zeros(0, np.float32)
    with ctx.trace.timed("embed"), ctx.optional("embed"):
        texts = list(dict.fromkeys([text, gist, *others]))
        embedders = filter(None, (ctx.bridge or ctx.embedder, ctx.query_embedder))
        made = await asyncio.gather(*(embedder.embed_queries(texts) for embedder in embedders))
        vector, sought = made[0].mean(axis=0), made[-1].mean(axis=0)
        topic = last = exchange = np.zeros_like(vector)
        if history and ctx.settings.search.history_weight:
            topic, last, exchange = await _conversation(ctx, history, before, gist)

    # The less a message says, the more it leans on what came before.
    is_continued = vector.size and (
        leans or not _is_complete(ctx, text) or max(vector @ topic, vector @ last) >= _SAME_SUBJECT
    )
    weight = np.float32(ctx.settings.search.history_weight / (size + 1) if is_continued else 0)
    return Query(
        text,
        f"{before} {gist}".lstrip() if leans else gist,
        terms,
        excluded,
        min(1, max(0, (size - _FEW_TERMS) / (_MANY_TERMS - _FEW_TERMS))),
        vector,
        sought,
        topic * weight,
        _rarity(ctx, before, float(weight)),
        exchange * (weight > 0),
    )


def rarity(ctx: QueryContext, term: str) -> float:
    """The term's inverse document frequency, as BM25 has it."""
    count = ctx.snapshot.chunks_with(term)
    return math.log(1 + (ctx.snapshot.size - count + 0.5) / (count + 0.5))


def _rarity(ctx: QueryContext, text: str, weight: float = 1) -> dict[str, float]:
    terms = list(dict.fromkeys(ctx.analyzer.terms(text)))[:_MOST_TERMS]
    if ctx.is_foreign:  # Only names, numbers and borrowed words carry over. "Die" and "con" match by accident.
        common = set(ctx.analyzer.stems(" ".join(ctx.locale.language.entries("stop"))))
        terms = [term for term in terms if term not in common and (ctx.snapshot.chunks_with(term) or CODE.match(term))]
    return {term: weight * rarity(ctx, term) for term in terms}


def _size(ctx: QueryContext, text: str) -> int:
    """How many terms the text has. The documents' analyzer cannot tell for another language, but bytes can."""
    if ctx.is_foreign:
        return len(fold(text).encode(errors="replace")) // _BYTES_A_TERM
    return len(set(ctx.analyzer.terms(text)))


def _gist(ctx: QueryContext, text: str) -> str:
    """Of a long message, its title line or the sentences that ask, if they say enough."""
    title, _, body = text.partition("\n")
    asking = " ".join(each for each in sentences(text) if each.rstrip().endswith(("?", "？")))
    gist = title if body and len(title) < _TITLE else asking
    return gist if len(text) > _SHORT_MESSAGE and len(ctx.analyzer.terms(gist)) >= _COMPLETE_TERMS else text


def _excluded(ctx: QueryContext, text: str) -> frozenset[str]:
    following = ParsedText(text[:_TITLE], ctx.locale.language).words_after("excluding")
    return frozenset(term for word in following for term in ctx.analyzer.terms(word))


async def _conversation(
    ctx: QueryContext, history: Sequence[Turn], last_question: str, message: str
) -> tuple[Vectors, Vectors, Vectors]:
    """The vectors of what the last answers said, of the last question, and of the message with both."""
    said = [
        (turn.answer if turn.informs else turn.query or turn.question)[:_TURN_CHARACTERS] for turn in history[-_TURNS:]
    ]
    embedder = ctx.bridge or ctx.embedder
    queries = [last_question, f"{message[:_TITLE]}\n{last_question}\n{said[-1][:_ANSWER_START]}"]
    answers, [asked, exchange] = await asyncio.gather(embedder.embed_passages(said), embedder.embed_queries(queries))
    return answers.mean(axis=0), asked, exchange


def _is_only_a_code(ctx: QueryContext, text: str, terms: dict[str, float], leans: bool) -> bool:
    """Whether it is little but a code that the documents have. That is a subject by itself, whatever came before."""
    is_bare = len(words(text)) <= (1 if leans else 2)
    return is_bare and any(CODE.match(term) and ctx.snapshot.chunks_with(term) for term in terms)


def _is_complete(ctx: QueryContext, text: str) -> bool:
    """Whether it says enough to start a new subject."""
    is_sentence = ParsedText(text[:_TITLE], ctx.locale.language).opening("question")
    return _size(ctx, text) >= (_SENTENCE_TERMS if is_sentence else _COMPLETE_TERMS)
