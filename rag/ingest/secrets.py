"""Takes real keys and tokens out of a converted document, before any of it is stored or sent to a model."""

from dataclasses import replace

from rag.ingest.formats.types import Converted
from rag.tables.grid import Grid
from rag.text.redaction import redact_document


def redact_converted(found: Converted) -> Converted:
    title = found.title and redact_document(found.title)
    return replace(found, text=redact_document(found.text), title=title, grids=tuple(map(_cleaned, found.grids)))


def _cleaned(grid: Grid) -> Grid:
    texts = "\n".join(cell for row in grid.rows for cell in row if isinstance(cell, str))
    if redact_document(texts) == texts:  # One search is much faster than one a cell.
        return grid
    rows = [[redact_document(cell) if isinstance(cell, str) else cell for cell in row] for row in grid.rows]
    return replace(grid, rows=rows)
