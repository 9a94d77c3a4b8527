"""Answers by their standalone query."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from cachetools import TTLCache
from rapidfuzz.distance import OSA

from rag.answer.evidence import is_sure
from rag.languages.locale import Locale
from rag.settings import CacheSettings
from rag.text import content_hash
from rag.types import Answer, Outcome, Question, Trace
from rag.understand.guards import conflict
from rag.understand.message import Message
from rag.understand.rewrite import Link, Rewrite

_Key = tuple[Hashable, Hashable]
_Work = Callable[[], Awaitable[Answer]]
# Where case and endings matter: `code`, -v and --tags, get_user, and the A of "plan A".
_LITERAL = re.compile(r"`[^`]+`|(?<![\w-])--?[A-Za-z][\w-]*|\b[^\W_]++_\w+|(?<=\w )A\b")


class AnswerCache:
    """`view` is all that an answer depends on besides its query: the index's generation, and what the asker may see.

    It lives in one process, whose settings never change.
    """

    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._answers: TTLCache[_Key, tuple[str, Answer]] = TTLCache(settings.size, settings.hours * 3600)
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
        if not (found := self._answers.get((view, self._outline(query, locale)))):
            return None
        earlier, answer = found
        same = _exact(earlier) == _exact(query)
        return answer if same or _is_near(earlier, query, locale) else None

    async def compute(self, view: Hashable, query: str, locale: Locale, work: _Work) -> tuple[Answer, bool]:
        """Does `work`, or waits for the same question's. Also says whether it waited."""
        if not self._settings.enabled:
            return await work(), False
        key = view, _exact(query)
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
            self._answers[view, self._outline(query, locale)] = query, answer
        return answer, False

    def evict(self, digest: str) -> None:
        """Every answer whose text has this hash, whatever was asked. An empty hash stands for all."""
        for key, (_, answer) in list(self._answers.items()):
            if digest in ("", content_hash(answer.text)):
                self._answers.pop(key, None)

    def _outline(self, query: str, locale: Locale) -> Hashable:
        """The same for all near-identical wordings, so that finding one takes no scan."""
        if not self._settings.near:
            return _exact(query)
        return *_LITERAL.findall(query), *("".join(sorted(stem)) for stem in _meaningful(query, locale))


def _exact(query: str) -> tuple[str, ...]:
    return " ".join(query.casefold().split()).rstrip(" ?!.？。"), *_LITERAL.findall(query)


def _meaningful(query: str, locale: Locale) -> list[str]:
    message = Message(query, locale.language)
    filler = message.positions("weightless")
    return locale.analyzer.stems(
        " ".join(word for position, word in enumerate(message.words) if position not in filler)
    )


def _is_near(first: str, second: str, locale: Locale) -> bool:
    def symbols(text: str) -> list[str]:
        return [letter for letter in text if not letter.isalnum() and letter not in " ?!.,'’？。，"]

    pairs = zip(_meaningful(first, locale), _meaningful(second, locale), strict=False)
    spelled_alike = all(a == b or (len(a) > 5 and a.isalpha() and OSA.distance(a, b) == 1) for a, b in pairs)
    return spelled_alike and symbols(first) == symbols(second) and not conflict(first, second, locale.language)
