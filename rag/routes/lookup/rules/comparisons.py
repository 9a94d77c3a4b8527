"""Reads the conditions that compare: with a number, a date, another row, another column or the average."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from rag.routes.lookup.rules.literals import Literal
from rag.routes.lookup.rules.sentence import DEGREES, Measure, Sentence
from rag.routes.lookup.typed import Aggregate, Condition, Field, Operand, Operator, Reference
from rag.tables.schema import Column
from rag.tables.units import converted, is_measure, is_money

_OPERATORS: dict[str, Operator] = {"<": "<", "<=": "<=", ">": ">", ">=": ">="}
_SUFFIXES: dict[str, Operator] = {"or >=": ">=", "or <=": "<="}
_LITERALS = ("number", "date", "time")
_ORDERED = ("number", "date", "time")  # kinds of column


@dataclass(frozen=True)
class Clause:
    first: int  # marks
    last: int
    readings: tuple[Condition, ...]


@dataclass
class _Comparison:
    operator: Operator
    first: int  # marks
    last: int
    literals: list[Literal]
    unit: str = ""
    unit_at: int | None = None
    measure: Measure | None = None  # from the words that compare, as in "heavier than"


def comparisons(s: Sentence) -> list[Clause]:
    found: list[Clause] = []
    for at in range(len(s.marks)):
        if s.kind(at) in _LITERALS:
            found += _with_literal(s, at, found[-1] if found else None)
        if place := _as_place(s, at):
            found.append(place)
        elif s.kind(at) in ("than", "same", *_OPERATORS):
            found += _with_reference(s, at, found[-1] if found else None)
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


def _operator_at(s: Sentence, at: int) -> tuple[Operator | None, Measure | None]:
    if s.kind(at) != "than":
        return _OPERATORS.get(s.kind(at)), None
    degree = next((each for each in reversed(s.find(*DEGREES)) if each < at), None)
    if degree is None:
        return None, None
    measure = s.measure(degree) or Measure([], [degree], -1 if s.was(degree) == "least" else 1)
    is_understood = measure.fields or not s.marks[degree].scales
    return (">" if measure.sign > 0 else "<") if is_understood else None, measure


def _with_literal(s: Sentence, at: int, previous: Clause | None) -> Iterator[Clause]:
    comparison = _around(s, at)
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
    measure = _compared(s, comparison, previous)
    if not measure or (is_bare and measure.is_guess and s.marks[at].values):
        return
    if _is_age(s, comparison, measure):  # "older than 5 years", where there is only a date
        comparison.literals = [
            replace(each, value=date.today().year - float(each.value)) for each in comparison.literals
        ]
        comparison.unit, comparison.unit_at = "", None
        s.assumed[at] = f"{measure.fields[0][0].name} {comparison.operator} {comparison.literals[0].value:.0f}"
    readings = [reading for field in measure.fields if (reading := _condition(s, comparison, field))]
    if not readings:
        return
    if comparison.operator == "=" and s.kind(after := max(comparison.last, *measure.marks, 0) + 1) in _SUFFIXES:
        readings = [replace(each, operator=_SUFFIXES[s.kind(after)], or_empty=False) for each in readings]
        comparison.last = after  # "5 seats or more"
    own = [*range(comparison.first, comparison.last + 1)]
    s.take(own, measure)
    column = readings[0].columns[0] if readings[0].columns else None
    if measure.is_guess and not measure.marks and column:
        s.assumed[at] = column.name
    if len(readings[0].columns) > 1 and comparison.operator == "=" and measure.marks[:1] == [comparison.last + 1]:
        s.assumed[at] = f"{s.text(measure.marks[0])} = {s.text(at)}"  # "3 slots" may count them.
    is_exact = column is not None and readings[0].operator == "=" and len(readings[0].values) == 1
    if is_exact and [_limit(s, each.columns[0]) for each in readings] == ["<=", ">="]:  # Min players and Max players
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
    if column and comparison.unit_at is not None and not _fits_unit(s, comparison, column, measure):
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
    return _limit(s, column) if is_had else None


def _limit(s: Sentence, column: Column) -> Operator | None:
    """How a column that holds a least or a most, such as "Level required" or "Capacity", is met."""
    limits: dict[str, Operator] = {"table_least_needed": "<=", "table_most_held": ">="}
    name = s.vocabulary.words.get(column, [])
    found = (limits[each] for word in name for each in limits if s.grammar.has(each, word))
    return None if is_measure(column.unit) and "min" in name[1:] else next(found, None)


def _is_age(s: Sentence, comparison: _Comparison, measure: Measure) -> bool:
    literal, is_dated = comparison.literals[0], measure.fields[0][:1] in [(each,) for each in s.vocabulary.dates]
    is_in_years = converted(1, comparison.unit or "year", "year") == 1
    return (
        is_dated and comparison.measure is not None and literal.kind == "number" and not literal.is_year and is_in_years
    )


def _around(s: Sentence, at: int) -> _Comparison:
    """The words that belong to a number: "over 5", "5 kg or more", "between 5 and 9"."""

    def with_unit(found: _Comparison) -> _Comparison:
        found.unit = found.literals[-1].unit or found.unit
        if s.kind(found.last + 1) == "unit" and s.gap(found.last, found.last + 1) != "/":
            found.last = found.unit_at = found.last + 1
            found.unit = s.grammar.units.get(s.word(found.last), s.word(found.last))
            if found.unit == "m" and not _by_unit(s, "m"):  # minutes or millions
                found.unit, found.unit_at = ("min", found.last) if _by_unit(s, "min") else ("", None)
                factor = 1 if found.unit else 1e6
                found.literals = [replace(each, value=float(each.value) * factor) for each in found.literals]
        return found

    literal, before = s.marks[at].literal, s.beside(at, -1, "year", "month")
    assert literal is not None
    found = with_unit(_Comparison("=", at, at, [literal]))
    other = next((each for each in (found.last + 1, found.last + 2) if s.kind(each) in _LITERALS), None)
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
            not _operator_at(s, before)[0]
            and s.kind(other + 1) not in _SUFFIXES
            and not (literal.until or second.until)
        )
        is_choice = s.kind(other - 1) in ("or", "versus") or (
            s.kind(other - 1) == "and" and (second.is_year or second.kind == "date")
        )
        if is_bare and is_choice and second.kind == literal.kind:  # "7 or 8 gears"
            return with_unit(replace(found, last=other, literals=[literal, second]))
    operator, measure = _operator_at(s, before)
    if operator:
        return replace(found, operator=operator, first=before, measure=measure)
    # "Above level 55"
    if s.kind(before) == "column" and before == at - 1 and (fields := s.fields(before, literal.kind)):
        operator, measure = _operator_at(s, start := s.beside(before, -1))
        if operator:
            own = Measure(fields, [before, *(measure.marks if measure else ())], is_guess=s.marks[before].is_guess)
            return replace(found, operator=operator, first=start, measure=own)
    if operator := _SUFFIXES.get(s.kind(found.last + 1)):
        return with_unit(replace(found, operator=operator, last=found.last + 1))
    return found


def _compared(s: Sentence, comparison: _Comparison, previous: Clause | None) -> Measure | None:
    """What the number is compared with, by the strongest sign that there is."""
    given, vocabulary, literal = comparison.measure, s.vocabulary, comparison.literals[-1]
    if given and given.fields:
        named = [
            at for at in [comparison.last + 1] if s.kind(at) == "column" and set(s.marks[at].fields) & set(given.fields)
        ]
        return given._replace(marks=given.marks + named)
    own = given.marks if given else []
    left, right = s.beside(min([comparison.first, *own]), -1, "not", "named", "both"), comparison.last + 1
    between = range(left + 1, comparison.first)
    kinds = (literal.kind, "number") if literal.kind == "date" else (literal.kind, *["date"] * literal.is_year)

    def named_at(at: int, *, is_free: bool = True) -> Measure | None:
        if s.was(at) == "adjective" and (scaled := s.scaled(at)):
            return scaled
        fields = s.fields(at, *kinds) if s.kind(at) or not is_free else []
        if (
            s.kind(at) == "subject"
            and vocabulary.code
            and vocabulary.code.kind == "number"
            and at == comparison.first - 1
        ):
            is_code = comparison.operator == "=" and not comparison.unit
            return Measure([(vocabulary.code,)], own) if is_code and literal.kind == "number" else None
        fields = [field for field in fields if _condition(s, comparison, field)]
        return Measure(fields, [at, *own], is_guess=s.marks[at].is_guess) if fields and s.was(at) == "column" else None

    if literal.kind != "number" or _is_dated(s, comparison, named_at(left), between, named_at(right)):
        clocks = [each for each in vocabulary.table.columns if each.kind == "time"]
        fields: list[Field] = [(each,) for each in (clocks if literal.kind == "time" else vocabulary.dates)]
        fields = [each for each in fields if _condition(s, comparison, each)]
        if (found := named_at(left)) and set(found.fields) & set(fields):
            return found
        return s.preferred(fields) if fields else None
    by_unit = _by_unit(s, comparison.unit)
    on_left = named_at(left) if comparison.operator != "=" or not s.says("preposition", *between) else None
    on_right = named_at(right)
    if on_left and on_right and set(on_left.fields) & set(on_right.fields):
        return on_left._replace(
            marks=on_left.marks + on_right.marks, is_guess=on_left.is_guess and on_right.is_guess
        )  # "storage over 10 GB"
    starts_own = s.kind(s.beside(right, 1)) in (*_LITERALS, *_OPERATORS, "between") and not s.says(
        "preposition", right + 1
    )
    sides = [on_left, on_right] if starts_own or (not between and comparison.operator == "=") else [on_right, on_left]
    if (
        on_left
        and s.kind(s.beside(left, -1)) in ("sum", "average")
        and any(s.fields(at, "text") for at in s.find("column") if at < left)
    ):
        return Measure([()], own)  # "teams with an average age over 25"
    for side in filter(None, [*sides, named_at(s.beside(comparison.last, 1))]):
        # "Weight under $5" is about a price.
        if (
            not by_unit
            or set(side.fields) & set(by_unit)
            or (not side.fields[0][0].unit and not is_money(comparison.unit) and comparison.unit != "%")
        ):
            return side
    if by_unit:
        chosen = s.preferred(by_unit)
        return chosen._replace(marks=chosen.marks + own)
    # Only where the number is in scale with a column can signs as weak as those that are left be trusted.
    ranges, amount = vocabulary.contents.ranges, float(literal.value)
    fitting = [
        each
        for each in vocabulary.numbers
        if each[0] in ranges and ranges[each[0]][0] / 2 <= amount <= ranges[each[0]][1] * 2
    ]
    is_open = (
        previous
        and previous.readings[0].operator != "="
        and previous.readings[0].columns in (fitting or vocabulary.numbers)
    )
    if previous and is_open and s.beside(comparison.first, -1, "and", "or", "not") == previous.last:
        return Measure([each.columns for each in previous.readings], own)  # "over 5 and under 9"
    times = [at for at in (right - 1, right) if s.says("table_times", at)]
    heads = [at for at in s.find("column") if at < comparison.first and s.fields(at, "text")]
    if heads and (times or s.kind(right) in ("subject", "value") or s.says("table_people", right)):
        return Measure([()], own + times + [right] * s.says("table_people", right))  # "teams with more than 5 players"
    held = [each for each in vocabulary.numbers if _limit(s, each[0]) == ">="]
    if held and s.says("table_people", right):
        return Measure(held[:1], [*own, right])
    if s.kind(right) == "column" or times:
        return None
    numbers = fitting or vocabulary.numbers
    for at in (right, left):
        if s.kind(at) == "unknown" and (field := s.likest(at, numbers)):
            return Measure([field], [at, *own], is_guess=True)
    if comparison.operator == "=" or s.kind(right) == "unknown":
        return None
    for at in s.find("column", "adjective"):
        if found := named_at(at):
            return found._replace(is_guess=found.is_guess or len(s.find("column")) > 1)
    priced = [each for each in vocabulary.money if each in numbers and comparison.unit_at is None]
    fields = numbers if len(numbers) == 1 else priced
    return Measure(fields, own, is_guess=len(vocabulary.numbers) > 1) if fields else None


def _is_dated(
    s: Sentence, comparison: _Comparison, left: Measure | None, between: range, right: Measure | None
) -> bool:
    """Whether a number is a year: "in 2024" and "before 2024", but not "costs under 2024"."""
    if not s.vocabulary.dates or comparison.unit or not all(each.is_year for each in comparison.literals):
        return False
    if s.marks[comparison.first].scales and comparison.operator != "=":
        return True
    if right and s.kind(comparison.last + 1) == "column" and not s.says("preposition", comparison.first - 1):
        return right.fields[0][0] in s.vocabulary.dates
    if left and not s.says("preposition", *between):
        return left.fields[0][0] in s.vocabulary.dates
    return comparison.operator in ("=", "between") or s.was(comparison.last) in _SUFFIXES


def _by_unit(s: Sentence, unit: str) -> list[Field]:
    columns = s.vocabulary.table.columns
    found = [
        each for each in columns if unit and each.unit and converted(1, unit, each.unit.partition("/")[0]) is not None
    ]
    if is_money(unit.upper()):
        found = found or [field[0] for field in s.vocabulary.money]
    return [(each,) for each in found]


def _fits_unit(s: Sentence, comparison: _Comparison, column: Column, measure: Measure) -> bool:
    if column.unit:
        return converted(1, comparison.unit, column.unit.partition("/")[0]) is not None
    is_age = converted(1, comparison.unit, "year") == 1 and "age" in s.vocabulary.words[column]
    is_named = any(converted(1, comparison.unit, word) == 1 for word in s.vocabulary.words[column])
    return is_age or is_named or comparison.unit == "%" or is_money(comparison.unit.upper())


def _condition(s: Sentence, comparison: _Comparison, field: Field) -> Condition | None:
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
        if year == "-" and operator in _OPERATORS and column in s.vocabulary.contents.spans:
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


def _with_reference(s: Sentence, at: int, previous: Clause | None) -> Iterator[Clause]:
    """Such as "More than Coffee", "above average", "stock below the reorder level", "the same colour as Wren"."""
    operator, measure = ("=", None) if s.kind(at) == "same" else _operator_at(s, at)
    target = s.beside(at, 1, "subject", "earlier")
    inner = [target] if s.kind(target) == "column" and s.kind(s.beside(target, 1, "subject")) == "value" else []
    target = s.beside(target, 1, "subject") if inner else target
    if s.kind(target) == "column" and s.kind(target + 1) in _LITERALS:
        return
    if not operator or s.kind(target) not in ("value", "average", "median", "column"):
        return
    rivals = {each.columns for each in s.marks[target].values}
    if s.kind(target) == "value" and any(
        each.columns in rivals for other in s.find("value") if other < at for each in s.marks[other].values
    ):
        _set_side_by_side(s, at, operator, measure)
        return
    if s.kind(target) == "value" and s.kind(at) != "than" and not s.names_row(target) and len(s.text(at).split()) == 1:
        s.take([at] * (not s.marks[at].scales))  # "under Obama"
        return
    own = [at, *inner, target]
    if not (measure and measure.fields):
        kinds = (*_ORDERED, "text") if operator == "=" else _ORDERED
        after = [s.beside(target, 1)] * (s.kind(target) != "column")
        sides = [
            side
            for side in (*inner, s.beside(at, -1, "not"), *after)
            if s.kind(side) == "column" and s.fields(side, *kinds)
        ]
        found = Measure(s.fields(sides[0], *kinds), sides[:1]) if sides else s.scaled(at)
        if found and not sides and found.fields[1:]:
            chosen = s.preferred(found.fields)
            found = chosen._replace(marks=found.marks + chosen.marks)
        if not found and previous and previous.last == s.beside(at, -1, "and"):  # "less than A but more than B"
            found = Measure([previous.readings[0].columns], [])
        if not found:
            return
        measure = found._replace(marks=found.marks + (measure.marks if measure else []))
        if measure.fields[0][0] == s.vocabulary.place and operator in ("<", ">"):  # Who is above has a lower number.
            operator, measure = "<" if operator == ">" else ">", measure._replace(is_guess=True)
    readings = [
        Condition(field, operator, (each,))
        for field in measure.fields
        for each in _operands(s, target, field, operator)
    ]
    if readings:
        s.take(own, measure)
        yield Clause(at, target, tuple(readings))


def _operands(s: Sentence, at: int, field: Field, operator: Operator) -> Sequence[Operand]:
    column = field[0]
    if s.kind(at) == "column":
        return [each[0] for each in s.fields(at, column.kind) if each != field]
    if s.kind(at) != "value":
        return [Reference(Aggregate("average" if s.kind(at) == "average" else "median", column))] * (
            column.kind == "number"
        )
    meanings = [each for each in s.marks[at].values if each.columns[0] in s.vocabulary.naming] or s.marks[at].values
    if s.marks[at].is_guess or len(meanings[0].cells) > 1:
        s.assumed[at] = ", ".join(meanings[0].cells[:3])
    # More than several rows is more than any of them.
    aggregate = Aggregate("min" if operator in ("<", "<=") else "max", column)
    return [Reference(aggregate, (Condition(meanings[0].columns, "=", meanings[0].cells),))]


def _set_side_by_side(s: Sentence, at: int, operator: Operator, measure: Measure | None) -> None:
    """Rewrites "is Tea cheaper than Coffee?" as "which is cheapest, Tea or Coffee?"."""
    if measure or operator == "=":
        s.marks[at] = replace(s.marks[at], kind="versus")
    else:
        s.marks[at] = replace(s.marks[at], kind="most" if operator[0] == ">" else "least")
