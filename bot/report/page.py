"""Puts the report's cards on one page that needs nothing else, with its lists of gaps and cited pages."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from bot.core.insights.gaps import Gap
from bot.core.state.turns import Record
from bot.report.floor import floor_card
from bot.report.markup import Html, card, note, table, tag
from bot.report.trends import Period, headline, trend_cards
from bot.report.trial import trial_card

_HEAD = Html(
    '<meta charset="utf-8"><meta name="generator" content="Docent report">'  # By this it is never indexed.
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_LONGEST_QUESTION = 200
_MENTION = re.compile(r"<@!?\d+>|[\w.+-]*@\w[\w.-]*\w")  # Discord's form, @handles and email addresses
_PAGES_SHOWN = 8


def report_page(records: Sequence[Record], gaps: Sequence[Gap], period: Period, floor: float | None) -> str:
    if records:
        parts = [
            headline(records),
            _cards(*trend_cards(records, period)),
            _cards(_gaps_card(gaps), tag("div", *_page_cards(records), class_="stack")),
            _cards(trial_card(records), floor_card(records, floor)),
        ]
    else:
        advice = note("Questions asked on Discord and Telegram appear here. To look further back, use --days.")
        parts = [_cards(card("No questions in this period", advice), _gaps_card(gaps))]
    style = Html(files("bot.report").joinpath("style.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", "Docent report"), tag("style", style))
    body = tag("body", tag("header", tag("h1", "Docent report"), note(str(period))), tag("main", *parts))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _cards(*cards: Html) -> Html:
    return tag("div", *cards, class_="cards")


def _gaps_card(gaps: Sequence[Gap]) -> Html:
    if not gaps:
        return card("Top gaps", note("No open gaps."))
    rows = []
    for gap in gaps:
        others = [tag("small", _shown(each), dir="auto") for each in gap.examples if each != gap.question][:2]
        rows.append((tag("div", _shown(gap.question), *others, dir="auto"), f"{gap.people:,}", f"{gap.times:,}"))
    return card(
        "Top gaps",
        note("Unanswered, partial and down-voted questions that are still open, whenever they were asked."),
        note("Questions from private chats are counted, but never quoted. Restricted places are left out."),
        table(("Question", "People", "Times"), rows),
    )


def _shown(question: str) -> str:
    text = _MENTION.sub("@…", question)
    return text if len(text) <= _LONGEST_QUESTION else f"{text[:_LONGEST_QUESTION]}…"


def _page_cards(records: Sequence[Record]) -> list[Html]:
    cited, up, down = Counter[str](), Counter[str](), Counter[str]()
    for each in records:
        for path in () if each.is_restricted else json.loads(each.sources):
            cited[path] += 1
            up[path] += each.up
            down[path] += each.down

    def ranked(counts: Counter[str], otherwise: str) -> Html:
        paths = [path for path, count in counts.most_common(_PAGES_SHOWN) if count]
        rows = [(path, f"{cited[path]:,}", f"{up[path]:,}", f"{down[path]:,}") for path in paths]
        return table(("Page", "Cited", "Up", "Down"), rows) if rows else note(otherwise)

    return [
        card("Most cited pages", ranked(cited, "No page was cited.")),
        card("Most down-voted pages", ranked(down, "No answer that cites a page was voted down.")),
    ]
