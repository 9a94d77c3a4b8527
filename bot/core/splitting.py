"""Cuts Markdown into messages that each fit a platform's limit and stand on their own."""

import re
from collections.abc import Iterator

_FENCED = re.compile(
    r"^(?P<opener>(?P<indent>[ \t]*)(?P<marker>(?P<tick>`)`{2,}+(?!.*`)|~{3,}(?!~)).*)\n"
    r"(?P<code>(?s:.*?))"
    r"(?:(?P<closer>^[ \t]*(?P=marker)(?(tick)`*|~*)[ \t\r]*$)|\Z)",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)
_LINK = re.compile(r"!?\[(?:[^\[\]]|\[[^\[\]]*\])*\]\((?:[^()]|\([^()]*\))*\)|<?https?://[^\s>]+>?")
_STYLED = re.compile(r"\\.|(?<!`)(`++)[^`].*?\1|(\*{1,3}|~~)[^\s*].*?\2")
_BREAKS = (re.compile(r"\n"), re.compile(r"(?<=[.!?]) |(?<=[。！？])"), re.compile(r" "), re.compile(r""))


def split_markdown(text: str, limit: int) -> list[str]:
    """Parts of at most `limit` UTF-16 units, the strictest way that a platform counts.

    Paragraphs and code blocks stay whole where they fit. A longer code block is closed and reopened, with its
    language tag, in every part. A link is cut only if it is longer than a whole part. Only white space at a cut
    is dropped.
    """
    if limit < 2:
        raise ValueError("a part must have room for any one character")
    parts: list[str] = []
    for gap, pieces in _blocks(text, limit):
        if parts and _size(joined := parts[-1] + gap + pieces[0]) <= limit:
            parts[-1:] = [joined, *pieces[1:]]
        else:
            parts += pieces
    return parts


def _blocks(text: str, limit: int) -> Iterator[tuple[str, list[str]]]:
    """Each paragraph or code block, in pieces that fit, with the white space that comes before it."""
    done = 0
    for fence in (*_FENCED.finditer(text), None):
        for paragraph in _PARAGRAPH.finditer(text, done, fence.start() if fence else len(text)):
            yield text[done : paragraph.start()], _split_prose(paragraph[0], limit)
            done = paragraph.end()
        if fence:
            yield text[done : fence.start()], _split_code(fence, limit)
            done = fence.end()


def _split_code(fence: re.Match[str], limit: int) -> list[str]:
    if fence["closer"] and _size(fence[0]) <= limit:
        return [fence[0]]
    head, tail = f"{fence['opener']}\n", f"\n{fence['indent']}{fence['marker']}"
    room = limit - _size(head + tail)
    if room < 2:
        return _split_prose(fence[0], limit)
    code, pieces = fence["code"].removesuffix("\n"), []
    while (end := _fitting(code, room)) < len(code):
        line_end = code.rfind("\n", 1, end + 1)
        pieces.append(code[: line_end if line_end > 0 else end])
        code = code[line_end + 1 if line_end > 0 else end :]
    return [head + piece + tail for piece in (*pieces, code)]


def _split_prose(text: str, limit: int) -> list[str]:
    pieces = []
    while (end := _fitting(text, limit)) < len(text):
        cut = _best_cut(text, end)
        pieces.append(text[:cut].rstrip())
        text = text[cut:].lstrip(" ").removeprefix("\n")
    return [piece for piece in (*pieces, text) if piece.strip()]


def _best_cut(text: str, end: int) -> int:
    """The most natural place to cut, at or before `end`. Styled spans are given up before links are."""
    links = _inside(_LINK, text, end)
    for forbidden in (links | _inside(_STYLED, text, end), links):
        for pattern in _BREAKS:
            cuts = (match.start() for match in pattern.finditer(text, 1, end + 1))
            if cut := max((cut for cut in cuts if cut <= end and cut not in forbidden), default=0):
                return cut
    return end


def _inside(pattern: re.Pattern[str], text: str, end: int) -> set[int]:
    """The positions up to `end` that lie within a match."""
    # A span that runs on far past the window could not be kept whole anyway.
    spans = (match.span() for match in pattern.finditer(text, 0, 4 * end + 2))
    return {position for start, stop in spans for position in range(start + 1, min(stop, end + 1))}


def _size(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _fitting(text: str, limit: int) -> int:
    """How many leading characters fit the limit."""
    end = min(len(text), limit)
    while (excess := _size(text[:end]) - limit) > 0:
        end -= (excess + 1) // 2
    return end
