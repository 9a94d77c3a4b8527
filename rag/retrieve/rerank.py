"""Reads the candidates that are in doubt more closely: chunks with a cross-encoder, and pieces word by word."""

import asyncio
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from rag.context import QueryContext
from rag.models.registry import Tokens, token_embedder
from rag.normalizing import unit
from rag.retrieve.hybrid import Candidates, meaning_scale
from rag.retrieve.query import Query, rarity
from rag.retrieve.weights import Scores, Signals, weigh
from rag.store.snapshot import StoredPiece
from rag.store.vectors import Vectors
from rag.text.markdown import plain
from rag.types import Passage

_PAIR_TOKENS = 192  # In the same time, the starts of many chunks tell more than a few whole ones.
# What is further behind the best is not read, so cannot overrule it.
_PIECE_DOUBT = 0.25  # in the search's score
_CHUNK_DOUBT, _CHUNK_DOUBT_FOLLOW_UP = 1.6, 2.35  # in log-odds
_MATCHED, _MATCHED_FOLLOW_UP = 24, 6  # pieces. A follow-up's own words tell less.
_NEAR_BEST = 4  # logits; further behind, the reranker's order says little
_PHRASE_TOKENS = 20
_QUESTIONS_ALIKE = 0.15  # how much nearer any two questions are than a question and a passage
_UNKNOWN_RARITY = 4  # A word that the documents lack is no more telling than a fairly rare one.
_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\w)_(?=\w)")  # within setRetryBudget or max_idle


async def cross_encode(ctx: QueryContext, query: Query, found: Candidates, depth: int) -> Signals:
    """For each piece, how far the reranker puts its chunk ahead of the worst that it read."""
    lead = np.zeros(len(found.passages))
    margin = _CHUNK_DOUBT_FOLLOW_UP if query.uses_history else _CHUNK_DOUBT
    doubtful = _in_doubt(weigh("shortlist", found.signals) + weigh("rules", found.signals), margin)
    chunks = np.array(list(dict.fromkeys(found.owners[doubtful].tolist())), int)[:depth]
    # It was trained on short queries, and only does harm on long ones.
    if ctx.reranker and len(chunks) > 1 and query.length < 1:
        with ctx.optional("rerank"):
            texts = [found.passages[at].plain for at in chunks]
            logits = np.array(await ctx.reranker.score(query.gist, texts, _PAIR_TOKENS))
            lead[chunks] = (logits - logits.min()) * (1 - query.length)
    near_best = np.maximum(0, lead - max(0, lead.max() - _NEAR_BEST))
    signals = {"reranker": lead, "reranker_near_best": near_best, "follow_up_reranker": query.uses_history * lead}
    return {name: values[found.owners] for name, values in signals.items()}


async def match_words(ctx: QueryContext, query: Query, found: Candidates) -> Signals:
    """Late interaction: how well each piece accounts for every word of the question, and its best phrase for them all.

    A piece that is not read gets the worst that was, less how far the search puts it behind those.
    With no model for it, the cosine stands in.
    """
    most = _MATCHED_FOLLOW_UP if query.uses_history and not ctx.is_foreign else _MATCHED
    scores = weigh("search", found.signals)
    read = _in_doubt(scores, _PIECE_DOUBT)[:most]
    signals = dict.fromkeys(("match", "phrase", "paraphrase"), found.signals["cosine"])
    if not (embedder := token_embedder(ctx.matching_embedder or ctx.question_embedder)):
        return signals
    with ctx.optional("word matching"):
        texts = [query.gist, *(piece_text(found.passages[found.owners[at]], found.pieces[at]) for at in read)]
        asked, *pieces = await embedder.embed_tokens(list(map(in_words, texts)))
        measured = await asyncio.to_thread(_likeness, asked, _weights(ctx, query, asked), pieces)
        scale = meaning_scale(ctx.settings.search.dense_weight)
        for name, values in measured.items():
            # By keywords alone, all get the first one's value: the order stays, and the confidence has its measure.
            scaled = scale * np.array(values, float) + (1 - scale) * values[0]
            signals[name] = scaled.min() - (scores[read[-1]] - scores)
            signals[name][read] = scaled
    # A synthetic question that is much like the member's stands for its chunk, whatever words that has.
    return {
        name: np.maximum(values, found.signals["question_cosine"] - _QUESTIONS_ALIKE)
        for name, values in signals.items()
    }


def _likeness(asked: Tokens, weights: Scores, pieces: list[Tokens]) -> dict[str, list[float]]:
    words, whole = unit(asked.vectors), unit(asked.vectors.mean(axis=0))
    return {
        "match": [(words @ unit(piece.vectors).T).max(axis=1) @ weights for piece in pieces],
        "phrase": [(_phrases(piece.vectors) @ whole).max() for piece in pieces],
        "paraphrase": [float(unit(piece.vectors.mean(axis=0)) @ whole) for piece in pieces],
    }


def _in_doubt(scores: Scores, margin: float) -> NDArray[np.intp]:
    """The places of the pieces that may yet be the best, best first."""
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= scores.max() - margin)]


def in_words(text: str) -> str:
    """With each identifier in the words that it is made of."""
    return _JOINT.sub(" ", text)


def piece_text(passage: Passage, piece: StoredPiece) -> str:
    context = passage.plain.rpartition("\n")[0]
    return f"{context}\n{plain(passage.text[piece.start : piece.end])}"


def _weights(ctx: QueryContext, query: Query, tokens: Tokens) -> Scores:
    """How much each token of the question counts: by its word's rarity, shared among that word's tokens."""

    def weight(term: str) -> float:
        value = rarity(ctx, term) if ctx.snapshot.chunks_with(term) else min(rarity(ctx, term), _UNKNOWN_RARITY)
        return float(max(value, 0.5) ** 0.75 * (1 if term in query.terms else 0.5))

    if ctx.is_foreign:  # The documents do not tell which of its words are rare.
        is_read: Scores = np.array([bool(word) for word in tokens.words], float)
        return is_read / max(1, len(is_read) - 2)
    counts = Counter(tokens.words)
    words = {word: max(map(weight, ctx.analyzer.terms(word)), default=0) / count for word, count in counts.items()}
    weights = np.array([words[word] for word in tokens.words])
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _phrases(vectors: Vectors) -> Vectors:
    """A unit vector for each run of tokens."""
    sums, length = np.cumsum(vectors, axis=0), min(_PHRASE_TOKENS, len(vectors) - 1)
    return unit(sums[length:] - sums[:-length])
