"""Finds, with no model, where the documents fork by system, version or plan and the member has not said which."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from rag.context import QueryContext
from rag.editions import versions_in
from rag.languages.parsed import ParsedText
from rag.retrieve.confidence import UNSURE
from rag.text import shorten, words
from rag.text.strings import WORD
from rag.types import Passage

MOST_OPTIONS = 5
_RIVAL = 0.07  # of the best passage's confidence
_INTRODUCED = 0.1  # the same, for two of the sections under it: enough that a reply would quote one
_ECHO = 1  # terms beyond the question's
_NAME_WORDS = 3  # in which the branches' headings may differ
_ALIKE = 0.5  # the share of their terms that branches of no known kind have in common


class Fork(NamedTuple):
    passages: list[Passage]  # without the branches that the member has ruled out
    options: Sequence[str] = ()  # the branches' names, if none is chosen
    is_personal: bool = False  # The message does not say which, so what its writer said before matters.


def settle_fork(ctx: QueryContext, passages: Sequence[Passage], wordings: Sequence[str], before: Sequence[str]) -> Fork:
    """`wordings` are those of the message, and `before` is what the member wrote earlier, the latest first."""
    first, *others = sorted(passages, key=lambda passage: -passage.confidence)
    asked, best = set(ctx.analyzer.terms(wordings[0])), first
    below = [each for each in others if each.title.rpartition(" > ")[0] == first.title]
    if len(below) > 1 and _only_introduces(ctx, first, below[1], asked):
        others.remove(best := below[0])
    rivals = [each for each in others if _are_branches(ctx, best, each)]
    if not rivals:
        return Fork(list(passages))
    names = _distinct_parts(list(dict.fromkeys(each.title for each in (best, *rivals)))[:MOST_OPTIONS])
    terms = {title: set(ctx.analyzer.terms(name)) for title, name in names.items()}
    shared = set.intersection(*terms.values())
    everywhere = set.intersection(*(_systems(ctx, name) for name in names.values()))
    for place, written in enumerate([*wordings, *before]):
        text, is_personal = _affirmed(ctx, written), place >= len(wordings)
        own, systems = set(ctx.analyzer.terms(text)) - shared, _systems(ctx, text) - everywhere
        chosen = {title for title, name in names.items() if own & terms[title] or systems & _systems(ctx, name)}
        if chosen := chosen or {title for title, name in names.items() if _is_kin(ctx, systems, _systems(ctx, name))}:
            return Fork(_only(passages, chosen, names, first), (), is_personal)
        if systems and _systems(ctx, " ".join(names.values())):  # The documents have no branch for it.
            return Fork([replace(each, confidence=min(each.confidence, UNSURE)) for each in passages], (), is_personal)
    # One branch may lead by chance. It is the one meant only if the member used a word that the others lack.
    its_own = set(ctx.analyzer.terms(best.text))
    is_singled_out = (asked & its_own).difference(*(ctx.analyzer.terms(each.plain) for each in rivals))
    is_open = not is_singled_out or any(each.confidence >= _RIVAL * best.confidence for each in rivals)
    return Fork(list(passages), [shorten(name, 80) for name in names.values() if is_open], is_personal=True)


def _only_introduces(ctx: QueryContext, passage: Passage, below: Passage, asked: set[str]) -> bool:
    """Whether a section under it is likely too, or is on the question while the passage merely repeats that."""
    is_echo = len(set(ctx.analyzer.terms(passage.text)) - asked) <= _ECHO
    is_on_it = 2 * len(asked.intersection(ctx.analyzer.terms(below.plain))) >= len(asked)
    return below.confidence >= _INTRODUCED * passage.confidence or (is_echo and is_on_it)


def _affirmed(ctx: QueryContext, text: str) -> str:
    """Without what it denies, as "not on Windows" does."""
    names = ParsedText(text, ctx.locale.language).words_after("negation")
    return WORD.sub(lambda word: "" if word[0].lower() in names else word[0], text)


def _only(
    passages: Sequence[Passage], chosen: Collection[str], branches: Collection[str], best: Passage
) -> list[Passage]:
    """The chosen branches take the best one's place, and the others go."""
    own = max((each for each in passages if each.title in chosen), key=lambda passage: passage.confidence)
    lift = best.confidence / (own.confidence or 1)
    return [
        each.scaled(lift) if each.title in chosen else each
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
    # Pages are numbered for many reasons.
    is_version = first.document_id == second.document_id and _are_versions(differing[0], names)
    listed = (ctx.native or ctx).locale.language.words
    if is_version or any(word in listed("plans") for word in ours & theirs):
        return not any(word in listed("sequence") for word in ours & theirs)
    if not all(name.isalpha() and name in _names(each) for name, each in zip(names, (first, second), strict=True)):
        return False
    one, other = (set(ctx.analyzer.terms(each.text)) for each in (first, second))
    return len(one & other) >= _ALIKE * len(one | other)


def _are_versions(headings: Sequence[str], names: Sequence[str]) -> bool:
    """Whether they differ only in a version, or have different ones after the same word: "Old Town (map 2.1)"."""
    if not all(map(versions_in, headings)) or versions_in(headings[0]) == versions_in(headings[1]):
        return False
    ours, theirs = (set(re.findall(r"(\w+) v?\d", heading.lower())) for heading in headings)
    return bool(ours & theirs) or all(re.fullmatch(r"(?:(?:v?\d+|x) ?)+", name) for name in names)


def _names(passage: Passage) -> set[str]:
    """The words that its sentences write with a capital, as products are."""
    return {name.lower() for name in re.findall(r"(?<=[a-z,] )[A-Z]\w*", passage.text)}


def _systems(ctx: QueryContext, text: str) -> set[str]:
    """The systems that the text names, each by its first name."""
    return {ctx.locale.systems[word] for word in words(text) if word in ctx.locale.systems}


def _is_kin(ctx: QueryContext, ours: set[str], theirs: set[str]) -> bool:
    """Whether one side says Linux, and the other names a distribution of it."""
    return any("linux" in one and other & ctx.locale.distributions for one, other in ((ours, theirs), (theirs, ours)))
