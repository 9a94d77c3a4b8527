"""Questions that were accepted, kept until they are answered, so that a crash loses none."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from bot.core.messages import Address, Incoming
from bot.core.state.database import Database, StateError, marks
from rag.text import content_hash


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

    @property
    def id(self) -> str:
        """The same when an event is delivered again. It becomes the id of the turn."""
        return content_hash(self.message.place.channel_key, self.message.id)[:16]


_JOB = TypeAdapter(Job)


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._owed: list[tuple[str, tuple[object, ...]]] = []

    async def add(self, job: Job, sender: str) -> bool:
        """False if it was accepted before. `sender` is whose allowance it counts against."""
        place = job.message.place
        rows = await self._db.run(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING RETURNING id",
            *(job.id, place.platform, place.community_key, place.channel_key, sender, job.message.sender.key),
            *(job.created, self._db.node, _JOB.dump_json(job).decode()),
        )
        return bool(rows)

    async def knows(self, job: Job) -> bool:
        return bool(await self._db.run("SELECT 1 FROM jobs WHERE id = ?", job.id))

    async def in_last_minute(self, sender: str, channel: str) -> tuple[int, int]:
        [(by_sender, in_channel)] = await self._db.run(
            """SELECT count(CASE WHEN sender = ? THEN 1 END), count(CASE WHEN channel = ? THEN 1 END)
               FROM jobs WHERE created > ?""",
            *(sender, channel, time.time() - 60),
        )
        return by_sender, in_channel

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
        await self._db.run(
            "UPDATE jobs SET job = ? WHERE id = ? AND job IS NOT NULL", _JOB.dump_json(job).decode(), job.id
        )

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
        rows = await self._db.claim("jobs", condition, (*platforms, time.time()), limit)
        return sorted((_JOB.validate_json(row[-1]) for row in rows), key=lambda job: job.created)

    async def _let_go(self, sql: str, *parameters: object) -> None:
        """Made up for after an outage, since nobody takes a question over from a process that lives."""
        try:
            await self._db.run(sql, *parameters)
        except StateError:
            self._owed.append((sql, parameters))
            raise
