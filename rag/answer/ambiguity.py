"""Finds, with no model, a question that several parallel sections answer equally well."""

import re
from collections.abc import Sequence

from rag.languages.terms import Analyzer
from rag.store.vectors import Vectors
from rag.text import shorten
from rag.types import Passage

_TIE = 3  # reranker logits
_PARALLEL = 0.5  # cosine: the same matter, for another case
_SAME = 0.97
_NAME_WORDS = 2  # in which the sections' headings may differ
_ALIKE = 0.3  # the share of their terms that two such sections have in common
_NAME = re.compile(r"(?<=[a-z,] )[a-z]*[A-Z]\w*")
MOST_OPTIONS = 5


def readings(query: str, passages: Sequence[Passage], vectors: Vectors, analyzer: Analyzer) -> list[str]:
    """The tied sections' names, or nothing if the best passage will do."""
    best, asked = passages[0], set(analyzer.terms(query))
    if best.relevance is None or best.relevance < 0:
        return []
    named = [len(asked.intersection(analyzer.terms(passage.title))) for passage in passages]
    if max(named) > named[0]:  # Another section is named for the question, so these are only its details.
        return []
    tied = {best.title: best}
    for passage, likeness in zip(passages, vectors @ vectors[0], strict=True):
        ties = passage.relevance is not None and passage.relevance >= best.relevance - _TIE
        if ties and _PARALLEL <= likeness < _SAME and _are_cases(best, passage, asked, analyzer):
            tied.setdefault(passage.title, passage)
    return _distinct_ends(list(tied)[:MOST_OPTIONS]) if len(tied) > 1 else []


def _are_cases(first: Passage, second: Passage, asked: set[str], analyzer: Analyzer) -> bool:
    """Whether they say the same thing for two cases, as "Windows" and "Linux" do, and the question names neither."""
    ours, theirs = (set(analyzer.terms(each.title)) for each in (first, second))
    cases = ours - theirs, theirs - ours
    if first.title.count(" > ") != second.title.count(" > ") or not all(0 < len(case) <= _NAME_WORDS for case in cases):
        return False
    if asked & (ours ^ theirs) or re.search(r"\d", " ".join(ours ^ theirs)):  # Of two versions, the newer is meant.
        return False
    # "Requirements" and "Steps" are not cases, but parts of one answer.
    texts = [each.plain.partition("\n")[2] for each in (first, second)]
    named = all(
        case <= set(analyzer.terms(" ".join(_NAME.findall(text)))) for case, text in zip(cases, texts, strict=True)
    )
    one, other = (set(analyzer.terms(text)) for text in texts)
    return named or len(one & other) >= _ALIKE * len(one | other)


def _distinct_ends(titles: Sequence[str]) -> list[str]:
    """Each title without the headings that all share."""
    paths = [title.split(" > ") for title in titles]
    shared = set(paths[0]).intersection(*paths)
    return [shorten(" > ".join(name for name in path if name not in shared) or path[-1], 80) for path in paths]
