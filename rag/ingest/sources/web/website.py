"""Lists the documents of a website, or one file on the web, and keeps a mirror of them."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from rag.errors import DocentError
from rag.ingest.sites.site import WEB_PAGES, extension_of
from rag.ingest.sources.entry import Listing, read_notes, write_notes
from rag.ingest.sources.selection import WANTED_ENDINGS, is_page_list
from rag.ingest.sources.web.crawl import Crawl
from rag.ingest.sources.web.fetching import AGENT, Fetcher, Gone, normal
from rag.ingest.sources.web.outages import is_gate
from rag.ingest.sources.web.pages import WebPage, extension_for, save_page
from rag.ingest.sources.web.scope import CrawlScope, host_of
from rag.ingest.sources.web.sheets import fetch_sheets
from rag.settings import SourceSettings, without_credentials
from rag.types import Progress


async def list_website(source: SourceSettings, mirror: Path, fetch: bool, progress: Progress) -> Listing | None:
    """Lists a website's documents. None if it has never been fetched."""
    listing, folder, notes = Listing(), mirror / "pages", read_notes(mirror / "pages.json")
    pages = [WebPage(**page) for page in notes.get("pages", ())]
    sheets = {url: WebPage(**each) for url, each in notes.get("sheets", {}).items() if (folder / each["hash"]).exists()}
    if fetch:
        old = {page.url: page for page in pages if (folder / page.hash).exists()}
        try:
            async with httpx.AsyncClient(headers={"User-Agent": AGENT}, timeout=30) as client:
                site = _Site(source, Fetcher(client, source.url or ""), folder, old, listing)
                pages = await site.fetch(progress)
                sheets = await fetch_sheets(site.crawl, pages, sheets) if site.crawl else {}
        except (DocentError, httpx.InvalidURL) as error:
            raise DocentError(f"Cannot fetch it: {error}. Check `url`, or try again later.") from None
        if not any(page.path for page in pages) and not (
            site.is_emptied or (source.allow_empty and not listing.failed)
        ):
            causes = "; ".join(f"{url}: {why}" for url, why in [*(listing.failed | listing.skipped).items()][:3])
            raise DocentError(f"No page could be indexed. {causes}".strip())
        notes = {"pages": list(map(asdict, pages)), "sheets": {url: asdict(each) for url, each in sheets.items()}}
        write_notes(mirror / "pages.json", notes | {"root": site.crawl and site.crawl.scope.root})
        for file in set(folder.glob("*")) - {folder / page.hash for page in (*pages, *sheets.values())}:
            file.unlink()
    elif "pages" not in notes or not all((folder / page.hash).exists() for page in pages):
        return None
    listing.entries = [page.entry(folder) for page in pages if page.path]
    listing.obeyed = {url: sheet.entry(folder) for url, sheet in sheets.items()}.get
    return listing


@dataclass
class _Site:
    source: SourceSettings
    fetcher: Fetcher
    folder: Path
    old: dict[str, WebPage]
    listing: Listing
    crawl: Crawl | None = None  # unless the source is one file
    is_emptied: bool = False  # by its owner

    async def fetch(self, progress: Progress) -> list[WebPage]:
        start = normal(self.source.url or "")
        public = without_credentials(start)
        known = self.old.get(public)
        self.fetcher.validators = {start: known.validators} if known and known.validators else {}
        try:
            reply = await self.fetcher.get(start)
        except Gone as gone:
            if not self.old:
                raise
            self.listing.failed[public] = str(gone)
            if known and len(self.old) == 1:
                self.is_emptied = True
                return []
            return await self._crawl(start, start, progress)
        kind = known.ending if known and reply.status == 304 else extension_for(reply)
        if kind not in WEB_PAGES and not is_page_list(start):
            if len(self.old) > 1:
                raise DocentError(f"it gives a {kind or 'nameless'} file in place of a web page")
            return [known if known and reply.status == 304 else _as_file(save_page(reply, public, self.folder))]
        landed = without_credentials(reply.url)
        if host_of(landed) != host_of(start):
            raise DocentError(f"it redirects to another site, {landed.partition('?')[0]}")
        if self.old and landed not in self.old and is_gate(landed) and not is_gate(start):
            raise DocentError(f"it redirects to a maintenance or login page, {landed.partition('?')[0]}")
        expected = known.ending if known else extension_of(urlsplit(start).path)
        if expected in WANTED_ENDINGS and expected not in WEB_PAGES and kind in WEB_PAGES:
            raise DocentError(f"it gives a web page, perhaps a login, in place of a {expected} file")
        pages = await self._crawl(start, reply.url, progress)
        if not reply.moved and len(pages) == 1 and len(self.old) > 1 and landed not in self.old and landed != public:
            raise DocentError(f"it redirects for now to a page that leads nowhere, {landed.partition('?')[0]}")
        return pages

    async def _crawl(self, start: str, landed: str, progress: Progress) -> list[WebPage]:
        self.fetcher.validators = {url: page.validators for url, page in self.old.items() if page.validators}
        scope = CrawlScope(self.source, start, landed)
        crawl = Crawl(self.fetcher, scope, self.folder, self.old, self.listing, self.source.max_pages)
        pages = await crawl.run(landed, progress)
        self.crawl, self.is_emptied = crawl, crawl.is_emptied
        return pages


def _as_file(page: WebPage) -> WebPage:
    name = unquote(urlsplit(page.url).path).rstrip("/").rpartition("/")[2] or "document"
    return replace(page, path=name if extension_of(name) == page.ending else name + page.ending)
