"""Keeps out of a source what is another collection's, or Docent's own.

It goes by the settings and not by what was listed, so it holds while either source is down.
"""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from rag.ingest.sites.site import extension_of
from rag.ingest.sources.entry import mirror_of, read_notes
from rag.ingest.sources.locations import Location, files_of, folder_of, on_disk, on_web, parts_of, real
from rag.ingest.sources.selection import Selection, is_page_list
from rag.settings import RagSettings, SourceSettings
from rag.types import DEFAULT_COLLECTION

_INDEX = re.compile(r"/index\.\w+$")


class Fence:
    """The paths that a source leaves to others. Of two that overlap the narrower wins; of equals, the restricted."""

    def __init__(self, settings: RagSettings, source: SourceSettings) -> None:
        self._source = source
        self._inside: set[Location] = set()  # relative to the source
        self._twins: list[Selection] = []
        if source.is_community:
            return
        ours = _Extent(source, settings.data_dir)
        self._shut(ours, map(on_disk, own_folders(settings.data_dir)))
        for other in settings.all_sources:
            if other.collection == source.collection or other.is_community:
                continue
            theirs = _Extent(other, settings.data_dir)
            self._shut(ours, theirs.claims())
            if source.collection == DEFAULT_COLLECTION and ours.is_same_as(theirs):
                self._twins.append(Selection(other))

    def _shut(self, ours: "_Extent", places: Iterable[Location]) -> None:
        for place in places:
            self._inside |= {place[len(root) :] for root in ours.roots if place[: len(root)] == root != place}

    def encloses(self, path: str) -> bool:
        """Whether a file or folder of the source is, or lies in, a fenced one."""
        if not self._inside:
            return False
        parts = parts_of(path)
        if self._source.url and parts_of(posixpath.splitext(path)[0]) in self._inside:
            return True  # /staff is kept as staff.html.
        return any(parts[:depth] in self._inside for depth in range(1, len(parts) + 1))

    def covers(self, path: str) -> bool:
        """Whether a document of the source is fenced, by its name or as a link."""
        names = {path}
        if self._source.path and (self._inside or self._twins):
            root = real(self._source.path)
            if (target := real(root / path)).is_relative_to(root):
                names.add(target.relative_to(root).as_posix())
        return any(self.encloses(name) or any(twin.matches(name) for twin in self._twins) for name in names)


def own_folders(data_dir: Path) -> list[Path]:
    """Its parts too, for a source that is the data folder itself."""
    return [data_dir, *(data_dir / name for name in ("index", "sources", "uploads"))]


def fenced_documents(settings: RagSettings, documents: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """The documents, by source key and path, that were indexed before their fence was put up."""
    if settings.collections == {DEFAULT_COLLECTION}:
        return set()
    fences = {source.key(settings.data_dir): Fence(settings, source) for source in settings.all_sources}
    return {(key, path) for key, path in documents if key in fences and fences[key].covers(path)}


class _Extent:
    def __init__(self, source: SourceSettings, data_dir: Path) -> None:
        self.source = source
        self._notes = read_notes(mirror_of(data_dir, source.key(data_dir)) / "pages.json") if source.url else {}

    @cached_property
    def roots(self) -> list[Location]:
        """Each name of the place that its documents' paths start from."""
        source = self.source
        if not source.url:
            return files_of(source) + ([on_web(source.link)] if source.link else [])
        if extension_of(urlsplit(source.url).path) in (".md", ".txt") and not is_page_list(source.url):
            return [on_web(source.url)]
        # A start that redirects is crawled where it lands.
        return [on_web(self._notes.get("root") or urljoin(source.url, folder_of(source.url)))]

    def claims(self) -> list[Location]:
        source = self.source
        if not source.url:
            return files_of(source) if source.collection == DEFAULT_COLLECTION else self.roots
        listed = self._notes.get("pages", ()) if is_page_list(source.url) else ()
        return [*self.roots, on_web(source.url), *(on_web(page["url"]) for page in listed)]

    def is_same_as(self, other: "_Extent") -> bool:
        ours, theirs = self.source, other.source
        if self.roots[0] != other.roots[0]:
            return False
        if ours.url and theirs.url:
            # Two sheets of one workbook differ by their query, and two lists of pages by their name.
            names = {(on_web(_INDEX.sub("/", url)), urlsplit(url).query) for url in (ours.url, theirs.url)}
            return len(names) == 1 or bool(theirs.include)
        # The main branch may be the one that the other names.
        return ours.branch == theirs.branch or (bool(theirs.include) and None in (ours.branch, theirs.branch))
