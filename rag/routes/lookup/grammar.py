"""The tokens of questions and cell values, and the rule words of a lookup in a question's language."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rag.languages.language import Language, load_language
from rag.text.strings import UNSPACED, fold

_SHIPPED = ("en", "es", "pt", "ru", "zh")
_SYMBOLS = {">": ">", "<": "<", ">=": ">=", "≥": ">=", "<=": "<=", "≤": "<=", "=": "filler", "!=": "not", "+": "or >="}
# By word list. Where two hold a word, the later one wins.
_KINDS = {
    "stop": "filler", "weightless": "filler", "table_filler": "filler", "subject": "personal", "table_prose": "prose",
    "negation": "not", "table_except": "except", "table_and": "and", "table_or": "or", "table_both": "both",
    "table_earlier": "earlier", "table_list": "list", "table_details": "details", "table_count": "count",
    "table_highest": "highest", "table_lowest": "lowest", "table_cheapest": "cheapest", "table_dearest": "dearest",
    "table_above": ">", "table_below": "<", "table_at_least": ">=", "table_at_most": "<=",
    "table_or_more": "or >=", "table_or_less": "or <=", "table_between": "between",
}  # fmt: skip

_LETTER = rf"[^\W\d_{UNSPACED}]"
# The signs in C++, A- and -5 tell values apart.
_TOKEN = re.compile(
    rf"[<>!]=|[<>=≤≥≠]|[{UNSPACED}]|(?:(?<![^\s(<>=:])[-.])?\d+(?:[.,]\d+)*"
    rf"|(?:{_LETTER}|[\u0300-\u036f])+(?:['’]{_LETTER}+)?(?:[+#-]+(?![\w+#-]))?|\+"
)


@dataclass(frozen=True)
class Token:
    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    return [Token(_folded(found[0]), *found.span()) for found in _TOKEN.finditer(text)]


def split(text: str) -> list[str]:
    return [_folded(word) for word in _TOKEN.findall(text)]


def key(parts: Iterable[str]) -> str:
    """The same for "long-term", "long term" and "longterm", but not for "1 2" and "12"."""
    return "".join(f"{part} " if part[-1:].isdigit() else part for part in parts)


def number(word: str, decimal_mark: str) -> float | None:
    grouping = "," if decimal_mark == "." else "."
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{decimal_mark}]\d+)?", word):
        word = word.replace(grouping, "")
    return float(word.replace(",", ".")) if re.fullmatch(r"-?\d{0,15}[.,]?\d{1,15}", word) else None


def _folded(word: str) -> str:
    return "!=" if word == "≠" else fold(word).replace("'", "").replace("’", "")


class Grammar:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.decimal_mark = "," if "comma" in language.words("table_decimal_mark") else "."
        self._kinds: dict[tuple[str, ...], str] = {(symbol,): kind for symbol, kind in _SYMBOLS.items()}
        self._kinds |= {tuple(split(entry)): kind for name, kind in _KINDS.items() for entry in language.entries(name)}
        self._longest = max(map(len, self._kinds))
        self.numbers = {"".join(split(word)): float(digits) for word, digits in _pairs(language, "numbers")}
        # A table's values are often English whatever its readers speak.
        self._endings = _pairs(language, "table_plurals") + _pairs(load_language("en"), "table_plurals")

    def rule_at(self, words: Sequence[str], start: int) -> tuple[str, int]:
        """The kind and length of the longest rule phrase that starts there."""
        for length in range(min(self._longest, len(words) - start), 0, -1):
            if kind := self._kinds.get(tuple(words[start : start + length])):
                return kind, length
        return "unknown", 0

    def inflections(self, word: str) -> set[str]:
        """Its possible singulars and plurals. Most are no words, and match nothing."""
        swaps = [*self._endings, *((singular, plural) for plural, singular in self._endings)]
        forms = {word.removesuffix(old) + new for old, new in swaps if word.endswith(old)}
        return {form for form in forms if min(len(form), len(word)) > 2} if word.isalpha() else set()


def grammar_for(tokens: Sequence[Token], usual: Language) -> Grammar:
    """Members may ask in any language that the glossary translates, so the one that explains most words is taken."""
    words = [token.word for token in tokens]
    languages = [usual, *(load_language(code) for code in _SHIPPED if code != usual.code)]

    def explained(grammar: Grammar) -> int:
        return len({at + step for at in range(len(words)) for step in range(grammar.rule_at(words, at)[1])})

    return max(map(_grammar, languages), key=explained)


def in_any_language(name: str) -> set[str]:
    return {"".join(split(entry)) for code in _SHIPPED for entry in load_language(code).entries(name)}


@lru_cache(16)
def _grammar(language: Language) -> Grammar:
    return Grammar(language)


def _pairs(language: Language, name: str) -> list[tuple[str, str]]:
    return [(left, right) for left, _, right in (entry.partition("=") for entry in language.entries(name))]
