"""Counts outcomes as they happen, and sums up the log of questions."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bot.core.state.turns import Record
from rag import Answer, Trace

log = logging.getLogger(__name__)


class OutcomeLog:
    def __init__(self) -> None:
        self.observers: list[Callable[[str, Trace | None], None]] = []  # each is told of every outcome

    def record(self, answer: Answer) -> None:
        trace = answer.trace
        details = {"outcome": answer.outcome, "ms": round(trace.timings_ms["total"]), "calls": trace.llm_calls}
        log.info("%(outcome)s in %(ms)d ms, with %(calls)d model calls", details, extra={"details": details})
        self.count(answer.outcome, trace)

    def count(self, outcome: str, trace: Trace | None = None) -> None:
        for observer in self.observers:
            observer(outcome, trace)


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
