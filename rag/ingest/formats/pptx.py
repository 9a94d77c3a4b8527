"""PowerPoint decks: a section for each slide, with its tables and charts."""

from collections.abc import Iterable, Iterator
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from rag.errors import EmptiedError
from rag.ingest.formats import office
from rag.ingest.formats.cells import Cell, plain_table, table
from rag.ingest.formats.equations import raised
from rag.ingest.formats.pptx_hidden import Pruner, is_shown
from rag.ingest.formats.types import Converted
from rag.text.markdown import literal


def read(data: bytes, *, speaker_notes: bool = False) -> Converted:
    deck, sections, shown = Presentation(office.checked(data)), [], []
    pruner = Pruner()
    for number, slide in enumerate(deck.slides, 1):
        if slide.element.get("show") in ("0", "false"):
            continue
        pruner.prune(slide)
        shapes = [shape for shape in slide.shapes if is_shown(shape) and _is_on_slide(shape, deck)]
        shown += [shape.element for shape in shapes]
        for properties in slide.element.xpath(".//a:r/a:rPr[@baseline > 0]"):
            properties.getparent().text = raised(properties.getparent().text)
        title = slide.shapes.title
        heading = _line(title.text) if title in shapes else ""
        blocks = list(_blocks(shape for shape in shapes if shape != title))
        if speaker_notes and slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            blocks.append(_lines(notes.text))
        if body := "\n\n".join(filter(None, blocks)) or heading:
            sections.append(f"## {heading or f'Slide {number}'}\n\n{body}")
    unread = office.unread(shown, but="chart") + office.patched(pruner.patched)
    if not sections:
        raise EmptiedError("; ".join(["it has no text", *unread]))
    return Converted("\n\n".join(sections), unread=unread)


def _is_on_slide(shape: Any, deck: Any) -> bool:
    """Authors park drafts beside the slide, where no audience sees them."""
    if None in (shape.left, shape.top, shape.width, shape.height, deck.slide_width, deck.slide_height):
        return True
    return bool(-shape.width <= shape.left <= deck.slide_width and -shape.height <= shape.top <= deck.slide_height)


def _blocks(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if isinstance(shape, GroupShape):
            yield from _blocks(filter(is_shown, shape.shapes))
        elif shape.has_text_frame:
            yield _lines(shape.text_frame.text)
        elif getattr(shape, "has_table", False):
            yield table([[_cell(cell) for cell in row.cells if not cell.is_spanned] for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield _line(chart.chart_title.text_frame.text)
    try:
        plots = list(chart.plots)
    except ValueError:  # a kind of chart that the library does not know
        return
    for plot in plots:
        rows = [["", *plot.categories], *([series.name, *series.values] for series in plot.series)]
        yield plain_table([_line("" if cell is None else str(cell)) for cell in row] for row in rows)


def _cell(cell: Any) -> Cell:
    return Cell(_line(cell.text), cell.span_width, cell.span_height)


def _line(text: str) -> str:
    return literal(" ".join(text.split()))


def _lines(text: str) -> str:
    return "\n".join(map(_line, text.splitlines())).strip()
