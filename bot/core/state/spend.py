"""The day's spend on paid models, shared by every process."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.core.state.db.base import Database, StateError
from rag import Spend
from rag.settings import LlmSettings

log = logging.getLogger(__name__)

_BACKGROUND_SHARE = 0.5  # for indexing and unasked answers, so that people's own questions keep the rest


def _today() -> str:
    return time.strftime("%Y-%m-%d", time.gmtime())


class Ledger:
    def __init__(
        self, db: Database, settings: LlmSettings, on_cap: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._db = db
        self._cap = Spend(settings.daily_dollars, settings.daily_tokens)
        self._on_cap = on_cap
        self._longest_call = settings.answer_seconds

    async def spent_today(self) -> Spend:
        rows = await self._db.run("SELECT dollars, tokens FROM spend WHERE day = ?", _today())
        return Spend(*rows[0]) if rows else Spend()

    async def reserve(self, most: Spend, *, background: bool) -> str | None:
        day = _today()
        try:
            await self._db.run("INSERT INTO spend (day) VALUES (?) ON CONFLICT DO NOTHING", day)
            if await self._add(day, most, most, background, self._cap):
                return day
            if self._on_cap and not background and await self._is_newly_reached(day, most):
                await self._on_cap()
        except StateError as error:  # What cannot be counted is not spent.
            log.warning("Could not reserve spend: %s", error)
        return None

    async def settle(self, receipt: str, reserved: Spend, actual: Spend, *, background: bool) -> None:
        with suppress(StateError):  # The reservation then stands, which errs on the safe side.
            change = Spend(actual.dollars - reserved.dollars, actual.tokens - reserved.tokens)
            released = Spend(-reserved.dollars, -reserved.tokens)
            await self._add(receipt, change, released, background, Spend(1e12, 10**15))

    async def _is_newly_reached(self, day: str, wanted: Spend) -> bool:
        """True once a day, when there would be no room even if the calls under way cost nothing."""
        limits = [("dollars", wanted.dollars, self._cap.dollars), ("tokens", wanted.tokens, self._cap.tokens)]
        room = {name: float(most - more) for name, more, most in limits if more > 0}
        spent = " OR ".join(f"{name} - CASE WHEN held_until > ? THEN held_{name} ELSE 0 END > ?" for name in room)
        values = [value for left in room.values() for value in (time.time(), left)]
        sql = f"UPDATE spend SET warned = 1 WHERE day = ? AND warned = 0 AND ({spent}) RETURNING day"
        return bool(await self._db.run(sql, day, *values))

    async def _add(self, day: str, amount: Spend, held: Spend, background: bool, cap: Spend) -> bool:
        """One statement, so that no two processes can both take the last of it."""
        aside = amount if background else Spend()
        limits = [("dollars", amount.dollars, cap.dollars), ("tokens", amount.tokens, cap.tokens)]
        limits += [(f"background_{name}", more, _BACKGROUND_SHARE * most) for name, more, most in limits if background]
        room = {name: float(most - more) for name, more, most in limits if more > 0}
        rows = await self._db.run(
            f"""UPDATE spend SET dollars = dollars + ?, tokens = tokens + ?,
                    background_dollars = background_dollars + ?, background_tokens = background_tokens + ?,
                    held_dollars = held_dollars + ?, held_tokens = held_tokens + ?, held_until = ?
                WHERE day = ? {"".join(f"AND {name} <= ? " for name in room)} RETURNING day""",
            *map(float, (amount.dollars, amount.tokens, aside.dollars, aside.tokens, held.dollars, held.tokens)),
            *(time.time() + self._longest_call, day, *room.values()),
        )
        return bool(rows)
