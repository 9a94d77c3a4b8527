"""Tells a site that is down or locked, but answers 200, from one that its owner changed."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from rag.ingest.sources.web.pages import WebPage
from rag.text import content_hash, words

_NOTICE = re.compile(
    r"maintenance|back (soon|shortly)|right back|unavailable|temporarily|just a moment|access denied"
    r"|\b(log|sign)[ -]?(in|on)\b|authenticat\w+ required",
    re.I,
)
_GATE = re.compile(r"\b(log[_-]?in|sign[_-]?in|sso|o?auth2?|authorize|maintenance|status)\b", re.I)
_LONGEST_NOTICE = 600  # characters
_LANDMARKS = ("nav", "header", "footer", "main", "aside", "article")


@dataclass(frozen=True)
class _Face:
    name: tuple[str, ...]  # its title and first heading
    is_notice: bool = False
    may_be_notice: bool = False  # by its text alone, which a real page can share
    length: int = 0  # of its text
    layout: frozenset[str] = frozenset()  # its landmarks, classes, ids, style sheets and scripts


def is_gate(url: str) -> bool:
    """Whether an address is that of a login or status page."""
    parts = urlsplit(url)
    return bool(_GATE.search(f"{parts.hostname}{parts.path}"))


class OutageCheck:
    """Compares what a site answers now with its pages in the mirror."""

    def __init__(self, old: Iterable[WebPage], folder: Path) -> None:
        self.indexed = {page.url: page for page in old if page.path}
        self._folder = folder
        self._faces: dict[str, _Face] = {}

    def is_replaced(self, url: str, page: WebPage) -> bool:
        """Whether an indexed address now gives another page, and not an edit of its own."""
        old = self.indexed.get(url)
        if old is None or old.hash == page.hash:
            return False
        name = self.name(page)
        return name != self.name(old) or self._names[name] > 1

    def is_notice(self, url: str, page: WebPage) -> bool:
        """Whether a maintenance page or login form has taken an indexed page's place."""
        return (
            self.is_replaced(url, page) and self._face(page).is_notice and not self._face(self.indexed[url]).is_notice
        )

    def is_stripped(self, url: str, page: WebPage) -> bool:
        """Whether an indexed page has become a few lines on something else, which the site's template did not make.

        That is how a notice looks in any language. An owner's edit keeps the layout, or some of the heading.
        """
        if not self.is_replaced(url, page):
            return False
        old, new = self._face(self.indexed[url]), self._face(page)
        if new.length > _LONGEST_NOTICE or self._subject(old) & self._subject(new):
            return False
        if layout := old.layout & self._layout:
            return len(layout & new.layout) < len(layout) / 2
        return new.length < old.length

    def _subject(self, face: _Face) -> set[str]:
        """The words of its name, less those of the site's."""
        return set(words(" ".join(face.name))) - self._site_name

    @cached_property
    def _site_name(self) -> set[str]:
        names = [words(" ".join(self.name(page))) for page in self.indexed.values()]
        return _in_most(names) if names[1:] else set()

    @cached_property
    def _layout(self) -> set[str]:
        return _in_most([layout for page in self.indexed.values() if (layout := self._face(page).layout)])

    def may_be_notice(self, url: str, page: WebPage) -> bool:
        old = self.indexed.get(url)
        return old is not None and self._face(page).may_be_notice and not self._face(old).may_be_notice

    def name(self, page: WebPage) -> tuple[str, ...]:
        return self._face(page).name

    def likeness(self, page: WebPage) -> tuple[str, ...]:
        """The same for the copies of one page. A name that many pages had tells nothing."""
        name = self.name(page)
        return (page.hash,) if self._names[name] > 1 else name

    @cached_property
    def _names(self) -> Counter[tuple[str, ...]]:
        return Counter(map(self.name, self.indexed.values()))

    def _face(self, page: WebPage) -> _Face:
        if page.hash not in self._faces:
            is_html = page.ending in (".html", ".htm")
            file = self._folder / page.hash
            self._faces[page.hash] = _read_face(file) if is_html else _Face((content_hash(page.url),), length=page.size)
        return self._faces[page.hash]


def _in_most(groups: Sequence[Iterable[str]]) -> set[str]:
    counts = Counter(each for group in groups for each in set(group))
    return {each for each, count in counts.items() if count > len(groups) / 2}


def _read_face(file: Path) -> _Face:
    from lxml import etree, html

    try:
        root = html.document_fromstring(file.read_bytes())
    except etree.ParserError:  # It is blank.
        return _Face((), is_notice=True)
    name = tuple(str(root.xpath(f"normalize-space(({tags})[1])")) for tags in ("//title", "//h1|//h2|//h3"))
    marks = root.xpath("//@class|//@id|//link[@rel='stylesheet']/@href|//script/@src", smart_strings=False)
    layout = frozenset(map(sys.intern, [*" ".join(marks).split(), *(each.tag for each in root.iter(*_LANDMARKS))]))
    etree.strip_elements(root, "head", "script", "style", "nav", "footer", with_tail=False)
    text = " ".join(root.text_content().split())
    says_so = root.xpath("//input[@type='password']") or _NOTICE.search(" ".join(name).strip() or text)
    is_short = len(text) <= _LONGEST_NOTICE
    return _Face(name, is_short and bool(says_so), is_short and bool(_NOTICE.search(text)), len(text), layout)
