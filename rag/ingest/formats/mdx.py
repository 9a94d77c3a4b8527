"""MDX as Markdown: what components say in attributes is kept, and partials are filled in."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rag.errors import DocentError
from rag.ingest.formats import front_matter, md
from rag.ingest.formats.comments import without_comments
from rag.ingest.formats.types import END_LABEL, Converted, Sibling, label_mark
from rag.text import decode
from rag.text.markdown import fence_after

_MAX_PARTIALS = 1000
_MAX_PARTIAL_BYTES = 10_000_000

_BRACES = r"\{[^{}]*+\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_VALUE = rf"\"[^\"]*+\"|'[^']*+'|{_BRACES}"
_ATTRIBUTE = re.compile(rf"([\w-]++)\s*=\s*({_VALUE})")
_TOKEN = re.compile(
    r"(?P<code>^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[^\n`]*\n.*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|``[^\n]{1,500}?``|`[^`\n]+`|\\[<{])"
    r"|^import\s+(?:(?P<name>\w+)|[^;'\"]{1,500}?)\s+from\s+['\"](?P<file>[^'\"\n]+)['\"];?"
    r"|^export (?:const|default|function|let)\b.*?(?=\n\n(?![ \t}])|\Z)"
    r"|<(?P<closing>/?)(?P<tag>[A-Z](?=\w*[a-z])[\w.]*+|div|span|iframe|video|source|img)"
    rf"(?P<attributes>(?:\s++[\w:-]++(?:\s*=\s*(?:{_VALUE}))?)*+)\s*+(?P<empty>/?)>",
    re.S | re.M,
)
_ANCHORED = re.compile(r'<a id="([\w.:-]+)"></a>\s*^(#{1,6} .*)', re.M)
_COMMENTED_ID = re.compile(r"\{/\* *(#[\w.:-]+) *\*/\}")
_NOTICES = {"Note", "Info", "Tip", "Warning", "Danger", "Caution", "Check", "Important"}
_LABELLED = {"Tab", "TabItem", "Update", "Accordion", "Expandable"}
_SAYING = ("method", "title", "label", "name", "path", "query", "body", "header", "type", "caption", "description")


def read(path: str, data: bytes, sibling: Sibling) -> Converted:
    found = front_matter.split(decode(data))
    text = _Page(sibling).flattened(found.text, (path,))
    return replace(found, text=md.unboxed(_ANCHORED.sub(r"\2 {#\1}", text)))


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    parts: list[str] = field(default_factory=list)


@dataclass
class _Page:
    sibling: Sibling
    partials: int = 0
    partial_bytes: int = 0

    def flattened(self, text: str, paths: tuple[str, ...]) -> str:
        """`paths` leads from the page to the partial that `text` is from."""
        text = without_comments(_COMMENTED_ID.sub(r"{\1}", text), has_indented_code=False)
        stack, start = [_Element("", {})], 0
        imports: dict[str, str] = {}
        for token in _TOKEN.finditer(text):
            parts, tag = stack[-1].parts, token["tag"]
            parts += [text[start : token.start()], token["code"] or ""]
            start = token.end()
            if token["name"] and token["file"].lower().endswith((".md", ".mdx")):
                imports[token["name"]] = token["file"]
            elif tag and token["closing"]:
                while any(element.tag == tag for element in stack):
                    if _close(stack) == tag:
                        break
            elif tag:
                attributes = _attributes(token["attributes"])
                if file := imports.get(tag) or (tag == "Snippet" and f"/snippets/{attributes.get('file')}"):
                    partial = _filled(self._partial(file, paths), attributes)
                    margin = parts[-2].rpartition("\n")[2]
                    parts.append(partial if margin.strip() else partial.replace("\n", f"\n{margin}"))
                    continue
                stack.append(_Element(tag, attributes))
                if token["empty"] or len(stack) > 50:
                    _close(stack)
        stack[-1].parts.append(text[start:])
        while len(stack) > 1:
            _close(stack)
        return "".join(stack[0].parts)

    def _partial(self, file: str, paths: tuple[str, ...]) -> str:
        for path in _candidates(file, paths[-1]):
            if path not in paths and (data := self.sibling(path)) is not None:
                self.partials += 1
                self.partial_bytes += len(data)
                if self.partials > _MAX_PARTIALS or self.partial_bytes > _MAX_PARTIAL_BYTES or len(paths) > 20:
                    raise DocentError("it includes too many partials")
                return self.flattened(front_matter.split(decode(data)).text, (*paths, path)).strip()
        return ""


def _candidates(file: str, importer: str) -> list[str]:
    if file.startswith("."):
        paths = [posixpath.join(posixpath.dirname(importer), file)]
    else:  # The source may be a folder below the site's root.
        rooted = file.removeprefix("@site").lstrip("/")
        paths = [rooted, rooted.partition("/")[2]]
    return [path for path in map(posixpath.normpath, paths) if path != "." and not path.startswith(("..", "/"))]


def _filled(partial: str, attributes: dict[str, str]) -> str:
    return re.sub(r"\{(?:props\.)?(\w+)\}", lambda name: attributes.get(name[1], name[0])[:500], partial)


def _attributes(source: str) -> dict[str, str]:
    """Of an expression, only strings and lists of strings are words."""
    found = {}
    for name, value in _ATTRIBUTE.findall(source):
        if value[0] != "{":
            found[name] = value[1:-1]
        elif value[1:].lstrip()[0] in "[\"'":
            found[name] = ", ".join(words for _, words in re.findall(r"([\"'])(.*?)\1", value))
    flags = {"required", "deprecated"} & set(_ATTRIBUTE.sub("", source).split())
    return found | dict.fromkeys(flags, "true")


def _close(stack: list[_Element]) -> str:
    element = stack.pop()
    stack[-1].parts.append(_markdown(element.tag, element.attributes, "".join(element.parts)))
    return element.tag


def _markdown(tag: str, attributes: dict[str, str], inner: str) -> str:
    body = "\n".join(_dedented(inner)).strip()
    if "Anchor" in tag and "id" in attributes:
        return f'<a id="{attributes["id"]}"></a>{body}'
    if tag in _NOTICES:
        return f"\n\n{md.notice(tag, attributes.get('title'))}\n{body}\n\n"
    words = " ".join(attributes[key] for key in _SAYING if attributes.get(key)) if tag[0].isupper() else ""
    flags = [key for key in ("required", "deprecated") if attributes.get(key) == "true"]
    default = [f"default {attributes['default']}"] if attributes.get("default") else []
    if details := ", ".join(filter(None, [attributes.get("tags"), *flags, *default])):
        words = f"{words} ({details})".strip()
    if tag in _LABELLED and (label := words or attributes.get("value")):
        return label_mark(label) + body + END_LABEL
    if words:
        words = f"[{words}]({attributes['href']})" if "href" in attributes else f"**{words}**"
    return f"\n\n{words}\n{body}\n\n" if "\n" in inner else f"{words} {body}".strip()


def _dedented(inner: str) -> Iterator[str]:
    """MDX has no indented code: the children of a component are indented only to look nested."""
    cut, fence = 0, ""
    in_list = False
    for line in inner.split("\n"):
        words = line.lstrip(" \t")
        indent = len(line) - len(words)
        if words and not fence and not (in_list and indent > cut):
            cut, in_list = indent, bool(re.match(r"(?:[-*+]|\d+[.)]) ", words))
        fence = fence_after(line, fence)
        yield line[min(cut, indent) :]
