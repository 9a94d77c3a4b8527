"""Markdown to plain text and entities. Telegram's own parse modes reject or mangle ordinary technical prose."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from telegram import MessageEntity

from bot.telegram.formatted import Formatted, Span

_STYLES = {"strong": MessageEntity.BOLD, "em": MessageEntity.ITALIC, "s": MessageEntity.STRIKETHROUGH}
_CODE = (MessageEntity.CODE, MessageEntity.PRE)
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
# Telegram refuses a whole message over one link to a host such as localhost.
_LINKABLE_URL = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)", re.IGNORECASE)
# The first branch steps over bare URLs such as https://medium.com/@name.
_MENTION = re.compile(r"https?://[a-z0-9.-]+\.[a-z]{2,}/[\w./@%-]*|(?P<name>(?<!\w)@\w{2,})", re.ASCII)
_WORD_JOINER = "\u2060"


def render(markdown: str) -> Formatted:
    # With HTML on, `List<T>` would vanish; with references on, so would a line such as `[1]: Install`.
    parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("reference")
    writer = _Writer()
    # JSON from a model can hold half a surrogate pair, which cannot be sent.
    writer.blocks(SyntaxTreeNode(parser.parse(markdown.encode(errors="replace").decode())).children)
    spans = _keep_styles_off_code([*writer.spans, *_mentions_as_code(writer.text, writer.spans)])
    return Formatted(writer.text, tuple(sorted(spans, key=lambda span: (span.start, -span.end))))


class _Writer:
    def __init__(self) -> None:
        self.text = ""
        self.spans: list[Span] = []
        self._open: set[str] = set()
        self._indent = ""

    def blocks(self, nodes: Sequence[SyntaxTreeNode], gap: str = "\n\n") -> None:
        for index, node in enumerate(nodes):
            if index:
                self.text += gap + ("" if node.type in ("fence", "code_block") else self._indent)
            self._block(node)

    def _block(self, node: SyntaxTreeNode) -> None:
        match node.type:
            case "heading":
                with self._span(MessageEntity.BOLD):
                    self._children(node)
            case "fence" | "code_block":
                with self._span(MessageEntity.PRE, language=next(iter(node.info.split()), None)):
                    self.text += node.content.rstrip()
            case "blockquote":
                with self._span(MessageEntity.BLOCKQUOTE):
                    self.blocks(node.children)
            case "bullet_list" | "ordered_list":
                self.blocks(node.children, "\n")
            case "list_item":
                self._item(node)
            case "hr":
                self.text += "———"
            case _:
                self._children(node)

    def _item(self, node: SyntaxTreeNode) -> None:
        siblings = node.parent
        if siblings and siblings.type == "ordered_list":
            self.text += f"{int(siblings.attrs.get('start', 1)) + siblings.children.index(node)}. "
        else:
            self.text += "• "
        outer = self._indent
        self._indent += "   "
        self.blocks(node.children, "\n")
        self._indent = outer

    def _children(self, node: SyntaxTreeNode) -> None:
        for child in node.children:
            self._inline(child)

    def _inline(self, node: SyntaxTreeNode) -> None:
        in_link = MessageEntity.TEXT_LINK in self._open
        match node.type:
            case "text" | "code_inline" if in_link:
                # A link cannot hold code, so here an invisible character is what stops a ping.
                self.text += re.sub(r"(?<!\w)@", "@" + _WORD_JOINER, node.content)
            case "text":
                self.text += node.content
            case "code_inline":
                with self._span(MessageEntity.CODE):
                    self.text += node.content
            case "softbreak" | "hardbreak":
                self.text += "\n" + self._indent
            case "link" | "image":
                self._link(node)
            case "strong" | "em" | "s" if _is_accidental(node):
                self.text += node.markup
                self._children(node)
                self.text += node.markup
            case "strong" | "em" | "s":
                with self._span(_STYLES[node.type]):
                    self._children(node)
            case _:
                self._children(node)

    def _link(self, node: SyntaxTreeNode) -> None:
        url = str(node.attrs.get("href") or node.attrs.get("src") or "")
        if node.markup == "autolink":
            # `<host:port>` and `<user@example.org>` parse as links too.
            self.text += _plain(node) if _WEB_URL.match(url) else f"<{_plain(node)}>"
        elif not node.children:
            self.text += url
        elif _LINKABLE_URL.match(url):
            with self._span(MessageEntity.TEXT_LINK, url=url):
                self._children(node)
        else:
            self._children(node)
            if _WEB_URL.match(url) and url != _plain(node):
                self.text += f" ({url})"

    @contextmanager
    def _span(self, kind: str, url: str | None = None, language: str | None = None) -> Iterator[None]:
        if kind in self._open:  # entities cannot nest in their own kind
            yield
            return
        start = len(self.text)
        self._open.add(kind)
        yield
        self._open.remove(kind)
        if self.text[start:].strip():
            self.spans.append(Span(kind, start, len(self.text), url, language))


def _is_accidental(emphasis: SyntaxTreeNode) -> bool:
    """Whether CommonMark saw emphasis in what is really code: `__init__`, `a*b + c*d`, `src/*.py, lib/*.py`."""
    inside = _plain(emphasis)
    if emphasis.markup == "__":
        return inside.isidentifier()
    before = _text_of(emphasis.previous_sibling)[-1:]
    after = _text_of(emphasis.next_sibling)[:1]
    if emphasis.markup == "*":
        return bool(re.match(r"[\w/.)\]]", before, re.ASCII) or re.match(r"\w", after, re.ASCII))
    return bool(re.match(r"\w", before, re.ASCII)) or before == inside[:1] == "/"


def _text_of(node: SyntaxTreeNode | None) -> str:
    return node.content if node and node.type == "text" else ""


def _plain(node: SyntaxTreeNode) -> str:
    return "".join(_text_of(part) for part in node.walk())


def _mentions_as_code(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """Telegram finds @names in the text by itself and pings them, except in code."""
    taken = [span for span in spans if span.type in _CODE or span.url]
    for match in _MENTION.finditer(text):
        if match["name"] and not any(span.start < match.end() and match.start() < span.end for span in taken):
            yield Span(MessageEntity.CODE, *match.span())


def _keep_styles_off_code(spans: Sequence[Span]) -> Iterator[Span]:
    """Bold and the like may not overlap code, so they stop before it and resume after."""
    code = sorted((span for span in spans if span.type in _CODE), key=lambda span: span.start)
    for span in spans:
        start = span.start
        if span.type in _STYLES.values():
            for hole in code:
                if hole.start < span.end and start < hole.end:
                    if start < hole.start:
                        yield replace(span, start=start, end=hole.start)
                    start = hole.end
        if start < span.end:
            yield replace(span, start=start)
