"""Keeps the index fresh while the bot runs: watches folders, fetches remote sources, and rebuilds after damage."""

import asyncio
import logging
import time
from dataclasses import dataclass

from bot.core.indexing.runner import Indexing
from bot.core.settings import Settings
from rag import DocentError, KnowledgeBase, SourceStatus

log = logging.getLogger(__name__)

POLL_SECONDS = 3.0  # Polled, because change events do not cross network shares and many container mounts.
_RETRY_MINUTES = 15
_SETTLE_SECONDS = 15


@dataclass
class SourceWatcher:
    settings: Settings
    indexing: Indexing
    knowledge: KnowledgeBase

    async def catch_up(self) -> bool:
        """Folders first, so that a slow website does not hold them up. False if indexing failed."""
        has_remote = any(source.is_remote for source in self.settings.sources)
        return await self.indexing.try_refresh([]) and (not has_remote or await self.indexing.try_refresh(None))

    async def keep_sound(self) -> None:
        """Rebuilds the index whenever it is missing or damaged."""
        pause = POLL_SECONDS
        while True:
            await asyncio.sleep(pause)
            start = time.monotonic()
            if await self.knowledge.is_sound():
                pause = min(_pause_after(start), 4 * POLL_SECONDS)
            else:
                log.warning("The index is missing or damaged. Rebuilding it.")
                await self.knowledge.close()
                await self.catch_up()
                pause = POLL_SECONDS if await self.knowledge.is_sound() else 20 * POLL_SECONDS

    async def run(self, indexed: list[str]) -> None:
        """Refreshes when a folder changes or a remote source is due. `indexed` are the fingerprints so far."""
        seen, pause, unsettled = indexed, POLL_SECONDS, 0.0
        while self.settings.index.watch:
            await asyncio.sleep(pause)
            start = time.monotonic()
            before, seen = seen, await self.knowledge.folder_fingerprints()
            pause = _pause_after(start)
            try:
                due = await self._due()
            except Exception as error:
                log.warning("Could not refresh the index: %s", error, exc_info=not isinstance(error, DocentError))
                indexed, pause = [], 20 * POLL_SECONDS
                continue
            # Wait until a copy or checkout has settled, but not for ever: a busy chat never does.
            unsettled = 0 if indexed == seen else unsettled + pause
            is_late = unsettled > _SETTLE_SECONDS and any(source.is_community for source in self.settings.sources)
            if due or indexed != seen == before or is_late:
                unsettled = 0
                indexed, pause = (seen, pause) if await self.indexing.try_refresh(due) else ([], 20 * POLL_SECONDS)

    async def _due(self) -> list[str]:
        statuses, due = await self.knowledge.sources(), []
        for source in self.settings.sources:
            status = statuses.get(key := source.key(self.settings.data_dir), SourceStatus())
            minutes = min(source.refresh_minutes, _RETRY_MINUTES) if "" in status.failures else source.refresh_minutes
            if source.is_remote and time.time() - status.tried > 60 * minutes:
                due.append(key)
        return due


def _pause_after(start: float) -> float:
    """What is huge is looked at less often."""
    return max(POLL_SECONDS, 50 * (time.monotonic() - start))
