"""The queries that a question makes of the index."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import aiosqlite
import numpy as np
from numpy.typing import NDArray

from rag.editions import OLD, Edition, is_within
from rag.glossary import Glossary
from rag.normalizing import unit
from rag.store import vectors
from rag.store.keywords import KeywordIndex
from rag.store.vectors import Owner, Vectors
from rag.tables.schema import Column, Table
from rag.types import NOTICE, REPLY, Passage

# A post needs no synthetic questions, and its context holds a member's words.
WANTS_QUESTIONS = f"""id NOT IN (SELECT chunk_id FROM questions) AND sheet_row IS NULL
    AND document_id NOT IN (SELECT id FROM documents WHERE path GLOB '*{NOTICE}' OR path GLOB '*{REPLY}')"""


@dataclass(frozen=True)
class Generation:
    """What is loaded once for all the snapshots of a generation."""

    name: str
    keywords: KeywordIndex
    glossary: Glossary
    tables: list[tuple[Table, frozenset[str]]]
    fenced: Collection[tuple[str, str]]  # documents that the next indexing will remove
    fenced_chunks: frozenset[int]


class StoredPiece(NamedTuple):
    chunk: int
    start: int
    end: int
    position: int  # in its document
    role: float  # up to 1 under a heading such as Solution, -1 under Symptom
    terms: frozenset[str]
    vector: Vectors


class Snapshot:
    """The index as it was at one moment, with nothing in it but the readable sources."""

    def __init__(
        self, db: aiosqlite.Connection, meta: dict[str, str], loaded: Generation, readable: Collection[str] | None
    ) -> None:
        self._db = db
        self._quantised = meta["quantised"] == "1"
        self.generation = meta["generation"]
        self.embedder = meta["embedder"]
        self.language = meta["language"]
        self.keywords = keywords = loaded.keywords
        self.glossary = loaded.glossary
        self._tables = loaded.tables
        self._chapters = json.loads(meta.get("chapters", "[]"))
        self._fenced, self._fenced_chunks = loaded.fenced, loaded.fenced_chunks
        self._readable_sources = readable
        is_readable = np.array([readable is None or source in readable for source in keywords.sources], bool)
        self.sources = list(compress(keywords.sources, is_readable))
        self.readable = is_readable[keywords.source_numbers]  # for each chunk of the keyword index
        if self._fenced_chunks:
            self.readable &= ~np.isin(keywords.chunk_ids, list(self._fenced_chunks))
        self.size = int(self.readable.sum())

    def keyword_scores(self, terms: Iterable[str], field: str = "text") -> NDArray[np.float32]:
        return np.where(self.readable, self.keywords.scores(terms, field), np.float32(0))

    def chunks_with(self, term: str) -> int:
        """How many readable chunks have the term."""
        return int(np.count_nonzero(self.readable[self.keywords.rows_with(term)]))

    async def nearest_chunks(self, owner: Owner, vector: Vectors, count: int, *, old: bool) -> list[int]:
        nearest = partial(vectors.nearest_chunks, self._db, owner, vector, count, old=old, quantised=self._quantised)
        if self.sources == self.keywords.sources:
            return self._unfenced(await nearest(source=None))
        return self._unfenced([chunk_id for source in self.sources for chunk_id in await nearest(source=source)])

    def _unfenced(self, chunk_ids: Iterable[int]) -> list[int]:
        return [chunk_id for chunk_id in chunk_ids if chunk_id not in self._fenced_chunks]

    async def pieces(self, chunk_ids: Sequence[int]) -> list[StoredPiece]:
        """The pieces of those chunks, in order."""
        rows = await self._db.execute_fetchall(
            """SELECT chunk_id, start, coalesce(stop, length(text)), position, role,
                      coalesce(pieces.terms, chunks.terms) || ' ' || tag_terms, vector
               FROM json_each(?) AS wanted
               CROSS JOIN chunks ON chunks.id = wanted.value
               CROSS JOIN pieces ON chunk_id = chunks.id
               CROSS JOIN embeddings ON embeddings.hash = pieces.hash AND model = ?""",
            (json.dumps(chunk_ids), self.embedder),
        )
        return [
            StoredPiece(chunk, start, end, position, role, frozenset(terms.split()), np.frombuffer(vector, np.float32))
            for chunk, start, end, position, role, terms, vector in rows
        ]

    async def question_cosines(self, chunk_ids: Sequence[int], vector: Vectors) -> NDArray[np.float32]:
        """For each chunk, the cosine of its closest synthetic question; -1 if it has none."""
        rows, found = await self._vectors("questions", chunk_ids)
        best = np.full(len(chunk_ids), -1, np.float32)
        if len(rows):
            np.maximum.at(best, rows, found @ vector)
        return best

    async def vectors(self, passages: Sequence[Passage]) -> Vectors:
        """One unit vector for each whole passage."""
        rows, found = await self._vectors("pieces", [passage.id for passage in passages])
        sums = np.zeros((len(passages), found.shape[1]), np.float32)
        np.add.at(sums, rows, found)
        return unit(sums)

    async def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        rows = await self._db.execute_fetchall(
            """SELECT chunks.id, document_id, chunks.hash, documents.path, title, url, text, plain,
                      series, version, is_release_note, is_deprecated, age
               FROM json_each(?) AS wanted
               CROSS JOIN chunks ON chunks.id = wanted.value
               CROSS JOIN documents ON documents.id = document_id
               CROSS JOIN editions ON editions.id = edition_id
               WHERE source IN (SELECT value FROM json_each(?))
               ORDER BY wanted.key""",
            (json.dumps(self._unfenced(chunk_ids)), json.dumps(self.sources)),
        )
        return [
            replace(Passage(*row[:8]), edition=Edition(*row[8:12]).unless_in(self._chapters), age=row[12])
            for row in rows
        ]

    async def passages_with(self, hashes: Sequence[str]) -> list[Passage]:
        rows = await self._db.execute_fetchall(
            "SELECT id FROM chunks WHERE hash IN (SELECT value FROM json_each(?))", (json.dumps(hashes),)
        )
        return await self.passages([chunk_id for (chunk_id,) in rows])

    async def section(self, path: str, title: str) -> list[Passage]:
        """Its own chunks, or if it has none, those of the sections under it."""
        rows = await self._db.execute_fetchall(
            """SELECT chunks.id, title = ?3 FROM json_each(?1) AS readable
               CROSS JOIN documents ON source = readable.value AND documents.path = ?2
               CROSS JOIN chunks ON document_id = documents.id AND instr(title || ' > ', ?3 || ' > ') = 1
               ORDER BY chunks.id""",
            (json.dumps(self.sources), path, title),
        )
        return await self.passages([chunk for chunk, is_own in rows if is_own] or [chunk for chunk, _ in rows])

    async def tags(self, passages: Sequence[Passage]) -> list[tuple[str, ...]]:
        """For each passage, labels such as "team: Billing"."""
        rows = await self._db.execute_fetchall(
            "SELECT id, tags FROM chunks WHERE id IN (SELECT value FROM json_each(?))",
            (json.dumps([passage.id for passage in passages]),),
        )
        found = {chunk_id: tuple(json.loads(tags)) for chunk_id, tags in rows}
        return [found.get(passage.id, ()) for passage in passages]

    async def tables(self) -> list[Table]:
        readable, tables = self._readable_sources, []
        unsafe = {table.source for table, _ in self._tables if (table.source, table.path) in self._fenced}
        for table, linked in self._tables:
            if (table.source, table.path) in self._fenced:
                continue
            if readable is None or (linked.union([table.source]).issubset(readable) and not linked & unsafe):
                tables.append(table)
            elif table.source in readable:  # A linked table has changed collection since it was indexed.
                own = tuple(column for column in table.columns if not column.is_linked and not column.is_tag)
                tables.append(replace(table, columns=own))
        return tables

    async def values(self, table: Table, column: Column) -> list[str]:
        """The distinct ones, as they are stored."""
        rows = await self.rows(f"SELECT DISTINCT {column.sql} FROM {table.sql} WHERE {column.sql} IS NOT NULL")
        return [str(value) for (value,) in rows]

    async def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """Runs `sql`, which code makes from the identifiers of `tables()`. Every value goes in `parameters`."""
        return [tuple(row) for row in await self._db.execute_fetchall(sql, parameters)]

    async def chunks_of_versions(self, wanted: Collection[str]) -> list[int]:
        editions = await self._db.execute_fetchall(
            "SELECT id, version FROM editions WHERE version != '' AND series NOT IN (SELECT value FROM json_each(?))",
            (json.dumps(self._chapters),),
        )
        return await self._chunks_of([row[0] for row in editions if any(is_within(row[1], each) for each in wanted)])

    async def chunks_of_newest_release(self) -> list[int]:
        sql = "SELECT id FROM editions WHERE is_release_note AND version != '' AND age < ?"
        return await self._chunks_of([edition for (edition,) in await self._db.execute_fetchall(sql, (OLD,))])

    async def _chunks_of(self, editions: Sequence[int]) -> list[int]:
        rows = await self._db.execute_fetchall(
            "SELECT id FROM chunks WHERE edition_id IN (SELECT value FROM json_each(?))", (json.dumps(editions),)
        )
        found = np.array([chunk_id for (chunk_id,) in rows], np.int64)
        return list(found[self.readable[np.searchsorted(self.keywords.chunk_ids, found)]].tolist())

    async def chunks_without_questions(self) -> dict[str, str]:
        """Their plain text, by hash."""
        rows = await self._db.execute_fetchall(f"SELECT hash, plain FROM chunks WHERE {WANTS_QUESTIONS}")
        return {digest: plain for digest, plain in rows}

    async def _vectors(self, owner: Owner, chunk_ids: Sequence[int]) -> tuple[list[int], Vectors]:
        """Vectors, and for each the position of its chunk in `chunk_ids`."""
        rows = list(
            await self._db.execute_fetchall(
                f"""SELECT wanted.key, vector FROM json_each(?) AS wanted
                    CROSS JOIN {owner} ON chunk_id = wanted.value
                    CROSS JOIN embeddings ON embeddings.hash = {owner}.hash AND model = ?""",
                (json.dumps(chunk_ids), self.embedder),
            )
        )
        found = np.frombuffer(b"".join(vector for _, vector in rows), np.float32)
        return [position for position, _ in rows], found.reshape(len(rows) or 1, -1)
