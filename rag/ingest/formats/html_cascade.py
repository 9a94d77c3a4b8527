"""Works out which elements a web page's style sheets hide, on every screen and whatever the reader does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import tinycss2
from bs4 import BeautifulSoup, Tag
from soupsieve import SelectorSyntaxError

from rag.ingest.formats.html_colours import declared
from rag.ingest.formats.style_sheets import with_imports

_EVERY_SCREEN = ("", "all", "screen")
_NAME = re.compile(r"[.#]((?:[\w-]|\\.)+)")
_BRACKETS = re.compile(r"(?<!\\)(?:\[[^\[\]]*\]|\([^()]*\))")
# What a click, a script or a switch of theme changes.
_STATE = re.compile(
    r"(?<!\\):(?:not|has|checked|hover|focus|target)|\[(?:aria-|open)|no-js"
    r"|(?<![a-z])(?:state|theme|scheme|(?:in)?active|open(?:ed)?|closed|show|expanded|collapsed|selected|current)(?![a-z])"
)


@dataclass(frozen=True)
class Rule:
    selector: str
    values: Mapping[str, str]
    is_plain: bool  # It holds on every screen.
    weight: tuple[int, ...]  # whether it is important, then its specificity
    names: frozenset[str]  # the classes and ids that the page must have
    subject: frozenset[str]  # those of the element that it styles, or else that one's tag


def rules_of(page: BeautifulSoup, linked: Mapping[str, str]) -> list[Rule]:
    """In the page's order. `linked` holds sheets by their `href`."""
    rules: list[Rule] = []
    for each in page.select("style, link[rel~=stylesheet i]"):
        is_optional = each.has_attr("disabled") or "alternate" in each.get_attribute_list("rel")
        is_plain = each.get("media", "") in _EVERY_SCREEN and not is_optional and not each.find_parent("noscript")
        own = with_imports(each.string or "", linked)
        rules += _parsed(own or linked.get(str(each.get("href")).strip(), ""), is_plain)
    return rules


def hides(values: Mapping[str, str]) -> bool | None:
    """None if they say nothing of it."""
    if values.get("display") == "none" or values.get("visibility") in ("hidden", "collapse"):
        return True
    return False if "display" in values or "visibility" in values else None


def names_of(element: Tag) -> set[str]:
    """What a rule's `subject` may call it."""
    return {*element.get_attribute_list("class"), str(element.get("id", "")), element.name, "*"}


def hidden_by(rules: Sequence[Rule], page: BeautifulSoup) -> Iterator[Tag]:
    present = {name for element in page.find_all(True) for name in names_of(element)}
    showing: dict[str, list[tuple[int, Rule]]] = defaultdict(list)
    for order, rule in enumerate(rules):
        for name in rule.subject if hides(rule.values) is False else ():
            showing[name].append((order, rule))
    for order, rule in enumerate(rules):
        if not (hides(rule.values) and rule.is_plain and rule.names <= present) or _STATE.search(rule.selector):
            continue
        hidden, switched = [], set()
        for element in _selected(rule.selector, page):
            shown_by = [
                other
                for name in names_of(element)
                for place, other in showing.get(name, ())
                if _may_show(other, element, rule, (other.weight, place) > (rule.weight, order))
            ]
            if any(each.is_plain for each in shown_by) or hides(declared(element.get("style", ""))) is False:
                switched.add(id(element.parent))  # As with tabs or slides, the reader can switch to its fellows.
            elif not shown_by:
                hidden.append(element)
        yield from (element for element in hidden if id(element.parent) not in switched)


def _may_show(rule: Rule, element: Tag, hiding: Rule, is_stronger: bool) -> bool:
    if not any(name in rule.values for name, value in hiding.values.items() if hides({name: value})):
        return False  # Each of `display` and `visibility` undoes only itself.
    is_meant = not rule.subject.isdisjoint(hiding.subject & hiding.names)
    if not is_stronger and not (is_meant and _STATE.search(rule.selector)):
        return False
    is_opened = bool(_STATE.search(rule.selector)) and rule.subject <= names_of(element) & rule.names
    try:
        return is_meant or is_opened or element.css.match(_at_rest(rule.selector))
    except (SelectorSyntaxError, NotImplementedError):
        return False


def _at_rest(selector: str) -> str:
    """Without the conditions that a reader brings about."""
    unswitched = (
        r":(?:checked|hover|focus[\w-]*|target)|\[(?:aria-|open)[^\]]*\]|\.(?:is-)?(?:active|open|show)(?![\w-])"
    )
    return re.sub(rf"(?<!\\)(?:{unswitched})", ":is(*)", selector)


def _selected(selector: str, page: BeautifulSoup) -> list[Tag]:
    try:
        return page.select(selector)
    except (SelectorSyntaxError, NotImplementedError):  # such as ::before
        return []


@lru_cache(32)  # A site's pages share their sheets.
def _parsed(sheet: str, is_plain: bool) -> tuple[Rule, ...]:
    return tuple(_rules(tinycss2.parse_stylesheet(sheet), [], is_plain))


def _rules(nodes: Sequence[Any], selectors: Sequence[str], is_plain: bool) -> Iterator[Rule]:
    """`selectors` are those of the rule that the nodes lie in."""
    if own := [node for node in nodes if node.type == "declaration"]:
        values = {node.lower_name: tinycss2.serialize(node.value).strip().lower() for node in own}
        is_important = any(node.important for node in own if node.lower_name in ("display", "visibility"))
        yield from (_rule(selector, values, is_plain, is_important) for selector in selectors)
    for node in nodes:
        if node.type == "at-rule" and node.content:
            holds = node.lower_at_keyword == "layer" or tinycss2.serialize(node.prelude).strip() in _EVERY_SCREEN
            yield from _rules(tinycss2.parse_blocks_contents(node.content), selectors, is_plain and holds)
        elif node.type == "qualified-rule":
            parts = groupby((each for each in node.prelude if each.type != "comment"), lambda token: token == ",")
            inner = [tinycss2.serialize(part).strip() for is_comma, part in parts if not is_comma]
            nested = [
                each.replace("&", outer) if "&" in each else f"{outer} {each}" for outer in selectors for each in inner
            ]
            yield from _rules(tinycss2.parse_blocks_contents(node.content), nested[:100] or inner, is_plain)


def _rule(selector: str, values: Mapping[str, str], is_plain: bool, is_important: bool) -> Rule:
    bare = _BRACKETS.sub("", selector)
    last = re.split(r"[\s>+~]", bare)[-1]
    names, subject = (frozenset(name.replace("\\", "") for name in _NAME.findall(each)) for each in (bare, last))
    signs = re.sub(r"\\.|:not", "", selector)
    weight = is_important, signs.count("#"), sum(map(signs.count, ".[:")), len(re.findall(r"(?:^|[\s>+~])[a-z]", bare))
    tag = last.replace(":root", "html").partition(":")[0] or "*"
    return Rule(selector, values, is_plain, weight, names, subject or frozenset([tag]))
