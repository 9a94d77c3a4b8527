"""The tokens of questions and cell values, and the rule words of a lookup in a question's language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from rag.languages.language import SHIPPED, Language, in_every_language, load_language
from rag.text.strings import UNSPACED, fold

_SYMBOLS = {">": ">", "<": "<", ">=": ">=", "≥": ">=", "<=": "<=", "≤": "<=", "=": "filler", "!=": "not", "+": "or >="}
# By word list. Where two hold a word, the later one wins.
_KINDS = {
    "stop": "filler", "weightless": "filler", "table_filler": "filler", "table_people": "filler",
    "table_personal": "personal",
    "table_prose": "prose", "negation": "not", "table_missing": "not", "table_except": "except", "table_and": "and",
    "table_or": "or", "table_both": "both", "table_earlier": "earlier", "table_list": "list", "table_each": "each",
    "table_details": "details", "table_count": "count", "table_sum": "sum", "table_average": "average",
    "table_median": "median", "table_range": "range", "table_share": "share", "table_by": "by", "table_sort": "sort",
    "table_highest": "most", "table_lowest": "least", "table_cheapest": "least", "table_dearest": "most",
    "table_top": "top", "table_bottom": "bottom", "table_ascending": "ascending", "table_descending": "descending",
    "table_common": "common", "table_compare": "versus", "table_than": "than", "table_same": "same",
    "table_above": ">", "table_below": "<", "table_at_least": ">=", "table_at_most": "<=",
    "table_after": ">", "table_before": "<", "table_since": ">=", "table_until": "<=",
    "table_or_more": "or >=", "table_or_less": "or <=", "table_between": "between", "table_named": "named",
    "table_sold_out": "sold out", "table_free": "free", "table_negative": "negative",
    "table_positive": "positive",
    "table_year": "year", "table_month": "month", "table_how": "how",
}  # fmt: skip
_OF_TIME = ("table_after", "table_before", "table_since", "table_until")

_LETTER = rf"[^\W\d_{UNSPACED}]"
# The signs in C++, A- and -5 tell values apart.
_TOKEN = re.compile(
    rf"[<>!]=|[<>=≤≥≠]|[{UNSPACED}]|(?:(?<![^\s(<>=:])[-.])?\d+(?:[.,]\d+)*"
    rf"|(?<=\d)[kKmM](?=\+)|(?:{_LETTER}|[\u0300-\u036f])+(?:['’]{_LETTER}+)?(?:[+#-]+(?![\w+#-]))?|\+"
)


@dataclass(frozen=True)
class Token:
    word: str
    start: int
    end: int


class Scale(NamedTuple):
    """What a word such as "heavy" or "when" is about: a column with one of the names, or else of the kind."""

    names: tuple[str, ...]  # keys, the likeliest first
    sign: int = 1  # -1 for "light"
    kind: str = ""


class Rule(NamedTuple):
    kind: str
    length: int = 0
    scales: tuple[Scale, ...] = ()


def tokenize(text: str) -> list[Token]:
    return [Token(_folded(found[0]), *found.span()) for found in _TOKEN.finditer(text)]


def split(text: str) -> list[str]:
    return [_folded(word) for word in _TOKEN.findall(text)]


def key(parts: Iterable[str]) -> str:
    """The same for "long-term", "long term" and "longterm", but not for "1 2" and "12"."""
    return "".join(f"{part} " if part[-1:].isdigit() else part for part in parts)


@cache
def in_any_language(name: str) -> frozenset[str]:
    return frozenset(key(split(entry)) for entry in in_every_language(name))


def _folded(word: str) -> str:
    return "!=" if word == "≠" else fold(word).replace("'", "").replace("’", "")


class Grammar:
    def __init__(self, language: Language) -> None:
        self.language, self.stem = language, language.stemmer()
        self.decimal_mark = "," if "comma" in language.words("table_decimal_mark") else "."
        self.numbers = {"".join(split(word)): float(digits) for word, digits in self.pairs("table_numbers")}
        self.ordinals = {"".join(split(word)): int(digits) for word, digits in self.pairs("table_ordinals")}
        self.units = {"".join(split(word)): unit for word, unit in self.pairs("table_units")}
        self.relative = {tuple(split(phrase)): meaning for phrase, meaning in self.pairs("table_relative")}
        self.months = {fold(name) for entry, _ in self.pairs("table_months") for name in entry.split()}
        self.price = Scale(self._names(language.entries("table_price")) + self._names(["price"]))
        self._rules: dict[tuple[str, ...], Rule] = {(symbol,): Rule(kind, 1) for symbol, kind in _SYMBOLS.items()}
        self._add_scales()
        for name, kind in _KINDS.items():
            scales = (Scale((), kind="date"),) * (name in _OF_TIME)
            scales += (self.price,) * (name in ("table_cheapest", "table_dearest", "table_free"))
            for entry in language.entries(name):
                self._add(entry, kind, *scales)
        for entry in language.entries("table_asks"):
            words, _, names = entry.partition("=")
            for each in words.split("/"):
                self._add(each, "asks", Scale(self._names(names.split()), kind="date" * ("date" in names.split())))
        self._longest = max(map(len, self._rules))
        self.shorthand = dict(self.pairs("table_shorthand"))
        self.spellings: dict[str, set[str]] = defaultdict(set)  # by first letter
        for word in {word for phrase in self._rules for word in phrase}:
            self.spellings[word[0]].add(word)
        # By stem: the family of a word such as "allowed" or "banned", and whether it says no.
        self.states = {
            self.stem(word): (family, bool(is_no))
            for family, entry in enumerate(language.entries("table_states"))
            for is_no, side in enumerate(entry.split("/"))
            for word in side.split()
        }
        # A table's values are often English whatever its readers speak.
        self._endings = self.pairs("table_plurals") + _pairs(load_language("en"), "table_plurals")

    def pairs(self, name: str) -> list[tuple[str, str]]:
        return _pairs(self.language, name)

    def has(self, name: str, word: str) -> bool:
        return word in self.language.words(name)

    def rule_at(self, words: Sequence[str], start: int) -> Rule:
        """The longest rule phrase that starts there."""
        for length in range(min(self._longest, len(words) - start), 0, -1):
            if rule := self._rules.get(tuple(words[start : start + length])):
                return rule
        return Rule("unknown")

    def inflections(self, word: str) -> set[str]:
        """Its possible singulars and plurals. Most are no words, and match nothing."""
        swaps = [*self._endings, *((singular, plural) for plural, singular in self._endings)]
        forms = {word.removesuffix(old) + new for old, new in swaps if word.endswith(old)}
        return {form for form in forms if min(len(form), len(word)) > 2} if word.isalpha() else set()

    def is_superlative(self, word: str) -> bool:
        return any(
            word.endswith(ending) and len(word) > len(ending) + 3
            for ending in self.language.entries("table_superlative")
        )

    def kin(self, forms: set[str]) -> list[tuple[tuple[str, ...], bool]]:
        """Other names for the quantity that a word is, and whether they mean just the same: "price" for "fee"."""
        same = [self.price.names, *(self._names(entry.split()) for entry in self.language.entries("table_synonyms"))]
        return [(names, names in same) for names in (*same, *self._quantities) if forms.intersection(names)]

    def _add(self, entry: str, kind: str, *scales: Scale) -> None:
        if words := tuple(split(entry)):
            self._rules[words] = Rule(kind, len(words), scales)

    def _add_scales(self) -> None:
        """An adjective is a rule word in its plain form, and as "heavier" and "heaviest"."""
        forms: dict[tuple[str, str], list[Scale]] = {}
        self._quantities = []
        for entry in self.language.entries("table_scales"):
            names, high, low = (part.split() for part in entry.split("/"))
            keys = self.price.names if names == ["price"] else self._names(names)
            self._quantities.append(keys)
            for sign, word in (*((1, each) for each in high), *((-1, each) for each in low)):
                scale = Scale(keys, sign, "date" * (names[0] == "date"))
                forms.setdefault((word.strip("!"), "most" if word.endswith("!") else "adjective"), []).append(scale)
                for ending, plain in self.pairs("table_degrees") if not word.endswith("!") else ():
                    for stem in {word, word + word[-1]} if word.endswith(plain) else ():
                        forms.setdefault((stem.removesuffix(plain) + ending, "most"), []).append(scale)
        for (word, kind), scales in forms.items():
            self._add(word, kind, *dict.fromkeys(scales))

    @staticmethod
    def _names(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(key(split(name)) for name in names)


def grammar_for(tokens: Sequence[Token], usual: Language) -> Grammar:
    """Members may ask in any language that the glossary translates, so the one that explains most words is taken."""
    words = [token.word for token in tokens]
    languages = [usual, *(load_language(code) for code in SHIPPED if code != usual.code)]
    languages.sort(key=lambda each: each.code not in SHIPPED)  # It has only stop words, and would drop "non" as one.

    def explained(grammar: Grammar) -> int:
        return len({at + step for at in range(len(words)) for step in range(grammar.rule_at(words, at).length)})

    return max(map(_grammar, languages), key=explained)


@lru_cache(16)
def _grammar(language: Language) -> Grammar:
    return Grammar(language)


@cache
def _pairs(language: Language, name: str) -> list[tuple[str, str]]:
    return [(left, right) for left, _, right in (entry.partition("=") for entry in language.entries(name))]
