"""Tells folders such as 1.1 and 1.2 that are chapters from those that are versions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

_BARE = re.compile(r"\d+(?:\.\d+)+")
_ALIKE = 0.5  # the share of their terms that two versions of a page have in common


@dataclass
class _Page:
    title: str
    terms: set[str] = field(default_factory=set)


def are_chapters(chunks: Iterable[tuple[str, str, str, str]]) -> bool:
    """From the version, path, title and terms of each chunk of one series. Versions repeat their pages."""
    folders: dict[str, dict[str, _Page]] = defaultdict(dict)
    for version, path, title, terms in chunks:
        _, found, inside = f"/{path}".partition(f"/{version}/")
        if not (found and _BARE.fullmatch(version)):  # Beside v2 or latest, 1.4 is a version too.
            return False
        name = title.partition(" > ")[0].replace(version, "")
        folders[version].setdefault(inside, _Page(name)).terms.update(terms.split())
    order = sorted(folders, key=_numbers)
    numbers = [_numbers(version) for version in order]
    is_counted = _is_counted(numbers)
    # A second version begins at 2.0, and a second chapter at 2.1.
    if is_counted and numbers[0][0] != numbers[-1][0] and all(0 not in each for each in numbers):
        return True
    twins, named, pages = 0, 0, 0
    for ours, theirs in pairwise(folders[version] for version in order):
        shared = [(ours[path], theirs[path]) for path in ours.keys() & theirs.keys()]
        named += sum(a.title == b.title for a, b in shared)
        twins += sum(len(a.terms & b.terms) >= _ALIKE * len(a.terms | b.terms) for a, b in shared)
        pages += min(len(ours), len(theirs))
    return not (twins > pages / 2 or (named > pages / 2 and not is_counted))


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _is_counted(numbers: Collection[tuple[int, ...]]) -> bool:
    """Whether each chapter's parts run from 1 with no gap, as the versions that are kept seldom do."""
    return all(each[-1] == 1 or (each[-1] > 1 and (*each[:-1], each[-1] - 1) in numbers) for each in numbers)
