"""Writing the index. Nothing shows to readers until `publish` commits."""

import asyncio
import json
import logging
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import astuple, dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

import aiosqlite
import numpy as np
from filelock import AsyncFileLock

from rag.editions import OLD, Edition, ages, are_chapters
from rag.sqlite import connect, driver, is_damage, migrate, transaction, verify
from rag.store import vectors
from rag.store.index import IndexFiles, read_meta
from rag.store.keywords import delete_keyword_index, write_keyword_index
from rag.store.snapshot import WANTS_QUESTIONS
from rag.store.tables import Rules, build_tables, insert_sheets, tag_passages
from rag.store.vectors import Vectors
from rag.tables.schema import Sheet
from rag.text import make_private_folder

log = logging.getLogger(__name__)

DocumentKey = tuple[str, str]  # source and path

_DOCUMENTS = "SELECT id FROM documents WHERE (source, path) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))"
_EDITION = "series, version, is_release_note, is_deprecated"
_CHUNK_TEXTS = attrgetter("hash", "title", "url", "terms", "text", "plain")


@dataclass(frozen=True)
class StoredDocument:
    stamp: str
    hash: str
    recipe: str


@dataclass(frozen=True)
class PieceRow:
    hash: str
    embedded: str  # the text that its vector is made from
    terms: str
    start: int
    end: int
    position: int
    role: float


@dataclass(frozen=True)
class ChunkRow:
    hash: str
    title: str
    url: str | None
    terms: str
    text: str
    plain: str
    edition: Edition
    pieces: list[PieceRow]
    place: tuple[int, int] | tuple[None, None] = (None, None)  # of a table's row: its sheet in the file, and its row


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
    sheets: dict[DocumentKey, tuple[str | None, Sequence[Sheet]]] = field(default_factory=dict)  # with the file's URL
    rules: Rules = field(default_factory=Rules)


@asynccontextmanager
async def open_writer(data_dir: Path) -> AsyncIterator["IndexWriter"]:
    files = IndexFiles(data_dir)
    make_private_folder(data_dir)
    async with AsyncFileLock(data_dir / "index.lock"):
        await asyncio.to_thread(_discard_if_damaged, files)
        db = await connect(files.database)
        try:
            await migrate(db, "index")
            writer = IndexWriter(db, files, await read_meta(db))
            if not files.has_sound_keywords(writer.meta):
                await writer.rebuild_keywords()
            yield writer
        finally:
            await db.close()


def _discard_if_damaged(files: IndexFiles) -> None:
    """Deletes a damaged index. All of it can be made again, from the sources and the state."""
    try:
        verify(files.database, "index")
    except driver.DatabaseError as error:
        if not is_damage(error):
            raise
        log.warning("The index is damaged (%s), so it is being rebuilt.", error)
        shutil.rmtree(files.folder)


class IndexWriter:
    def __init__(self, db: aiosqlite.Connection, files: IndexFiles, meta: dict[str, str]) -> None:
        self._db = db
        self._files = files
        self.meta = meta

    async def documents(self) -> dict[DocumentKey, StoredDocument]:
        rows = await self._db.execute_fetchall("SELECT source, path, stamp, hash, recipe FROM documents")
        return {(source, path): StoredDocument(*rest) for source, path, *rest in rows}

    async def chunks_without_questions(self, leaving_out: Iterable[DocumentKey]) -> dict[str, int]:
        """The length of each, by hash, in all other documents."""
        rows = await self._db.execute_fetchall(
            f"SELECT hash, length(plain) FROM chunks WHERE {WANTS_QUESTIONS} AND document_id NOT IN ({_DOCUMENTS})",
            (json.dumps(list(leaving_out)),),
        )
        return {digest: length for digest, length in rows}

    async def pieces(self, leaving_out: Iterable[DocumentKey]) -> list[tuple[str, str, str]]:
        """Each piece of all other documents: its hash, its chunk's plain text, and its own Markdown."""
        rows = await self._db.execute_fetchall(
            f"""SELECT pieces.hash, plain, text, start, stop FROM chunks JOIN pieces ON chunk_id = chunks.id
                WHERE document_id NOT IN ({_DOCUMENTS})""",
            (json.dumps(list(leaving_out)),),
        )
        return [(digest, plain, text[start:stop]) for digest, plain, text, start, stop in rows]

    async def unembedded(self, model: str, hashes: Iterable[str]) -> list[str]:
        rows = await self._db.execute_fetchall(
            """SELECT value FROM json_each(?)
               WHERE NOT EXISTS (SELECT 1 FROM embeddings WHERE hash = value AND model = ?)""",
            (json.dumps(list(hashes)), model),
        )
        return [digest for (digest,) in rows]

    async def save_embeddings(self, model: str, hashes: Iterable[str], embeddings: Iterable[Vectors]) -> None:
        rows = [(model, digest, vector.tobytes()) for digest, vector in zip(hashes, embeddings, strict=True)]
        async with transaction(self._db):
            await self._db.executemany("INSERT OR IGNORE INTO embeddings (model, hash, vector) VALUES (?, ?, ?)", rows)

    async def dimensions(self, model: str) -> int | None:
        """The width of that embedder's vectors, if any is stored."""
        rows = await self._db.execute_fetchall("SELECT vector FROM embeddings WHERE model = ? LIMIT 1", (model,))
        return next((len(np.frombuffer(vector, np.float32)) for (vector,) in rows), None)

    async def chunks_of_first_release(self, key: DocumentKey, model: str) -> list[tuple[str, list[Vectors]]]:
        """The plain text and the pieces' vectors of each of a document's chunks, if Docent 0.1.0 indexed it."""
        rows = await self._db.execute_fetchall(
            """SELECT chunks.id, plain, vector FROM documents
               CROSS JOIN chunks ON document_id = documents.id
               CROSS JOIN pieces ON chunk_id = chunks.id AND pieces.terms IS NULL
               CROSS JOIN embeddings ON embeddings.hash = pieces.hash AND model = ?
               WHERE source = ? AND path = ? ORDER BY pieces.id""",
            (model, *key),
        )
        return [
            (plain, [np.frombuffer(vector, np.float32) for *_, vector in pieces])
            for (_, plain), pieces in groupby(rows, itemgetter(0, 1))
        ]

    async def restamp(self, stamps: Mapping[DocumentKey, str]) -> None:
        """Stores new stamps for documents that were touched but not changed."""
        async with transaction(self._db):
            await self._db.executemany(
                "UPDATE documents SET stamp = ? WHERE source = ? AND path = ?",
                [(stamp, *key) for key, stamp in stamps.items()],
            )

    async def record_outcomes(self, failures: Mapping[str, Mapping[str, str]]) -> None:
        """Stores what failed in each source that was looked at, where "" stands for the whole source."""
        now = time.time()
        async with transaction(self._db):
            await self._db.executemany(
                """INSERT INTO source_outcomes (source, tried, succeeded, failures) VALUES (?, ?, ?, ?)
                   ON CONFLICT (source) DO UPDATE SET tried = excluded.tried, failures = excluded.failures,
                   succeeded = coalesce(excluded.succeeded, succeeded)""",
                [(key, now, None if "" in failed else now, json.dumps(failed)) for key, failed in failures.items()],
            )

    async def sample(self, count: int, leaving_out: Iterable[DocumentKey]) -> list[str]:
        """The plain text of prose from all over the other documents, the same ones each time."""
        rows = await self._db.execute_fetchall(
            f"""SELECT plain FROM chunks WHERE document_id NOT IN ({_DOCUMENTS}) AND sheet_row IS NULL
                ORDER BY hash LIMIT ?""",
            (json.dumps(list(leaving_out)), count),
        )
        return [plain for (plain,) in rows]

    async def rebuild_keywords(self) -> None:
        """Writes the keyword index again from the database, so nothing is embedded again."""
        log.warning("The keyword index is missing or damaged, so it is being rebuilt.")
        meta = self.meta | {"generation": secrets.token_hex(8)}
        async with transaction(self._db):
            await self._write_generation(meta)
        self._keep_only(meta)
        self.meta = meta

    async def publish(self, update: Update) -> None:
        db, meta = self._db, update.meta | update.rules.meta | {"generation": secrets.token_hex(8)}
        outgoing = json.dumps([*update.removed, *update.documents])
        keep_vectors = self.meta.get("embedder") == meta["embedder"]
        async with transaction(db):
            dropped = int(self.meta.get("dropped", 0))
            if keep_vectors:
                dropped += await vectors.forget(db, f"document_id IN ({_DOCUMENTS})", outgoing)
            await db.execute(f"DELETE FROM documents WHERE id IN ({_DOCUMENTS})", (outgoing,))
            last = await self._insert(update)
            await tag_passages(db, update.rules, last if self.meta.get("tagging") == meta["tagging"] else 0)
            meta["link_problems"] = json.dumps(await build_tables(db, update.rules))
            chapters = await self._chapters()
            meta["chapters"] = json.dumps(chapters)
            moved = await self._age_editions(chapters)
            total = await vectors.count(db)
            quantised = total >= vectors.QUANTISED_FROM and int(meta["dimensions"]) % 8 == 0
            meta["quantised"] = str(int(quantised))
            # sqlite-vec leaves holes where vectors were deleted.
            wasteful = dropped > max(total // 2, 500)
            if keep_vectors and self.meta["quantised"] == meta["quantised"] and not wasteful:
                dropped += await vectors.forget(db, "edition_id IN (SELECT value FROM json_each(?))", json.dumps(moved))
            else:
                await vectors.recreate(db, int(meta["dimensions"]), quantised)
                dropped = 0
            await vectors.fill(db, meta["embedder"], quantised)
            await self._drop_unused_embeddings(meta["embedder"])
            meta["dropped"] = str(dropped)
            await self._write_generation(meta)
        self._keep_only(meta)
        if wasteful or (self.meta and not keep_vectors):
            await db.execute("VACUUM")
        await db.execute_fetchall("PRAGMA busy_timeout = 0")  # A reader only puts the next step off.
        await db.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        self.meta = meta

    def _keep_only(self, meta: dict[str, str]) -> None:
        """An older generation holds the words of what has been erased."""
        for folder in set(self._files.folder.glob("keywords-*")) - {self._files.keywords(meta["generation"])}:
            delete_keyword_index(folder)

    async def _write_generation(self, meta: dict[str, str]) -> None:
        write_keyword_index(self._files.keywords(meta["generation"]), await self._keyword_rows())
        meta["keywords"] = self._files.keywords_checksum(meta["generation"])
        await self._db.executemany("INSERT OR REPLACE INTO meta (key, value) VALUES (?, ?)", list(meta.items()))

    async def _insert(self, update: Update) -> int:
        """Returns the id that the new chunks come after."""
        db = self._db
        chunks = [(key, chunk) for key, (_, rows) in update.documents.items() for chunk in rows]
        await db.executemany(
            "INSERT INTO documents (source, path, stamp, hash, recipe) VALUES (?, ?, ?, ?, ?)",
            [(*key, *astuple(stored)) for key, (stored, _) in update.documents.items()],
        )
        await db.executemany(
            f"INSERT OR IGNORE INTO editions ({_EDITION}) VALUES (?, ?, ?, ?)",
            [astuple(edition) for edition in {chunk.edition for _, chunk in chunks}],
        )
        editions = {edition: number for number, edition, _ in await self._editions()}
        [(last,)] = await db.execute_fetchall("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'chunks'")
        await db.executemany(
            """INSERT INTO chunks (id, document_id, edition_id, hash, title, url, terms, text, plain,
                                   sheet_number, sheet_row)
               VALUES (?, (SELECT id FROM documents WHERE source = ? AND path = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                (number, *key, editions[row.edition], *_CHUNK_TEXTS(row), *row.place)
                for number, (key, row) in enumerate(chunks, last + 1)
            ],
        )
        await db.executemany(
            "INSERT INTO pieces (chunk_id, hash, terms, start, stop, position, role) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (number, each.hash, each.terms, each.start, each.end, each.position, each.role)
                for number, (_, row) in enumerate(chunks, last + 1)
                for each in row.pieces
            ],
        )
        await db.executemany(
            """INSERT INTO questions (chunk_id, hash, terms) SELECT id, ?2, ?3 FROM chunks
               WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM questions WHERE chunk_id = chunks.id AND hash = ?2)""",
            [astuple(question) for question in update.questions],
        )
        for key, (url, sheets) in update.sheets.items():
            await insert_sheets(db, key, url, sheets)
        return int(last)

    async def _editions(self) -> list[tuple[int, Edition, float]]:
        rows = await self._db.execute_fetchall(f"SELECT id, age, {_EDITION} FROM editions")
        return [(number, Edition(*edition), age) for number, age, *edition in rows]

    async def _chapters(self) -> list[str]:
        """The series whose numbers turn out not to be versions."""
        numbered = await self._db.execute_fetchall(
            "SELECT DISTINCT series FROM editions WHERE version LIKE '%.%' AND NOT is_release_note"
        )
        sql = """SELECT version, path, title, terms FROM editions CROSS JOIN chunks ON edition_id = editions.id
                 CROSS JOIN documents ON documents.id = document_id WHERE series = ? ORDER BY chunks.id"""
        found = []
        for (series,) in numbered:
            rows = await self._db.execute_fetchall(sql, (series,))
            if (chunks := [tuple(row) for row in rows]) and are_chapters(chunks):
                found.append(series)
        return found

    async def _age_editions(self, chapters: Sequence[str]) -> list[int]:
        """A new version ages the others. Returns those that became old, or current again."""
        await self._db.execute(
            "DELETE FROM editions WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE edition_id = editions.id)"
        )
        editions = [(number, each.unless_in(chapters), age) for number, each, age in await self._editions()]
        now = ages(edition for _, edition, _ in editions)
        await self._db.executemany(
            "UPDATE editions SET age = ? WHERE id = ?", [(now[edition], number) for number, edition, _ in editions]
        )
        return [number for number, edition, before in editions if (before >= OLD) != (now[edition] >= OLD)]

    async def _drop_unused_embeddings(self, model: str) -> None:
        await self._db.execute(
            """DELETE FROM embeddings WHERE rowid IN (
                   SELECT rowid FROM embeddings WHERE model != ?
                   OR (hash NOT IN (SELECT hash FROM pieces) AND hash NOT IN (SELECT hash FROM questions)))""",
            (model,),
        )

    async def _keyword_rows(self) -> list[Any]:
        return list(
            await self._db.execute_fetchall(
                """SELECT chunks.id, age, source, terms || ' ' || tag_terms,
                          (SELECT coalesce(group_concat(terms, ' '), '') FROM questions WHERE chunk_id = chunks.id)
                   FROM chunks CROSS JOIN documents ON documents.id = document_id
                   CROSS JOIN editions ON editions.id = edition_id ORDER BY chunks.id"""
            )
        )
