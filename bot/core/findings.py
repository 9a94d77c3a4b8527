"""What a check of the set-up found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, remedy: str) -> Finding:
    """The bot works, but less well than it could."""
    return Finding("warning", text, remedy)


def fault(text: str, remedy: str = "") -> Finding:
    """The remedy may be left out where the text is an error that gives its own."""
    return Finding("fault", text, remedy)
