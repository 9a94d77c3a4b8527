"""What a restore keeps of the state that it replaces."""

from dataclasses import dataclass

from bot.core.state.db.base import Database, Row
from bot.core.state.removals import note_removal, removal_key
from bot.core.state.retention import BY_PERSON, Retention

_ROLES = {"operators": ("person",), "staff": ("community", "member")}
_SPEND = ("dollars", "tokens", "background_dollars", "background_tokens", "warned")


@dataclass(frozen=True)
class CarryOver:
    """Only recorded removals count. A row that is merely missing may be the very loss that the restore is for."""

    removals: dict[str, float]  # when, by key
    roles: set[str]  # the keys of those that are held, and so were given back if they were ever removed
    spend: list[Row]
    setup_codes: list[Row]

    @classmethod
    async def read(cls, db: Database) -> "CarryOver":
        """The state may be of an older version."""
        removals = await db.run("SELECT key, created FROM removals") if await db.columns("removals") else []
        return cls(
            {key: created for key, created in removals},
            set(await _roles(db)),
            await db.run(f"SELECT day, {', '.join(_SPEND)} FROM spend"),
            await db.run("SELECT code FROM setup_codes"),
        )

    async def apply(self, db: Database, history_turns: int) -> None:
        """To a backup in SQLite."""
        known = {key: created for key, created in await db.run("SELECT key, created FROM removals")}
        later = {key: created for key, created in self.removals.items() if created > known.get(key, 0)}
        for key, (table, ids) in (await _roles(db)).items():
            if key in later and key not in self.roles:
                await db.run(f"DELETE FROM {table} WHERE {' AND '.join(f'{n} = ?' for n in _ROLES[table])}", *ids)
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
            for code in await db.run("SELECT code FROM setup_codes"):
                if code not in self.setup_codes:  # It was used since, perhaps where others saw it.
                    await db.run("DELETE FROM setup_codes WHERE code = ?", *code)


async def _roles(db: Database) -> dict[str, tuple[str, Row]]:
    """The table and ids of each, by its key."""
    return {
        removal_key(table, *ids): (table, ids)
        for table, columns in _ROLES.items()
        for ids in await db.run(f"SELECT {', '.join(columns)} FROM {table}")
    }
