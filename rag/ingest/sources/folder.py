"""Lists the documents of a local folder or file."""

import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from rag.errors import DocentError
from rag.ingest.sources.entry import Entry, Listing
from rag.ingest.sources.selection import Selection, is_hidden, is_private
from rag.source_settings import SourceSettings
from rag.text import content_hash


def list_folder(source: SourceSettings, fenced: Collection[Path] = ()) -> Listing:
    """`fenced` names files and folders that are left alone where they lie inside the source."""
    assert source.path is not None
    if not source.path.exists():
        if source.allow_empty:
            return Listing()
        raise DocentError(f"{source.path} does not exist. Mount it, or set `path` under [[sources]] to your documents.")
    is_folder = source.path.is_dir()
    folder = _Folder(source.path if is_folder else source.path.parent, Selection(source), fenced)
    if is_folder:
        folder.walk("")
    elif source.path.is_file() and folder.selection.admits(source.path.name, folder.listing):
        folder.listing.entries.append(_entry(source.path.name, str(source.path), source.path.stat()))
    return folder.listing


def fingerprint(source: SourceSettings, data_dir: Path | None = None) -> str:
    """Changes when a document of a local source does, or when the source comes or goes."""
    try:
        # With no patterns, as an excluded file may be a partial that a page includes.
        whole = source.model_copy(update={"include": (), "exclude": ()})
        listing = list_folder(whole, [data_dir] if data_dir else [])
    except (DocentError, OSError) as error:
        return content_hash(str(error))
    return content_hash("\n".join(f"{entry.path}:{entry.stamp}" for entry in listing.entries), *listing.failed)


class _Folder:
    def __init__(self, root: Path, selection: Selection, fenced: Collection[Path]):
        self.selection = selection
        self.listing = Listing(find=self._find)
        self._root = _real(root)
        self._fenced = {
            place.relative_to(self._root).as_posix() for place in map(_real, fenced) if self._root in place.parents
        }

    def walk(self, prefix: str) -> None:
        with os.scandir(self._root / prefix) as found:
            items = sorted(found, key=lambda item: item.name)
        for item in items:
            path = prefix + item.name
            if is_hidden(item.name) or path in self._fenced:
                continue
            try:
                self._visit(item, path)
            except OSError as error:
                self.listing.failed[path] = f"it cannot be read: {error.strerror}"

    def _visit(self, item: os.DirEntry[str], path: str) -> None:
        if not path.isascii() and (shown := path.encode(errors="replace").decode()) != path:
            self.listing.skip(shown, "its name is not valid UTF-8")
        elif item.is_symlink():
            if not (entry := self._find(path)):
                self.listing.skip(path, "a link that does not lead to a document inside the folder")
            elif self.selection.admits(path, self.listing):
                self.listing.entries.append(entry)
        elif item.is_dir():
            if not self.selection.excludes(path + "/"):
                self.walk(path + "/")
        elif item.is_file() and self.selection.admits(path, self.listing):
            self.listing.entries.append(_entry(path, item.path, item.stat()))

    def _find(self, path: str) -> Entry | None:
        try:
            file = _real(self._root / path)
            inside = file.relative_to(self._root)
            fenced = any(place.as_posix() in self._fenced for place in (inside, *inside.parents))
            if fenced or is_private(inside.as_posix()) or not file.is_file():
                return None
            return _entry(path, str(file), file.stat())
        except (OSError, ValueError):  # gone, or outside the root
            return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def _entry(path: str, file: str, stat: os.stat_result) -> Entry:
    return Entry(path, f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}", stat.st_size, partial(_load, file))


def _load(file: str) -> bytes:
    return Path(file).read_bytes()
