"""Turns a model's citation markers into numbered sources."""

import re
from collections.abc import Sequence

from rag.text import markdown
from rag.types import Passage

# [0] is an index into a list, never a citation.
_MARKER = re.compile(
    r"( ?)[\[【]\^?(?:(?:passage|source) )?([1-9]\d{0,2}(?:\s*[,;]\s*\d{1,3})*)[\]】](?:\([^()\s]*\))?", re.I
)
_REPEATED = re.compile(r"(\[\d+\])(?: ?\1)+")


def cite(text: str, evidence: Sequence[Passage]) -> tuple[str, list[Passage]]:
    """Renumbers markers by section, in order of use, and drops those that point nowhere. Also gives what was cited."""
    numbers: dict[tuple[int, str], int] = {}
    cited: dict[int, Passage] = {}

    def renumber(marker: re.Match[str]) -> str:
        valid = [evidence[n - 1] for n in map(int, re.findall(r"\d+", marker[2])) if 1 <= n <= len(evidence)]
        cited.update({passage.id: passage for passage in valid})
        marks = "".join(f"[{numbers.setdefault(passage.section, len(numbers) + 1)}]" for passage in valid)
        return marker[1] + marks if marks else ""

    text = markdown.outside_code(text, lambda prose: _REPEATED.sub(r"\1", _MARKER.sub(renumber, prose)))
    return text, list(cited.values())
