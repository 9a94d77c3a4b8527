"""Text with formatting, and how it is cut to fit Telegram's messages."""

from dataclasses import dataclass, replace

from telegram import MessageEntity, User

MAX_UNITS = 4096
# Telegram ignores entities past 100, and adds its own for bare URLs and hashtags.
MAX_SPANS = 90


@dataclass(frozen=True)
class Span:
    """Formatting over `text[start:end]`."""

    type: str
    start: int
    end: int
    url: str | None = None
    language: str | None = None
    user: User | None = None


@dataclass(frozen=True)
class Formatted:
    text: str
    spans: tuple[Span, ...] = ()  # in order of start

    def slice(self, start: int, end: int) -> "Formatted":
        spans = tuple(
            replace(span, start=max(span.start, start) - start, end=min(span.end, end) - start)
            for span in self.spans
            if span.start < end and span.end > start
        )
        return Formatted(self.text[start:end], spans)

    def without_links(self) -> "Formatted":
        return Formatted(self.text, tuple(span for span in self.spans if not span.url))

    def entities(self) -> list[MessageEntity]:
        return [
            MessageEntity(
                span.type,
                offset=_units(self.text[: span.start]),
                length=_units(self.text[span.start : span.end]),
                url=span.url,
                language=span.language,
                user=span.user,
            )
            for span in self.spans
        ]


def split(whole: Formatted) -> list[Formatted]:
    """Cut into messages. Formatting that crosses a cut goes on in the next message."""
    parts = []
    while whole.text:
        end, resume = _cut(whole)
        parts.append(whole.slice(0, end))
        whole = whole.slice(resume, len(whole.text))
    return [part for part in parts if part.text.strip()]


def shorten(text: str, limit: int) -> str:
    return text if _units(text) <= limit else _head(text, limit - 1).rstrip() + "…"


def _cut(whole: Formatted) -> tuple[int, int]:
    """Where the first message ends, and where the next begins."""
    end = len(_head(whole.text, MAX_UNITS))
    if len(whole.spans) > MAX_SPANS:
        end = min(end, max(whole.spans[MAX_SPANS].start, 1))
    if end == len(whole.text):
        return end, end
    for span in whole.spans:
        if span.type == MessageEntity.PRE and 0 < span.start < end < span.end <= span.start + MAX_UNITS:
            return len(whole.text[: span.start].rstrip()), span.start  # a block that fits is kept whole
    for separator in ("\n\n", "\n", " "):
        found = whole.text.rfind(separator, end // 2, end + len(separator))
        if found > 0:
            return found, found + len(separator)
    return end, end


def _units(text: str) -> int:
    """Telegram measures in UTF-16, where most emoji count twice."""
    return len(text.encode("utf-16-le")) // 2


def _head(text: str, units: int) -> str:
    return text[:units].encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore")
