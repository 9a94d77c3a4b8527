"""The days that a report covers, in UTC, and their division into a chart's steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.core.state.records import Record

DAY = 86400
_MOST_STEPS = 62


@dataclass(frozen=True)
class Period:
    start: float
    days: int

    @classmethod
    def ending(cls, now: float, days: int) -> "Period":
        """Today counts as one of the days."""
        return cls((now // DAY + 1 - days) * DAY, days)

    @property
    def step(self) -> int:
        """In days: one, or whole weeks where daily bars would be too thin."""
        return 1 if self.days <= _MOST_STEPS else 7 * math.ceil(self.days / 7 / _MOST_STEPS)

    @property
    def labels(self) -> list[str]:
        return [self._date(day, "%b" if self.days <= 366 else "%b %y") for day in range(0, self.days, self.step)]

    def split(self, records: Sequence[Record]) -> list[list[Record]]:
        steps: list[list[Record]] = [[] for _ in self.labels]
        for each in records:
            steps[min(int((each.created - self.start) // (DAY * self.step)), len(steps) - 1)].append(each)
        return steps

    def __str__(self) -> str:
        return f"{self._date(0, '%B %Y')} to {self._date(self.days - 1, '%B %Y')}, UTC"

    def _date(self, day: int, form: str) -> str:
        date = datetime.fromtimestamp(self.start + day * DAY, UTC)
        return f"{date.day} {date:{form}}"
