"""Runs indexing: the documents first, then their synthetic questions."""

import asyncio
import json
import logging
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

from bot.core.indexing.chats import ChatSources
from bot.core.indexing.worker import copy_uploads, update_in_subprocess
from bot.core.settings import Settings
from bot.core.state.db.base import Database
from bot.core.tasks import Tasks
from rag import DocentError, IndexReport, KnowledgeBase, Progress, no_progress
from rag.text import content_hash

log = logging.getLogger(__name__)

_TOPIC = "reindex"
_Result = TypeVar("_Result")


class Indexing:
    def __init__(self, settings: Settings, knowledge: KnowledgeBase, db: Database, chats: ChatSources) -> None:
        self._chats = chats
        self._settings = settings
        self._knowledge = knowledge
        self._db = db
        self._one_at_a_time = asyncio.Lock()
        self._stopped = False
        self._requested = Tasks()  # by other processes
        self._documents = Tasks()
        self._questions = Tasks()

    async def run(self, progress: Progress) -> IndexReport:
        """The whole job, in this process."""
        await copy_uploads(self._settings, self._db)
        await self._chats.read(progress)
        report = await self._knowledge.index(progress)
        await self._chats.sync()  # An export has now said which chat it is of.
        return report

    async def refresh(self, progress: Progress, remote: Collection[str] | None = None) -> IndexReport:
        """Beside a live bot. Returns once the documents are searchable; their questions follow."""
        # Channels are read only when named: events and `ChatSources.keep_reading` keep them fresh.
        await self._until_stopped(self._chats.read(progress, remote or ()))
        async with self._one_at_a_time:
            report = await self._until_stopped(update_in_subprocess(self._settings, progress, remote))
        await self._chats.sync()
        await self._knowledge.reload()
        for name, cause in report.failed.items():
            log.warning("Not indexed: %s: %s", name, cause)
        warn_of_secrets(report)
        await self._questions.cancel()
        self._questions.start(self._follow_with_questions(report))
        return report

    async def _until_stopped(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        task = self._documents.start(work)
        if self._stopped:
            task.cancel()
        await asyncio.wait([task])
        if task.cancelled():
            raise DocentError("Indexing was interrupted. It resumes at the next start.")
        return task.result()

    async def refresh_everywhere(self, progress: Progress, remote: Collection[str] | None) -> IndexReport:
        """Each process that shares the state keeps its own index, so the others are asked to do the same."""
        keys = None if remote is None else [content_hash(key) for key in remote]  # A key can be a long URL.
        await self._db.notify(_TOPIC, json.dumps([self._db.node, keys]))
        await self._chats.doubt(remote)
        if remote is None:
            await self._until_stopped(self._chats.read(progress))
        return await self.refresh(progress, remote)

    async def listen(self) -> None:
        await self._db.listen(_TOPIC, self._on_request)

    def _on_request(self, message: str) -> None:
        """An empty message means that one may have been missed."""
        node, hashes = json.loads(message) if message else (None, None)
        if node != self._db.node:
            keys = self._settings.source_keys(self._settings.collections)
            remote = None if hashes is None else [key for key in keys if content_hash(key) in hashes]
            self._requested.start(self.try_refresh(remote))

    async def try_refresh(self, remote: Collection[str] | None) -> bool:
        """Refreshes and logs the result. False if it failed."""
        try:
            log.info("Index: %s.", (await self.refresh(no_progress, remote)).summary)
        except Exception as error:
            log.warning("Could not refresh the index: %s", error, exc_info=not isinstance(error, DocentError))
            return False
        return True

    async def stop(self) -> None:
        self._stopped = True
        await self._documents.cancel()
        await self._requested.wait()
        await self._questions.cancel()

    async def _follow_with_questions(self, report: IndexReport) -> None:
        try:
            if written := await self._knowledge.write_questions(report):
                await update_in_subprocess(self._settings, no_progress, ())
                log.info("Added synthetic questions for %d chunks.", written)
        except Exception as error:
            log.warning("Synthetic questions will be tried again at the next run: %s", error)


def warn_of_secrets(report: IndexReport) -> None:
    for name in report.redacted:
        log.warning("%s holds a key or token, which was left out of the index. If it is real, revoke it.", name)
