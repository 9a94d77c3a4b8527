"""Finds the FAQ entry that a message asks for."""

from collections.abc import Mapping, Sequence

from rag.languages.language import Language
from rag.models.registry import Embedder
from rag.text import words


class FaqMatcher:
    def __init__(self, phrasings: Mapping[str, Sequence[str]]) -> None:
        self._exact = {tuple(words(text)): entry for entry, texts in phrasings.items() for text in texts}

    @classmethod
    async def build(
        cls, phrasings: Mapping[str, Sequence[str]], embedder: Embedder, language: Language, threshold: float
    ) -> "FaqMatcher":
        return cls(phrasings)

    async def match(self, text: str) -> str | None:
        return self._exact.get(tuple(words(text)))
