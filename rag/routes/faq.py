"""The FAQ route: the operator's files, read again whenever they change, and the entry that a message asks for."""

import logging
from collections.abc import Collection, Hashable, Sequence
from pathlib import Path
from typing import Annotated, Self

from cachetools import LRUCache
from pydantic import ConfigDict, StringConstraints, model_validator

from rag.context import QueryContext
from rag.errors import DocentError
from rag.languages.language import WordList
from rag.languages.terms import Analyzer
from rag.routes.faq_match import FaqMatcher
from rag.routes.paraphrase import Judge, JudgeModel, can_judge, judge_on_demand
from rag.routes.saved_answers import saved_answer
from rag.settings import SettingsModel, read_toml, validated
from rag.settings.sections import FaqFile, FaqSettings
from rag.types import Question

log = logging.getLogger(__name__)

_KEPT = 10_000  # phrasings, over all matchers
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class FaqEntry(SettingsModel):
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


class _Contents(SettingsModel):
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
        self._judge = judge_on_demand(JudgeModel.SMALL)
        self._matchers: LRUCache[Hashable, FaqMatcher] = LRUCache(_KEPT, lambda matcher: min(matcher.size, _KEPT))

    def entries(self, collections: Collection[str]) -> list[FaqEntry]:
        return [entry for file in self._files if file.collection in collections for entry in file.entries]

    async def match(self, ctx: QueryContext, query: str, question: Question) -> FaqEntry | None:
        """The entry that the query asks for. The answers that staff saved count as entries, and win a tie."""
        saved = [
            FaqEntry(
                id=f"saved:{each.id}", questions=(each.question,), answer=saved_answer(each, ctx.locale.phrases).text
            )
            for each in reversed(question.saved)
            if each.answer
        ]
        with ctx.trace.timed("route"), ctx.optional("FAQ"):
            written = self.entries(question.collections)
            judge = await self._judge.get() if can_judge(ctx) and any(each.questions for each in written) else None
            # Doubts about a saved answer are left to the large model, after the search.
            if found := await self._match(ctx, query, saved, None) or await self._match(ctx, query, written, judge):
                ctx.trace.note("route", "FAQ")
                return found
        return None

    async def _match(
        self, ctx: QueryContext, text: str, entries: Sequence[FaqEntry], judge: Judge | None
    ) -> FaqEntry | None:
        embedder, language = ctx.question_embedder, ctx.locale.language
        phrasings = {str(number): entry.questions for number, entry in enumerate(entries) if entry.questions}
        if not phrasings:
            return None
        key = (embedder.name, language.code, *phrasings.items())
        if not (matcher := self._matchers.get(key)):
            matcher = self._matchers[key] = await FaqMatcher.build(phrasings, embedder, language, self._threshold)
        number = await matcher.match(text, judge)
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
