"""Tells a site's generator from its pages, where its config is not at hand."""

import re
from collections import Counter
from collections.abc import Sequence

from rag.text import markdown

_SIGNS = {
    "mkdocs": r"^(?:!!!|\?\?\?\+?) [\w\"]|^=== \"|^/{3,} \w|^-+8<-|^\{\* ",
    "docusaurus": r"^import .*['\"]@(?:theme|site|docusaurus)/|^:::[a-z]|^sidebar_(?:label|position):|\A---\nid: ",
    "gitbook": r"\{% *(?:hint|tabs|content-ref|embed|stepper)\b",
    "hugo": r"\{\{[<%] *\w|\A\+\+\+\n|^linkTitle:",
    "jekyll": r"\{%-? *(?:highlight|link|post_url|include_relative)\b|\{\{ *site\.|^(?:permalink|nav_order):",
    "mdbook": r"(?<!\\)\{\{ *#(?:include|rustdoc_include|playground|title) ",
    "vitepress": r"^::: (?:tip|info|warning|danger|details|code-group)\b|^<<< |<!-- *@include:|^<script setup",
    "sphinx": r"^(?::{3,}|`{3,})\{(?:note|warning|tip|toctree|include|admonition|eval-rst)\}"
    r"|^\([\w:/-]+\)=$|\{(?:ref|doc)\}`",
}


def generator_of(pages: Sequence[str]) -> str:
    """The one whose markup most pages use outside code. Empty if none clearly leads, or only a stray page does."""
    votes: Counter[str] = Counter()
    for page in pages:
        found = {name: pattern for name, sign in _SIGNS.items() if (pattern := re.compile(sign, re.M)).search(page)}
        # A fence's first line is no example: in MyST it names a directive.
        code = [(start + 1, end) for start, end in markdown.code_spans(page)] if found else []
        votes.update(name for name, pattern in found.items() if any(markdown.matches_outside(pattern, page, code)))
    (name, first), (_, second), *_ = [*votes.most_common(2), ("", 0), ("", 0)]
    return name if first >= max(2 * second, len(pages) / 10) else ""
