"""`docent report`: the page, or the voted answers as a question set."""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

from bot.cli.config import load_settings
from bot.core.app import App, open_app
from bot.core.insights.gaps import GapScope
from bot.core.state.turns import Record
from bot.report.page import report_page
from bot.report.trends import Period
from rag import DEFAULT_COLLECTION, DocentError
from rag.evaluate import Case, write_cases

_DAYS = 30
_MOST_DAYS = 3650


async def run(arguments: argparse.Namespace) -> int:
    if (arguments.days or 0) > _MOST_DAYS:
        raise DocentError(f"--days can be {_MOST_DAYS} at most.")
    period = Period.ending(time.time(), arguments.days or _DAYS)
    async with open_app(load_settings(arguments.config)) as app:
        if arguments.questions:
            await _export(app, arguments.questions, period.start if arguments.days else 0)
        else:
            await _write_page(app, arguments.file or Path("report.html"), period)
    return 0


async def _write_page(app: App, path: Path, period: Period) -> None:
    # `docent report voted.jsonl`, with --questions forgotten, must not replace the question set.
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise DocentError(f"{path} already exists and is not an HTML file. Name another file for the report.")
    records = await app.records.since(period.start)
    # Listing gaps needs an index, which a project that was never asked anything may lack.
    was_asked = records or await app.records.since(0)
    gaps = await app.gaps.top(GapScope(collections=frozenset({DEFAULT_COLLECTION}))) if was_asked else []
    path.write_text(report_page(records, gaps, period, app.settings.answer.min_relevance), encoding="utf-8")
    print(f"Wrote {path}. Open it in a browser.")


async def _export(app: App, path: Path, since: float) -> None:
    cases = voted_cases(await app.records.since(since))
    if not cases:
        raise DocentError("No answer in a public channel or group was voted on, so there are no questions to export.")
    write_cases(path, cases)
    print(f"Wrote {len(cases)} voted question{'s' * (len(cases) != 1)} to {path}. Run: docent eval {path}")


def voted_cases(records: Sequence[Record]) -> list[Case]:
    """One case a question, in its standalone form. Its latest answer that the votes decide counts.

    The set is made to be kept and shared, so it holds nothing from private chats or restricted places.
    """
    cases = {}
    for each in records:
        is_public = not (each.is_private or each.is_restricted)
        if is_public and each.up != each.down and (key := " ".join(each.query.casefold().split())):
            cases[key] = (
                Case(question=each.query, relevant=tuple(json.loads(each.sources)), label="up-voted")
                if each.up > each.down
                else Case(question=each.query, label="down-voted")
            )
    return list(cases.values())
