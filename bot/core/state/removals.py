"""A record of what was removed and who asked to be forgotten, which a restore honours."""

import logging
import re
import time
from pathlib import Path

from bot.core.state.db.base import Database
from rag.text import content_hash

log = logging.getLogger(__name__)

_AUTHOR = "author:"
_TOPIC = "removed"
_ENTRY = re.compile(r"^(\S+) (\d+\.\d+(?:e\+\d+)?);$", re.M)  # The end mark shows that a line is whole.


def removal_key(table: str, *ids: str) -> str:
    return content_hash("removed", table, *ids)


async def note_removal(db: Database, key: str, moment: float | None = None) -> None:
    sql = "INSERT INTO removals (key, created) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET created = excluded.created"
    await db.run(sql, key, moment := moment or time.time())
    await db.notify(_TOPIC, _entry(key, moment))


async def recorded_removals(db: Database) -> dict[str, float]:
    """When, by key. A state of an older version has none."""
    rows = await db.run("SELECT key, created FROM removals") if await db.columns("removals") else []
    return {key: created for key, created in rows}


def author_key(person: str) -> str:
    """For their messages in the chats that are sources, whose store knows them by this hash."""
    return _AUTHOR + content_hash(person)


async def forgotten_authors(db: Database) -> dict[str, float]:
    rows = await db.run("SELECT key, created FROM removals WHERE key LIKE ?", f"{_AUTHOR}%")
    return {key.removeprefix(_AUTHOR): created for key, created in rows}


class RemovalLog:
    """A second copy of the record, in a plain file that is only added to, for when the state itself is lost."""

    def __init__(self, data_dir: Path) -> None:
        self.file = data_dir / "removals.log"

    def read(self) -> dict[str, float]:
        """Passes over damaged lines."""
        try:
            entries = _ENTRY.findall(self.file.read_text("ascii", "replace"))
        except OSError:
            return {}
        return dict(sorted((key, float(moment)) for key, moment in entries))  # The latest wins.

    async def follow(self, db: Database) -> None:
        """Adds what it lacks, and from then on each removal that any process makes."""
        await db.listen(_TOPIC, self._add)
        known, recorded = self.read(), await recorded_removals(db)
        self._add("".join(_entry(key, moment) for key, moment in recorded.items() if moment > known.get(key, 0)))

    def _add(self, entries: str) -> None:
        try:
            self.file.touch(mode=0o600)
            with self.file.open("a") as file:
                file.write(entries)
        except OSError as error:  # The removal stands, and the next start copies it.
            log.warning("Could not write to %s: %s.", self.file, error.strerror)


def _entry(key: str, moment: float) -> str:
    return f"\n{key} {float(moment)!r};"
