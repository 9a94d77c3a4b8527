"""Of a page that a site has in several languages, keeps the one that the member reads."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rag.languages.detect import detect_language
from rag.types import Passage

_CODE = r"[a-z]{2}(?:[-_][a-z]{2,4})?"
# How generators set a translation apart: Docusaurus's folders, a folder named for the language, or a suffix.
_LANGUAGE = re.compile(
    rf"i18n/{_CODE}/docusaurus-plugin-content-docs/current/|(?<![^/])(?:{_CODE}|docs|translations)/|[._]{_CODE}(?=\.\w+$)",
    re.I,
)


def in_language(passages: Sequence[Passage], *languages: str) -> list[Passage]:
    """Without the other copies of a page that is among `passages` in one of `languages`, best first.

    Paths only say which pages may be copies. The text says their language, as hr/ and it/ may be departments.
    """
    pages: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for passage in passages:
        pages[_LANGUAGE.sub("", passage.path)][passage.path].append(passage.plain)
    others: set[str] = set()
    for copies in (copies for copies in pages.values() if len(copies) > 1):
        written = {path: detect_language(texts) for path, texts in copies.items()}
        if wanted := next((code for code in languages if code in written.values()), None):
            others |= {path for path, code in written.items() if code != wanted}
    return [passage for passage in passages if passage.path not in others]
