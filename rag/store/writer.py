"""Writing the index. Nothing shows to readers until `publish` commits."""

import json
import logging
import secrets
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiosqlite
from filelock import AsyncFileLock

from rag.store import vectors
from rag.store.index import IndexFiles, read_meta
from rag.store.keywords import write_keyword_index
from rag.store.sqlite import connect, migrate, transaction
from rag.store.vectors import Vectors

log = logging.getLogger(__name__)

DocumentKey = tuple[str, str]  # source and path


@dataclass(frozen=True)
class StoredDocument:
    stamp: str
    hash: str


@dataclass(frozen=True)
class ChunkRow:
    hash: str
    title: str
    url: str | None
    terms: str
    text: str
    plain: str


@dataclass(frozen=True)
class QuestionRow:
    chunk_hash: str
    hash: str
    terms: str


@dataclass
class Update:
    """All that changes in one generation."""

    meta: dict[str, str]
    documents: dict[DocumentKey, tuple[StoredDocument, list[ChunkRow]]] = field(default_factory=dict)
    removed: list[DocumentKey] = field(default_factory=list)
    questions: list[QuestionRow] = field(default_factory=list)


@asynccontextmanager
async def open_writer(data_dir: Path) -> AsyncIterator["IndexWriter"]:
    files = IndexFiles(data_dir)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncFileLock(data_dir / "index.lock"):
        db = await connect(files.database)
        try:
            await migrate(db, "index")
            yield IndexWriter(db, files, await read_meta(db))
        finally:
            await db.close()


class IndexWriter:
    def __init__(self, db: aiosqlite.Connection, files: IndexFiles, meta: dict[str, str]) -> None:
        self._db = db
        self._files = files
        self.meta = meta

    async def documents(self) -> dict[DocumentKey, StoredDocument]:
        rows = await self._db.execute_fetchall("SELECT source, path, stamp, hash FROM documents")
        return {(source, path): StoredDocument(stamp, digest) for source, path, stamp, digest in rows}

    async def chunks(self, *, leaving_out: Iterable[DocumentKey], without_questions: bool) -> dict[str, str]:
        """The plain text, by hash, of the chunks of all other documents."""
        rows = await self._db.execute_fetchall(
            """SELECT chunks.hash, plain FROM documents JOIN chunks ON document_id = documents.id
               WHERE (source, documents.path) NOT IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))
                 AND NOT (? AND chunks.id IN (SELECT chunk_id FROM questions))""",
            (json.dumps(list(leaving_out)), without_questions),
        )
        return {digest: plain for digest, plain in rows}

    async def unembedded(self, model: str, hashes: Iterable[str]) -> list[str]:
        rows = await self._db.execute_fetchall(
            """SELECT value FROM json_each(?)
               WHERE NOT EXISTS (SELECT 1 FROM embeddings WHERE hash = value AND model = ?)""",
            (json.dumps(list(hashes)), model),
        )
        return [digest for (digest,) in rows]

    async def save_embeddings(self, model: str, hashes: Sequence[str], embeddings: Vectors) -> None:
        rows = [(model, digest, vector.tobytes()) for digest, vector in zip(hashes, embeddings, strict=True)]
        async with transaction(self._db):
            await self._db.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    async def restamp(self, stamps: Mapping[DocumentKey, str]) -> None:
        """For documents that were touched but not changed."""
        async with transaction(self._db):
            await self._db.executemany(
                "UPDATE documents SET stamp = ? WHERE source = ? AND path = ?",
                [(stamp, *key) for key, stamp in stamps.items()],
            )

    async def publish(self, update: Update) -> None:
        db, generation, model = self._db, secrets.token_hex(8), update.meta["embedder"]
        async with transaction(db):
            await db.executemany(
                "DELETE FROM documents WHERE source = ? AND path = ?", [*update.removed, *update.documents]
            )
            await self._insert(update)
            if self.meta.get("embedder") != model:
                await vectors.recreate(db, int(update.meta["dimensions"]))
            await vectors.align(db, model)
            await db.execute(
                """DELETE FROM embeddings WHERE model != ?
                   OR (hash NOT IN (SELECT hash FROM chunks) AND hash NOT IN (SELECT hash FROM questions))""",
                (model,),
            )
            write_keyword_index(self._files.keywords(generation), await self._terms())
            meta = update.meta | {"generation": generation}
            await db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", list(meta.items()))
        # A reader may be about to load the generation before this one.
        keep = {self._files.keywords(name) for name in (generation, self.meta.get("generation", ""))}
        for folder in set(self._files.folder.glob("keywords-*")) - keep:
            shutil.rmtree(folder, ignore_errors=True)
        self.meta = meta

    async def _insert(self, update: Update) -> None:
        await self._db.executemany(
            "INSERT INTO documents (source, path, stamp, hash) VALUES (?, ?, ?, ?)",
            [(*key, stored.stamp, stored.hash) for key, (stored, _) in update.documents.items()],
        )
        await self._db.executemany(
            """INSERT INTO chunks (document_id, hash, title, url, terms, text, plain)
               VALUES ((SELECT id FROM documents WHERE source = ? AND path = ?), ?, ?, ?, ?, ?, ?)""",
            [(*key, *vars(chunk).values()) for key, (_, chunks) in update.documents.items() for chunk in chunks],
        )
        await self._db.executemany(
            """INSERT INTO questions (chunk_id, hash, terms) SELECT id, ?2, ?3 FROM chunks
               WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM questions WHERE chunk_id = chunks.id AND hash = ?2)""",
            [(question.chunk_hash, question.hash, question.terms) for question in update.questions],
        )

    async def _terms(self) -> dict[int, str]:
        rows = await self._db.execute_fetchall(
            """SELECT id, terms || coalesce((SELECT ' ' || group_concat(terms, ' ') FROM questions
                                             WHERE chunk_id = chunks.id), '')
               FROM chunks ORDER BY id"""
        )
        return {chunk_id: terms for chunk_id, terms in rows}
