"""Who may do what: operators, enabled communities and their staff."""

import time

from bot.core.messages import Place
from bot.core.state.db.base import CachedStore
from bot.core.state.place_settings import everywhere
from bot.core.state.removals import note_removal, removal_key


class Grants(CachedStore):
    """Who was made an operator, and which communities were enabled."""

    async def operators(self) -> set[str]:
        return {person for (person,) in await self._cached.read("SELECT person FROM operators")}

    async def remove_operator(self, person: str) -> None:
        await note_removal(self._db, removal_key("operators", person))
        await self._cached.write("DELETE FROM operators WHERE person = ?", person)

    async def is_enabled(self, community: str) -> bool:
        return bool(await self._cached.read("SELECT 1 FROM communities WHERE community = ?", community))

    async def communities(self, platform: str) -> list[str]:
        """Those that are enabled, and have not removed the bot."""
        rows = await self._cached.read(
            "SELECT community FROM communities WHERE community LIKE ? EXCEPT SELECT community FROM departures",
            f"{platform}:%",
        )
        return [community for (community,) in rows]

    async def enable(self, community: str) -> None:
        await self._cached.write("INSERT INTO communities (community) VALUES (?) ON CONFLICT DO NOTHING", community)

    async def disable(self, community: str) -> None:
        await note_removal(self._db, removal_key("communities", community))
        await self._cached.write("DELETE FROM communities WHERE community = ?", community)

    async def move(self, old: str, new: str) -> None:
        async with self._db.transaction():
            if await self._db.run("DELETE FROM communities WHERE community = ? RETURNING community", old):
                await self._db.run("INSERT INTO communities (community) VALUES (?) ON CONFLICT DO NOTHING", new)
            for table in ("staff", "lessons", "turns", "attended", "fresh_starts"):
                await self._db.run(f"UPDATE {table} SET community = ? WHERE community = ?", new, old)
            await self._db.run("DELETE FROM departures WHERE community IN (?, ?)", old, new)
            # An ordinary group has no topics, so its only place is itself.
            for before, after in ((old, new), (everywhere(old), everywhere(new))):
                sql = "DELETE FROM switches WHERE place = ? AND EXISTS (SELECT 1 FROM switches WHERE place = ?)"
                await self._db.run(sql, after, before)
                await self._db.run("UPDATE switches SET place = ?, community = ? WHERE place = ?", after, new, before)
            for table in ("lessons", "turns"):
                await self._db.run(f"UPDATE {table} SET place = ? WHERE place = ?", new, old)
        await self._cached.changed()

    async def setup_code(self, fresh: str) -> str:
        """The code that is still unused, else `fresh`."""
        await self._db.run(
            "INSERT INTO setup_codes (code) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM setup_codes)", fresh
        )
        return str((await self._db.run("SELECT min(code) FROM setup_codes"))[0][0])

    async def drop_setup_code(self) -> None:
        await self._db.run("DELETE FROM setup_codes")

    async def redeem(self, code: str, person: str) -> bool:
        async with self._db.transaction():
            if not await self._db.run("DELETE FROM setup_codes WHERE code = ? RETURNING code", code):
                return False
            await note_removal(self._db, removal_key("setup_codes", code))
            await self._db.run("INSERT INTO operators (person) VALUES (?) ON CONFLICT DO NOTHING", person)
        await self._cached.changed()
        return True


class Staff(CachedStore):
    """The people and roles that an operator named as a community's staff, and whom they are helping."""

    async def members(self, community: str) -> list[str]:
        rows = await self._cached.read("SELECT member FROM staff WHERE community = ? ORDER BY member", community)
        return [member for (member,) in rows]

    async def communities(self, person: str) -> list[str]:
        rows = await self._cached.read("SELECT community FROM staff WHERE member = ?", person)
        return [community for (community,) in rows]

    async def add(self, community: str, member: str) -> None:
        await self._cached.write(
            "INSERT INTO staff (community, member) VALUES (?, ?) ON CONFLICT DO NOTHING", community, member
        )

    async def remove(self, community: str, member: str) -> None:
        await note_removal(self._db, removal_key("staff", community, member))
        await self._cached.write("DELETE FROM staff WHERE community = ? AND member = ?", community, member)

    async def mark_active(self, place: Place, person: str, seconds: float) -> None:
        """Notes that staff are helping `person`. An empty `person` is everyone there."""
        await self._db.run(
            """INSERT INTO attended (place, person, community, expires) VALUES (?, ?, ?, ?)
               ON CONFLICT (place, person) DO UPDATE SET expires = excluded.expires
               WHERE excluded.expires > attended.expires""",
            *(place.key, person, place.community_key, time.time() + seconds),
        )

    async def is_helping(self, place: Place, person: str) -> bool:
        sql = "SELECT 1 FROM attended WHERE place = ? AND person IN ('', ?) AND expires > ?"
        return bool(await self._db.run(sql, place.key, person, time.time()))
