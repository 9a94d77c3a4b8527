"""Reads a number or date with its operator and unit, and makes of them a condition on a given column."""

from dataclasses import dataclass, replace
from datetime import date

from rag.routes.lookup.rules.literals import Literal
from rag.routes.lookup.rules.sentence import DEGREES, Measure, Sentence
from rag.routes.lookup.typed import Condition, Field, Operator
from rag.tables.schema import Column
from rag.tables.units import converted, is_measure, is_money

OPERATORS: dict[str, Operator] = {"<": "<", "<=": "<=", ">": ">", ">=": ">="}
SUFFIXES: dict[str, Operator] = {"or >=": ">=", "or <=": "<="}
LITERALS = ("number", "date", "time")


@dataclass
class Comparison:
    operator: Operator
    first: int  # marks
    last: int
    literals: list[Literal]
    unit: str = ""
    unit_at: int | None = None
    measure: Measure | None = None  # from the words that compare, as in "heavier than"


def operator_at(s: Sentence, at: int) -> tuple[Operator | None, Measure | None]:
    if s.kind(at) != "than":
        return OPERATORS.get(s.kind(at)), None
    degree = next((each for each in reversed(s.find(*DEGREES)) if each < at), None)
    if degree is None:
        return None, None
    measure = s.measure(degree) or Measure([], [degree], -1 if s.was(degree) == "least" else 1)
    is_understood = measure.fields or not s.marks[degree].scales
    return (">" if measure.sign > 0 else "<") if is_understood else None, measure


def around(s: Sentence, at: int) -> Comparison:
    """The words that belong to a number: "over 5", "5 kg or more", "between 5 and 9"."""

    def with_unit(found: Comparison) -> Comparison:
        found.unit = found.literals[-1].unit or found.unit
        if s.kind(found.last + 1) == "unit" and s.gap(found.last, found.last + 1) != "/":
            found.last = found.unit_at = found.last + 1
            found.unit = s.grammar.units.get(s.word(found.last), s.word(found.last))
            if found.unit == "m" and not with_like_unit(s, "m"):  # minutes or millions
                found.unit, found.unit_at = ("min", found.last) if with_like_unit(s, "min") else ("", None)
                factor = 1 if found.unit else 1e6
                found.literals = [replace(each, value=float(each.value) * factor) for each in found.literals]
        return found

    literal, before = s.marks[at].literal, s.beside(at, -1, "year", "month")
    assert literal is not None
    found = with_unit(Comparison("=", at, at, [literal]))
    other = next((each for each in (found.last + 1, found.last + 2) if s.kind(each) in LITERALS), None)
    if other and (second := s.marks[other].literal):
        opens, link = s.kind(before) == "between", s.gap(found.last, other).strip("$€£%").strip()
        is_to = link in ("-", "–") or (other > found.last + 1 and s.says("table_to", other - 1))
        if is_to or (opens and s.kind(other - 1) == "and"):
            first = before if opens else at
            if second.kind == "time" and isinstance(hour := literal.value, float):  # "between 8 and 10am"
                hours = [f"{each:02.0f}:00" for each in (hour + 12, hour)]
                literal = Literal("time", 1, next((each for each in hours if each < str(second.value)), hours[1]))
            return with_unit(replace(found, operator="between", first=first, last=other, literals=[literal, second]))
        is_bare = (
            not operator_at(s, before)[0] and s.kind(other + 1) not in SUFFIXES and not (literal.until or second.until)
        )
        is_choice = s.kind(other - 1) in ("or", "versus") or (
            s.kind(other - 1) == "and" and (second.is_year or second.kind == "date")
        )
        if is_bare and is_choice and second.kind == literal.kind:  # "7 or 8 gears"
            return with_unit(replace(found, last=other, literals=[literal, second]))
    operator, measure = operator_at(s, before)
    if operator:
        return replace(found, operator=operator, first=before, measure=measure)
    # "Above level 55"
    if s.kind(before) == "column" and before == at - 1 and (fields := s.fields(before, literal.kind)):
        operator, measure = operator_at(s, start := s.beside(before, -1))
        if operator:
            own = Measure(fields, [before, *(measure.marks if measure else ())], is_guess=s.marks[before].is_guess)
            return replace(found, operator=operator, first=start, measure=own)
    if operator := SUFFIXES.get(s.kind(found.last + 1)):
        return with_unit(replace(found, operator=operator, last=found.last + 1))
    return found


def with_like_unit(s: Sentence, unit: str) -> list[Field]:
    columns = s.vocabulary.table.columns
    found = [
        each for each in columns if unit and each.unit and converted(1, unit, each.unit.partition("/")[0]) is not None
    ]
    if is_money(unit.upper()):
        found = found or [field[0] for field in s.vocabulary.money]
    return [(each,) for each in found]


def limit_of(s: Sentence, column: Column) -> Operator | None:
    """How a column that holds a least or a most, such as "Level required" or "Capacity", is met."""
    limits: dict[str, Operator] = {"table_least_needed": "<=", "table_most_held": ">="}
    name = s.vocabulary.words.get(column, [])
    found = (limits[each] for word in name for each in limits if s.grammar.has(each, word))
    return None if is_measure(column.unit) and "min" in name[1:] else next(found, None)


def condition_on(s: Sentence, comparison: Comparison, field: Field) -> Condition | None:
    """None if the column cannot hold such a value."""
    literals, operator = comparison.literals, comparison.operator
    values = [
        literals[0].value,
        *([literals[-1].until or literals[-1].value] if literals[1:] or literals[0].until else []),
    ]
    if literals[0].until and operator != "between":  # a decade or a week
        values, operator = (values, "between") if operator == "=" else ([values[operator in (">", "<=")]], operator)
    column = field[0] if field else Column("", "number", "")
    if column.kind == "date":
        if not all(each.kind == "date" or each.is_year for each in literals):
            return None
        dates = [each if isinstance(each, str) else f"{each:.0f}" for each in values]
        year = dates[-1][:4] if dates[-1][0] != "-" else "-"
        if year == "-" and operator in OPERATORS and column in s.vocabulary.contents.spans:
            year = _year_of(s, comparison.last, dates[0][1:], *s.vocabulary.contents.spans[column])
        return Condition(field, operator, tuple(year + each[1:] if each[0] == "-" else each for each in dates))
    if any(each.kind != column.kind for each in literals):
        return None
    if column.kind == "time":
        return Condition(field, operator, tuple(values))
    amounts = sorted(converted(float(each), comparison.unit, column.unit) or float(each) for each in values)
    low, high = s.vocabulary.contents.ranges.get(column, (0, 0))
    if comparison.unit == "%" and not column.unit and -1 <= low <= high <= 1:
        amounts = [each / 100 for each in amounts]  # It holds fractions.
    # In a column that never says 0, an empty cell does.
    contents = s.vocabulary.contents
    or_empty = (operator, amounts) == ("=", [0]) and column in contents.blank and column not in contents.zero
    return Condition(field, operator, tuple(amounts), or_empty=or_empty)


def _year_of(s: Sentence, at: int, day: str, first: str, last: str) -> str:
    """Which March "before March" means: the one that a column's dates run through, or else the nearest."""
    years, today = range(int(first[:4]), int(last[:4]) + 1), date.today()
    inside = [each for each in years if first[: 4 + len(day)] <= f"{each}{day}" <= last] or years
    year = min(inside, key=lambda each: abs((each - today.year) * 12 + int(day[1:3]) - today.month))
    if len(inside) > 1:
        s.assumed[at] = f"{year}{day}"
    return str(year)
