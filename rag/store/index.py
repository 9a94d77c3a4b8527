"""Reading the index. Each question reads one snapshot, so it never sees half of an update."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiosqlite
import numpy as np
from numpy.typing import NDArray

from rag.errors import DocentError
from rag.store import vectors
from rag.store.keywords import KeywordIndex
from rag.store.sqlite import connect, migrate
from rag.store.vectors import Vectors
from rag.types import Passage


@dataclass(frozen=True)
class IndexFiles:
    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.data_dir / "index"

    @property
    def database(self) -> Path:
        return self.folder / "index.db"

    def keywords(self, generation: str) -> Path:
        return self.folder / f"keywords-{generation}"


async def read_meta(db: aiosqlite.Connection) -> dict[str, str]:
    return {key: value for key, value in await db.execute_fetchall("SELECT key, value FROM meta")}


class Snapshot:
    def __init__(self, db: aiosqlite.Connection, meta: dict[str, str], keywords: KeywordIndex) -> None:
        self._db = db
        self.generation = meta["generation"]
        self.embedder = meta["embedder"]
        self.keywords = keywords
        self.size = len(keywords.chunk_ids)

    async def nearest_chunks(self, vector: Vectors, count: int) -> list[int]:
        return await vectors.nearest_chunks(self._db, vector, count)

    async def similarities(self, chunk_ids: Sequence[int], vector: Vectors) -> NDArray[np.float32]:
        """Two rows: each chunk's cosine with `vector`, and that of its closest question (NaN if it has none)."""
        rows = await self._db.execute_fetchall(
            """SELECT 1 - vec_distance_cosine(own.vector, :vector),
                      (SELECT 1 - min(vec_distance_cosine(vector, :vector))
                       FROM questions CROSS JOIN embeddings USING (hash) WHERE chunk_id = chunks.id AND model = :model)
               FROM json_each(:ids) AS wanted
               CROSS JOIN chunks ON chunks.id = wanted.value
               CROSS JOIN embeddings AS own ON own.hash = chunks.hash AND own.model = :model
               ORDER BY wanted.key""",
            {"vector": vector.tobytes(), "ids": json.dumps(chunk_ids), "model": self.embedder},
        )
        return np.array(rows, np.float32).reshape(-1, 2).T

    async def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        rows = await self._db.execute_fetchall(
            """SELECT chunks.id, document_id, chunks.hash, documents.path, title, url, text, plain
               FROM json_each(?) AS wanted
               CROSS JOIN chunks ON chunks.id = wanted.value
               CROSS JOIN documents ON documents.id = document_id
               ORDER BY wanted.key""",
            (json.dumps(chunk_ids),),
        )
        return [Passage(*row) for row in rows]

    async def vectors(self, passages: Sequence[Passage]) -> Vectors:
        rows = await self._db.execute_fetchall(
            """SELECT vector FROM json_each(?) AS wanted
               CROSS JOIN embeddings ON hash = wanted.value AND model = ? ORDER BY wanted.key""",
            (json.dumps([passage.hash for passage in passages]), self.embedder),
        )
        return np.array([np.frombuffer(vector, np.float32) for (vector,) in rows])

    async def passages_with(self, hashes: Sequence[str]) -> list[Passage]:
        rows = await self._db.execute_fetchall(
            "SELECT id FROM chunks WHERE hash IN (SELECT value FROM json_each(?))", (json.dumps(hashes),)
        )
        return await self.passages([chunk_id for (chunk_id,) in rows])

    async def chunks_without_questions(self) -> dict[str, str]:
        """Their plain text, by hash."""
        rows = await self._db.execute_fetchall(
            "SELECT hash, plain FROM chunks WHERE id NOT IN (SELECT chunk_id FROM questions)"
        )
        return {digest: plain for digest, plain in rows}


class Index:
    def __init__(self, data_dir: Path) -> None:
        self._files = IndexFiles(data_dir)
        self._idle: list[aiosqlite.Connection] = []
        self._keywords: tuple[str, KeywordIndex] | None = None
        self._loading = asyncio.Lock()

    async def exists(self) -> bool:
        """Whether it holds any document."""
        async with self._reading() as db:
            return bool(await db.execute_fetchall("SELECT 1 FROM documents LIMIT 1"))

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        async with self._reading() as db:
            meta = await read_meta(db)
            if "generation" not in meta:
                raise DocentError("There is no index yet. Run `docent index`.")
            yield Snapshot(db, meta, await self._keyword_index(meta["generation"]))

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[aiosqlite.Connection]:
        is_new = not self._idle
        db = await connect(self._files.database) if is_new else self._idle.pop()
        try:
            if is_new:
                await migrate(db, "index")
            await db.execute("BEGIN")
            yield db
            await db.rollback()
        except BaseException:
            await db.close()
            raise
        self._idle.append(db)

    async def _keyword_index(self, generation: str) -> KeywordIndex:
        async with self._loading:
            if self._keywords is None or self._keywords[0] != generation:
                self._keywords = generation, await asyncio.to_thread(KeywordIndex, self._files.keywords(generation))
            return self._keywords[1]
