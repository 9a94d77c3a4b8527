"""Which version of things a chunk describes, and how out of date that is."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

OLD = 0.5  # ages run from 0, current, to 1; from here on a chunk is searched apart, so it crowds out nothing current

_NUMBER = r"\d+(?:\.(?:\d+|x))"
VERSION = re.compile(rf"(?<![\w.])(?:v|version[ _-]?)?({_NUMBER}+)|(?<![^\W_])(?:v|version[ _-]?)(\d+)(?![^\W_])", re.I)
_VERSION_FOLDER = re.compile(rf"(?:v|version[ _-]?)({_NUMBER}*)|({_NUMBER}+)|(latest|stable|current)", re.I)
_MARKED_VERSION = re.compile(rf"(?<![^\W_])(?:v|version[ _-]?)({_NUMBER}*)(?![^\W_])", re.I)
_RELEASE_NOTES = re.compile(
    r"release[ _-]?notes|change[ _-]?log|(?:^|/)(?:releases|changes|whats-?new)(?:[/.]|$)", re.I
)
_RETIRED_FOLDER = re.compile(r"(?:^|/)_?(?:deprecated|legacy|archived?|obsolete|old)/", re.I)
_TAG = r"[(\[]\s*(?:deprecated|legacy|obsolete)\s*[)\]]"
_RETIRED_HEADING = re.compile(rf"{_TAG} *(?:$|>)|(?:^|> ){_TAG}", re.I)  # In mid-heading it is about one word.

_BARE = re.compile(r"\d+(?:\.\d+)+")
_ALIKE = 0.5  # the share of their terms that two versions of a page have in common


@dataclass(frozen=True)
class Edition:
    series: str = ""  # versions in one series replace each other
    version: str = ""
    is_release_note: bool = False
    is_deprecated: bool = False

    def within(self, source: str) -> "Edition":
        """One project's releases do not age another's."""
        return replace(self, series=f"{source}:{self.series}") if self.series else self

    def unless_in(self, chapters: Collection[str]) -> "Edition":
        """With no version, if its series is one of chapters."""
        return replace(self, series="", version="") if self.series in chapters else self


def edition_of(path: str, title: str, deprecated: bool) -> Edition:
    deprecated = deprecated or bool(_RETIRED_FOLDER.search(path) or _RETIRED_HEADING.search(title))
    *folders, name = path.split("/")
    if notes := _RELEASE_NOTES.search(path):
        # One file for each release, or one heading for each.
        if found := VERSION.search(path):
            return Edition("release notes", found[1] or found[2], True, deprecated)
        found = VERSION.search(title)
        return Edition(path[: notes.end()], found[1] or found[2], True, deprecated) if found else Edition("", "", True)
    for depth, folder in enumerate(folders):
        if found := _VERSION_FOLDER.fullmatch(folder):
            return Edition("/".join([*folders[:depth], "*"]), found[found.lastindex or 0], False, deprecated)
    # In a file's name a bare 1.2 may be a chapter.
    if found := _MARKED_VERSION.search(name):
        return Edition(_MARKED_VERSION.sub("*", path), found[1], False, deprecated)
    return Edition(is_deprecated=deprecated)


def ages(editions: Iterable[Edition]) -> dict[Edition, float]:
    editions = set(editions)
    versions: dict[str, set[str]] = defaultdict(set)
    for edition in editions:
        versions[edition.series].add(edition.version)
    newest_first = {series: sorted(found, key=_order, reverse=True) for series, found in versions.items()}

    def age(edition: Edition) -> float:
        known = newest_first[edition.series]
        behind = known.index(edition.version)
        by_version = OLD + (1 - OLD) * behind / len(known) if behind else 0
        return max(by_version, 0.75 * edition.is_deprecated, 0.25 * edition.is_release_note)

    return {edition: age(edition) for edition in editions}


def versions_in(text: str) -> set[str]:
    return {dotted or plain for dotted, plain in VERSION.findall(text)}


def is_within(version: str, wanted: str) -> bool:
    """Whether two versions agree as far as both go: 0.21.3 is within 0.21, and 2.x or 2 covers 2.4."""
    ours, theirs = (each.removesuffix(".x").split(".") for each in (version, wanted))
    return all(a == b for a, b in zip(ours, theirs, strict=False))


def _order(version: str) -> tuple[float, ...]:
    return tuple(int(part) if part.isdecimal() else float("inf") for part in version.split("."))


@dataclass
class _Page:
    title: str
    terms: set[str] = field(default_factory=set)


def are_chapters(chunks: Iterable[tuple[str, str, str, str]]) -> bool:
    """Whether a series' numbers are chapters, from each chunk's version, path, title and terms."""
    folders: dict[str, dict[str, _Page]] = defaultdict(dict)
    for version, path, title, terms in chunks:
        _, found, inside = f"/{path}".partition(f"/{version}/")
        if not (found and _BARE.fullmatch(version)):  # Beside v2 or latest, 1.4 is a version too.
            return False
        name = title.partition(" > ")[0].replace(version, "")
        folders[version].setdefault(inside, _Page(name)).terms.update(terms.split())
    order = sorted(folders, key=_order)
    numbers = [_order(version) for version in order]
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


def _is_counted(numbers: Collection[tuple[float, ...]]) -> bool:
    """Whether each chapter's parts run from 1 with no gap, as the versions that are kept seldom do."""
    return all(each[-1] == 1 or (each[-1] > 1 and (*each[:-1], each[-1] - 1) in numbers) for each in numbers)
