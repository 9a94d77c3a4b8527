"""Runs a lookup. Identifiers come from the schema and every value is a bound parameter."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rag.routes.lookup.typed import TESTS, WEEKDAYS, Aggregate, Condition, Group, Lookup, Operand, Order, Reference
from rag.routes.lookup.vocabulary import items
from rag.store.snapshot import Snapshot
from rag.tables.numerals import tidy
from rag.tables.schema import Cell, Column, Value, Written

_FUNCTIONS = {"sum": "sum", "average": "avg", "min": "min", "max": "max", "median": "json_group_array"}
MOST_ROWS = 50_000  # that are fetched for the attachment


@dataclass(frozen=True)
class Result:
    lookup: Lookup
    total: int  # rows
    rows: Sequence[Sequence[Cell]] = ()  # in the table's columns; beside a figure, only if they are few
    figures: Sequence[Sequence[Value]] = ()  # for each group, its name and then its aggregates
    references: dict[Reference, Value] = field(default_factory=dict)
    unread: dict[Column, str] = field(default_factory=dict)  # a cell that could not be compared or added up
    contradicted: Column | None = None  # by its own conditions


async def run(lookup: Lookup, snapshot: Snapshot, shown_rows: int) -> Result:
    return await _Query(lookup, snapshot).result(shown_rows)


async def finds_any(lookup: Lookup, snapshot: Snapshot) -> bool:
    return await _Query(lookup, snapshot).finds(lookup)


async def give_same_rows(lookups: Sequence[Lookup], snapshot: Snapshot) -> bool:
    """Whether they only rank by different columns, and that makes no difference."""
    if len({replace(each, order=None) for each in lookups}) > 1 or lookups[0].aggregates:
        return False
    found = [(await run(each, snapshot, 0)).rows for each in lookups]
    return all(each == found[0] for each in found)


class _Query:
    def __init__(self, lookup: Lookup, snapshot: Snapshot) -> None:
        self._lookup, self._table, self._snapshot = lookup, lookup.table.sql, snapshot
        self._parameters: list[object] = []
        self._references: dict[Reference, Value] = {}

    async def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        # Parameters are numbered, so that a fragment can be used twice or not at all.
        every = f"WITH unused AS (SELECT {self._bind(None)}) "
        return await self._snapshot.rows(every + sql, self._parameters)

    async def result(self, shown_rows: int) -> Result:
        lookup = self._lookup
        where = await (self.where(lookup) if lookup.aggregates else self._chosen(lookup))
        rows = [] if lookup.aggregates else await self._rows(where)
        total = len(rows)
        if lookup.aggregates or total == MOST_ROWS:
            [(total,)] = await self.fetch(f"SELECT count(*) FROM {self._table} WHERE {where}")
        figures = await self._figures(where, total) if lookup.aggregates else ()
        is_of_some = lookup.conditions or lookup.within or lookup.aggregates[:1] == (Aggregate("count"),)
        if lookup.aggregates and not lookup.group and is_of_some and total <= shown_rows:
            rows = await self._rows(where)
        return Result(
            lookup,
            total,
            rows,
            figures,
            self._references,
            await self._unread(),
            None if total else await self._contradicted(),
        )

    async def finds(self, lookup: Lookup) -> bool:
        return bool(await self.fetch(f"SELECT 1 FROM {self._table} WHERE {await self.where(lookup)} LIMIT 1"))

    async def _contradicted(self) -> Column | None:
        """A column whose conditions no cell meets together. Only a list or several columns can hold two values."""
        lookup, by_field = self._lookup, defaultdict(list)
        for each in (*lookup.conditions, *(lookup.within.conditions if lookup.within else ())):
            by_field[each.columns].append(each)
        for columns, own in by_field.items():
            holds_several = columns[1:] or any(each.contains for each in own)
            is_denied = any(replace(each, negated=not each.negated) in own for each in own)
            if own[1:] and (is_denied or not (holds_several or await self.finds(Lookup(lookup.table, tuple(own))))):
                return columns[0]
        return None

    async def where(self, lookup: Lookup) -> str:
        tests = [await self._test(each) for each in lookup.conditions]
        return " AND ".join([*tests, *([await self._chosen(lookup.within)] if lookup.within else [])]) or "1"

    def _bind(self, value: object) -> str:
        self._parameters.append(value)
        return f"?{len(self._parameters)}"

    async def _test(self, condition: Condition) -> str:
        operands = [await self._resolved(each) for each in condition.values]
        test = " OR ".join(self._passes(column, condition, operands) for column in condition.columns)
        cells = f"coalesce({', '.join(column.sql for column in condition.columns)}, NULL)"
        if condition.or_empty:
            test += f" OR {cells} ISNULL"
        if condition.negated:
            # An empty cell is "not red", but nobody knows whether it is "not over 5".
            test = f"({test}) IS NOT 1" + ("" if condition.operator in ("=", "filled") else f" AND {cells} NOTNULL")
        return f"(({test}) OR {await self._test(condition.otherwise)})" if condition.otherwise else f"({test})"

    async def _resolved(self, operand: Operand) -> Value | Column:
        if not isinstance(operand, Reference):
            return operand
        if operand not in self._references:
            where = await self.where(Lookup(self._lookup.table, operand.conditions))
            [(found,)] = await self.fetch(f"SELECT {_computed(operand.aggregate)} FROM {self._table} WHERE {where}")
            self._references[operand] = _finished(operand.aggregate, found)
        return self._references[operand]

    def _passes(self, column: Column, condition: Condition, operands: Sequence[Value | Column]) -> str:
        def compared(sign: str, operand: Value | Column) -> str:
            if isinstance(operand, Column):
                return f"{column.sql} {sign} {operand.sql}"
            cell = column.sql
            if column.kind == "date" and operand in WEEKDAYS:
                cell, operand = f"(strftime('%w', {cell}) + 6) % 7", WEEKDAYS.index(operand)
            elif column.kind == "date" and isinstance(operand, str):  # as precise as the question is
                start, operand = (6, operand[2:]) if operand.startswith("--") else (1, operand)
                cell = f"substr({cell}, {start}, {len(operand)})"
            return f"{cell} {sign} {self._bind(operand)}"

        if condition.operator == "filled":
            empty = [*operands, *[0] * (column.kind == "number")]
            return " AND ".join([f"{column.sql} NOTNULL", *(compared("!=", each) for each in empty)])
        if condition.operator == "between":
            return f"{compared('>=', operands[0])} AND {compared('<=', operands[1])}"
        if column.kind == "text" and len(operands) > 50:
            return f"{column.sql} IN (SELECT value FROM json_each({self._bind(json.dumps(operands))}))"
        return " OR ".join(compared(condition.operator, each) for each in operands)

    async def _chosen(self, lookup: Lookup) -> str:
        """The test for the rows that a lookup gives, its limit included."""
        where, order = await self.where(lookup), lookup.order
        if not order or not order.column or not (order.limit or order.place):
            return where
        column, direction = order.column.sql, _direction(order)
        where = f"{where} AND {column} NOTNULL"
        if lookup.group:
            rank, test = ("dense_rank", f"= {order.place}") if order.place else ("rank", f"<= {order.limit}")
            source, key = await self._grouped(lookup.group, where)
            if order.limit == 1 and key != "name":  # several times faster than ranking every row
                name, best = f"ifnull({key}, '')", "max" if order.descending else "min"
                return f"{where} AND ({name}, +{column}) IN (SELECT {name}, {best}({column}) FROM {source} GROUP BY 1)"
            places = f"SELECT position, {rank}() OVER (PARTITION BY {key} ORDER BY {column} {direction}) AS place"
            return f"position IN (SELECT position FROM ({places} FROM {source}) WHERE place {test})"
        ranked = f"{column} FROM {self._table} WHERE {where} ORDER BY 1 {direction}"
        if order.place:
            return f"{where} AND {column} = (SELECT DISTINCT {ranked} LIMIT 1 OFFSET {order.place - 1})"
        sign, last = (">=", "min") if order.descending else ("<=", "max")
        return f"{where} AND {column} {sign} (SELECT {last}({column}) FROM (SELECT {ranked} LIMIT {order.limit}))"

    async def _grouped(self, group: Group, where: str) -> tuple[str, str]:
        """Where the rows come from, once for each group that they are in, and the name of that group."""
        table, first = self._table, group.columns[0].sql
        if group.period:
            return f"{table} WHERE {where}", f"substr({first}, 1, {4 if group.period == 'year' else 7})"
        if group.is_list:
            cells = await self._snapshot.values(self._lookup.table, group.columns[0])
            spellings: dict[str, str] = {}
            pairs = {(cell, spellings.setdefault(item.casefold(), item)) for cell in cells for item in items(cell)}
            listed = f"json_each({self._bind(json.dumps(list(pairs)))}) CROSS JOIN {table} ON {first} = value ->> 0"
            return f"(SELECT {table}.*, value ->> 1 AS name FROM {listed}) WHERE {where}", "name"
        if len(group.columns) == 1:
            return f"{table} WHERE {where}", first
        parts = [  # A row that has a value twice is in its group once.
            f"SELECT *, {each.sql} AS name FROM {table} WHERE {where} AND name NOTNULL"
            + "".join(f" AND name IS NOT {earlier.sql}" for earlier in group.columns[:at])
            for at, each in enumerate(group.columns)
        ]
        return f"({' UNION ALL '.join(parts)})", "name"

    async def _rows(self, where: str) -> list[list[Cell]]:
        lookup, columns = self._lookup, self._lookup.table.columns
        keys = [f"{each.sql} NULLS LAST" for each in (lookup.group.columns[:1] if lookup.group else ())]
        if (order := lookup.order or (lookup.within and lookup.within.order)) and order.column:
            keys.append(f"{order.column.sql} {_direction(order)} NULLS LAST")
        written = [at for at, each in enumerate(columns) if each.has_text]
        wanted = ", ".join(each.sql for each in (*columns, *(columns[at].written for at in written)))
        ordered = ", ".join([*keys, "position"])
        rows = []
        for row in await self.fetch(
            f"SELECT {wanted} FROM {self._table} WHERE {where} ORDER BY {ordered} LIMIT {MOST_ROWS}"
        ):
            rows.append(list(row[: len(columns)]))
            for at, text in zip(written, row[len(columns) :], strict=True):
                rows[-1][at] = Written(row[at], text) if text else row[at]
        return rows

    async def _figures(self, where: str, total: int) -> list[Sequence[Value]]:
        lookup, aggregates = self._lookup, self._lookup.aggregates
        if aggregates[0].function == "share":
            among = await self.where(replace(lookup, conditions=lookup.conditions[:-1]))
            [(whole,)] = await self.fetch(f"SELECT count(*) FROM {self._table} WHERE {among}")
            return [(None, tidy(100 * total / whole) if whole else None)]
        source, key = (
            await self._grouped(lookup.group, where) if lookup.group else (f"{self._table} WHERE {where}", "NULL")
        )
        # The "+" has it read the rows in order, which is faster than through the group's index.
        grouping = f"GROUP BY {'+' * any(each.column for each in aggregates)}{key}" if lookup.group else ""
        found = await self.fetch(f"SELECT {key}, {', '.join(map(_computed, aggregates))} FROM {source} {grouping}")
        groups = [(name, *map(_finished, aggregates, figures)) for name, *figures in found]
        return _ranked([each for each in groups if _has(each[1], lookup.having)], lookup.order)

    async def _unread(self) -> dict[Column, str]:
        """Such as "unlimited" in a column of numbers, in a row that the other conditions let through."""
        lookup, unread = self._lookup, {}
        for column in dict.fromkeys(each for each in _measured(lookup) if each.has_text):
            others = tuple(each for each in lookup.conditions if column not in each.columns)
            where = f"{column.sql} ISNULL AND {column.written.sql} NOTNULL AND "
            where += await self.where(replace(lookup, conditions=others))
            for (text,) in await self.fetch(f"SELECT {column.written.sql} FROM {self._table} WHERE {where} LIMIT 1"):
                unread[column] = text
        return unread


def _measured(lookup: Lookup) -> Iterator[Column]:
    """The columns whose values it compares or computes with."""
    yield from (column for each in lookup.conditions for column in each.columns)
    yield from (each.column for each in (*lookup.aggregates, lookup.order) if each and each.column)


def _direction(order: Order) -> str:
    return "DESC" if order.descending else "ASC"


def _computed(aggregate: Aggregate) -> str:
    return f"{_FUNCTIONS[aggregate.function]}({aggregate.column.sql})" if aggregate.column else "count(*)"


def _finished(aggregate: Aggregate, found: Any) -> Value:
    if aggregate.function == "median":
        numbers = [each for each in json.loads(found) if each is not None]
        found = statistics.median(numbers) if numbers else None
    return tidy(found) if isinstance(found, float) else found


def _has(figure: Any, having: Condition | None) -> bool:
    if not having or figure is None:
        return not having
    if having.operator == "between":
        return bool(having.values[0] <= figure <= having.values[1]) != having.negated
    return bool(TESTS[having.operator](figure, having.values[0])) != having.negated


def _ranked(groups: list[Any], order: Order | None) -> list[Sequence[Value]]:
    """Those without a name come last, and are never the highest."""
    if not order:
        return sorted(groups, key=lambda each: each[0] is None)
    groups = [each for each in groups if None not in each[:2]]
    groups.sort(key=lambda each: each[1], reverse=order.descending)
    figures = [each[1] for each in groups]
    kept = set(list(dict.fromkeys(figures))[order.place - 1 : order.place] if order.place else figures[: order.limit])
    return [each for each in groups if each[1] in kept]
