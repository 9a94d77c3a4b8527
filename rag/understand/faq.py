"""The operator's FAQ files, read again whenever they change."""

import logging
from collections.abc import Collection, Hashable, Sequence
from pathlib import Path
from typing import Annotated, Self

from cachetools import LRUCache
from pydantic import ConfigDict, StringConstraints, model_validator

from rag.errors import DocentError
from rag.files import read_toml, validated
from rag.languages.language import Language, WordList
from rag.models.registry import Embedder, Reranker
from rag.retrieve.terms import Analyzer
from rag.section import Section
from rag.settings import FaqFile, FaqSettings
from rag.understand.faq_match import FaqMatcher

log = logging.getLogger(__name__)

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class FaqEntry(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: _Text
    questions: tuple[_Text, ...] = ()
    answer: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    triggers: tuple[_Text, ...] = ()
    suggested: bool = False

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.triggers and not self.answer:
            raise ValueError(f'the entry "{self.id}" has triggers, so it needs an answer')
        if not self.questions and (self.suggested or not self.triggers):
            raise ValueError(f'the entry "{self.id}" needs questions = ["..."]')
        return self


class _Contents(Section):
    faq: tuple[FaqEntry, ...] = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ids = [entry.id for entry in self.faq]
        if len(set(ids)) < len(ids):
            raise ValueError(f'two entries have the id "{max(ids, key=ids.count)}"; give each its own')
        return self


class _Watched:
    """One file's entries."""

    def __init__(self, file: FaqFile) -> None:
        self.collection = file.collection
        self._path = file.path
        self._stamp = _stamp(file.path)
        # The usual name may be absent, for a community with no FAQ yet.
        self._entries = self._read() if self._stamp or file.path.name != "faq.toml" else ()

    @property
    def entries(self) -> tuple[FaqEntry, ...]:
        if (stamp := _stamp(self._path)) != self._stamp:
            self._stamp = stamp
            try:
                self._entries = self._read()
            except DocentError as error:
                log.error("Keeping the FAQ as it was. %s", error)
        return self._entries

    def _read(self) -> tuple[FaqEntry, ...]:
        return validated(_Contents, read_toml(self._path), self._path).faq


class Faq:
    def __init__(self, settings: FaqSettings) -> None:
        self._threshold = settings.threshold
        self._files = [_Watched(file) for file in (settings, *settings.more)] if settings.enabled else []
        self._matchers: LRUCache[Hashable, FaqMatcher] = LRUCache(64)

    def entries(self, collections: Collection[str]) -> list[FaqEntry]:
        return [entry for file in self._files if file.collection in collections for entry in file.entries]

    async def match(
        self, text: str, entries: Sequence[FaqEntry], embedder: Embedder, reranker: Reranker | None, language: Language
    ) -> FaqEntry | None:
        phrasings = {str(number): entry.questions for number, entry in enumerate(entries) if entry.questions}
        if not phrasings:
            return None
        key = (embedder.name, language.code, *phrasings.items())
        if not (matcher := self._matchers.get(key)):
            matcher = self._matchers[key] = await FaqMatcher.build(phrasings, embedder, language, self._threshold)
        number = await matcher.match(text, reranker)
        return None if number is None else entries[int(number)]


def triggered(text: str, entries: Sequence[FaqEntry], analyzer: Analyzer) -> FaqEntry | None:
    """The first entry with a trigger phrase anywhere in the text, in any case or inflection."""
    entries = [entry for entry in entries if entry.triggers]
    said = analyzer.stems(text) if entries else []
    for entry in entries:
        if any(WordList(" ".join(analyzer.stems(trigger)) for trigger in entry.triggers).find(said)):
            return entry
    return None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
