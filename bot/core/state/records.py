"""Reads the log of questions and votes for /stats and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.state.db.base import Store, marks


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


def within(communities: Sequence[str] | None) -> str:
    """A condition on turns, with a placeholder for each community. None is everywhere."""
    return "TRUE" if communities is None else f"turns.community IN ({marks(communities) or 'NULL'})"


class Records(Store):
    async def since(self, moment: float, communities: Sequence[str] | None = None) -> list[Record]:
        """Oldest first."""
        rows = await self._db.run(
            f"""SELECT created, query, outcome, ms, llm_calls, cost, cached, sources, relevance,
                       trial_arm, plan_confidence, plan_gain, coalesce(up, 0), coalesce(down, 0),
                       community IS NULL
                FROM turns
                LEFT JOIN (SELECT turn, sum(helpful) AS up, sum(1 - helpful) AS down FROM votes GROUP BY turn)
                    AS tally ON tally.turn = turns.id
                WHERE created > ? AND {within(communities)} ORDER BY created""",
            *(moment, *(communities or ())),
        )
        return [Record(*row) for row in rows]
