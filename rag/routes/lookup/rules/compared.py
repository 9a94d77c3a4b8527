"""Finds the column that a number or date is compared with."""

from rag.routes.lookup.rules.bounds import (
    LITERALS,
    OPERATORS,
    SUFFIXES,
    Comparison,
    condition_on,
    limit_of,
    with_like_unit,
)
from rag.routes.lookup.rules.sentence import Clause, Measure, Sentence
from rag.routes.lookup.typed import Field
from rag.tables.units import is_money


def compared_with(s: Sentence, comparison: Comparison, previous: Clause | None) -> Measure | None:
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

    def named_at(at: int) -> Measure | None:
        if s.was(at) == "adjective" and (scaled := s.scaled(at)):
            return scaled
        fields = s.fields(at, *kinds) if s.kind(at) else []
        if (
            s.kind(at) == "subject"
            and vocabulary.code
            and vocabulary.code.kind == "number"
            and at == comparison.first - 1
        ):
            is_code = comparison.operator == "=" and not comparison.unit
            return Measure([(vocabulary.code,)], own) if is_code and literal.kind == "number" else None
        fields = [field for field in fields if condition_on(s, comparison, field)]
        return Measure(fields, [at, *own], is_guess=s.marks[at].is_guess) if fields and s.was(at) == "column" else None

    if literal.kind != "number" or _is_dated(s, comparison, named_at(left), between, named_at(right)):
        fields: list[Field] = [(each,) for each in (vocabulary.clocks if literal.kind == "time" else vocabulary.dates)]
        fields = [each for each in fields if condition_on(s, comparison, each)]
        if (found := named_at(left)) and set(found.fields) & set(fields):
            return found
        return s.preferred(fields) if fields else None
    by_unit = with_like_unit(s, comparison.unit)
    on_left = named_at(left) if comparison.operator != "=" or not s.says("preposition", *between) else None
    on_right = named_at(right)
    if on_left and on_right and set(on_left.fields) & set(on_right.fields):
        return on_left._replace(
            marks=on_left.marks + on_right.marks, is_guess=on_left.is_guess and on_right.is_guess
        )  # "storage over 10 GB"
    starts_own = s.kind(s.beside(right, 1)) in (*LITERALS, *OPERATORS, "between") and not s.says(
        "preposition", right + 1
    )
    sides = [on_left, on_right] if starts_own or (not between and comparison.operator == "=") else [on_right, on_left]
    if on_left and s.kind(s.beside(left, -1)) in ("sum", "average") and any(at < left for at in s.find_columns("text")):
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
    heads = [at for at in s.find_columns("text") if at < comparison.first]
    if heads and (times or s.kind(right) in ("subject", "value") or s.says("table_people", right)):
        return Measure([()], own + times + [right] * s.says("table_people", right))  # "teams with more than 5 players"
    held = [each for each in vocabulary.numbers if limit_of(s, each[0]) == ">="]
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
    return Measure(fields, own) if fields else None


def _is_dated(s: Sentence, comparison: Comparison, left: Measure | None, between: range, right: Measure | None) -> bool:
    """Whether a number is a year: "in 2024" and "before 2024", but not "costs under 2024"."""
    if not s.vocabulary.dates or comparison.unit or not all(each.is_year for each in comparison.literals):
        return False
    if s.marks[comparison.first].scales and comparison.operator != "=":
        return True
    if right and s.kind(comparison.last + 1) == "column" and not s.says("preposition", comparison.first - 1):
        return right.fields[0][0] in s.vocabulary.dates
    if left and not s.says("preposition", *between):
        return left.fields[0][0] in s.vocabulary.dates
    return comparison.operator in ("=", "between") or s.was(comparison.last) in SUFFIXES
