"""Questions and their answers."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from enum import StrEnum

from bot.core.messages import Place
from bot.core.state.db.base import Store, marks
from rag import DEFAULT_COLLECTION, Turn

HANDOFF = "handoff"  # the outcome of a turn that only asked for a person


class Route(StrEnum):
    """What a reply to one of the bot's messages is for."""

    NONE = ""
    TO_MEMBER = "to_member"
    TO_STAFF = "to_staff"
    TEACH = "teach"


@dataclass(frozen=True)
class StoredTurn:
    id: str
    parent: str | None
    community: str | None
    origin: str
    place: str
    person: str
    collections: str
    question: str
    query: str
    answer: str
    outcome: str
    created: float
    ms: float
    llm_calls: int
    cost: float
    cached: int
    sources: str
    relevance: float | None
    seen: str
    why: str
    trial_arm: str | None = None
    plan_confidence: float | None = None
    plan_gain: float | None = None

    @property
    def where(self) -> Place:
        return Place.from_key(self.place, self.community)

    @property
    def pages(self) -> list[str]:
        return list(json.loads(self.sources))

    def is_readable_with(self, collections: frozenset[str]) -> bool:
        return collections.issuperset(self.collections.split())

    def wording_for(self, collections: frozenset[str]) -> str:
        """A rewritten query can hold a word of the documents, so other readers get the asker's own words."""
        return self.query if self.is_readable_with(collections) else self.question

    def without_history(self) -> "StoredTurn":
        """With nothing that could repeat an earlier turn's words."""
        answer = self.answer if self.query == self.question and not self.llm_calls else ""
        return replace(self, query=self.question, why="", answer=answer)

    def as_turn(self) -> Turn:
        return Turn(self.question, self.answer, self.query, self.outcome)


_COLUMNS = ", ".join(column.name for column in fields(StoredTurn))


class Turns(Store):
    async def add(self, turn: StoredTurn) -> None:
        values = astuple(turn)
        await self._db.run(f"INSERT INTO turns ({_COLUMNS}) VALUES ({marks(values)}) ON CONFLICT DO NOTHING", *values)

    async def add_after(self, history: Sequence[StoredTurn], turn: StoredTurn) -> StoredTurn:
        """Returns it as it is stored: /forget may have erased part of its history while it was being answered."""
        if not history:
            await self.add(turn)
            return turn
        async with self._db.transaction():
            sql = f"SELECT id, query FROM turns WHERE id IN ({marks(history)})"
            kept = {(key, query) for key, query in await self._db.run(sql, *(each.id for each in history))}
            if kept != {(each.id, each.query) for each in history}:
                turn = turn.without_history()
            await self.add(turn)
        return turn

    async def link(
        self, turn: str, messages: Iterable[str], *, is_answer: bool = False, route: Route = Route.NONE
    ) -> None:
        sql = "INSERT INTO turn_messages (message, turn, is_answer, route) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        for message in messages:
            await self._db.run(sql, message, turn, int(is_answer), route.value)

    async def answer_messages(self, turn: str) -> list[str]:
        return await self.messages(turn, is_answer=True)

    async def messages(self, turn: str, *, is_answer: bool) -> list[str]:
        sql = "SELECT message FROM turn_messages WHERE turn = ? AND is_answer = ?"
        return [message for (message,) in await self._db.run(sql, turn, int(is_answer))]

    async def route_of(self, message: str) -> tuple[Route, StoredTurn] | None:
        rows = await self._db.run("SELECT route, turn FROM turn_messages WHERE message = ? AND route != ''", message)
        return (Route(rows[0][0]), turn) if rows and (turn := await self.get(rows[0][1])) else None

    async def mark_as_handoff(self, turn: StoredTurn) -> StoredTurn:
        await self._db.run("UPDATE turns SET outcome = ?, query = question WHERE id = ?", HANDOFF, turn.id)
        return replace(turn, outcome=HANDOFF, query=turn.question)

    async def remove(self, turn: str) -> None:
        await self._db.run("DELETE FROM turns WHERE id = ?", turn)

    async def retract(self, turn: str) -> None:
        """The question stays, as one that was not answered."""
        await self._db.run("UPDATE turns SET answer = '', outcome = 'unknown', sources = '[]' WHERE id = ?", turn)

    async def get(self, turn: str) -> StoredTurn | None:
        return next(iter(await self._latest("id = ?", 1, turn)), None)

    async def of_message(self, message: str) -> StoredTurn | None:
        found = await self._latest("id = (SELECT turn FROM turn_messages WHERE message = ?)", 1, message)
        return next(iter(found), None)

    async def first_in(self, place: str) -> StoredTurn | None:
        found = await self._latest("id = (SELECT id FROM turns WHERE place = ? ORDER BY created LIMIT 1)", 1, place)
        return next(iter(found), None)

    async def first_of_run(self, turn: StoredTurn) -> StoredTurn:
        """The question that a run of follow-ups began with."""
        while turn.parent and turn.query != turn.question and (parent := await self.get(turn.parent)):
            turn = parent
        return turn

    async def in_place(self, place: str, since: float, limit: int) -> list[StoredTurn]:
        return await self._latest("place = ? AND created > ?", limit, place, since)

    async def of_person(self, person: str, origin: str, since: float, limit: int) -> list[StoredTurn]:
        return await self._latest("person = ? AND origin = ? AND created > ?", limit, person, origin, since)

    async def start_afresh(self, place: str, person: str, now: float, community: str | None) -> None:
        await self._db.run(
            """INSERT INTO fresh_starts (place, person, created, community) VALUES (?, ?, ?, ?)
               ON CONFLICT (place, person) DO UPDATE SET created = excluded.created""",
            *(place, person, now, community),
        )

    async def fresh_start(self, place: str, person: str) -> float:
        rows = await self._db.run("SELECT created FROM fresh_starts WHERE place = ? AND person = ?", place, person)
        return float(rows[0][0]) if rows else 0.0

    async def _latest(self, condition: str, limit: int, *parameters: object) -> list[StoredTurn]:
        """Oldest first."""
        sql = f"SELECT {_COLUMNS} FROM turns WHERE {condition} ORDER BY created DESC LIMIT ?"
        return [StoredTurn(*row) for row in reversed(await self._db.run(sql, *parameters, limit))]


@dataclass(frozen=True, slots=True)
class Record:
    created: float
    query: str
    outcome: str
    ms: float
    llm_calls: int
    cost: float
    cached: int
    sources: str  # a JSON list of paths
    relevance: float | None
    trial_arm: str | None
    plan_confidence: float | None
    plan_gain: float | None
    up: int
    down: int
    is_private: bool = False  # asked in a private chat
    collections: str = DEFAULT_COLLECTION

    @property
    def is_restricted(self) -> bool:
        """Whether it was asked in a place that reads a restricted collection."""
        return not set(self.collections.split()) <= {DEFAULT_COLLECTION}


def within(communities: Sequence[str] | None) -> str:
    """A condition on turns, with a placeholder for each community. None is everywhere."""
    return "TRUE" if communities is None else f"turns.community IN ({marks(communities) or 'NULL'})"


class Records(Store):
    """The turns with their votes, for /stats and the report."""

    async def since(self, moment: float, communities: Sequence[str] | None = None) -> list[Record]:
        """Oldest first."""
        rows = await self._db.run(
            f"""SELECT created, query, outcome, ms, llm_calls, cost, cached, sources, relevance,
                       trial_arm, plan_confidence, plan_gain, coalesce(up, 0), coalesce(down, 0),
                       community IS NULL, collections
                FROM turns
                LEFT JOIN (SELECT turn, sum(helpful) AS up, sum(1 - helpful) AS down FROM votes GROUP BY turn)
                    AS tally ON tally.turn = turns.id
                WHERE created > ? AND outcome != ? AND {within(communities)} ORDER BY created""",
            *(moment, HANDOFF, *(communities or ())),
        )
        return [Record(*row) for row in rows]
