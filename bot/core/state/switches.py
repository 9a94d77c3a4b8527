"""What was set from the chat for a place, and where staff are helping."""

import json
import time
from dataclasses import asdict
from typing import Literal

from bot.core.messages import Place
from bot.core.state.remembered import Remembered

Name = Literal["help", "paused", "staff_chat"]


class Switches:
    def __init__(self, remembered: Remembered) -> None:
        self._db = remembered.db
        self._remembered = remembered

    async def get(self, place: Place, name: Name) -> str:
        """That of the thread or topic, else that of its channel."""
        rows = await self._remembered.read(
            "SELECT value FROM switches WHERE name = ? AND place IN (?, ?) ORDER BY length(place) DESC",
            *(name, place.key, place.channel_key),
        )
        return str(rows[0][0]) if rows else ""

    async def set(self, key: str, community: str, name: Name, value: str) -> None:
        await self._remembered.write(
            "INSERT INTO switches VALUES (?, ?, ?, ?) ON CONFLICT (place, name) DO UPDATE SET value = excluded.value",
            *(key, name, community, value),
        )

    async def staff_chat(self, community: str) -> Place | None:
        rows = await self._remembered.read(
            "SELECT value FROM switches WHERE name = 'staff_chat' AND place = ?", community
        )
        return Place(**json.loads(rows[0][0])) if rows else None

    async def set_staff_chat(self, community: str, place: Place) -> None:
        await self.set(community, community, "staff_chat", json.dumps(asdict(place)))

    async def move_staff_chats(self, old: Place, new: Place) -> None:
        await self._remembered.write(
            "UPDATE switches SET value = ? WHERE name = 'staff_chat' AND value = ?",
            *(json.dumps(asdict(place)) for place in (new, old)),
        )

    async def attend(self, place: Place, person: str, seconds: float) -> None:
        """An empty `person` is everyone there."""
        await self._db.run(
            """INSERT INTO attended VALUES (?, ?, ?, ?)
               ON CONFLICT (place, person) DO UPDATE SET expires = excluded.expires""",
            *(place.key, person, place.community_key, time.time() + seconds),
        )

    async def is_attended(self, place: Place, person: str) -> bool:
        sql = "SELECT 1 FROM attended WHERE place = ? AND person IN ('', ?) AND expires > ?"
        return bool(await self._db.run(sql, place.key, person, time.time()))
