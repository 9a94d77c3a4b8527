"""Puts into words what a web page shows by other means: tabs, accordions, icons and equations."""

import html
import re
from collections import defaultdict

from bs4 import BeautifulSoup, Tag

from rag.ingest.formats.equations import from_mathml

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]

_TABS = (
    "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill], [data-bs-toggle=pill], "
    "label[for][class*=tab]:not([class*=table]), [class*=tab]:not([class*=table]) > :is(label[for], button)"
)
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_OPENER = re.compile(r"accordion|collaps|faq|question")
_ICONS = {
    "✓": re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|yes)(?![a-z])"),
    "✗": re.compile(r"(?<![a-z])(?:times|xmark|cross|close)(?![a-z])|(?:icon|bi|lucide|octicon)-(?:x|no)(?![a-z])"),
}
_CDATA = re.compile(r"<ac:plain-text-(link-)?body>\s*+<!\[CDATA\[(.*?)(?:\]\]>\s*+</ac:plain-text-[\w-]+>|\Z)", re.S)


def text_of(element: Tag) -> str:
    return " ".join(element.get_text().split())


def from_confluence(source: str) -> str:
    """Confluence keeps code in CDATA, which an HTML parser drops."""

    def element(body: re.Match[str]) -> str:
        name = "span" if body[1] else "pre"
        return f"<{name}>{html.escape(body[2].replace(']]]]><![CDATA[>', ']]>'))}</{name}>"

    return _CDATA.sub(element, source)


def label_tabs(page: BeautifulSoup) -> None:
    """Wraps what each tab shows in <tab label="...">, and removes the row of labels."""
    by_id = {each["id"]: each for each in page.find_all(id=True)}
    by_label = {each["aria-labelledby"]: each for each in page.select("[role=tabpanel][aria-labelledby]")}
    strips: dict[int, list[Tag]] = defaultdict(list)
    for tab in page.select(_TABS):
        strips[id(_strip(tab))].append(tab)
    for tabs in strips.values():
        named = [
            next((by_id[to] for key in _POINTERS if (to := str(tab.get(key)).lstrip("#")) in by_id), None)
            or by_label.get(str(tab.get("id")))
            for tab in tabs
        ]
        panels = [panel for panel in named if panel] if all(named) else _panels_in_order(tabs)
        for tab, panel in zip(tabs, panels, strict=False):
            if (label := text_of(tab)) and not any(each is panel for each in (tab, *tab.parents)):
                content = page.new_tag("tab", label=label)
                content.extend(list(panel.contents))
                panel.append(content)
                panel["role"] = "tabpanel"
                (tab.parent if tab.parent and tab.parent.name == "li" else tab).extract()


def _strip(tab: Tag) -> Tag:
    """The element that holds a tab and its fellows."""
    parent = tab.parent or tab
    return (parent.parent if parent.name == "li" else None) or parent


def _panels_in_order(tabs: list[Tag]) -> list[Tag]:
    """Each follows its own label, or all follow the row of labels. Empty if neither is so."""
    strip, labels = _strip(tabs[0]), set(map(id, tabs))
    if tabs[0].name == "button" and not tabs[0].has_attr("role") and len(tabs) == 1:
        return []
    choices = [[each for each in strip.find_all(["div", "section"], recursive=False) if id(each) not in labels]]
    for holder in (strip, strip.parent or strip):
        following = holder.find_next_siblings(True, limit=len(tabs))
        choices += [each.find_all(True, recursive=False) for each in following[:1]] + [following]
    fitting = [
        each for each in choices if len(each) == len(tabs) and all(one.name in ("div", "section") for one in each)
    ]
    with_roles = [each for each in fitting if all(one.get("role") == "tabpanel" for one in each)]
    return next(iter(with_roles or fitting), [])


def spell_out(page: BeautifulSoup) -> None:
    _equations(page)
    for button in page.find_all("button"):
        if _is_question(button):
            button.name = "span" if button.find_parent([*HEADINGS, "dt", "summary"]) else "summary"
    for box in page.select("input[type=checkbox]:not([id])"):  # One with an id works a menu or a tab.
        box.replace_with("☑ " if box.has_attr("checked") else "☐ ")
    for cell in page.find_all(["td", "th"]):
        _icons(cell)
    for parameter in page.find_all("ac:parameter"):
        if parameter.get("ac:name") == "title":
            parameter.name = "summary"
        else:
            parameter.extract()
    for link in page.find_all("ac:link"):
        if not text_of(link) and (target := link.find("ri:page")):
            link.replace_with(str(target.get("ri:content-title", "")))


def _is_question(button: Tag) -> bool:
    """Whether a button is the title of what it opens, unlike "Copy"."""
    if (heading := button.find_parent([*HEADINGS, "dt", "summary"])) is not None:
        return text_of(heading) == text_of(button)
    signs = " ".join(str(button.get(name)) for name in ("class", "data-toggle", "data-bs-toggle"))
    opens = button.has_attr("aria-expanded") and not button.has_attr("aria-haspopup")
    return opens or bool(_OPENER.search(signs)) or text_of(button).endswith(("?", "？"))


def _equations(page: BeautifulSoup) -> None:
    for drawn in page.select(".katex-mathml + .katex-html"):  # the same again, as glyphs
        drawn.extract()
    for script in page.select('script[type^="math/tex"]'):
        script.replace_with(f"${script.string or ''}$")
    for equation in page.find_all("math"):
        equation.replace_with(" ".join(from_mathml(equation).split()))


def _icons(cell: Tag) -> None:
    """A cell with an icon alone says what the icon is called."""
    drawn = {id(text) for svg in cell.find_all("svg") for text in svg.strings}
    if cell.find("img", alt=re.compile(r"\S")) or any(text.strip() and id(text) not in drawn for text in cell.strings):
        return
    icons = [*cell.find_all(True), cell]
    names = (text_of(each) if each.name == "title" else each.get("aria-label") or each.get("title") for each in icons)
    looks = " ".join(str(each.get(key, "")) for each in icons for key in ("class", "data-icon", "src", "href")).lower()
    signs = (sign for sign, pattern in _ICONS.items() if pattern.search(looks))
    if name := next(filter(None, names), None) or next(signs, None):
        cell.string = str(name)
