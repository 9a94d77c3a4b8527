"""Finds and reads the style sheets that a web page links to or imports."""

import html
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from rag.errors import DocentError
from rag.ingest.formats.types import Sibling
from rag.text import decode

_MAX_SHEETS = 50  # for one page
_MAX_BYTES = 3_000_000

_TAG = re.compile(r"<(link|base)\s[^<>]{1,2000}>", re.I)
_HREF = re.compile(r"""\shref\s*=\s*(?:"([^"]*)|'([^']*)|([^\s>]+))""", re.I)
_IMPORT = re.compile(
    r"""@import\s*+(?:url\(\s*+|(?=["']))["']?"""
    r"""((?<=")[^"\n]{1,2000}+|(?<=')[^'\n]{1,2000}+|[^"'()\s]{1,2000}+)"""  # An address may hold a semicolon.
    r"""["']?\s*+\)?([^;{}]{0,200}+);""",
    re.I,
)
_decoded = lru_cache(8)(decode)  # A site's pages share their sheets.


def links_in(text: str, base: str) -> Iterator[tuple[str, list[str]]]:
    """Each sheet that a page or sheet at `base` names: as written, and where it may be.

    `base` is a URL or a path in the source, and so are the places.
    """
    for tag in _TAG.finditer(text):
        if href := _HREF.search(tag[0]):
            name = html.unescape(href[href.lastindex or 0]).strip()
            if tag[1].lower() == "base":
                base = next(iter(_places(posixpath.join(posixpath.dirname(name), "index.html"), base)), base)
            elif "stylesheet" in tag[0].lower():
                yield name, _places(name, base)
    yield from ((found[1], _places(found[1], base)) for found in _IMPORT.finditer(text))


def linked_sheets(page: bytes, base: str, sibling: Sibling) -> dict[str, str]:
    """By the name that the page gives it, each sheet that can be had, with those that it imports filled in."""
    sizes: dict[str, int] = {}

    def sheets_of(text: str, base: str) -> Iterator[tuple[str, str]]:
        for name, places in links_in(text, base):
            for place in places:
                if place in sizes or len(sizes) >= _MAX_SHEETS:
                    break
                with suppress(DocentError, OSError):  # The page is read without it.
                    if (sheet := sibling(place)) and sum(sizes.values()) + len(sheet) <= _MAX_BYTES:
                        sizes[place] = len(sheet)
                        yield name, with_imports(own := _decoded(sheet), dict(sheets_of(own, place)))
                        break

    return dict(sheets_of(decode(page), base))


def with_imports(sheet: str, imported: Mapping[str, str]) -> str:
    """An import that cannot be filled in stays as it is."""
    unused = dict(imported)

    def filled(found: re.Match[str]) -> str:
        media = re.sub(r"layer(\([^()]*\))?", "", found[2]).strip()
        return f"@media {media or 'all'} {{{unused.pop(found[1])}}}" if found[1] in unused else found[0]

    return _IMPORT.sub(filled, sheet)


def with_absolute_imports(sheet: str, url: str) -> str:
    """The same sheet, whatever address it is later looked up by."""
    return _IMPORT.sub(lambda found: "".join(f'@import "{each}" {found[2]};' for each in _places(found[1], url)), sheet)


def _places(name: str, base: str) -> list[str]:
    try:
        if base.startswith(("http://", "https://")):
            return [urldefrag(urljoin(base, name)).url]
        parts = urlsplit(name)
    except ValueError:
        return []
    if parts.scheme or parts.netloc or "\0" in (path := unquote(parts.path)):
        return []
    above = base.split("/")[:-1]
    depths = range(len(above) + 1) if path.startswith("/") else [len(above)]  # Any folder may be the site's root.
    paths = (posixpath.normpath(posixpath.join(*above[:depth], path.lstrip("/"))) for depth in depths)
    return [each for each in paths if each.partition("/")[0] != ".." or each.endswith(".css")]
