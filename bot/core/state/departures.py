"""The servers and groups that have removed the bot."""

import logging
import time

from bot.core.state.remembered import Remembered

log = logging.getLogger(__name__)

GRACE_DAYS = 30
BY_COMMUNITY = ("turns", "fresh_starts", "attended", "jobs", "lessons", "switches", "staff", "communities")


class Departures:
    def __init__(self, remembered: Remembered) -> None:
        self._db = remembered.db
        self._remembered = remembered

    async def note(self, community: str) -> None:
        """Starts the grace period, unless it has started."""
        sql = "INSERT INTO departures (community, created) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING community"
        if await self._db.run(sql, community, time.time()):
            log.info("Removed from %s. Its data is erased in %d days, unless the bot returns.", community, GRACE_DAYS)
            await self._remembered.changed()

    async def cancel(self, community: str) -> None:
        if await self._db.run("SELECT 1 FROM departures WHERE community = ?", community):
            await self._remembered.write("DELETE FROM departures WHERE community = ?", community)

    async def communities(self, platform: str) -> list[str]:
        """The platform's own ids of all that have anything stored, whether they have departed or not."""
        stored = " UNION ".join(f"SELECT community FROM {table}" for table in (*BY_COMMUNITY, "departures"))
        rows = await self._db.run(f"SELECT community FROM ({stored}) AS stored WHERE community LIKE ?", f"{platform}:%")
        return sorted(community.partition(":")[2] for (community,) in rows)
