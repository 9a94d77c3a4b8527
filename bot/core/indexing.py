"""Runs indexing: the documents first, then their synthetic questions."""

import asyncio
import json
import logging
from collections.abc import Collection
from contextlib import suppress

from bot.core.index_health import IndexHealth
from bot.core.index_worker import update_here, update_in_subprocess
from bot.core.settings import Settings
from bot.core.state.database import Database
from bot.core.state.questions import SyntheticQuestions
from rag.errors import DocentError
from rag.ingest.indexer import update_index
from rag.ingest.questions import QuestionWriter
from rag.ingest.report import Progress, Report, no_progress
from rag.pipeline import Pipeline
from rag.text import content_hash

log = logging.getLogger(__name__)

_TOPIC = "reindex"


class Indexing:
    def __init__(self, settings: Settings, pipeline: Pipeline, db: Database) -> None:
        self._settings = settings
        self._pipeline = pipeline
        self._db = db
        self.health = IndexHealth(settings, pipeline.bench.index)
        self._store = SyntheticQuestions(db)
        self._one_at_a_time = asyncio.Lock()
        self._stopped = False
        self._requested: set[asyncio.Task[None]] = set()  # by other processes
        self.commanded = False  # whether a /reindex is under way
        self._documents: asyncio.Task[Report] | None = None
        self._questions: asyncio.Task[None] | None = None

    async def run(self, progress: Progress) -> Report:
        """The whole job, in this process."""
        report = await update_here(self._settings, self._db, progress, None)
        await self._pipeline.bench.follow_index()
        if await self._write_questions(report, progress):
            await update_here(self._settings, self._db, progress, ())
        return report

    async def dry_run(self, progress: Progress) -> tuple[Report, int, float | None]:
        """What would change, with the model calls and their cost."""
        report = await update_index(self._settings, self._store, progress, dry_run=True)
        writer = await self._writer(report)
        calls, cost = writer.estimate(report) if writer else (0, 0)
        return report, calls, cost

    async def refresh(self, progress: Progress, remote: Collection[str] | None = None) -> Report:
        """Beside a live bot. Returns once the documents are searchable; their questions follow."""
        async with self._one_at_a_time:
            self._documents = task = asyncio.create_task(update_in_subprocess(self._settings, progress, remote))
            if self._stopped:
                task.cancel()
            await asyncio.wait([task])
        if task.cancelled():
            raise DocentError("Indexing was interrupted. It resumes at the next start.")
        report = task.result()
        await self._pipeline.bench.follow_index()
        for name, cause in report.failed.items():
            log.warning("Not indexed: %s: %s", name, cause)
        await _cancel(self._questions)
        self._questions = asyncio.create_task(self._follow_with_questions(report))
        return report

    async def refresh_everywhere(self, progress: Progress, remote: Collection[str] | None) -> Report:
        """Each process that shares the state keeps its own index, so the others are asked to do the same."""
        keys = None if remote is None else [content_hash(key) for key in remote]  # A key can be a long URL.
        await self._db.notify(_TOPIC, json.dumps([self._db.node, keys]))
        return await self.refresh(progress, remote)

    async def listen(self) -> None:
        await self._db.listen(_TOPIC, self._on_request)

    def _on_request(self, message: str) -> None:
        """An empty message means that one may have been missed."""
        node, hashes = json.loads(message) if message else (None, None)
        if node != self._db.node:
            keys = self._settings.source_keys(self._settings.collections)
            remote = None if hashes is None else [key for key in keys if content_hash(key) in hashes]
            self._requested.add(task := asyncio.create_task(self._refresh_quietly(remote)))
            task.add_done_callback(self._requested.discard)

    async def _refresh_quietly(self, remote: Collection[str] | None) -> None:
        try:
            log.info("Index: %s.", (await self.refresh(no_progress, remote)).summary)
        except DocentError as error:
            log.warning("Could not refresh the index: %s", error)

    async def stop(self) -> None:
        self._stopped = True
        await _cancel(self._documents)
        await asyncio.gather(*self._requested)
        await _cancel(self._questions)

    async def _follow_with_questions(self, report: Report) -> None:
        try:
            if written := await self._write_questions(report, no_progress):
                await update_in_subprocess(self._settings, no_progress, ())
                log.info("Added synthetic questions for %d chunks.", written)
        except Exception as error:
            log.warning("Synthetic questions will be tried again at the next run: %s", error)

    async def _write_questions(self, report: Report, progress: Progress) -> int:
        if not (writer := await self._writer(report)):
            return 0
        async with self._pipeline.bench.index.snapshot() as snapshot:
            chunks = await snapshot.chunks_without_questions()
        async with self._db.lock("questions"):  # One process pays. The others wait, then find them stored.
            return await writer.write(chunks, progress)

    async def _writer(self, report: Report) -> QuestionWriter | None:
        chat = self._pipeline.bench.chat
        if not report.chunks_without_questions or not chat.has("indexing"):
            return None
        return QuestionWriter(await chat.get("indexing"), self._store, self._settings.index, self._pipeline.priority)


async def _cancel(task: asyncio.Task[Report] | asyncio.Task[None] | None) -> None:
    if task and task.cancel():
        with suppress(asyncio.CancelledError):
            await task
