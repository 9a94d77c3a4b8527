"""Compares the sources with the index, and reads what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from rag.errors import DocentError
from rag.files import decode
from rag.ingest.report import Progress, Report
from rag.ingest.sources import Entry, list_entries
from rag.settings import RagSettings
from rag.store.writer import DocumentKey, StoredDocument
from rag.text import content_hash


@dataclass(frozen=True)
class Document:
    entry: Entry
    hash: str
    text: str  # Markdown
    name: str

    def stored(self, recipe: str) -> StoredDocument:
        return StoredDocument(self.entry.stamp, self.hash, recipe)


@dataclass
class Scan:
    report: Report = field(default_factory=Report)
    documents: dict[DocumentKey, Document] = field(default_factory=dict)  # new or changed
    removed: list[DocumentKey] = field(default_factory=list)
    touched: dict[DocumentKey, str] = field(default_factory=dict)  # a new stamp, for the same content


async def scan(
    settings: RagSettings, stored: Mapping[DocumentKey, StoredDocument], progress: Progress, recipe: str
) -> Scan:
    """A document that was indexed by another `recipe` counts as changed."""
    found = Scan()
    entries: dict[DocumentKey, Entry] = {}
    for source in settings.sources:
        name = source.path.name
        try:
            entries |= {(name, entry.path): entry for entry in list_entries(source)}
        except (DocentError, OSError) as error:
            found.report.failed[name] = str(error)
    found.removed = [key for key in stored if key not in entries and key[0] not in found.report.failed]
    found.report.removed = [path for _, path in found.removed]
    for done, (key, entry) in enumerate(entries.items(), 1):
        try:
            _read(found, key, entry, stored.get(key), recipe)
        except (DocentError, OSError) as error:
            found.report.failed[entry.path] = str(error)
        progress("Reading", done, len(entries))
    return found


def _read(found: Scan, key: DocumentKey, entry: Entry, stored: StoredDocument | None, recipe: str) -> None:
    current = stored if stored and stored.recipe == recipe else None
    if current and current.stamp == entry.stamp:
        found.report.unchanged += 1
        return
    data = entry.read()
    digest = content_hash(entry.url or "", data)
    if current and current.hash == digest:
        found.report.unchanged += 1
        found.touched[key] = entry.stamp
        return
    found.documents[key] = Document(entry, digest, decode(data), PurePosixPath(entry.path).stem)
    (found.report.changed if stored else found.report.added).append(entry.path)
