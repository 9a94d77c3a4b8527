"""Erases what has expired, what a person asks to have forgotten, and all of a community that the bot has left."""

import time

from bot.core.state.database import Database

_DAY = 86400
_JOB_DAYS = 2  # Telegram may deliver an update again for a day.
_BY_COMMUNITY = ("turns", "fresh_starts", "attended", "jobs", "lessons", "pings", "switches", "staff", "communities")


class Erasure:
    """Votes, hand-offs, offers to save, gaps and message ids go with their turns."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def expire(self, days: float) -> None:
        now = time.time()
        for sql, moment in (
            ("DELETE FROM turns WHERE created < ?", now - days * _DAY),
            ("DELETE FROM fresh_starts WHERE created < ?", now - days * _DAY),
            ("DELETE FROM lessons WHERE live = 0 AND created < ?", now - min(days, 7) * _DAY),
            ("DELETE FROM jobs WHERE created < ?", now - min(days, _JOB_DAYS) * _DAY),
            ("DELETE FROM pings WHERE created < ?", now - 3600),
            ("DELETE FROM attended WHERE expires < ?", now),
        ):
            await self._db.run(sql, moment)
        await self._db.scrub()

    async def forget(self, person: str) -> bool:
        """Whether they had asked anything. Saved answers belong to the community, so they stay, with no author."""
        async with self._db.transaction():
            asked = await self._db.run(
                "SELECT 1 FROM turns WHERE person = ? UNION SELECT 1 FROM jobs WHERE person = ?", person, person
            )
            await self._db.run("DELETE FROM lessons WHERE live = 0 AND author = ?", person)
            for table in ("turns", "votes", "fresh_starts", "attended", "jobs"):
                await self._db.run(f"DELETE FROM {table} WHERE person = ?", person)
            await self._db.run("UPDATE jobs SET sender = '' WHERE sender = ?", person)
            await self._db.run("UPDATE lessons SET author = '', author_name = 'staff' WHERE author = ?", person)
        await self._db.scrub()
        return bool(asked)

    async def leave(self, community: str) -> None:
        async with self._db.transaction():
            for table in _BY_COMMUNITY:
                await self._db.run(f"DELETE FROM {table} WHERE community = ?", community)
        await self._db.scrub()
