"""Which runs of a Word document a reader does not see: hidden ones, and those in the colour of their background."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from lxml import etree

from rag.ingest.formats.colours import BLACK, WHITE, Colour, blends_in, from_hex

OFF = ("0", "false", "off")

_HIGHLIGHTS = {
    **{"black": "000000", "white": "FFFFFF", "lightGray": "C0C0C0", "darkGray": "808080"},
    **{"red": "FF0000", "green": "00FF00", "blue": "0000FF", "cyan": "00FFFF", "magenta": "FF00FF", "yellow": "FFFF00"},
}
_EFFECTS = ("outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow")
_LOGO = 1_800_000  # 5 cm, in EMU; a lower picture in a header does not reach the text


def found(parent: Any, path: str) -> Any:
    return None if parent is None else parent.find("{*}" + path.replace("/", "/{*}"))


def value(parent: Any, path: str) -> str | None:
    """Of the property at `path`. One that is there with no value is switched on."""
    element = found(parent, path)
    return None if element is None else _attribute(element, "val") or "on"


def _attribute(element: Any, name: str) -> str:
    return str(element.get(f"{element.tag.partition('}')[0]}}}{name}", ""))


class Styles:
    """`parts` are the roots of the file's parts."""

    def __init__(self, parts: list[Any]) -> None:
        root = next((each for each in parts if each.tag.endswith("}styles")), etree.Element("none"))
        self._styles = {_attribute(style, "styleId"): style for style in root.iterfind("{*}style")}
        usual = (
            name
            for name, style in self._styles.items()
            if _attribute(style, "type") == "paragraph" and _attribute(style, "default") not in ("", *OFF)
        )
        self._usual = next(usual, None)
        self._everywhere = found(root, "docDefaults/rPrDefault")
        self._inherited = cache(self._inherit)
        document = next((each for each in parts if each.tag.endswith("}document")), root)
        margins = (each for each in parts if each.tag.endswith(("}hdr", "}ftr")))
        self._paper = None if any(_has_backdrop(each, _LOGO) for each in margins) else _paper(document)
        self._on_backdrop = set(_on_backdrops(document))

    def hides(self, run: Any) -> bool:
        """The run's own setting wins over its styles, and a style cannot show what another hides."""
        paragraph, table = (next(run.iterancestors(tag), None) for tag in ("{*}p", "{*}tbl"))
        names = value(run, "rPr/rStyle"), value(paragraph, "pPr/pStyle") or self._usual, value(table, "tblPr/tblStyle")
        if own := value(run, "rPr/vanish"):
            is_hidden = own not in OFF
        else:
            settings = (*(self._inherited(name, "rPr/vanish") for name in names), found(self._everywhere, "rPr/vanish"))
            is_hidden = any(each is not None and _attribute(each, "val") not in OFF for each in settings)
        return is_hidden or self._blends_in(run, names[:2])

    def _blends_in(self, run: Any, names: tuple[str | None, ...]) -> bool:
        """Text of the automatic colour turns white on dark shading, but not on a dark highlight."""
        colour, highlight = (self._setting(run, names, f"rPr/{tag}") for tag in ("color", "highlight"))
        ink = None if colour is None else from_hex(_attribute(colour, "val"))
        if highlight is not None and (marker := _attribute(highlight, "val")) != "none":
            blends = blends_in(ink or BLACK, from_hex(_HIGHLIGHTS.get(marker)))
        else:
            blends = bool(ink) and blends_in(ink, self._ground(run, names))
        return blends and all(self._setting(run, names, f"rPr/{tag}") is None for tag in _EFFECTS)

    def _ground(self, run: Any, names: tuple[str | None, ...]) -> Colour | None:
        """None where it is not one known colour."""
        shading = self._setting(run, names, "rPr/shd")
        for parent in run.iterancestors():
            if _is_shaded(shading):
                break
            tag = parent.tag.rpartition("}")[2]
            if tag == "p":
                shading = self._setting(parent, names[1:], "pPr/shd")
            elif tag in ("tc", "tr", "tbl"):
                shading = found(parent, "tblPrEx/shd" if tag == "tr" else f"{tag}Pr/shd")
                if not _is_shaded(shading) and self._inherited(value(parent, "tblPr/tblStyle"), "/shd") is not None:
                    return None  # Its style shades some of the table.
            if not _is_shaded(shading) and (tag == "txbxContent" or parent in self._on_backdrop):
                return None
        if not _is_shaded(shading):
            return self._paper
        return from_hex(_attribute(shading, {"clear": "fill", "solid": "color"}.get(_attribute(shading, "val"), "-")))

    def _setting(self, element: Any, names: tuple[str | None, ...], path: str) -> Any:
        settings = (found(element, path), *(self._inherited(name, path) for name in names))
        return next((each for each in settings if each is not None), None)

    def _inherit(self, name: str | None, path: str) -> Any:
        """A style's property, or else that of the style it is based on. A path that starts with / is at any depth."""
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            style = self._styles[name]
            if (setting := style.find(f".//{{*}}{path[1:]}") if path[0] == "/" else found(style, path)) is not None:
                return setting
            name = value(style, "basedOn")
        return None


def _is_shaded(shading: Any) -> bool:
    if shading is None or _attribute(shading, "val") == "nil":
        return False
    return _attribute(shading, "val") != "clear" or _attribute(shading, "fill") not in ("", "auto")


def _paper(document: Any) -> Colour | None:
    if (background := found(document, "background")) is None:
        return WHITE
    return None if len(background) else from_hex(_attribute(background, "color"))


def _on_backdrops(document: Any) -> Iterator[Any]:
    """The paragraphs and tables that may share a page with a shape behind the text, as those of a cover do."""
    page: list[Any] = []
    for block in document.iterfind("{*}body/*"):
        page.append(block)
        breaks = block.iter("{*}br", "{*}lastRenderedPageBreak", "{*}sectPr")
        if block.getnext() is None or any(not e.tag.endswith("}br") or _attribute(e, "type") == "page" for e in breaks):
            yield from page if any(_has_backdrop(each, 0) for each in page) else ()
            page = [block]


def _has_backdrop(root: Any, least_height: int) -> bool:
    """A watermark of words is none."""
    for each in root.iter("{*}anchor", "{*}shape", "{*}rect", "{*}roundrect", "{*}group"):
        if each.get("behindDoc") in ("1", "true"):
            if float(each.xpath("number(*[local-name() = 'extent']/@cy)")) > least_height:
                return True
        elif "z-index:-" in each.get("style", "") and found(each, "textpath") is None:
            return True
    return False
