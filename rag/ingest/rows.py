"""Turns a document into the index's chunk rows. A table's row is written as a small document of its own."""

import re
from dataclasses import replace

from rag.editions import Edition, edition_of
from rag.ingest.chunker import Chunk, Chunker
from rag.ingest.citing import Citer
from rag.ingest.deprecation import opens_as_deprecated
from rag.ingest.scan import Document
from rag.languages.terms import Analyzer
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


def prose_rows(
    source_key: str, document: Document, citer: Citer, chunker: Chunker, analyzer: Analyzer
) -> list[ChunkRow]:
    path, converted = document.entry.path, document.converted
    deprecated = converted.deprecated or opens_as_deprecated(converted.text, converted.title)
    return [
        _row(chunk, edition_of(path, chunk.title, deprecated).within(source_key), citer, analyzer)
        for chunk in chunker.chunks(converted.text, document.name, converted.title)
    ]


def table_rows(document: Document, limit: int, citer: Citer, chunker: Chunker, analyzer: Analyzer) -> list[ChunkRow]:
    """Chunks for a table, one row each, so that a row's tags are never taken for its neighbour's."""
    rows = []
    for number, sheet in enumerate(document.sheets):
        naming = _naming_column(sheet)
        for at, cells in enumerate(sheet.rows[:limit]):
            for chunk in chunker.chunks(_row_text(sheet, cells, naming), sheet.name, sheet.name):
                rows.append(replace(_row(chunk, Edition(), citer, analyzer), place=(number, at)))
    return rows


def _row(chunk: Chunk, edition: Edition, citer: Citer, analyzer: Analyzer) -> ChunkRow:
    return ChunkRow(
        hash=content_hash(chunk.plain),
        title=chunk.title,
        url=citer.url_of(chunk),
        terms=" ".join(analyzer.terms(chunk.plain)),
        text=citer.absolute(chunk.text),
        plain=chunk.plain,
        edition=edition,
        pieces={content_hash(piece): piece for piece in chunk.pieces},
    )
