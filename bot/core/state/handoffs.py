"""Questions that were handed to the staff."""

import time
from collections.abc import Sequence

from bot.core.state.db.base import Store
from bot.core.state.turns import Route, within

_MOST_OFFERS = 3


class HandoffLog(Store):
    async def is_open(self, conversation: str, turn: str) -> bool:
        """Whether the conversation waits for the staff, or they were called for this very turn."""
        sql = "SELECT 1 FROM handoffs WHERE conversation = ? AND (waiting = 1 OR turn = ?)"
        return bool(await self._db.run(sql, conversation, turn))

    async def open(self, conversation: str, turn: str) -> bool:
        """False if it is open already."""
        rows = await self._db.run(
            """INSERT INTO handoffs (conversation, turn, created, waiting) VALUES (?, ?, ?, 1)
               ON CONFLICT (conversation)
               DO UPDATE SET turn = excluded.turn, created = excluded.created, waiting = 1, offers = 0
               WHERE handoffs.waiting = 0 AND handoffs.turn != excluded.turn RETURNING turn""",
            *(conversation, turn, time.time()),
        )
        return bool(rows)

    async def take_back(self, conversation: str) -> None:
        await self._db.run("DELETE FROM handoffs WHERE conversation = ?", conversation)

    async def find(self, turn: str, conversation: str) -> str | None:
        """The handed-off turn, found by itself or by its conversation."""
        rows = await self._db.run("SELECT turn FROM handoffs WHERE turn = ? OR conversation = ?", turn, conversation)
        return str(rows[0][0]) if rows else None

    async def waiting_turn(self, person: str, place: str) -> str | None:
        """The latest turn for which the person waits there."""
        rows = await self._db.run(
            """SELECT turn FROM handoffs JOIN turns ON id = turn WHERE waiting = 1 AND person = ? AND place = ?
               ORDER BY handoffs.created DESC LIMIT 1""",
            *(person, place),
        )
        return str(rows[0][0]) if rows else None

    async def answered_from_elsewhere(self, thread: str) -> str | None:
        """The thread's handed-off turn, if a staff reply was passed on to it and it is not solved."""
        rows = await self._db.run(
            """SELECT turn FROM handoffs JOIN turn_messages USING (turn) WHERE conversation = ? AND route = ?
               AND NOT EXISTS (SELECT 1 FROM solved JOIN turns ON id = solved.turn WHERE place = ?)""",
            *(thread, Route.TO_STAFF.value, thread),
        )
        return str(rows[0][0]) if rows else None

    async def set_waiting(self, turn: str, is_waiting: bool) -> None:
        await self._db.run("UPDATE handoffs SET waiting = ? WHERE turn = ?", int(is_waiting), turn)

    async def waiting(self, communities: Sequence[str] | None) -> list[tuple[str, float]]:
        """The turns, each with when it was handed off, oldest first."""
        rows = await self._db.run(
            f"""SELECT turn, handoffs.created FROM handoffs JOIN turns ON id = turn
                WHERE waiting = 1 AND {within(communities)} ORDER BY handoffs.created""",
            *(communities or ()),
        )
        return [(turn, created) for turn, created in rows]

    async def count_offer(self, turn: str) -> bool:
        """Counts an offer to save a reply. False once there have been enough."""
        sql = "UPDATE handoffs SET offers = offers + 1 WHERE turn = ? AND offers < ? RETURNING turn"
        return bool(await self._db.run(sql, turn, _MOST_OFFERS))

    async def stop_offers(self, turn: str) -> None:
        await self._db.run("UPDATE handoffs SET offers = ? WHERE turn = ?", _MOST_OFFERS, turn)
