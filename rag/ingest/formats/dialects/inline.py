"""Rewrites the markup that has no body: variables, roles, wiki links, callouts, attribute lists and HTML."""

import html
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

from rag.ingest.formats.dialects.directives import NOTICES, notice
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.formats.dialects.sphinx import role_words
from rag.ingest.sites.anchors import NO_ANCHOR, slug
from rag.text import markdown

_Found = re.Match[str]
_Rule = tuple[str, Callable[[MarkdownPage, _Found], str] | str]

_ITEM = r"(?:[.#][\w:./-]++|[\w-]++=(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s{}]++))"
_ATTRIBUTES = rf"\{{(?:: *+[^{{}}\n]{{0,300}}+| *+{_ITEM}(?: *+(?:{_ITEM}|[\w-]++))*+ *+)\}}"
_OWN_VARIABLE = re.compile(r"(?:site|page|include|layout|\$frontmatter|\$params|config|theme)\.")
# The Termynal plugin shows a session's HTML as colours.
_TERMINAL = re.compile(r"^```console\n(?=(?:(?!```).*\n){0,200}?.*<font color=)(?:(?!```).*+\n)*+", re.M)
_LARGEST_HTML = 200_000


def _variable(page: MarkdownPage, found: _Found) -> str:
    """One that is not known stays, as {{user}} may be what a reader is told to type."""
    name = found[1].partition("|")[0].strip()
    if name[:1] in ("'", '"') and re.search(r"_url|baseurl", found[1]):
        return name.strip("'\"")
    if name in ("site.baseurl", "site.url"):
        return ""
    if value := page.variables.get(name.lower().replace("$frontmatter.", "page.")):
        return value[:2000]
    return "…" if _OWN_VARIABLE.match(name) else found[0]


def _role(page: MarkdownPage, found: _Found) -> str:
    if found["name"] == "sub-ref":
        return page.variables.get(found["text"], found["text"])
    words, is_code = role_words(found["name"], found["text"])
    if found["name"] == "doc" and (path := page.link_to(found["text"].rpartition("<")[2].rstrip(">"))):
        return f"[{words}]({path})"
    return f"{found['ticks']}{words}{found['ticks']}" if is_code else words


def _wiki_link(page: MarkdownPage, found: _Found) -> str:
    target, _, label = (each.strip() for each in found[1].replace("\\|", "|").partition("|"))
    if label and (page.generator == "github-wiki" or (page.link_to(label) and not page.link_to(target))):
        target, label = label, target
    if re.match("https?://", target):
        return f"[{label or target}]({target})"
    name, _, heading = target.partition("#")
    path = page.link_to(name) if name else ""
    if path is None and page.generator not in ("github-wiki", "obsidian") and re.fullmatch(r"[a-z\d_.,:-]+", found[1]):
        return found[0]  # such as a TOML table
    heading = "" if heading.startswith("^") else heading
    label = label or " > ".join(filter(None, (name, heading)))
    fragment = f"#{quote(slug(heading, page.generator or 'mkdocs'))}" if heading else ""
    return label if path is None else f"[{label}]({path}{fragment})"


def _attribute_line(_: MarkdownPage, found: _Found) -> str:
    """Kramdown puts a list of attributes on the line above or below its block."""
    above, attributes = found["above"] or "", found["attributes"]
    if "toc}" in attributes.replace(" ", "") and "no_toc" not in attributes:
        return "".join(above.splitlines(keepends=True)[:-1])  # The last line only holds the place.
    if above.startswith("#"):
        anchor = re.search(r"#[\w:.-]+", attributes)
        return f"{above.rstrip()} {{{anchor[0]}}}\n" if anchor and above.count("\n") == 1 else above
    kind = next((each for each in re.findall(r"[a-z]+", attributes) if each in NOTICES), None)
    return f"{found['margin']}{notice(kind, None)}\n{above}" if kind else above


def _heading_attributes(_: MarkdownPage, found: _Found) -> str:
    anchor = re.search(r"(?<=[{:\s])#[\w:.%-]+|(?<=\bid=)[\"']?([\w:.-]+)", found[2])
    return f"{found[1].rstrip()} {{#{anchor[1] or anchor[0][1:]}}}" if anchor else found[1].rstrip()


def _span(_: MarkdownPage, found: _Found) -> str:
    is_reference = found.string[found.start() - 1 : found.start()] == "]"
    return f"[{found[1]}]" if is_reference or "md-button" in found[0] else found[1]


def _field(page: MarkdownPage, found: _Found) -> str:
    """An item of MyST's field lists. Elsewhere it is an emoji."""
    if page.generator != "sphinx":
        return found[0]
    return "" if found[2] in ("orphan", "nosearch", "nocomments") else f"{found[1]}- **{found[2]}**: "


def _untitled_link(page: MarkdownPage, found: _Found) -> str:
    """MyST labels it with its target's title, for which the target's name stands in."""
    name = re.sub(r"(?:/index)?\.\w+$", "", found[1]).replace("#", "/").rpartition("/")[2]
    return f"[{name}]({found[1]})" if page.generator == "sphinx" else found[0]


def _html(_: MarkdownPage, found: _Found) -> str:
    if "```" in found[0] or len(found[0]) > _LARGEST_HTML:
        return found[0]
    from bs4 import BeautifulSoup

    from rag.ingest.formats.html import to_markdown

    try:
        return f"\n\n{to_markdown(BeautifulSoup(found[0], 'lxml'))}\n\n"
    except RecursionError:
        return found[0]


def _badge(_: MarkdownPage, found: _Found) -> str:
    """The comments that Material for MkDocs turns into badges."""
    kind, words = found[1], found[2].strip()
    if kind in ("setting", "option"):
        return f"`{words}`"
    return f"{kind.capitalize()}: {words}." if words and kind in ("version", "default", "flag") else ""


# These look like comments, or hold them, so they come before comments are dropped.
_EARLY: list[_Rule] = [
    (r"^(#{1,6} .*<!-- md:.*)", rf"\1 {{#{NO_ANCHOR}}}"),
    (r"<!-- md:(\w++)(.{0,200}?)-->", _badge),
    (r"<!-- *(@include:[^<>\n]*?) *-->", r"{\1}"),
    (r"\{/\* *(#[\w.:-]+) *\*/\}", r"{\1}"),
]
_RULES: list[_Rule] = [
    (r"(?<![$\\])\{\{ *#title [^{}\n]*\}\}|^ *(?:\[\[_?(?i:toc)_?\]\]|\[TOC\]) *$", ""),
    (r"(?<![$\\])\{\{-?([^{}\n]{1,200}+)\}\}", _variable),
    (r"(?<![$\w])\{(?P<name>[a-z][\w:+-]{0,40}+)\}(?P<ticks>`++)(?P<text>[^`]{1,500}+)(?P=ticks)", _role),
    (r"^ *\([\w:./ -]++\)= *\n?|^\+\+\+(?: \{.*\})? *$", ""),  # MyST's targets and block breaks
    (r"(?<![!\]\w])\[\]\(([^()\s]{1,300}+)\)", _untitled_link),
    (r"<(?:project|path|inv):(?:[^<>\s#]*+#)?([^<>\s]++)>", r"\1"),
    (r"(?<![\\\w\]])\[\[(?![\s\"':])([^\[\]\n]{1,300}+)\]\](?!\()", _wiki_link),
    (r"(?<=[^\s^] )\^[a-zA-Z\d-]{4,}+$", lambda page, found: "" if page.generator == "obsidian" else found[0]),
    (r"^([ \t]*+>[ \t>]*+)\[!([\w-]++)\][+-]? *+(.*)", lambda _, found: found[1] + notice(found[2], found[3])),
    (r"^(#{1,6} .{0,500}?)(" + _ATTRIBUTES + ") *$", _heading_attributes),
    (
        r"(?:(?:(?<=\n\n)|\A|^(?=#))(?P<above>(?:(?![ \t>]*+(?:\{|```|#(?<!^#)))[ \t]*+\S.*+\n){1,20}+)|^)"
        rf"(?P<margin>[ \t>]*+)(?P<attributes>{_ATTRIBUTES}) *(?:\n|\Z)",
        _attribute_line,
    ),
    (rf"(?<!\\)\[([^\[\]\n]++)\]{_ATTRIBUTES}", _span),
    (rf"(?<![\w\\}}])(__?[^_\n]{{1,300}}+__?){_ATTRIBUTES}", r"\1"),  # after emphasis, and not a subscript: x_{i=0}
    (rf"(?<=[)`*:]){_ATTRIBUTES}|\{{: *[.#][^{{}}\n]*+\}}|\{{::?/?(?:nomarkdown|options)[^{{}}\n]*\}}", ""),
    (r":(?:material|octicons|fontawesome|simple|lucide)-([\w-]++):( ?)", lambda _, found: _icon(found[1], found[2])),
    (r"(?<![\w+])\+\+([a-z][\w-]*+(?:\+[\w-]++)*+)\+\+(?!\w)", lambda _, found: found[1].title()),  # keys
    (r"^\*\[([^\[\]\n]++)\]: *", r"\1: "),  # abbreviations
    (
        r"(?<![\w:]):(?:(?:heavy|white)_check_mark|(x|heavy_multiplication_x)):(?![\w:])",
        lambda _, found: "✗" if found[1] else "✓",
    ),
    (r"^( {0,3}):(\w[\w -]{0,60}+):(?: +(?=\S)|$)", _field),
    (r"\{(['\"]) \1\}", " "),
    (
        r"&(?!(?:lt|gt|amp|vert|ast|grave);)(?:#x20|#32|[a-z]{2,8});",
        lambda _, found: html.unescape(found[0]).replace("\xa0", " "),
    ),
    (r"^ {0,3}<(table|pre)\b(?:(?!</?\1\b)[\s\S])*+</\1>", _html),
]


def _icon(name: str, space: str) -> str:
    """In a table, a tick or a cross is the answer."""
    return "✓" + space if name.startswith("check") else "✗" + space if re.match(r"close|x-|xmark", name) else ""


def before_comments(text: str, page: MarkdownPage) -> str:
    if page.generator == "sphinx":
        text = page.sub(re.compile(r"^%.*\n?", re.M), lambda _: "", text)
    return _applied(_EARLY, text, page, markdown.sub_outside_code)


def rewritten(text: str, page: MarkdownPage) -> str:
    if page.generator == "mkdocs":
        text = _TERMINAL.sub(lambda block: re.sub(r"</?(?:font|span|b|i|u)(?: [^<>]*)?>", "", block[0]), text)
    return _applied(_RULES, text, page, page.sub)


def _applied(
    rules: list[_Rule],
    text: str,
    page: MarkdownPage,
    sub: Callable[[re.Pattern[str], Callable[[_Found], str], str], str],
) -> str:
    for pattern, change in rules:
        replace = partial(re.Match.expand, template=change) if isinstance(change, str) else partial(change, page)
        text = sub(re.compile(pattern, re.M), replace, text)
    return text
