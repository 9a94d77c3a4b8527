"""The vectors of questions that went unanswered."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.core.state.database import Database
from bot.core.state.records import within


class GapLog:
    def __init__(self, db: Database) -> None:
        self._db = db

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
