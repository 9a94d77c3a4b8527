"""Reads chat shorthand, slips in rule words, and abbreviations."""

import re
from collections.abc import Iterable

from rag.languages.parsed import near_spellings
from rag.models.registry import Embedder
from rag.routes.lookup.grammar import Grammar


def respellings(words: Iterable[str], grammar: Grammar, embedder: Embedder) -> dict[str, str]:
    """The rule words that were meant by some that are not known: "are" for "r", "average" for "avrage"."""
    found = {}
    for word in words:
        if word in grammar.shorthand:
            found[word] = grammar.shorthand[word]
        elif len(word) > 2 and (near := near_spellings(word, grammar.spellings.get(word[0], ()), 1 + (len(word) > 7))):
            own, plain = embedder.count_tokens([word, "a"])
            meant, edits, is_swap = min(near, key=lambda each: (each[1], not each[2], -len(each[0])))
            # A word that the model has whole is a real one: "lease" is no slip for "least".
            is_slip = own > plain and edits > 0 and (len(word) > 4 or is_swap or len(meant) > len(word))
            # A long word is too likely to matter to be taken for one that does not.
            if is_slip and (len(word) < 6 or grammar.rule_at([meant], 0).kind != "filler"):
                found[word] = meant
    return found


def abbreviates(short: str, word: str) -> bool:
    """By its start, as "def" does, or by its consonants, as "dmg" does."""
    if not 1 < len(short) < min(len(word) - 1, 6) or short[0] != word[0] or not short.isalpha():
        return False
    is_start = len(short) > 2 and word.startswith(short.removesuffix("s") if len(short) > 3 else short)
    return is_start or (is_skeleton(short) and bool(re.match(".*".join(short), word)))


def is_skeleton(short: str) -> bool:
    """Whether it has too few vowels to be a word."""
    return bool(re.fullmatch(r"[a-z][b-df-hj-np-tv-xz]{2,}|[b-df-hj-np-tv-xz]{2}", short))
