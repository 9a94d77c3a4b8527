"""What members made of answers: votes, and the questions that went unanswered or were solved."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.core.state.db.base import Store
from bot.core.state.turns import within

_MOST_SOLVED = 1000  # that a question is compared with


class Feedback(Store):
    """Votes on answers."""

    async def vote(self, turn: str, person: str, helpful: bool) -> bool:
        """A person's new vote replaces their old one. False if it is the same."""
        rows = await self._db.run(
            """INSERT INTO votes (turn, person, helpful) VALUES (?, ?, ?) ON CONFLICT (turn, person)
               DO UPDATE SET helpful = excluded.helpful WHERE votes.helpful != excluded.helpful RETURNING turn""",
            *(turn, person, int(helpful)),
        )
        return bool(rows)


class GapLog(Store):
    """The vectors of questions that went unanswered."""

    async def add(self, turn: str, model: str, vector: NDArray[np.float32]) -> None:
        await self._db.run(
            """INSERT INTO gaps (turn, model, vector) VALUES (?, ?, ?)
               ON CONFLICT (turn) DO UPDATE SET model = excluded.model, vector = excluded.vector""",
            *(turn, model, _packed(vector)),
        )

    async def drop(self, turns: Sequence[str]) -> None:
        async with self._db.transaction():
            for turn in turns:
                await self._db.run("DELETE FROM gaps WHERE turn = ?", turn)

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

        Newest first, and only from places that read within `collections`.
        """
        rows = await self._db.run(
            f"""SELECT turn, person, vector, collections, community IS NULL, created
                FROM gaps JOIN turns ON id = turn WHERE model = ? AND {within(communities)}""",
            *(model, *(communities or ())),
        )
        rows = [row for row in rows if collections is None or collections.issuperset(row[3].split())]
        rows.sort(key=lambda row: row[5], reverse=True)  # here, so that the database need not sort the vectors
        vectors = _unpacked([row[2] for row in rows])
        return [row[0] for row in rows], [row[1] for row in rows], [bool(row[4]) for row in rows], vectors


class SolvedLog(Store):
    """Solved conversations, each under its first turn."""

    async def add(self, turn: str, model: str, vector: NDArray[np.float32] | None) -> bool:
        """False if it was solved already. Only one with a vector is offered to later askers."""
        sql = "INSERT INTO solved (turn, model, vector) VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING turn"
        return bool(await self._db.run(sql, turn, model, "" if vector is None else _packed(vector)))

    async def holds(self, turn: str) -> bool:
        return bool(await self._db.run("SELECT 1 FROM solved WHERE turn = ?", turn))

    async def remove(self, turn: str) -> bool:
        """False if it was not solved."""
        return bool(await self._db.run("DELETE FROM solved WHERE turn = ? RETURNING turn", turn))

    async def count(self, since: float, communities: Sequence[str] | None) -> int:
        sql = f"SELECT count(*) FROM solved JOIN turns ON id = turn WHERE created > ? AND {within(communities)}"
        return int((await self._db.run(sql, since, *(communities or ())))[0][0])

    async def threads(self, community: str, model: str) -> tuple[list[str], NDArray[np.float32]]:
        """The latest, and their unit vectors."""
        rows = await self._db.run(
            """SELECT turn, vector FROM solved JOIN turns ON id = turn WHERE community = ? AND model = ?
               ORDER BY created DESC LIMIT ?""",
            *(community, model, _MOST_SOLVED),
        )
        return [row[0] for row in rows], _unpacked([row[1] for row in rows])


def _packed(vector: NDArray[np.float32]) -> str:
    return str(np.round(vector / np.abs(vector).max() * 127).astype(np.int8).tobytes().hex())


def _unpacked(texts: Sequence[str]) -> NDArray[np.float32]:
    packed = np.frombuffer(bytes.fromhex("".join(texts)), np.int8)
    vectors = packed.reshape(len(texts) or 1, -1)[: len(texts)].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
