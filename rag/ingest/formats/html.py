"""The main content of a web page."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from rag.errors import DocentError, EmptiedError
from rag.ingest.formats.html_hidden import hidden_elements
from rag.ingest.formats.types import Converted
from rag.text.files import decode

_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_UNSEEN = "script, style, template, noscript, svg, iframe, button, select, nav, dialog"
_FURNITURE = (
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], "
    ".headerlink, .hash-link, .header-anchor, .linenos, .breadcrumbs, .sphinxsidebar, .mw-editsection"
)
_MAIN = ("main article", "[role=main]", "main", "article", "#content", "#main")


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
