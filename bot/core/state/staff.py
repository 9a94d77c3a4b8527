"""The people and roles that an operator named as a community's staff."""

from bot.core.state.database import Database


class Staff:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def members(self, community: str) -> list[str]:
        rows = await self._db.run("SELECT member FROM staff WHERE community = ? ORDER BY member", community)
        return [member for (member,) in rows]

    async def communities(self, person: str) -> list[str]:
        return [
            community for (community,) in await self._db.run("SELECT community FROM staff WHERE member = ?", person)
        ]

    async def add(self, community: str, member: str) -> None:
        await self._db.run("INSERT INTO staff VALUES (?, ?) ON CONFLICT DO NOTHING", community, member)

    async def remove(self, community: str, member: str) -> None:
        await self._db.run("DELETE FROM staff WHERE community = ? AND member = ?", community, member)
