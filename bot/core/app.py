"""Puts the parts together. Only the command line and the service see an App: a handler names the parts that it uses."""

import inspect
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from bot.core.access import Access
from bot.core.answering.queue import FairQueue
from bot.core.commands import GROUPS, OWNERS
from bot.core.commands.member import Menu
from bot.core.conversations import Conversations
from bot.core.dispatch import Dispatcher
from bot.core.indexing.chats import ChatSources
from bot.core.indexing.runner import Indexing
from bot.core.insights.gaps import Gaps
from bot.core.insights.model_alarm import ModelAlarm
from bot.core.insights.stats import OutcomeLog
from bot.core.platform import Platform
from bot.core.settings import Settings
from bot.core.state.access import Grants, Staff
from bot.core.state.db.base import TOPIC, CachedQueries, Database
from bot.core.state.db.connect import open_database
from bot.core.state.generated import FaqAnswers, SyntheticQuestions
from bot.core.state.jobs import Jobs
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.retention import Retention
from bot.core.state.spend import Ledger
from bot.core.state.turns import Records, Turns
from bot.core.state.uploads import Uploads
from bot.core.tasks import Tasks
from rag import DocentError, KnowledgeBase
from rag.sqlite import driver
from rag.text import escape

log = logging.getLogger(__name__)

_Part = TypeVar("_Part")


class App:
    def __init__(self, settings: Settings, db: Database) -> None:
        self.settings = settings
        self.db = db
        self.tasks = Tasks()
        self.platforms: dict[str, Platform] = {}  # those being served
        self.ledger = Ledger(db, settings.llm, self._announce_cap)
        self.knowledge = KnowledgeBase(
            settings, questions=SyntheticQuestions(db), faq_answers=FaqAnswers(db), budget=self.ledger
        )
        self.retention = Retention(db, settings.history.turns)
        self.queue = FairQueue(settings.limits.queue, settings.limits.at_once)
        self._parts: dict[object, Any] = {type(part): part for part in (*vars(self).values(), Menu(GROUPS.values()))}
        self._parts |= {Database: db, Settings: settings}  # Each is given as a subclass.
        self.access = self.build(Access, settings=settings.access, platforms=self.platforms)
        self.chats = self.build(ChatSources)
        self.indexing = self.build(Indexing)
        self.outcomes = self.build(OutcomeLog)
        self.outcomes.observers.append(ModelAlarm(self._announce_failures).observe)
        self.grants = self.build(Grants)
        self.staff = self.build(Staff)
        self.place_settings = self.build(PlaceSettings)
        self.jobs = self.build(Jobs)
        self.records = self.build(Records)
        self.uploads = self.build(Uploads)
        self.turns = self.build(Turns)
        self.conversations = self.build(Conversations)
        self.gaps = self.build(Gaps)

    def build(self, kind: type[_Part], **given: object) -> _Part:
        """The one instance of a class. Each parameter that is not given gets the part of its type."""
        if kind not in self._parts:
            wanted = [each for each in inspect.signature(kind).parameters.values() if each.name not in given]
            self._parts[kind] = kind(**given, **{each.name: self.build(each.annotation) for each in wanted})
        part: _Part = self._parts[kind]
        return part

    def dispatcher(self) -> Dispatcher:
        return self.build(Dispatcher, owners={handler: self.build(owner) for handler, owner in OWNERS.items()})

    def attach(self, platform: Platform) -> None:
        self.platforms[platform.name] = platform

    def _announce_failures(self, cause: str) -> None:
        self.tasks.start(self.access.tell_operators(self.knowledge.phrases("model_failing", cause=escape(cause))))

    async def _announce_cap(self) -> None:
        log.warning("Today's spend cap is reached, so Docent quotes passages until midnight UTC.")
        self.tasks.start(self.access.tell_operators(self.knowledge.phrases("cap_reached")))


@asynccontextmanager
async def open_app(settings: Settings) -> AsyncIterator[App]:
    async with open_database(settings) as db:
        app = App(settings, db)
        try:
            await app.chats.sync()
            await app.knowledge.reload()
            await db.listen(TOPIC, app.build(CachedQueries).clear)
            await db.listen("evict", app.knowledge.evict_answer)
            await db.listen("forget", app.knowledge.evict_queries)
            yield app
        except driver.OperationalError as error:  # The state raises StateError, so this is the index.
            raise DocentError(
                f"Cannot use the index in {settings.data_dir}: {error}. "
                "Check the disk's free space and the folder's permissions."
            ) from error
        finally:
            await app.tasks.cancel()
            await app.indexing.stop()
            await app.knowledge.close()
