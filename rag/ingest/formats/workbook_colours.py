"""Which of a workbook's cell styles write in the colour of their own background."""

from collections.abc import Iterator
from typing import Any

from rag.ingest.formats.colours import BLACK, WHITE, Colour, blends_in, from_hex
from rag.ingest.formats.drawingml import Theme, lightened

_THEME_ORDER = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_FIRST_COLOURS = ("000000", "FFFFFF", "FF0000", "00FF00", "0000FF", "FFFF00", "FF00FF", "00FFFF") * 2


def blank_in_xlsx(styles: Any, theme: Theme) -> Iterator[tuple[str, bool]]:
    """The number of each, and whether it has a fill of its own."""
    palette = [each.get("rgb") for each in styles.iterfind("{*}colors/{*}indexedColors/*")] or _FIRST_COLOURS
    known = {
        "indexed": {str(at): from_hex(each) for at, each in enumerate(palette)},
        "theme": {str(at): theme.get(name) for at, name in enumerate(_THEME_ORDER)},
    }

    def colour(element: Any) -> Colour | None:
        if element is None or element.get("auto"):
            return BLACK
        named = (colours.get(element.get(kind)) for kind, colours in known.items())
        found, tint = next(filter(None, named), None) or from_hex(element.get("rgb")), float(element.get("tint", 0))
        return found and lightened(found, 1 - abs(tint), max(tint, 0))

    inks = {str(at): colour(font.find("{*}color")) for at, font in enumerate(styles.iterfind("{*}fonts/{*}font"))}
    fills = {str(at): fill.find("{*}patternFill") for at, fill in enumerate(styles.iterfind("{*}fills/{*}fill"))}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        if (fill := fills.get(style.get("fillId", "0"))) is not None:
            pattern, front = fill.get("patternType", "none"), fill.find("{*}fgColor")
            ground = WHITE if pattern == "none" else colour(front) if pattern == "solid" and front is not None else None
            if blends_in(inks.get(style.get("fontId", "0")), ground):
                yield str(number), pattern != "none"


def blank_in_xls(book: Any) -> Iterator[int]:
    """The number of each. `book` is xlrd's."""
    for number, style in enumerate(book.xf_list):
        ink, fill = book.colour_map.get(book.font_list[style.font_index].colour_index) or BLACK, style.background
        if blends_in(ink, {0: WHITE, 1: book.colour_map.get(fill.pattern_colour_index)}.get(fill.fill_pattern)):
            yield number
