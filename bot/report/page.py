"""Puts the report's cards on one page that needs nothing else."""

from collections.abc import Sequence
from importlib.resources import files

from bot.core.insights.gaps import Gap
from bot.core.state.records import Record
from bot.report.floor import floor_card
from bot.report.gaps import gaps_card
from bot.report.markup import Html, card, note, tag
from bot.report.pages import page_cards
from bot.report.period import Period
from bot.report.trends import headline, trend_cards
from bot.report.trial import trial_card

_HEAD = Html(
    '<meta charset="utf-8"><meta name="generator" content="Docent report">'  # By this it is never indexed.
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)


def report_page(records: Sequence[Record], gaps: Sequence[Gap], period: Period, floor: float | None) -> str:
    if records:
        parts = [
            headline(records),
            _cards(*trend_cards(records, period)),
            _cards(gaps_card(gaps), tag("div", *page_cards(records), class_="stack")),
            _cards(trial_card(records), floor_card(records, floor)),
        ]
    else:
        advice = note("Questions asked on Discord and Telegram appear here. To look further back, use --days.")
        parts = [_cards(card("No questions in this period", advice), gaps_card(gaps))]
    style = Html(files("bot.report").joinpath("style.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", "Docent report"), tag("style", style))
    body = tag("body", tag("header", tag("h1", "Docent report"), note(str(period))), tag("main", *parts))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _cards(*cards: Html) -> Html:
    return tag("div", *cards, class_="cards")
