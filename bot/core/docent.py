"""Puts the parts together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from bot.core.access import Access
from bot.core.alerts import announce_cap
from bot.core.conversations import Conversations
from bot.core.fairness import FairQueue
from bot.core.gaps import Gaps
from bot.core.indexing import Indexing
from bot.core.platform import Platform
from bot.core.settings import Settings
from bot.core.state.database import Database, StateError
from bot.core.state.departures import Departures
from bot.core.state.erasure import Erasure
from bot.core.state.faq_answers import FaqAnswers
from bot.core.state.feedback import Feedback
from bot.core.state.gap_log import GapLog
from bot.core.state.grants import Grants
from bot.core.state.jobs import Jobs
from bot.core.state.lessons import StoredLessons
from bot.core.state.opening import open_database
from bot.core.state.questions import SyntheticQuestions
from bot.core.state.records import Records
from bot.core.state.remembered import TOPIC, Remembered
from bot.core.state.spend import Ledger
from bot.core.state.staff import Staff
from bot.core.state.switches import Switches
from bot.core.state.turns import Turns
from bot.core.state.upload_offers import UploadOffers
from bot.core.state.uploads import Uploads
from rag import Answer, DocentError, KnowledgeBase, Phrases, Trace
from rag.sqlite import driver
from rag.text import content_hash

log = logging.getLogger(__name__)

_DIGESTS_A_NOTICE = 200  # PostgreSQL takes 8,000 bytes.


class Docent:
    def __init__(self, settings: Settings, db: Database) -> None:
        self.settings = settings
        self._tasks: set[asyncio.Task[None]] = set()
        self.platforms: dict[str, Platform] = {}  # those being served
        self.remembered = Remembered(db)
        self.grants = Grants(self.remembered)
        self.staff = Staff(self.remembered)
        self.access = Access(self.grants, self.staff, settings.access)
        self.ledger = Ledger(db, settings.llm, self._on_cap)
        self.knowledge = KnowledgeBase(
            settings, questions=SyntheticQuestions(db), faq_answers=FaqAnswers(db), budget=self.ledger
        )
        self.indexing = Indexing(settings, self.knowledge, db)
        self.uploads = Uploads(db)
        self.upload_offers = UploadOffers(db)
        self.turns = Turns(db)
        self.conversations = Conversations(self.turns, settings)
        self.switches = Switches(self.remembered)
        self.feedback = Feedback(db)
        self.lessons = StoredLessons(db)
        self.records = Records(db)
        self.gaps = Gaps(GapLog(db), self.turns, self.lessons, self.knowledge)
        self.jobs = Jobs(db)
        self.erasure = Erasure(db, settings.history.turns)
        self.departures = Departures(self.remembered)
        self.queue = FairQueue(settings.limits.queue, settings.limits.at_once)
        self.db = db
        self.observers: list[Callable[[str, Trace | None], None]] = []  # each is told of every outcome

    def observe(self, answer: Answer) -> None:
        trace = answer.trace
        details = {"outcome": answer.outcome, "ms": round(trace.timings_ms["total"]), "calls": trace.llm_calls}
        log.info("%(outcome)s in %(ms)d ms, with %(calls)d model calls", details, extra={"details": details})
        self.count(answer.outcome, trace)

    def count(self, outcome: str, trace: Trace | None = None) -> None:
        for observer in self.observers:
            observer(outcome, trace)

    async def _on_cap(self) -> None:
        self.in_background(announce_cap(self.access, self.platforms))

    async def keep_erasing(self) -> None:
        while True:
            try:
                await self.erasure.expire(self.settings.history.keep_days)
                await asyncio.sleep(60)  # At a start, the platforms must first say where the bot is back.
                await self.erasure.expire_departed()
            except StateError as error:
                log.warning("Could not erase what has expired: %s", error)
            await asyncio.sleep(3600)

    async def forget(self, person: str) -> None:
        """Erases them from the state, and their questions from every process's cache."""
        digests = [content_hash(query) for query in await self.erasure.forget(person)]
        for start in range(0, len(digests), _DIGESTS_A_NOTICE):
            await self.db.notify("forget", " ".join(digests[start : start + _DIGESTS_A_NOTICE]))

    async def evict(self, answer: str) -> None:
        """So that nobody gets this answer from a cache again."""
        await FaqAnswers(self.db).drop(digest := content_hash(answer))
        await self.db.notify("evict", digest)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.indexing.stop()
        await self.knowledge.close()

    @property
    def phrases(self) -> Phrases:
        return self.knowledge.phrases


@asynccontextmanager
async def open_docent(settings: Settings) -> AsyncIterator[Docent]:
    async with open_database(settings) as db:
        docent = Docent(settings, db)
        try:
            await docent.knowledge.reload()
            await db.listen(TOPIC, docent.remembered.forget)
            await db.listen("evict", docent.knowledge.evict_answer)
            await db.listen("forget", docent.knowledge.evict_queries)
            yield docent
        except driver.OperationalError as error:  # The state raises StateError, so this is the index.
            raise DocentError(
                f"Cannot use the index in {settings.data_dir}: {error}. "
                "Check the disk's free space and the folder's permissions."
            ) from error
        finally:
            await docent.close()
