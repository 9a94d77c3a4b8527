"""Puts the parts together."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from bot.core.access import Access
from bot.core.conversations import Conversations
from bot.core.indexing import Indexing
from bot.core.settings import Settings
from bot.core.state.database import Database, open_database
from bot.core.state.faq_answers import FaqAnswers
from bot.core.state.grants import Grants
from bot.core.state.turns import Turns
from bot.core.state.uploads import Uploads
from rag.languages.phrases import Phrases
from rag.pipeline import Pipeline


class Docent:
    def __init__(self, settings: Settings, db: Database) -> None:
        self.settings = settings
        self._tasks: list[asyncio.Task[None]] = []
        self.pipeline = Pipeline(settings, FaqAnswers(db))
        self.indexing = Indexing(settings, self.pipeline, db)
        self.uploads = Uploads(db)
        self.grants = Grants(db)
        self.access = Access(self.grants, settings.access)
        self.conversations = Conversations(Turns(db), settings)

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
            yield docent
        finally:
            await docent.close()
