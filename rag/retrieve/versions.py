"""Prefers current documents to old ones, and shows one page once however many versions it has."""

import re
from collections.abc import Sequence

import numpy as np

from rag.editions import OLD, VERSION, is_within, versions_in
from rag.languages.parsed import ParsedText
from rag.retrieve.weights import Scores
from rag.store.snapshot import Snapshot
from rag.types import Passage

_SAME_TEXT = 0.97  # cosines
_SAME_SECTION = 0.85
_PASSED_OVER = 1.5  # the staleness of an older release, where the latest is asked for


async def staleness(question: ParsedText, snapshot: Snapshot) -> Scores:
    """How far each chunk is from the version that the question is about: by default the current one."""
    keywords = snapshot.keywords
    if not keywords.ages.any():
        return keywords.ages
    if (wanted := versions_in(question.text)) and (named := await snapshot.chunks_of_versions(wanted)):
        found = np.maximum(keywords.ages, 0.5)
        rows = np.searchsorted(keywords.chunk_ids, named)
        found[rows] = keywords.ages[rows] / 10  # Of 0.21.1 and 0.21.3, asked about 0.21, the newer.
        return found
    if question.find("latest") and (newest := await snapshot.chunks_of_newest_release()):
        found = np.where(keywords.ages >= OLD, _PASSED_OVER, OLD)
        found[np.searchsorted(keywords.chunk_ids, newest)] = 0
        return found
    return keywords.ages / 10 if question.find("history") else keywords.ages


async def distinct(candidates: Sequence[Passage], question: str, snapshot: Snapshot, language: str) -> list[Passage]:
    """Of chunks that say the same, keeps the version that was asked for, else the newest, in the members' language."""
    wanted, vectors = versions_in(question), await snapshot.vectors(candidates)
    likeness = vectors @ vectors.T
    groups: list[list[int]] = []
    for row, passage in enumerate(candidates):
        twins = (group for group in groups if _repeats(passage, candidates[group[0]], likeness[row, group[0]]))
        if group := next(twins, None):
            group.append(row)
        else:
            groups.append([row])

    def preference(passage: Passage) -> tuple[bool, float, bool, int]:
        version, folders = passage.edition.version, passage.path.split("/")[:-1]
        is_wanted = version and any(is_within(version, each) for each in wanted)
        return not is_wanted, passage.age, language not in folders, len(folders)

    return [min((candidates[row] for row in group), key=preference) for group in groups]


def _repeats(passage: Passage, other: Passage, likeness: float) -> bool:
    ours, theirs = passage.edition, other.edition
    if ours.series and ours.series == theirs.series and ours.version != theirs.version:
        if not ours.is_release_note and _page(passage) == _page(other):
            return True
        same_heading = _undated(passage.title.rpartition(" > ")[2]) == _undated(other.title.rpartition(" > ")[2])
        return likeness >= (_SAME_SECTION if same_heading else _SAME_TEXT)
    return passage.hash == other.hash or (likeness >= _SAME_TEXT and passage.age != other.age)


def _page(passage: Passage) -> tuple[str, str]:
    """Without its own version. Other numbers, such as a chapter's, tell pages apart."""
    version = passage.edition.version
    own = re.compile(rf"(?<![^\W_])(?:v|version[ _-]?)?{re.escape(version)}(?![^\W_]|\.\d)", re.I)
    title = VERSION.sub(lambda found: "" if _is_own(found[0], version) else found[0], passage.title)
    return own.sub("", passage.path, count=1).lower(), title.lower()


def _is_own(number: str, version: str) -> bool:
    return not version[:1].isdecimal() or any(is_within(each, version) for each in versions_in(number))


def _undated(heading: str) -> str:
    return VERSION.sub("", heading.lower())
