"""Opens the index for reading. Each question gets one snapshot, so it never sees half of an update."""

import asyncio
import json
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiosqlite

from rag.errors import DocentError
from rag.glossary import Glossary
from rag.sqlite import connect, driver, is_damage, migrate
from rag.store.keywords import KeywordIndex
from rag.store.snapshot import Generation, Snapshot
from rag.store.tables import read_tables
from rag.types import SourceStatus

Fenced = Callable[[Collection[tuple[str, str]]], Collection[tuple[str, str]]]  # picks documents, by source and path

_FULL_CACHES = 4  # connections. The further ones that a crowd opens share the system's cache, and keep few pages.


class DamagedIndexError(DocentError):
    def __init__(self) -> None:
        super().__init__("The index is damaged. Run `docent index`, which rebuilds it.")


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except driver.DatabaseError as error:
        if is_damage(error):
            raise DamagedIndexError from error
        raise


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

    def keywords_checksum(self, generation: str) -> str:
        checksum = 0
        for file in sorted(self.keywords(generation).rglob("*.*")):
            if not file.name.startswith("."):  # A file manager leaves its own.
                checksum = zlib.crc32(file.read_bytes(), checksum)
        return str(checksum)

    def has_sound_keywords(self, meta: dict[str, str]) -> bool:
        return "generation" not in meta or meta.get("keywords") == self.keywords_checksum(meta["generation"])

    def identity(self) -> int | None:
        """Changes when the database is rebuilt."""
        try:
            return self.database.stat().st_ino
        except FileNotFoundError:
            return None


async def read_meta(db: aiosqlite.Connection) -> dict[str, str]:
    return {key: value for key, value in await db.execute_fetchall("SELECT key, value FROM meta")}


async def read_sources(db: aiosqlite.Connection) -> dict[str, SourceStatus]:
    rows = await db.execute_fetchall(
        """SELECT source, (SELECT count(*) FROM documents WHERE source = outcome.source), tried, succeeded, failures
           FROM source_outcomes AS outcome"""
    )
    return {row[0]: SourceStatus(row[1], row[2], row[3], json.loads(row[4])) for row in rows}


class Index:
    def __init__(self, data_dir: Path, fenced: Fenced = lambda documents: ()) -> None:
        self._files = IndexFiles(data_dir)
        self._fenced = fenced
        self._idle: list[aiosqlite.Connection] = []
        self._in_use = 0
        self._identity: int | None = None  # of the file that the idle connections read
        self._loaded: Generation | None = None
        self._loading = asyncio.Lock()

    async def has_documents(self) -> bool:
        async with self._reading() as db:
            return bool(await db.execute_fetchall("SELECT 1 FROM documents LIMIT 1"))

    async def sources(self) -> dict[str, SourceStatus]:
        async with self._reading() as db:
            return await read_sources(db)

    async def language(self) -> str | None:
        """The documents' language. It comes before indexing, so it bears damage and holds no file open."""
        try:
            async with self._reading(keep_open=False) as db:
                return (await read_meta(db)).get("language")
        except DamagedIndexError:
            return None

    @asynccontextmanager
    async def snapshot(self, readable: Collection[str] | None = None) -> AsyncIterator[Snapshot]:
        async with self._reading() as db:
            meta = await read_meta(db)
            if "generation" not in meta:
                raise DocentError("There is no index yet. Run `docent index`.")
            while True:
                try:
                    generation = await self._generation(db, meta)
                    break
                except DamagedIndexError:  # or an update has just replaced it
                    await db.rollback()
                    await db.execute("BEGIN")
                    before, meta = meta, await read_meta(db)
                    if meta == before:
                        raise
            yield Snapshot(db, meta, generation, readable)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    @asynccontextmanager
    async def _reading(self, *, keep_open: bool = True) -> AsyncIterator[aiosqlite.Connection]:
        with reporting_damage():
            if (identity := self._files.identity()) != self._identity:
                stale, self._idle, self._identity = self._idle, [], identity
                for each in stale:
                    await each.close()
            is_new = not self._idle
            db = await connect(self._files.database) if is_new else self._idle.pop()
            self._in_use += 1
            try:
                if is_new:
                    if self._in_use > _FULL_CACHES:
                        await db.execute("PRAGMA cache_size = -256")  # KiB
                    await migrate(db, "index")
                await db.execute("BEGIN")
                yield db
                await db.rollback()
            except BaseException:
                await db.close()
                raise
            finally:
                self._in_use -= 1
            if keep_open and identity == self._identity:
                self._idle.append(db)
            else:
                await db.close()

    async def _generation(self, db: aiosqlite.Connection, meta: dict[str, str]) -> Generation:
        name = meta["generation"]
        async with self._loading:
            if self._loaded is None or self._loaded.name != name:
                try:
                    keywords = await asyncio.to_thread(KeywordIndex, self._files.keywords(name))
                except (FileNotFoundError, EOFError, ValueError) as error:
                    raise DamagedIndexError from error
                glossary = Glossary.model_validate_json(meta["glossary"])
                self._loaded = Generation(name, keywords, glossary, await read_tables(db), *await self._fence(db))
            return self._loaded

    async def _fence(self, db: aiosqlite.Connection) -> tuple[Collection[tuple[str, str]], frozenset[int]]:
        documents = await db.execute_fetchall("SELECT id, source, path FROM documents")
        ids = {(source, path): number for number, source, path in documents}
        fenced = await asyncio.to_thread(self._fenced, ids)
        chunks = await db.execute_fetchall(
            "SELECT id FROM chunks WHERE document_id IN (SELECT value FROM json_each(?))",
            (json.dumps([ids[key] for key in fenced]),),
        )
        return fenced, frozenset(chunk_id for (chunk_id,) in chunks)
