"""Keeps the index fresh while the bot runs: watches folders, and fetches remote sources when they are due."""

import asyncio
import logging
import time

from bot.core.indexing import Indexing
from bot.core.settings import Settings
from rag.errors import DocentError
from rag.ingest.report import no_progress
from rag.ingest.sources.folder import fingerprint
from rag.store.index import Index, SourceStatus

log = logging.getLogger(__name__)

POLL_SECONDS = 3.0  # Polled, because change events do not cross network shares and many container mounts.
_RETRY_MINUTES = 15


class Freshness:
    def __init__(self, settings: Settings, indexing: Indexing, index: Index) -> None:
        self._settings = settings
        self._indexing = indexing
        self._index = index

    async def look(self) -> list[str]:
        """Stands for the state of every folder."""
        local = [source for source in self._settings.sources if not source.is_remote]
        return [await asyncio.to_thread(fingerprint, source, self._settings.data_dir) for source in local]

    async def keep(self, indexed: list[str]) -> None:
        """`indexed` is a look from before the last indexing."""
        seen, pause = indexed, POLL_SECONDS
        while self._settings.index.watch:
            await asyncio.sleep(pause)
            start = time.monotonic()
            before, seen = seen, await self.look()
            pause = max(POLL_SECONDS, 50 * (time.monotonic() - start))  # A huge folder is looked at less often.
            try:
                due = await self._due()
                if due or indexed != seen == before:  # Wait until a copy or checkout has settled.
                    indexed = seen
                    log.info("Index: %s.", (await self._indexing.refresh(no_progress, due)).summary)
            except Exception as error:
                log.warning("Could not refresh the index: %s", error, exc_info=not isinstance(error, DocentError))
                indexed, pause = [], 20 * POLL_SECONDS

    async def _due(self) -> list[str]:
        statuses, due = await self._index.sources(), []
        for source in self._settings.sources:
            status = statuses.get(key := source.key(self._settings.data_dir), SourceStatus())
            minutes = min(source.refresh_minutes, _RETRY_MINUTES) if "" in status.failures else source.refresh_minutes
            if source.is_remote and time.time() - status.tried > 60 * minutes:
                due.append(key)
        return due
