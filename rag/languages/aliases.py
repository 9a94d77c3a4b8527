"""Adds the documents' own terms to a question that uses the glossary's aliases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from rag.languages.terms import Analyzer


class Aliases:
    def __init__(self, aliases: Mapping[str, Iterable[str]], analyzer: Analyzer) -> None:
        self._stems = analyzer.stems
        self._terms: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for term, others in aliases.items():
            for alias in others:
                self._terms[tuple(self._stems(alias))].append(term)
        self._longest = max(map(len, self._terms), default=0)

    def expand(self, text: str) -> str:
        if not self._terms:
            return text
        stems = self._stems(text)
        spans = (tuple(stems[at : at + length]) for at in range(len(stems)) for length in range(1, self._longest + 1))
        terms = dict.fromkeys(term for span in spans for term in self._terms.get(span, ()))
        missing = [term for term in terms if not set(self._stems(term)) <= set(stems)]
        return f"{text} ({', '.join(missing)})" if missing else text
