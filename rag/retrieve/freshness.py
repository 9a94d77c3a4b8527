"""Prefers current documents to old ones, and shows one page once however many versions it has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rag.editions import VERSION, is_within, versions_in
from rag.retrieve.search import Scores
from rag.store.index import Snapshot
from rag.types import Passage
from rag.understand.message import Message

_SAME_TEXT = 0.97  # cosines
_SAME_SECTION = 0.85


async def staleness(question: Message, snapshot: Snapshot) -> Scores | None:
    """How far each chunk is from the version that the question is about: by default the current one."""
    keywords = snapshot.keywords
    if not keywords.ages.any():
        return None
    if (wanted := versions_in(question.text)) and (named := await snapshot.chunks_of_versions(wanted)):
        found = np.maximum(keywords.ages, 0.5)
        rows = np.searchsorted(keywords.chunk_ids, named)
        found[rows] = keywords.ages[rows] / 10  # Of 0.21.1 and 0.21.3, asked about 0.21, the newer.
        return found
    return keywords.ages / 10 if question.find("history") else keywords.ages


async def collapse(candidates: Sequence[Passage], question: str, snapshot: Snapshot) -> list[Passage]:
    """Of chunks that say the same, keeps the version that was asked for, else the newest, at the best one's rank."""
    if not candidates:
        return []
    wanted, vectors = versions_in(question), await snapshot.vectors(candidates)
    likeness = vectors @ vectors.T
    groups: list[list[int]] = []
    for row, passage in enumerate(candidates):
        twins = (group for group in groups if _repeats(passage, candidates[group[0]], likeness[row, group[0]]))
        if group := next(twins, None):
            group.append(row)
        else:
            groups.append([row])

    def preference(passage: Passage) -> tuple[bool, float]:
        version = passage.edition.version
        return not (version and any(is_within(version, each) for each in wanted)), passage.age

    return [
        replace(min((candidates[row] for row in group), key=preference), score=candidates[group[0]].score)
        for group in groups
    ]


def _repeats(passage: Passage, other: Passage, likeness: float) -> bool:
    ours, theirs = passage.edition, other.edition
    if ours.series and ours.series == theirs.series and ours.version != theirs.version:
        if not ours.is_release_note and _undated(passage.path, passage.title) == _undated(other.path, other.title):
            return True
        same_heading = _undated(passage.title.rpartition(" > ")[2]) == _undated(other.title.rpartition(" > ")[2])
        return likeness >= (_SAME_SECTION if same_heading else _SAME_TEXT)
    return passage.hash == other.hash or (likeness >= _SAME_TEXT and passage.age != other.age)


def _undated(*names: str) -> str:
    parts = "/".join(names).lower().split("/")
    return VERSION.sub("", "/".join("" if part in ("latest", "stable", "current") else part for part in parts))
