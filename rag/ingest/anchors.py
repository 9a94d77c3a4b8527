"""The anchors that site generators give to headings."""

import html
import re
import unicodedata
from collections.abc import Sequence

from rag.text import markdown


def anchors(text: str, style: str | None) -> list[str | None]:
    """One for each heading of `text`. Without a style, only ids that are written out count."""
    headings = [block for block in markdown.parse(text)[0] if block.kind == "heading"]
    written = [markdown.split_id(block.text) for block in headings]
    if style == "github":  # GitHub shows {#id} as part of the heading.
        written = [(block.text, None) for block in headings]
    if style:
        return _spelled(written, style)
    found: list[str | None] = []
    above: dict[int, str | None] = {}
    for block, (_, anchor) in zip(headings, written, strict=True):
        above = {level: each for level, each in above.items() if level < block.level}
        above[block.level] = anchor or next(reversed(above.values()), None)
        found.append(above[block.level])
    return found


def _spelled(headings: Sequence[tuple[str, str | None]], style: str) -> list[str | None]:
    used = {anchor for _, anchor in headings if anchor}
    counts: dict[str, int] = {}
    found: list[str | None] = []
    for heading, anchor in headings:
        if not anchor:
            anchor = slug = _slug(_shown(heading), style)
            while anchor in used or (not anchor and style in ("mkdocs", "sphinx")):
                stem = {"mkdocs": re.sub(r"_\d+$", "", slug) + "_", "sphinx": "id"}.get(style, f"{slug}-")
                counts[stem] = counts.get(stem, 0) + 1
                anchor = f"{stem}{counts[stem]}"
            used.add(anchor)
        found.append(anchor)
    return found


def _shown(heading: str) -> str:
    """The heading's words as the page shows them."""
    heading = re.sub(r"(?<=\])\[[^\[\]]*\]", "", heading) if "`]" in heading else heading  # [`code`][reference]
    heading = markdown.LINK.sub(lambda link: "" if link["image"] else link["label"], heading)
    markup = r"</?[a-zA-Z][^<>]*>|(?<=\])\[[^\[\]]*\]|(?<![\w\\])_+([^_]+)_+(?!\w)"
    return markdown.outside_code(heading, lambda prose: html.unescape(re.sub(markup, r"\1", prose))).strip()


def _slug(words: str, style: str) -> str:
    if style in ("github", "docusaurus"):
        kept = (
            each for each in words.lower() if each.isalnum() or each in " -_" or unicodedata.category(each)[0] == "M"
        )
        return "".join(kept).replace(" ", "-")
    words = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    if style == "sphinx":
        return re.sub(r"[^a-z0-9]+", "-", words).lstrip("-0123456789").rstrip("-")
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", words).strip())
