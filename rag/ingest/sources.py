"""Lists the documents of a source."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from rag.errors import DocentError
from rag.settings import SourceSettings

ENDINGS = {".md", ".markdown", ".txt"}


@dataclass(frozen=True)
class Entry:
    path: str  # relative to its source
    stamp: str  # changes whenever the content may have
    url: str | None
    read: Callable[[], bytes]


def list_entries(source: SourceSettings) -> list[Entry]:
    root = source.path
    if not root.exists():
        raise DocentError(f"{root} does not exist. Set `path` under [[sources]] to your documents.")
    files = [root] if root.is_file() else _walk(root)
    return [_entry(file, root.parent if root.is_file() else root, source.link) for file in files]


def _walk(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            file = Path(folder, name)
            if not name.startswith(".") and file.suffix.lower() in ENDINGS and not file.is_symlink():
                yield file


def _entry(file: Path, root: Path, link: str | None) -> Entry:
    path, stat = file.relative_to(root).as_posix(), file.stat()
    stamp = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{link}"
    return Entry(path, stamp, link and f"{link}/{quote(path)}", file.read_bytes)
