"""What the planning call adds to the rules, from a shadow or a split trial."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from bot.core.state.turns import Record
from bot.report.markup import Html, card, note, table
from rag import Outcome

_CLEAR_GAIN = 1  # in the reranker's logits
_FEWEST_VOTED = 20  # answers in each arm


def trial_card(records: Sequence[Record]) -> Html:
    rules, planner, shadow = (
        [each for each in records if each.trial_arm == arm] for arm in ("rules", "planner", "shadow")
    )
    parts = [*(_split(rules, planner) if rules or planner else ()), *(_shadow(shadow) if shadow else ())]
    none = note('No trial ran. Set planning.trial to "shadow" or "split" to compare the planner with the rules.')
    return card("Rewriter trial", *(parts or [none]))


def _split(rules: Sequence[Record], planner: Sequence[Record]) -> list[Html]:
    names = ("Questions", "Answered in full", "Voted answers", "Voted helpful", "Median time", "Spend per 1,000")
    columns = (_arm(arm) if arm else ["0", *"–" * (len(names) - 1)] for arm in (rules, planner))
    parts = [table(("Split", "Rules", "Planner"), zip(names, *columns, strict=True)), note(_verdict(rules, planner))]
    if gains := [each.plan_gain for each in planner if each.plan_gain is not None]:
        parts.append(note(f"Plans moved the best score by {fmean(gains):+.1f} on average ({len(gains):,} scored)."))
    return parts


def _arm(records: Sequence[Record]) -> list[str]:
    return [
        f"{len(records):,}",
        f"{fmean(each.outcome == Outcome.ANSWERED for each in records):.0%}",
        f"{len(_liked(records)):,}",
        _helpful(records),
        f"{median(each.ms for each in records):,.0f} ms",
        f"${1000 * fmean(each.cost for each in records):.2f}",
    ]


def _verdict(rules: Sequence[Record], planner: Sequence[Record]) -> str:
    arms = _liked(rules), _liked(planner)
    if min(map(len, arms)) < _FEWEST_VOTED:
        return f"Too few votes to compare: each arm needs {_FEWEST_VOTED} voted answers."
    # Agresti and Caffo's interval, which holds up where an arm's votes all agree.
    rates = [(sum(arm) + 1) / (len(arm) + 2) for arm in arms]
    margin = 1.96 * math.sqrt(sum(rate * (1 - rate) / (len(arm) + 2) for rate, arm in zip(rates, arms, strict=True)))
    low, high = rates[1] - rates[0] - margin, rates[1] - rates[0] + margin
    winner = "The planner does better" if low > 0 else "The rules do better" if high < 0 else "No clear difference"
    return f"{winner}: the planner changes the helpful rate by {100 * low:+.0f} to {100 * high:+.0f} points (95%)."


def _shadow(records: Sequence[Record]) -> list[Html]:
    groups: dict[str, list[Record]] = {"Better": [], "About the same": [], "Worse": [], "Rejected, or not scored": []}
    better, same, worse, unscored = groups.values()
    for each in records:
        if (gain := each.plan_gain) is not None:
            (better if gain >= _CLEAR_GAIN else worse if gain <= -_CLEAR_GAIN else same).append(each)
        elif each.plan_confidence is not None:
            unscored.append(each)
    rows = [(name, f"{len(group):,}", _helpful(group)) for name, group in groups.items()]
    return [
        table(("Shadow plan's evidence", "Plans", "Voted helpful"), rows),
        note("Votes are for the rules' answers. A low rate beside “Better” is where the planner could help."),
    ]


def _liked(records: Sequence[Record]) -> list[bool]:
    """One verdict an answer, since several votes on one answer are not independent."""
    return [each.up > each.down for each in records if each.up != each.down]


def _helpful(records: Sequence[Record]) -> str:
    return f"{fmean(liked):.0%}" if (liked := _liked(records)) else "–"
