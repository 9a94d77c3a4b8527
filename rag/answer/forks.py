"""Finds, with no model, where the documents fork by system, version or plan and the member has not said which."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from rag.context import QueryContext
from rag.editions import versions_in
from rag.retrieve.confidence import UNSURE
from rag.text import shorten, words
from rag.types import Passage

MOST_OPTIONS = 5
_RIVAL = 0.07  # of the best passage's confidence
_NAME_WORDS = 3  # in which the branches' headings may differ
_ALIKE = 0.5  # the share of their terms that branches of no known kind have in common


def settle_fork(ctx: QueryContext, passages: Sequence[Passage], said: Sequence[str]) -> tuple[list[Passage], list[str]]:
    """The passages without the branches that the member has ruled out, and the branches' names if none is chosen.

    `said` is what the member wrote, the latest first.
    """
    best, *others = sorted(passages, key=lambda passage: -passage.confidence)
    rivals = [each for each in others[: 4 * MOST_OPTIONS] if _are_branches(ctx, best, each)]
    if not rivals:
        return list(passages), []
    names = _distinct_parts(list(dict.fromkeys(each.title for each in (best, *rivals)))[:MOST_OPTIONS])
    terms = {title: set(ctx.analyzer.terms(name)) for title, name in names.items()}
    shared = set.intersection(*terms.values())
    everywhere = set.intersection(*(_systems(ctx, name) for name in names.values()))
    for text in said:
        own, systems = set(ctx.analyzer.terms(text)) - shared, _systems(ctx, text) - everywhere
        if chosen := {title for title, name in names.items() if own & terms[title] or systems & _systems(ctx, name)}:
            return _only(passages, chosen, names, best), []
        if systems and _systems(ctx, " ".join(names.values())):  # The documents have no branch for it.
            return [replace(each, confidence=min(each.confidence, UNSURE)) for each in passages], []
    is_open = any(each.confidence >= _RIVAL * best.confidence for each in rivals)
    return list(passages), [shorten(name, 80) for name in names.values() if is_open]


def _only(
    passages: Sequence[Passage], chosen: Collection[str], branches: Collection[str], best: Passage
) -> list[Passage]:
    """The chosen branches take the best one's place, and the others go."""
    own = max((each for each in passages if each.title in chosen), key=lambda passage: passage.confidence)
    lift = best.confidence / (own.confidence or 1)
    return [
        replace(
            each, confidence=each.confidence * lift, pieces=tuple(replace(p, share=p.share * lift) for p in each.pieces)
        )
        if each.title in chosen
        else each
        for each in passages
        if each.title in chosen or each.title not in branches
    ]


def _distinct_parts(titles: Sequence[str]) -> dict[str, str]:
    """Each title without the headings that all share."""
    paths = {title: title.split(" > ") for title in titles}
    shared = set.intersection(*map(set, paths.values()))
    return {title: " > ".join(name for name in path if name not in shared) or path[-1] for title, path in paths.items()}


def _are_branches(ctx: QueryContext, first: Passage, second: Passage) -> bool:
    """Whether the two have the same headings but for the name of a system, version or plan."""
    if first.is_post or second.is_post:  # Their dates would pass for versions.
        return False
    paths = [each.title.split(" > ") for each in (first, second)]
    if len(paths[0]) != len(paths[1]) or first.age != second.age or first.edition.is_release_note:
        return False
    differing = [pair for pair in zip(*paths, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    ours, theirs = (set(words(heading)) for heading in differing[0])
    names = [" ".join(ours - theirs), " ".join(theirs - ours)]
    systems = [_systems(ctx, heading) for heading in differing[0]]
    if all(systems) and systems[0] != systems[1]:
        return True
    if not all(0 < len(name.split()) <= _NAME_WORDS for name in names):
        return False
    is_version = all(map(versions_in, differing[0])) and all(
        re.fullmatch(r"(?:(?:v?\d+|x) ?)+", name) for name in names
    )
    is_version = is_version and first.document_id == second.document_id  # Pages are numbered for many reasons.
    listed = (ctx.native or ctx).locale.language.words
    if is_version or any(word in listed("plans") for word in ours & theirs):
        return not any(word in listed("sequence") for word in ours & theirs)
    if not all(name.isalpha() and name in _names(each) for name, each in zip(names, (first, second), strict=True)):
        return False
    one, other = (set(ctx.analyzer.terms(each.text)) for each in (first, second))
    return len(one & other) >= _ALIKE * len(one | other)


def _names(passage: Passage) -> set[str]:
    """The words that its sentences write with a capital, as products are."""
    return {name.lower() for name in re.findall(r"(?<=[a-z,] )[A-Z]\w*", passage.text)}


def _systems(ctx: QueryContext, text: str) -> set[int]:
    """The systems that the text names. Each entry of the list is one, under all its names."""
    said = set(words(text))
    return {at for at, names in enumerate(ctx.locale.systems) if said & names}
