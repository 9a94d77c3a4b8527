"""Lists the documents of a local folder or file, and tells an unmounted folder from an emptied one."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from rag.errors import DocentError
from rag.ingest.formats.wal import log_stamp, read_committed
from rag.ingest.sources.entry import Entry, Listing, read_notes, write_notes
from rag.ingest.sources.fence import own_folders
from rag.ingest.sources.locations import real
from rag.ingest.sources.selection import Selection, is_hidden, is_private
from rag.settings import SourceSettings
from rag.text import content_hash

_DEEPEST = 100  # folders

_UNMOUNTED = "is empty and is not the folder that was indexed, so its old content is kept. Mount it again"


def list_folder(source: SourceSettings, is_fenced: Callable[[str], bool]) -> Listing:
    """Lists a local source, leaving out the files and folders that `is_fenced` names."""
    assert source.path is not None
    if not source.path.exists():
        if source.allow_empty:
            return Listing()
        raise DocentError(f"{source.path} does not exist. Mount it, or set `path` under [[sources]] to your documents.")
    is_folder = source.path.is_dir()
    folder = _Folder(source.path if is_folder else source.path.parent, Selection(source), is_fenced)
    if is_folder:
        folder.walk("")
    elif source.path.is_file() and folder.selection.admits(source.path.name, folder.listing):
        folder.listing.entries.append(_entry(source.path.name, str(source.path), source.path.stat()))
    return folder.listing


def identity(folder: Path) -> str:
    """Stays while files come and go, and changes when a disk is unmounted from it. Empty if there is no folder."""
    try:
        stat = folder.stat()
    except OSError:
        return ""
    return f"{stat.st_dev}:{stat.st_ino}"


def fingerprint(source: SourceSettings, data_dir: Path | None = None) -> str:
    """Changes when a document of a local source does, or when the source comes or goes."""
    try:
        # With no patterns, as an excluded file may be a partial that a page includes.
        whole = source.model_copy(update={"include": (), "exclude": ()})
        root, own = real(source.path or Path()), map(real, own_folders(data_dir) if data_dir else ())
        fenced = {place.relative_to(root).as_posix() for place in own if root in place.parents}
        listing = list_folder(whole, fenced.__contains__)
    except (DocentError, OSError) as error:
        return content_hash(str(error))
    entries = listing.entries + listing.style_sheets
    return content_hash("\n".join(f"{entry.path}:{entry.stamp}" for entry in entries), *listing.failed)


class _Folder:
    def __init__(self, root: Path, selection: Selection, is_fenced: Callable[[str], bool]):
        self.selection = selection
        self.listing = Listing(find=self._find, obeyed=self._obeyed, mounts={"": identity(root)})
        self._root = real(root)
        self._is_fenced = is_fenced

    def walk(self, prefix: str) -> None:
        with os.scandir(self._root / prefix) as found:
            items = sorted(found, key=lambda item: item.name)
        for item in items:
            path = prefix + item.name
            if is_hidden(item.name) or self._is_fenced(path):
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
            self._enter(path)
        elif item.name.endswith(".css"):
            self.listing.style_sheets.append(_entry(path, item.path, item.stat()))
        elif item.is_file() and not item.name.endswith(("-wal", "-shm")) and self.selection.admits(path, self.listing):
            self.listing.entries.append(_entry(path, item.path, item.stat()))

    def _enter(self, path: str) -> None:
        if self.selection.excludes(path + "/"):
            return
        if path.count("/") >= _DEEPEST:
            self.listing.failed[path] = f"it is more than {_DEEPEST} folders deep. Move it up, or exclude it"
            return
        if os.path.ismount(self._root / path):
            self.listing.mounts[path] = identity(self._root / path)
        self.walk(path + "/")

    def _obeyed(self, path: str) -> Entry | None:
        file = self._root / path
        with suppress(OSError):
            return _entry(path, str(file), file.stat()) if file.is_file() else None
        return None

    def _find(self, path: str) -> Entry | None:
        try:
            file = real(self._root / path)
            inside = file.relative_to(self._root).as_posix()
            if self._is_fenced(inside) or is_private(inside) or not file.is_file():
                return None
            return _entry(path, str(file), file.stat())
        except (OSError, ValueError):  # gone, or outside the root
            return None


def _entry(path: str, file: str, stat: os.stat_result) -> Entry:
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}{log_stamp(file)}"
    return Entry(path, stamp, stat.st_size, partial(read_committed, file))


class Mounts:
    """Remembers which folder was at the source's path, and at each mount point in it."""

    def __init__(self, path: Path, mirror: Path, stored: Collection[str]) -> None:
        self._path = path
        self._stored = stored
        self._file = mirror / "mounts.json"
        self._known = read_notes(self._file)

    def is_deleted_file(self) -> bool:
        """Whether the source was one file, which is gone from a folder that is still there."""
        path = self._path
        return path.name in self._stored and not path.exists() and self._known.get("") == identity(path.parent)

    def check(self, listing: Listing) -> None:
        """Raises if the whole source was unmounted, and notes in `listing` each part that was."""
        paths, mounts = [entry.path for entry in listing.entries], dict(listing.mounts)
        if self._stored and not paths and not listing.fenced and self._known.get("") != mounts[""]:
            raise DocentError(f"It {_UNMOUNTED}, or remove the source.")
        for folder in self._known.keys() - mounts.keys():
            was_used, is_used = (any(path.startswith(f"{folder}/") for path in each) for each in (self._stored, paths))
            if was_used and not is_used and (self._path / folder).is_dir():
                listing.failed[folder] = f"it {_UNMOUNTED}, or delete the folder"
                mounts[folder] = self._known[folder]
        if mounts != self._known:
            write_notes(self._file, mounts)
