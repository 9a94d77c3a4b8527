"""Reads the figures that are asked for: counts, sums, averages, ranges and shares."""

from dataclasses import replace

from rag.routes.lookup.rules.draft import COUNT, Draft
from rag.routes.lookup.rules.sentence import DEGREES, Measure
from rag.routes.lookup.typed import Aggregate, Function

FUNCTIONS: dict[str, tuple[Function, ...]] = {
    "sum": ("sum",),
    "average": ("average",),
    "median": ("median",),
    "range": ("min", "max"),
}


def read_extremes(draft: Draft) -> None:
    """Reads "the lowest and highest price"."""
    s = draft.s
    for at in s.find(*DEGREES):
        other = s.beside(at, 1, "and")
        is_pair = other > at + 1 and {s.kind(at), s.kind(other)} == {*DEGREES} and not s.marks[at].scales
        if is_pair and (measure := s.measure(other)):
            column = draft.chosen(measure)
            draft.aggregates += [Aggregate("min", column), Aggregate("max", column)]
            s.take([at])


def read_aggregates(draft: Draft) -> None:
    s = draft.s
    for at in s.find(*FUNCTIONS):
        if (order := draft.order) and order.column and order.limit == 1 and not draft.group:
            # One row has no sum, unless of several columns: "the most goals and assists combined".
            s.take([at] * ((order.column,) in s.fields(s.beside(at, 1, "count"), "number")))
        elif measure := _figure_of(draft, at):
            columns, last = [draft.chosen(measure)], measure.marks[0]
            while s.kind(last + 1) == "and" and s.kind(last := s.beside(last + 1, 1)) and s.fields(last, "number"):
                columns.append(draft.chosen(Measure(s.fields(last, "number"), [last])))
            draft.aggregates += [Aggregate(each, column) for column in columns for each in FUNCTIONS[s.was(at)]]
            s.take([at] if s.has("and") else [at, *s.find("count")[:1]])  # "the total number of goals"
        elif s.was(at) == "sum" and (s.has("count") or s.was(at + 1) in ("subject", "value")):
            s.marks[at] = replace(s.marks[at], kind="count")  # "the total number of bikes"
    if draft.aggregates and (draft.having or draft.rivals or (draft.head is not None and not s.has("count"))):
        draft.group_by_head()
    if (shares := s.find("share")) and draft.clauses and not (draft.aggregates or draft.group or s.has("count")):
        draft.aggregates.append(Aggregate("share"))
        s.take(shares)


def read_count(draft: Draft) -> None:
    """Reads "how many", which may ask for a cell, a sum, the different values of a column, or the rows."""
    s, quantity = draft.s, draft.s.vocabulary.quantity
    # "How much stock" is no question about a price.
    counts = [at for at in s.find("asks") if "price" in s.marks[at].scales[0].names and s.kind(at + 1) == "column"]
    if not (counts := s.find("count") + counts):
        return
    s.take(counts)
    target = s.beside(counts[-1], 1, "list")
    amounts = s.find_columns("number")
    is_of_row = (draft.names_rows or draft.follows_row) and not draft.group
    if (draft.order and draft.order.column) or (is_of_row and amounts):
        return  # "How many gears does the cheapest have?"
    if draft.names_rows and is_of_row and quantity:
        draft.aggregates.append(Aggregate("sum", quantity))
    elif amounts and (amounts[0] == target or draft.adds_up(s.fields(amounts[0], "number")[0][0])):
        measure = Measure(s.fields(amounts[0], "number"), amounts[:1], is_guess=s.marks[amounts[0]].is_guess)
        draft.aggregates += [COUNT] * (amounts[0] != target) + [Aggregate("sum", draft.chosen(measure))]
    elif (
        (draft.rivals or (target == draft.head and not draft.group)) and not draft.names_rows and draft.group_by_head()
    ) or (s.says("table_people", counts[-1] + 1) and not draft.group and draft.group_by_person()):
        draft.aggregates.append(COUNT)
    elif not (draft.names_rows and (s.find("column") or _names_one_row(draft))):
        _count_rows(draft, target)


def _count_rows(draft: Draft, target: int) -> None:
    """Whether rows or pieces are meant, the reply has it. Rows with no name of their own are only lots."""
    s, quantity = draft.s, draft.s.vocabulary.quantity
    is_in_lots = not s.vocabulary.label or s.says("table_quantity", target)
    if quantity and is_in_lots:
        draft.aggregates += [Aggregate("sum", quantity), COUNT]
    elif quantity and (
        not s.has("subject") or s.has("personal") or any((quantity,) in each.fields for each in s.marks)
    ):
        draft.aggregates += [COUNT, Aggregate("sum", quantity)]
    else:
        draft.aggregates.append(COUNT)


def _names_one_row(draft: Draft) -> bool:
    is_one = [len(each.readings[0].values) for each in draft.clauses] == [1]
    return is_one and not draft.repeats(draft.s.vocabulary.label) and not draft.s.has("subject")


def _figure_of(draft: Draft, at: int) -> Measure | None:
    """What "total" or "average" is of, by the strongest sign that there is."""
    s = draft.s
    after, before = s.beside(at, 1, "count", "and", *FUNCTIONS), s.beside(at, -1, "and", *FUNCTIONS)
    free = s.find_columns("number")
    for side in [after] * (s.was(after) == "column") + [before] * (before in free) + free:
        if fields := s.fields(side, "number"):
            return Measure(fields, [side], is_guess=s.marks[side].is_guess)
    for side in s.find("adjective", "asks"):
        if (scaled := s.scaled(side)) and scaled.fields[0][0].kind == "number":
            return scaled
    if s.has("count") and s.was(at) == "sum":
        return None
    for side in s.find("unknown"):
        if field := s.likest(side, s.vocabulary.numbers):
            return Measure([field], [side], is_guess=True)
    if not s.has("count", "subject") and (earlier := draft.earlier_measure(at, 1)):
        return earlier
    return (
        Measure(draft.totals, [at], is_guess=s.was(at + 1) == "subject")
        if draft.totals and not s.has("count")
        else None
    )
