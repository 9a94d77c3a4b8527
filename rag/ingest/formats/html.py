"""Web pages, without the elements that a reader does not see."""

import re
from collections.abc import Mapping

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from rag.errors import DocentError, EmptiedError
from rag.ingest.formats import html_widgets
from rag.ingest.formats.cells import Cell, table
from rag.ingest.formats.equations import raised
from rag.ingest.formats.html_hidden import hidden_elements
from rag.ingest.formats.html_widgets import HEADINGS, text_of
from rag.ingest.formats.types import END_LABEL, Converted, label_mark
from rag.text import decode
from rag.text.markdown import fenced

_UNSEEN = "script, style, template, noscript, svg, iframe, button, select, nav, dialog"
_FURNITURE = (
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], "
    ".headerlink, .hash-link, .header-anchor, .linenos, .breadcrumbs, .sphinxsidebar, .mw-editsection"
)
_AROUND = "body > header, body > aside, footer, .sidebar, #sidebar, #footer"
_MAIN = ("[role=main]", "main", "article", "#content", "#main")
_WAITING = re.compile(r"(?i)\W*+(?:loading|please wait)\b.{0,40}|.*(?:enable|requires?) javascript.*")
_MOUNTS = "#app, #root, #__next, #__nuxt, app-root"  # where scripts draw the page
_SHELL_CHARACTERS = 150


def read(data: bytes, sheets: Mapping[str, str] | None = None) -> Converted:
    """`sheets` are the style sheets that the page links to, by their `href`."""
    page = BeautifulSoup(html_widgets.from_confluence(decode(data)), "lxml")
    title = text_of(page.title) if page.title else None
    has_scripts = bool(page.script)
    html_widgets.label_tabs(page)
    hidden = [element.extract() for element in hidden_elements(page, sheets or {})]
    html_widgets.spell_out(page)
    _remove(page, f"title, {_UNSEEN}, {_FURNITURE}")  # Not the head: with no <body> tag, lxml leaves <main> in it.
    main = _main(page)
    if heading := main.find("h1"):
        title = text_of(heading) or title
    if has_scripts and _is_shell(main) and not any(element.get_text(strip=True) for element in hidden):
        raise DocentError(
            "it has no text, or shows it only through JavaScript, which Docent does not run. "
            "Use the site's repository as the source, or its llms.txt if it has one"
        )
    if not (text := to_markdown(main)):
        raise EmptiedError("it has no text")
    return Converted(text, title or None)


def _main(page: BeautifulSoup) -> Tag:
    for selector in _MAIN:
        if len(found := page.select(selector)) == 1 and found[0].get_text(strip=True):
            if selector != "article":
                articles = found[0].find_all("article")
                return articles[0] if len(articles) == 1 and _is_the_page(articles[0], found[0]) else found[0]
            if _is_the_page(found[0], page):
                return found[0]
    _remove(page, _AROUND)
    return page


def _is_the_page(article: Tag, whole: Tag) -> bool:
    """And not just a card on it: it has the page's title, or no prose lies outside it."""
    around = {id(each) for part in whole.select(f"aside, {_AROUND}") for each in part.find_all(["h1", "p"])}
    inside = set(map(id, article.find_all(["h1", "p"])))
    texts = [each for each in whole.find_all(["h1", "p"]) if id(each) not in around and each.get_text(strip=True)]
    title = next((each for each in texts if each.name == "h1"), None)
    return bool(article.get_text(strip=True)) and (id(title) in inside or inside.issuperset(map(id, texts)))


def _is_shell(main: Tag) -> bool:
    """Whether it holds no more than what is shown until a script has run."""
    if len(text := text_of(main)) > _SHELL_CHARACTERS:
        return False
    is_placeholder = any(text_of(each) == text for each in main.select(_MOUNTS)) and not main.find(["p", *HEADINGS])
    return not text or is_placeholder or bool(_WAITING.fullmatch(text) and not main.find(HEADINGS))


def to_markdown(root: Tag) -> str:
    for image in root.find_all("img"):
        if str(image.get("src", "")).startswith("data:") or not image.get("src"):
            image.replace_with(str(image.get("alt", "")))
    for grid in root.find_all("table"):
        # It is layout, and a Markdown cell is one line.
        if grid.get("role") == "presentation" or grid.find(["pre", "table", *HEADINGS]):
            for part in [grid, *_own(grid, "tr", "td", "th", "thead", "tbody")]:
                part.name = "div"
    for heading in root.find_all(HEADINGS):
        anchor = _id(heading)
        for link in heading.find_all("a"):
            link.unwrap()
        if anchor and heading.get_text(strip=True):
            heading.append(f" {{#{anchor}}}")
    converter = _Markdown(heading_style="ATX", bullets="-")
    return re.sub(r"\n{3,}", "\n\n", converter.convert_soup(root)).strip()


class _Markdown(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Only what would turn prose into a heading, a tag, a comment or emphasis: more would clutter quotes."""
        return re.sub(r"^(?=#+ )|(?<=<)(?=!--)|(?=\*)|(?=</?[a-zA-Z])", r"\\", text, flags=re.M)

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        classes = " ".join(str(each.get("class")) for each in (el, el.code) if each)
        language = re.search(r"(?:language|highlight)-([\w+#-]+)", classes)
        code = re.sub(r" {2}\n", "\n", text).strip("\n")
        return f"\n\n{fenced(code, language[1] if language else '')}\n\n"

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.a or "a" in parent_tags:  # a footnote's number, which must not join a number before it
            return f" {text}"
        return raised(text)

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """H2O is how people type it, but 1012 is not 101 in base 2."""
        before, after = (each.get_text() if each else "" for each in (el.previous_sibling, el.next_sibling))
        return ("_" if before[-1:].isdigit() else "") + text + (" " if after[:1].isdigit() else "")

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        is_plain = text.strip() and not el.find([*HEADINGS, "b", "strong"])
        return f"\n\n**{' '.join(text.split())}**\n\n" if is_plain else f"\n\n{text.strip()}\n\n"

    def convert_tab(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label = str(el.get("label", ""))
        if not label or not text.strip():
            return text
        if parent_tags.isdisjoint(("li", "td", "th", "dd", "blockquote")):  # A mark would cut these in two.
            return label_mark(label) + text + END_LABEL
        return f"\n\n**{self.escape(label, parent_tags)}:**\n\n{text}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        el["markdown"] = text
        return "" if "table" in parent_tags else f" {text} "

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"{text}\n"

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """`text` is what lies outside the cells, such as the caption."""
        rows = [own for row in el.find_all("tr") if (own := row.find_all(["td", "th"]))]
        in_header = [row[0].find_parent(["thead", "table"]) is not el or _are_all_th(row) for row in rows]
        cells = [
            [
                Cell(str(each["markdown"]), _span(each, "colspan") or 1, _span(each, "rowspan") or len(rows))
                for each in row
            ]
            for row in rows
        ]
        return f"\n\n{text.strip()}\n\n{table(cells, [*in_header, False].index(False))}\n\n"


def _are_all_th(row: list[Tag]) -> bool:
    return len(row) > 1 and all(cell.name == "th" for cell in row)


def _span(cell: Tag, name: str) -> int:
    given = str(cell.get(name, "")).strip()
    return int(given[:6]) if given.isdecimal() else 1


def _own(grid: Tag, *names: str) -> list[Tag]:
    return [part for part in grid.find_all(names) if part.find_parent("table") is grid]


def _remove(root: Tag, selector: str) -> None:
    for element in root.select(selector):
        element.extract()


def _id(heading: Tag) -> str | None:
    """Sphinx puts the id on the section, and older pages on an anchor in the heading."""
    holders = [heading, *heading.find_all(["a", "span"])]
    if heading.parent and heading.parent.name in ("section", "div") and heading.parent.find(HEADINGS) is heading:
        holders.append(heading.parent)
    found = next((str(name) for each in holders if (name := each.get("id") or each.get("name"))), "")
    return re.sub(r"[^\w.:-]", lambda odd: "".join(f"%{byte:02X}" for byte in odd[0].encode()), found) or None
