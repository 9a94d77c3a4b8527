"""Turns text into the terms of the keyword index, and adds the documents' terms for a glossary's aliases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from rag.languages.language import Language
from rag.text import words
from rag.text.strings import UNSPACED, WORD, fold

# max_retry_ms, maxRetryMs, net.core.somaxconn, 0.21.3, C++
_IDENTIFIER = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z0-9]++(?:[_.][A-Za-z0-9]++)++|[A-Za-z]++(?:\+\+|#))")
_HUMP = re.compile(r"(?<![A-Za-z])[A-Z]?[a-z]{2,}+(?:[A-Z][a-z]++)++")
_HYPHENATED_CODE = re.compile(r"(?<![\w-])([A-Za-z]{1,8}+)-(\d{3,}+)(?![\w-])")  # ORA-00942 is also typed ora00942
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]{{2,}}")


def identifiers(text: str) -> list[str]:
    return [name.lower() for name in _IDENTIFIER.findall(text)]


class Analyzer:
    def __init__(self, language: Language) -> None:
        self._stem = language.stemmer()
        self._stop = {entry[0] for entry in language.words("stop").entries if len(entry) == 1}

    def terms(self, text: str) -> list[str]:
        """Stems; identifiers both whole and in parts; and pairs of unspaced characters, which most words there are."""
        parts = [part.lower() for name in _HUMP.findall(text) for part in re.findall(r"[A-Z]?[a-z]+", name)]
        terms = self._stemmed([word for word in words(text) + parts if word not in self._stop])
        terms += identifiers(text) + [letters.lower() + digits for letters, digits in _HYPHENATED_CODE.findall(text)]
        if not text.isascii():
            # Stemmers need the accents, and people often type without them, so both stems count.
            accented = [word for word in WORD.findall(text.lower()) if len(word) > 3 and not word.isascii()]
            exact = zip(self._stemmed(accented), self._stemmed([fold(word) for word in accented]), strict=True)
            terms += [fold(stem) for stem, bare in exact if fold(stem) != bare and fold(stem) not in self._stop]
            terms += [first + second for run in _UNSPACED_RUN.findall(fold(text)) for first, second in pairwise(run)]
        return terms

    def stems(self, text: str) -> list[str]:
        """The stem of every word, in order."""
        return self._stemmed(words(text))

    def _stemmed(self, found: list[str]) -> list[str]:
        return list(map(self._stem, found))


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
