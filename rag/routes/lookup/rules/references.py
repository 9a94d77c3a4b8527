"""Reads the conditions that compare with another row, another column or the average."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.routes.lookup.rules.bounds import LITERALS, operator_at
from rag.routes.lookup.rules.sentence import Clause, Measure, Sentence
from rag.routes.lookup.typed import Aggregate, Condition, Field, Operand, Operator, Reference

_ORDERED = ("number", "date", "time")  # kinds of column


def with_reference(s: Sentence, at: int, previous: Clause | None) -> Iterator[Clause]:
    """Such as "More than Coffee", "above average", "stock below the reorder level", "the same colour as Wren"."""
    operator, measure = ("=", None) if s.kind(at) == "same" else operator_at(s, at)
    target = s.beside(at, 1, "subject", "earlier")
    inner = [target] if s.kind(target) == "column" and s.kind(s.beside(target, 1, "subject")) == "value" else []
    target = s.beside(target, 1, "subject") if inner else target
    if s.kind(target) == "column" and s.kind(target + 1) in LITERALS:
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
