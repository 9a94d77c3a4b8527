"""Finds the conditions that compare, and reads those with a number or a date."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from rag.routes.lookup.rules.bounds import LITERALS, OPERATORS, SUFFIXES, Comparison, around, condition_on, limit_of
from rag.routes.lookup.rules.compared import compared_with
from rag.routes.lookup.rules.references import with_reference
from rag.routes.lookup.rules.sentence import DEGREES, Clause, Measure, Sentence
from rag.routes.lookup.typed import Condition, Operator
from rag.tables.schema import Column
from rag.tables.units import converted, is_money


def comparisons(s: Sentence) -> list[Clause]:
    found: list[Clause] = []
    for at in range(len(s.marks)):
        if s.kind(at) in LITERALS:
            found += _with_literal(s, at, found[-1] if found else None)
        if place := _as_place(s, at):
            found.append(place)
        elif s.kind(at) in ("than", "same", *OPERATORS):
            found += with_reference(s, at, found[-1] if found else None)
        elif s.kind(at) in ("free", "negative", "positive"):
            found += _with_zero(s, at)
        elif s.kind(at) == "most" and s.says("table_upcoming", at) and (when := s.scaled(at)):
            column = when.fields[0][0]
            found += [Clause(at, at, (Condition((column,), ">=", (str(date.today()),)),))] * (column.kind == "date")
    return found


def _as_place(s: Sentence, at: int) -> Clause | None:
    """Reads "who is 2nd?" and "who is #1?"."""
    place, literal = s.vocabulary.place, s.marks[at].literal
    is_place = s.kind(at) == "ordinal" or (s.kind(at) == "number" and f"#{s.text(at)}" in s.asked.text)
    if not (place and literal and is_place) or s.has(*DEGREES, "top", "bottom"):
        return None
    s.take([at])
    return Clause(at, at, (Condition((place,), "=", (literal.value,)),))


def _with_literal(s: Sentence, at: int, previous: Clause | None) -> Iterator[Clause]:
    comparison = around(s, at)
    is_bare = comparison.operator == "=" and not comparison.unit
    beside_text = any(
        each.columns in s.fields(side, "text") for each in s.marks[at].values for side in (at - 1, at + 1)
    )
    if beside_text:
        return
    literal = comparison.literals[0]
    if is_rough := comparison.operator == "=" and s.says("table_about", at - 1) and isinstance(literal.value, float):
        spread = 1 if literal.is_year else float(literal.value) / 10
        comparison.first, comparison.operator = at - 1, "between"
        comparison.literals = [replace(literal, value=float(literal.value) + each) for each in (-spread, spread)]
    measure = compared_with(s, comparison, previous)
    if not measure or (is_bare and measure.is_guess and s.marks[at].values):
        return
    if _is_age(s, comparison, measure):  # "older than 5 years", where there is only a date
        comparison.literals = [
            replace(each, value=date.today().year - float(each.value)) for each in comparison.literals
        ]
        comparison.unit, comparison.unit_at = "", None
        s.assumed[at] = f"{measure.fields[0][0].name} {comparison.operator} {comparison.literals[0].value:.0f}"
    readings = [reading for field in measure.fields if (reading := condition_on(s, comparison, field))]
    if not readings:
        return
    if comparison.operator == "=" and s.kind(after := max(comparison.last, *measure.marks, 0) + 1) in SUFFIXES:
        readings = [replace(each, operator=SUFFIXES[s.kind(after)], or_empty=False) for each in readings]
        comparison.last = after  # "5 seats or more"
    own = [*range(comparison.first, comparison.last + 1)]
    s.take(own, measure)
    column = readings[0].columns[0] if readings[0].columns else None
    if len(readings[0].columns) > 1 and comparison.operator == "=" and measure.marks[:1] == [comparison.last + 1]:
        s.assumed[at] = f"{s.text(measure.marks[0])} = {s.text(at)}"  # "3 slots" may count them.
    is_exact = column is not None and readings[0].operator == "=" and len(readings[0].values) == 1
    if is_exact and [limit_of(s, each.columns[0]) for each in readings] == ["<=", ">="]:  # Min players and Max players
        yield Clause(at, at, (replace(readings[0], operator="<="),))
        readings = [replace(readings[1], operator=">=")]
    elif column and is_exact and (bound := _bound(s, at, column)):
        readings = [replace(each, operator=bound, or_empty=False) for each in readings]
        s.assumed[at] = f"{column.name} {'≤' if bound == '<=' else '≥'} {s.text(at)}"
    elif column and is_exact and is_bare and _is_far_off(s, readings[0]):
        s.assumed[at] = column.name
    if is_rough:
        s.assumed[at] = "…".join(f"{each.value:g}" for each in comparison.literals)
    if comparison.literals[0].is_unclear:
        s.assumed[at] = str(comparison.literals[0].value)
    if column and comparison.unit_at is not None and not _fits_unit(s, comparison, column):
        s.used.discard(comparison.unit_at)
    elif (
        column
        and comparison.unit
        and column.unit
        and converted(1, comparison.unit, column.unit.partition("/")[0]) is None
    ):
        s.assumed[at] = f"{s.text(at)} {column.unit}"
    near = [
        each for each in measure.marks if s.beside(each, 1, "not", "both") == own[0] or s.beside(each, -1) == own[-1]
    ]
    first = min(own + near)
    other = s.beside(first, -1, "and", "or") if s.kind(first - 1) in ("and", "or") and first < own[0] else -1
    if column and s.kind(other) == "column" and s.fields(other, column.kind) and not s.says("table_and", other - 1):
        s.take([other])  # "attack and defence over 80"
        yield Clause(other, other, (replace(readings[0], columns=s.fields(other, column.kind)[0]),))
    yield Clause(first, max(own + near), tuple(readings))


def _is_far_off(s: Sentence, condition: Condition) -> bool:
    """A bare number that dwarfs a column's is probably about something else."""
    value, span = condition.values[0], s.vocabulary.contents.ranges.get(condition.columns[0])
    return isinstance(value, float) and span is not None and value > 10 * span[1] > 0


def _bound(s: Sentence, at: int, column: Column) -> Operator | None:
    """Whether a bare number is what the member has, which need not be met exactly: "what can I get for $5?"."""
    everywhere = range(len(s.marks))
    if column.kind != "number" or s.says("table_exactly", *everywhere):
        return None
    if (column,) in s.vocabulary.money:
        return "<=" if s.has("personal") and s.says("table_afford", *everywhere) and not s.has("count") else None
    is_had = s.has("personal") or s.says("table_for", *range(max(0, at - 3), at)) or s.says("table_people", at + 1)
    return limit_of(s, column) if is_had else None


def _is_age(s: Sentence, comparison: Comparison, measure: Measure) -> bool:
    literal, is_dated = comparison.literals[0], measure.fields[0][:1] in [(each,) for each in s.vocabulary.dates]
    is_in_years = converted(1, comparison.unit or "year", "year") == 1
    return (
        is_dated and comparison.measure is not None and literal.kind == "number" and not literal.is_year and is_in_years
    )


def _fits_unit(s: Sentence, comparison: Comparison, column: Column) -> bool:
    if column.unit:
        return converted(1, comparison.unit, column.unit.partition("/")[0]) is not None
    is_age = converted(1, comparison.unit, "year") == 1 and "age" in s.vocabulary.words[column]
    is_named = any(converted(1, comparison.unit, word) == 1 for word in s.vocabulary.words[column])
    return is_age or is_named or comparison.unit == "%" or is_money(comparison.unit.upper())


def _with_zero(s: Sentence, at: int) -> Iterator[Clause]:
    """Such as "Free", "negative balance"."""
    operator: Operator = "<" if s.kind(at) == "negative" else ">" if s.kind(at) == "positive" else "="
    sides = [
        side for side in (at + 1, s.beside(at, -1, "not")) if s.kind(side) == "column" and s.fields(side, "number")
    ]
    is_suffix = s.kind(at) == "free" and s.kind(at - 1) in ("unknown", "value") and s.gap(at - 1, at) in ("", "-")
    measure = Measure(s.fields(sides[0], "number"), sides[:1]) if sides else s.scaled(at)
    if (
        measure
        and not is_suffix
        and not (s.kind(at) == "free" and sides and measure.fields != (s.scaled(at) or measure).fields)
    ):
        s.take([at], measure)
        yield Clause(at, at, tuple(Condition(field, operator, (0.0,)) for field in measure.fields))
