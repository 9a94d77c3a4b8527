"""What the docs lack."""

import re
from collections.abc import Sequence

from bot.core.insights.gaps import Gap
from bot.report.markup import Html, card, note, table, tag

_LONGEST = 200
_MENTION = re.compile(r"<@!?\d+>|[\w.+-]*@\w[\w.-]*\w")  # Discord's form, @handles and email addresses


def gaps_card(gaps: Sequence[Gap]) -> Html:
    if not gaps:
        return card("Top gaps", note("No open gaps."))
    rows = []
    for gap in gaps:
        others = [tag("small", _shown(each), dir="auto") for each in gap.examples if each != gap.question][:2]
        rows.append((tag("div", _shown(gap.question), *others, dir="auto"), f"{gap.people:,}", f"{gap.times:,}"))
    return card(
        "Top gaps",
        note("Unanswered, partial and down-voted questions that are still open, whenever they were asked."),
        note("Questions from private chats are counted, but never quoted."),
        table(("Question", "People", "Times"), rows),
    )


def _shown(question: str) -> str:
    text = _MENTION.sub("@…", question)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
