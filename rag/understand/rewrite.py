"""Turns a follow-up into a standalone query by rules, with no model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from rag.languages.language import Language
from rag.languages.parsed import ParsedText
from rag.types import Turn
from rag.understand.clarification import choice, options_offered

_FRAGMENT_ENTITIES = 8
_REPLY_WORDS = 3  # After a clarifying question, a statement this short answers it.
_BARE_WORDS = 2
_LONGEST_QUERY = 400  # characters; a run of follow-ups must not grow without end
_SHOWS = re.compile(r"(?: \w+){0,2}:\s+\S")


class FollowUpKind(StrEnum):
    """How a message hangs on the one before."""

    NONE = "standalone"
    RESOLVED = "resolved"  # the rules filled the gap
    UNSURE = "unsure"  # it leans on the history, in a way that the rules can only guess at


@dataclass(frozen=True)
class Rewrite:
    query: str
    kind: FollowUpKind
    may_clarify: bool = True
    is_whole: bool = False  # it repeats the earlier question with a part changed, so needs no more context
    has_subject: bool = True  # False where the message alone gives a search nothing to go on
    is_bare: bool = False  # a word or two, which may go on with the subject or start another


def rewrite(text: str, history: Sequence[Turn], language: Language) -> Rewrite:
    previous, last = "", None
    for turn in history:
        previous, last = turn.query or _after(last, turn.question, previous, language).query, turn
    return _after(last, text, previous, language)


def _after(last: Turn | None, text: str, previous: str, language: Language) -> Rewrite:
    options = options_offered(last) if last else None
    if options is None:
        return _resolve(text, previous, language)
    message = ParsedText(text, language)
    chosen = choice(message, options, language)
    if chosen or (not message.find("question") and message.size <= _REPLY_WORDS):
        query = f"{previous.rstrip(' ?？')} ({chosen or text.strip()})"
        return Rewrite(
            query,
            FollowUpKind.RESOLVED if chosen else FollowUpKind.UNSURE,
            may_clarify=False,
            is_whole=True,
            has_subject=False,
        )
    resolved = _resolve(text, previous, language)
    return replace(resolved, may_clarify=resolved.kind is FollowUpKind.NONE)


def _resolve(text: str, previous: str, language: Language) -> Rewrite:
    message, before = ParsedText(text, language), ParsedText(previous[:_LONGEST_QUERY], language)
    if not before.content:
        return Rewrite(text, FollowUpKind.NONE)
    rest = ParsedText(_without_continuation(message), language)
    continues = rest.text != text
    if _has_dangling_pronoun(rest):  # Words put in its place would garble the message, so the question goes in front.
        is_plain = before.size <= 4 and rest.size <= 3
        return Rewrite(f"{before.text} {text}", FollowUpKind.RESOLVED if is_plain else FollowUpKind.UNSURE)
    if _may_be_personal(rest):
        return Rewrite(text, FollowUpKind.UNSURE)
    if not rest.content and not rest.entities:
        return Rewrite(f"{before.text} {text}", FollowUpKind.UNSURE, has_subject=False)
    if _is_fragment(rest, continues=continues):
        substituted = _substitute(before, rest, language)
        return replace(substituted, is_whole=substituted.kind is FollowUpKind.RESOLVED)
    is_sentence = not continues and rest.opening("question") and len(rest.words) > 2
    if (
        rest.size <= (2 if continues else 1)
        and not is_sentence
        and not any(entity.kind == "name" for entity in rest.entities)
    ):
        return Rewrite(text, FollowUpKind.UNSURE, is_bare=len(rest.words) <= _BARE_WORDS)
    return Rewrite(text, FollowUpKind.NONE)


def _without_continuation(message: ParsedText) -> str:
    """The text without the "what about" that opens it, or the particle that closes it in Chinese."""
    text = message.text
    for found in message.find("closing"):
        # After a question word the particle only softens the question.
        if found.stop == len(message.words) and not message.find("question"):
            text = text[: message.span(found)[0]].rstrip()
    # The start of a longer phrase continues nothing: Portuguese "é possível" folds to "e possivel".
    opening = message.opening("continuation")
    if opening and opening >= max(message.opening("question"), message.opening("demonstrative")):
        text = text[message.span(range(opening))[1] :].lstrip(" ,\uff0c")
    return text


def _has_dangling_pronoun(message: ParsedText) -> bool:
    """Whether the message leaves open what its first pronoun stands for."""
    impersonal, content = message.positions("impersonal"), message.content
    is_content, is_shouted = set(content), message.text.isupper()
    demonstratives = [
        found
        for found in message.find("demonstrative")
        if found.start - 1 not in is_content or found.stop > content[-1]
    ]
    # "This error: ..." points ahead.
    demonstratives = [found for found in demonstratives if not _SHOWS.match(message.text, message.span(found)[1])]
    pronouns = [
        found
        for found in message.find("pronoun") + demonstratives
        if found.start not in impersonal and (is_shouted or not _is_acronym(message.part(found)))
    ]
    if not pronouns:
        return False
    first = min(pronouns, key=lambda found: found.start)
    earlier = [position for position in content if position < first.start]
    # One word right before it is its verb: "how do I install it?"
    has_antecedent = message.count(earlier) > 1 or (earlier and message.count(range(earlier[0], first.start)) > 2)
    return not has_antecedent


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def _may_be_personal(message: ParsedText) -> bool:
    """ "Is it safe to use?" lacks the object that "is it safe to use webhooks?" has."""
    before_verb = message.positions("preposition") & message.positions("subject")
    return message.size <= 2 and any(
        found[-1] in before_verb and found.stop == len(message.words) - 1 for found in message.find("impersonal")
    )


def _is_fragment(message: ParsedText, *, continues: bool) -> bool:
    """ "and on Windows?", "Q4?": a piece to put into the question before."""
    if message.find("question") or message.size > 4 or len(message.entities) > _FRAGMENT_ENTITIES:
        return False
    if not continues and ParsedText(message.text.partition(", ")[2], message.language).size > 1:
        return False  # "In Docker, volumes vanish" is a sentence.
    named = sum(len(entity.text.split()) for entity in message.entities if entity.kind not in ("name", "quoted"))
    length = message.count(range(len(message.words)))
    return continues or named >= length or bool(message.opening("preposition") and length < 5)


def _same_phrase(before: ParsedText, message: ParsedText) -> range | None:
    """The earlier "on Linux" that "on Windows" takes the place of."""
    used = {message.words[found.start] for found in message.find("preposition")}
    for found in reversed(before.find("preposition")):
        following = [position for position in before.content if position >= found.stop]
        # "How to install" has no phrase yet: nothing came before its "to".
        # Chinese, though, puts the phrase ahead of the verb.
        placed = before.content[0] < found.start or before.unspaced(found.start)
        if before.words[found.start] in used and following and placed:
            end = following[0] + 1
            while end in following and before.unspaced(end) == before.unspaced(following[0]):
                end += 1
            return range(found.start, end)
    return None


def _substitute(before: ParsedText, fragment: ParsedText, language: Language) -> Rewrite:
    piece = fragment.text.strip(" ?!.？。")
    if fragment.opening("preposition") and (phrase := _same_phrase(before, fragment)):
        start, end = before.span(phrase)
        if before.unspaced(phrase.stop):  # Both may close with the same postposition.
            piece = piece.removesuffix(before.words[phrase.stop]).rstrip()
        return Rewrite(before.text[:start] + piece + before.text[end:], FollowUpKind.RESOLVED)
    query, left = before, piece
    for new in fragment.entities:
        if olds := [entity for entity in query.entities if entity.kind == new.kind]:
            # "Install Docker" and "on Windows" name different things. Chinese drops the "on", so it may mean either.
            if new.kind == "name" and (fragment.opening("preposition") or before.has_unspaced):
                continue
            query = ParsedText(query.text[: olds[-1].start] + new.text + query.text[olds[-1].end :], language)
            left = left.replace(new.text, "", 1)
    if not ParsedText(left, language).content:
        return Rewrite(query.text, FollowUpKind.RESOLVED)
    stem = query.text.rstrip(" ?!.？。")
    sure = fragment.opening("preposition")
    return Rewrite(f"{stem} {left.strip()}?", FollowUpKind.RESOLVED if sure else FollowUpKind.UNSURE)
