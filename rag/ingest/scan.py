"""Compares the sources with the index, and reads what has changed."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from rag.errors import DocentError, EmptiedError
from rag.ingest.citing import Citer, linked_pages
from rag.ingest.formats.registry import API_ENDINGS, MAX_BYTES, TABLE_ENDINGS, Converted, Converter
from rag.ingest.secrets import redact_converted
from rag.ingest.sites.recognition import site_of
from rag.ingest.sites.site import NO_SITE, PAGES, WEB_PAGES, Site, extension_of
from rag.ingest.sources.community.listing import post_in
from rag.ingest.sources.community.posts import Post
from rag.ingest.sources.entry import Entry, Listing, mirror_of, read_notes, write_notes
from rag.ingest.sources.fence import Fence
from rag.ingest.sources.folder import Mounts
from rag.ingest.sources.listing import list_source
from rag.ingest.sources.selection import is_private_key, own_file
from rag.settings import RagSettings, SourceSettings
from rag.store.writer import DocumentKey, StoredDocument
from rag.tables.schema import Sheet
from rag.tables.sheets import read_sheets
from rag.text import content_hash, shorten
from rag.types import DEFAULT_COLLECTION, IndexReport, Progress

_ADDRESS = "address of "  # Before a path, it makes a partial of where that page is published.


@dataclass(frozen=True)
class Document:
    source: SourceSettings
    entry: Entry
    hash: str
    name: str
    converted: Converted
    stamp: str  # of the entry, its source's settings and the partials that it includes
    sheets: tuple[Sheet, ...] = ()
    site: Site = NO_SITE
    had_secrets: bool = False
    post: Post | None = None

    def stored(self, recipe: str) -> StoredDocument:
        return StoredDocument(self.stamp, self.hash, recipe)


@dataclass
class Scan:
    report: IndexReport = field(default_factory=IndexReport)
    documents: dict[DocumentKey, Document] = field(default_factory=dict)  # new or changed
    removed: list[DocumentKey] = field(default_factory=list)
    touched: dict[DocumentKey, str] = field(default_factory=dict)  # a new stamp, for the same content


async def scan(
    settings: RagSettings,
    stored: Mapping[DocumentKey, StoredDocument],
    progress: Progress,
    recipe: str,
    *,
    refresh: Collection[str] | None = None,
) -> Scan:
    """A document that was indexed by another `recipe` counts as changed.

    `refresh` holds the keys of the remote sources to fetch (None: all). The others are read from their mirrors.
    """
    found = Scan()
    indexed: dict[str, dict[str, StoredDocument]] = {}
    for (key, path), document in stored.items():
        indexed.setdefault(key, {})[path] = document
    with Converter(speaker_notes=settings.index.speaker_notes) as converter:
        # Restricted sources first, as where their addresses lead is fenced off from the rest.
        for source in sorted(settings.all_sources, key=lambda source: source.collection == DEFAULT_COLLECTION):
            key = source.key(settings.data_dir)
            part = _SourceScan(found, settings, source, indexed.pop(key, {}), recipe, converter)
            await part.run(not source.is_remote or refresh is None or key in refresh, progress)
    found.removed += [(key, path) for key, paths in indexed.items() for path in paths]  # no longer configured
    found.report.removed = [path for _, path in found.removed]
    return found


@dataclass
class _SourceScan:
    found: Scan
    settings: RagSettings
    source: SourceSettings
    stored: Mapping[str, StoredDocument]
    recipe: str
    converter: Converter
    listing: Listing = field(default_factory=Listing)
    site: Site = NO_SITE

    def __post_init__(self) -> None:
        self.key = self.source.key(self.settings.data_dir)
        self.mirror = mirror_of(self.settings.data_dir, self.key)
        self.citing = content_hash(self.source.link or "", self.source.style)[:8]

    async def run(self, fetch: bool, progress: Progress) -> None:
        report = self.found.report
        if self.key in report.sources:
            self._fail("", "It is listed twice under [[sources]]. Remove one, or point each at its own folder.")
            return
        report.sources[self.key] = {}
        report.fetched += [self.key] if fetch else []
        try:
            gone = await self._look(fetch, progress)
        except (DocentError, OSError) as error:
            self._fail("", str(error))
            gone = await self._look_without_source(progress)
        self.found.removed += [(self.key, path) for path in gone]
        for place, cause in self.listing.failed.items():
            self._fail(place, cause)
        report.skipped |= self.listing.skipped

    async def _look(self, fetch: bool, progress: Progress) -> list[str]:
        """Returns the paths that leave the index."""
        source = self.source
        mounts = Mounts(source.path, self.mirror, self.stored) if source.path and not source.allow_empty else None
        if mounts and mounts.is_deleted_file():
            self._fail("", f"{source.path} does not exist any more. Put it back, or remove the source.")
            return list(self.stored)
        if not (listing := await list_source(self.settings, source, fetch, progress)):
            return self._fenced(self.stored)
        if mounts:
            mounts.check(listing)
        self.listing, self.site = listing, site_of(source, listing, self.mirror)
        if listing.fenced:
            listing.skip(f"{listing.fenced} of the documents of {source.label}", "they belong to another collection")
        return self._compare(progress)

    async def _look_without_source(self, progress: Progress) -> list[str]:
        """A new fence or way of reading does not wait for a source to come back."""
        if self.source.is_remote:
            with suppress(DocentError, OSError):
                return await self._look(False, progress)
        return self._fenced(self.stored)

    def _fenced(self, paths: Collection[str]) -> list[str]:
        with suppress(DocentError):  # a bad pattern, which its own source reports
            return list(filter(Fence(self.settings, self.source).covers, paths)) if paths else []
        return []

    def _fail(self, place: str, cause: str) -> None:
        report = self.found.report
        report.sources[self.key][place] = cause
        name = place or self.source.label
        report.failed[f"{name} ({self.key})" if name in report.failed else name] = cause

    def _compare(self, progress: Progress) -> list[str]:
        entries = self.listing.entries
        if not self.settings.tables.enabled:
            for entry in filter(_is_table, entries):
                self.listing.skip(entry.path, "tables are turned off")
            entries = [entry for entry in entries if not _is_table(entry)]
        notes = self.mirror / "left-out.json"  # so that these are not read again at each run
        known, left_out = read_notes(notes), {}
        for done, entry in enumerate(entries, 1):
            stamp = self.recipe + self._stamp(entry, ())
            try:
                noted, why = known.get(entry.path, ("", ""))
                if why := why if noted == stamp else self._read(entry):
                    left_out[entry.path] = [stamp, why]
                    self.listing.skip(entry.path, why)
            except DocentError as error:
                self._fail(entry.path, str(error))
            except OSError as error:
                self._fail(entry.path, f"it cannot be read: {error.strerror}")
            progress("Reading", done, len(entries))
        if left_out != known:
            write_notes(notes, left_out)
        self._report_unread(entries)
        present = {entry.path for entry in entries} - left_out.keys()
        self._report_secrets(present)
        absent = [path for path in self.stored if path not in present]
        unreadable = tuple(f"{place}/" for place in self.listing.failed)
        kept = {path for path in absent if f"{path}/".startswith(unreadable)}
        kept.difference_update(self._fenced(kept))
        return [path for path in absent if path not in kept]

    def _report_unread(self, entries: Collection[Entry]) -> None:
        """Names what could not be read in each file, at every run and not only the one that read it."""
        notes = self.mirror / "unread.json"
        known, unread = read_notes(notes), {}
        for entry in entries:
            document = self.found.documents.get((self.key, entry.path))
            old = known.get(entry.path) if entry.path in self.stored else None
            if parts := "; ".join(document.converted.unread) if document else old:
                unread[entry.path] = self.listing.skipped[f"part of {entry.path}"] = shorten(parts, 500)
        if unread != known:
            write_notes(notes, unread)

    def _report_secrets(self, present: Collection[str]) -> None:
        """At every run, until the file is mended."""
        notes, read = self.mirror / "redacted.json", self.found.documents
        known = read_notes(notes)
        paths = [p for p in present if (read[self.key, p].had_secrets if (self.key, p) in read else p in known)]
        if set(paths) != known.keys():
            write_notes(notes, {path: [] for path in paths})
        self.found.report.redacted += sorted(paths)

    def _read(self, entry: Entry) -> str | None:
        """Says why, if it is left out."""
        report, key, stored = self.found.report, (self.key, entry.path), self.stored.get(entry.path)
        current = stored if stored and stored.recipe == self.recipe else None
        partials = _partials_in(current.stamp) if current else []
        stamp = self._stamp(entry, partials)
        if current and current.stamp == stamp:
            report.unchanged += 1
            return None
        if entry.size > MAX_BYTES and extension_of(entry.path) in API_ENDINGS:
            return "too large to be an OpenAPI description"
        data = entry.read()
        if current and current.hash == self._hash(entry, data, {path: self._partial(entry, path) for path in partials}):
            report.unchanged += 1
            self.found.touched[key] = stamp
            return None
        if is_private_key(data):
            raise DocentError("it is a private key, which is never indexed. Move it out of the source")
        if own := own_file(data):
            return f"it is Docent's own {own}"
        try:
            document = self._convert(entry, data)
        except EmptiedError as error:
            return str(error)
        if document.converted.draft:
            return "a draft"
        for sheet in document.sheets:
            for place, note in sheet.notes:
                self.listing.skip(f"{sheet.name}, {place}", note)
        self.found.documents[key] = document
        (report.changed if stored else report.added).append(entry.path)
        return None

    def _convert(self, entry: Entry, data: bytes) -> Document:
        if self.source.is_community:
            post, digest = post_in(data), self._hash(entry, data, {})
            return Document(self.source, entry, digest, "", Converted(post.text), self._stamp(entry, ()), post=post)
        partials: dict[str, bytes | None] = {}  # A missing one counts too, as it may appear.

        def sibling(path: str) -> bytes | None:
            partials[path] = self._partial(entry, path)
            return partials[path]

        whole = self.converter.convert(entry.path, data, sibling, self.site, entry.url)
        for path in linked_pages(entry.path, whole.text, self.site) if self.source.link and not entry.url else ():
            sibling(_ADDRESS + path)  # so that a link follows a change in its target's slug
        converted = redact_converted(whole)
        name = converted.title or PurePosixPath(entry.path).stem
        digest = self._hash(entry, data, partials)
        mark, order = self.settings.tables.decimal_mark, self.settings.tables.date_order
        sheets = read_sheets(entry.path, converted.grids, mark, order) if _is_table(entry) else ()
        stamp = self._stamp(entry, list(partials))
        return Document(
            self.source, entry, digest, name, replace(converted, grids=()), stamp, sheets, self.site, converted != whole
        )

    def _options(self, entry: Entry) -> str:
        """Stands for the settings that a file is read and cited by."""
        tables = self.settings.tables
        if self.source.is_community:  # A post's title is a phrase.
            return content_hash(str(self.settings.language), json.dumps(self.settings.phrases))[:8]
        if extension_of(entry.path) in PAGES:
            return f"{self.citing}:{self.site.stamp}"
        if extension_of(entry.path) == ".pptx" and self.settings.index.speaker_notes:
            return f"{self.citing}:notes"
        conventions = f"{tables.decimal_mark or ''}{tables.date_order or ''}"
        return f"{self.citing}:{tables.searched_rows}{conventions}" if _is_table(entry) else self.citing

    def _find(self, reader: Entry, path: str) -> Entry | None:
        if extension_of(reader.path) in WEB_PAGES:  # It asks for style sheets alone.
            return self.listing.obeyed(path)
        return self.listing.find(self.site.located(path.removeprefix(_ADDRESS)))

    def _partial(self, reader: Entry, path: str) -> bytes | None:
        if (page := path.removeprefix(_ADDRESS)) != path:
            target, link, style = Converted("", fields=self.site.fields_of(page)), self.source.link, self.source.style
            return str(Citer(page, target, url=None, link=link, style=style, site=self.site).url).encode()
        entry = self._find(reader, path)
        data = entry.read() if entry else None
        return None if data and (is_private_key(data) or own_file(data)) else data

    def _hash(self, entry: Entry, data: bytes, partials: Mapping[str, bytes | None]) -> str:
        return content_hash(self._options(entry), entry.url or "", data, *(each or b"" for each in partials.values()))

    def _stamp(self, entry: Entry, partials: Collection[str]) -> str:
        """The partials are named on a second line, so that the next run can check them without reading the page."""
        stamp = f"{entry.stamp}:{self._options(entry)}"
        if not partials:
            return stamp
        return f"{stamp}\n" + json.dumps({path: (each := self._find(entry, path)) and each.stamp for path in partials})


def _is_table(entry: Entry) -> bool:
    return extension_of(entry.path) in TABLE_ENDINGS


def _partials_in(stamp: str) -> list[str]:
    return list(json.loads(stamp.partition("\n")[2])) if "\n" in stamp else []
