"""One spelling for each place that a source can name, so that two sources can be compared."""

import os
import posixpath
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rag.settings import SourceSettings, is_git_url, without_credentials

Location = tuple[str, ...]  # a disk, site or repository, then each folder

_PAGE = re.compile(r"[^/]*\.(html?|php|aspx?|xml|gz|txt|md)$", re.I)
_REPOSITORY = re.compile(r"(?:\w+://|[^@/]*@)(?:www\.)?([^:/]+)(?::\d+(?=/))?[:/]*(.*?)(?:/?\.git)?/*", re.I)
_REMOTE = re.compile(r"^\s*url\s*=\s*(\S+)", re.M)


def parts_of(path: str) -> Location:
    """Splits a path into lower-case names: many disks and servers ignore case, so a fence does too."""
    path = posixpath.normpath("/" + unicodedata.normalize("NFC", path).casefold())
    return tuple(filter(None, path.split("/")))


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def on_disk(path: Path) -> Location:
    return "disk", *parts_of(real(path).as_posix())


def on_web(url: str) -> Location:
    """The same with or without https, www and a login."""
    parts = urlsplit(url)
    site = re.sub(r"^www\.|\.?(:(80|443))?$", "", parts.netloc.rpartition("@")[2].lower())
    return f"web:{site}", *parts_of(unquote(parts.path))


def folder_of(url: str) -> str:
    """The path under which a crawl from `url` stays."""
    return _PAGE.sub("", urlsplit(url).path).rstrip("/") + "/"


def files_of(source: SourceSettings) -> list[Location]:
    """Where a folder or repository is: first as it is named, then in the repositories that it is a clone of."""
    path, git, folder = source.path, source.git or "", source.folder or ""
    if path is None:
        if is_git_url(git) and not git.startswith("file://"):
            return [(_repository(git), *parts_of(folder))]
        root = real(Path(unquote(urlsplit(git).path) if git.startswith("file://") else git))
        path = (root.parent if root.name == ".git" else root) / folder
    return [on_disk(path), *_cloned_from(real(path))]


def _repository(url: str) -> str:
    """The same over https and ssh."""
    found = _REPOSITORY.fullmatch(without_credentials(url))
    return (f"git:{found[1]}/{found[2]}" if found else url).lower()


def _cloned_from(path: Path) -> list[Location]:
    for root in (path, *path.parents):
        try:
            config = (root / ".git" / "config").read_text("utf-8", errors="replace")
        except OSError:
            continue
        inside = parts_of(path.relative_to(root).as_posix())
        return [(_repository(url), *inside) for url in _REMOTE.findall(config) if is_git_url(url)]
    return []
