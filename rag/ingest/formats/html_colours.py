"""Finds the text that a web page's styles put out of sight: by its colour, its size or its place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from tinycss2.color3 import RGBA, parse_color

from rag.ingest.formats.colours import BLACK, WHITE, blends_in
from rag.ingest.formats.html_cascade import UNSETTLED, Rule, styles_of

_Shade = tuple[float, ...] | None  # None if it is not known

_PLAIN = {"p", "span", "div", "font", "b", "i", "u", "em", "strong", "small", "li", "ul", "ol", "tbody", "tr", "td"}
_FAR = re.compile(r"-\d{4,}[\d.]*(?:px|pt|r?em)|-\d{3}r?em")
_ZERO = re.compile(r"0(?:\.0*)?(?:px|pt|r?em|%)?(?:/.*)?")
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")
_EFFECTS = re.compile(
    r"text-shadow|-webkit-text-(?:stroke.*|fill-color)|(?:-webkit-)?background-clip|mix-blend-mode|animation-name|all"
)
_LIFTS = ("transform", "translate", "grid-area", "grid-row", "backdrop-filter", "border-image")
_ROOM = re.compile(r"padding.*|min-height|flex(?:-grow|-basis)?|right|bottom")
_WANTED = re.compile(
    r"color(?:-scheme)?|background-(?:color|image)|font-size|opacity|position|left|top|margin-(?:left|top|bottom)"
    r"|text-indent|clip(?:-path)?|overflow|(?:max-)?height|transition-property|box-shadow|"
    + "|".join([_EFFECTS.pattern, _ROOM.pattern, *_LIFTS])
)


@dataclass(frozen=True)
class _Look:
    """What an element hands down to those in it."""

    ink: _Shade
    ground: _Shade
    is_clear: bool = False
    is_tiny: bool = False
    is_indented: bool = False  # off the screen
    has_effect: bool = False

    @property
    def is_unseen(self) -> bool:
        is_same = self.is_clear or blends_in(self.ink, self.ground)
        return self.is_tiny or self.is_indented or (is_same and not self.has_effect)


def unseen_parts(page: BeautifulSoup, rules: Sequence[Rule], has_all_sheets: bool) -> Iterator[Tag | NavigableString]:
    """What stays unseen whatever a script, or a sheet that could not be had, is likely to do."""
    styles, has_scripts = styles_of(rules, page, _WANTED), bool(page.script)
    named = {name for rule in rules for name in rule.names}
    styles_body = any("body" in rule.selector for rule in rules)
    backed = {id(_holder(each)) for each in page.find_all(True) if _is_backdrop(each, styles[id(each)])}
    is_light = not has_scripts and not page.find("meta", attrs={"name": "color-scheme"})
    waiting: list[tuple[Tag, _Look]] = [(page, _Look(BLACK, WHITE) if is_light else _Look(None, None))]
    while waiting:
        element, look = waiting.pop()
        style, classes = styles.get(id(element), {}), element.get_attribute_list("class")
        if _is_away(element, style, has_all_sheets and not has_scripts) and not _words_a_picture(element):
            yield element
            continue
        is_plain = element.name in _PLAIN and not classes and not element.has_attr("id")
        is_scripted = has_scripts and (not named.issuperset(classes) or any("data-" in each for each in element.attrs))
        is_stray = element.name == "head" and styles_body  # With no <body> tag, lxml leaves <main> in the head.
        if (
            is_scripted or is_stray or not (has_all_sheets or is_plain) or "color-scheme" in style
        ):  # It may get any look.
            look = _Look(None, None, has_effect=look.has_effect)
        elif element.name in ("a", "mark", "textarea"):
            look = replace(look, ink=None, ground=look.ground if element.name == "a" else None, is_clear=False)
        if style or element.attrs:
            look = _restyled(look, element, style)
        if id(element) in backed:
            look = replace(look, ground=None)
        for child in element.children:
            if isinstance(child, Tag):
                waiting.append((child, look))
            elif look.is_unseen and type(child) is NavigableString and child.strip():
                yield child


def _is_away(element: Tag, style: Mapping[str, str], is_static: bool) -> bool:
    """Whether it is off the screen, clipped or faded, with all that it holds. Scripts often fade in and unfold."""
    if not style or _has(style, "animation-name", "transition-property"):
        return False
    position, room = style.get("position"), " ".join(value for name, value in style.items() if _ROOM.fullmatch(name))
    sides = ("margin-left", *(("left", "top") if position in ("absolute", "fixed", "relative") else ()))
    clips = ("clip-path", *(("clip",) if position in ("absolute", "fixed") else ()))
    is_far = any(_FAR.fullmatch(style.get(side, "")) for side in sides) and not re.search(r"\d{3}|\?", room)
    is_flat = (
        element.name in ("div", "p")
        and style.get("overflow") == "hidden"
        and any(_ZERO.fullmatch(style.get(each, "")) for each in ("height", "max-height"))
        and all(map(_ZERO.fullmatch, room.split()))
    )
    is_faded = bool(_ZERO.fullmatch(style.get("opacity", ""))) or style.get("transform") == "scale(0)"
    is_clipped = any(_CLIPPED.fullmatch(style.get(each, "")) for each in clips)
    return is_far or is_clipped or (is_static and (is_faded or is_flat))


def _words_a_picture(element: Tag) -> bool:
    """Whether it tells a screen reader what others see drawn: a formula, or the tick in a table's cell."""
    cell = element.find_parent(["td", "th"])
    is_tick = cell and cell.find(["svg", "img", "i"]) and cell.get_text(strip=True) == element.get_text(strip=True)
    return bool(is_tick or element.find("math"))


def _has(style: Mapping[str, str], *names: str) -> bool:
    return any(style.get(name, "none") != "none" for name in names)


def _is_backdrop(element: Tag, style: Mapping[str, str]) -> bool:
    """Whether it may be a picture or a fill that lies behind the text around it."""
    is_loose = style.get("position") in ("absolute", "fixed", UNSETTLED) or "-" in style.get("margin-bottom", "")
    return (is_loose or _has(style, *_LIFTS)) and not any(element.stripped_strings)


def _holder(backdrop: Tag) -> Tag | None:
    return next((each for each in backdrop.parents if any(each.stripped_strings)), None)


def _restyled(look: _Look, element: Tag, style: Mapping[str, str]) -> _Look:
    older = element.get({"font": "color", "body": "text"}.get(element.name, ""))
    if (ink := style.get("color") or older) and ink != "inherit":
        shade, alpha = _shade(str(ink))
        look = replace(look, ink=shade, is_clear=not alpha)
    is_pulled_up = re.search(r"[-?]", style.get("margin-top", ""))
    if style.get("position", "static") != "static" or is_pulled_up or _has(style, *_LIFTS):
        look = replace(look, ground=None)  # It may lie on a picture.
    if (ground := style.get("background-color") or element.get("bgcolor")) is not None:
        shade, alpha = _shade(str(ground))
        look = replace(look, ground=shade) if alpha and ground != "none" else look
    picture, shadow = style.get("background-image", ""), style.get("box-shadow", "")
    if element.has_attr("background") or re.search(r"(?<!rgb)(?<!rgba)\(|\?", picture) or "inset" in shadow:
        look = replace(look, ground=None)
    if size := style.get("font-size"):
        look = replace(look, is_tiny=bool(_ZERO.fullmatch(size)))
    if indent := style.get("text-indent"):
        look = replace(look, is_indented=bool(_FAR.fullmatch(indent)))
    if _has(style, "animation-name", "all"):
        look = replace(look, is_tiny=False, is_indented=False)
    return replace(look, has_effect=True) if _has(style, *filter(_EFFECTS.fullmatch, style)) else look


def _shade(text: str) -> tuple[_Shade, float]:
    """With its opacity."""
    colour = parse_color(text) or parse_color(f"#{text}")
    if not isinstance(colour, RGBA):
        return None, 1
    return (tuple(255 * each for each in colour[:3]) if colour.alpha == 1 else None), colour.alpha
