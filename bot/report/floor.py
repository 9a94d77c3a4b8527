"""Suggests `answer.min_relevance` from the votes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.core.state.turns import Record
from bot.report.markup import Html, card, note, table, tag
from rag import Outcome

FEWEST_EACH_WAY = 10
_TITLE = "Score floor"


@dataclass(frozen=True)
class Scores:
    """The reranker's scores of the answers that a floor applies to, by how they were voted."""

    down: list[float]
    up: list[float]
    undecided: list[float]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Scores":
        scores = cls([], [], [])
        for each in records:
            if each.relevance is not None and each.outcome in (Outcome.ANSWERED, Outcome.PARTIAL):
                group = scores.down if each.down > each.up else scores.up if each.up > each.down else scores.undecided
                group.append(each.relevance)
        return scores

    def best_floor(self) -> float | None:
        """The lowest floor, in tenths, at which down-voted answers withheld most outnumber up-voted ones."""
        votes = sorted([(score, 1) for score in self.down] + [(score, -1) for score in self.up])
        best, best_lead, lead, withheld = None, 0, 0, 0
        for tenths, group in groupby(votes, lambda vote: math.floor(vote[0] * 10) + 1):
            signs = [sign for _, sign in group]
            lead, withheld = lead + sum(signs), withheld + len(signs)
            # Tossed coins seldom lead by two standard deviations. A floor above every answer is no floor.
            if lead > best_lead and lead >= 2 * math.sqrt(withheld) and withheld < len(votes):
                best, best_lead = tenths / 10, lead
        return best


def floor_card(records: Sequence[Record], current: float | None) -> Html:
    scores = Scores.of(records)
    now = note("No floor is set now." if current is None else f"The floor is {current:g} now.")
    if min(len(scores.up), len(scores.down)) < FEWEST_EACH_WAY:
        reason = (
            f"Too few votes to suggest a floor. It takes {FEWEST_EACH_WAY} up-voted and {FEWEST_EACH_WAY} down-voted "
            f"answers with a confidence; there are {len(scores.up)} and {len(scores.down)}."
        )
        return card(_TITLE, note(reason), now)
    if (floor := scores.best_floor()) is None:
        return card(_TITLE, note("No floor would withhold clearly more down-voted answers than up-voted ones."), now)
    rows = []
    for name, group in (("Down-voted", scores.down), ("Up-voted", scores.up), ("No votes, or a tie", scores.undecided)):
        withheld = sum(score < floor for score in group)
        rows.append((name, f"{withheld:,} of {len(group):,}", f"{withheld / (len(group) or 1):.0%}"))
    return card(
        _TITLE,
        note("Below the floor the bot says that the docs have no answer. The votes suggest:"),
        tag("pre", f"[answer]\nmin_relevance = {floor}"),
        table(("Answers", "Would be withheld", "Share"), rows),
        now,
    )
