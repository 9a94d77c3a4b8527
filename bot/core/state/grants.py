"""Who was made an operator, and which communities were enabled."""

from bot.core.state.remembered import Remembered


class Grants:
    def __init__(self, remembered: Remembered) -> None:
        self._db = remembered.db
        self._remembered = remembered

    async def operators(self) -> set[str]:
        return {person for (person,) in await self._remembered.read("SELECT person FROM operators")}

    async def remove_operator(self, person: str) -> None:
        await self._remembered.write("DELETE FROM operators WHERE person = ?", person)

    async def is_enabled(self, community: str) -> bool:
        return bool(await self._remembered.read("SELECT 1 FROM communities WHERE community = ?", community))

    async def communities(self, platform: str) -> list[str]:
        """Those that are enabled, and have not removed the bot."""
        rows = await self._remembered.read(
            "SELECT community FROM communities WHERE community LIKE ? EXCEPT SELECT community FROM departures",
            f"{platform}:%",
        )
        return [community for (community,) in rows]

    async def enable(self, community: str) -> None:
        await self._remembered.write("INSERT INTO communities VALUES (?) ON CONFLICT DO NOTHING", community)

    async def disable(self, community: str) -> None:
        await self._remembered.write("DELETE FROM communities WHERE community = ?", community)

    async def move(self, old: str, new: str) -> None:
        async with self._db.transaction():
            if await self._db.run("DELETE FROM communities WHERE community = ? RETURNING community", old):
                await self._db.run("INSERT INTO communities VALUES (?) ON CONFLICT DO NOTHING", new)
            for table in ("staff", "lessons", "turns", "attended", "fresh_starts"):
                await self._db.run(f"UPDATE {table} SET community = ? WHERE community = ?", new, old)
            await self._db.run("DELETE FROM departures WHERE community IN (?, ?)", old, new)
            # An ordinary group has no topics, so its only place is itself.
            await self._db.run(
                "DELETE FROM switches WHERE place = ? AND EXISTS (SELECT 1 FROM switches WHERE place = ?)", new, old
            )
            await self._db.run("UPDATE switches SET place = ?, community = ? WHERE place = ?", new, new, old)
        await self._remembered.changed()

    async def setup_code(self, fresh: str) -> str:
        """The code that is still unused, else `fresh`."""
        await self._db.run("INSERT INTO setup_codes SELECT ? WHERE NOT EXISTS (SELECT 1 FROM setup_codes)", fresh)
        return str((await self._db.run("SELECT min(code) FROM setup_codes"))[0][0])

    async def drop_setup_code(self) -> None:
        await self._db.run("DELETE FROM setup_codes")

    async def redeem(self, code: str, person: str) -> bool:
        async with self._db.transaction():
            if not await self._db.run("DELETE FROM setup_codes WHERE code = ? RETURNING code", code):
                return False
            await self._db.run("INSERT INTO operators VALUES (?) ON CONFLICT DO NOTHING", person)
        await self._remembered.changed()
        return True
