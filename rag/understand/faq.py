"""The operator's FAQ file, read again whenever it changes."""

import logging
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, StringConstraints, model_validator

from rag.errors import DocentError
from rag.files import read_toml, validated
from rag.languages.language import Language, WordList
from rag.models.registry import Embedder, Reranker
from rag.retrieve.terms import Analyzer
from rag.section import Section
from rag.settings import FaqSettings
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


class _FaqFile(Section):
    faq: tuple[FaqEntry, ...] = ()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ids = [entry.id for entry in self.faq]
        if len(set(ids)) < len(ids):
            raise ValueError(f'two entries have the id "{max(ids, key=ids.count)}"; give each its own')
        return self


class Faq:
    def __init__(self, settings: FaqSettings) -> None:
        self._settings = settings
        self._stamp = _stamp(settings.path)
        self._entries: dict[str, FaqEntry] = {}
        self._matchers: dict[tuple[str, str], FaqMatcher] = {}
        # The usual name may be absent, for a community with no FAQ yet.
        if settings.enabled and (self._stamp or settings.path.name != "faq.toml"):
            self._read()

    @property
    def entries(self) -> dict[str, FaqEntry]:
        if self._settings.enabled and (stamp := _stamp(self._settings.path)) != self._stamp:
            self._stamp = stamp
            try:
                self._read()
            except DocentError as error:
                log.error("Keeping the FAQ as it was. %s", error)
        return self._entries

    def triggered(self, text: str, analyzer: Analyzer) -> FaqEntry | None:
        """The first entry with a trigger phrase anywhere in the text, in any case or inflection."""
        entries = [entry for entry in self.entries.values() if entry.triggers]
        said = analyzer.stems(text) if entries else []
        for entry in entries:
            if any(WordList(" ".join(analyzer.stems(trigger)) for trigger in entry.triggers).find(said)):
                return entry
        return None

    async def match(
        self, text: str, embedder: Embedder, reranker: Reranker | None, language: Language
    ) -> FaqEntry | None:
        entries, matchers, key = self.entries, self._matchers, (embedder.name, language.code)
        phrasings = {entry.id: entry.questions for entry in entries.values() if entry.questions}
        if not phrasings:
            return None
        if key not in matchers:
            matchers[key] = await FaqMatcher.build(phrasings, embedder, language, self._settings.threshold)
        return entries.get(await matchers[key].match(text, reranker) or "")

    def _read(self) -> None:
        path = self._settings.path
        self._entries = {entry.id: entry for entry in validated(_FaqFile, read_toml(path), path).faq}
        self._matchers = {}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
