"""What every kind of source hands over, and its mirror: what is kept between runs, under data_dir/sources."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rag.errors import DocentError
from rag.ingest.formats.registry import MAX_BYTES
from rag.text import content_hash, write_whole

MAX_SKIPPED = 50  # noted for each source


class Entry(NamedTuple):
    path: str  # relative to its source; its ending names the format
    stamp: str  # changes whenever the content may have
    size: int
    load: Callable[[], bytes]
    url: str | None = None  # where it was fetched from, for what is on the web

    def read(self) -> bytes:
        check_size(self.size)
        return self.load()


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by file, folder or URL
    skipped: dict[str, str] = field(default_factory=dict)
    find: Callable[[str], Entry | None] = lambda path: None  # a file that a page includes, listed or not
    # A generator's config or a style sheet. Its text is never shown, so it may be hidden, fenced or above the source.
    obeyed: Callable[[str], Entry | None] = lambda path: None
    style_sheets: list[Entry] = field(default_factory=list)  # of a folder; they change what its pages show
    fenced: int = 0  # documents left to another collection
    mounts: dict[str, str] = field(default_factory=dict)  # the identity of a local root ("") and each mount in it

    def skip(self, place: str, why: str) -> None:
        if len(self.skipped) < MAX_SKIPPED:
            self.skipped.setdefault(place, why)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DocentError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")


def mirror_of(data_dir: Path, key: str) -> Path:
    return data_dir / "sources" / content_hash(key)


def read_notes(file: Path) -> dict[str, Any]:
    try:
        notes = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return notes if isinstance(notes, dict) else {}


def write_notes(file: Path, notes: dict[str, Any]) -> None:
    write_whole(file, json.dumps(notes).encode())
