"""Looks at a post again before a reply quotes it.

An issue tracker announces no changes, and a chat may not announce deletions, or what happened while the bot was away.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.core.indexing.chats import ChatSources
from bot.core.indexing.runner import Indexing
from bot.core.platform import DeliveryError
from bot.core.tasks import Tasks
from rag import Answer, DocentError, Message, MessageStore, Passage, messages_of, recheck_thread
from rag.settings import SourceSettings

log = logging.getLogger(__name__)

FRESH_SECONDS = 50.0  # how long a look holds
LOOK_SECONDS = 2.0  # how long replies wait for one. It goes on without them.
INDEX_SECONDS = 10.0  # how long a reply waits for a change to be indexed
_REMEMBERED_SECONDS = 900  # longer than any answer takes

_Cited = tuple[str, str | None]  # a post's path and link


@dataclass
class _Change:
    source: str
    indexed: float = math.inf


@dataclass
class Rechecks:
    chats: ChatSources
    indexing: Indexing
    tasks: Tasks
    _looks: dict[_Cited, tuple[float, asyncio.Task[None]]] = field(default_factory=dict, init=False)
    _changes: dict[_Cited, _Change] = field(default_factory=dict, init=False)
    _updating: asyncio.Task[None] | None = field(default=None, init=False)

    async def answer(self, ask: Callable[[frozenset[str]], Awaitable[Answer]]) -> Answer:
        """Asks until the answer quotes nothing outdated. `ask` is given the keys of sources to do without."""
        withheld: frozenset[str] = frozenset()
        has_waited = False
        while True:
            asked = time.monotonic()
            answer = await ask(withheld)
            if not (outdated := await self._outdated(answer, asked) - withheld):
                return answer
            if has_waited or not (await asyncio.wait([self._update()], timeout=INDEX_SECONDS))[0]:
                withheld |= outdated
            has_waited = True

    async def _outdated(self, answer: Answer, asked: float) -> set[str]:
        """The sources of the cited posts that the index had wrong when it was asked."""
        posts = {(each.path, each.url): each for each in answer.cited if each.is_post}
        if not (posts and self.chats.settings.index.watch):
            return set()
        now = time.monotonic()
        self._looks = {key: look for key, look in self._looks.items() if now - look[0] < FRESH_SECONDS}
        self._changes = {key: each for key, each in self._changes.items() if now - each.indexed < _REMEMBERED_SECONDS}
        for key in posts.keys() - self._looks.keys():
            self._looks[key] = now, self.tasks.start(self._look(key, posts[key]))
        for began, task in [self._looks[key] for key in posts]:
            if not task.done():
                await asyncio.wait([task], timeout=began + LOOK_SECONDS - time.monotonic())
        return {each.source for key in posts if (each := self._changes.get(key)) and each.indexed > asked}

    async def _look(self, key: _Cited, post: Passage) -> None:
        """In an outage, the post is kept."""
        try:
            for source in (each for each in self.chats.settings.sources if each.is_community):
                async with self.chats.store(source) as store:
                    if (messages := await messages_of(post, store)) and await self._mend(source, store, messages):
                        self._changes[key] = _Change(self.chats.key(source))
                        self._update()
        except Exception as error:
            level = logging.INFO if isinstance(error, DocentError | DeliveryError) else logging.WARNING
            log.log(level, "Could not check that a quoted post still stands: %s", error)

    async def _mend(self, source: SourceSettings, store: MessageStore, messages: list[Message]) -> bool:
        """Brings the store up to date, and says whether that was needed."""
        if source.github_issues:
            return await recheck_thread(source, self.chats.believed(source), store, messages[0].thread)
        follower = self.chats.followers.get(source.platform or "")
        return await follower.recheck(store, messages) if follower else False

    def _update(self) -> asyncio.Task[None]:
        if not self._updating or self._updating.done():
            self._updating = self.tasks.start(self._index_changes())
        return self._updating

    async def _index_changes(self) -> None:
        while waiting := [each for each in self._changes.values() if each.indexed == math.inf]:
            if not await self.indexing.try_refresh([]):
                return
            for each in waiting:
                each.indexed = time.monotonic()
