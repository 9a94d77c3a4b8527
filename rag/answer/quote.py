"""Trims a passage to the part that bears on a question, for answers with no chat model."""

import re

from rag.languages.terms import Analyzer
from rag.text import markdown
from rag.text.strings import sentences


def trimmed(text: str, query: str, analyzer: Analyzer, limit: int) -> str:
    """At most about `limit` characters, cut between blocks or sentences, around the query's words."""
    if len(markdown.plain(text)) <= limit:
        return text
    parts = [
        part
        for block in markdown.parse(text)[0]
        for part in (sentences(block.text) if block.kind == "paragraph" and len(block.text) > limit else [block.text])
    ]
    wanted = set(analyzer.terms(query))
    plain = [markdown.plain(part) for part in parts]
    found = [wanted.intersection(analyzer.terms(part)) for part in plain]

    def window(start: int) -> range:
        end = start + 1
        while end < len(parts) and sum(map(len, plain[start : end + 1])) <= limit:
            end += 1
        return range(start, end)

    best = max(map(window, range(len(parts))), key=lambda span: len(set().union(*(found[at] for at in span))))
    start = text.find(parts[best.start])
    end = text.find(parts[best[-1]], start) + len(parts[best[-1]])
    kept = text[start:end]
    gap = "\n\n…" if re.search(r"(```|~~~|\|)$", kept) else " …"
    return ("…\n\n" if best.start else "") + kept + (gap if best.stop < len(parts) else "")
