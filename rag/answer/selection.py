"""Chooses the evidence that an answer is written from."""

from collections.abc import Sequence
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
_WIDENED = 3  # the best passages get their neighbours


async def select(findings: Findings, snapshot: Snapshot, settings: AnswerSettings) -> list[Passage]:
    breadth = _BREADTH.get(findings.intent, 1)
    pool = findings.ranked[: round(settings.pool * breadth)]
    leaders = {part[0].id for part in findings.parts if part}
    required = [position for position, passage in enumerate(pool) if passage.id in leaders]
    count = min(MOST_PASSAGES, round(settings.passages * breadth))
    chosen = [pool[row] for row in diverse(await snapshot.vectors(pool), required, count, settings.diversity)]
    if settings.neighbours:
        chosen = await _widened(chosen, snapshot)
    return [replace(passage, text=passage.text[:MOST_CHARACTERS]) for passage in chosen]


async def _widened(chosen: Sequence[Passage], snapshot: Snapshot) -> list[Passage]:
    """Steps and lists run on past a chunk's end."""
    around = [passage.id + step for passage in chosen[:_WIDENED] for step in (1, -1)]
    beside = {passage.id: passage for passage in await snapshot.passages(around)}
    widened, shown = [], set()
    for rank, passage in enumerate(chosen):
        if passage.id in shown:
            continue
        shown.add(passage.id)
        text = passage.text
        for step in (1, -1) if rank < _WIDENED else ():
            other = beside.get(passage.id + step)
            fits = other and len(text) + len(other.text) + 2 <= MOST_CHARACTERS
            if other and fits and other.section == passage.section and other.id not in shown:
                shown.add(other.id)
                text = "\n\n".join([text, other.text][::step])
        widened.append(replace(passage, text=text))
    return widened
