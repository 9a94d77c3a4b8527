"""Answers by their standalone query."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from cachetools import TTLCache

from rag.answer.evidence import is_sure
from rag.answer.wording import Wording, exact
from rag.languages.locale import Locale
from rag.settings import CacheSettings
from rag.text import content_hash
from rag.types import Answer, Outcome, Question, Trace
from rag.understand.rewrite import Link, Rewrite

_Key = tuple[Hashable, Hashable]
_Work = Callable[[], Awaitable[Answer]]


class AnswerCache:
    """`view` is all that an answer depends on besides its query: the index's generation, and what the asker may see.

    It lives in one process, whose settings never change.
    """

    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._answers: TTLCache[_Key, tuple[Wording, Answer]] = TTLCache(settings.size, settings.hours * 3600)
        self._under_way: dict[_Key, asyncio.Future[Answer | None]] = {}

    async def through(
        self, search: _Work, question: Question, rules: Rewrite, view: Hashable, locale: Locale, trace: Trace
    ) -> Answer:
        """A kept answer, where one may serve this question; else that of `search`, kept if it may serve others."""
        if question.is_personal or rules.link is Link.UNSURE:
            return await search()
        where = (view, question.lessons), rules.query, locale
        if (answer := self.get(*where)) and (not question.unasked or is_sure(answer.cited)):
            trace.cached = True
        elif rules.link is Link.NONE and rules.may_clarify and not question.unasked:
            answer, trace.cached = await self.compute(*where, search)
        else:
            answer = await search()
        if not trace.cached:
            return answer
        trace.note("route", "cache")
        return replace(answer, query=rules.query)

    def get(self, view: Hashable, query: str, locale: Locale) -> Answer | None:
        wording = self._wording(query, locale)
        earlier, answer = self._answers.get((view, wording.outline), (None, None))
        return answer if earlier and wording.asks_the_same(earlier) else None

    async def compute(self, view: Hashable, query: str, locale: Locale, work: _Work) -> tuple[Answer, bool]:
        """Does `work`, or waits for the same question's. Also says whether it waited."""
        if not self._settings.enabled:
            return await work(), False
        key = view, exact(query)
        if key in self._under_way:
            shared = await asyncio.shield(self._under_way[key])
            return (shared, True) if shared else (await work(), False)
        self._under_way[key] = waiting = asyncio.get_running_loop().create_future()
        answer = None
        try:
            answer = await work()
        finally:
            del self._under_way[key]
            waiting.set_result(answer if answer and answer.reusable else None)
        if answer.reusable and answer.outcome is not Outcome.CLARIFY:
            wording = self._wording(query, locale)
            self._answers[view, wording.outline] = wording, answer
        return answer, False

    def evict(self, digest: str) -> None:
        """Every answer whose text has this hash, whatever was asked. An empty hash stands for all."""
        for key, (_, answer) in list(self._answers.items()):
            if digest in ("", content_hash(answer.text)):
                self._answers.pop(key, None)

    def forget(self, digests: str) -> None:
        """Drops the answers whose query has one of these hashes, given with spaces between."""
        wanted = set(digests.split())
        for key, (wording, answer) in list(self._answers.items()):
            if content_hash(answer.query) in wanted or content_hash(wording.text) in wanted:
                self._answers.pop(key, None)

    def _wording(self, query: str, locale: Locale) -> Wording:
        return Wording(query, locale, loosely=self._settings.near)
