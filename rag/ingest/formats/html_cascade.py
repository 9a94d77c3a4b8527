"""Works out what a web page's style sheets do to its elements, on every screen and whatever the reader does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import soupsieve
import tinycss2
from bs4 import BeautifulSoup, Tag

from rag.ingest.formats.style_sheets import with_imports

_EVERY_SCREEN = ("", "all", "screen")
_NAME = re.compile(r"[.#]((?:[\w-]|\\.)+)")
_BRACKETS = re.compile(r"(?<!\\)(?:\[[^\[\]]*\]|\([^()]*\))")
# What a click, a script or a switch of theme changes.
_STATE = re.compile(
    r"(?<!\\):(?:not|has|checked|hover|focus|target)|\[(?:aria-|open)|no-js"
    r"|(?<![a-z])(?:state|theme|scheme|(?:in)?active|open(?:ed)?|closed|show|expanded|collapsed|selected|current)(?![a-z])"
)
_SWITCH = re.compile(r"\.(?:is-)?(?:active|open|show|current|selected|visible|dark(?:-mode|-theme)?)")  # on any element
_PSEUDO_ELEMENT = re.compile(r"(?<!\\):(?::|before$|after$)")
_SHORTHANDS = {
    "background": ("background-color", "background-image"),
    "font": ("font-size",),
    "margin": ("margin-left", "margin-top"),
    "inset": ("left", "top"),
    "animation": ("animation-name",),
    "transition": ("transition-property",),
}
UNSETTLED = "?"


@dataclass(frozen=True)
class Rule:
    selector: str
    values: Mapping[str, str]
    is_plain: bool  # It holds on every screen.
    weight: tuple[int, ...]  # whether it is important, then its specificity
    names: frozenset[str]  # the classes and ids that the page must have
    subject: frozenset[str]  # those of the element that it styles, or else that one's tag
    is_ranked: bool  # Its weight tells which rules it beats, as that of a layer or of :where() does not.


def rules_of(page: BeautifulSoup, linked: Mapping[str, str]) -> list[Rule]:
    """In the page's order. `linked` holds sheets by their `href`."""
    rules: list[Rule] = []
    for each in page.select("style, link[rel~=stylesheet i]"):
        is_optional = each.has_attr("disabled") or "alternate" in each.get_attribute_list("rel")
        is_plain = each.get("media", "") in _EVERY_SCREEN and not is_optional and not each.find_parent("noscript")
        own = with_imports(each.string or "", linked)
        rules += _parsed(own or linked.get(str(each.get("href")).strip(), ""), is_plain)
    return rules


def has_all_sheets(page: BeautifulSoup, linked: Mapping[str, str]) -> bool:
    links = (linked.get(str(each.get("href")).strip()) for each in page.select("link[rel~=stylesheet i]"))
    own = (with_imports(each.string or "", linked) for each in page.find_all("style"))
    return all(sheet is not None and "@import" not in sheet for sheet in (*links, *own))


def declared(declarations: object) -> dict[str, str]:
    return _values(tinycss2.parse_blocks_contents(declarations))


def _values(nodes: Sequence[Any]) -> dict[str, str]:
    """A shorthand's whole value stands for each of its parts."""
    return {
        name: tinycss2.serialize(each.value).strip().lower()
        for each in nodes
        if each.type == "declaration"
        for name in _SHORTHANDS.get(each.lower_name, [each.lower_name])
    }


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
        for element in compiled.select(page) if (compiled := _compiled(rule.selector)) else ():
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


def styles_of(rules: Sequence[Rule], page: BeautifulSoup, wanted: re.Pattern[str]) -> dict[int, dict[str, str]]:
    """By each element's id, the wanted properties that it is given, inline or by a rule.

    A value is UNSETTLED if another screen or theme, the reader or a script may bring in another.
    """
    # A script may take a class such as "loading" off the page.
    passing = {name for each in (page.html, page.body) if each and page.script for name in names_of(each)}
    by_subject: dict[str, dict[int, Rule]] = defaultdict(dict)
    for order, rule in enumerate(rules):
        values = {name: value for name, value in rule.values.items() if wanted.fullmatch(name)}
        selector, *pseudo = _PSEUDO_ELEMENT.split(rule.selector)
        if pseudo:  # It is not the element's text, but may lie behind that.
            is_backdrop = "background-color" in values and rule.selector.endswith((":before", ":after"))
            values = {"background-image": UNSETTLED} if is_backdrop else {}
        if values:
            is_plain = rule.is_plain and passing.isdisjoint(rule.names) and not _STATE.search(selector)
            roots = re.findall(r"^(?:html|body)(?=\S+$)", selector)
            for name in ["*"] if _SWITCH.fullmatch(selector) else [*rule.subject, *roots]:
                by_subject[name][order] = replace(rule, selector=selector or "*", values=values, is_plain=is_plain)
    styles, lineages = {}, {id(page): frozenset[str]()}
    for element in page.find_all(True):
        names, above = names_of(element), lineages[id(element.parent)]
        lineages[id(element)] = lineage = above if names <= above else above | names
        near = {order: rule for name in names for order, rule in by_subject.get(name, {}).items()}
        styles[id(element)] = _cascaded(element, [near[order] for order in sorted(near)], lineage)
    return styles


def _cascaded(element: Tag, rules: Sequence[Rule], lineage: frozenset[str]) -> dict[str, str]:
    """`lineage` holds the names of the element and of those that it lies in."""

    def matches(selector: str) -> bool:
        return _needed(selector) <= lineage and _matches(element, selector)

    names, inline = names_of(element), declared(element["style"]) if element.has_attr("style") else {}
    winners: dict[str, Rule] = {}
    rivals: dict[str, list[Rule]] = defaultdict(list)
    for rule in sorted(rules, key=lambda each: each.weight):
        holds = rule.is_plain and matches(rule.selector)
        for name in rule.values:
            if holds:
                beaten = [*rivals[name], *([winners[name]] if name in winners else ())]
                winners[name], rivals[name] = rule, [each for each in beaten if not (each.is_ranked and rule.is_ranked)]
            else:
                rivals[name].append(rule)
    style = {name: rule.values[name] for name, rule in winners.items()} | inline
    for name, others in rivals.items():
        kin = (names | winners[name].names if name in winners else names) - {element.name}
        if any(
            not rule.names.isdisjoint(kin)
            or matches(_switched_on(rule.selector))
            or (not rule.is_plain and matches(rule.selector))
            for rule in others
            if rule.values[name] != style.get(name, "none") and (name not in inline or rule.weight[0])
        ):
            style[name] = UNSETTLED
    return style | {name: UNSETTLED for name in inline if name in winners and winners[name].weight[0]}


@lru_cache(4096)
def _switched_on(selector: str) -> str:
    """What it would select once the reader, a script or another theme had done their part."""
    if _SWITCH.fullmatch(selector):
        return "*"
    if re.search(r"theme|scheme|dark|^(?:html|body)\S|\b(?:html|body)$", selector):
        *outer, last = re.findall(r"(?:\[[^\]]*\]|\([^)]*\)|[^\s>+~])+", selector)
        return last if outer else ":is(html, body)"
    return _at_rest(selector)


@lru_cache(4096)
def _needed(selector: str) -> frozenset[str]:
    """The names that an element or its ancestors must have for it to match. That is much quicker to test."""
    bare = re.sub(r"[^\s>+~]*+\s*+[+~]|(?<!\\):[\w-]+", "", _BRACKETS.sub("", selector))
    return frozenset(() if "(" in bare or "\\" in bare else re.findall(r"(?<=[.#])[\w-]+|(?<![\w-])[a-z][\w-]*", bare))


def _matches(element: Tag, selector: str) -> bool:
    return bool((compiled := _compiled(selector)) and compiled.match(element))


@lru_cache(4096)
def _compiled(selector: str) -> soupsieve.SoupSieve | None:
    try:
        return soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError):  # such as ::before
        return None


def _may_show(rule: Rule, element: Tag, hiding: Rule, is_stronger: bool) -> bool:
    if not any(name in rule.values for name, value in hiding.values.items() if hides({name: value})):
        return False  # Each of `display` and `visibility` undoes only itself.
    is_meant = not rule.subject.isdisjoint(hiding.subject & hiding.names)
    if not is_stronger and not (is_meant and _STATE.search(rule.selector)):
        return False
    is_opened = bool(_STATE.search(rule.selector)) and rule.subject <= names_of(element) & rule.names
    return is_meant or is_opened or _matches(element, _at_rest(rule.selector))


def _at_rest(selector: str) -> str:
    """Without the conditions that a reader brings about."""
    unswitched = (
        r":(?:checked|hover|focus[\w-]*|target)|\[(?:aria-|open)[^\]]*\]|\.(?:is-)?(?:active|open|show)(?![\w-])"
    )
    return re.sub(rf"(?<!\\)(?:{unswitched})", ":is(*)", selector)


@lru_cache(32)  # A site's pages share their sheets.
def _parsed(sheet: str, is_plain: bool) -> tuple[Rule, ...]:
    return tuple(_rules(tinycss2.parse_stylesheet(sheet), [], is_plain))


def _rules(nodes: Sequence[Any], selectors: Sequence[str], is_plain: bool) -> Iterator[Rule]:
    """`selectors` are those of the rule that the nodes lie in."""
    for is_important in (False, True):
        if values := _values([each for each in nodes if each.type == "declaration" and each.important == is_important]):
            yield from (_rule(selector, values, is_plain, is_important) for selector in selectors)
    for node in nodes:
        if node.type == "at-rule" and node.content:
            is_layer, media = node.lower_at_keyword == "layer", tinycss2.serialize(node.prelude).strip()
            holds = is_plain and (is_layer or media in _EVERY_SCREEN)
            for rule in _rules(tinycss2.parse_blocks_contents(node.content), selectors, holds):
                if media != "print" or hides(rule.values) is not None:  # Black ink for paper says nothing of a screen.
                    yield replace(rule, is_ranked=False) if is_layer else rule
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
    return Rule(selector, values, is_plain, weight, names, subject or frozenset([tag]), "(" not in selector)
