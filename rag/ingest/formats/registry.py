"""Turns a file of any supported format into Markdown."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Self

from rag.errors import DocentError
from rag.ingest.deprecation import opens_as_deprecated
from rag.ingest.formats import md
from rag.ingest.formats.dialects.files import Files
from rag.ingest.formats.dialects.sphinx import whole_rst
from rag.ingest.formats.types import MARK, Converted, Sibling
from rag.ingest.formats.worker import Worker
from rag.ingest.sites.site import NO_SITE, Site
from rag.text import decode

__all__ = ["DATABASE_ENDINGS", "ENDINGS", "MAX_BYTES", "TABLE_ENDINGS", "Converted", "Converter"]

MAX_BYTES = 50_000_000
MAX_CHARACTERS = 10_000_000

# Modules of this package whose parsers may hang, crash or eat memory.
_RISKY = {".rst": "rst", ".html": "html", ".htm": "html", ".pdf": "pdf", ".docx": "docx", ".pptx": "pptx"}
_TABLES = {".csv": "delimited", ".tsv": "delimited", ".xlsx": "workbook", ".xls": "workbook"}
DATABASE_ENDINGS = (".sqlite", ".sqlite3", ".db")
_TABLES |= dict.fromkeys(DATABASE_ENDINGS, "database")
_RISKY |= _TABLES
TABLE_ENDINGS = tuple(_TABLES)
ENDINGS = (".md", ".markdown", ".mdx", ".txt", *_RISKY)


class Converter:
    """Converts files, giving a parser at most `seconds` and `megabytes` for each."""

    def __init__(self, seconds: float = 60, megabytes: int = 1024, *, speaker_notes: bool = False) -> None:
        self._speaker_notes = speaker_notes
        self._worker = Worker(seconds, megabytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.stop()

    def convert(self, path: str, data: bytes, sibling: Sibling, site: Site = NO_SITE) -> Converted:
        """Blocks. `path` is relative to its source, and `sibling` reads other files of that source."""
        ending = PurePosixPath(path).suffix.lower()
        if ending not in ENDINGS:
            raise DocentError(f"its format is not one of {', '.join(ENDINGS)}")
        if len(data) > MAX_BYTES:
            raise DocentError(f"it is larger than {MAX_BYTES // 10**6} MB")
        if ending == ".rst":
            files = Files(sibling, [path])
            whole = whole_rst(decode(data), files, site.variables).encode()
            found = replace(self._worker.run(f"{__package__}.rst", whole), unread=files.unread())
        elif ending in _RISKY:
            if not data:
                raise DocentError("it is empty")
            options = {"speaker_notes": self._speaker_notes} if ending == ".pptx" else {}
            found = self._worker.run(f"{__package__}.{_RISKY[ending]}", data, **options)
        else:
            found = Converted(decode(data)) if ending == ".txt" else md.read(path, data, sibling, site)
        if len(found.text) > MAX_CHARACTERS:
            raise DocentError(f"it has more than {MAX_CHARACTERS // 10**6} million characters of text")
        return replace(found, deprecated=found.deprecated or opens_as_deprecated(MARK.sub("", found.text[:2000])))
