"""Fetches the style sheets of a website's pages, which say what a reader does not see."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from rag.errors import DocentError
from rag.ingest.formats.style_sheets import links_in, with_absolute_imports
from rag.ingest.sources.web.crawl import Crawl
from rag.ingest.sources.web.fetching import Gone, Refused, Skipped, normal
from rag.ingest.sources.web.pages import WebPage, stored_page
from rag.settings import without_credentials
from rag.text import decode, shorten

_MAX_SHEETS = 200
_MAX_FAILURES = 3  # The site has gone down.


async def fetch_sheets(crawl: Crawl, pages: Iterable[WebPage], old: Mapping[str, WebPage]) -> dict[str, WebPage]:
    """By the address that they are linked at. One that is out of reach stays as it was."""
    crawl.fetcher.validators = {sheet.url: sheet.validators for sheet in old.values() if sheet.validators}
    sheets: dict[str, WebPage] = {}
    seen: set[str] = set()
    waiting, failures = deque(page for page in pages if page.path and page.ending == ".html"), 0
    while waiting:
        for url in _links(waiting.popleft(), crawl.folder):
            if not crawl.scope.is_on_site(url):
                crawl.listing.skip(_name(url), "it is on another site, so text that it hides is indexed")
                continue
            if url in seen or len(seen) >= _MAX_SHEETS:
                continue
            seen.add(url)
            sheet = old.get(url)
            try:
                sheet = await _fetch(crawl, url, old.values()) if failures < _MAX_FAILURES else sheet
            except DocentError as error:
                failures += not isinstance(error, Skipped | Refused)
                sheet = None if isinstance(error, Gone) and not crawl.listing.failed else sheet
                crawl.listing.skip(_name(url), str(error))
            if sheet:
                waiting.append(sheets.setdefault(url, sheet))
    return sheets


def _name(url: str) -> str:
    return f"the style sheet {shorten(without_credentials(url), 200)}"


def _links(page: WebPage, folder: Path) -> list[str]:
    try:
        text = decode((folder / page.hash).read_bytes())
    except DocentError:  # Converting it reports that.
        return []
    return [url for _, places in links_in(text, page.url) for url in places]


async def _fetch(crawl: Crawl, url: str, old: Iterable[WebPage]) -> WebPage:
    await asyncio.sleep(crawl.scope.delay)
    reply = await crawl.fetcher.get(normal(url), crawl.scope.check_allowed)
    if reply.status == 304 and (known := next((each for each in old if each.url == reply.url), None)):
        return known
    if reply.status == 304 or "html" in reply.content_type:
        raise Refused("the server gave no style sheet")
    if reply.url != normal(url):
        reply = replace(reply, data=with_absolute_imports(decode(reply.data), reply.url).encode())
    return stored_page(reply, without_credentials(reply.url), ".css", crawl.folder)
