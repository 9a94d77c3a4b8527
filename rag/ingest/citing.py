"""Where on the web a chunk can be read, and where its links lead."""

import posixpath
import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from rag.ingest.chunker import Chunk
from rag.ingest.formats.types import Converted
from rag.ingest.sites.anchors import anchors
from rag.ingest.sites.routes import route
from rag.ingest.sites.site import MARKDOWN, NO_SITE, PAGES, Site, extension_of
from rag.text import markdown

_AS_FILES = ("github", "plain")
_REPOSITORY = re.compile(r"https?://(?:(?:www\.)?(?:github\.com|codeberg\.org)/|gitlab\.|.*/blob/)", re.I)
_BRANCH = re.compile(r".*?/(?:blob|tree)/[^/]+/")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.I)


def linked_pages(path: str, text: str, site: Site) -> list[str]:
    """The paths of the source's pages that a page links to."""
    targets = (re.split("[#?]", link["target"].strip("<>"))[0] for link in markdown.LINK.finditer(text))
    return [page for each in targets if not _SCHEME.match(each) and (page := _linked_page(path, each, site))]


def _linked_page(path: str, target: str, site: Site) -> str | None:
    if extension_of(target) not in PAGES:
        return None
    page = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(target)))
    return site.root + page[1:] if page.startswith("/") else page


class Citer:
    """Makes a document's links: from its own `url` if it was crawled, else from its source's `link`."""

    def __init__(
        self, path: str, converted: Converted, *, url: str | None, link: str | None, style: str, site: Site = NO_SITE
    ) -> None:
        self._path, self._text, self._ending = path, converted.text, extension_of(path)
        self._base = link.rstrip("/") + "/" if link and not url else None
        if style == "auto":
            by_type = {".rst": "sphinx", ".mdx": "docusaurus"}.get(self._ending, "mkdocs")
            is_repository = _REPOSITORY.match(url or link or "") and site.generator != "github-wiki"
            style = "github" if is_repository else site.generator or by_type
        self._style, self._site = style, site
        title = re.search(r"^# (.+)", self._text, re.M)
        fields = {"title": title[1] if title else "", **converted.fields}
        self._url = urldefrag(url).url if url else self._page(path, fields)

    @property
    def url(self) -> str | None:
        return self._url

    def url_of(self, chunk: Chunk) -> str | None:
        if self._url and chunk.place.page:
            return f"{self._url}#page={chunk.place.page}"
        if not self._url or chunk.place.number is None or self._ending not in (*PAGES, ".html", ".htm"):
            return self._url
        anchor = self._anchors[chunk.place.number]
        return f"{self._url}#{quote(anchor, safe='%:+')}" if anchor else self._url

    def absolute(self, text: str) -> str:
        """`text` with links that work in a chat, and alt text for images."""
        return markdown.sub_outside_code(markdown.LINK, self._link, text)

    @cached_property
    def _anchors(self) -> list[str | None]:
        if self._ending == ".rst" and self._style == "github":
            return anchors(re.sub(r" \{#[^{}\n]*\}$", "", self._text, flags=re.M), "github")
        spelled = self._ending in MARKDOWN and self._style != "plain"
        style = "mkdocs-unicode" if self._site.options.get("unicode_anchors") else self._style
        return anchors(self._text, style if spelled else None)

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
        if path := _linked_page(self._path, parts.path, self._site):
            page = self._page(path, {} if self._style in _AS_FILES else self._site.fields_of(path))
            return page and f"{page}{'#' if parts.fragment else ''}{parts.fragment}"
        is_under_base = parts.path.startswith(urlsplit(self._base).path)
        if self._style in ("vitepress", "jekyll") and target.startswith("/") and not is_under_base:
            return self._base + target[1:]
        # A file is found from the source file, and a route from the page's address.
        return urljoin(self._base + quote(self._path) if extension_of(parts.path) else self._url, target)

    def _page(self, path: str, fields: Mapping[str, str]) -> str | None:
        if not self._base:
            return None
        site, base = self._site, self._base
        if self._style in _AS_FILES:
            return urljoin(base, "./" + quote(path))
        if not path.startswith(site.root):  # It is not published with the site.
            return None
        path = path.removeprefix(site.root)
        if extension_of(path) not in PAGES:
            return urljoin(base, "./" + quote(path))
        if (found := route(self._style, site.prefix + path, fields, site.options)) is None:
            return None
        # `link` is the address of the source's folder, or that of the whole site.
        folder = site.prefix or site.options.get("folder", "")
        start = (route(self._style, f"{folder}index.md", {}, site.options) or "").removesuffix("index.html")
        home = site.options.get("url", "").rstrip("/") + "/"
        if site.root and home.startswith(base):
            base = home
        elif base.endswith(f"/{start}"):
            base = base.removesuffix(start)
        elif site.prefix and base != home:
            found = found.removeprefix(start)
        return urljoin(base, "./" + quote(found, safe="/+" if self._style == "obsidian" else "/"))
