"""The period that a report covers, its headline figures, and their course."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.core.insights.stats import Stats
from bot.core.state.turns import Record
from bot.report.charts import Chart, Series
from bot.report.markup import Html, card, note, tag
from rag import Outcome

DAY = 86400
_MOST_STEPS = 62
_OUTCOMES = (
    ("answered", "blue", [Outcome.ANSWERED]),
    ("FAQ", "teal", [Outcome.FAQ]),
    ("partial", "amber", [Outcome.PARTIAL]),
    ("asked back", "violet", [Outcome.CLARIFY]),
    ("unanswered", "red", [Outcome.UNKNOWN]),
    ("small talk", "grey", [Outcome.GREETING, Outcome.THANKS]),
)


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, divided into a chart's steps."""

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


def headline(records: Sequence[Record]) -> Html:
    stats = Stats.of(records)
    answered, rate = stats.outcomes[Outcome.ANSWERED] + stats.outcomes[Outcome.FAQ], stats.helpful_rate
    figures = (
        ("Questions", f"{stats.questions:,}", f"{stats.cached:,} from the cache"),
        ("Answered", f"{answered / stats.questions:.0%}", f"{stats.outcomes[Outcome.UNKNOWN]:,} unanswered"),
        ("Helpful", "–" if rate is None else f"{rate:.0%}", f"{stats.up:,} up, {stats.down:,} down"),
        ("Median time", _time(stats.median_ms), f"95% within {_time(stats.slow_ms)}"),
        ("Spend", f"${stats.cost:,.2f}", f"{stats.calls:,} model calls"),
    )
    tiles = (tag("div", tag("dt", name), tag("dd", value, tag("small", detail))) for name, value, detail in figures)
    return tag("dl", *tiles)


def trend_cards(records: Sequence[Record], period: Period) -> list[Html]:
    steps, labels = [Stats.of(step) for step in period.split(records)], period.labels
    per = "a day" if period.step == 1 else f"per {period.step} days"
    outcomes = [
        Series(name, colour, [sum(step.outcomes[each] for each in members) for step in steps])
        for name, colour, members in _OUTCOMES
    ]
    times = [
        Series("median", "blue", [step.median_ms if step.questions else None for step in steps]),
        Series("95th percentile", "amber", [step.slow_ms if step.questions else None for step in steps]),
    ]
    rates = Series("share of votes that were up", "blue", [step.helpful_rate for step in steps])
    costs = Series("model calls", "teal", [step.cost for step in steps])
    volume = Chart(f"Questions {per}", labels, [each for each in outcomes if any(each.values)], "{:,g}".format)
    helpful = Chart("Helpful rate", labels, [rates], "{:.0%}".format)
    latency = Chart("Time to answer", labels, times, _time)
    spend = Chart(f"Spend {per}", labels, [costs], _dollars)
    return [
        card(volume.title, volume.bars()),
        card(helpful.title, helpful.lines() if any(each.up or each.down for each in steps) else note("No votes.")),
        card(latency.title, latency.lines()),
        card(spend.title, spend.bars() if any(costs.values) else note("Nothing was spent on models.")),
    ]


def _time(ms: float) -> str:
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def _dollars(amount: float) -> str:
    return f"${amount:.2g}" if 0 < amount < 0.02 else f"${amount:,.2f}"
