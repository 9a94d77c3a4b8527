"""Measures and cuts text in UTF-16 units, as both platforms do: most emoji count twice."""


def length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def head(text: str, limit: int) -> str:
    """The longest start of the text that fits the limit, with no character cut in half."""
    end = min(len(text), limit)
    while (excess := length(text[:end]) - limit) > 0:
        end -= (excess + 1) // 2
    return text[:end]


def shorten(text: str, limit: int) -> str:
    """The text, cut with an ellipsis if it is over the limit."""
    return text if length(text) <= limit else head(text, limit - 1).rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return shorten(" ".join(text.split()), limit)
