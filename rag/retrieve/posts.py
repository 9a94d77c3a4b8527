"""Where posts from a chat or tracker give way: to documents that answer too, and to later posts on the same thing."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rag.retrieve.confidence import SURE, best_confidence, is_sure
from rag.retrieve.hybrid import Candidates
from rag.retrieve.weights import group_max
from rag.types import NOTICE, REMARK, REPLY, Passage

_SAME_THING = 0.6  # the cosine between two posts
_NEAR, _AS_NEAR = 0.2, 0.03  # how far behind a document, or a later post, may be in its cosine with the question
_SAME_QUESTION = 0.62  # the cosine between a question and a reply, with what that was asked
_OVERRULED = 0.1  # what is left of the confidence in a post that gave way: enough for a link
_NUMBER = re.compile(r"\d+(?:[.-]\d+)+|\d{2,}")  # 8.5.1, the 2015-4000 of a CVE, error 43


def in_precedence(found: Candidates, weigh: Callable[[Candidates], list[Passage]], asked: str) -> list[Passage]:
    """The passages as `weigh` ranks them, but for the posts that give way.

    What staff said in passing is quoted only if it surely answers. As a mere best guess, it is mostly chatter.
    """
    ranked = _ranked(found, weigh, asked)
    if is_sure(ranked):
        return ranked
    return [_overruled(each, _OVERRULED) if each.path.endswith(REMARK) else each for each in ranked]


def _ranked(found: Candidates, weigh: Callable[[Candidates], list[Passage]], asked: str) -> list[Passage]:
    """The posts that give way to a document or a later post come last."""
    ranked = weigh(found)
    posts = np.array([each.is_post for each in found.passages])
    if not posts.any():
        return ranked
    # Documents are judged among themselves, where the best of a poor lot stands out, so they must be near too.
    cosines = found.signals["cosine"]
    is_near = (cosines[~posts[found.owners]] >= cosines.max() - _NEAR).any()
    if is_near and is_sure(documents := weigh(_only(found, ~posts))):
        return _ahead(documents, ranked)
    best = max(ranked, key=lambda passage: passage.confidence)
    if best.path.endswith(REPLY) and is_sure(ranked) and _is_for_another_case(best, asked):
        return [replace(each, confidence=each.confidence * (SURE - 0.01)) for each in ranked]
    if earlier := _answered_before(found, best):  # It may be beside the point, or the fix that worked: both are shown.
        ranked = [
            each.scaled(best.confidence / (each.confidence or 1)) if each.id in earlier else each for each in ranked
        ]
        return [replace(each, confidence=min(each.confidence, SURE - 0.01)) for each in ranked]
    outdated = _outdated(found, best)
    return _ahead(weigh(_only(found, ~outdated)), ranked) if outdated.any() else ranked


def _is_for_another_case(reply: Passage, asked: str) -> bool:
    """A reply was written for one question, and may be wrong for another on the same subject.

    Two that differ only in a version or an error's number read alike to a model, so those are compared as written.
    """
    ours, theirs, named = (_numbers(text) for text in (asked, reply.plain.rpartition("\n")[0], reply.plain))
    differs = any(ours[form].isdisjoint(named[form]) for form in ours.keys() & theirs.keys())
    return differs or reply.similarity < _SAME_QUESTION


def _answered_before(found: Candidates, reply: Passage) -> set[int]:
    """The earlier replies in its conversation that have every word of the question, so that nothing points to it."""
    asked = reply.plain.rpartition("\n")[0] if reply.path.endswith(REPLY) else ""
    covering = (found.passages[owner] for owner in found.owners[found.signals["overlap"] > 1 - 1e-6])
    earlier = {each.id: each.plain.rpartition("\n")[0] for each in covering if each.path.endswith(REPLY)}
    return {chunk for chunk, question in earlier.items() if question and asked.startswith(f"{question} ")}


def _numbers(text: str) -> dict[str, set[str]]:
    """By their form, so that a version is compared with a version, and a code with a code of its length."""
    found: dict[str, set[str]] = {}
    for number in _NUMBER.findall(text):
        found.setdefault(re.sub(r"\d" if number.isdigit() else r"\d+", "0", number), set()).add(number)
    return found


def _outdated(found: Candidates, best: Passage) -> NDArray[np.bool_]:
    """Of the best notice and those that are on the same thing and fit the question as well, all but the newest."""
    outdated = np.zeros(len(found.passages), bool)
    if not best.path.endswith(NOTICE):
        return outdated
    cosine, overlap = (group_max(found.signals[name], found.owners) for name in ("cosine", "overlap"))
    own = np.array([passage.id == best.id for passage in found.passages])[found.owners]
    at = int(np.where(own, found.signals["cosine"], -1).argmax())
    likeness = np.array([piece.vector for piece in found.pieces]) @ found.pieces[at].vector
    # One that lacks a word of the question may be about the other server, plan or day.
    fits = (overlap >= overlap[at] - 1e-6) | (cosine >= cosine[at] - _AS_NEAR)
    rivals = fits & (likeness >= _SAME_THING)
    paths = {found.passages[owner].path for owner in found.owners[rivals]} | {best.path}
    older = sorted(path for path in paths if path.endswith(NOTICE))[:-1]
    return np.array([passage.path in older for passage in found.passages])


def _only(found: Candidates, kept: NDArray[np.bool_]) -> Candidates:
    pieces = kept[found.owners]
    return Candidates(
        [passage for passage, is_kept in zip(found.passages, kept, strict=True) if is_kept],
        [piece for piece, is_kept in zip(found.pieces, pieces, strict=True) if is_kept],
        (np.cumsum(kept) - 1)[found.owners[pieces]],
        {name: values[pieces] for name, values in found.signals.items()},
    )


def _ahead(first: list[Passage], ranked: list[Passage]) -> list[Passage]:
    taken, floor = {passage.id for passage in first}, first[-1].score
    most = _OVERRULED * best_confidence(first)
    rest = (replace(each, score=min(each.score, floor)) for each in ranked if each.id not in taken)
    return first + [_overruled(each, most) for each in rest]


def _overruled(passage: Passage, left: float) -> Passage:
    pieces = tuple(replace(piece, share=0) for piece in passage.pieces)
    return replace(passage, confidence=left * passage.confidence, pieces=pieces)
