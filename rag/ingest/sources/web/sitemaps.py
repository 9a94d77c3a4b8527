"""Finds the pages that a site lists itself, in a sitemap or llms.txt."""

import html
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from rag.errors import DocentError
from rag.ingest.formats.registry import MAX_BYTES
from rag.ingest.sources.entry import Listing, check_size
from rag.ingest.sources.selection import is_page_list
from rag.ingest.sources.web.fetching import Fetcher, Refused, Response, Skipped, normal
from rag.ingest.sources.web.scope import CrawlScope
from rag.settings import without_credentials

_MAX_LISTS = 50
# Not an XML parser, which would expand entities and give up at one stray ampersand.
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?([^<>\]\s]+)")
_MARKDOWN_LINK = re.compile(r"\]\(([^()\s]+)")


async def listed_pages(fetcher: Fetcher, scope: CrawlScope, start: str, listing: Listing) -> list[str]:
    """The pages that a site lists itself, from the first kind of list that names one in scope."""
    choices = [
        [start] if is_page_list(start) else [],
        [scope.root + "sitemap.xml"],
        list(scope.robots.sitemaps),
        [urljoin(scope.root, "/sitemap.xml")],
        [scope.root + "sitemap.xml.gz"],
        [scope.root + "llms.txt"],
        [urljoin(scope.root, "/llms.txt")],
    ]
    read: set[str] = set()
    for lists in choices:
        pages = []
        for url in await _read_lists(fetcher, scope, lists, read, listing):
            try:
                scope.check(url)
                pages.append(url)
            except Skipped as refusal:
                listing.skip(without_credentials(url), str(refusal))
        if pages:
            return pages
    return []


def unlisted_folders(listed: list[str]) -> set[str]:
    """The folders that a list names with no page in them, as Read the Docs' sitemap names each version."""
    folders = {url: list(folders_above(url)) for url in (each.removesuffix("index.html") for each in listed)}
    filled = {folder for url, above in folders.items() for folder in above if folder != url}
    return {url for url in folders if url.endswith("/")} - filled


def folders_above(url: str) -> Iterator[str]:
    return (url[: slash.end()] for slash in re.finditer("/", url))


async def _read_lists(
    fetcher: Fetcher, scope: CrawlScope, lists: list[str], read: set[str], listing: Listing
) -> list[str]:
    pages: list[str] = []
    for url in lists:  # It grows as indexes are read.
        if url in read or len(read) >= _MAX_LISTS:
            continue
        read.add(url)
        try:
            urls, is_index = _parse(await fetcher.get(normal(url, scope.root), scope.check_site))
            (lists if is_index else pages).extend(urls)
        except (Skipped, Refused):
            continue  # Most sites have only one of the lists, or none.
        except DocentError as error:
            listing.failed[without_credentials(url)] = str(error)
    return pages


def _parse(reply: Response) -> tuple[list[str], bool]:
    data = reply.data
    if data.startswith(b"\x1f\x8b"):
        try:
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_BYTES + 1)
        except zlib.error as error:
            raise DocentError("it is a damaged gzip file") from error
        check_size(len(data))
    text, urls = data.decode(errors="replace"), []
    is_markdown = urlsplit(reply.url).path.endswith(".txt") and reply.content_type != "text/html"
    for link in (_MARKDOWN_LINK if is_markdown else _LOCATION).findall(text):
        with suppress(Skipped):
            urls.append(normal(html.unescape(link), reply.url))
    return urls, "<sitemapindex" in text
