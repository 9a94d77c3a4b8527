"""Decides which files of a source are documents. Docent's own, which can have any name, are known by content."""

import re
import tomllib
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from rag.errors import DocentError
from rag.ingest.formats.registry import ENDINGS
from rag.ingest.sites.site import extension_of
from rag.ingest.sources.entry import Listing
from rag.settings import SourceSettings
from rag.sqlite import APPLICATION_ID

WANTED_ENDINGS = frozenset(ENDINGS)

# Nobody expects these to be indexed, so they would only crowd the report.
_ASSET = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|woff2?|ttf|eot|mp[34]|webm|pyc)")
_UNWANTED_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX", "_drafts", "Thumbs.db"}
# A page called secrets.md is usually about secrets; a secrets.txt holds them.
_SECRET = re.compile(
    r"(.*\.(env|pem|key|p12|pfx|kdbx)|id_(rsa|dsa|ecdsa|ed25519))(\.txt)?"
    r"|(secrets?|credentials?|passwords?|tokens?|(api|private)[-_ ]?keys?)"
    r"\.(txt|csv|tsv|xlsx?|sqlite3?|db|json|ya?ml|toml)",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY")

_REPORT = re.compile(rb"\W*<!doctype html>.{0,2000}?<title>Docent report</title>", re.I | re.S)
_QUESTIONS = re.compile(rb'\W*\{\s*"question":[^\n]*"(?:label|relevant)":')
_SETTINGS = re.compile(rb"^(?:\[\[sources\]\]|sources *=|data_dir *=|\[access[\].])", re.M)
_TOKENS = re.compile(rb"^(?:export )?(?:DISCORD|TELEGRAM)_TOKEN=\S", re.M)
_VARIABLES = re.compile(rb"\s*(?:#.*|(?:export )?\w+=.*)?")
_LARGEST_CONFIG = 200_000


def is_page_list(url: str) -> bool:
    return bool(re.search(r"/(llms\.txt|[^/]*sitemap[^/]*\.xml(\.gz)?)$", urlsplit(url).path))


def is_asset(path: str) -> bool:
    return bool(_ASSET.fullmatch(extension_of(path)))


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _UNWANTED_FOLDERS  # Office names its lock files with ~$.


def is_private(path: str) -> bool:
    """Whether a file must not be read, even as part of another."""
    names = re.sub(r"(?<![^/])\.gitbook/includes/", "", path).split("/")  # GitBook keeps its partials there.
    return any(map(is_hidden, names)) or bool(_SECRET.fullmatch(names[-1]))


def is_private_key(data: bytes) -> bool:
    return bool(_PRIVATE_KEY.match(data))


class Selection:
    def __init__(self, source: SourceSettings):
        self._included = _matcher(source.include) if source.include else None
        self._excluded = _matcher(source.exclude) if source.exclude else None

    def excludes(self, path: str) -> bool:
        """A folder's path ends with a slash."""
        return bool(self._excluded and self._excluded(path))

    def matches(self, path: str) -> bool:
        return (not self._included or self._included(path)) and not self.excludes(path)

    def admits(self, path: str, listing: Listing) -> bool:
        """Notes in `listing` a refusal that the operator may not expect."""
        if not self.matches(path):
            return False
        if _SECRET.fullmatch(path.rpartition("/")[2]):
            listing.skip(path, "its name says that it holds secrets")
            return False
        if extension_of(path) in WANTED_ENDINGS:
            return True
        if not is_asset(path):
            listing.skip(path, "not a format that Docent reads")
        return False


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # Most sources have no patterns.

    try:
        spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)
    except (ValueError, re.error) as error:
        raise DocentError(f"A pattern in `include` or `exclude` is not valid: {error}.") from error
    return lambda path: spec.match_file(path.lower())


def own_file(data: bytes) -> str | None:
    """What it is, if it is one."""
    if _REPORT.match(data):
        return "report"
    if _QUESTIONS.match(data):
        return "question set"
    if data.startswith(b"SQLite format 3\0") and int.from_bytes(data[68:72]) == APPLICATION_ID:
        return "database or backup"
    if len(data) <= _LARGEST_CONFIG and (_is_config(data) or _is_environment(data)):
        return "settings"
    return None


def _is_config(data: bytes) -> bool:
    try:
        return bool(_SETTINGS.search(data) and tomllib.loads(data.decode("utf-8-sig")))
    except (ValueError, RecursionError):  # A page that only quotes settings.
        return False


def _is_environment(data: bytes) -> bool:
    return bool(_TOKENS.search(data)) and all(map(_VARIABLES.fullmatch, data.splitlines()))
