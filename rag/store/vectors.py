"""The sqlite-vec tables, which hold a vector for each chunk and each synthetic question."""

from typing import Literal

import aiosqlite
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Owner = Literal["chunks", "questions"]
OWNERS: tuple[Owner, ...] = ("chunks", "questions")


async def recreate(db: aiosqlite.Connection, dimensions: int) -> None:
    for owner in OWNERS:
        await db.execute(f"DROP TABLE IF EXISTS {owner}_vec")
        await db.execute(f"CREATE VIRTUAL TABLE {owner}_vec USING vec0(vector float[{dimensions}])")


async def align(db: aiosqlite.Connection, model: str) -> None:
    """Drops the vectors of deleted rows and adds those of new ones."""
    for owner in OWNERS:
        gone = await db.execute_fetchall(f"SELECT rowid FROM {owner}_vec EXCEPT SELECT id FROM {owner}")
        await db.executemany(f"DELETE FROM {owner}_vec WHERE rowid = ?", gone)
        await db.execute(
            f"""INSERT INTO {owner}_vec (rowid, vector)
                SELECT id, vector FROM {owner} JOIN embeddings USING (hash)
                WHERE model = ? AND id > (SELECT coalesce(max(rowid), 0) FROM {owner}_vec)""",
            (model,),
        )


async def nearest_chunks(db: aiosqlite.Connection, vector: Vectors, count: int) -> list[int]:
    """Chunks near `vector`, and the parent of each question near it, once."""
    rows = await db.execute_fetchall(
        """SELECT rowid FROM chunks_vec WHERE vector MATCH :vector AND k = :count
           UNION ALL
           SELECT questions.chunk_id
           FROM (SELECT rowid FROM questions_vec WHERE vector MATCH :vector AND k = :count) AS hit
           CROSS JOIN questions ON questions.id = hit.rowid""",
        {"vector": vector.tobytes(), "count": count},
    )
    return list({chunk_id for (chunk_id,) in rows})
