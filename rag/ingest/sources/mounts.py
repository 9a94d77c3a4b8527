"""Tells a folder that was unmounted, which keeps its content, from one whose documents were deleted."""

from collections.abc import Collection
from pathlib import Path

from rag.errors import DocentError
from rag.ingest.sources.entry import Listing
from rag.ingest.sources.folder import identity
from rag.ingest.sources.mirror import read_notes, write_notes

_UNMOUNTED = "is empty and is not the folder that was indexed, so its old content is kept. Mount it again"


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
