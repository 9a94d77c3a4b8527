"""Finds the elements of a web page that a reader neither sees nor can open."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from soupsieve import SelectorSyntaxError

from rag.ingest.formats.comments import OPENABLE
from rag.ingest.formats.html_colours import declared, unseen_parts

_HIDING_CLASSES = {"hidden", "d-none", "is-hidden", "invisible"}  # of the common frameworks
_SHOWING_CLASS = re.compile(r".+:(?:block|flex|grid|table|inline|visible).*|d-\w\w+-(?!none).+")  # on some screens
_CONTROLS = "button, summary, label, [role=button], [role=tab], [aria-expanded], [onclick]"
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_GROUP = re.compile(r"tabs|tab-content|tabbed-content|accordion(?:[-_]+item)?")
_NAME = re.compile(r"[.#]([\w-]+)")
_LOOK = re.compile(r"(?i)color|background|opacity|font-size\W*0|-\d{3}")
_PAINT = re.compile(r"color|background|font(-size)?$|opacity|animation|position|text-shadow")


def hidden_elements(page: BeautifulSoup) -> list[Tag | NavigableString]:
    elements = page.find_all(True)
    by_sheet = set(map(id, _hidden_by_style_sheets(page, elements)))
    targets = {name for element in elements for name in _targets(element)}
    # What holds the whole page is hidden only until a script has run.
    core = page.main or (page.script and page.h1 and page.h1.parent) or page.body or page
    whole = set(map(id, (core, *core.parents)))
    hidden = [element for element in elements if _is_hidden(element, id(element) in by_sheet)]
    is_styled = any(map(_sets_look, elements))
    return [
        each
        for each in (*hidden, *(unseen_parts(page, set(map(id, _painted(page, elements)))) if is_styled else ()))
        if id(each) not in whole and not (isinstance(each, Tag) and _can_be_opened(each, targets))
    ]


def _sets_look(element: Tag) -> bool:
    return bool(_LOOK.search(str(element.get("style", "")))) or element.has_attr("color") or element.has_attr("bgcolor")


def _painted(page: BeautifulSoup, elements: list[Tag]) -> Iterator[Tag]:
    """Those to which a rule in the page may give a colour or size. It goes by each selector's last part alone."""
    named: set[str] = set()
    for sheet in page.find_all("style"):
        for selector, values, _ in _rules(sheet.string or "", True):
            if any(map(_PAINT.match, values)):
                last = re.split(r"[\s>+~]", selector)[-1]
                named.update(_NAME.findall(last) or [re.split(r"[:\[]", last.replace(":root", "html"))[0] or "*"])
    return (each for each in elements if not named.isdisjoint((*_classes(each), each.get("id"), each.name, "*")))


def _is_hidden(element: Tag, by_sheet: bool) -> bool:
    if element.has_attr("style") and (hides := _hides(declared(element["style"]))) is not None:
        return hides
    classes = _classes(element)
    by_class = not _HIDING_CLASSES.isdisjoint(classes) and not any(map(_SHOWING_CLASS.fullmatch, classes))
    return by_sheet or by_class or element.get("hidden", "until-found") != "until-found"


def _can_be_opened(element: Tag, targets: set[str]) -> bool:
    before = element.find_previous_sibling(True)
    return bool(
        element.get("id") in targets
        or OPENABLE.search(" ".join([*_classes(element), str(element.get("role", ""))]))
        or (element.parent and any(map(_GROUP.fullmatch, _classes(element.parent))))
        or (before and before.css.match(f"{_CONTROLS}, :is(h2, h3, h4, h5, dt):has(button)"))
    )


def _classes(element: Tag) -> list[str]:
    return element.get_attribute_list("class")


def _targets(element: Tag) -> Iterator[str]:
    """The ids that the element may open."""
    for attribute in _POINTERS:
        yield from re.findall(r"[\w:-]+", str(element.get(attribute, "")))
    if (link := str(element.get("href", ""))).startswith("#"):
        yield link[1:]


def _hides(values: dict[str, str]) -> bool | None:
    """None if they say nothing of it."""
    if values.get("display") == "none" or values.get("visibility") in ("hidden", "collapse"):
        return True
    return False if "display" in values or "visibility" in values else None


def _hidden_by_style_sheets(page: BeautifulSoup, elements: list[Tag]) -> Iterator[Tag]:
    """Those in the page itself. What another rule shows, as when it is open or the screen is wide, is not hidden."""
    hiding, showing = set(), set()
    for sheet in page.find_all("style"):
        always = sheet.get("media", "all") in ("all", "screen", "") and not sheet.find_parent("noscript")
        for selector, values, is_plain in _rules(sheet.string or "", always):
            if (hides := _hides(values)) and is_plain:
                hiding.add(selector)
            elif hides is False:
                showing.add((selector, is_plain))
    names = {name for element in elements for name in (*_classes(element), element.get("id"))}
    for selector in hiding:
        own = _NAME.findall(selector)
        is_shown = any(
            other != (selector, True) and own and own[-1] in _NAME.findall(other[0].split()[-1]) for other in showing
        )
        if names.issuperset(own) and not is_shown:
            with suppress(SelectorSyntaxError, NotImplementedError):  # such as ::before
                yield from page.select(selector)


def _rules(sheet: Any, is_plain: bool) -> Iterator[tuple[str, dict[str, str], bool]]:
    """Each selector, what it sets, and whether it does so on every screen."""
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "at-rule" and rule.content:
            condition = tinycss2.serialize(rule.prelude).strip()
            holds = rule.lower_at_keyword == "layer" or condition in ("screen", "all")
            yield from _rules(rule.content, is_plain and holds)
        elif rule.type == "qualified-rule" and (values := declared(rule.content)):
            for selector in filter(None, map(str.strip, tinycss2.serialize(rule.prelude).split(","))):
                yield selector, values, is_plain
