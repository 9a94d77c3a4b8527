"""Markdown and MDX as the built page shows them, in plain Markdown."""

import re
from pathlib import PurePosixPath

from rag.ingest.formats import front_matter
from rag.ingest.formats.comments import without_comments
from rag.ingest.formats.dialects import boxes, includes, inline, tags
from rag.ingest.formats.dialects.files import Files
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.formats.types import Converted, Sibling
from rag.ingest.sites.signs import generator_of
from rag.ingest.sites.site import Site, extension_of
from rag.text import decode

_JSX = re.compile(rf"{tags.IMPORT}|^(?:<(?:Tabs|Steps)\b|\{{[{{%][<% ]+tabs?\b)", re.M)


def read(path: str, data: bytes, sibling: Sibling, site: Site) -> Converted:
    source = decode(data)
    fields, text = front_matter.split(source)
    values = front_matter.flattened(fields)
    variables = dict(site.variables) | {f"page.{key}": value for key, value in values.items()}
    variables |= {
        key.rpartition("substitutions.")[2]: value for key, value in values.items() if "substitutions." in key
    }
    variables |= {key.replace("page.params.", "page."): value for key, value in variables.items()}
    has_jsx = extension_of(path) == ".mdx" or bool(_JSX.search(text))
    page = MarkdownPage(
        Files(sibling, [path]), site, site.generator or generator_of([source]), variables, has_jsx, _flattened
    )
    text = page.without_escapes(inline.rewritten(_flattened(page, text), page))
    if page.generator == "gitbook" and text.strip():  # It shows the description under the title.
        text = re.sub(r"\A\s*(?:# .*\n)?", lambda title: f"{title[0]}\n{values.get('description', '')}\n\n", text)
    return Converted(
        text if text.strip() else _subtitles(values),
        title=_title(path, values, page.generator),
        fields=values,
        draft=_is_set(values, "draft") or "false" in (values.get(key, "").lower() for key in ("published", "publish")),
        deprecated=_is_set(values, "deprecated") or values.get("status", "").lower() == "deprecated",
        unread=page.files.unread(),
    )


def _flattened(page: MarkdownPage, text: str) -> str:
    """Comments go first, so that an include in one is not filled in, and again once MyST's fences are open."""
    text = inline.before_comments(tags.with_fences(text, page), page)
    text = includes.filled(without_comments(text, has_indented_code=not page.has_jsx), page)
    if (opened := boxes.unboxed(text, page)) != text:
        text = without_comments(
            inline.before_comments(opened, page), has_indented_code=not page.has_jsx, keeps_marks=True
        )
    return tags.untagged(text, page)


def _is_set(values: dict[str, str], key: str) -> bool:
    return values.get(key, "").lower() in ("true", "yes", "on")


def _subtitles(values: dict[str, str]) -> str:
    """What a page that has only front matter, such as a home page, shows."""
    shown = r"description|hero\.(?:name|text|tagline)|features\.\d+\.(?:title|details)"
    return "\n\n".join(value for key, value in values.items() if re.fullmatch(shown, key))


def _title(path: str, values: dict[str, str], generator: str) -> str | None:
    """With the note's other names, so that each of its chunks is found by them. Hugo's aliases are addresses."""
    aliases = [value for key, value in values.items() if re.fullmatch(r"alias(?:es)?(?:\.\d+)?", key) and value]
    if generator == "hugo" or not (names := [each for each in aliases if "/" not in each]):
        return values.get("title") or None
    return f"{values.get('title') or PurePosixPath(path).stem} ({', '.join(names)})"
