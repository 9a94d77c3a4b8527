"""Runs a lookup. Identifiers come from the schema and every value is a bound parameter."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.routes.lookup.typed import Condition, Lookup
from rag.store.snapshot import Snapshot
from rag.tables.schema import Cell


@dataclass(frozen=True)
class Result:
    lookup: Lookup
    total: int
    rows: Sequence[Sequence[Cell]]  # in the table's columns; none for a large count


async def run(lookup: Lookup, snapshot: Snapshot, shown_rows: int) -> Result:
    source, parameters = _source(lookup)
    if lookup.action == "count":
        [(total,)] = await snapshot.rows(f"SELECT count(*) FROM {source}", parameters)
        if not 0 < total <= shown_rows:
            return Result(lookup, total, ())
    columns = ", ".join(column.sql for column in lookup.table.columns)
    rows = await snapshot.rows(f"SELECT {columns} FROM {source} ORDER BY position", parameters)
    return Result(lookup, len(rows), rows)


async def finds_any(lookup: Lookup, snapshot: Snapshot) -> bool:
    source, parameters = _source(lookup)
    return bool(await snapshot.rows(f"SELECT 1 FROM {source} LIMIT 1", parameters))


def _source(lookup: Lookup) -> tuple[str, list[str | float]]:
    source = f"{lookup.table.sql} WHERE {' AND '.join(map(_test, lookup.conditions)) or 1}"
    parameters = [value for each in lookup.conditions for _ in each.columns for value in each.values]
    if lookup.by is None:
        return source, parameters
    extreme = "max" if lookup.action == "highest" else "min"
    return f"{source} AND {lookup.by.sql} = (SELECT {extreme}({lookup.by.sql}) FROM {source})", parameters * 2


def _test(condition: Condition) -> str:
    forms = {"=": f"IN ({', '.join('?' * len(condition.values))})", "between": "BETWEEN ? AND ?"}
    form = forms.get(condition.operator, f"{condition.operator} ?")
    test = " OR ".join(f"{column.sql} {form}" for column in condition.columns)
    if not condition.negated:
        return f"({test})"
    # An empty cell is "not red", but nobody knows whether it is "not over 5".
    if condition.operator == "=":
        return f"({test}) IS NOT 1"
    return f"(({test}) IS NOT 1 AND coalesce({', '.join(column.sql for column in condition.columns)}, NULL) NOTNULL)"
