"""Questions that were accepted, kept until they are answered, so that a crash loses none."""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from bot.core.messages import Address, Incoming
from bot.core.state.allowances import Allowances
from bot.core.state.database import Database, StateError, marks
from rag.text import content_hash

log = logging.getLogger(__name__)


@dataclass
class Job:
    message: Incoming
    after_turn: str | None = None  # the clarifying question that it answers by button; "" for no history at all
    is_personal: bool = False
    unasked: bool = False
    created: float = field(default_factory=time.time)
    address: Address | None = None
    shown: list[str] = field(default_factory=list)
    attempts: int = 1
    has_secret: bool = False  # one was taken out, so the reply must warn of it

    @property
    def id(self) -> str:
        """The same when an event is delivered again. It becomes the id of the turn."""
        return content_hash(self.message.place.channel_key, self.message.id)[:16]


_JOB = TypeAdapter(Job)


def _as_json(job: Job) -> str:
    """A name can hold half of a surrogate pair, which has no UTF-8 form."""
    return json.dumps(_JOB.dump_python(job), ensure_ascii=False).encode(errors="replace").decode()


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.allowances = Allowances(db)
        self._owed: list[tuple[str, tuple[object, ...]]] = []

    async def add(self, job: Job, sender: str) -> bool:
        """False if it was accepted before. `sender` is who had the bot answer."""
        place = job.message.place
        rows = await self._db.run(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING RETURNING id",
            *(job.id, place.platform, place.community_key, place.channel_key, sender, job.message.sender.key),
            *(job.created, self._db.node, _as_json(job)),
        )
        return bool(rows)

    async def knows(self, job: Job) -> bool:
        return bool(await self._db.run("SELECT 1 FROM jobs WHERE id = ?", job.id))

    async def is_open(self, job: Job) -> bool:
        """Not once its asker has used /forget."""
        return bool(await self._db.run("SELECT 1 FROM jobs WHERE id = ? AND job IS NOT NULL", job.id))

    async def waits_elsewhere(self, job: Job) -> bool:
        """Whether another process is still on an earlier question of the same person there."""
        return bool(
            await self._db.run(
                """SELECT 1 FROM jobs WHERE job IS NOT NULL AND channel = ? AND person = ? AND created < ?
                   AND node NOT IN (?, 0)""",
                *(job.message.place.channel_key, job.message.sender.key, job.created, self._db.node),
            )
        )

    async def save(self, job: Job) -> None:
        await self._db.run("UPDATE jobs SET job = ? WHERE id = ? AND job IS NOT NULL", _as_json(job), job.id)

    async def put_off(self, job: Job, seconds: float) -> None:
        await self._let_go("UPDATE jobs SET node = 0, not_before = ? WHERE id = ?", time.time() + seconds, job.id)

    async def finish(self, job_id: str) -> None:
        """The id stays a while, to know a repeat by."""
        await self._let_go("UPDATE jobs SET job = NULL WHERE id = ?", job_id)

    async def take_over(self, platforms: Sequence[str], limit: int) -> list[Job]:
        """Oldest first: those that were put off, and those of a process that is gone."""
        while self._owed:
            sql, parameters = self._owed.pop()
            await self._let_go(sql, *parameters)
        condition = f"job IS NOT NULL AND platform IN ({marks(platforms)}) AND not_before < ?"
        jobs = []
        for job_id, *_, stored in await self._db.claim("jobs", condition, (*platforms, time.time()), limit):
            try:
                jobs.append(_JOB.validate_json(stored))
            except ValidationError as error:  # Its own text would quote the question.
                log.error("Dropping question %s, which cannot be read: %s", job_id, error.errors()[0]["msg"])
                with suppress(StateError):
                    await self.finish(job_id)
        return sorted(jobs, key=lambda job: job.created)

    async def _let_go(self, sql: str, *parameters: object) -> None:
        """Made up for after an outage, since nobody takes a question over from a process that lives."""
        try:
            await self._db.run(sql, *parameters)
        except StateError:
            self._owed.append((sql, parameters))
            raise
