"""What a restore keeps of the state that it replaces."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.state.db.base import Database, Row
from bot.core.state.removals import note_removal, recorded_removals, removal_key
from bot.core.state.retention import BY_PERSON, Retention

# By table, the columns that a removal is recorded under, and any more that tell one such row from another.
_REMOVABLE = {
    "operators": (("person",), ()),
    "staff": (("community", "member"), ()),
    "communities": (("community",), ()),
    "uploads": (("collection", "name"), ("hash",)),
    "lessons": (("community", "question"), ("id",)),
    "switches": (("place", "name"), ("value",)),
    "setup_codes": (("code",), ()),  # One that was used may have been seen by others.
}
_SPEND = ("dollars", "tokens", "background_dollars", "background_tokens", "warned")


@dataclass(frozen=True)
class CarryOver:
    """Only recorded removals count. A row that is merely missing may be the very loss that the restore is for."""

    removals: dict[str, float]  # when, by key
    # By table, the rows that are there, and so were put back if they were ever removed.
    held: frozenset[tuple[str, Row]] = frozenset()
    spend: Sequence[Row] = ()

    @classmethod
    async def read(cls, db: Database, logged: dict[str, float]) -> "CarryOver":
        """`logged` holds the removals of any states before this one too. The state may be of an older version."""
        return cls(
            dict(sorted([*logged.items(), *(await recorded_removals(db)).items()])),
            await _removable(db),
            await db.run(f"SELECT day, {', '.join(_SPEND)} FROM spend"),
        )

    async def apply(self, db: Database, history_turns: int) -> None:
        """To a backup in SQLite."""
        known = await recorded_removals(db)
        later = {key: created for key, created in self.removals.items() if created > known.get(key, 0)}
        for table, row in await _removable(db) - self.held:
            names, more = _REMOVABLE[table]
            if removal_key(table, *row[: len(names)]) in later:
                await db.run(f"DELETE FROM {table} WHERE {' AND '.join(f'{n} = ?' for n in names + more)}", *row)
        people = " UNION ".join(f"SELECT person FROM {table}" for table in BY_PERSON)
        for (person,) in await db.run(f"{people} UNION SELECT author FROM lessons UNION SELECT sender FROM jobs"):
            if removal_key("turns", person) in later:
                await Retention(db, history_turns).forget(person)
        greater = ", ".join(f"{name} = max({name}, ?)" for name in _SPEND)
        async with db.transaction():
            for key, created in later.items():
                await note_removal(db, key, created)
            for day, *amounts in self.spend:
                await db.run("INSERT INTO spend (day) VALUES (?) ON CONFLICT DO NOTHING", day)
                await db.run(f"UPDATE spend SET {greater} WHERE day = ?", *amounts, day)
        await Retention(db, history_turns).erase_quotes()


async def _removable(db: Database) -> frozenset[tuple[str, Row]]:
    return frozenset(
        [
            (table, tuple(row))
            for table, (names, more) in _REMOVABLE.items()
            for row in await db.run(f"SELECT {', '.join(names + more)} FROM {table}")
        ]
    )
