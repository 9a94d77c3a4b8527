"""Where on the web a chunk can be read, and where its links lead."""

import html
import posixpath
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from rag.ingest.chunker import Chunk
from rag.ingest.formats.types import Converted
from rag.text import markdown

_MARKDOWN = (".md", ".markdown", ".mdx")
_PAGES = (*_MARKDOWN, ".rst")
_REPOSITORY = re.compile(r"https?://(?:(?:www\.)?(?:github\.com|codeberg\.org)/|gitlab\.|.*/blob/)", re.I)
_BRANCH = re.compile(r".*?/(?:blob|tree)/[^/]+/")
_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+\s*[-_.]+\s*(?=[^-_.\s\d/])")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.I)


class Citer:
    """Makes a document's links: from its own `url` if it was crawled, else from its source's `link`."""

    def __init__(self, path: str, converted: Converted, *, url: str | None, link: str | None, style: str) -> None:
        self._path, self._text, self._ending = path, converted.text, _ending(path)
        self._base = link.rstrip("/") + "/" if link and not url else None
        if style == "auto":
            by_type = {".rst": "sphinx", ".mdx": "docusaurus"}.get(self._ending, "mkdocs")
            style = "github" if _REPOSITORY.match(url or link or "") else by_type
        self._style = style
        self._url = urldefrag(url).url if url else self._page(path, converted.slug)

    @property
    def url(self) -> str | None:
        return self._url

    def url_of(self, chunk: Chunk) -> str | None:
        if self._url and chunk.place.page:
            return f"{self._url}#page={chunk.place.page}"
        if not self._url or chunk.place.number is None or self._ending not in (*_PAGES, ".html", ".htm"):
            return self._url
        anchor = self._anchors[chunk.place.number]
        return f"{self._url}#{quote(anchor, safe='%:')}" if anchor else self._url

    def absolute(self, text: str) -> str:
        """`text` with links that work in a chat, and alt text for images."""
        if "](" not in text:
            return text
        code = iter(markdown.code_spans(text))
        span = next(code, None)

        def outside_code(link: re.Match[str]) -> str:
            nonlocal span  # A link's label may hold code, so the text cannot be cut at code.
            while span and span[1] <= link.start():
                span = next(code, None)
            return link[0] if span and span[0] <= link.start() else self._link(link)

        return markdown.LINK.sub(outside_code, text)

    @cached_property
    def _anchors(self) -> list[str | None]:
        if self._ending == ".rst" and self._style == "github":
            return anchors(re.sub(r" \{#[^{}\n]*\}$", "", self._text, flags=re.M), "github")
        spelled = self._ending in _MARKDOWN and self._style != "plain"
        return anchors(self._text, self._style if spelled else None)

    def _link(self, link: re.Match[str]) -> str:
        label = markdown.LINK.sub(r"\g<label>", link["label"])
        try:
            target = None if link["image"] else self._target(link["target"].strip("<>"))
        except ValueError:  # not a URL
            target = None
        return f"[{label}]({target.replace(' ', '%20')})" if target and label else label

    def _target(self, target: str) -> str | None:
        if _SCHEME.match(target):
            return None if target.lower().startswith(("javascript:", "data:", "file:")) else target
        if not self._url:
            return None
        parts = urlsplit(target)
        if not self._base or not parts.path or parts.netloc:
            return urljoin(self._url, target)
        if self._style == "github" and target.startswith("/") and (root := _BRANCH.match(self._base)):
            return root[0] + target[1:]
        if _ending(parts.path) in _PAGES:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(self._path), unquote(parts.path)))
            return f"{self._page(path.lstrip('/'))}{'#' if parts.fragment else ''}{parts.fragment}"
        # A file is found from the source file, and a route from the page's address.
        return urljoin(self._base + quote(self._path) if _ending(parts.path) else self._url, target)

    def _page(self, path: str, slug: str | None = None) -> str | None:
        if self._style not in ("github", "plain") and _ending(path) in _PAGES:
            path = _route(path, slug, self._style)
        return urljoin(self._base, "./" + quote(path)) if self._base else None


def _ending(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def _route(path: str, slug: str | None, style: str) -> str:
    stem = posixpath.splitext(path)[0]
    if style == "sphinx":
        return f"{stem}.html"
    folder, name = posixpath.split(_NUMBER_PREFIX.sub("", stem) if style == "docusaurus" else stem)
    if slug:
        route = posixpath.join(folder, slug)
    elif name.lower() in ("index", "readme") or (style == "docusaurus" and name == posixpath.basename(folder)):
        route = f"{folder}/"
    else:
        route = posixpath.join(folder, name)
    return (route.rstrip("/") + "/" if style == "mkdocs" else route).lstrip("/")


def anchors(text: str, style: str | None) -> list[str | None]:
    """One for each heading of `text`. Without a style, only ids that are written out count."""
    headings = [block for block in markdown.parse(text)[0] if block.kind == "heading"]
    written = [markdown.split_id(block.text) for block in headings]
    if style == "github":  # GitHub shows {#id} as part of the heading.
        written = [(block.text, None) for block in headings]
    if style:
        return _spelled(written, style)
    found: list[str | None] = []
    above: dict[int, str | None] = {}
    for block, (_, anchor) in zip(headings, written, strict=True):
        above = {level: each for level, each in above.items() if level < block.level}
        above[block.level] = anchor or next(reversed(above.values()), None)
        found.append(above[block.level])
    return found


def _spelled(headings: Sequence[tuple[str, str | None]], style: str) -> list[str | None]:
    used = {anchor for _, anchor in headings if anchor}
    counts: dict[str, int] = {}
    found: list[str | None] = []
    for heading, anchor in headings:
        if not anchor:
            anchor = slug = _slug(_shown(heading), style)
            while anchor in used or (not anchor and style in ("mkdocs", "sphinx")):
                stem = {"mkdocs": re.sub(r"_\d+$", "", slug) + "_", "sphinx": "id"}.get(style, f"{slug}-")
                counts[stem] = counts.get(stem, 0) + 1
                anchor = f"{stem}{counts[stem]}"
            used.add(anchor)
        found.append(anchor)
    return found


def _shown(heading: str) -> str:
    """The heading's words as the page shows them."""
    heading = re.sub(r"(?<=\])\[[^\[\]]*\]", "", heading) if "`]" in heading else heading  # [`code`][reference]
    heading = markdown.LINK.sub(lambda link: "" if link["image"] else link["label"], heading)
    markup = r"</?[a-zA-Z][^<>]*>|(?<=\])\[[^\[\]]*\]|(?<![\w\\])_+([^_]+)_+(?!\w)"
    return markdown.outside_code(heading, lambda prose: html.unescape(re.sub(markup, r"\1", prose))).strip()


def _slug(words: str, style: str) -> str:
    if style in ("github", "docusaurus"):
        kept = (
            each for each in words.lower() if each.isalnum() or each in " -_" or unicodedata.category(each)[0] == "M"
        )
        return "".join(kept).replace(" ", "-")
    words = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    if style == "sphinx":
        return re.sub(r"[^a-z0-9]+", "-", words).lstrip("-0123456789").rstrip("-")
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", words).strip())
