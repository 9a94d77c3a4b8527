"""Which addresses belong to a website source."""

import re
from urllib.parse import unquote, urlsplit

from protego import Protego

from rag.ingest.sources.locations import folder_of
from rag.ingest.sources.selection import Selection, is_hidden
from rag.ingest.sources.web.fetching import AGENT, Skipped
from rag.settings import SourceSettings

_LONGEST_DELAY = 10  # seconds
# What site generators add beside the pages: copies of them, and lists with no prose.
_GENERATED = re.compile(r"(^|/)(_sources/|_modules/|(genindex|py-modindex|search|404|print)\.html$|llms-full\.txt$)")


def host_of(url: str) -> str:
    """The same with or without https and www."""
    return urlsplit(url).netloc.removeprefix("www.")


class CrawlScope:
    def __init__(self, source: SourceSettings, asked: str, landed: str):
        """A start such as /docs/ that redirects to /docs/intro still covers all of /docs/."""
        self.selection = Selection(source)
        self.folder = folder_of(asked if folder_of(landed).startswith(folder_of(asked)) else landed)
        self.root = urlsplit(landed)._replace(path=self.folder, query="").geturl()
        self.robots = Protego.parse("")

    def path(self, url: str) -> str:
        """Below the start path, as patterns see it."""
        path = unquote(urlsplit(url).path)[len(unquote(self.folder)) :]
        return f"{path}index.html" if not path or path.endswith("/") else path

    @property
    def delay(self) -> float:
        """Seconds between requests."""
        return min(self.robots.crawl_delay(AGENT) or 0, _LONGEST_DELAY)

    def is_on_site(self, url: str) -> bool:
        return url.startswith(("http://", "https://")) and host_of(url) == host_of(self.root)

    def check_site(self, url: str) -> None:
        if not self.is_on_site(url):
            raise Skipped("on another site")

    def check_allowed(self, url: str) -> None:
        """For what the pages need, which may lie anywhere on the site."""
        self.check_site(url)
        if not self.robots.can_fetch(url, AGENT):
            raise Skipped("robots.txt forbids it")

    def check(self, url: str) -> None:
        self.check_site(url)
        if not f"{unquote(urlsplit(url).path)}/".startswith(unquote(self.folder)):
            raise Skipped(f"outside the start path, {self.folder}")
        self.check_allowed(url)
        path = self.path(url)
        if self.selection.excludes(path):
            raise Skipped("it matches `exclude`")
        if _GENERATED.search(path) or any(map(is_hidden, path.split("/"))):
            raise Skipped("a hidden or generated page")
