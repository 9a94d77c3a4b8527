"""Finds the elements of a web page that a reader neither sees nor can open."""

import re
from collections.abc import Iterator, Mapping

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from rag.ingest.formats.comments import OPENABLE
from rag.ingest.formats.html_cascade import declared, has_all_sheets, hidden_by, hides, names_of, rules_of
from rag.ingest.formats.html_colours import unseen_parts

_HIDING_CLASSES = {"hidden", "d-none", "is-hidden", "invisible"}  # of the common frameworks
_SHOWING_CLASS = re.compile(r".+:(?:block|flex|grid|table|inline|visible).*|d-\w\w+-(?!none).+")  # on some screens
_CONTROLS = "button, summary, label, [role=button], [role=tab], [aria-expanded], [onclick], a[href='#']"
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_GROUP = re.compile(r"tabs|tab-content|tabbed-content|accordion(?:[-_]+item)?")
_OPENER = re.compile(r"(?i)(?<![a-z])(?:toggle|trigger|question|expand|opener|faq)")


def hidden_elements(page: BeautifulSoup, linked: Mapping[str, str]) -> list[Tag | NavigableString]:
    """`linked` holds the style sheets that the page links to, by their `href`."""
    elements, rules = page.find_all(True), rules_of(page, linked)
    by_sheet = set(map(id, hidden_by(rules, page)))
    clickable = {rule.subject for rule in rules if rule.values.get("cursor") == "pointer" and rule.names}
    targets = {name for element in elements for name in _targets(element)}
    # What holds the whole page is hidden only until a script has run.
    core = page.main or (page.script and page.h1 and page.h1.parent) or page.body or page
    whole = set(map(id, (core, *core.parents)))
    hidden = [element for element in elements if _is_hidden(element, id(element) in by_sheet)]
    unseen = unseen_parts(page, rules, has_all_sheets(page, linked))
    return [
        each
        for each in (*hidden, *unseen)
        if id(each) not in whole and not (isinstance(each, Tag) and _can_be_opened(each, targets, clickable))
    ]


def _is_hidden(element: Tag, by_sheet: bool) -> bool:
    if element.has_attr("style") and (by_style := hides(declared(element["style"]))) is not None:
        return by_style
    classes = _classes(element)
    by_class = not _HIDING_CLASSES.isdisjoint(classes) and not any(map(_SHOWING_CLASS.fullmatch, classes))
    return by_sheet or by_class or element.get("hidden", "until-found") != "until-found"


def _can_be_opened(element: Tag, targets: set[str], clickable: set[frozenset[str]]) -> bool:
    before = element.find_previous_sibling(True)
    return bool(
        element.get("id") in targets
        or OPENABLE.search(" ".join([*_classes(element), str(element.get("role", ""))]))
        or (element.parent and any(map(_GROUP.fullmatch, _classes(element.parent))))
        or (before and _is_control(before, clickable))
    )


def _is_control(element: Tag, clickable: set[frozenset[str]]) -> bool:
    """`clickable` holds the subjects of the rules that show the hand over an element."""
    names = names_of(element)
    return (
        element.css.match(f"{_CONTROLS}, :is(h2, h3, h4, h5, dt):has(button, a[href='#'])")
        or any(map(_OPENER.search, _classes(element)))
        or any(subject <= names for subject in clickable)
    )


def _classes(element: Tag) -> list[str]:
    return element.get_attribute_list("class")


def _targets(element: Tag) -> Iterator[str]:
    """The ids that the element may open."""
    for attribute in _POINTERS:
        yield from re.findall(r"[\w:-]+", str(element.get(attribute, "")))
    if (link := str(element.get("href", ""))).startswith("#"):
        yield link[1:]
