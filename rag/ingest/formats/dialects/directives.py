"""What a directive shows, whichever dialect spelled it: a box, a tag, a shortcode or a component."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.formats.dialects.sphinx import holds_for_html
from rag.ingest.formats.types import END_LABEL, MARK, label_mark
from rag.text import markdown

NOTICES = {
    *("note", "info", "tip", "hint", "important", "warning", "caution", "danger", "attention", "error", "check"),
    *("success", "failure", "bug", "example", "question", "abstract", "quote"),
}
LEADS = {
    "versionadded": "Added in version",
    "newin": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecatedin": "Deprecated in version",
    "deprecated": "Deprecated:",
    "seealso": "See also",
}
CODE = {
    *("code", "codeblock", "sourcecode", "codecell", "codetoggle", "highlight", "doctest", "testcode", "math"),
    *("parsedliteral", "mermaid", "katex"),
}
# A built page shows no words of these, by default.
SILENT = {
    *("toctree", "contents", "toc", "tableofcontents", "tocinline", "doccardlist", "index", "meta", "currentmodule"),
    *("raw", "todo", "comment", "ifconfig", "testsetup", "testcleanup", "head", "assign", "capture", "for", "set"),
    *("macro", "extends", "import", "iframe", "video", "source", "youtube", "vimeo", "icon"),
}
_TITLES = ("title", "label", "name", "header", "tabname", "heading", "summary")
_SAYING = ("method", *_TITLES, "path", "query", "body", "type", "question", "text", "term", "caption", "alt")
_TELLING = ("description", "subtitle", "answer", "content", "message", "details", "data")
_LINKS = ("href", "url", "link", "to")
_INCLUDE_FOLDERS = ("", "_includes", "snippets", "_snippets", "includes")


@dataclass(frozen=True)
class Directive:
    name: str
    arguments: tuple[str, ...] = ()
    options: dict[str, str] = field(default_factory=dict)
    body: str = ""
    is_inline: bool = False

    @property
    def argument(self) -> str:
        return " ".join(self.arguments)

    def option(self, *names: str) -> str:
        return next((self.options[name] for name in names if self.options.get(name)), "")


def key_of(name: str) -> str:
    """One spelling for tab-item, tab_item and TabItem."""
    return re.sub(r"[-_]", "", name.lower().rpartition("/")[2])


def shown(directive: Directive, page: MarkdownPage) -> str:
    key = key_of(directive.name)
    if key in CODE:
        language = directive.option("lang", "language") or directive.argument.partition(" ")[0]
        code = _block(markdown.fenced(textwrap.dedent(directive.body), language))
        if directive.is_inline and directive.body.strip():
            return f"`{directive.body.strip()}`"
        return _lead(directive.option("title", "caption")) + code
    if key in SILENT:
        return ""
    if key in LEADS:
        words = f"**{f'{LEADS[key]} {directive.argument}'.strip()}**"
        return _block(f"{words}\n{directive.body}") if directive.body.strip() else words
    return _KINDS.get(key, _notice if key in NOTICES else _other)(directive, page)


def notice(kind: str, title: str | None) -> str:
    if not title or title.lower() == kind.lower():
        return f"**{kind.capitalize()}:**"
    return f"**{kind.capitalize()}: {title.replace('**', '')}**"


def indented(text: str, margin: str) -> str:
    """For a place in a list. A mark would cut the list in two, so a tab gets a bold line."""
    if not margin:
        return text
    text = MARK.sub(lambda mark: notice("tab", mark[2]) if mark[1] == "label" else "", text)
    return "\n".join(margin + line if line else margin.rstrip() for line in text.split("\n"))


def _block(text: str) -> str:
    return "\n\n" + text.strip("\n") + "\n\n"


def _lead(title: str) -> str:
    return _block(f"**{title.replace('**', '')}**") if title else ""


def _notice(box: Directive, _: MarkdownPage) -> str:
    """The kind is the directive's name, an option, or its first argument."""
    named = [*box.option("type", "style", "kind", "color", "variant", "class").split(), *box.arguments[:1]]
    kind = next(
        (each for each in (*named[: len(named) - bool(box.arguments)], box.name) if each.lower() in NOTICES), ""
    )
    arguments = box.arguments
    if arguments and arguments[0].lower() in NOTICES and (not kind or kind == "hint"):
        kind, arguments = arguments[0], arguments[1:]
    return _block(f"{notice(kind or 'note', box.option('title') or ' '.join(arguments))}\n{box.body}")


def _labelled(box: Directive, page: MarkdownPage) -> str:
    """The label joins the title of each chunk inside."""
    label = box.option(*_TITLES) or box.argument or box.option("value")
    if tags := box.option("tags"):
        label = f"{label} ({tags})"
    body = f"{box.option('description')}\n\n{box.body}".strip("\n")
    return label_mark(label) + body + END_LABEL if label else _block(body)


def _titled(box: Directive, _: MarkdownPage) -> str:
    return _lead(box.option(*_TITLES) or box.argument) + _block(box.body)


def _layout(box: Directive, _: MarkdownPage) -> str:
    return box.body if box.is_inline else _block(box.body)


def _include(box: Directive, page: MarkdownPage) -> str:
    name = box.option("file", "src", "path", "page", "filename") or "".join(box.arguments[:1])
    is_code = key_of(box.name) in ("literalinclude", "codesnippet")
    text = page.included(name, box.options, _INCLUDE_FOLDERS, as_code=is_code, anywhere="." not in name) if name else ""
    return text if "\n" not in text else _block(text)


def _reference(tag: Directive, page: MarkdownPage) -> str:
    name, mark, fragment = (tag.option("path") or tag.argument).partition("#")
    return ((page.link_to(name) or name) if name else "") + mark + fragment


def _embed(tag: Directive, _: MarkdownPage) -> str:
    url = tag.option("url", "src") or tag.argument
    label = tag.body.strip() or tag.option("caption") or url
    return _block(label if "](" in label or not url else f"[{label}]({url})")


def _picture(box: Directive, _: MarkdownPage) -> str:
    return _block(f"{box.option('caption', 'title', 'alt')}\n{box.body}")


def _list_table(box: Directive, _: MarkdownPage) -> str:
    rows = [re.split(r"(?m)^ {0,3}[-*](?: +|$)", row)[1:] for row in re.split(r"(?m)^[-*](?: +|$)", box.body)[1:]]
    if not (width := max(map(len, rows), default=0)):
        return _block(box.body)
    cells = [[" ".join(cell.replace("|", r"\|").split()) for cell in row] for row in rows]
    cells[0] += [""] * (width - len(cells[0]))
    table = "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * width, *cells[1:]])
    return _block(box.argument) + _block(table)


def _only(box: Directive, _: MarkdownPage) -> str:
    return _block(box.body) if holds_for_html(box.argument) else ""


def _other(box: Directive, _: MarkdownPage) -> str:
    """Of a directive that is not known, the words that its attributes and its body hold."""
    words = " ".join([*box.arguments, *(box.options[key] for key in _SAYING if box.options.get(key))])
    flags = [key for key in ("required", "deprecated") if box.options.get(key) == "true"]
    default = [f"default {box.options['default']}"] if box.option("default") else []
    if details := ", ".join(filter(None, [box.option("tags"), *flags, *default])):
        words = f"{words} ({details})".strip()
    if box.is_inline and box.body and not words and (link := box.option(*_LINKS)):
        return f"[{box.body}]({link})"
    if words and (link := box.option(*_LINKS)) and box.option("link-type") in ("", "url"):
        words = f"[{words}]({link})"
    elif words and (box.body or box.options):
        words = f"**{words}**"
    body = "\n".join([*(box.options[key] for key in _TELLING if box.options.get(key)), box.body]).strip("\n")
    return f"{words} {body}".strip() if box.is_inline and "\n" not in body else _block(f"{words}\n{body}")


_NAMES: dict[Callable[[Directive, MarkdownPage], str], str] = {
    _notice: "admonition callout alert notice aside banner",
    _labelled: "tab tabitem grouptab codegroupitem update accordion expandable",
    _titled: "details dropdown expand collapse toggle rubric topic sidebar table",
    _layout: "tabs tabset tabpane codegroup grid griditem container div span columns column steps stepper html vpre"
    " if unless else elif elsif case when block glossary buttonref buttonlink margin epigraph",
    _include: "include includerelative includecached includemarkdown literalinclude readfile snippet codesnippet",
    _reference: "ref relref link posturl",
    _embed: "embed contentref file",
    _picture: "image img figure figuremd",
    _list_table: "listtable",
    _only: "only",
    lambda tag, page: page.variables.get(f"page.{tag.argument}") or page.variables.get(tag.argument, "…"): "param",
    lambda tag, _: (
        f"<mark>({words})</mark>" if (words := tag.option("text") or tag.body or tag.argument) else ""
    ): "badge",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}


def is_known(name: str) -> bool:
    return any(key_of(name) in table for table in (_KINDS, NOTICES, LEADS, CODE, SILENT))
