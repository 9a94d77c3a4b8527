"""The id that each generator gives a heading."""

import html
import re
import unicodedata
from collections.abc import Sequence

from rag.text import markdown

NO_ANCHOR = "-"  # As a heading's id: only the site's own code could tell the real one.

_UNSURE = re.compile(r"(?<!\S):[a-z_+-]+:(?!\S)|\{\{")  # an emoji or a variable, which the site may replace
_UNTITLED = ("docusaurus", "gitbook")  # They give a page's title no id.


def anchors(text: str, style: str | None) -> list[str | None]:
    """One for each heading of `text`: its own, or else the nearest above. Without a style, only written ids count."""
    headings = [block for block in markdown.parse(text)[0] if block.kind == "heading"]
    written = [markdown.split_id(block.text) for block in headings]
    if style in ("github", "github-wiki"):  # GitHub shows {#id} as part of the heading.
        written = [
            (block.text, anchor if anchor == NO_ANCHOR else None)
            for block, (_, anchor) in zip(headings, written, strict=True)
        ]
    own = _spelled(written, style) if style else [anchor for _, anchor in written]
    found: list[str | None] = []
    above: dict[int, str | None] = {}
    for block, anchor in zip(headings, own, strict=True):
        if _UNSURE.search(re.sub(r"`[^`]*`", "", block.text)) and not markdown.split_id(block.text)[1]:
            anchor = None
        above = {level: each for level, each in above.items() if level < block.level}
        has_own = anchor and anchor != NO_ANCHOR and not (block.level == 1 and style in _UNTITLED)
        above[block.level] = anchor if has_own else next(reversed(above.values()), None)
        found.append(above[block.level])
    return found


def _spelled(headings: Sequence[tuple[str, str | None]], style: str) -> list[str | None]:
    used = {anchor for _, anchor in headings if anchor}
    family = style.removesuffix("-unicode")
    counts: dict[str, int] = {}
    found: list[str | None] = []
    for heading, anchor in headings:
        if not anchor:
            anchor = first = slug(_shown(heading, style), style)
            while anchor in used or (not anchor and family in ("mkdocs", "sphinx")):
                stem = {"mkdocs": re.sub(r"_\d+$", "", first) + "_", "sphinx": "id"}.get(family, f"{first}-")
                counts[stem] = counts.get(stem, 0) + 1
                anchor = f"{stem}{counts[stem]}"
            used.add(anchor)
        found.append(anchor)
    return found


def _shown(heading: str, style: str) -> str:
    """The heading's words as the page shows them."""
    heading = re.sub(r"(?<=\])\[[^\[\]]*\]", "", heading) if "`]" in heading else heading  # [`code`][reference]
    heading = markdown.LINK.sub(lambda link: "" if link["image"] else link["label"], heading)
    markup = r"<mark>[^<>]*</mark>|(?<!\\)</?[a-zA-Z][^<>]*>|(?<=\])\[[^\[\]]*\]|(?<![\w\\])_+([^_]+)_+(?!\w)"
    if style in ("hugo", "mdbook"):  # They set two hyphens as a dash, which no id holds.
        markup += "|-{2,}"
    return markdown.outside_code(heading, lambda prose: html.unescape(re.sub(markup, r"\1", prose))).strip()


def slug(words: str, style: str) -> str:
    if style == "obsidian":
        return "+".join(words.split())
    if style == "gitbook":
        words = re.sub(r"[^\w.]+", "-", re.sub(r"['\u2019]", "", words.lower().replace("&", "and"))).strip("-.")
        return f"id-{words}" if words[:1].isdigit() else words
    if style == "vitepress":
        words = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", words)).lower()
        words = re.sub(r"[\s!-/:-@\[-`{-~\u201c\u201d\u2018\u2019]+", "-", words).strip("-")
        return f"_{words}" if words[:1].isdigit() else words
    if style not in ("mkdocs", "sphinx"):  # The others follow GitHub.
        kept = (
            each for each in words.lower() if each.isalnum() or each in " -_" or unicodedata.category(each)[0] == "M"
        )
        return "".join(kept).replace(" ", "-")
    words = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    if style == "sphinx":
        return re.sub(r"[^a-z0-9]+", "-", words).lstrip("-0123456789").rstrip("-")
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", words).strip())
