"""Groups the marks of a question into conditions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

from rag.routes.lookup.grammar import key, split
from rag.routes.lookup.marks import Asked, Mark
from rag.routes.lookup.typed import Condition, Field, Operator
from rag.routes.lookup.vocabulary import Vocabulary

_OPERATORS: dict[str, Operator] = {"<": "<", "<=": "<=", ">": ">", ">=": ">="}
_SUFFIXES: dict[str, Operator] = {"or >=": ">=", "or <=": "<="}
_MOST_READINGS = 6


@dataclass(frozen=True)
class Clause:
    first: int  # marks
    last: int
    readings: tuple[Condition, ...]

    @property
    def fields(self) -> set[Field]:
        return {reading.columns for reading in self.readings}


class Clauses:
    """`used` is the marks that they account for."""

    def __init__(self, asked: Asked, marks: Sequence[Mark], vocabulary: Vocabulary) -> None:
        self.marks = marks
        self.found: list[Clause] = []
        self.used: set[int] = set()
        self.extremes: list[tuple[int, int]] = []  # the marks of "highest" and of its column
        self._asked = asked
        self._vocabulary = vocabulary
        for read in (self._extreme, self._comparison, self._value, self._flag):
            for at in range(len(marks)):
                if at not in self.used:
                    read(at)
        self.found.sort(key=lambda clause: clause.first)
        self.found = [self._negated(clause) for clause in self._joined()]

    @property
    def names_rows(self) -> bool:
        readings = (each for clause in self.found for each in clause.readings if not each.negated)
        return any(self._vocabulary.naming.intersection(each.columns) for each in readings)

    def kind(self, at: int) -> str:
        return self.marks[at].kind if 0 <= at < len(self.marks) and at not in self.used else ""

    def beside(self, at: int, step: int, over: Iterable[str] = ("filler",)) -> int:
        """The next mark that way, passing over the kinds in `over`."""
        at += step
        while self.kind(at) in over:
            at += step
        return at

    def between(self, left: Clause, right: Clause) -> set[str]:
        return {each.kind for each in self.marks[left.last + 1 : right.first]}

    def _fields(self, at: int, kind: str) -> list[Field]:
        return [field for field in self.marks[at].fields if field[0].kind == kind] if self.kind(at) else []

    def _add(self, positions: Sequence[int], readings: Iterable[Condition]) -> None:
        self.found.append(Clause(min(positions), max(positions), tuple(readings)))
        self.used.update(positions)

    def _extreme(self, at: int) -> None:
        if self.kind(at) in ("highest", "lowest"):
            for other in (self.beside(at, 1), self.beside(at, -1)):
                if [len(field) for field in self._fields(other, "number")] == [1]:
                    self.extremes.append((at, other))
                    self.used |= {at, other}
                    return

    def _comparison(self, at: int) -> None:
        if self.kind(at) != "number" or self._is_part_of_number(at):
            return
        operator, amounts, first, last = self._amounts(at)
        before, after = self.beside(first, -1, ("filler", "not")), last + 1
        if not self._fields(after, "number"):
            after = self.beside(last, 1)
        sides = [side for side in (before, after) if self._fields(side, "number")]
        # "2 TB" and "10k" are not 2 and 10; and "from 5" is not "5".
        is_loose = first > 0 and self.marks[first - 1].word in self._asked.grammar.language.words("table_from")
        if self.kind(last + 1) == "unknown" or (operator == "=" and is_loose):
            return
        written = self._asked.text[max(0, self.marks[at].start - 1) : self.marks[last].end + 2]
        by_unit: list[Field] = [
            (each,) for each in self._vocabulary.table.columns if each.unit and each.unit in written
        ]
        if by_unit and not any(field in by_unit for side in sides for field in self.marks[side].fields):
            fields, positions = by_unit, []
        elif sides:
            side = min(sides, key=lambda side: (max(first - side, side - last), side))
            fields, positions = self._fields(side, "number"), [side]
            if side == before and (united := [each for each in fields if each in self._fields(last + 1, "number")]):
                fields, positions = united, [side, last + 1]  # "storage over 10 GB"
        elif self.found and self.beside(first, -1, ("filler", "and", "or", "not")) == self.found[-1].last:
            fields, positions = [each.columns for each in self.found[-1].readings], []  # "over 5 and under 9"
        else:
            return
        if operator == "=" and self.kind(last + 1) == "column" and self.kind(last + 2) in _SUFFIXES:
            operator, last = _SUFFIXES[self.kind(last + 2)], last + 2  # "5 seats or more"
        self._add([*range(first, last + 1), *positions], (Condition(each, operator, amounts) for each in fields))

    def _is_part_of_number(self, at: int) -> bool:
        """ "Five hundred" is not 100, and "1 000" is not 0."""
        return any(
            left.kind == right.kind == "number" and not self._asked.text[left.end : right.start].strip()
            for left, right in pairwise(self.marks[max(0, at - 1) : at + 2])
        )

    def _amounts(self, at: int) -> tuple[Operator, tuple[float, ...], int, int]:
        """The comparison around a number, and its first and last marks."""
        here, before = self.marks[at], self.beside(at, -1)
        opens = self.kind(before) == "between"
        if other := next((each for each in (at + 1, at + 2) if self.kind(each) == "number"), None):
            link = self._asked.text[here.end : self.marks[other].start].strip(" $€£")
            is_to = link in ("-", "–") or key(split(link)) in self._asked.grammar.language.words("table_to")
            if is_to or (opens and self.kind(at + 1) == "and"):
                return "between", tuple(sorted((here.amount, self.marks[other].amount))), before if opens else at, other
        if operator := _OPERATORS.get(self.kind(before)):
            return operator, (here.amount,), before, at
        if operator := _SUFFIXES.get(self.kind(at + 1)):
            return operator, (here.amount,), at, at + 1
        return "=", (here.amount,), at, at

    def _value(self, at: int) -> None:
        here = self.marks[at]
        if not here.values or here.kind not in ("value", "number"):
            return
        meanings, positions = here.values, [at]
        for side in (self.beside(at, -1, ("filler", "not")), self.beside(at, 1)):
            named = self._fields(side, "text")
            if own := [
                replace(each, columns=field) for each in meanings for field in named if field[0] in each.columns
            ]:
                meanings, positions = own, [at, side]
                break
        # A name also appears where other rows refer to it, and in linked translations.
        meanings = [each for each in meanings if self._vocabulary.label in each.columns] or meanings
        meanings = [each for each in meanings if not each.columns[0].is_linked] or meanings
        spellings = defaultdict(list)
        for each in meanings:
            spellings[each.columns, key(split(each.value)) if here.is_guess else ""].append(each.value)
        self._add(positions, (Condition(field, "=", tuple(values)) for (field, _), values in spellings.items()))

    def _flag(self, at: int) -> None:
        flags = [field for field in self._fields(at, "text") if field[0] in self._vocabulary.yes]
        if not flags or (self.names_rows and "count" not in {each.kind for each in self.marks}):
            return  # "Does Pro include SSO?" asks for the cell.
        after, words = self.beside(at, 1), self._asked.grammar.language.words
        said = self.marks[after].word if self.kind(after) else ""
        is_no = said in words("table_no") and (self.kind(after) != "not" or after == len(self.marks) - 1)
        positions = [at, after] if is_no or said in words("table_yes") else [at]
        self._add(positions, (Condition(field, "=", self._vocabulary.yes[field[0]], is_no) for field in flags))

    def _joined(self) -> list[Clause]:
        """ "Red, green or blue" is one condition."""
        joined: list[Clause] = []
        for clause in self.found:
            if joined and (readings := self._united(joined[-1], clause)):
                self.used.update(range(joined[-1].last, clause.first))
                clause = Clause(joined.pop().first, clause.last, readings)
            joined.append(clause)
        return joined

    def _united(self, left: Clause, right: Clause) -> tuple[Condition, ...]:
        is_both = self.kind(self.beside(left.first, -1)) == "both" and len(left.readings[0].columns) > 1
        is_denied = any(self.kind(at) == "not" for at in range(right.first, right.last))
        links = self.between(left, right)
        # "Paris to Rome" is no choice between the two.
        if is_both or is_denied or links == {"filler"} or not links <= {"and", "or", "filler"}:
            return ()
        return tuple(
            replace(one, values=tuple(dict.fromkeys(one.values + other.values)))
            for one, other in product(left.readings, right.readings)
            if one.columns == other.columns and one.operator == other.operator == "="
        )[:_MOST_READINGS]

    def _negated(self, clause: Clause) -> Clause:
        span = range(self.beside(clause.first, -1), clause.last)
        denials = [at for at in span if self.kind(at) in ("not", "except")]
        if len(denials) != 1:
            return clause
        self.used.update(denials)
        readings = tuple(replace(each, negated=not each.negated) for each in clause.readings)
        return Clause(min(clause.first, *denials), clause.last, readings)
