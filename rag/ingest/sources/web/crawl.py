"""Visits the pages of a website."""

import asyncio
import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from protego import Protego

from rag.errors import DocentError
from rag.ingest.sites.site import extension_of
from rag.ingest.sources.entry import Listing
from rag.ingest.sources.selection import is_asset, is_page_list
from rag.ingest.sources.web.fetching import Diverted, Fetcher, Forbidden, Gone, Refused, Skipped
from rag.ingest.sources.web.outages import OutageCheck, is_gate
from rag.ingest.sources.web.pages import WebPage, save_page
from rag.ingest.sources.web.scope import CrawlScope
from rag.ingest.sources.web.sitemaps import folders_above, listed_pages, unlisted_folders
from rag.settings import without_credentials
from rag.text import content_hash
from rag.types import Progress

_AT_A_TIME = 4
_FAILURES_IN_A_ROW = 20  # The site has gone down.
_DOUBT_SECONDS = 3600
_NOTICE = "it shows a maintenance or login page"
_DOWNLOAD = re.compile(r"\.(zip|gz|tgz|bz2|xz|7z|exe|msi|dmg|deb|rpm|apk|iso|whl|jar)")


@dataclass
class Crawl:
    fetcher: Fetcher
    scope: CrawlScope
    folder: Path
    old: dict[str, WebPage]  # by URL
    listing: Listing
    max_pages: int
    _pages: dict[str, WebPage] = field(default_factory=dict)
    _queue: deque[str] = field(default_factory=deque)
    _seen: set[str] = field(default_factory=set)
    _elsewhere: dict[str, str] = field(default_factory=dict)
    _followed: set[str] | None = None  # the folders that links are followed into; None is all
    _failures: int = 0
    _gone: dict[str, Gone] = field(default_factory=dict)
    _stand_ins: dict[str, tuple[str, ...]] = field(default_factory=dict)  # what indexed addresses give in their place

    def __post_init__(self) -> None:
        self._before = OutageCheck(self.old.values(), self.folder)

    @property
    def is_emptied(self) -> bool:
        """Whether every page that was indexed has been deleted."""
        return bool(self._before.indexed) and self._before.indexed.keys() <= self._gone.keys()

    async def run(self, start: str, progress: Progress) -> list[WebPage]:
        """Raises if the site as a whole is down."""
        await self._read_robots()
        listed = await listed_pages(self.fetcher, self.scope, start, self.listing)
        self._add([] if is_page_list(start) else [start])
        self._add(url for url in listed if self.scope.selection.matches(self.scope.path(url)))
        # A list that has vanished may only be down.
        self._add(url for url, page in self.old.items() if page.is_listed and not listed)
        self._followed = unlisted_folders(listed) if listed else None
        visited = await self._visit_all(0, progress)
        cut_off = self._before.indexed.keys() - self._seen if self._is_dead_end(start) else set()
        if self.listing.failed or cut_off or not self._pages:  # Pages may be there though nothing leads to them.
            self._add(self.old)
            await self._visit_all(visited, progress)
        await self._refuse_outage(start, cut_off)
        if self._queue:
            why = f"{len(self._queue)} more pages were found than `max_pages` allows ({self.max_pages})"
            self.listing.skipped[self.scope.root] = why
            if self.listing.failed:
                self._pages |= {url: self.old[url] for url in self._queue if url in self.old}
        if not listed and len(self._pages) == 1 and not any(page.links for page in self._pages.values()):
            why = "there are none and no sitemap. If it needs JavaScript, use its repository or llms.txt as the source"
            self.listing.skip(f"links of {self.scope.root}", why)
        for url, why in self._elsewhere.items():  # Last, as there are many and they are seldom the trouble.
            self._skip(url, why)
        named = set(listed) or {url for url, page in self.old.items() if page.is_listed}
        return [replace(page, is_listed=page.url in named) for page in self._named()]

    def _is_dead_end(self, start: str) -> bool:
        """Whether the start page has become another, which leads only to copies of itself."""
        before, page = self._before, self._pages.get(start)
        if page is None or not (start in self._stand_ins or before.may_be_notice(start, page)):
            return False
        return all(before.likeness(each) == before.likeness(page) for each in self._pages.values())

    async def _refuse_outage(self, start: str, cut_off: set[str]) -> None:
        """`cut_off` holds the pages that a new start page no longer leads to."""
        indexed = self._before.indexed
        alike = max(Counter(self._stand_ins.values()).values(), default=0)
        if alike > max(1, len(indexed.keys() - self._gone.keys()) / 2):
            raise DocentError("most of its pages give one and the same page, perhaps for maintenance or a login")
        if len(cut_off & self._pages.keys()) > 1:
            raise DocentError("its start page was replaced by one that leads to none of its pages")
        is_unsure = self.is_emptied and len(indexed) > 1 and not any(gone.for_good for gone in self._gone.values())
        if is_unsure and not self._pages and not await self._is_up(start):
            raise DocentError("the whole site answers 404 Not Found")

    async def _is_up(self, start: str) -> bool:
        for url in (start, urljoin(self.scope.root, "/")):
            with suppress(DocentError):
                await self.fetcher.get(url, self.scope.check_site)
                return True
        return False

    async def _read_robots(self) -> None:
        try:
            reply = await self.fetcher.get(urljoin(self.scope.root, "/robots.txt"), self.scope.check_site)
        except (Skipped, Refused):  # RFC 9309: after a 4xx, anything may be fetched.
            return
        except DocentError as error:
            raise DocentError(f"its robots.txt cannot be read: {error}") from error
        self.scope.robots = Protego.parse(reply.data.decode("utf-8-sig", "replace"))

    def _add(self, urls: Iterable[str], *, are_links: bool = False) -> None:
        for url in urls:
            path = urlsplit(url).path
            if url in self._seen or is_asset(path):
                continue
            self._seen.add(url)
            try:
                self.scope.check(url)
                if _DOWNLOAD.fullmatch(extension_of(path)):
                    raise Skipped("not a format that Docent reads")
                if are_links and urlsplit(url).query:  # Sorting, search and calendar links never end.
                    raise Skipped("a link with a query string")
                self._queue.append(url)
            except Skipped as refusal:
                if url.startswith(self.scope.root):
                    self._skip(url, str(refusal))
                else:
                    self._elsewhere[url] = str(refusal)

    def _skip(self, url: str, why: str) -> None:
        self.listing.skip(without_credentials(url), why)

    async def _visit_all(self, visited: int, progress: Progress) -> int:
        delay = self.scope.delay
        while self._queue and visited < self.max_pages:
            count = min(1 if delay else _AT_A_TIME, len(self._queue), self.max_pages - visited)
            await asyncio.sleep(delay)
            # In batches, so that the order, and with it what `max_pages` cuts off, is the same each time.
            for page in await asyncio.gather(*(self._visit(self._queue.popleft()) for _ in range(count))):
                if page:
                    self._pages.setdefault(page.url, page)
                    self._seen.add(page.url)
                    self._add(filter(self._is_followed, page.links), are_links=True)
            visited += count
            progress("Fetching", visited, min(visited + len(self._queue), self.max_pages))
        return visited

    def _is_followed(self, link: str) -> bool:
        return self._followed is None or not self._followed.isdisjoint(folders_above(link))

    async def _visit(self, url: str) -> WebPage | None:
        if self._failures >= _FAILURES_IN_A_ROW:
            self.listing.failed[self.scope.root] = "the site stopped answering, so the crawl was cut short"
            return self.old.get(url)
        try:
            return await self._fetch(url)
        except DocentError as error:
            if isinstance(error, Skipped) or (isinstance(error, Forbidden) and url not in self.old):
                self._skip(url, str(error))
                return None
            self._failures += 1
            self.listing.failed[without_credentials(url)] = str(error)
            return self.old.get(url)

    async def _fetch(self, url: str) -> WebPage:
        before = self._before
        try:
            reply = await self.fetcher.get(url, self.scope.check)
        except Gone as gone:
            self._gone[url] = gone
            raise
        except Diverted as diverted:
            if url in before.indexed and not diverted.for_good:
                self._stand_ins[url] = (diverted.target,)
                if is_gate(diverted.target):
                    raise DocentError(f"{_NOTICE}, {diverted.target}") from None
                self._doubt(url, f"it redirects for now to {diverted.target}")
            raise
        public = without_credentials(reply.url)
        page = self.old[public] if reply.status == 304 else save_page(reply, public, self.folder)
        if not reply.moved and before.is_replaced(url, page):
            self._stand_ins[url] = before.likeness(page)
        if not (reply.moved and public in before.indexed) and before.is_notice(url, page):
            raise DocentError(_NOTICE)
        if not reply.moved and (public == url or public not in before.indexed) and before.is_stripped(url, page):
            self._doubt(url, "a few lines without the site's layout have taken its place")
        self._failures = 0
        return replace(page, doubted=0)

    def _doubt(self, url: str, what: str) -> None:
        """Raises, which keeps the old page, until the change has lasted too long for an outage."""
        since = self.old[url].doubted or time.time()
        if time.time() - since < _DOUBT_SECONDS:
            self.old[url] = replace(self.old[url], doubted=since)
            raise DocentError(f"{what}. That may be an outage, so it is believed only if it lasts an hour")

    def _named(self) -> list[WebPage]:
        """Gives a path to each page that is to be indexed."""
        pages: list[WebPage] = []
        paths: set[str] = set()
        first_with: dict[str, str] = {}
        for page in self._pages.values():
            path = self.scope.path(page.url)
            why = page.unwanted or ("" if self.scope.selection.matches(path) else "it does not match `include`")
            if query := urlsplit(page.url).query:
                path += f"-{content_hash(query)[:8]}"
            if extension_of(path) != page.ending:
                path += page.ending
            if not why and (first_with.setdefault(page.hash, page.url) != page.url or path in paths):
                why = "the same page is indexed under another address"
            if why:
                self._skip(page.url, why)
            else:
                paths.add(path)
            pages.append(replace(page, path="" if why else path))
        return pages
