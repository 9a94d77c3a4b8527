"""What staff taught: saved answers, and wordings that mean a section."""

import secrets
import time
from collections.abc import Collection
from dataclasses import astuple, dataclass, field, fields

from bot.core.messages import Place
from bot.core.state.db.base import Store, marks
from bot.core.state.removals import note_removal, removal_key
from rag import SavedAnswer


@dataclass(frozen=True, kw_only=True)
class StoredAnswer:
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
    place: str = ""  # the key of the one channel or topic that gets it
    is_lost: int = 0  # Its section has left the documents.

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self.created))


_COLUMNS = ", ".join(column.name for column in fields(StoredAnswer))


class SavedAnswers(Store):
    async def save(self, saved: StoredAnswer) -> None:
        """A live one replaces the earlier one for the same question and readers."""
        async with self._db.transaction():
            await self._db.run(
                """DELETE FROM lessons
                   WHERE id = ? OR (1 = ? AND community = ? AND collections = ? AND place = ? AND question = ?)""",
                *(saved.id, saved.live, saved.community, saved.collections, saved.place, saved.question),
            )
            await self._db.run(f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks(astuple(saved))})", *astuple(saved))

    async def remove(self, saved: str) -> None:
        async with self._db.transaction():
            for names in await self._db.run("DELETE FROM lessons WHERE id = ? RETURNING community, question", saved):
                await note_removal(self._db, removal_key("lessons", *names))

    async def get(self, saved: str) -> StoredAnswer | None:
        return next(iter(await self._select("id = ?", saved)), None)

    async def readable(self, community: str | None, collections: Collection[str]) -> list[StoredAnswer]:
        """The community's live ones that were taught where no more than `collections` is read."""
        found = await self._select("community = ? AND live = 1", community)
        return [saved for saved in found if set(saved.collections.split()) <= set(collections)]

    async def for_question(self, place: Place, collections: Collection[str]) -> tuple[SavedAnswer, ...]:
        return tuple(
            SavedAnswer(each.id, each.question, each.answer, each.path, each.heading, each.author_name, each.date)
            for each in await self.readable(place.community_key, collections)
            if each.place in ("", place.room.key)
        )

    async def wordings(self) -> list[StoredAnswer]:
        return await self._select("live = 1 AND path IS NOT NULL")

    async def set_lost(self, saved: str, is_lost: bool) -> bool:
        """False if another process has noted it first."""
        sql = "UPDATE lessons SET is_lost = ? WHERE id = ? AND is_lost != ? RETURNING id"
        return bool(await self._db.run(sql, int(is_lost), saved, int(is_lost)))

    async def _select(self, condition: str, *parameters: object) -> list[StoredAnswer]:
        """Oldest first."""
        rows = await self._db.run(f"SELECT {_COLUMNS} FROM lessons WHERE {condition} ORDER BY created", *parameters)
        return [StoredAnswer(**dict(zip(StoredAnswer.__dataclass_fields__, row, strict=True))) for row in rows]
