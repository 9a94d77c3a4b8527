"""Judges a reply as the member who asked would: does it hold the answer, and if not, where was that lost?"""

import posixpath
import re
from collections.abc import Iterable
from itertools import pairwise

from rag.answer.excerpts import LONGEST
from rag.evaluate.cases import Case
from rag.text import words
from rag.types import Answer, Outcome

_MARKS = re.compile(r"[\s*_`\\]+")
_SHARED_PAIRS = 0.6  # of a reference answer's pairs of adjacent words


def holds_answer(case: Case, text: str) -> bool:
    """Whether the text has one of the `must` strings, or most of the reference answer."""
    bare = _MARKS.sub("", text).casefold()
    if any(_MARKS.sub("", each).casefold() in bare for each in case.must):
        return True
    return answer_share(case, text) >= _SHARED_PAIRS


def answer_share(case: Case, text: str) -> float:
    """How many of the reference answer's pairs of adjacent words the text has. A single word has no pair."""
    answer, said = words(case.answer or ""), words(text)
    if len(answer) < 2:
        return float(any(word in said for word in answer))
    wanted = set(pairwise(answer))
    return len(wanted.intersection(pairwise(said))) / len(wanted)


def is_relevant(case: Case, paths: Iterable[str]) -> bool:
    return any(path in case.relevant or posixpath.splitext(path)[0] in case.relevant for path in paths)


def lost_at(case: Case, answer: Answer) -> str | None:
    """The stage that lost an answerable question, or None if the reply solves it."""
    is_cited = is_relevant(case, (source.path for source in answer.sources))
    if answer.outcome in (Outcome.ANSWERED, Outcome.PARTIAL) and is_cited:
        if case.has_reference and not holds_answer(case, answer.text):
            return "excerpt"
        return "length" if len(answer.text) > LONGEST else None
    if answer.outcome is Outcome.CLARIFY:
        return "clarifying"
    if answer.outcome is not Outcome.UNKNOWN and not answer.seen:
        return "routing"
    if not is_relevant(case, answer.retrieved):
        return "search"
    return "confidence" if answer.outcome is Outcome.UNKNOWN and is_relevant(case, answer.retrieved[:3]) else "ranking"
