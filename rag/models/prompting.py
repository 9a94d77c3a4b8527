"""Puts documents and messages into a prompt as data."""

import re
from collections.abc import Sequence

from rag.text import shorten
from rag.types import Turn

_OWN_TAG = re.compile(
    r"<(?=\s*+/?\s*+(?:passage|question|message|conversation|user|assistant|facts|attachment|topics|table)\b)", re.I
)


def tagged(tag: str, text: str, **attributes: object) -> str:
    """`text` inside a tag that it cannot close."""
    pairs = "".join(f' {key}="{_attribute(str(value))}"' for key, value in attributes.items() if value)
    return f"<{tag}{pairs}>\n{_OWN_TAG.sub('‹', text)}\n</{tag}>"


def conversation(history: Sequence[Turn], characters: int) -> str:
    """The latest turns that fit, or nothing."""
    turns: list[str] = []
    for age, turn in enumerate(reversed(history)):
        # The last answer is what "make that shorter" is about.
        answer = shorten(turn.answer, min(characters // 2, 300 if age else 1500))
        text = f"{tagged('user', shorten(turn.question, 300))}\n{tagged('assistant', answer)}"
        if (characters := characters - len(text)) < 0:
            break
        turns.insert(0, text)
    return "\n".join(["<conversation>", *turns, "</conversation>"]) if turns else ""


def _attribute(value: str) -> str:
    return " ".join(value.translate(str.maketrans('"<>', "'‹›")).split())
