"""Markdown to plain text and entities. Telegram's own parse modes reject or mangle ordinary technical prose."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from markdown_it.tree import SyntaxTreeNode
from telegram import MessageEntity

from bot.markup.parsing import is_accidental, parse, plain_text, target_of
from bot.telegram.formatted import Formatted, clip, overlaps, span

_STYLES = {"strong": MessageEntity.BOLD, "em": MessageEntity.ITALIC, "s": MessageEntity.STRIKETHROUGH}
_CODE = (MessageEntity.CODE, MessageEntity.PRE)
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
_BRACKETED_URL = re.compile(r"<(https?://[^\s<>]+)>", re.IGNORECASE)
# Telegram refuses a whole message over one link to a host such as localhost.
_LINKABLE_URL = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)", re.IGNORECASE)
# The first branch steps over bare URLs such as https://medium.com/@name.
_MENTION = re.compile(r"https?://[a-z0-9.-]+\.[a-z]{2,}/[\w./@%-]*|(?P<name>(?<!\w)@\w{2,})", re.ASCII)
_WORD_JOINER = "\u2060"


def render(markdown: str) -> Formatted:
    markdown = markdown.encode(errors="replace").decode()  # JSON from a model can hold half a surrogate pair
    writer = _Writer()
    try:
        writer.blocks(parse(markdown))
    except RecursionError:
        return Formatted(markdown, tuple(_mentions_as_code(markdown, ())))
    entities = _keep_styles_off_code([*writer.entities, *_mentions_as_code(writer.text, writer.entities)])
    return Formatted(writer.text, tuple(sorted(entities, key=lambda entity: (entity.offset, -entity.length))))


class _Writer:
    def __init__(self) -> None:
        self.text = ""
        self.entities: list[MessageEntity] = []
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
                with self._entity(MessageEntity.BOLD):
                    self._children(node)
            case "fence" | "code_block":
                with self._entity(MessageEntity.PRE, language=next(iter(node.info.split()), None)):
                    self.text += node.content.rstrip()
            case "blockquote":
                with self._entity(MessageEntity.BLOCKQUOTE):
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
                self.text += _BRACKETED_URL.sub(r"\1", node.content)
            case "code_inline":
                with self._entity(MessageEntity.CODE):
                    self.text += node.content
            case "softbreak" | "hardbreak":
                self.text += "\n" + self._indent
            case "link" | "image":
                self._link(node)
            case "strong" | "em" | "s" if is_accidental(node):
                self.text += node.markup
                self._children(node)
                self.text += node.markup
            case "strong" | "em" | "s":
                with self._entity(_STYLES[node.type]):
                    self._children(node)
            case _:
                self._children(node)

    def _link(self, node: SyntaxTreeNode) -> None:
        url = target_of(node)
        if not node.children:
            self.text += url
        elif _LINKABLE_URL.match(url):
            with self._entity(MessageEntity.TEXT_LINK, url=url):
                self._children(node)
        else:
            self._children(node)
            if _WEB_URL.match(url) and url != plain_text(node):
                self.text += f" ({url})"

    @contextmanager
    def _entity(self, kind: str, url: str | None = None, language: str | None = None) -> Iterator[None]:
        if kind in self._open:  # entities cannot nest in their own kind
            yield
            return
        start = len(self.text)
        self._open.add(kind)
        yield
        self._open.remove(kind)
        if self.text[start:].strip():
            self.entities.append(MessageEntity(kind, start, len(self.text) - start, url, language=language))


def _mentions_as_code(text: str, entities: Sequence[MessageEntity]) -> Iterator[MessageEntity]:
    """Marks @names as code, the only place where Telegram does not find and ping them by itself."""
    taken = [entity for entity in entities if entity.type in _CODE or entity.url]
    for match in _MENTION.finditer(text):
        if match["name"] and not any(overlaps(entity, *match.span()) for entity in taken):
            yield MessageEntity(MessageEntity.CODE, match.start(), len(match[0]))


def _keep_styles_off_code(entities: Sequence[MessageEntity]) -> Iterator[MessageEntity]:
    """Stops bold and the like before code, which they may not overlap, and resumes them after it."""
    code = sorted(span(entity) for entity in entities if entity.type in _CODE)
    for entity in entities:
        start, end = span(entity)
        for hole_start, hole_end in code if entity.type in _STYLES.values() else ():
            if hole_start < end and start < hole_end:
                if start < hole_start:
                    yield clip(entity, start, hole_start)
                start = hole_end
        if start < end:
            yield clip(entity, start, end)
