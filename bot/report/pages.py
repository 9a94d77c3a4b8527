"""The pages that answers cite, and how those answers were voted."""

import json
from collections import Counter
from collections.abc import Sequence

from bot.core.state.records import Record
from bot.report.markup import Html, card, note, table

_SHOWN = 8


def page_cards(records: Sequence[Record]) -> list[Html]:
    cited, up, down = Counter[str](), Counter[str](), Counter[str]()
    for each in records:
        for path in json.loads(each.sources):
            cited[path] += 1
            up[path] += each.up
            down[path] += each.down

    def ranked(counts: Counter[str], otherwise: str) -> Html:
        paths = [path for path, count in counts.most_common(_SHOWN) if count]
        rows = [(path, f"{cited[path]:,}", f"{up[path]:,}", f"{down[path]:,}") for path in paths]
        return table(("Page", "Cited", "Up", "Down"), rows) if rows else note(otherwise)

    return [
        card("Most cited pages", ranked(cited, "No page was cited.")),
        card("Most down-voted pages", ranked(down, "No answer that cites a page was voted down.")),
    ]
