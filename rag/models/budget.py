"""What paid model calls may spend."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from rag.errors import DocentError


@dataclass(frozen=True)
class Spend:
    dollars: float = 0
    tokens: int = 0  # of hosted models whose price is unknown

    def __bool__(self) -> bool:
        return bool(self.dollars or self.tokens)


class Budget(Protocol):
    async def reserve(self, most: Spend, *, background: bool) -> str | None:
        """Sets `most` aside and returns a receipt, or None if that would pass the cap."""

    async def settle(self, receipt: str, reserved: Spend, actual: Spend, *, background: bool) -> None: ...


class OverBudgetError(DocentError):
    def __init__(self) -> None:
        super().__init__(
            "The day's spend cap leaves no room for this call. "
            "Wait for midnight UTC, or raise llm.daily_dollars or llm.daily_tokens."
        )


@dataclass
class Bill:
    actual: Spend


@asynccontextmanager
async def spending(budget: Budget | None, most: Spend, *, background: bool) -> AsyncIterator[Bill]:
    """Sets `most` aside for one call. What the bill says at the end is counted, and the rest is given back."""
    bill = Bill(most)
    if not (budget and most):
        yield bill
        return
    if not (receipt := await budget.reserve(most, background=background)):
        raise OverBudgetError
    try:
        yield bill
    finally:
        await budget.settle(receipt, most, bill.actual, background=background)


class MemoryBudget:
    """A daily cap that is counted in this process alone."""

    def __init__(self, cap: Spend) -> None:
        self._cap = cap
        self._spent: dict[str, Spend] = defaultdict(Spend)  # by day

    async def reserve(self, most: Spend, *, background: bool) -> str | None:
        day = datetime.now(UTC).date().isoformat()
        dollars, tokens = self._spent[day].dollars + most.dollars, self._spent[day].tokens + most.tokens
        if (most.dollars and dollars > self._cap.dollars) or (most.tokens and tokens > self._cap.tokens):
            return None
        self._spent[day] = Spend(dollars, tokens)
        return day

    async def settle(self, receipt: str, reserved: Spend, actual: Spend, *, background: bool) -> None:
        spent = self._spent[receipt]
        self._spent[receipt] = Spend(
            spent.dollars + actual.dollars - reserved.dollars, spent.tokens + actual.tokens - reserved.tokens
        )
