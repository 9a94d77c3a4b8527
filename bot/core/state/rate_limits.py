"""Rate limits that hold when messages arrive together, at one process or at several."""

import asyncio
import json
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from bot.core.state.db.base import Database, StateError
from rag.text import content_hash

log = logging.getLogger(__name__)

_Uses = dict[str, float]  # the time of each, by its id
_TOGETHER = 100  # requests in one transaction


@dataclass(eq=False)
class _Request:
    use: str
    limits: Mapping[str, int]
    seconds: float
    is_granted: bool | None = None  # None until it is stored


class RateLimits:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._here: LRUCache[str, _Uses] = LRUCache(10_000)
        self._waiting: list[_Request] = []
        self._storing: asyncio.Event | None = None  # set when the transaction under way ends

    def take_here(self, use: str, limits: Mapping[str, int], seconds: float = 60) -> bool:
        """Like `take`, by this process's own count alone."""
        after = _with_use({key: self._here.get(key, {}) for key in limits}, use, limits, time.time(), seconds)
        self._here.update(after or {})
        return after is not None

    async def take(self, use: str, limits: Mapping[str, int], seconds: float = 60) -> bool:
        """Counts `use` against every key, unless one has reached its limit. The same use again is free.

        This process's own count comes first. It turns a flood away cheaply, and holds while the state is out of reach.
        """
        limits = {content_hash(key): limit for key, limit in limits.items()}
        if not self.take_here(use, limits, seconds):
            return False
        try:
            if await self._take_shared(_Request(use, limits, seconds)):
                return True
        except StateError as error:
            log.error("Could not store a rate limit's count: %s", error)
            return True
        for key in limits:
            self._here.get(key, {}).pop(use, None)
        return False

    def is_reached(self, key: str, limit: int, seconds: float = 60) -> bool:
        """After `take` has refused, whether this key was a cause."""
        return _with_use({key: self._here.get(content_hash(key), {})}, "", {key: limit}, time.time(), seconds) is None

    async def _take_shared(self, request: _Request) -> bool:
        """Group commit: the requests that arrive during one transaction share the next, which the first one runs."""
        self._waiting.append(request)
        try:
            while request.is_granted is None:
                if self._storing:
                    await self._storing.wait()
                    continue
                self._storing = ended = asyncio.Event()
                try:
                    await self._store([each for each in self._waiting if each.is_granted is None][:_TOGETHER])
                finally:
                    self._storing = None
                    ended.set()
            return request.is_granted
        finally:
            self._waiting.remove(request)

    async def _store(self, requests: Sequence[_Request]) -> None:
        now, keys, granted = time.time(), {key for each in requests for key in each.limits}, set()
        async with self._db.transaction():
            stored = await self._write(dict.fromkeys(keys, "{}"), now, "updated = excluded.updated")  # locks the rows
            for each in requests:
                before = {key: stored[key] for key in each.limits}
                if (after := _with_use(before, each.use, each.limits, now, each.seconds)) is not None:
                    stored |= after
                    granted.add(each)
                else:  # Another process, or this one before a restart, counted the rest.
                    self._here.update({key: uses | self._here.get(key, {}) for key, uses in before.items()})
            if granted:
                await self._write({key: json.dumps(uses) for key, uses in stored.items()}, now, "used = excluded.used")
        for each in requests:
            each.is_granted = each in granted

    async def _write(self, used: Mapping[str, str], now: float, change: str) -> dict[str, _Uses]:
        """Always in the keys' order, so that there is no deadlock."""
        rows = await self._db.run(
            f"""INSERT INTO allowances (key, used, updated) VALUES {", ".join(["(?, ?, ?)"] * len(used))}
                ON CONFLICT (key) DO UPDATE SET {change} RETURNING key, used""",
            *(value for key in sorted(used) for value in (key, used[key], now)),
        )
        return {key: json.loads(uses) for key, uses in rows}


def _with_use(
    before: Mapping[str, _Uses], use: str, limits: Mapping[str, int], now: float, seconds: float
) -> dict[str, _Uses] | None:
    """The uses that still count, with the new one. None if that is too many for any key."""
    after = {
        key: {use: now} | {each: moment for each, moment in uses.items() if moment > now - seconds}
        for key, uses in before.items()
    }
    return after if all(len(after[key]) <= limit for key, limit in limits.items()) else None
