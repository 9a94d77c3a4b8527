"""The seed phrases of wallets."""

import re
from collections.abc import Iterator
from functools import cache

from rag.text.redaction.values import Span

_LENGTH = 12
_DISTINCT = 9  # A log repeats its few words; a phrase hardly does.
_WORD = re.compile(r"[^\W\d_]+")


def seed_phrases(text: str) -> Iterator[Span]:
    """Twelve words in a row from the wallets' list, which lacks "the", "a", "is" and the like. One may be misspelt."""
    words = [word.lower() for word in _WORD.findall(text)]
    if len(words) < _LENGTH:
        return
    listed = _seed_words()
    faults = [0 if word in listed else 1 if len(word) > 2 else 2 for word in words]
    spans: list[Span] = []
    total = sum(faults[: _LENGTH - 1])
    for first, last in enumerate(range(_LENGTH - 1, len(words))):
        total += faults[last]
        if total <= 1 and len(set(words[first : last + 1])) >= _DISTINCT:
            spans = spans or [word.span() for word in _WORD.finditer(text)]
            yield spans[first + faults[first]][0], spans[last - faults[last]][1]
        total -= faults[first]


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)
