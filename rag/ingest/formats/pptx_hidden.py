"""Takes off a slide the text that is covered, or is in the colour of what is behind it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from lxml import etree
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.shapes.group import GroupShape

from rag.ingest.formats.colours import WHITE, Colour, blends_in
from rag.ingest.formats.drawingml import Theme, colour_of, fill_in, fill_of, is_cover, is_patch, name_of, theme_colours
from rag.ingest.formats.office import XML_PARSER

_Box = tuple[float, float, float, float]  # left, top, right and bottom

_MARGIN = 91_440  # between a shape's edge and its text, in EMU
_HIGHEST_BAR = 914_400  # an inch; a higher box is part of a drawing
_MOST_SHAPES = 300  # that one shape is compared with


@dataclass
class _Placed:
    shape: Any
    box: _Box

    @cached_property
    def is_cover(self) -> bool:
        def picture(key: str) -> bytes:
            relation = self.shape.part.rels.get(key)
            return b"" if relation is None or relation.is_external else bytes(relation.target_part.blob)

        return is_cover(self.shape.element, picture)

    def holds(self, other: "_Placed") -> bool:
        (left, top, right, bottom), inner = self.box, other.box
        x, y = min(_MARGIN, (inner[2] - inner[0]) / 4), min(_MARGIN, (inner[3] - inner[1]) / 4)
        return left <= inner[0] + x and top <= inner[1] + y and right >= inner[2] - x and bottom >= inner[3] - y

    def patches(self, other: "_Placed") -> bool:
        """Whether it is a blank bar across the other's text."""
        height, has_text = self.box[3] - self.box[1], other.shape.has_text_frame and other.shape.text_frame.text.strip()
        return bool(has_text) and height <= _HIGHEST_BAR and other.holds(self) and is_patch(self.shape.element, height)

    def touches(self, other: "_Placed") -> bool:
        one, two = self.box, other.box
        return one[0] < two[2] and two[0] < one[2] and one[1] < two[3] and two[1] < one[3]


def is_shown(shape: Any) -> bool:
    return not shape.element.xpath("./*/p:cNvPr[@hidden='1' or @hidden='true']")


class Pruner:
    """For the slides of one deck."""

    def __init__(self) -> None:
        self._theme = cache(_theme)
        self._backdrop = cache(_backdrop)
        self.patched = 0  # shapes emptied because a box hides some of their words

    def prune(self, slide: Any) -> None:
        layout = slide.slide_layout
        pages = slide.element, layout.element, layout.slide_master.element
        colours = self._theme(layout.slide_master.part)
        mappings = (each for page in pages for each in page.iter("{*}overrideClrMapping", "{*}clrMap"))
        names: Any = next(mappings, {})
        theme = {**colours, **{name: colours.get(meant) for name, meant in names.items()}}
        paper = _paper(pages, theme)
        # What is animated is seen, or out of the way, at some time.
        moving = set(slide.element.xpath("p:timing//p:spTgt/@spid"))
        placed = [*self._backdrop(layout.part)]
        first = len(placed)
        placed += _placed(slide.shapes)
        for at, each in enumerate(placed[first:], first):
            later = () if _moves(each, moving) else placed[at + 1 : at + _MOST_SHAPES]
            above = [other for other in later if other.touches(each) and not _moves(other, moving)]
            if any(other.holds(each) and other.is_cover for other in above):
                _clear(each.shape.element)
            elif any(other.patches(each) for other in above):
                self.patched += 1
                _clear(each.shape.element)
            else:
                _prune_runs(each, _ground(each, placed[max(at - _MOST_SHAPES, 0) : at + 1], paper, theme), theme)


def _theme(master: Any) -> Theme:
    themes = (each.target_part for each in master.rels.values() if each.reltype == RELATIONSHIP_TYPE.THEME)
    return next((theme_colours(etree.fromstring(each.blob, XML_PARSER)) for each in themes), {})


def _backdrop(layout: Any) -> list[_Placed]:
    pages = layout.slide_master, layout.slide_layout
    return [*_placed(shape for page in pages for shape in page.shapes if not shape.is_placeholder)]


def _paper(pages: Iterable[Any], theme: Theme) -> Colour | None:
    for page in pages:
        for background in page.iterfind("{*}cSld/{*}bg/*"):
            return colour_of(background if name_of(background) == "bgRef" else fill_in(background), theme)
    return theme.get("bg1", WHITE)


def _placed(shapes: Iterable[Any]) -> Iterator[_Placed]:
    """From the back to the front, in the slide's coordinates."""
    for shape in filter(is_shown, shapes):
        if None in (shape.left, shape.top, shape.width, shape.height):
            continue
        if not isinstance(shape, GroupShape):
            yield _Placed(shape, (shape.left, shape.top, shape.left + shape.width, shape.top + shape.height))
            continue
        start, size = (shape.element.find(f"{{*}}grpSpPr/{{*}}xfrm/{{*}}{tag}") for tag in ("chOff", "chExt"))
        for each in _placed(shape.shapes):
            if start is not None and size is not None and size.cx and size.cy:
                left, right = (shape.left + (x - start.x) * shape.width / size.cx for x in each.box[::2])
                top, bottom = (shape.top + (y - start.y) * shape.height / size.cy for y in each.box[1::2])
                each.box = left, top, right, bottom
            yield each


def _moves(placed: _Placed, moving: set[str]) -> bool:
    ids = placed.shape.element.xpath("ancestor-or-self::*/*/p:cNvPr/@id") if moving else ()
    return not moving.isdisjoint(ids)


def _ground(text: _Placed, behind: list[_Placed], paper: Colour | None, theme: Theme) -> Colour | None:
    """None where it is not one known colour. `behind` ends with the shape itself."""
    for each in reversed(behind):
        if each is not text and not each.touches(text):
            continue
        if name_of(each.shape.element) not in ("sp", "cxnSp"):  # a picture, table or chart
            return None
        fill, shape = fill_of(each.shape.element), each.shape
        while fill is None and (shape := getattr(shape, "_base_placeholder", None)) is not None:
            fill = fill_of(shape.element)
        if fill is not None and name_of(fill) != "noFill":
            return colour_of(fill, theme) if each.holds(text) else None
    return paper


def _prune_runs(placed: _Placed, ground: Colour | None, theme: Theme) -> None:
    element, usual = placed.shape.element, None
    if name_of(element) == "sp" and not placed.shape.is_placeholder and not element.xpath(".//a:lstStyle/*"):
        font = element.find("{*}style/{*}fontRef")
        usual = theme.get("tx1") if font is None else colour_of(font, theme)
    for run in list(element.iter("{*}r")):
        if run.find("{*}rPr/{*}ln/{*}solidFill") is not None or run.find("{*}rPr/{*}effectLst/*") is not None:
            continue
        fill, marker = fill_in(run.find("{*}rPr")), run.find("{*}rPr/{*}highlight")
        cell = next(run.iterancestors("{*}tc"), None)
        behind = marker if marker is not None or cell is None else fill_in(cell.find("{*}tcPr"))
        ink = usual if fill is None else colour_of(fill, theme)
        is_clear = fill is not None and (name_of(fill) == "noFill" or fill.find("*/{*}alpha[@val='0']") is not None)
        if is_clear or blends_in(ink, ground if behind is None else colour_of(behind, theme)):
            run.getparent().remove(run)


def _clear(element: Any) -> None:
    if name_of(element) != "sp":
        element.getparent().remove(element)
    for run in list(element.iter("{*}r", "{*}fld")):
        run.getparent().remove(run)
