"""Finds, with no model, a question that several parallel sections answer equally well."""

import re
from collections.abc import Sequence

from rag.retrieve.terms import Analyzer
from rag.store.vectors import Vectors
from rag.text import shorten
from rag.types import Passage

_TIE = 3  # reranker logits
_PARALLEL = 0.7  # cosine: the same matter, for another case
_SAME = 0.97
_NAME_WORDS = 2  # in which the sections' headings may differ
MOST_OPTIONS = 5


def readings(query: str, passages: Sequence[Passage], vectors: Vectors, analyzer: Analyzer) -> list[str]:
    """The tied sections' names, or nothing if the best passage will do."""
    best, asked = passages[0], set(analyzer.terms(query))
    if best.relevance is None or best.relevance < 0:
        return []
    heading = set(analyzer.terms(best.title))
    tied = {best.title: best}
    for passage, likeness in zip(passages, vectors @ vectors[0], strict=True):
        other = set(analyzer.terms(passage.title))
        differences = (heading - other, other - heading)
        if (
            passage.relevance is not None
            and passage.relevance >= best.relevance - _TIE
            and likeness < _SAME
            and all(0 < len(terms) <= _NAME_WORDS for terms in differences)
            # The sections are about the same thing, and the question names neither case.
            and (asked <= heading & other or likeness >= _PARALLEL)
            and not asked & (heading ^ other)
            and not re.search(r"\d", " ".join(heading ^ other))  # Of two versions, the newer is meant.
        ):
            tied.setdefault(passage.title, passage)
    return _distinct_ends(list(tied)[:MOST_OPTIONS]) if len(tied) > 1 else []


def _distinct_ends(titles: Sequence[str]) -> list[str]:
    """Each title without the headings that all share."""
    paths = [title.split(" > ") for title in titles]
    shared = set(paths[0]).intersection(*paths)
    return [shorten(" > ".join(name for name in path if name not in shared) or path[-1], 80) for path in paths]
