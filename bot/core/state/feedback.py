"""Votes on answers, and hand-offs to the staff."""

import time

from bot.core.state.database import Database
from bot.core.state.turns import StoredTurn

_MOST_OFFERS = 3


class Feedback:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def vote(self, turn: str, person: str, helpful: bool) -> bool:
        """A person's new vote replaces their old one. False if it is the same."""
        rows = await self._db.run(
            """INSERT INTO votes (turn, person, helpful) VALUES (?, ?, ?) ON CONFLICT (turn, person)
               DO UPDATE SET helpful = excluded.helpful WHERE votes.helpful != excluded.helpful RETURNING turn""",
            *(turn, person, int(helpful)),
        )
        return bool(rows)

    async def is_handed_off(self, conversation: str) -> bool:
        return bool(await self._db.run("SELECT 1 FROM handoffs WHERE conversation = ?", conversation))

    async def hand_off(self, conversation: str, turn: StoredTurn) -> bool:
        """False if that conversation already was."""
        sql = (
            "INSERT INTO handoffs (conversation, turn, created) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING turn"
        )
        return bool(await self._db.run(sql, conversation, turn.id, time.time()))

    async def take_back(self, conversation: str) -> None:
        await self._db.run("DELETE FROM handoffs WHERE conversation = ?", conversation)

    async def awaiting(self, turn: str, conversation: str) -> str | None:
        """The handed-off turn, found by itself or by its thread, while the bot may still offer to save a reply."""
        sql = "SELECT turn FROM handoffs WHERE (turn = ? OR conversation = ?) AND offers < ?"
        rows = await self._db.run(sql, turn, conversation, _MOST_OFFERS)
        return str(rows[0][0]) if rows else None

    async def count_offer(self, turn: str) -> None:
        await self._db.run("UPDATE handoffs SET offers = offers + 1 WHERE turn = ?", turn)

    async def stop_offers(self, turn: str) -> None:
        await self._db.run("UPDATE handoffs SET offers = ? WHERE turn = ?", _MOST_OFFERS, turn)
