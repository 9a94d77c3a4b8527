"""Random tables and typed queries, against plain Python."""

import operator
import random
import statistics
from collections import defaultdict

import pytest

from rag.routes.lookup.query import run
from rag.routes.lookup.typed import Aggregate, Condition, Group, Lookup, Order, Reference
from rag.tables.schema import value_of
from tests.fakes.documents import reading
from tests.fakes.sheets import publish

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
FUNCTIONS = {"sum": sum, "average": statistics.mean, "median": statistics.median, "min": min, "max": max}
HUES = ["red", "blue", "teal", None]


def make_row(rng, number):
    return {
        "name": f"n{number}",
        "hue1": rng.choice(HUES),
        "hue2": rng.choice(HUES),
        "uses": ", ".join(rng.sample(["home", "work", "trip"], rng.randint(1, 3))),
        "mass": rng.choice([*range(-2, 9), None]),
        "cost": rng.randint(1, 40) / 4,
        "day": rng.choice([f"202{rng.randint(2, 4)}-{rng.randint(1, 4):02}-{rng.randint(10, 28)}"] * 5 + [None]),
    }


def make_condition(rng, c):
    number, sign = c[rng.choice(["mass", "cost"])], rng.choice(list(SIGNS))
    other = Reference(Aggregate("max", number), (Condition((c["name"],), "=", (f"n{rng.randrange(20)}",)),))
    columns, sign, values = rng.choice(
        [
            ((c["hue1"], c["hue2"])[: rng.randint(1, 2)], "=", rng.sample(HUES[:3], rng.randint(1, 2))),
            ((c["name"],), "=", [f"n{each}" for each in rng.sample(range(90), 60)]),
            ((number,), sign, [rng.choice([rng.randint(0, 8), other, Reference(Aggregate("median", number))])]),
            ((c["mass"],), sign, [c["cost"]]),
            ((number,), "between", sorted(rng.sample(range(9), 2))),
            ((c[rng.choice(["mass", "hue2"])],), "filled", []),
            ((c["day"],), sign, [rng.choice(["2023", "2023-02", "2023-02-15", "--03"])]),
        ]
    )
    otherwise = make_condition(rng, c) if rng.random() < 0.15 else None
    return Condition(columns, sign, tuple(values), rng.random() < 0.25, otherwise=otherwise)


def make_lookup(rng, table):
    c = {column.name: column for column in table.columns}
    number, size = c[rng.choice(["mass", "cost"])], rng.choice([{}, {"limit": 1}, {"limit": 3}, {"place": 2}])
    groups = [Group((c["hue1"],)), Group((c["hue1"], c["hue2"])), Group((c["uses"],), is_list=True)]
    group = rng.choice([*groups, Group((c["day"],), "year"), None, None, None])
    aggregate = rng.choice([Aggregate("count"), *(Aggregate(name, number) for name in FUNCTIONS), *[None] * 5])
    is_ranked = rng.random() < 0.6 and (group or not aggregate)
    return Lookup(
        table,
        tuple(make_condition(rng, c) for _ in range(rng.randint(0, 2))),
        (aggregate,) if aggregate else (),
        group,
        Condition((), ">", (3,)) if group and aggregate and rng.random() < 0.3 else None,
        Order(None if aggregate else number, rng.random() < 0.5, **size) if is_ranked else None,
        Lookup(table, order=Order(c["cost"], limit=25)) if rng.random() < 0.2 else None,
    )


def computed(aggregate, rows):
    if not aggregate.column:
        return len(rows)
    cells = [row[aggregate.column.name] for row in rows if row[aggregate.column.name] is not None]
    return round(FUNCTIONS[aggregate.function](cells), 9) if cells else None


def holds(condition, row, every):
    def resolved(value):
        if isinstance(value, Reference):
            return computed(value.aggregate, [r for r in every if all(holds(c, r, every) for c in value.conditions)])
        return row[value.name] if hasattr(value, "sql") else value

    def passes(column, cell):
        if condition.operator == "filled":
            return cell != 0
        if condition.operator == "between":
            return values[0] <= cell <= values[1]
        if column.kind == "date":
            cell = f"-{cell[4:7]}" if values[0].startswith("--") else cell[: len(values[0])]
        return any(SIGNS[condition.operator](cell, value) for value in values if value is not None)

    values = [resolved(each) for each in condition.values]
    cells = {column: row[column.name] for column in condition.columns if row[column.name] is not None}
    found = any(passes(column, cell) for column, cell in cells.items())
    if condition.negated:
        found = not found and (bool(cells) or condition.operator in ("=", "filled"))
    return found or (condition.otherwise is not None and holds(condition.otherwise, row, every))


def grouped(group, rows):
    groups = defaultdict(list) if group else {None: rows}
    for row in rows if group else ():
        names = {row[column.name] for column in group.columns}
        if group.is_list:
            names = row["uses"].split(", ")
        elif group.period:
            names = [row["day"] and row["day"][:4]]
        elif group.columns[1:]:
            names -= {None}
        for name in names:
            groups[name].append(row)
    return groups


def kept(order, things, figure):
    things = [each for each in things if figure(each) is not None]
    figures = sorted(map(figure, things), reverse=order.descending)
    wanted = list(dict.fromkeys(figures))[order.place - 1 : order.place] if order.place else figures[: order.limit]
    return [each for each in things if figure(each) in wanted]


def expected(lookup, every):
    rows, order = expected(lookup.within, every) if lookup.within else every, lookup.order
    rows = [row for row in rows if all(holds(each, row, every) for each in lookup.conditions)]
    groups = grouped(lookup.group, rows)
    if lookup.aggregates:
        figures = [(name, computed(lookup.aggregates[0], own)) for name, own in groups.items()]
        figures = [each for each in figures if not lookup.having or (each[1] or 0) > 3]
        return kept(order, [each for each in figures if each[0]], operator.itemgetter(1)) if order else figures
    if not order or not (order.limit or order.place):
        return rows
    best = [row for own in groups.values() for row in kept(order, own, operator.itemgetter(order.column.name))]
    return [row for row in rows if row in best]


@pytest.mark.parametrize("seed", range(3))
async def test_a_typed_query_gives_what_plain_python_does(tmp_path, seed):
    rng = random.Random(seed)
    rows = [make_row(rng, number) for number in range(rng.randint(40, 90))]
    lines = [rows[0], *(row.values() for row in rows)]
    text = "\n".join(";".join("" if cell is None else str(cell) for cell in line) for line in lines)
    await publish(tmp_path, {("a", "things"): text})
    async with reading(tmp_path) as snapshot:
        [table] = await snapshot.tables()
        for _ in range(300):
            lookup = make_lookup(rng, table)
            result, wanted = await run(lookup, snapshot, 25), expected(lookup, rows)
            if lookup.aggregates:
                found = {name: figure and round(figure, 9) for name, figure in result.figures}
                assert found == dict(wanted), lookup
                ranked = [figure for _, figure in result.figures]
            else:
                assert sorted(row[0] for row in result.rows) == sorted(row["name"] for row in wanted), lookup
                at = table.columns.index(lookup.order.column) if lookup.order and not lookup.group else None
                ranked = [value_of(row[at]) for row in result.rows if at and row[at] is not None]
            if lookup.order:
                assert ranked == sorted(ranked, reverse=lookup.order.descending), lookup
