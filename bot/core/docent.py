"""Puts the parts together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.core.access import Access
from bot.core.conversations import Conversations
from bot.core.indexing import Indexing
from bot.core.settings import Settings
from bot.core.state.database import Database, open_database
from bot.core.state.faq_answers import FaqAnswers
from bot.core.state.grants import Grants
from bot.core.state.questions import SyntheticQuestions
from bot.core.state.turns import Turns
from rag.languages.phrases import Phrases
from rag.pipeline import Pipeline


class Docent:
    def __init__(self, settings: Settings, db: Database) -> None:
        self.settings = settings
        self.pipeline = Pipeline(settings, FaqAnswers(db))
        self.indexing = Indexing(settings, self.pipeline, SyntheticQuestions(db))
        self.grants = Grants(db)
        self.access = Access(self.grants, settings.access)
        self.conversations = Conversations(Turns(db), settings.history)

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
            await docent.indexing.stop()
            await docent.pipeline.bench.index.close()
