"""Finds the text that a web page's inline styles put out of sight: by its colour, its size or its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import tinycss2
from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from tinycss2.color3 import RGBA, parse_color

from rag.ingest.formats.colours import BLACK, WHITE, blends_in

_Shade = tuple[float, ...] | None  # None if it is not known

_PLAIN = {"p", "span", "div", "font", "b", "i", "u", "em", "strong", "small", "li", "ul", "ol", "tbody", "tr", "td"}
_FAR = re.compile(r"-\d{4,}[\d.]*(?:px|pt|r?em)|-\d{3}r?em")
_ZERO = re.compile(r"0(?:\.0*)?(?:px|pt|r?em|%)?")
_EFFECTS = ("text-shadow", "-webkit-text-stroke", "background-clip", "-webkit-background-clip", "mix-blend-mode")


@dataclass(frozen=True)
class _Look:
    """What an element hands down to those in it."""

    ink: _Shade
    ground: _Shade
    is_clear: bool = False
    is_tiny: bool = False
    has_effect: bool = False

    @property
    def is_unseen(self) -> bool:
        return self.is_tiny or (not self.has_effect and (self.is_clear or blends_in(self.ink, self.ground)))


def declared(declarations: object) -> dict[str, str]:
    return {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(declarations)
        if each.type == "declaration"
    }


def unseen_parts(page: BeautifulSoup, painted: set[int]) -> Iterator[Tag | NavigableString]:
    """`painted` holds the ids of the elements to which the page's own style sheets give a colour or size."""
    has_scripts, is_linked = bool(page.script), bool(page.select_one("link[rel~=stylesheet i]"))
    is_open = has_scripts or is_linked or any("@import" in sheet.text for sheet in page.find_all("style"))
    waiting: list[tuple[Tag, _Look]] = [(page, _Look(BLACK, WHITE))]
    while waiting:
        element, look = waiting.pop()
        style = declared(element["style"]) if element.has_attr("style") else {}
        is_placed = style.get("position") in ("absolute", "fixed", "relative")
        sides = ("text-indent", "margin-left", *(("left", "top") if is_placed else ()))
        is_faded = _ZERO.fullmatch(style.get("opacity", "")) and not is_open and "animation" not in str(style)
        if (is_faded and id(element) not in painted) or any(_FAR.fullmatch(style.get(side, "")) for side in sides):
            yield element
            continue
        is_plain = element.name in _PLAIN and not element.has_attr("class") and not element.has_attr("id")
        if id(element) in painted or (is_open and not is_plain):  # A style sheet may give it any look.
            look = _Look(None, None, has_effect=look.has_effect)
        elif element.name in ("a", "mark"):
            look = replace(look, ink=None, ground=look.ground if element.name == "a" else None, is_clear=False)
        if element.attrs:
            look = _restyled(look, element, style)
        for child in element.children:
            if isinstance(child, Tag):
                waiting.append((child, look))
            elif look.is_unseen and type(child) is NavigableString and child.strip():
                yield child


def _restyled(look: _Look, element: Tag, style: dict[str, str]) -> _Look:
    older = element.get({"font": "color", "body": "text"}.get(element.name, ""))
    if (ink := style.get("color") or older) and ink != "inherit":
        shade, alpha = _shade(str(ink))
        look = replace(look, ink=shade, is_clear=not alpha)
    if style.get("position") in ("absolute", "fixed") or style.get("margin-top", "").startswith("-"):
        look = replace(look, ground=None)  # It may lie on a picture.
    if (ground := style.get("background-color") or style.get("background") or element.get("bgcolor")) is not None:
        shade, alpha = _shade(str(ground))
        look = replace(look, ground=shade) if alpha and ground != "none" else look
    if (
        element.has_attr("background")
        or "(" in style.get("background-image", "")
        or "url(" in style.get("background", "")
    ):
        look = replace(look, ground=None)
    if size := style.get("font-size") or style.get("font"):
        look = replace(look, is_tiny=bool(_ZERO.fullmatch(size)))
    return replace(look, has_effect=True) if any(style.get(each, "none") != "none" for each in _EFFECTS) else look


def _shade(text: str) -> tuple[_Shade, float]:
    """With its opacity."""
    colour = parse_color(text) or parse_color(f"#{text}")
    if not isinstance(colour, RGBA):
        return None, 1
    return (tuple(255 * each for each in colour[:3]) if colour.alpha == 1 else None), colour.alpha
