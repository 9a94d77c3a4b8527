"""Turns a document into the index's chunk rows. A table's row is written as a small document of its own."""

import re
from dataclasses import dataclass, replace

from rag.editions import Edition, edition_of
from rag.ingest.chunker import Chunk, Chunker
from rag.ingest.citing import Citer
from rag.ingest.deprecation import opens_as_deprecated
from rag.ingest.pieces import PieceCutter
from rag.ingest.scan import Document
from rag.store.writer import ChunkRow
from rag.tables.schema import Cell, Column, Sheet
from rag.text import content_hash, shorten

_MARKUP = re.compile(r"[\\`*<\[\]]|(?<!\w)_|_(?!\w)")


def _naming_column(sheet: Sheet) -> int:
    """The first column of text that tells most rows apart."""
    texts = [at for at, column in enumerate(sheet.columns) if column.kind == "text"]
    sample = sheet.rows[:1000]
    return next((at for at in texts if len({row[at] for row in sample}) > len(sample) / 2), texts[0] if texts else 0)


def _row_text(sheet: Sheet, row: list[Cell], naming: int) -> str:
    """Markdown, with each cell beside its header."""
    lines = [_line(column, cell) for column, cell in zip(sheet.columns, row, strict=True) if cell is not None]
    return f"## {_escaped(shorten(str(row[naming] or ''), 100))}\n\n" + "\n".join(lines)


def _line(column: Column, cell: Cell) -> str:
    return "- " + _escaped(f"{column.name}: {cell}")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


@dataclass(frozen=True)
class RowMaker:
    chunker: Chunker
    cutter: PieceCutter

    def prose_rows(self, source_key: str, document: Document, citer: Citer) -> list[ChunkRow]:
        path, converted = document.entry.path, document.converted
        deprecated = converted.deprecated or opens_as_deprecated(converted.text, converted.title)
        return [
            replace(row, edition=edition_of(path, row.title, deprecated).within(source_key))
            for row in self._rows(self.chunker.chunks(converted.text, document.name, converted.title), citer)
        ]

    def table_rows(self, document: Document, limit: int, citer: Citer) -> list[ChunkRow]:
        """Chunks for a table, one row each, so that a row's tags are never taken for its neighbour's."""
        rows = []
        for number, sheet in enumerate(document.sheets):
            naming = _naming_column(sheet)
            for at, cells in enumerate(sheet.rows[:limit]):
                chunks = self.chunker.chunks(_row_text(sheet, cells, naming), sheet.name, sheet.name)
                rows += [replace(row, place=(number, at)) for row in self._rows(chunks, citer)]
        return rows

    def _rows(self, chunks: list[Chunk], citer: Citer) -> list[ChunkRow]:
        texts = [citer.absolute(chunk.text) for chunk in chunks]
        given = [(each.title, each.plain.rpartition("\n")[0], text) for each, text in zip(chunks, texts, strict=True)]
        return [
            ChunkRow(
                hash=content_hash(chunk.plain),
                title=chunk.title,
                url=citer.url_of(chunk),
                terms=" ".join(self.cutter.terms(chunk.plain)),
                text=text,
                plain=chunk.plain,
                edition=Edition(),
                pieces=pieces,
            )
            for chunk, text, pieces in zip(chunks, texts, self.cutter.pieces(given), strict=True)
        ]
