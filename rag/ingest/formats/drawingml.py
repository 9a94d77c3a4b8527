"""Colours and filled shapes, as Word, PowerPoint and Excel all store them."""

import colorsys
from collections.abc import Callable, Mapping
from typing import Any

from rag.ingest.formats.colours import BLACK, WHITE, Colour, from_hex, is_opaque

Theme = Mapping[str, Colour | None]

_LOWEST_PATCH = 76_200  # EMU, or 6 points. A lower box is a rule.
_FILLS = ("noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill")


def theme_colours(theme: Any) -> dict[str, Colour | None]:
    return {
        name_of(each): from_hex(each[0].get("lastClr") or each[0].get("val"))
        for each in theme.iterfind("{*}themeElements/{*}clrScheme/*")
        if len(each)
    }


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def fill_in(properties: Any) -> Any:
    """The element that says how something is filled, if there is one."""
    return None if properties is None else next(properties.iterchildren(*(f"{{*}}{tag}" for tag in _FILLS)), None)


def fill_of(shape: Any) -> Any:
    """Its own, or else that of its style. None if neither says."""
    own, styled = fill_in(shape.find("{*}spPr")), shape.find("{*}style/{*}fillRef")
    return styled if own is None and styled is not None and styled.get("idx") != "0" else own


def colour_of(fill: Any, theme: Theme) -> Colour | None:
    """None unless it is one known colour that nothing shows through."""
    if fill is None or not len(fill):
        return None
    if name_of(fill) not in ("solidFill", "highlight", "fontRef") and fill.get("idx") not in ("1", "1001"):
        return None  # Of a theme's fills, only the first is plain.
    name = fill[0].get("lastClr") or fill[0].get("val")
    colour = {"white": WHITE, "black": BLACK, **theme}.get(name) or from_hex(name)
    changes = {name_of(each): each.get("val", "") for each in fill[0]}
    if changes.pop("alpha", "100000") != "100000" or not changes.keys() <= {"lumMod", "lumOff"}:
        return None
    if not colour or not all(each.isdecimal() for each in changes.values()):
        return None
    return lightened(colour, int(changes.get("lumMod", 100_000)) / 1e5, int(changes.get("lumOff", 0)) / 1e5)


def lightened(colour: Colour, factor: float, offset: float) -> Colour:
    hue, light, saturation = colorsys.rgb_to_hls(*(each / 255 for each in colour))
    red, green, blue = colorsys.hls_to_rgb(hue, min(light * factor + offset, 1), saturation)
    return round(red * 255), round(green * 255), round(blue * 255)


def is_cover(shape: Any, picture: Callable[[str], bytes]) -> bool:
    """Whether it is an upright box that hides all behind it. `picture` gives an image by the id of its relation."""
    frame, outline = shape.find("{*}spPr/{*}xfrm"), shape.find("{*}spPr/{*}prstGeom")
    if outline is None or outline.get("prst") not in ("rect", "roundRect"):
        return False
    if frame is not None and frame.get("rot", "0") != "0":
        return False
    fill = shape.find("{*}blipFill") if name_of(shape) == "pic" else fill_of(shape)
    if fill is None or name_of(fill) in ("noFill", "grpFill"):
        return False
    if any(each.get("val") != "100000" for each in fill.iter("{*}alpha")):
        return False
    if (image := fill.find("{*}blip")) is None:
        return True
    is_altered = any(name_of(each) != "extLst" for each in image)  # as to make a colour transparent
    return not is_altered and is_opaque(picture(image.xpath("string(@*[local-name() = 'embed'])")))


def is_patch(shape: Any, height: float) -> bool:
    """Whether it is a filled box with nothing in it, such as people draw over words to hide them."""
    is_blank = name_of(shape) != "pic" and not any((each.text or "").strip() for each in shape.iter("{*}t"))
    return is_blank and height >= _LOWEST_PATCH and is_cover(shape, lambda key: b"")
