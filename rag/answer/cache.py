"""Answers by their standalone query."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

from cachetools import TTLCache
from rapidfuzz.distance import OSA

from rag.languages.language import Language
from rag.retrieve.terms import Analyzer
from rag.settings import CacheSettings
from rag.text import content_hash
from rag.types import Answer, Outcome
from rag.understand.guards import conflict
from rag.understand.message import Message

_Key = tuple[Hashable, Hashable]


class AnswerCache:
    """`view` is all that an answer depends on besides its query: the index's generation, and what the asker may see.

    It lives in one process, whose settings never change.
    """

    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._answers: TTLCache[_Key, tuple[str, Answer]] = TTLCache(settings.size, settings.hours * 3600)
        self._under_way: dict[_Key, asyncio.Future[Answer | None]] = {}

    def get(self, view: Hashable, query: str, language: Language, analyzer: Analyzer) -> Answer | None:
        if not (found := self._answers.get((view, self._outline(query, language, analyzer)))):
            return None
        earlier, answer = found
        same = _exact(earlier) == _exact(query)
        return answer if same or _is_near(earlier, query, language, analyzer) else None

    async def compute(
        self, view: Hashable, query: str, language: Language, analyzer: Analyzer, work: Callable[[], Awaitable[Answer]]
    ) -> tuple[Answer, bool]:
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
            self._answers[view, self._outline(query, language, analyzer)] = query, answer
        return answer, False

    def evict(self, digest: str) -> None:
        """Every answer whose text has this hash, whatever was asked. An empty hash stands for all."""
        for key, (_, answer) in list(self._answers.items()):
            if digest in ("", content_hash(answer.text)):
                self._answers.pop(key, None)

    def _outline(self, query: str, language: Language, analyzer: Analyzer) -> Hashable:
        """The same for all near-identical wordings, so that finding one takes no scan."""
        if not self._settings.near:
            return _exact(query)
        return tuple("".join(sorted(stem)) for stem in _meaningful(query, language, analyzer))


def _exact(query: str) -> str:
    return " ".join(query.casefold().split()).rstrip(" ?!.？。")


def _meaningful(query: str, language: Language, analyzer: Analyzer) -> list[str]:
    message = Message(query, language)
    filler = message.positions("weightless")
    return analyzer.stems(" ".join(word for position, word in enumerate(message.words) if position not in filler))


def _is_near(first: str, second: str, language: Language, analyzer: Analyzer) -> bool:
    def symbols(text: str) -> list[str]:
        return [letter for letter in text if not letter.isalnum() and letter not in " ?!.,'’？。，"]

    pairs = zip(_meaningful(first, language, analyzer), _meaningful(second, language, analyzer), strict=False)
    spelled_alike = all(a == b or (len(a) > 5 and a.isalpha() and OSA.distance(a, b) == 1) for a, b in pairs)
    return spelled_alike and symbols(first) == symbols(second) and not conflict(first, second, language)
