"""Reads the conditions that name values and columns, and joins all conditions with "and", "or" and "not"."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from rag.routes.lookup.grammar import in_any_language, key, split
from rag.routes.lookup.rules.comparisons import comparisons
from rag.routes.lookup.rules.denials import read_denials
from rag.routes.lookup.rules.sentence import DEGREES, FILLER, Clause, Sentence
from rag.routes.lookup.typed import TESTS, Condition, Field
from rag.routes.lookup.vocabulary import Meaning, flag

_MOST_READINGS = 6


def clauses(s: Sentence) -> list[Clause]:
    read_denials(s)
    found = comparisons(s)
    found += [clause for at in s.find("value", "number", "ordinal", "date") for clause in _value(s, at)]
    names_rows = any(picks_rows(s, clause) for clause in found)
    found += [clause for at in s.find("column") for clause in _having(s, at, names_rows)]
    joined: list[Clause] = []
    for clause in sorted(found, key=lambda each: each.first):
        # "Red bikes and blue bikes", "A or B": one condition.
        earlier = [each for each in joined if each is joined[-1] or picks_rows(s, each) or s.has(*DEGREES, "versus")]
        other, readings = next(
            ((each, both) for each in earlier[::-1] if (both := _united(s, each, clause))), (None, ())
        )
        if other:
            s.take(at for at in range(other.last, clause.first) if s.kind(at) in ("and", "or"))
            joined[joined.index(other)] = Clause(other.first, clause.last, readings)
        else:
            joined.append(clause)
    return [_plainly_no(s, each) for each in _with_alternatives(s, [_negated(s, clause) for clause in joined])]


def _plainly_no(s: Sentence, clause: Clause) -> Clause:
    """Where some cells say no, one that is empty or says "Partial" may or may not be meant."""
    first, contents = clause.readings[0], s.vocabulary.contents
    column = next((each for each in first.columns if first.values == s.vocabulary.yes.get(each)), None)
    if not column or not first.negated or clause.readings[1:]:
        return clause
    noes = tuple(each for each in contents.values[column] if flag(each) is False)
    if not noes or not (column in contents.blank or None in map(flag, contents.values[column])):
        return clause
    s.assumed[clause.first] = f"{column.name} = {noes[0]}"
    return replace(clause, readings=(replace(first, values=noes, negated=False),))


def picks_rows(s: Sentence, clause: Clause) -> bool:
    """Whether it names rows, such as "Kestrel", rather than describing them."""
    first = clause.readings[0]
    is_name = first.operator == "=" and not first.negated and bool(s.vocabulary.naming.intersection(first.columns))
    return (
        is_name
        and (not first.contains or len(first.values) == 1)
        and s.was(s.beside(clause.first, -1)) not in ("not", "except")
    )


def _value(s: Sentence, at: int) -> Iterator[Clause]:
    here, vocabulary = s.marks[at], s.vocabulary
    if not (meanings := here.values):
        return
    positions = [at]
    for side in (s.beside(at, -1, "not", "named", "by"), at + 1, s.beside(at, 1, "earlier")):
        fields = s.fields(side, "text") if s.kind(side) == "column" else []
        if own := [replace(each, columns=field) for each in meanings for field in fields if field[0] in each.columns]:
            meanings, positions = own, [at, side]
            break
        # "Notes that mention wifi"
        words = [set(each) for each in s.asked.forms[here.first : here.last + 1]]
        if own := [
            each
            for each in vocabulary.holding(words, s.text(at))
            if each.columns in fields and side < at and s.has("named")
        ]:
            meanings, positions = own, [at, side]
            break
    for preposition, names in (("table_from", "table_origin"), ("table_to", "table_destination")):
        if s.says(preposition, *range(max(s.beside(at, -1), at - 2), at)):
            meanings = [
                each for each in meanings if in_any_language(names) & {*vocabulary.words.get(each.columns[0], ())}
            ] or meanings
    # A name also appears where other rows refer to it, and in linked translations.
    labels = [each for each in meanings if vocabulary.label in each.columns]
    others = [each for each in meanings if each not in labels]
    referring = [
        each for each in others if labels and s.has("unknown") and not each.columns[0].is_linked and not each.contains
    ]
    # "What uses Iron Bar?"
    is_object = s.says("table_takes", *range(max(s.beside(at, -1), 0), at)) and not s.has("column")
    is_others = is_object or (labels and labels[0].contains and not (here.is_part and vocabulary.lists))
    meanings = (others if others and is_others else labels) or meanings
    meanings = [each for each in meanings if not each.columns[0].is_linked] or meanings
    if meanings == labels:
        meanings = [_widened(s, at, each) for each in meanings]
    if meanings[0].columns[0] in vocabulary.lists and s.says("table_only", *range(1, len(s.marks))):
        meanings = [Meaning("value", each.columns, (each.contains,)) for each in meanings]  # and nothing else
    meanings = [_versions(s, positions, each) for each in meanings]
    first = meanings[0]
    if here.is_guess or (first in labels and first.contains and not _is_meant_as_name(s, at, first)):
        s.assumed[at] = f"{first.columns[0].name}: {first.contains or first.cells[0]}"
    spellings: dict[tuple[Field, str, str], list[str]] = defaultdict(list)
    for each in meanings:
        spellings[each.columns, each.contains, key(split(each.cells[0])) if here.is_misspelt else ""] += each.cells
    s.take(positions)
    readings = (
        Condition(
            field,
            "=",
            tuple(cells),
            here.is_denied,
            contains=(said,) * (bool(said) and (len(cells) > 1 or field[0] in vocabulary.lists)),
        )
        for (field, said, _), cells in spellings.items()
    )
    # A word that is not understood may be about the rows that refer to this one: "who reports to Ann?".
    otherwise = Condition(referring[0].columns, "=", referring[0].cells) if referring and meanings != others else None
    yield Clause(min(positions), max(positions), tuple(replace(each, otherwise=otherwise) for each in readings))


def _versions(s: Sentence, positions: list[int], meaning: Meaning) -> Meaning:
    """Reads "1.20 or newer" in a column of versions, which are text. Adds the words that compare to `positions`."""
    cells = s.vocabulary.contents.values.get(meaning.columns[0], ())
    sides = (s.beside(min(positions), -1), positions[0] - 1, max(positions) + 1)
    side = next((each for each in sides if s.kind(each).removeprefix("or ") in TESTS), None)
    if side is None or not all(re.fullmatch(r"v?\d+(?:\.\d+)*", each) for each in cells):
        return meaning
    positions.append(side)
    numbers = {each: [*map(int, re.findall(r"\d+", each))] for each in cells}
    passes = TESTS[s.was(side).removeprefix("or ")]
    found = tuple(each for each in cells if passes(numbers[each], numbers[meaning.cells[0]]))
    return replace(meaning, cells=found or ("",))


def _widened(s: Sentence, at: int, meaning: Meaning) -> Meaning:
    """All "tofu products" are those with that word in their name, though one is called just that."""
    here, is_counted = s.marks[at], s.has("count") and not s.has("column", "adjective")
    is_plural = key(s.asked.words[here.first : here.last + 1]) != key(split(meaning.cells[0])) and not here.is_misspelt
    is_listed = s.was(at - 1) == "list" and not s.has("column", "details", "or", "and", "versus")
    is_before_subject = s.was(at + 1) == "subject"
    if meaning.contains or not (is_before_subject or is_counted or is_plural or is_listed or s.has("named")):
        return meaning
    said = meaning.cells[0]
    more = [
        each for each in s.vocabulary.holding([{word} for word in split(said)], said) if each.columns == meaning.columns
    ]
    return replace(more[0], cells=tuple(dict.fromkeys(meaning.cells + more[0].cells))) if more else meaning


def _is_meant_as_name(s: Sentence, at: int, meaning: Meaning) -> bool:
    """Any word may happen to be in some row's name."""
    here = s.marks[at]
    is_alone = not s.has("unknown") and (len(s.find("value")) == 1 or len(meaning.cells) == 1)
    is_alone = is_alone or s.was(at + 1) == "subject"
    return s.asked.is_capitalised(here.first) or s.has("named") or here.last > here.first or is_alone


def _having(s: Sentence, at: int, names_rows: bool) -> Iterator[Clause]:
    """A column as a condition: "with SSO", "in stock", "no discount"."""
    here, vocabulary, before = s.marks[at], s.vocabulary, s.beside(at, -1)
    if not s.kind(at) or s.kind(before) in ("each", "by", "sort") or (names_rows and not s.has("list", "count")):
        return  # "Does Pro include SSO?" asks for the cell.
    after = s.beside(at, 1)
    ends = not s.was(s.beside(after, 1)) or s.kind(after) != "not"
    if flags := [field for field in here.fields if field[0] in vocabulary.yes]:
        if names_rows and not s.has("or", "and", "count"):
            return
        is_no = ends and (s.says("table_no", after) or s.says("table_missing", after))
        positions = [at, after] if is_no or s.says("table_yes", after) else [at]
        # Who asks for gluten does not mean "Gluten free".
        unsaid = [word for word in vocabulary.words[flags[0][0]] if word not in s.asked.words]
        is_turned = any(s.grammar.has(name, word) for word in unsaid for name in ("negation", "table_free"))
        readings = [
            Condition(field, "=", vocabulary.yes[field[0]], is_no ^ here.is_denied ^ is_turned) for field in flags
        ]
        if here.is_guess or is_turned:
            s.assumed[at] = flags[0][0].name
    else:
        is_missing = s.kind(after) == "not" and s.says("table_missing", after) and ends
        denial = _denial(s, at)
        is_denied = s.kind(denial) == "not" and s.kind(at + 1) != "value"
        is_had = s.says("table_having", *range(before + 1, at)) and s.kind(before) not in ("and", "earlier", "column")
        qualifies = s.was(at + 1) in ("subject", "value") and s.word(at) not in vocabulary.words[here.fields[0][0]]
        is_deed = s.was(before) == "asks" and s.says("table_doer", before) and bool(s.fields(at, "number"))
        qualifies = qualifies or (is_deed and not s.has(*DEGREES, "top", "each"))  # "who owes dues?"
        is_used_otherwise = (
            s.kind(before) in (*DEGREES, "top", "sum", "average", "median", "range") or s.kind(after) in DEGREES
        )
        is_summed = (
            s.has("sum")
            and bool(s.fields(at, "number"))
            and len([*filter(lambda each: s.fields(each, "number"), s.find("column"))]) == 1
        )
        is_condition = (is_had or qualifies) and vocabulary.is_sparse(here.fields[0][0]) and not names_rows
        if here.is_guess and (is_denied or s.says("table_stocked", at)) and not names_rows:
            s.assumed[at] = here.fields[0][0].name
        elif here.is_guess or not (
            is_missing or is_denied or here.is_denied or (is_condition and not is_used_otherwise and not is_summed)
        ):
            return
        positions = [at, after] if is_missing else [at]
        readings = [
            Condition(field, "filled", vocabulary.nones.get(field[0], ()), is_missing or here.is_denied)
            for field in here.fields
        ]
    s.take(positions)
    yield Clause(at, max(positions), tuple(readings))


def _united(s: Sentence, left: Clause, right: Clause) -> tuple[Condition, ...]:
    between = range(left.last + 1, right.first)
    links = {s.was(at) for at in between} - {*FILLER, "subject"}
    links -= {"unknown"} if "versus" in links else set()
    first = left.readings[0]
    holds_several = len(first.columns) > 1 or any(each in s.vocabulary.lists for each in first.columns)
    is_both = (
        holds_several
        and "or" not in links
        and (s.has("both") or (bool(first.contains) and not s.has("not", "except", "versus")))
    )
    is_denied = any(s.kind(at) in ("not", "except") for at in range(left.last, right.last))
    # "Paris to Rome" is no choice between the two.
    is_route = not links and len(left.readings) > 1 and any(s.was(at) in FILLER for at in between)
    if (
        is_both
        or is_denied
        or is_route
        or not links <= {"and", "or", "versus", *DEGREES, "adjective", "column", "by", "count"}
    ):
        return ()
    if "column" in links and not links & {"versus", *DEGREES}:
        return ()

    def said(each: Condition) -> tuple[str, ...]:
        return each.contains or tuple(map(str, each.values))

    return tuple(
        replace(
            one,
            values=tuple(dict.fromkeys(one.values + other.values)),
            contains=said(one) + said(other) if one.contains or other.contains else (),
        )
        for one, other in product(left.readings, right.readings)
        if one.columns == other.columns and one.operator == other.operator == "=" and one.negated == other.negated
    )[:_MOST_READINGS]


def _denial(s: Sentence, at: int) -> int:
    """Where a "not" that applies to a mark would be. A verb may come between: "not written by Orwell"."""
    start = s.beside(at, -1, "named", "list", "by")
    is_verb = s.kind(start) and s.is_strange(start) and (start < at - 1 or s.says("table_do", start - 1))
    return s.beside(start, -1) if is_verb and s.kind(s.beside(start, -1)) == "not" else start


def _negated(s: Sentence, clause: Clause) -> Clause:
    start = _denial(s, clause.first)
    denials = [at for at in range(start, clause.last) if s.kind(at) in ("not", "except")]
    if len(denials) != 1:
        return clause
    s.take(denials)
    readings = tuple(replace(each, negated=not each.negated) for each in clause.readings)
    return Clause(min(clause.first, *denials), clause.last, readings)


def _with_alternatives(s: Sentence, found: list[Clause]) -> list[Clause]:
    """Joins "red or electric". The "or" is left unread where it could join more, as in "red shirts or hats"."""
    joined: list[Clause] = []
    for clause in found:
        link = s.beside(clause.first, -1)
        if not joined or s.kind(link) != "or" or s.beside(link, -1, "subject") != joined[-1].last:
            joined.append(clause)
            continue
        left = joined[-1]
        if any(
            each.last == left.first - 1 or each.first == clause.last + 1
            for each in found
            if s.was(each.first) == "value"
        ):
            joined.append(clause)
        elif left.readings[0].negated and not clause.readings[0].negated:  # "neither red nor electric"
            s.take([link])
            joined.append(replace(clause, readings=tuple(replace(each, negated=True) for each in clause.readings)))
        else:
            s.take([link])
            readings = (replace(other, otherwise=one) for one, other in product(left.readings, clause.readings))
            joined[-1] = Clause(left.first, clause.last, tuple(readings)[:_MOST_READINGS])
    return joined
