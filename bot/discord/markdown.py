"""Rewrites CommonMark in Discord's dialect, which reads more characters as formatting."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from bot.markup.parsing import is_accidental, parse, plain_text, target_of

_URL = r"https?://(?:[^\s<>()]|\([^\s<>()]*\))*(?:[^\s<>().,;:!?'\"\]]|\([^\s<>()]*\))"
_SPECIAL = re.compile(
    rf"<(?P<wrapped>https?://[^\s<>]+)>|(?P<url>{_URL})|(?P<emoji><a?:\w+:\d+>)"
    r"|[\\*_`]|~(?=~)|(?<=~)~|\|(?=\|)|(?<=\|)\||(?<=\])\("
)
_BLOCK_MARK = re.compile(r"^(?=#+ |>+ |-#? )", re.MULTILINE)
_FORMATTING_WORD = re.compile(r"(?<!\S)\S*(?:[*\\]|~~|\|\||\b_|_\b)\S*")
_MARKS = {"em": "*", "strong": "**", "s": "~~"}


class _Piece(NamedTuple):
    text: str
    literal: bool  # to be shown as written, rather than read by Discord as formatting


def render(markdown: str) -> str:
    try:
        return _blocks(parse(markdown), "\n\n")
    except RecursionError:
        return escape(markdown)


def escape(text: str) -> str:
    """Plain text, made to show as written. Addresses go in angle brackets, which turns their previews off."""

    def protect(match: re.Match[str]) -> str:
        if url := match["wrapped"] or match["url"]:
            return f"<{url}>"
        return match["emoji"] or f"\\{match[0]}"

    return _BLOCK_MARK.sub(r"\\", _SPECIAL.sub(protect, text))


def _blocks(nodes: Sequence[SyntaxTreeNode], gap: str) -> str:
    return gap.join(filter(None, map(_block, nodes)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            language = re.match(r"[\w+#.-]*", node.info.strip())
            # Discord ends a block at any three backticks, however it was opened.
            code = re.sub(r"``(?=`)", "``\u200b", node.content).removesuffix("\n")
            return f"```{language[0] if language else ''}\n{code}\n```" if code.strip() else ""
        case "heading":
            level, title = int(node.tag[1]), _inline(node)
            return title and (f"{'#' * level} {title}" if level <= 3 else f"**{title.replace('**', '')}**")
        case "bullet_list" | "ordered_list":
            return _blocks(node.children, "\n")
        case "list_item":
            marker = f"{node.info}. " if node.info else "- "
            return _prefixed(_blocks(node.children, "\n"), marker, " " * len(marker))
        case "blockquote":
            return _prefixed(_blocks(node.children, "\n\n"), "> ", "> ")
        case "hr":
            return "———"
        case _:
            return _inline(node)


def _prefixed(text: str, first: str, rest: str) -> str:
    """Code blocks stay at the margin: Discord would show their indent as part of the code."""
    lines, in_code = [first] if text.startswith("```") else [], False
    for line in text.split("\n"):
        is_fence = line.startswith("```")
        lines.append(line if in_code or is_fence else (rest if lines else first) + line)
        in_code ^= is_fence
    return "\n".join(lines)


def _inline(node: SyntaxTreeNode) -> str:
    return _join(_pieces(node.children))


def _join(pieces: Iterator[_Piece], *, label: bool = False) -> str:
    runs = []
    for literal, run in groupby(pieces, key=lambda piece: piece.literal):
        text = "".join(piece.text for piece in run)
        if literal:
            # Backslashes are not reliable within a link's label; inline code is.
            text = _FORMATTING_WORD.sub(lambda word: _code(word[0]), text) if label else escape(text)
        runs.append(text)
    return "".join(runs)


def _pieces(nodes: Sequence[SyntaxTreeNode]) -> Iterator[_Piece]:
    for node in nodes:
        match node.type:
            case "inline":
                yield from _pieces(node.children)
            case "link" | "image":
                yield from _link(node, target_of(node))
            case "em" | "strong" | "s":
                literal = is_accidental(node)
                mark = _Piece(node.markup if literal else _MARKS[node.type], literal)
                yield from (mark, *_pieces(node.children), mark)
            case "code_inline":
                yield _Piece(_code(node.content), literal=False)
            case "softbreak" | "hardbreak":
                yield _Piece("\n", literal=True)
            case _:
                yield _Piece(node.content, literal=True)


def _link(node: SyntaxTreeNode, target: str) -> Iterator[_Piece]:
    inner, words = node.children, plain_text(node).strip()
    is_web = target.startswith(("http://", "https://"))
    if is_web and words and "://" not in words and all(part.type != "image" for part in node.walk(include_self=False)):
        label = _join(_pieces(inner), label=True).replace("\n", " ")
        yield _Piece(f"[{label}](<{target.replace('(', '%28').replace(')', '%29')}>)", literal=False)
    elif words in ("", target):
        yield _Piece(target, literal=True)
    else:
        # Discord makes no link of a relative address, or of a label that is itself an address.
        yield from _pieces(inner)
        if target and not target.startswith("#"):
            yield _Piece(f" ({target})", literal=True)


def _code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    return "`` " + re.sub(r"`(?=`)", "`\u200b", text) + " ``"
