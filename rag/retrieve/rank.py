"""From a query to ranked passages: search, rerank, and weigh how likely each piece is to be the answer."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from rag.context import QueryContext
from rag.retrieve.confidence import Reading, confidence, read_question
from rag.retrieve.hybrid import Candidates, search
from rag.retrieve.posts import in_precedence
from rag.retrieve.query import Query
from rag.retrieve.rerank import cross_encode, match_words
from rag.retrieve.weights import Scores, Signals, Weights, group_max, weigh
from rag.types import Passage, Piece

_OF_CHUNKS = ("cosine", "sought", "topic", "overlap", "match", "phrase", "paraphrase")
_RUNS_ON = 0.25  # of a piece's share goes to the next, since the answer to a long message takes several
_NEAR = 4  # pieces from a symptom to its remedy


async def rank(ctx: QueryContext, query: Query, depth: int) -> list[Passage]:
    """The passages, best first, with their pieces' shares. The cross-encoder reads `depth` of them at most."""
    if not (found := await gather(ctx, query, depth)):
        return []
    passages = in_precedence(found, partial(weigh_passages, question=read_question(ctx, query)), query.text)
    ctx.trace.note(f"ranked: {query.text}", passages)
    return passages


async def gather(ctx: QueryContext, query: Query, depth: int) -> Candidates | None:
    """The candidates, with every signal that the weights name."""
    with ctx.trace.timed("search"):
        if not (found := await search(ctx, query)):
            return None
    with ctx.trace.timed("rerank"):
        found = found.with_signals(await match_words(ctx, query, found))
        found = found.with_signals(_in_context(found, query, ctx.is_foreign) | _layout(found, query.length))
        return found.with_signals(await cross_encode(ctx, query, found, depth))


def weigh_passages(found: Candidates, question: Reading, weights: Weights | None = None) -> list[Passage]:
    relevance = group_max(weigh("chunks", found.signals, weights) + weigh("rules", found.signals), found.owners)
    cosines = group_max(found.signals["cosine"], found.owners)
    shares = piece_shares(found, weights)
    sureness = confidence(found, question, shares, weights)
    shares = _remedy_first(found, shares)
    pieces: list[list[Piece]] = [[] for _ in found.passages]
    for piece, owner, share in zip(found.pieces, found.owners, shares.tolist(), strict=True):
        pieces[owner].append(Piece(piece.start, piece.end, share))
    relative = group_max(shares, found.owners) / shares.max()
    passages = [
        replace(
            found.passages[owner],
            similarity=float(cosines[at]),
            score=float(relevance[at]),
            confidence=sureness * float(relative[at]),
            pieces=tuple(pieces[owner]),
        )
        for owner, at in zip(*np.unique(found.owners, return_index=True), strict=True)
    ]
    return sorted(passages, key=lambda passage: -passage.score)


def piece_shares(found: Candidates, weights: Weights | None = None) -> Scores:
    """How likely each piece is to be the best."""
    scores = weigh("pieces", found.signals, weights) + weigh("rules", found.signals)
    shares: Scores = np.exp(scores - scores.max())
    shares += found.signals["runs_on"] * shares[found.previous]
    shares /= shares.sum()
    return shares


def _remedy_first(found: Candidates, shares: Scores) -> Scores:
    """A symptom tells a member what they already know, so the best one trades places with the remedy after it."""
    symptom = found.pieces[best := int(shares.argmax())]
    after = [
        (piece.position, at)
        for at, piece in enumerate(found.pieces)
        if piece.role == 1 and found.pages[at] == found.pages[best] and 0 < piece.position - symptom.position <= _NEAR
    ]
    if symptom.role >= 0 or not after:
        return shares
    swapped, remedy = shares.copy(), min(after)[1]
    swapped[[best, remedy]] = shares[[remedy, best]]
    return swapped


def _in_context(found: Candidates, query: Query, is_foreign: bool) -> Signals:
    """What a piece gains from its chunk, section and page. A long message tells the page better than the lines."""
    sections = {passage.section: at for at, passage in enumerate(found.passages)}
    section = np.array([sections[passage.section] for passage in found.passages])[found.owners]
    signals, own, pages, length = found.signals, weigh("search", found.signals), found.pages, query.length
    best = {f"best_{name}": group_max(signals[name], found.owners) for name in _OF_CHUNKS}
    best["best_sought"] += signals["asked"]  # A synthetic question stands for its chunk.
    return best | {
        "search": own,
        "section_search": group_max(own, section),
        "page_search": group_max(own, pages),
        "section_match": group_max(signals["match"], section),
        "long_page_bm25": length * group_max(signals["bm25"], pages),
        "short_identifier": (1 - length) * signals["identifier"],
        "long_match": length * signals["match"],
        "foreign_match": is_foreign * signals["match"],
        # A follow-up's own words are not the whole question, so matching them one by one tells less.
        "follow_up_match": query.uses_history * (best["best_match"] + best["best_paraphrase"]),
        "follow_up_sought": query.uses_history * best["best_sought"],
        "long_previous": length * own[found.previous],
        "runs_on": _RUNS_ON * length * (found.previous != np.arange(len(own))),
    }


def _layout(found: Candidates, length: float) -> Signals:
    """What makes a piece look like an answer, whatever is asked."""
    texts = [
        found.passages[at].text[each.start : each.end] for each, at in zip(found.pieces, found.owners, strict=True)
    ]
    copies = Counter(texts)
    roles, positions = np.array([(piece.role, piece.position) for piece in found.pieces], float).T
    symptom = np.maximum(-roles, 0)
    return {
        "remedy": np.maximum(roles, 0),
        "symptom": symptom,
        "after_symptom": symptom[found.previous] * (1 - symptom),
        "opens_page": (positions == 0).astype(float),
        "long_depth_in_page": length * np.log1p(positions),
        "size": np.log([min(len(text), 600) + 50 for text in texts]),
        "has_code": np.array(["`" in text for text in texts], float),
        "boilerplate": np.log([copies[text] for text in texts]),
    }
