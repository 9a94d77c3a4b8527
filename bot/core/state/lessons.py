"""What staff taught."""

import secrets
import time
from collections.abc import Collection
from dataclasses import astuple, dataclass, field, fields

from bot.core.state.database import Database, marks
from rag import SavedAnswer


@dataclass(frozen=True, kw_only=True)
class StoredLesson:
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    community: str
    collections: str
    question: str
    answer: str | None = None
    path: str | None = None
    heading: str | None = None
    author: str
    author_name: str
    created: float = field(default_factory=time.time)
    live: int = 1
    turn: str | None = None  # of an offer to save, which is erased with that turn

    def as_lesson(self) -> SavedAnswer:
        date = time.strftime("%Y-%m-%d", time.gmtime(self.created))
        return SavedAnswer(self.id, self.question, self.answer, self.path, self.heading, self.author_name, date)


_COLUMNS = ", ".join(column.name for column in fields(StoredLesson))


class StoredLessons:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(self, lesson: StoredLesson) -> None:
        """A live lesson replaces the earlier one for the same question and readers."""
        async with self._db.transaction():
            await self._db.run(
                "DELETE FROM lessons WHERE id = ? OR (1 = ? AND community = ? AND collections = ? AND question = ?)",
                *(lesson.id, lesson.live, lesson.community, lesson.collections, lesson.question),
            )
            await self._db.run(f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks(astuple(lesson))})", *astuple(lesson))

    async def remove(self, lesson: str) -> None:
        await self._db.run("DELETE FROM lessons WHERE id = ?", lesson)

    async def readable(
        self, community: str | None, collections: Collection[str], *, live: bool = True
    ) -> list[StoredLesson]:
        """Oldest first: those of the community that were taught where no more than `collections` is read."""
        rows = await self._db.run(
            f"SELECT {_COLUMNS} FROM lessons WHERE community = ? AND live = ? ORDER BY created", community, int(live)
        )
        found = (StoredLesson(**dict(zip(StoredLesson.__dataclass_fields__, row, strict=True))) for row in rows)
        return [lesson for lesson in found if set(lesson.collections.split()) <= set(collections)]

    async def for_question(self, community: str | None, collections: Collection[str]) -> tuple[SavedAnswer, ...]:
        return tuple(lesson.as_lesson() for lesson in await self.readable(community, collections))
