"""What Sphinx does alike in reStructuredText and in MyST, and the includes of the former."""

import ast
import re
import textwrap
from collections.abc import Mapping

from rag.ingest.formats.dialects.files import Files, included_part
from rag.ingest.sites.site import extension_of

OPTION = re.compile(r" *:([\w-]+):(?: +(.*)|$)")

_PROSE_ROLES = {"ref", "doc", "term", "abbr", "guilabel", "menuselection", "emphasis", "strong", "sub", "numref"}
_INCLUDE = re.compile(r"( *)\.\. +(include|literalinclude|mdinclude):: +(\S.*)")
# What is indented under these is an example or a comment.
_LITERAL = re.compile(
    r" *(?:\.\. +(?:code|code-block|sourcecode|parsed-literal)::.*|(?!\.\. ).*::|\.\.(?: (?!.*::).*)?)"
)
_STANDARD = {"project", "release", "version"}


def role_words(name: str, text: str) -> tuple[str, bool]:
    """What a role shows, and whether it does so as code."""
    label = re.sub(r"(?<=\S)\s*<[^<>]*>$", "", text).lstrip("~!")
    if name in ("pep", "rfc"):
        return f"{name.upper()} {label}", False
    if name in ("sup", "superscript"):
        return f"^{label}", False
    if name in ("octicon", "fa", "fas", "fab", "far") or name.startswith("material-"):
        return "", False
    return label, name.rpartition(":")[2] not in _PROSE_ROLES


def holds_for_html(condition: str) -> bool:
    """The condition of an `only`, in a build for the web with no tags of its own."""

    def holds(node: ast.expr) -> bool:
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)(map(holds, node.values))
        if isinstance(node, ast.UnaryOp):
            return not holds(node.operand)
        return isinstance(node, ast.Name) and node.id in ("html", "format_html", "builder_html")

    try:
        return holds(ast.parse(condition.strip()[:200], mode="eval").body)
    except (SyntaxError, ValueError):
        return False


def whole_rst(text: str, files: Files, variables: Mapping[str, str]) -> str:
    """With its includes filled in, as the parser may open no file, and the substitutions of conf.py defined."""
    text = _filled(text, files)
    used = set(re.findall(r"\|([\w-]+)\|", text)) - set(re.findall(r"\.\. +\|([\w-]+)\|", text))
    known = sorted(used & (variables.keys() | _STANDARD))
    return text + "".join(f"\n\n.. |{name}| replace:: {' '.join(variables.get(name, name).split())}" for name in known)


def _filled(text: str, files: Files) -> str:
    lines, parts, at = text.expandtabs().split("\n"), [], 0
    literal: int | None = None  # the indent of the line that opened it
    while at < len(lines):
        line, at = lines[at], at + 1
        indent = len(line) - len(line.lstrip())
        if line.strip() and (literal is None or indent <= literal):
            literal = indent if _LITERAL.fullmatch(line.rstrip()) else None
            if include := _INCLUDE.fullmatch(line.rstrip()):
                options = {}
                while (
                    at < len(lines) and lines[at].startswith(f"{include[1]} ") and (option := OPTION.match(lines[at]))
                ):
                    options[option[1]], at = option[2] or "", at + 1
                line = textwrap.indent(f"\n{_included(include[2], include[3], options, files)}\n", include[1])
        parts.append(line)
    return "\n".join(parts)


def _included(directive: str, name: str, options: Mapping[str, str], files: Files) -> str:
    if name.startswith("<"):  # docutils' own tables of characters
        return ""
    found = files.find(name)
    if not found or (text := included_part(found[1], options)) is None:
        files.missing.append(name)
        return ""
    if directive == "literalinclude" or {"literal", "code"} & options.keys():
        return f".. code-block:: {options.get('language') or extension_of(name)[1:]}\n\n{textwrap.indent(text, '   ')}"
    files.trail.append(found[0])
    text = _filled(text, files)
    files.trail.pop()
    return text
