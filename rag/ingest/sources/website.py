"""Lists the documents of a website, or one file on the web, and keeps a mirror of them."""

from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from rag.errors import DocentError
from rag.ingest.report import Progress
from rag.ingest.sources.crawl import Crawl
from rag.ingest.sources.entry import Listing
from rag.ingest.sources.fetching import AGENT, Fetcher, normal
from rag.ingest.sources.mirror import read_notes, write_notes
from rag.ingest.sources.pages import Page, ending_of, save_page
from rag.ingest.sources.scope import Scope, site_of
from rag.ingest.sources.selection import WANTED_ENDINGS, ending
from rag.ingest.sources.sitemaps import is_page_list
from rag.source_settings import SourceSettings, without_credentials

_WEB_PAGE = (".html", ".htm")


async def list_website(source: SourceSettings, mirror: Path, fetch: bool, progress: Progress) -> Listing | None:
    """None if it has never been fetched."""
    listing, folder, notes = Listing(), mirror / "pages", read_notes(mirror / "pages.json")
    pages = [Page(**page) for page in notes.get("pages", ())]
    if fetch:
        old = {page.url: page for page in pages if (folder / page.hash).exists()}
        try:
            async with httpx.AsyncClient(headers={"User-Agent": AGENT}, timeout=30) as client:
                pages = await _fetch(source, Fetcher(client, source.url or ""), folder, old, listing, progress)
        except (DocentError, httpx.InvalidURL) as error:
            raise DocentError(f"Cannot fetch it: {error}. Check `url`, or try again later.") from None
        if not any(page.path for page in pages) and not source.allow_empty:
            causes = "; ".join(f"{url}: {why}" for url, why in [*(listing.failed | listing.skipped).items()][:3])
            raise DocentError(f"No page could be indexed. {causes}".strip())
        write_notes(mirror / "pages.json", {"pages": [asdict(page) for page in pages]})
        for file in set(folder.glob("*")) - {folder / page.hash for page in pages}:
            file.unlink()
    elif not pages or not all((folder / page.hash).exists() for page in pages):
        return None
    listing.entries = [page.entry(folder) for page in pages if page.path]
    return listing


async def _fetch(
    source: SourceSettings, fetcher: Fetcher, folder: Path, old: dict[str, Page], listing: Listing, progress: Progress
) -> list[Page]:
    start = normal(source.url or "")
    public = without_credentials(start)
    known = old.get(public)
    fetcher.validators = {start: known.validators} if known and known.validators else {}
    reply = await fetcher.get(start)
    kind = known.ending if known and reply.status == 304 else ending_of(reply)
    if kind not in _WEB_PAGE and not is_page_list(start):
        return [known if known and reply.status == 304 else _as_file(save_page(reply, public, folder))]
    if site_of(reply.url) != site_of(start):
        raise DocentError(f"it redirects to another site, {reply.url.partition('?')[0]}")
    expected = known.ending if known else ending(urlsplit(start).path)
    if expected in WANTED_ENDINGS and expected not in _WEB_PAGE and kind in _WEB_PAGE:
        raise DocentError(f"it gives a web page, perhaps a login, in place of a {expected} file")
    fetcher.validators = {url: page.validators for url, page in old.items() if page.validators}
    return await Crawl(fetcher, Scope(source, start, reply.url), folder, old, listing, source.max_pages).run(
        reply, progress
    )


def _as_file(page: Page) -> Page:
    name = unquote(urlsplit(page.url).path).rstrip("/").rpartition("/")[2] or "document"
    return replace(page, path=name if ending(name) == page.ending else name + page.ending)
