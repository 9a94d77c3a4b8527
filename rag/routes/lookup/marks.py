"""Marks each stretch of a question as a rule word, a number, or a name from one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rag.languages.language import Language
from rag.routes.lookup.grammar import grammar_for, key, number, split, tokenize
from rag.routes.lookup.typed import Field
from rag.routes.lookup.vocabulary import Meaning, Vocabulary

_INFLECTED = 0.1  # of an edit
_MOST_EDITS = 2.5
_WEAK = ("filler", "personal", "number", "and", "or", "not", "earlier")


class Asked:
    """A question, prepared once for all tables."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.tokens = tokenize(text)
        self.words = [token.word for token in self.tokens]
        self.grammar = grammar_for(self.tokens, language)
        self.rules = [self.grammar.rule_at(self.words, at) for at in range(len(self.words))]

    @cached_property
    def forms(self) -> list[dict[str, float]]:
        return [
            dict.fromkeys(() if length else self.grammar.inflections(word), _INFLECTED) | {word: 0}
            for word, (_, length) in zip(self.words, self.rules, strict=True)
        ]


@dataclass(frozen=True)
class Mark:
    kind: str  # a kind of rule word, or: table, column, value, number, unknown
    start: int  # characters
    end: int
    word: str  # its first
    meanings: tuple[Meaning, ...] = ()
    amount: float = 0
    is_guess: bool = False  # matched by mending its spelling

    @property
    def values(self) -> list[Meaning]:
        return [meaning for meaning in self.meanings if meaning.kind == "value"]

    @property
    def fields(self) -> list[Field]:
        """The columns that it may name."""
        whole = [meaning.columns for meaning in self.meanings if meaning.kind == "column"]
        parts = [meaning.columns for meaning in self.meanings if meaning.kind == "part"]
        return list(dict.fromkeys(whole or parts)) if self.kind == "column" else []


def mark(asked: Asked, vocabulary: Vocabulary) -> list[Mark]:
    forms = [
        own if length else {**vocabulary.near(word), **own}
        for word, own, (_, length) in zip(asked.words, asked.forms, asked.rules, strict=True)
    ]
    marks: list[Mark] = []
    at = 0
    while at < len(forms):
        word, (kind, length) = asked.words[at], asked.rules[at]
        amount = asked.grammar.numbers.get(word, number(word, asked.grammar.decimal_mark))
        if amount is not None and not length:
            kind, length = "number", 1
        named, cost, meanings = _longest_name(forms[at:], vocabulary)
        if named < length:
            meanings = ()
        elif named > length or (named and _outranks_rule(asked, at, kind, meanings)):
            kind, length = _kind(meanings), named
        length = length or 1
        start, end = asked.tokens[at].start, asked.tokens[at + length - 1].end
        marks.append(_in_context(Mark(kind, start, end, word, meanings, amount or 0, cost >= 1), marks))
        at += length
    return [part for each in marks for part in _priced(each, asked, vocabulary)]


def _longest_name(forms: Sequence[dict[str, float]], vocabulary: Vocabulary) -> tuple[int, float, tuple[Meaning, ...]]:
    """Its length, the edits that it needs, and all its equally close meanings."""
    best: tuple[int, float, tuple[Meaning, ...]] = 0, 0, ()
    prefixes = {"": 0.0}
    for length, choices in enumerate(forms, 1):
        longer = [
            (prefix + key([form]), cost + more) for prefix, cost in prefixes.items() for form, more in choices.items()
        ]
        longer.sort(key=lambda pair: -pair[1])
        prefixes = {prefix: cost for prefix, cost in longer if cost < _MOST_EDITS and vocabulary.has_prefix(prefix)}
        if not prefixes:
            break
        if whole := {prefix: cost for prefix, cost in prefixes.items() if vocabulary.meanings(prefix)}:
            least = min(whole.values())
            closest = sorted(prefix for prefix, cost in whole.items() if cost == least)
            meanings = [each for name in closest for each in vocabulary.meanings(name)]
            # "Plan" names the table "plans" even if it has a column "plan".
            inflected = (each for name, cost in whole.items() if cost < 1 for each in vocabulary.meanings(name))
            if any(each.kind == "column" for each in meanings):
                meanings += [each for each in inflected if each.kind == "table"]
            best = length, least, tuple(dict.fromkeys(meanings))
    return best


def _outranks_rule(asked: Asked, at: int, kind: str, meanings: Sequence[Meaning]) -> bool:
    """Whether a rule word is meant as the table's: a column "count", a status "available", a country "US"."""
    kinds = {meaning.kind for meaning in meanings}
    written = asked.text[asked.tokens[at].start : asked.tokens[at].end]
    if "value" in kinds and at and written != "I" and written[0].isupper() and not asked.text.isupper():
        return True
    if kind == "filler" and asked.words[at] not in asked.grammar.language.words("stop"):
        return bool(kinds - {"part"})
    return kind not in _WEAK and "column" in kinds


def _kind(meanings: Sequence[Meaning]) -> str:
    kinds = {meaning.kind for meaning in meanings}
    return next((kind for kind in ("table", "column", "value") if kind in kinds), "column")


def _in_context(new: Mark, earlier: Sequence[Mark]) -> Mark:
    """Right after its column's name, even a rule word is a value: "grade A", "size 10"."""
    before = next((each for each in reversed(earlier) if each.kind not in ("or", "and")), None)
    if before and before.kind == "filler" and not before.values:
        before = next((each for each in reversed(earlier) if each.kind != "filler"), None)
    if before and new.values:
        named = before.fields or [each.columns for each in before.values if before.kind == "value"]
        if any(each.columns in named for each in new.values) and (before.fields or earlier[-1].kind in ("or", "and")):
            return replace(new, kind="value")
    return new


def _priced(each: Mark, asked: Asked, vocabulary: Vocabulary) -> list[Mark]:
    """ "Cheapest" and "costs" imply a column without naming it."""
    prices = asked.grammar.language.entries("table_price")
    extreme = {"cheapest": "lowest", "dearest": "highest"}.get(each.kind)
    if not extreme and (each.kind != "unknown" or each.word not in asked.grammar.language.words("table_price")):
        return [each]
    named = [meaning for name in prices for meaning in vocabulary.meanings(key(split(name)))]
    meanings = tuple(meaning for meaning in named if meaning.columns and meaning.columns[0].kind == "number")
    column = replace(each, kind="column" if meanings else "unknown", meanings=meanings)
    return [replace(each, kind=extreme), column] if extreme and meanings else [column]
