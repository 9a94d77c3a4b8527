"""Puts the parts together."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from bot.core.access import Access
from bot.core.conversations import Conversations
from bot.core.gaps import Gaps
from bot.core.indexing import Indexing
from bot.core.settings import Settings
from bot.core.state.database import Database, open_database
from bot.core.state.faq_answers import FaqAnswers
from bot.core.state.feedback import Feedback
from bot.core.state.gap_log import GapLog
from bot.core.state.grants import Grants
from bot.core.state.lessons import StoredLessons
from bot.core.state.records import Records
from bot.core.state.staff import Staff
from bot.core.state.switches import Switches
from bot.core.state.turns import Turns
from bot.core.state.uploads import Uploads
from rag.languages.phrases import Phrases
from rag.pipeline import Pipeline
from rag.text import content_hash


class Docent:
    def __init__(self, settings: Settings, db: Database) -> None:
        self.settings = settings
        self._tasks: list[asyncio.Task[None]] = []
        self.pipeline = Pipeline(settings, FaqAnswers(db))
        self.indexing = Indexing(settings, self.pipeline, db)
        self.uploads = Uploads(db)
        self.grants = Grants(db)
        self.staff = Staff(db)
        self.access = Access(self.grants, self.staff, settings.access)
        self.turns = Turns(db)
        self.conversations = Conversations(self.turns, settings)
        self.switches = Switches(db)
        self.feedback = Feedback(db)
        self.lessons = StoredLessons(db)
        self.records = Records(db)
        self.gaps = Gaps(GapLog(db), self.turns, self.lessons, self.pipeline)
        self.db = db

    async def evict(self, answer: str) -> None:
        """So that nobody gets this answer from a cache again."""
        await FaqAnswers(self.db).drop(digest := content_hash(answer))
        await self.db.notify("evict", digest)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(work))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.indexing.stop()
        await self.pipeline.bench.index.close()

    @property
    def phrases(self) -> Phrases:
        return self.pipeline.bench.locale.phrases


@asynccontextmanager
async def open_docent(settings: Settings) -> AsyncIterator[Docent]:
    async with open_database(settings.data_dir) as db:
        docent = Docent(settings, db)
        try:
            await docent.pipeline.bench.follow_index()
            await db.listen("evict", docent.pipeline.cache.evict)
            yield docent
        finally:
            await docent.close()
