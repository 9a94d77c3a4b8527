"""Marks each stretch of a question as a rule word, a number or date, or a name from one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rag.routes.lookup.grammar import Scale, key
from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.inexact import abbreviated, as_days, as_part, by_form, by_meaning
from rag.routes.lookup.rules.literals import Literal
from rag.routes.lookup.rules.marks import NAMES, Mark, kind_of
from rag.routes.lookup.rules.meaning import Likeness
from rag.routes.lookup.rules.neighbours import in_context, narrowed, settled
from rag.routes.lookup.rules.rows_noun import with_rows_noun
from rag.routes.lookup.vocabulary import Meaning, Vocabulary
from rag.tables.units import DURATION

_MOST_EDITS = 2.5
# Rule words that a table's own use of them does not displace, unless it is capitalised or follows its column.
_FIRM = ("personal", "prose", "and", "or", "not", "earlier", "each", "by", "than", "how", "asks", "list", "number")


def mark(asked: Asked, vocabulary: Vocabulary, likenesses: Mapping[str, Likeness]) -> list[Mark]:
    """By spelling first, then as part of a cell, and last by meaning."""
    forms = [
        own if rule.length else {**_slips(word, own, vocabulary), **own}
        for word, own, rule in zip(asked.words, asked.forms, asked.rules, strict=True)
    ]
    marks: list[Mark] = []
    while (at := marks[-1].last + 1 if marks else 0) < len(forms):
        new = in_context(_spelled(asked, at, forms, vocabulary), marks, asked, vocabulary)
        new = as_days(new, asked, vocabulary) or as_part(new, marks, asked, vocabulary) or new
        if new.kind == "unknown":
            # "Sci-fi" means more than its halves.
            pair = by_meaning(
                replace(new, last=at + 1), asked, vocabulary, likenesses.get(" ".join(asked.words[at : at + 2]), ())
            )
            new = (
                pair
                if pair.kind == "value" and pair.last < len(forms)
                else by_form(new, asked, vocabulary)
                or by_meaning(new, asked, vocabulary, likenesses.get(asked.words[at], ()))
            )
        if new.kind == "unknown" or (new.is_guess and not new.is_part):
            new = abbreviated(new, asked, vocabulary) or new
        if new.kind == "unknown" and asked.words[at] in likenesses and asked.grammar.is_superlative(asked.words[at]):
            new = replace(new, kind="most", scales=(Scale(()),))  # "richest"
        marks.append(new)
    marks = narrowed(with_rows_noun(marks, asked, vocabulary), asked)
    return [settled(each, marks[at + 1 :], vocabulary) for at, each in enumerate(marks)]


def _slips(word: str, forms: Mapping[str, float], vocabulary: Vocabulary) -> dict[str, float]:
    """What it may be a misspelling of, or the plural of one."""
    shorter = [form for form in forms if word.startswith(form)]
    return {
        near: edits + forms[form] for form in sorted(shorter, key=len) for near, edits in vocabulary.near(form).items()
    }


def _spelled(asked: Asked, at: int, forms: Sequence[Mapping[str, float]], vocabulary: Vocabulary) -> Mark:
    rule, literal = asked.rules[at], asked.literals[at]
    if rule.kind in ("or >=", "or <=") and rule.length > 1 and any(asked.literals[at + rule.length :][:1]):
        rule = asked.grammar.rule_at(asked.words[: at + 1], at)  # "over 5 and under 9"
    kind, length = rule.kind, rule.length
    named, cost, meanings = _longest_name(forms[at:], vocabulary)
    if literal and literal.kind == "date" and named and all(each.kind != "date" for each in vocabulary.dates):
        literal = None  # "March 2024", where months are words in one column and years are in another
    if literal and literal.seconds is not None and any(each.unit == DURATION for each in vocabulary.table.columns):
        literal = Literal("number", literal.length, literal.seconds, unit=DURATION)
    elif literal and literal.kind == "time" and not literal.value:
        literal = None
    is_month = at > 0 and asked.grammar.has("preposition", asked.words[at - 1])  # "in May"
    if literal and (literal.length > length or kind == "unknown" or is_month):
        kind, length = literal.kind, literal.length
    if named < length:
        meanings = ()
    elif named > length or (named and _outranks(asked, at, kind, meanings)):
        kind, length = kind_of(meanings), named
    return Mark(
        kind, at, at + max(length, 1) - 1, meanings, rule, literal, rule.scales, is_misspelt=cost >= 1 and kind in NAMES
    )


def _longest_name(
    forms: Sequence[Mapping[str, float]], vocabulary: Vocabulary
) -> tuple[int, float, tuple[Meaning, ...]]:
    """Its length, the edits that it needs, and what it means."""
    best: tuple[int, float, tuple[Meaning, ...]] = 0, 0, ()
    prefixes: dict[str, float] = {"": 0}
    for length, spellings in enumerate(forms, 1):
        longer = (
            (prefix + key([form]), cost + more) for prefix, cost in prefixes.items() for form, more in spellings.items()
        )
        known = [(prefix, cost) for prefix, cost in longer if cost <= _MOST_EDITS and vocabulary.has_prefix(prefix)]
        if not (prefixes := dict(sorted(known, key=lambda each: -each[1]))):
            break
        if whole := {prefix: cost for prefix, cost in prefixes.items() if vocabulary.meanings(prefix)}:
            least = min(whole.values())
            meanings = [each for name in sorted(whole) if whole[name] == least for each in vocabulary.meanings(name)]
            # "Plan" names the table "plans" even if it has a column "plan", and "goal" the column "Goals".
            inflected = (each for name, cost in whole.items() if cost < 1 for each in vocabulary.meanings(name))
            if any(each.kind != "value" for each in meanings):
                meanings += [each for each in inflected if each.kind != "value"]
            best = length, least, tuple(dict.fromkeys(meanings))
    return best


def _outranks(asked: Asked, at: int, kind: str, meanings: Sequence[Meaning]) -> bool:
    """Whether a rule word is meant as the table's: a column "Total", a size "Large", a country "US"."""
    kinds = {meaning.kind for meaning in meanings}
    if kind == "number":  # "2024" in "Sales 2024"
        return bool(kinds & {"column", "part"}) and asked.words[at].isdigit()
    if kinds & {"value", "column"} and asked.is_capitalised(at):
        return True
    if kind in _FIRM or asked.grammar.has("stop", asked.words[at]):
        return False
    return kind in ("filler", "year", "month", "adjective") or bool(kinds - {"part"})
