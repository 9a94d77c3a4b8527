"""Web pages, without the elements that a reader does not see."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from soupsieve import SelectorSyntaxError

from rag.errors import DocentError, EmptiedError
from rag.ingest.formats.comments import OPENABLE
from rag.ingest.formats.types import Converted
from rag.text import decode

_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_UNSEEN = "script, style, template, noscript, svg, iframe, button, select, nav, dialog"
_FURNITURE = (
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], "
    ".headerlink, .hash-link, .header-anchor, .linenos, .breadcrumbs, .sphinxsidebar, .mw-editsection"
)
_MAIN = ("main article", "[role=main]", "main", "article", "#content", "#main")

_HIDING_CLASSES = {"hidden", "d-none", "is-hidden", "invisible"}  # of the common frameworks
_SHOWING_CLASS = re.compile(r".+:(?:block|flex|grid|table|inline|visible).*|d-\w\w+-(?!none).+")  # on some screens
_CONTROLS = "button, summary, label, [role=button], [role=tab], [aria-expanded], [onclick]"
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "onclick")
_GROUP = re.compile(r"tabs|tab-content|tabbed-content|accordion(?:[-_]+item)?")
_NAME = re.compile(r"[.#]([\w-]+)")


def read(data: bytes) -> Converted:
    page = BeautifulSoup(decode(data), "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else None
    has_scripts = bool(page.script)
    hidden = [element.extract() for element in hidden_elements(page)]
    _remove(page, f"head, {_UNSEEN}, {_FURNITURE}")
    main = next((found[0] for selector in _MAIN if len(found := page.select(selector)) == 1), None)
    if main is None or not main.get_text(strip=True):
        main = page
        _remove(page, "body > header, body > aside, footer, .sidebar, #sidebar, #footer")
    if heading := main.find("h1"):
        title = " ".join(heading.get_text().split()) or title
    if not (text := to_markdown(main)):
        if has_scripts and not any(element.get_text(strip=True) for element in hidden):
            raise DocentError("it has no text, or shows it only through JavaScript")
        raise EmptiedError("it has no text")
    return Converted(text, title or None)


def to_markdown(root: Tag) -> str:
    for image in root.find_all("img"):
        if str(image.get("src", "")).startswith("data:") or not image.get("src"):
            image.replace_with(str(image.get("alt", "")))
    for table in root.find_all("table"):
        if table.find(["pre", *_HEADINGS]):  # It is layout, and a Markdown cell is one line.
            for part in [table, *table.find_all(["tr", "td", "th", "thead", "tbody"])]:
                part.name = "div"
    for heading in root.find_all(_HEADINGS):
        anchor = _id(heading)
        for link in heading.find_all("a"):
            link.unwrap()
        if anchor and heading.get_text(strip=True):
            heading.append(f" {{#{anchor}}}")
    converter = _Markdown(heading_style="ATX", bullets="-", table_infer_header=True)
    return re.sub(r"\n{3,}", "\n\n", converter.convert_soup(root)).strip()


class _Markdown(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Only what would turn prose into a heading, a comment or emphasis: more would clutter quotes."""
        return re.sub(r"^(?=#+ )|(?<=<)(?=!--)|(?=\*)", r"\\", text, flags=re.M)

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        classes = " ".join(str(each.get("class")) for each in (el, el.code) if each)
        language = re.search(r"(?:language|highlight)-([\w+#-]+)", classes)
        code = re.sub(r" {2}\n", "\n", text).strip("\n")
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        span = str(el.get("colspan", ""))
        cell = " ".join(text.replace("|", r"\|").split())
        return f" {cell}" + " |" * (max(1, min(int(span), 100)) if span.isdecimal() else 1)

    convert_th = convert_td


def _remove(root: Tag, selector: str) -> None:
    for element in root.select(selector):
        element.extract()


def _id(heading: Tag) -> str | None:
    """Sphinx puts the id on the section, and older pages on an anchor in the heading."""
    holders = [heading, *heading.find_all(["a", "span"])]
    if heading.parent and heading.parent.name in ("section", "div") and heading.parent.find(_HEADINGS) is heading:
        holders.append(heading.parent)
    found = next((str(name) for each in holders if (name := each.get("id") or each.get("name"))), "")
    return re.sub(r"[^\w.:-]", lambda odd: "".join(f"%{byte:02X}" for byte in odd[0].encode()), found) or None


def hidden_elements(page: BeautifulSoup) -> list[Tag]:
    elements = page.find_all(True)
    by_sheet = set(map(id, _hidden_by_style_sheets(page, elements)))
    targets = {name for element in elements for name in _targets(element)}
    # What holds the whole page is hidden only until a script has run.
    core = page.main or (page.script and page.h1 and page.h1.parent) or page.body or page
    whole = set(map(id, (core, *core.parents)))
    return [
        element
        for element in elements
        if id(element) not in whole
        and _is_hidden(element, id(element) in by_sheet)
        and not _can_be_opened(element, targets)
    ]


def _is_hidden(element: Tag, by_sheet: bool) -> bool:
    if element.has_attr("style") and (hides := _hides(str(element["style"]))) is not None:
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


def _hides(declarations: Any) -> bool | None:
    """None if they say nothing of it."""
    values = {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(declarations)
        if each.type == "declaration"
    }
    if values.get("display") == "none" or values.get("visibility") in ("hidden", "collapse"):
        return True
    return False if "display" in values or "visibility" in values else None


def _hidden_by_style_sheets(page: BeautifulSoup, elements: list[Tag]) -> Iterator[Tag]:
    """Those in the page itself. What another rule shows, as when it is open or the screen is wide, is not hidden."""
    hiding, showing = set(), set()
    for sheet in page.find_all("style"):
        always = sheet.get("media", "all") in ("all", "screen", "") and not sheet.find_parent("noscript")
        for selector, hides, is_plain in _rules(sheet.string or "", always):
            if hides and is_plain:
                hiding.add(selector)
            elif not hides:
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


def _rules(sheet: Any, is_plain: bool) -> Iterator[tuple[str, bool, bool]]:
    """Each selector, whether it hides, and whether it does so on every screen."""
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "at-rule" and rule.content:
            condition = tinycss2.serialize(rule.prelude).strip()
            holds = rule.lower_at_keyword == "layer" or condition in ("screen", "all")
            yield from _rules(rule.content, is_plain and holds)
        elif rule.type == "qualified-rule" and (hides := _hides(rule.content)) is not None:
            for selector in filter(None, map(str.strip, tinycss2.serialize(rule.prelude).split(","))):
                yield selector, hides, is_plain
