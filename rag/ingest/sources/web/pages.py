"""Turns a server's reply into a page of the mirror."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rag.ingest.sites.site import extension_of
from rag.ingest.sources.entry import Entry
from rag.ingest.sources.selection import WANTED_ENDINGS
from rag.ingest.sources.web.fetching import Response, Skipped, normal
from rag.text import content_hash, write_whole

_OFFICE = "application/vnd.openxmlformats-officedocument."
_ENDING_OF_TYPE = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "text/x-rst": ".rst",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/pdf": ".pdf",
    _OFFICE + "wordprocessingml.document": ".docx",
    _OFFICE + "presentationml.presentation": ".pptx",
    _OFFICE + "spreadsheetml.sheet": ".xlsx",
}
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass
class WebPage:
    url: str
    ending: str
    hash: str
    size: int
    validators: dict[str, str]
    links: list[str] = field(default_factory=list)
    unwanted: str = ""  # why it is only a way to other pages
    is_listed: bool = False  # in a sitemap or llms.txt
    path: str = ""  # empty unless it is indexed
    doubted: float = 0  # since when its address has given something that may be an outage

    def entry(self, folder: Path) -> Entry:
        return Entry(self.path, f"{self.hash}:{self.url}", self.size, (folder / self.hash).read_bytes, self.url)


def extension_for(reply: Response) -> str:
    if known := _ENDING_OF_TYPE.get(reply.content_type):
        return known
    # Servers send Markdown as plain text, and anything as a stream of bytes.
    download = Message()
    download["content-disposition"] = reply.headers.get("content-disposition", "")
    named = extension_of(download.get_filename() or unquote(urlsplit(reply.url).path))
    return ".txt" if reply.content_type == "text/plain" and not named else named


def save_page(reply: Response, url: str, folder: Path) -> WebPage:
    kind = extension_for(reply)
    if kind not in WANTED_ENDINGS:
        raise Skipped(f"not a format that Docent reads ({reply.content_type or 'no content type'})")
    page = stored_page(reply, url, kind, folder)
    if kind == ".html":
        with suppress(AssertionError):  # How the parser gives up on a malformed declaration.
            _LinkReader(page, reply.url).feed(reply.data.decode(errors="replace"))
        page.links = list(dict.fromkeys(page.links))
    if "noindex" in reply.headers.get("x-robots-tag", ""):
        page.unwanted = "it is marked noindex"
    return page


def stored_page(reply: Response, url: str, kind: str, folder: Path) -> WebPage:
    validators = {ask: reply.headers[told] for told, ask in _CONDITIONS.items() if told in reply.headers}
    validators = {name: value for name, value in validators.items() if value.isascii()}
    page = WebPage(url, kind, content_hash(reply.data), len(reply.data), validators)
    write_whole(folder / page.hash, reply.data)
    return page


class _LinkReader(HTMLParser):
    def __init__(self, page: WebPage, base: str):
        super().__init__()
        self._page = page
        self._base = base

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").strip() for name, value in attrs}
        href, content = values.get("href"), values.get("content", "")
        with suppress(Skipped):
            if tag == "base" and href:
                self._base = normal(href, self._base)
            elif tag == "a" and href and not href.startswith("#"):
                self._add(href)
            elif tag == "meta" and values.get("name", "").lower() == "robots" and "noindex" in content.lower():
                self._page.unwanted = "it is marked noindex"
            elif values.get("http-equiv", "").lower() == "refresh" and (
                to := re.search(r"(?i)url=['\"]?([^'\"]+)", content)
            ):
                self._page.unwanted = "it only redirects"
                self._add(to[1])

    def _add(self, href: str) -> None:
        if (url := normal(href, self._base)).startswith(("http://", "https://")):
            self._page.links.append(url)
