"""What was set from the chat for a place."""

import json
from typing import Literal

from bot.core.messages import Place
from bot.core.state.db.base import CachedStore
from bot.core.state.removals import note_removal, removal_key

Name = Literal["help", "paused", "allowed", "staff_chat", "source"]

_SET = """INSERT INTO switches (place, name, community, value) VALUES (?, ?, ?, ?)
          ON CONFLICT (place, name) DO UPDATE SET value = excluded.value"""


def everywhere(community: str) -> str:
    """The key for all of a community. A Telegram group's own key stands for its General topic."""
    return f"{community}:*"


class PlaceSettings(CachedStore):
    async def get(self, place: Place, name: Name) -> str:
        """That of the thread, else of its channel or topic, else of the whole community."""
        keys = place.key, place.room.key, everywhere(place.community_key or "")
        rows = await self._cached.read(
            "SELECT place, value FROM switches WHERE name = ? AND place IN (?, ?, ?)", name, *keys
        )
        return str(min(rows, key=lambda row: keys.index(row[0]))[1]) if rows else ""

    async def set_everywhere(self, community: str, name: Name, value: str) -> None:
        """Replaces whatever was set for single places."""
        async with self._db.transaction():
            await self._db.run("DELETE FROM switches WHERE community = ? AND name = ?", community, name)
            await self._db.run(_SET, everywhere(community), name, community, value)
        await self._cached.changed()

    async def allowed(self, community: str) -> list[Place]:
        """The channels that the bot is limited to. With none, it answers in all."""
        rows = await self._cached.read(
            "SELECT place FROM switches WHERE community = ? AND name = 'allowed' AND value != '' ORDER BY place",
            community,
        )
        return [Place.from_key(key, community) for (key,) in rows]

    async def sources(self) -> list[Place]:
        """The channels that operators made sources from the chat."""
        sql = "SELECT place, community FROM switches WHERE name = 'source' AND value != '' ORDER BY place"
        return [Place.from_key(*row) for row in await self._cached.read(sql)]

    async def is_allowed(self, place: Place) -> bool:
        """Help channels and the staff chat always are."""
        community = place.community_key or ""
        if not (allowed := await self.allowed(community)) or place.room in allowed:
            return True
        is_staff_chat = await self.staff_chat(community) in (place, place.room)
        return is_staff_chat or await self.get(place, "help") in ("on", "trial")

    async def set(self, key: str, community: str, name: Name, value: str) -> None:
        if name == "source" and not value:
            await note_removal(self._db, removal_key("switches", key, name))
        await self._cached.write(_SET, key, name, community, value)

    async def staff_chat(self, community: str) -> Place | None:
        rows = await self._cached.read("SELECT value FROM switches WHERE name = 'staff_chat' AND place = ?", community)
        return Place(**json.loads(rows[0][0])) if rows else None

    async def set_staff_chat(self, community: str, place: Place) -> None:
        await self.set(community, community, "staff_chat", _stored(place))

    async def move_staff_chats(self, old: Place, new: Place) -> None:
        await self._cached.write(
            "UPDATE switches SET value = ? WHERE name = 'staff_chat' AND value = ?",
            *(_stored(new), _stored(old)),
        )


def _stored(place: Place) -> str:
    return json.dumps({name: getattr(place, name) for name in ("platform", "community", "channel", "thread")})
