"""Tells a site that is down or locked, but answers 200, from one that its owner changed."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from rag.ingest.sources.web.pages import Page

_NOTICE = re.compile(
    r"maintenance|back (soon|shortly)|right back|unavailable|temporarily|just a moment|access denied"
    r"|\b(log|sign)[ -]?(in|on)\b|authenticat\w+ required",
    re.I,
)
_GATE = re.compile(r"\b(log[_-]?in|sign[_-]?in|sso|o?auth2?|authorize|maintenance|status)\b", re.I)
_LONGEST_NOTICE = 600  # characters


@dataclass(frozen=True)
class _Face:
    name: tuple[str, ...]  # its title and first heading
    is_notice: bool = False
    may_be_notice: bool = False  # by its text alone, which a real page can share


def is_gate(url: str) -> bool:
    """Whether an address is that of a login or status page."""
    parts = urlsplit(url)
    return bool(_GATE.search(f"{parts.hostname}{parts.path}"))


class Comparison:
    """Compares what a site answers now with its pages in the mirror."""

    def __init__(self, old: Iterable[Page], folder: Path) -> None:
        self.indexed = {page.url: page for page in old if page.path}
        self._folder = folder
        self._faces: dict[str, _Face] = {}

    def is_replaced(self, url: str, page: Page) -> bool:
        """Whether an indexed address now gives another page, and not an edit of its own."""
        old = self.indexed.get(url)
        if old is None or old.hash == page.hash:
            return False
        name = self.name(page)
        return name != self.name(old) or self._names[name] > 1

    def is_notice(self, url: str, page: Page) -> bool:
        """Whether a maintenance page or login form has taken an indexed page's place."""
        return (
            self.is_replaced(url, page) and self._face(page).is_notice and not self._face(self.indexed[url]).is_notice
        )

    def may_be_notice(self, url: str, page: Page) -> bool:
        old = self.indexed.get(url)
        return old is not None and self._face(page).may_be_notice and not self._face(old).may_be_notice

    def name(self, page: Page) -> tuple[str, ...]:
        return self._face(page).name

    def likeness(self, page: Page) -> tuple[str, ...]:
        """The same for the copies of one page. A name that many pages had tells nothing."""
        name = self.name(page)
        return (page.hash,) if self._names[name] > 1 else name

    @cached_property
    def _names(self) -> Counter[tuple[str, ...]]:
        return Counter(map(self.name, self.indexed.values()))

    def _face(self, page: Page) -> _Face:
        if page.hash not in self._faces:
            is_html = page.ending in (".html", ".htm")
            self._faces[page.hash] = _read_face(self._folder / page.hash) if is_html else _Face((page.url,))
        return self._faces[page.hash]


def _read_face(file: Path) -> _Face:
    from lxml import etree, html

    try:
        root = html.document_fromstring(file.read_bytes())
    except etree.ParserError:  # It is blank.
        return _Face((), is_notice=True)
    name = tuple(str(root.xpath(f"normalize-space(({tags})[1])")) for tags in ("//title", "//h1|//h2|//h3"))
    etree.strip_elements(root, "head", "script", "style", "nav", "footer", with_tail=False)
    text = " ".join(root.text_content().split())
    says_so = root.xpath("//input[@type='password']") or _NOTICE.search(" ".join(name).strip() or text)
    return _Face(name, bool(says_so), bool(_NOTICE.search(text))) if len(text) <= _LONGEST_NOTICE else _Face(name)
