"""Tells from its edges whether a chat message is only part of a question."""

import re
from enum import Enum, auto

from rag.languages.language import Language
from rag.languages.parsed import ParsedText

_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")
_EDGE = 300  # characters


class Ending(Enum):
    CLOSED = auto()  # with a full stop or a question mark
    OPEN = auto()  # with no mark, as most chat does
    LOOSE = auto()  # may well go on: "how do I reset"
    CUT = auto()  # cannot end there: "how do I reset my"


def ending_of(text: str, language: Language) -> Ending:
    text = text.rstrip()[-_EDGE:]
    if text.endswith((",", ":", "，", "：", "、")):
        return Ending.CUT
    if text.endswith((".", "!", "?", "。", "！", "？")):
        return Ending.CLOSED
    sentence = ParsedText(_SENTENCE_END.split(text)[-1], language)
    last = len(sentence.words) - 1
    if last < 1 or not text[-1].isalpha():
        return Ending.OPEN
    if last in sentence.positions("dangling"):
        return Ending.CUT
    if last in sentence.positions("preposition"):  # A question can end so: "what is it for".
        return Ending.LOOSE if sentence.find("question") or last in sentence.positions("particle") else Ending.CUT
    return Ending.LOOSE if sentence.find("question") and last - 1 in sentence.positions("subject") else Ending.OPEN


def opens_question(text: str, language: Language) -> bool:
    """Whether it starts as a question or a follow-up of its own does."""
    start = ParsedText(text[:_EDGE], language)
    return bool(start.opening("question") or start.opening("continuation"))
