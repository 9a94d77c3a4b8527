"""Chooses the evidence that an answer is written from."""

from dataclasses import replace

from rag.retrieve.diversity import diverse
from rag.retrieve.research import Findings
from rag.settings import AnswerSettings
from rag.store.index import Snapshot
from rag.types import Passage
from rag.understand.planner import Intent

MOST_PASSAGES = 20
MOST_CHARACTERS = 2000
_BREADTH = {Intent.COMPARISON: 1.5, Intent.TEMPORAL: 1.5, Intent.ELABORATION: 1.5, Intent.AGGREGATION: 2.5}


async def select(findings: Findings, snapshot: Snapshot, settings: AnswerSettings) -> list[Passage]:
    breadth = _BREADTH.get(findings.intent, 1)
    pool = findings.ranked[: round(settings.pool * breadth)]
    leaders = {part[0].id for part in findings.parts if part}
    required = [position for position, passage in enumerate(pool) if passage.id in leaders]
    count = min(MOST_PASSAGES, round(settings.passages * breadth))
    chosen = [pool[row] for row in diverse(await snapshot.vectors(pool), required, count, settings.diversity)]
    chosen = [replace(each, tags=tags) for each, tags in zip(chosen, await snapshot.tags(chosen), strict=True)]
    return [part for passage in chosen for part in _within_limit(passage)][:MOST_PASSAGES]


def _within_limit(passage: Passage) -> list[Passage]:
    """A long chunk is shown in parts, not cut short."""
    parts, text = [], passage.text
    while len(text) > MOST_CHARACTERS:
        breaks = (text.rfind(mark, MOST_CHARACTERS // 2, MOST_CHARACTERS) for mark in ("\n\n", "\n", " "))
        end = next((position for position in breaks if position > 0), MOST_CHARACTERS)
        parts.append(text[:end])
        text = text[end:].lstrip("\n")
    return [replace(passage, text=part) for part in (*parts, text)]
