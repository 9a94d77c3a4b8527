"""A clarifying question as text, and reading the reply to it. The text is its only record."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from rag.languages.language import Language
from rag.languages.parsed import ParsedText
from rag.types import Outcome, Turn

_OPTION = re.compile(r"^\d\. (.+)$", re.M)
_LONE_QUESTION = re.compile(r"[^\n.!。]{1,200}[?？]")


def clarifying_text(question: str, options: Sequence[str]) -> str:
    return "\n".join([question, "", *(f"{number}. {option}" for number, option in enumerate(options, 1))]).strip()


def options_offered(turn: Turn) -> list[str] | None:
    """The options of the clarifying question that a turn ended in. None if it ended otherwise."""
    if turn.outcome is None:  # History from outside is text alone.
        asked = bool(_LONE_QUESTION.fullmatch(_OPTION.sub("", turn.answer).strip()))
    else:
        asked = turn.outcome == Outcome.CLARIFY
    return _OPTION.findall(turn.answer) if asked else None


def picks_option(text: str, history: Sequence[Turn], language: Language) -> bool:
    """Whether the history ends in a clarifying question, and the text picks one of its options."""
    options = options_offered(history[-1]) if history else None
    return bool(options and choice(ParsedText(text, language), options, language))


def choice(reply: ParsedText, options: Sequence[str], language: Language) -> str | None:
    """The option that the reply picks, by number or by name. A new question that mentions one picks nothing."""
    for number, option in enumerate(options, 1):
        if reply.text.strip(" .)#").casefold() in (option.strip(" .)#").casefold(), str(number)):
            return option
    said = [reply.words[position] for position in reply.content]

    def shared(option: str) -> int:
        named = ParsedText(option, language).words
        return sum(any(fuzz.ratio(word, name) >= 80 for name in named) for word in said)

    counts = [shared(option) for option in options]
    best = max(counts, default=0)
    asks = bool(reply.find("question")) and not reply.opening("continuation")
    if not best or counts.count(best) > 1 or len(said) - best > (0 if asks else 2) or reply.find("negation"):
        return None
    return options[counts.index(best)]
