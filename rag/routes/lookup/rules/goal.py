"""Reads what is wanted of the rows: their order, figures about them, and which of their columns to show."""

from dataclasses import replace

from rag.routes.lookup.rules.draft import COUNT, Draft
from rag.routes.lookup.rules.figures import read_aggregates, read_count, read_extremes
from rag.routes.lookup.rules.ranking import read_order
from rag.routes.lookup.rules.sentence import DEGREES
from rag.routes.lookup.typed import Aggregate, Lookup
from rag.tables.schema import Column

_SMALL_TABLE = 100  # rows


def goals(draft: Draft) -> list[Lookup]:
    """The ways to read it, still without conditions."""
    for read in (read_extremes, read_order, read_aggregates, read_count, _read_shown, _list_values, _fill_groups):
        read(draft)
    lookup = Lookup(draft.s.vocabulary.table, (), tuple(draft.aggregates), draft.group, draft.having, draft.order)
    lookup = replace(lookup, shown=tuple(dict.fromkeys(draft.shown)), compares=draft.rivals is not None)
    return [_swapped(lookup, draft.choices[0][0], each[0]) for each in draft.choices] or [lookup]


def _read_shown(draft: Draft) -> None:
    s = draft.s
    for at in s.find("column", "asks", "how", "year", "month"):
        columns = _named(draft, at) if s.kind(at) == "column" else _implied(draft, at)
        if columns is not None:
            draft.shown += [each for each in columns if each not in s.vocabulary.titles]
            s.take([at])
    if draft.rivals and draft.names_rows and draft.shown and not draft.order:  # "How much more is A than B?"
        s.take(at for at in s.find(*DEGREES) if not s.marks[at].scales and s.was(at - 1) == "asks")


def _named(draft: Draft, at: int) -> list[Column] | None:
    """None if the word would have been a condition, as "discount" is in "how many discount plans?"."""
    s = draft.s
    columns = [column for field in s.marks[at].fields for column in field]
    gives_one_figure = bool(draft.aggregates) and not draft.group
    if s.marks[at].is_guess:
        if gives_one_figure or not (draft.names_rows or at < 4):
            return None
        s.assumed[at] = columns[0].name
        return columns
    applied = [column for each in draft.clauses for column in each.readings[0].columns]
    is_applied = columns[0] in (*applied, *(each.column for each in draft.aggregates))
    describes = s.was(at + 1) == "subject" and at != draft.head and not draft.names_rows
    return None if (describes or gives_one_figure) and not is_applied else columns


def _implied(draft: Draft, at: int) -> list[Column] | None:
    """The columns that answer "how heavy", "when" or "which year"."""
    s, vocabulary = draft.s, draft.s.vocabulary
    if s.kind(at) == "how":
        if s.kind(at + 1) != "adjective" or not (scaled := s.scaled(at + 1)):
            return None
        s.take([at + 1])
        return [field[0] for field in scaled.fields]
    if s.kind(at) != "asks":
        return vocabulary.dates if vocabulary.dates and at == draft.head else None
    scale = s.marks[at].scales[0]
    columns = vocabulary.people(scale) if draft.names_rows and not s.has("column") else vocabulary.named(scale)
    if "price" in scale.names and not columns and s.was(at + 1) != "column":
        columns = [each[0] for each in vocabulary.money]
    if scale.kind:
        return [*columns, *vocabulary.clocks, *vocabulary.named(scale._replace(kind=""))]
    return None if not columns and "price" in scale.names and not s.has("column") else columns


def _list_values(draft: Draft) -> None:
    """Reads "which colours are there?" as groups, where the rows were not asked for or would be too many."""
    s, head = draft.s, draft.head
    if head is None or s.was(head) != "column" or draft.group or draft.order or draft.aggregates:
        return
    is_long = not draft.clauses or s.vocabulary.table.rows > _SMALL_TABLE
    is_of_rows = draft.names_rows or draft.before or s.has("subject", "earlier") or len(draft.shown) != 1
    if draft.having or (is_long and not is_of_rows and draft.repeats(s.marks[head].fields[0][0], 0.8)):
        s.used.discard(head)
        if draft.group_by_head():
            draft.shown.clear()


def _fill_groups(draft: Draft) -> None:
    """Adds the figure that goes without saying: "sales in March", "sales by region", "red versus blue"."""
    s = draft.s
    if draft.order or draft.aggregates:
        return
    numbers = [each for each in dict.fromkeys(draft.shown) if each.kind == "number"]
    are_totals = bool(numbers) and all(map(draft.adds_up, numbers))
    is_one_row = draft.names_rows and not draft.repeats(s.vocabulary.label, 0.8)
    is_of_rows = is_one_row or s.has("subject", "earlier", "list") or len(numbers) < len({*draft.shown})
    if are_totals and (draft.group or not is_of_rows):
        draft.aggregates += [Aggregate("sum", each) for each in numbers]
    elif draft.group and numbers and not is_of_rows:  # "Cost per provider" may mean either.
        draft.aggregates += [Aggregate(function, each) for each in numbers for function in ("sum", "average")]
    if draft.rivals and not draft.names_rows and (draft.aggregates or not draft.shown):
        draft.group_by_head()
    if draft.group and not numbers and (draft.having or not (s.has("list") and s.has("subject"))):
        draft.aggregates.append(COUNT)


def _swapped(lookup: Lookup, old: Column, new: Column) -> Lookup:
    """The lookup with another of the columns that its words could mean."""
    group, order = lookup.group, lookup.order
    return replace(
        lookup,
        aggregates=tuple(replace(each, column=new) if each.column == old else each for each in lookup.aggregates),
        group=replace(group, columns=(new,)) if group and group.columns[0] == old != new else group,
        order=replace(order, column=new) if order and order.column == old else order,
    )
