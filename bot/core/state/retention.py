"""Erases what has expired, what a person asks to have forgotten, and all of a community that the bot has left."""

import logging
import time
from collections.abc import Sequence

from bot.core.state.db.base import TOPIC, CachedStore, Database, marks
from bot.core.state.removals import author_key, note_removal, removal_key
from bot.core.state.uploads import OFFER_SECONDS
from rag import Message, Outcome
from rag.text import content_hash

log = logging.getLogger(__name__)

GRACE_DAYS = 30
BY_PERSON = ("turns", "votes", "fresh_starts", "attended", "jobs", "upload_offers")
BY_COMMUNITY = ("turns", "fresh_starts", "attended", "jobs", "lessons", "switches", "staff", "communities")


class Departures(CachedStore):
    """The servers and groups that have removed the bot."""

    async def note(self, community: str) -> None:
        """Starts the grace period, unless it has started."""
        sql = "INSERT INTO departures (community, created) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING community"
        if await self._db.run(sql, community, time.time()):
            log.info("Removed from %s. Its data is erased in %d days, unless the bot returns.", community, GRACE_DAYS)
            await self._cached.changed()

    async def cancel(self, community: str) -> None:
        if await self._db.run("SELECT 1 FROM departures WHERE community = ?", community):
            await self._cached.write("DELETE FROM departures WHERE community = ?", community)

    async def communities(self, platform: str) -> list[str]:
        """The platform's own ids of all that have anything stored, whether they have departed or not."""
        stored = " UNION ".join(f"SELECT community FROM {table}" for table in (*BY_COMMUNITY, "departures"))
        rows = await self._db.run(f"SELECT community FROM ({stored}) AS stored WHERE community LIKE ?", f"{platform}:%")
        return sorted(community.partition(":")[2] for (community,) in rows)


_DAY = 86400
_DIGESTS_A_NOTICE = 200  # PostgreSQL takes 8,000 bytes.
_JOB_DAYS = 2  # Telegram may deliver an update again for a day.


class Retention:
    """Votes, hand-offs, offers to save, gaps, solved marks and message ids go with their turns."""

    def __init__(self, db: Database, history_turns: int) -> None:
        self._db = db
        self._reach = history_turns

    async def expire(self, days: float) -> None:
        now = time.time()
        for sql, moment in (
            ("DELETE FROM turns WHERE created < ?", now - days * _DAY),
            ("DELETE FROM fresh_starts WHERE created < ?", now - days * _DAY),
            ("DELETE FROM lessons WHERE live = 0 AND created < ?", now - min(days, 7) * _DAY),
            ("DELETE FROM jobs WHERE created < ?", now - min(days, _JOB_DAYS) * _DAY),
            ("DELETE FROM allowances WHERE updated < ?", now - 3600),
            ("DELETE FROM upload_offers WHERE created < ?", now - OFFER_SECONDS),
            ("DELETE FROM attended WHERE expires < ?", now),
        ):
            await self._db.run(sql, moment)
        async with self._db.transaction():
            await self._clear_orphans()
        await self.erase_quotes()  # A crash may have cut a /forget short.
        await self._db.scrub()

    async def expire_departed(self) -> list[str]:
        """Erases each community whose grace period is over, and returns their keys."""
        erased = []
        async with self._db.transaction():
            sql = "DELETE FROM departures WHERE created < ? RETURNING community, created"
            departed = await self._db.run(sql, time.time() - GRACE_DAYS * _DAY)
            for community, left in departed:
                # A later question shows that the bot is back, though its return went unnoticed.
                sql = "SELECT 1 FROM turns WHERE community = ? AND created > ? LIMIT 1"
                if not await self._db.run(sql, community, left + 3600):
                    erased.append(community)
                    for table in BY_COMMUNITY:
                        await self._db.run(f"DELETE FROM {table} WHERE community = ?", community)
        if departed:
            await self._db.notify(TOPIC, "")
            await self._db.scrub()
        return erased

    async def evict(self, answer: str) -> None:
        """Drops an answer from every cache, so that nobody gets it again."""
        await self._db.run("DELETE FROM faq_answers WHERE digest = ?", digest := content_hash(answer))
        await self._db.notify("evict", digest)

    async def forget(self, person: str) -> None:
        """Erases them from the state, and their questions from every process's cache.

        Saved answers belong to the community, so they stay, with no author.
        """
        async with self._db.transaction():
            queries = await self._db.run("SELECT DISTINCT query FROM turns WHERE person = ? AND cached = 0", person)
            await note_removal(self._db, removal_key("turns", person))
            await note_removal(self._db, author_key(person))
            await self._clear_followers(person)
            await self._db.run("DELETE FROM lessons WHERE live = 0 AND author = ?", person)
            for table in BY_PERSON:
                await self._db.run(f"DELETE FROM {table} WHERE person = ?", person)
            await self._clear_orphans()
            await self._db.run("UPDATE jobs SET sender = '' WHERE sender = ?", person)
            await self._db.run("UPDATE lessons SET author = '', author_name = 'staff' WHERE author = ?", person)
        await self.erase_quotes()
        await self._db.scrub()
        digests = [content_hash(query) for (query,) in queries]
        for start in range(0, len(digests), _DIGESTS_A_NOTICE):
            await self._db.notify("forget", " ".join(digests[start : start + _DIGESTS_A_NOTICE]))

    async def note_quotes(self, turn: str, messages: Sequence[Message | None], history: Sequence[str]) -> None:
        """Notes what went into a turn's answer: messages, with None for one that is gone, and earlier turns' answers.

        It is erased at once if a writer was forgotten meanwhile, as the index takes a moment to follow.
        """
        written = sorted((author_key(each.author), each.sent) if each else ("", 0.0) for each in messages)
        insert = "INSERT INTO quotes (turn, author, sent, in_history)"
        for author, sent in written:  # Of a writer's, the earliest stays.
            sql = f"{insert} SELECT id, ?, ?, 0 FROM turns WHERE id = ? ON CONFLICT DO NOTHING"
            await self._db.run(sql, author, sent, turn)
        if history:
            await self._db.run(
                f"""{insert} SELECT id, author, min(sent), 1 FROM turns, quotes
                    WHERE id = ? AND turn IN ({marks(history)}) GROUP BY id, author ON CONFLICT DO NOTHING""",
                *(turn, *history),
            )
        if (messages or history) and await self.erase_quotes(turn):
            await self._db.scrub()

    async def erase_quotes(self, turn: str | None = None) -> bool:
        """Empties the answers, or one turn's, that drew on what a forgotten person wrote. False if there are none.

        The turns keep their askers' words, their votes and their place among the gaps.
        """
        only = [turn] if turn else []
        quoting = f"""SELECT turn FROM quotes LEFT JOIN removals ON key = author
                      WHERE (author = '' OR sent <= removals.created) {"AND turn = ?" * len(only)}"""
        rewritten = f"SELECT id FROM turns WHERE query != question AND id IN ({quoting} AND in_history = 1)"
        sql = f"""SELECT DISTINCT answer, outcome FROM turns
                  WHERE id IN ({quoting}) AND (answer != '' OR id IN ({rewritten}))"""
        if not (answers := await self._db.run(sql, *only, *only)):
            return False
        for answer, outcome in answers:
            if outcome != Outcome.UNKNOWN:  # That is the same text for everyone.
                await self.evict(answer)
        async with self._db.transaction():
            for sql in (
                f"UPDATE gaps SET model = '', vector = '' WHERE turn IN ({rewritten})",  # It is embedded again.
                f"DELETE FROM lessons WHERE live = 0 AND turn IN ({rewritten})",
                f"UPDATE turns SET query = question, why = '' WHERE id IN ({quoting} AND in_history = 1)",
                f"UPDATE turns SET answer = '' WHERE id IN ({quoting})",
            ):
                await self._db.run(sql, *only)
        return True

    async def _clear_followers(self, person: str) -> None:
        """The turns that were read against one of this person's: further down a reply chain, or next in a thread."""
        await self._clear(
            f"""SELECT id, 0 FROM turns WHERE person = ?
                UNION SELECT id, {self._reach} FROM (
                    SELECT id, parent, max(CASE WHEN person = ? THEN 1 ELSE 0 END)
                        OVER (PARTITION BY place ORDER BY created ROWS {self._reach} PRECEDING) AS is_near
                    FROM turns WHERE place IN (SELECT place FROM turns WHERE person = ? AND place LIKE '%:%:%')
                ) AS threads WHERE is_near = 1 AND parent IS NOT NULL""",
            *(person, person, person),
        )

    async def _clear_orphans(self) -> None:
        """No copy outlives its question, however that was erased."""
        orphaned = "parent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM turns AS earlier WHERE earlier.id = turns.parent)"
        await self._clear(f"SELECT id, {self._reach} FROM turns WHERE {orphaned}")
        await self._db.run(f"UPDATE turns SET parent = NULL WHERE {orphaned}")

    async def _clear(self, first: str, *parameters: object) -> None:
        """Leaves turns with their askers' own words alone, as `StoredTurn.without_history` does.

        `first` selects turns, each with its distance from the erased one. Those that follow are cleared as far as a
        history reaches, and beyond that for as long as each query is built on the one before.
        `plan_query` is filled only in turns that version 0.1.0 stored.
        """
        chosen = f"""WITH RECURSIVE later (id, distance) AS (
                         {first}
                         UNION SELECT turns.id, distance + 1 FROM turns JOIN later ON turns.parent = later.id
                         WHERE distance < {self._reach} OR query != question
                     ) SELECT id FROM later"""
        rewritten = f"SELECT id FROM turns WHERE query != question AND id IN ({chosen})"
        for sql in (
            f"DELETE FROM gaps WHERE turn IN ({rewritten})",
            f"DELETE FROM lessons WHERE live = 0 AND turn IN ({rewritten})",
            f"""UPDATE turns SET query = question, why = '', plan_query = NULL,
                    answer = CASE WHEN query = question AND llm_calls = 0 THEN answer ELSE '' END
                WHERE id IN ({chosen})""",
        ):
            await self._db.run(sql, *parameters)
