"""Sums up the log of questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bot.core.state.records import Record


@dataclass(frozen=True)
class Stats:
    outcomes: Counter[str]
    cached: int
    up: int
    down: int
    median_ms: float
    slow_ms: float  # the 95th percentile
    calls: int
    cost: float

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        median, slow = np.percentile([record.ms for record in records] or [0], [50, 95])
        return cls(
            outcomes=Counter(record.outcome for record in records),
            cached=sum(record.cached for record in records),
            up=sum(record.up for record in records),
            down=sum(record.down for record in records),
            median_ms=float(median),
            slow_ms=float(slow),
            calls=sum(record.llm_calls for record in records),
            cost=sum(record.cost for record in records),
        )

    @property
    def questions(self) -> int:
        return self.outcomes.total()

    @property
    def helpful_rate(self) -> float | None:
        return self.up / (self.up + self.down) if self.up + self.down else None
