"""The sqlite-vec tables. They only propose candidates: scores come from the full vectors in `embeddings`."""

from typing import Literal

import aiosqlite
import numpy as np
from numpy.typing import NDArray

from rag.editions import OLD

Vectors = NDArray[np.float32]
Owner = Literal["pieces", "questions"]
OWNERS: tuple[Owner, ...] = ("pieces", "questions")

_PARTITIONS = "source TEXT PARTITION KEY, old INTEGER PARTITION KEY"
QUANTISED_FROM = 60_000  # vectors; a scan of fewer floats is lost in the reranker's time
_OVERSAMPLING = 2  # one bit a dimension ranks roughly, so more are proposed


def _stored(expression: str, quantised: bool) -> str:
    return f"vec_quantize_binary({expression})" if quantised else expression


async def count(db: aiosqlite.Connection) -> int:
    [(total,)] = await db.execute_fetchall("SELECT (SELECT count(*) FROM pieces) + (SELECT count(*) FROM questions)")
    return int(total)


async def recreate(db: aiosqlite.Connection, dimensions: int, quantised: bool) -> None:
    column = f"vector {'bit' if quantised else 'float'}[{dimensions}]"
    for owner in OWNERS:
        await db.execute(f"DROP TABLE IF EXISTS {owner}_vec")
        await db.execute(f"CREATE VIRTUAL TABLE {owner}_vec USING vec0({_PARTITIONS}, {column}, chunk_size=256)")


async def forget(db: aiosqlite.Connection, condition: str, parameter: str) -> int:
    """Drops the vectors of the chunks that meet the condition, and says how many."""
    dropped = 0
    for owner in OWNERS:
        sql = f"SELECT {owner}.id FROM chunks JOIN {owner} ON chunk_id = chunks.id WHERE {condition}"
        gone = list(await db.execute_fetchall(sql, (parameter,)))
        await db.executemany(f"DELETE FROM {owner}_vec WHERE rowid = ?", gone)
        dropped += len(gone)
    return dropped


async def fill(db: aiosqlite.Connection, model: str, quantised: bool) -> None:
    """Adds the vectors that are missing."""
    for owner in OWNERS:
        missing = await db.execute_fetchall(
            f"""SELECT {owner}.id, source, age >= ?, embeddings.rowid
                FROM (SELECT id FROM {owner} EXCEPT SELECT rowid FROM {owner}_vec) AS missing
                CROSS JOIN {owner} USING (id)
                CROSS JOIN embeddings ON embeddings.hash = {owner}.hash AND model = ?
                CROSS JOIN chunks ON chunks.id = chunk_id
                CROSS JOIN documents ON documents.id = document_id
                CROSS JOIN editions ON editions.id = edition_id""",
            (OLD, model),
        )
        # Row by row, because INSERT ... SELECT loses the mark that makes a blob a bit vector.
        vector = _stored("(SELECT vector FROM embeddings WHERE rowid = ?)", quantised)
        await db.executemany(
            f"INSERT INTO {owner}_vec (rowid, source, old, vector) VALUES (?, ?, ?, {vector})", missing
        )


async def nearest_chunks(
    db: aiosqlite.Connection,
    owner: Owner,
    vector: Vectors,
    wanted: int,
    *,
    source: str | None,
    old: bool,
    quantised: bool,
) -> list[int]:
    """The ids of the chunks with the nearest pieces or questions, in one source or all."""
    rows = await db.execute_fetchall(
        f"""WITH hit AS MATERIALIZED (
                SELECT rowid FROM {owner}_vec WHERE vector MATCH {_stored("?", quantised)} AND k = ? AND old = ?
                {"AND source = ?" if source else ""})
            SELECT DISTINCT chunk_id FROM hit CROSS JOIN {owner} ON {owner}.id = hit.rowid""",
        (vector.tobytes(), wanted * (_OVERSAMPLING if quantised else 1), old, *([source] if source else [])),
    )
    return [chunk_id for (chunk_id,) in rows]
