"""Keeps only those branches of a Liquid or Jinja `if` that the built page is known to show."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from rag.ingest.formats.dialects.expressions import Variables
from rag.ingest.formats.dialects.page import MarkdownPage
from rag.text import markdown

TAG = re.compile(
    r"\{%-?\s*+(?:(end)?(if|unless|for|case)|(else|elsif|elif|when)|(?:assign|set) +(\w+) *=)(?!\w)"
    r"((?:[^%]|%(?!\})){0,500})%\}"
)
_GENERATORS_OWN = re.compile(r"\b(?:site|page|include|extra|config|visitor)\.|^\s*false\b", re.I)
_LITERAL = re.compile(r"""(["'])([^"']*)\1|true|false|\d+""", re.I)
# What a generator fills in by itself.
_COMPUTED = re.compile(
    r"page\.(?:url|path|name|dir|id|title|content|excerpt|date|collection|next|previous|file|toc|parent|is_\w+)\b"
    r"|site\.(?:data|\w*pages|posts|\w*_files|documents|collections|time|categories|tags|github)\b"
)


@dataclass
class _Block:
    is_shown: bool  # its present branch
    is_settled: bool  # No later branch can be shown.
    subject: str = ""  # of a `case`
    is_in_doubt: bool = False  # It may be shown or not, from its present branch on.


def is_template(text: str, page: MarkdownPage) -> bool:
    """With no sign of a generator, nothing obeys the tags, and a reader sees them as they were typed."""
    return bool(page.generator or page.variables) or any(_GENERATORS_OWN.search(tag[5]) for tag in TAG.finditer(text))


def chosen(text: str, page: MarkdownPage) -> str:
    """The tags themselves stay. A test that cannot be worked out is noted, and all that hangs on it is left out."""
    if not TAG.search(text):
        return text
    values = _values(page)
    variables = Variables(values, partial(_is_unset, page), page.generator == "jekyll")
    parts, start = [], 0
    blocks = [_Block(True, False)]
    for tag in _paired(markdown.matches_outside(TAG, text, page.literal_spans(text))):
        is_end, opening, branch, assigned, test = tag.groups()
        parts.append(text[start : tag.end()] if blocks[-1].is_shown else tag[0])
        start, test = tag.end(), test.strip(" \t\n-")
        if is_end:
            blocks.pop()
        elif assigned:
            literal = _LITERAL.fullmatch(test)
            if blocks[-1].is_shown and (value := (literal[2] or literal[0]) if literal else values.get(test.lower())):
                values[assigned.lower()] = value
            elif blocks[-1].is_shown or any(block.is_in_doubt for block in blocks):
                values.pop(assigned.lower(), None)
        elif opening in ("for", "case"):
            blocks.append(_Block(blocks[-1].is_shown, opening == "for" or not blocks[-1].is_shown, test))
        else:
            blocks += [_Block(False, not blocks[-1].is_shown)] if opening else []
            block = blocks[-1]
            if branch == "when":
                test = f"{block.subject} in [{test.replace(' or ', ', ')}]"
            holds = not block.is_settled and (branch == "else" or variables.holds(test))
            if holds is None:
                block.is_in_doubt = True
                page.files.undecided.append(" ".join(tag[0].split()))
            block.is_shown = not block.is_settled and holds is (opening != "unless")
            block.is_settled |= block.is_shown or holds is None
    return "".join([*parts, text[start:]])


def _paired(tags: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    """A tag that is never closed is only mentioned."""
    groups: list[list[re.Match[str]]] = [[]]
    for tag in tags:
        if tag[2] and not tag[1]:
            groups.append([tag])
        elif tag[4] or (groups[1:] and not tag[1]):
            groups[-1].append(tag)
        elif groups[1:]:
            groups[0] += [*groups.pop(), tag]
    return sorted(groups[0], key=re.Match.start)


def _values(page: MarkdownPage) -> dict[str, str]:
    values = {**page.site.config_values, **page.variables}
    if page.generator == "mkdocs":  # Its macros know each value by several names.
        own = {key.removeprefix("page."): value for key, value in values.items() if key.startswith("page.")}
        for prefixes, named in ((("extra.", "config.extra."), page.site.config_values), (("", "page.meta."), own)):
            values |= {prefix + key: value for prefix in prefixes for key, value in named.items()}
    return values


def _is_unset(page: MarkdownPage, name: str) -> bool:
    """What the front matter, the include's parameters or a config that was found lacks, and nothing else supplies."""
    config, (owner, _, field) = page.site.config_values, name.partition(".")
    is_supplied = any(key.endswith(f".values.{field}") or key.startswith(f"site.collections.{field}") for key in config)
    if _COMPUTED.match(name) or is_supplied:
        return False
    is_in_config = bool(config) and (owner in ("site", "extra") or name.startswith("config.extra."))
    return is_in_config or owner in ("page", "include")
