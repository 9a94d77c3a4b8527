"""Cuts a long reply into messages that each fit a platform's limit and stand on their own."""

import re
from collections.abc import Iterable, Iterator

from bot.markup import utf16

_FENCED = re.compile(
    r"^(?P<opener>(?P<indent>[ \t]*)(?P<marker>(?P<tick>`)`{2,}+(?!.*`)|~{3,}(?!~)).*)\n"
    r"(?P<code>(?s:.*?))"
    r"(?:(?P<closer>^[ \t]*(?P=marker)(?(tick)`*|~*)[ \t\r]*$)|\Z)",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)
_LINK = re.compile(r"!?\[(?:[^\[\]]|\[[^\[\]]*\])*\]\((?:[^()]|\([^()]*\))*\)|<?https?://[^\s>]+>?")
_STYLED = re.compile(r"\\.|(?<!`)(`++)[^`].*?\1|(\*{1,3}|~~)[^\s*].*?\2")
# From the most natural to the least: a paragraph, a line, a sentence, a word, anywhere.
_BREAKS = tuple(map(re.compile, (r"\n\n", r"\n", r"(?<=[.!?]) |(?<=[。！？])", r" ", r"")))


def find_cut(text: str, earliest: int, latest: int, *keep_whole: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """Where a message ends most naturally within the bounds, and where the next one begins.

    Each of `keep_whole` lists spans that are not to be cut. Where that cannot be helped, the last list gives way first.
    """
    inside = [{at for start, end in spans for at in range(start + 1, min(end, latest + 1))} for spans in keep_whole]
    for kept in range(len(inside), -1, -1):
        forbidden = set[int]().union(*inside[:kept])
        for pattern in _BREAKS:
            cuts = (match.span() for match in pattern.finditer(text, earliest, latest + 2))
            if allowed := [cut for cut in cuts if cut[0] <= latest and cut[0] not in forbidden]:
                return allowed[-1]
    return latest, latest


def split_markdown(text: str, limit: int) -> list[str]:
    """Cuts Markdown into parts of at most `limit` UTF-16 units.

    Paragraphs and code blocks stay whole where they fit. A longer code block is closed and reopened, with its
    language tag, in every part. A link is cut only if it is longer than a whole part. Only white space at a cut
    is dropped.
    """
    if limit < 2:
        raise ValueError("a part must have room for any one character")
    parts: list[str] = []
    for gap, pieces in _blocks(text, limit):
        if parts and utf16.length(joined := parts[-1] + gap + pieces[0]) <= limit:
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
    if fence["closer"] and utf16.length(fence[0]) <= limit:
        return [fence[0]]
    head, tail = f"{fence['opener']}\n", f"\n{fence['indent']}{fence['marker']}"
    room = limit - utf16.length(head + tail)
    if room < 2:
        return _split_prose(fence[0], limit)
    code, pieces = fence["code"].removesuffix("\n"), []
    while (end := len(utf16.head(code, room))) < len(code):
        line_end = code.rfind("\n", 1, end + 1)
        pieces.append(code[: line_end if line_end > 0 else end])
        code = code[line_end + 1 if line_end > 0 else end :]
    return [head + piece + tail for piece in (*pieces, code)]


def _split_prose(text: str, limit: int) -> list[str]:
    pieces = []
    while (latest := len(utf16.head(text, limit))) < len(text):
        window = text[: 4 * latest + 2]  # A span that runs on far past the limit could not be kept whole anyway.
        links, styled = ([match.span() for match in pattern.finditer(window)] for pattern in (_LINK, _STYLED))
        end, _ = find_cut(text, 1, latest, links, styled)
        pieces.append(text[:end].rstrip())
        text = text[end:].lstrip(" ").removeprefix("\n")
    return [piece for piece in (*pieces, text) if piece.strip()]
