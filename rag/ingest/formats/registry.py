"""Turns a file of any supported format into Markdown."""

from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Self

from rag.errors import DocentError
from rag.ingest.deprecation import opens_as_deprecated
from rag.ingest.formats import asciidoc, md, notebook, plain, scans
from rag.ingest.formats.dialects.files import Files
from rag.ingest.formats.dialects.sphinx import whole_rst
from rag.ingest.formats.style_sheets import linked_sheets
from rag.ingest.formats.types import MARK, Converted, Sibling
from rag.ingest.formats.worker import Worker
from rag.ingest.sites.site import NO_SITE, Site, extension_of
from rag.text import decode

__all__ = ["API_ENDINGS", "DATABASE_ENDINGS", "ENDINGS", "MAX_BYTES", "TABLE_ENDINGS", "Converted", "Converter"]

MAX_BYTES = 50_000_000
MAX_CHARACTERS = 10_000_000

# Modules of this package whose parsers may hang, crash or eat memory.
_RISKY = {".rst": "rst", ".html": "html", ".htm": "html", ".pdf": "pdf", ".docx": "docx", ".pptx": "pptx"}
_TABLES = {".csv": "delimited", ".tsv": "delimited", ".xlsx": "workbook", ".xls": "workbook"}
DATABASE_ENDINGS = (".sqlite", ".sqlite3", ".db")
_TABLES |= dict.fromkeys(DATABASE_ENDINGS, "database")
_RISKY |= _TABLES
TABLE_ENDINGS = tuple(_TABLES)
API_ENDINGS = (".json", ".yaml", ".yml")  # Most such files are no documents.
_ASCIIDOC = (".adoc", ".asciidoc")
ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".ipynb", *_ASCIIDOC, *_RISKY, *API_ENDINGS)


class Converter:
    """Converts files, giving a parser at most `seconds` and `megabytes` for each."""

    def __init__(self, seconds: float = 60, megabytes: int = 1024, *, speaker_notes: bool = False) -> None:
        self._speaker_notes = speaker_notes
        self._worker = Worker(seconds, megabytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.stop()

    def convert(
        self, path: str, data: bytes, sibling: Sibling, site: Site = NO_SITE, url: str | None = None
    ) -> Converted:
        """Blocks. `path` is relative to its source, and `sibling` reads other files of that source.

        A page that came from a `url` asks for its style sheets by their URLs.
        """
        ending = extension_of(path)
        if ending not in ENDINGS:
            raise DocentError(f"its format is not one of {', '.join(ENDINGS)}")
        if len(data) > MAX_BYTES:
            raise DocentError(f"it is larger than {MAX_BYTES // 10**6} MB")
        found: Converted
        if ending == ".rst":
            files = Files(sibling, [path])
            whole = whole_rst(decode(data), files, site.variables).encode()
            found = self._worker.run(f"{__package__}.rst", whole)
            found = replace(found, unread=files.unread() + found.unread)
        elif ending in _RISKY:
            if not data:
                raise DocentError("it is empty")
            options: dict[str, object] = {"speaker_notes": self._speaker_notes} if ending == ".pptx" else {}
            if _RISKY[ending] == "html":
                options["sheets"] = linked_sheets(data, url or path, sibling)
            found = self._worker.run(f"{__package__}.{_RISKY[ending]}", data, **options)
            if ending == ".pdf":
                found = scans.filled_in(found, partial(self._worker.run, f"{__package__}.pdf", data))
        elif ending in API_ENDINGS:
            from rag.ingest.formats import openapi

            found = self._worker.run(openapi.__name__, b"", path=path, files=openapi.files_of(path, data, sibling))
        elif ending in _ASCIIDOC:
            found = asciidoc.read(path, data, sibling)
        elif ending == ".txt" and not PurePosixPath(path).name.startswith("llms"):  # Those are Markdown.
            found = plain.read(data)
        elif ending == ".ipynb":
            cells = notebook.read(data)
            found = md.read(path, cells.text.encode(), sibling, site)
            found = replace(found, unread=cells.unread + found.unread)
        else:
            found = md.read(path, data, sibling, site)
        if len(found.text) > MAX_CHARACTERS:
            raise DocentError(f"it has more than {MAX_CHARACTERS // 10**6} million characters of text")
        return replace(found, deprecated=found.deprecated or opens_as_deprecated(MARK.sub("", found.text[:2000])))
