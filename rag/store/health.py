"""Whether the index can be answered from: it is not damaged, and holds nothing that has been withdrawn."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rag.errors import DocentError
from rag.settings import RagSettings
from rag.sqlite import driver, read_only, verify
from rag.store.index import Index, IndexFiles
from rag.text import content_hash

_READ_ERRORS = (DocentError, driver.DatabaseError, OSError)
_DECIDING = {"sources", "index", "tables", "glossary"}  # the settings that decide what is indexed, and for whom


class IndexHealth:
    def __init__(self, settings: RagSettings, index: Index) -> None:
        self._settings = settings
        self._files = IndexFiles(settings.data_dir)
        self._index = index
        self._verified: object = None  # what the files looked like when they were last found whole
        self._one_at_a_time = asyncio.Lock()

    async def is_sound(self) -> bool:
        """Whether the index is there and whole. It is read in full only after a change, and once an hour."""
        async with self._one_at_a_time:
            try:
                if (look := await asyncio.to_thread(self._look)) != self._verified:
                    if not await asyncio.to_thread(self._is_whole):
                        return False
                    self._verified = look
                async with self._index.snapshot():
                    return True
            except _READ_ERRORS:
                return False

    async def is_safe_to_serve(self) -> bool:
        """Whether the settings are those it was built for, and no file has gone, perhaps to a staff folder."""
        if not _was_built_for(self._settings):
            return False
        async with self._index.snapshot() as snapshot:
            documents = await snapshot.rows("SELECT source, path FROM documents")
        roots = {each.key(self._settings.data_dir): each.path for each in self._settings.sources if each.path}
        return await asyncio.to_thread(
            lambda: all(roots[key].is_file() or (roots[key] / path).exists() for key, path in documents if key in roots)
        )

    def _look(self) -> object:
        files = [self._files.database, *sorted(self._files.folder.glob("keywords-*/**/*.*"))]
        stamps = []
        for file in files:
            with suppress(FileNotFoundError):  # An update removes old keyword folders.
                stamps.append((file, (stat := file.stat()).st_ino, stat.st_size, stat.st_ctime_ns))
        return stamps, time.time() // 3600

    def _is_whole(self) -> bool:
        if not verify(self._files.database, "index"):
            return False
        with closing(read_only(self._files.database)) as db:
            meta = dict(db.execute(sql := "SELECT key, value FROM meta"))
            with suppress(FileNotFoundError):
                if self._files.has_sound_keywords(meta):
                    return True
            return meta != dict(db.execute(sql))  # An update has just replaced them.


@contextmanager
def building_for(settings: RagSettings) -> Iterator[None]:
    """Notes which settings the index stands for, once the block has brought it up to date."""
    if not _was_built_for(settings):
        _note(settings).unlink(missing_ok=True)  # A run that is cut short stands for neither.
    yield
    if not _was_built_for(settings):
        _note(settings).write_text(_digest(settings))


def _was_built_for(settings: RagSettings) -> bool:
    try:
        return _note(settings).read_bytes() == _digest(settings).encode()
    except OSError:
        return False


def _note(settings: RagSettings) -> Path:
    return IndexFiles(settings.data_dir).folder / "built-for"


def _digest(settings: RagSettings) -> str:
    return content_hash(settings.model_dump_json(include=_DECIDING))
