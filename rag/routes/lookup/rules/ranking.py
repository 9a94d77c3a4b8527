"""Reads the order that is asked for: "cheapest", "top 3 by price", "the second most", "sorted by name"."""

from dataclasses import replace

from rag.routes.lookup.grammar import Scale
from rag.routes.lookup.rules.draft import COUNT, RANKING, Draft
from rag.routes.lookup.rules.figures import FUNCTIONS
from rag.routes.lookup.rules.sentence import DEGREES, Measure, Sentence
from rag.routes.lookup.typed import Aggregate, Function, Group, Order
from rag.tables.schema import Column

_LONGEST_TOP = 1000
_BEFORE_KEY = ("sum", "average", "count", "by", *DEGREES)  # between "by" and what is sorted by


def take_limit(s: Sentence) -> int | None:
    """The 3 in "top 3", "3 cheapest" and "cheapest 3". It is read first, or it would be a condition."""
    for at in s.find("number") if s.has(*RANKING, "sort") else ():
        literal, before, after = s.marks[at].literal, s.was(at - 1), s.was(at + 1)
        if not literal or literal.unit or literal.until or not isinstance(literal.value, float) or literal.value % 1:
            continue
        measures = after == "unit" or (after == "column" and bool(s.fields(at + 1, "number")))
        opens = s.was(s.beside(at, -1)) in ("", "list", "sum", "average") or (after in RANKING and before != "column")
        follows = before in ("top", "bottom") or (before in (*DEGREES, "adjective") and not measures)
        is_compared = s.was(s.beside(at, -1)) in ("than", "<", ">", "<=", ">=", "between")
        if 0 < literal.value < _LONGEST_TOP and not is_compared and (follows or (opens and not measures)):
            s.take([at])
            return int(literal.value)
    return None


def read_order(draft: Draft) -> None:
    s = draft.s
    for at in s.find("ordinal") if not s.has(*RANKING) else ():
        if s.says("table_places", at + 1) and s.kind(at + 1):  # "3rd place", where no column holds the places
            s.marks[at + 1] = replace(s.marks[at + 1], kind="top", meanings=())
    by = [at for at in s.find("by") if s.kind(s.beside(at, 1, *_BEFORE_KEY)) in ("column", "subject")]
    if not (words := s.find(*DEGREES) + s.find("top", "bottom") + s.find("sort") + by):
        return
    at = words[0]
    measure = _sorted_by(s, at, (by + s.find("sort"))[:1]) or (s.measure(at) if s.was(at) in RANKING else None)
    if not measure and _is_plain(s, at) and not s.has("subject") and not s.was(s.beside(at, 1)):
        measure = draft.earlier_measure(at, _sign(s, at))
    column: Column | None = None
    if _counts_rows(draft, at, measure) and draft.group_by_head():
        sign = _sign(s, at)
        draft.aggregates.append(COUNT)
        s.take(s.find("common", "count"))
    elif measure := measure or _further_off(draft, at):
        column, sign = draft.chosen(measure), measure.sign
    else:
        return
    draft.order = _order(draft, at, column, sign)
    if column:
        _group_twins(draft, at)
    s.take([at, *s.find("top", "bottom", "sort", "by"), *(each - 1 for each in by if s.says("table_order", each - 1))])
    if column and column.kind == "number" and not draft.group:
        _rank_groups(draft, draft.order, at, column)


def _sign(s: Sentence, at: int) -> int:
    """Sorting starts with the lowest, and ranking with the highest."""
    sign = 1 if s.was(at) in ("most", "top") or s.says("table_rank", at) else -1
    return sign * (s.marks[at].scales[0].sign if s.marks[at].scales else 1)


def _is_plain(s: Sentence, at: int) -> bool:
    """Whether it fits any column, as "highest" does and "heaviest" does not."""
    return not s.marks[at].scales or s.says("table_plain", at)


def _sorted_by(s: Sentence, at: int, anchors: list[int]) -> Measure | None:
    for anchor in anchors:
        if s.kind(target := s.beside(anchor, 1, "subject", *_BEFORE_KEY)) == "column":
            key, own = s.marks[target], s.measure(at) if s.marks[at].scales else None
            is_place = key.fields[0][0] == s.vocabulary.place and s.was(at) in RANKING
            sign = own.sign if own else _sign(s, at)
            return Measure(key.fields, [at, target], -sign if is_place else sign, key.is_guess or is_place)
    return None


def _counts_rows(draft: Draft, at: int, measure: Measure | None) -> bool:
    """As in "the most products" and "the most common"."""
    s = draft.s
    counted = s.beside(at, 1, "count", "by", "column" if s.was(at) in ("top", "bottom") else "count")
    if s.was(at) not in RANKING or not _is_plain(s, at) or (measure and not measure.is_guess):
        return False
    if (s.marks[at].scales and not s.has("count")) or (not s.was(counted) and draft.totals):
        return False  # "the largest order", "sold the most"
    if measure:
        return s.kind(counted) == "subject"
    return s.was(counted) in ("subject", "common", "") or counted in {each.first for each in draft.clauses}


def _further_off(draft: Draft, at: int) -> Measure | None:
    """A column that is not beside the word, or not named at all: "which city sold the most?", "our best customer"."""
    s, sign = draft.s, _sign(draft.s, at)
    if s.was(at + 1) == "column" and at + 1 != draft.head and s.fields(at + 1, "text"):
        return None  # "the highest priority"
    if not _is_plain(s, at) and "rating" not in s.marks[at].scales[0].names:
        return _standing(s, at)
    if named := s.find_columns("number"):
        return Measure(s.fields(named[0], "number"), [at, named[0]], sign, s.marks[named[0]].is_guess or len(named) > 1)
    for other in s.find("unknown"):
        if field := s.likest(other, s.vocabulary.numbers):
            return Measure([field], [at, other], sign, True)
    fields = draft.totals or s.vocabulary.numbers
    standing = _standing(s, at)
    return standing if len(fields) != 1 or (standing and s.vocabulary.place) else Measure(fields, [at], sign, True)


def _standing(s: Sentence, at: int) -> Measure | None:
    """What "top", "first" and "last" mean in a league: the place, or else the points."""
    if s.was(at) not in ("top", "bottom") and not s.says("table_ends", at):
        return None
    sign = -1 if s.was(at) == "bottom" or (s.marks[at].scales and s.marks[at].scales[0].sign > 0) else 1
    marks = [at, *(each for each in s.find("unknown", "column") if s.says("table_places", each))]
    if s.vocabulary.place:
        return Measure([(s.vocabulary.place,)], marks, -sign)
    scores = s.vocabulary.named(Scale(tuple(s.grammar.language.entries("table_scores"))))
    return Measure([(scores[0],)], marks, sign, True) if scores and scores[0].kind == "number" else None


def _order(draft: Draft, at: int, column: Column | None, sign: int) -> Order:
    s = draft.s
    directions = s.find("ascending", "descending")
    descending = s.was(directions[0]) == "descending" if directions else sign > 0
    s.take(directions)
    for each in s.find("ordinal"):
        if s.was(each + 1) in RANKING and (literal := s.marks[each].literal):
            s.take([each])
            return Order(column, descending, place=int(literal.value))
    is_plural_top = s.was(at) in ("top", "bottom") and s.word(s.beside(at, 1)).endswith("s")
    # "From cheapest to most expensive"
    ends = [each for each in s.find(*DEGREES) if each > at and s.says("table_to", each - 1)]
    s.take([*ends, *(each + 1 for each in ends if s.kind(each + 1) == "adjective")])
    is_list = s.has("sort") or directions or ends or s.was(at) == "by" or is_plural_top or draft.rivals
    return Order(column, descending, draft.limit or (None if is_list else 1))


def _group_twins(draft: Draft, at: int) -> None:
    """Reads "the cheapest starter and the cheapest main"."""
    s = draft.s
    twins = [each for each in s.find(*DEGREES) if each != at and s.word(each) == s.word(at)]
    for clause in draft.clauses:
        if twins and clause.first < twins[0] < clause.last:
            draft.group = Group(clause.readings[0].columns)
            s.take(twins + [each + 1 for each in twins if s.word(each + 1) == s.word(at + 1)])


def _rank_groups(draft: Draft, order: Order, at: int, column: Column) -> None:
    """Adds up for "which team has the most goals?", but not for "which team has the tallest player?"."""
    s, head = draft.s, draft.head
    stated = [each for each in s.find("sum", "average", "median") if each > at or s.says("table_comparative", at)]
    is_amount = s.says("table_amount", at) and s.was(at + 1) == "column" and not draft.is_rate(column)
    is_total = is_amount or draft.adds_up(column)
    is_of_row = s.was(s.beside(at, 1, "adjective")) == "subject" or any(s.kind(at + n) == "subject" for n in (1, 2))
    if is_total and head is None and draft.group_by_person():
        is_of_row = False
    if is_of_row and not stated:
        return
    if not stated and not is_total:
        is_of_groups = head is not None and s.was(head) == "column" and draft.repeats(s.marks[head].fields[0][0])
        is_of_rivals = draft.rivals is not None and not draft.names_rows
        if is_of_groups or is_of_rivals:
            s.assumed.setdefault(at, column.name)  # The highest cell, the total or the average may be meant.
        if not is_of_rivals and (not is_of_groups or order.limit == 1):
            return
    if draft.group_by_head():
        function: Function = "sum" if is_total or not (draft.is_rate(column) or s.marks[at].scales) else "average"
        draft.aggregates.append(Aggregate(FUNCTIONS[s.was(stated[0])][0] if stated else function, column))
        draft.order = replace(order, column=None)
        s.take([*stated[:1], *s.find("count")])
