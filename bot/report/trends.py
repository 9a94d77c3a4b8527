"""The headline figures, and their course over the period."""

from collections.abc import Sequence

from bot.core.insights.stats import Stats
from bot.core.state.records import Record
from bot.report.charts import Chart, Series
from bot.report.markup import Html, card, note, tag
from bot.report.period import Period
from rag import Outcome

_OUTCOMES = (
    ("answered", "blue", [Outcome.ANSWERED]),
    ("FAQ", "teal", [Outcome.FAQ]),
    ("partial", "amber", [Outcome.PARTIAL]),
    ("asked back", "violet", [Outcome.CLARIFY]),
    ("unanswered", "red", [Outcome.UNKNOWN]),
    ("small talk", "grey", [Outcome.GREETING, Outcome.THANKS]),
)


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
