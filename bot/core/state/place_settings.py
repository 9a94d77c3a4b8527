"""What was set from the chat for a place."""

import json
from typing import Literal

from bot.core.messages import Place
from bot.core.state.db.base import CachedStore

Name = Literal["help", "paused", "staff_chat"]


class PlaceSettings(CachedStore):
    async def get(self, place: Place, name: Name) -> str:
        """That of the thread or topic, else that of its channel."""
        rows = await self._cached.read(
            "SELECT value FROM switches WHERE name = ? AND place IN (?, ?) ORDER BY length(place) DESC",
            *(name, place.key, place.channel_key),
        )
        return str(rows[0][0]) if rows else ""

    async def set(self, key: str, community: str, name: Name, value: str) -> None:
        await self._cached.write(
            """INSERT INTO switches (place, name, community, value) VALUES (?, ?, ?, ?)
               ON CONFLICT (place, name) DO UPDATE SET value = excluded.value""",
            *(key, name, community, value),
        )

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
