"""Rewrites CommonMark in Discord's dialect, which reads more characters as formatting."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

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
    # Read as HTML, autolinks and references, `List<T>`, `<host:port>` and "[1]: https://..." would be swallowed.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    parser.enable("strikethrough").disable(["autolink", "reference"])
    try:
        return _blocks(SyntaxTreeNode(parser.parse(markdown)).children, "\n\n")
    except RecursionError:  # hundreds of asterisks in a row nest that deep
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
    _, content, _ = node.to_tokens()
    return _join(_pieces(content.children or []))


def _join(pieces: Iterator[_Piece], *, label: bool = False) -> str:
    runs = []
    for literal, run in groupby(pieces, key=lambda piece: piece.literal):
        text = "".join(piece.text for piece in run)
        if literal:
            # Backslashes are not reliable within a link's label; inline code is.
            text = _FORMATTING_WORD.sub(lambda word: _code(word[0]), text) if label else escape(text)
        runs.append(text)
    return "".join(runs)


def _pieces(tokens: Sequence[Token]) -> Iterator[_Piece]:
    at = 0
    while at < len(tokens):
        token = tokens[at]
        end = _closer(tokens, at)
        inner = tokens[at + 1 : end]
        match token.type.removesuffix("_open"):
            case "link":
                yield from _link(inner, str(token.attrs["href"]))
            case "image":
                yield from _link(token.children or [], str(token.attrs["src"]))
            case "em" | "strong" | "s" as style:
                before = tokens[at - 1].content if at and tokens[at - 1].type == "text" else ""
                literal = _is_part_of_a_name(token.markup, before, "".join(part.content for part in inner))
                mark = _Piece(token.markup if literal else _MARKS[style], literal)
                yield from (mark, *_pieces(inner), mark)
            case "code_inline":
                yield _Piece(_code(token.content), literal=False)
            case "softbreak" | "hardbreak":
                yield _Piece("\n", literal=True)
            case _:
                yield _Piece(token.content, literal=True)
        at = end + 1


def _closer(tokens: Sequence[Token], start: int) -> int:
    end, depth = start, int(tokens[start].nesting)
    while depth:
        end += 1
        depth += tokens[end].nesting
    return end


def _is_part_of_a_name(markup: str, before: str, inner: str) -> bool:
    """CommonMark finds emphasis in `__init__`, `a*b + c*d` and `src/*.py, lib/*.py`, where no writer meant any."""
    if markup == "__":
        return not re.search(r"\s", inner)
    return markup in ("*", "**") and bool(re.search(r"[A-Za-z0-9/]$", before) or inner.endswith("/"))


def _link(inner: Sequence[Token], target: str) -> Iterator[_Piece]:
    words = "".join(token.content for token in inner).strip()
    is_web = target.startswith(("http://", "https://"))
    if is_web and words and "://" not in words and all(token.type != "image" for token in inner):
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
