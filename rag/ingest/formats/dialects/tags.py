"""Reads the directives that are tags: components, Liquid and GitBook tags, and Hugo's shortcodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rag.ingest.formats.dialects import conditions
from rag.ingest.formats.dialects.directives import CODE, Directive, key_of, shown
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.ingest.sites.site import MARKDOWN
from rag.text import markdown

IMPORT = r"^import\s+(?:(?:(?P<imported>\w+)|[^;'\"]{1,500}?)\s+from\s+)?['\"](?P<file>[^'\"\n]+)['\"];?(?= *$)"

_DEEPEST = 50
_RAW_LOADER = "raw-loader!"  # Docusaurus imports a file as text with it.
_BRACES = r"\{[^{}]*+\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_VALUE = rf"\"[^\"]*+\"|'[^']*+'|{_BRACES}"
_ATTRIBUTE = re.compile(rf"(?:([\w:@.-]++)\s*=\s*)?({_VALUE}|`[^`]*+`|[^\s\"']++)")
# Each syntax has the groups closing, name, attributes and empty, told apart by their last letter.
_TOKEN = re.compile(
    rf"{IMPORT}|(?P<export>^export (?:const|default|function|let)\b.*?(?=\n\n(?![ \t}}])|\Z))"
    r"|(?<!\\)<(?P<closing_x>/?)(?P<name_x>[A-Z][\w.]*+|[a-z]++(?:-[a-z]++)++|div|span|iframe|video|source|img)"
    rf"(?P<attributes_x>(?:\s++(?:[\w:@#.-]++(?:\s*=\s*(?:{_VALUE}))?|{_BRACES}))*+)\s*+(?P<empty_x>/?)>"
    r"|\{\{[<%]\s*+(?P<closing_h>/?)\s*+(?P<name_h>\w[\w./-]*+)(?P<attributes_h>(?:(?!\{\{).){0,2000}?)"
    r"(?P<empty_h>/?)\s*[>%]\}\}"
    r"|\{%-?\s*+(?P<closing_l>end|/|)(?!raw\b)(?P<name_l>[a-z@][\w/-]*+)(?P<attributes_l>(?:(?!\{%).){0,2000}?)"
    r"(?P<empty_l>/?)-?%\}",
    re.S | re.M,
)
_HTML = ("div", "span", "iframe", "video", "source", "img")
# As directives these names mean something else.
_PLAIN_COMPONENTS = (
    "Link",
    "Ref",
    "File",
    "Highlight",
    "Comment",
    "Contents",
    "Index",
    "Source",
    "Todo",
    "Set",
    "Param",
)
_DATA = ("type", "data", "items", "options", "rows", "fields", "properties")
_ANCHORED = re.compile(r'<a id="([\w.:-]+)"></a>\s*^(#{1,6} .*)', re.M)
_CODE_TAG = re.compile(
    r"(?:\{\{[<%]|\{%-?) *+(highlight|code-toggle|code|mermaid|katex)\b"
    r"(?P<attributes>[^\n{}]*?)(?<!/)(?:[>%]\}\}|-?%\})"
    r"(?P<body>(?:(?!\{[{%][<%-]? *+/? *+(?:end)?\1\b).)*+)(?:\{\{[<%] */ *\1 *[>%]\}\}|\{%-? *end\1 *-?%\})",
    re.S,
)


@dataclass
class _Element:
    name: str
    attributes: str = ""
    is_component: bool = False
    parts: list[str] = field(default_factory=list)


def with_fences(text: str, page: MarkdownPage) -> str:
    """Code in tags becomes fenced code first of all, so that nothing else takes it for markup."""

    def fenced(tag: re.Match[str]) -> str:
        arguments, options = _attributes(tag["attributes"])
        body = tag["body"]
        if body.lstrip().startswith(("```", "~~~")) and tag[1] == "code":  # GitBook only adds a title.
            return shown(Directive("details", (), options, body), page)
        return shown(Directive(tag[1], arguments, options, body, "\n" not in body), page)

    return page.sub(_CODE_TAG, fenced, text)


def untagged(text: str, page: MarkdownPage) -> str:
    if not _TOKEN.search(text):
        return text
    if is_template := conditions.is_template(text, page):
        text = conditions.chosen(text, page)
    tokens = list(markdown.matches_outside(_TOKEN, text, page.literal_spans(text)))
    tokens = [token for token in tokens if is_template or not conditions.TAG.match(token[0])]
    last_closing = {_part(token, "name"): token.start() for token in tokens if _part(token, "closing")}
    stack, start = [_Element("")], 0
    imports: dict[str, str] = {}
    for token in tokens:
        parts, name = stack[-1].parts, _part(token, "name")
        parts.append(text[start : token.start()])
        start = token.end()
        is_paired = not _part(token, "empty") and last_closing.get(name, -1) > token.start()
        if not name:
            if token["imported"] and (token["file"].lower().endswith(MARKDOWN) or _RAW_LOADER in token["file"]):
                imports[token["imported"]] = token["file"]
            parts.append(token[0] if token["export"] and not page.has_jsx else "")
        elif _part(token, "closing"):
            if name == "CodeBlock" and (expression := re.fullmatch(r"\s*\{(?:`(.*)`|(\w+))\}\s*", parts[-1], re.S)):
                file = imports.get(expression[2], "").rpartition(_RAW_LOADER)[2]
                found = page.files.find(file) if file else None
                page.files.missing += [file] if file and not found else []
                parts[-1] = f"\n{found[1] if found else expression[1] or ''}\n"
            while any(element.name == name for element in stack) and _close(stack, page) != name:
                pass
        elif name in imports:
            partial = page.included(imports[name], _attributes(token["attributes_x"] or "")[1])
            margin = parts[-1].rpartition("\n")[2]
            parts.append(partial if margin.strip() else partial.replace("\n", f"\n{margin}"))
        elif token["name_x"] and not (is_paired or token["empty_x"] or "=" in token["attributes_x"]):
            parts.append(token[0])  # a placeholder such as <Your Name>, or List<String>
        else:
            stack.append(_Element(name, _part(token, "attributes"), bool(token["name_x"])))
            if not is_paired or len(stack) > _DEEPEST:
                _close(stack, page)
    stack[-1].parts.append(text[start:])
    while len(stack) > 1:
        _close(stack, page)
    return page.sub(_ANCHORED, lambda found: f"{found[2]} {{#{found[1]}}}", "".join(stack[0].parts))


def _part(token: re.Match[str], group: str) -> str:
    return token[f"{group}_x"] or token[f"{group}_h"] or token[f"{group}_l"] or ""


def _close(stack: list[_Element], page: MarkdownPage) -> str:
    element = stack.pop()
    inner, name = "".join(element.parts), element.name
    arguments, options = _attributes(element.attributes)
    if element.is_component:  # A bare word is a flag, and what HTML says in attributes is not shown.
        options = {} if name in _HTML else options | dict.fromkeys(arguments, "true")
        arguments = ()
        name = "card" if name in _PLAIN_COMPONENTS else name
    if "Anchor" in name and re.fullmatch(r"[\w.:-]+", options.get("id", "")):
        text = f'<a id="{options["id"]}"></a>{inner.strip()}'
    else:
        body = inner if key_of(name) in CODE else "\n".join(_dedented(inner)).strip()
        is_inline = "\n" not in inner
        text = shown(Directive(name, arguments, options, inner if name == "span" else body, is_inline), page)
    stack[-1].parts.append(text)
    return element.name


def _attributes(source: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The values that have no name, and those that have. Of an expression, only literals are words."""
    arguments, options = [], {}
    for name, value in _ATTRIBUTE.findall(source):
        if value[0] in "\"'`":
            value = value[1:-1]
        elif value[0] == "{":
            value = value[1:-1].strip()
            if name in _DATA and "{" in value:
                name, value = "data", _data(value)
            elif value.startswith(("[", '"', "'")):
                value = ", ".join(words for _, words in re.findall(r"([\"'])(.*?)\1", value))
            elif not re.fullmatch(r"-?[\d.]+|true|false", value):
                continue
        if name:
            options[name if name[0].isupper() or not name.endswith("Name") else name.lower()] = value
        else:
            arguments.append(value)
    return tuple(arguments), options


def _data(literal: str) -> str:
    """A JavaScript literal as a list. Most are YAML too."""
    import yaml

    def words(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}: {words(each)}" for key, each in value.items())
        return ", ".join(map(words, value)) if isinstance(value, list) else str(value)

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(literal)):
            return ""
        data = yaml.load(literal, yaml.BaseLoader)
        items = [{key: each} for key, each in data.items()] if isinstance(data, dict) else data
        return "\n".join(f"- {words(item)}" for item in items) if isinstance(items, list) else ""
    except (yaml.YAMLError, RecursionError):
        return ", ".join(words for _, words in re.findall(r"([\"'`])(.*?)\1", literal))


def _dedented(inner: str) -> Iterator[str]:
    """The children of a tag are indented only to look nested."""
    cut, fence = 0, ""
    in_list = False
    for line in inner.split("\n"):
        words = line.lstrip(" \t")
        indent = len(line) - len(words)
        if words and not fence and not (in_list and indent > cut):
            cut, in_list = indent, bool(re.match(r"(?:[-*+]|\d+[.)]) ", words))
        fence = markdown.fence_after(line, fence)
        yield line[min(cut, indent) :]
