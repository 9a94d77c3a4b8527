"""What members made of answers: votes, hand-offs to the staff, and the questions that went unanswered."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.core.state.db.base import Store
from bot.core.state.turns import StoredTurn, within

_MOST_OFFERS = 3


class Feedback(Store):
    """Votes on answers, and hand-offs to the staff."""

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


class GapLog(Store):
    """The vectors of questions that went unanswered."""

    async def add(self, turn: str, model: str, vector: NDArray[np.float32]) -> None:
        packed = np.round(vector / np.abs(vector).max() * 127).astype(np.int8).tobytes().hex()
        await self._db.run(
            """INSERT INTO gaps (turn, model, vector) VALUES (?, ?, ?)
               ON CONFLICT (turn) DO UPDATE SET model = excluded.model, vector = excluded.vector""",
            *(turn, model, packed),
        )

    async def drop_unless_voted_down(self, turn: str) -> None:
        await self._db.run(
            "DELETE FROM gaps WHERE turn = ? AND NOT EXISTS (SELECT 1 FROM votes WHERE turn = ? AND helpful = 0)",
            turn,
            turn,
        )

    async def of_other_models(self, model: str, limit: int) -> list[tuple[str, str]]:
        """The newest turns, each with its query."""
        sql = "SELECT turn, query FROM gaps JOIN turns ON id = turn WHERE model != ? ORDER BY created DESC LIMIT ?"
        return [(turn, query) for turn, query in await self._db.run(sql, model, limit)]

    async def load(
        self, model: str, communities: Sequence[str] | None, collections: frozenset[str] | None
    ) -> tuple[list[str], list[str], list[bool], NDArray[np.float32]]:
        """The turns, who asked each, whether in a private chat, and their unit vectors.

        Only from places that read within `collections`.
        """
        rows = await self._db.run(
            f"""SELECT turn, person, vector, collections, community IS NULL FROM gaps JOIN turns ON id = turn
                WHERE model = ? AND {within(communities)}""",
            *(model, *(communities or ())),
        )
        rows = [row for row in rows if collections is None or collections.issuperset(row[3].split())]
        packed = np.frombuffer(bytes.fromhex("".join(row[2] for row in rows)), np.int8)
        vectors = packed.reshape(len(rows) or 1, -1)[: len(rows)].astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return [row[0] for row in rows], [row[1] for row in rows], [bool(row[4]) for row in rows], vectors
