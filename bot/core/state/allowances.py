"""Rate limits that hold when messages arrive together, at one process or at several."""

import json
import logging
import time
from collections.abc import Mapping

from cachetools import LRUCache

from bot.core.state.database import Database, StateError
from rag.text import content_hash

log = logging.getLogger(__name__)

_Uses = dict[str, float]  # the time of each, by its id


class Allowances:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._here: LRUCache[str, _Uses] = LRUCache(10_000)

    async def take(self, use: str, limits: Mapping[str, int], seconds: float = 60) -> bool:
        """Counts `use` against every key, unless one has reached its limit. The same use again is free.

        This process's own count comes first. It turns a flood away cheaply, and holds while the state is out of reach.
        """
        now, limits = time.time(), {content_hash(key): limit for key, limit in limits.items()}
        here = {key: self._here.get(key, {}) for key in limits}
        if (here_after := _with_use(here, use, limits, now, seconds)) is None:
            return False
        self._here.update(here_after)
        try:
            if await self._take_shared(use, limits, now, seconds):
                return True
        except StateError as error:
            log.error("Could not store a rate limit's count: %s", error)
            return True
        for key in limits:
            self._here.get(key, {}).pop(use, None)
        return False

    async def _take_shared(self, use: str, limits: Mapping[str, int], now: float, seconds: float) -> bool:
        async with self._db.transaction():
            stored = {}
            for key in sorted(limits):  # The write locks the row. Always in one order, so there is no deadlock.
                [(used,)] = await self._db.run(
                    """INSERT INTO allowances VALUES (?, '{}', ?)
                       ON CONFLICT (key) DO UPDATE SET updated = excluded.updated RETURNING used""",
                    *(key, now),
                )
                stored[key] = json.loads(used)
            if (after := _with_use(stored, use, limits, now, seconds)) is None:
                return False
            for key, uses in after.items():
                await self._db.run("UPDATE allowances SET used = ? WHERE key = ?", json.dumps(uses), key)
        return True


def _with_use(
    before: Mapping[str, _Uses], use: str, limits: Mapping[str, int], now: float, seconds: float
) -> dict[str, _Uses] | None:
    """The uses that still count, with the new one. None if that is too many for any key."""
    after = {
        key: {use: now} | {each: moment for each, moment in uses.items() if moment > now - seconds}
        for key, uses in before.items()
    }
    return after if all(len(after[key]) <= limit for key, limit in limits.items()) else None
