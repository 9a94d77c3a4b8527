"""Questions that were accepted, kept until they are answered, so that a crash loses none."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import AliasPath, BaseModel, Field, TypeAdapter, ValidationError

from bot.core.messages import Address, Incoming
from bot.core.state.db.base import Database, StateError, marks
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
    revision: str = ""  # tells it from the job for the same message before an edit or a further part; it replaces that
    typed: str | None = None  # the sender's own words, once those of the attachments have joined them
    note: str = ""  # opens the reply: what was read in its pictures
    pictures: Annotated[tuple[bytes, ...], Field(exclude=True)] = field(default=(), repr=False)  # never stored

    @property
    def id(self) -> str:
        """The same when an event is delivered again. It becomes the id of the turn."""
        return content_hash(self.message.place.channel_key, self.message.id + self.revision)[:16]


class _Versioned(BaseModel):
    version: int = 1


class _Remains(BaseModel):
    """What it takes to tell the asker of a job that cannot be read whole."""

    address: Address = Field(validation_alias=AliasPath("message", "address"))
    unasked: bool = False


_JOB = TypeAdapter(Job)
VERSION = 2  # of the stored form. Raise it when a field changes its name or meaning, and teach _from_json the old one.


def _as_json(job: Job) -> str:
    """A name can hold half of a surrogate pair, which has no UTF-8 form."""
    stored = {"version": VERSION, **_JOB.dump_python(job)}
    return json.dumps(stored, ensure_ascii=False).encode(errors="replace").decode()


def _from_json(text: str) -> Job | None:
    """None if a later version of Docent wrote it."""
    version = _Versioned.model_validate_json(text).version
    if version > VERSION:
        return None
    job = _JOB.validate_json(text)
    if version == 1:  # Its places did not say whether they are one conversation.
        job.message = replace(job.message, address=_from_version_1(job.message.address))
        job.address = job.address and _from_version_1(job.address)
    return job


def _from_version_1(address: Address) -> Address:
    place = address.place
    return replace(
        address, place=replace(place, is_one_conversation=bool(place.thread) and place.platform == "discord")
    )


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._owed: list[tuple[str, tuple[object, ...]]] = []

    async def add(self, job: Job, sender: str) -> bool:
        """False if it was accepted before. `sender` is who had the bot answer."""
        place = job.message.place
        rows = await self._db.run(
            """INSERT INTO jobs (id, platform, community, channel, sender, person, created, node, not_before, job)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING RETURNING id""",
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

    async def put_off(self, job_id: str, seconds: float) -> None:
        await self._let_go("UPDATE jobs SET node = 0, not_before = ? WHERE id = ?", time.time() + seconds, job_id)

    async def finish(self, job_id: str) -> None:
        """The id stays a while, to know a repeat by."""
        await self._let_go("UPDATE jobs SET job = NULL WHERE id = ?", job_id)

    async def take_over(
        self, platforms: Sequence[str], limit: int, tell: Callable[[Address], object] = lambda _: None
    ) -> list[Job]:
        """Oldest first: those that were put off, and those of a process that is gone.

        One that cannot be read is dropped, and `tell` is given the address where its asker waits.
        """
        while self._owed:
            sql, parameters = self._owed.pop()
            await self._let_go(sql, *parameters)
        condition = f"job IS NOT NULL AND platform IN ({marks(platforms)}) AND not_before < ?"
        jobs = []
        for job_id, stored in await self._db.claim_jobs(condition, (*platforms, time.time()), limit):
            try:
                if job := _from_json(stored):
                    jobs.append(job)
                else:  # Another process, already upgraded, may take it.
                    await self.put_off(job_id, 60)
            except ValidationError as error:  # Its own text would quote the question.
                log.error("Dropping question %s, which cannot be read: %s", job_id, error.errors()[0]["msg"])
                with suppress(StateError):
                    await self.finish(job_id)
                with suppress(ValidationError):
                    if not (remains := _Remains.model_validate_json(stored)).unasked:
                        tell(remains.address)
        return sorted(jobs, key=lambda job: job.created)

    async def _let_go(self, sql: str, *parameters: object) -> None:
        """Made up for after an outage, since nobody takes a question over from a process that lives."""
        try:
            await self._db.run(sql, *parameters)
        except StateError:
            self._owed.append((sql, parameters))
            raise
