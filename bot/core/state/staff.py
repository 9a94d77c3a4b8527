"""The people and roles that an operator named as a community's staff."""

from bot.core.state.remembered import Remembered


class Staff:
    def __init__(self, remembered: Remembered) -> None:
        self._remembered = remembered

    async def members(self, community: str) -> list[str]:
        rows = await self._remembered.read("SELECT member FROM staff WHERE community = ? ORDER BY member", community)
        return [member for (member,) in rows]

    async def communities(self, person: str) -> list[str]:
        return [
            community
            for (community,) in await self._remembered.read("SELECT community FROM staff WHERE member = ?", person)
        ]

    async def add(self, community: str, member: str) -> None:
        await self._remembered.write("INSERT INTO staff VALUES (?, ?) ON CONFLICT DO NOTHING", community, member)

    async def remove(self, community: str, member: str) -> None:
        await self._remembered.write("DELETE FROM staff WHERE community = ? AND member = ?", community, member)
