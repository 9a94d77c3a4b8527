"""Writes a lookup's result as text and as CSV, so that no model can drop or invent a row."""

import csv
import io
import re
from collections.abc import Sequence

from rag.languages.locale import Phrases
from rag.routes.lookup.query import Result
from rag.routes.lookup.typed import Condition, Lookup
from rag.tables.schema import Cell, Column, Table
from rag.text import markdown, shorten
from rag.types import Answer, File, Outcome, Passage

_COLUMNS = 4  # in a list, unless more are asked for
_SIGNS = {"<=": "≤", ">=": "≥"}
_DENIED = {"=": "≠", "<": "≥", "<=": ">", ">": "≤", ">=": "<"}

# What would be run as a formula, or lose digits as a number.
_CONVERTED = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]|0\d+$|\d{12,}$|\d+[eE]\d+$")


def describe(condition: Condition, phrases: Phrases) -> str:
    either = ", " if condition.negated else f" {phrases('table_or')} "
    columns, values = either.join(each.name for each in condition.columns), map(cell_text, condition.values)
    if condition.operator == "between":
        return f"{columns} {'≠' if condition.negated else '='} {'…'.join(values)}"
    sign = (_DENIED if condition.negated else _SIGNS).get(condition.operator, condition.operator)
    return f"{columns} {sign} {either.join(values)}"


def render(result: Result, label: Column | None, phrases: Phrases, shown_rows: int) -> Answer:
    lookup, table, rows = result.lookup, result.lookup.table, result.rows[:shown_rows]
    filters = [describe(condition, phrases) for condition in lookup.conditions]
    if lookup.by:
        filters.append(phrases(f"table_{lookup.action}", column=lookup.by.name))
    blocks = [phrases("table_total", table=_text(table.name), total=result.total) + " [1]"]
    if filters:
        blocks[0] += "\n" + phrases("table_filters", filters=_text("; ".join(filters)))
    if lookup.unapplied:
        blocks.insert(0, phrases("table_unapplied", words=_text(", ".join(f"“{each}”" for each in lookup.unapplied))))
    if rows:
        columns = _columns(lookup, label, rows)
        lines = [_line({each: row[table.columns.index(each)] for each in columns}, lookup) for row in rows]
        blocks.append("\n".join(f"- {line}" for line in (lines[0] if len(rows) == 1 else map(_joined, lines))))
    is_cut = len(result.rows) > shown_rows
    if is_cut:
        blocks.append(phrases("table_attached", shown=shown_rows, total=result.total))
    text = "\n\n".join(blocks)
    # No chunk has a negative id.
    source = Passage(-1, -1, "", table.path, table.name, table.url, text.replace(" [1]", "", 1), markdown.plain(text))
    return Answer(
        Outcome.PARTIAL if lookup.unapplied else Outcome.ANSWERED,
        text,
        retrieved=(table.path,),
        cited=(source,),
        attachments=(as_csv(table, result.rows),) if is_cut else (),
    )


def _columns(lookup: Lookup, label: Column | None, rows: Sequence[Sequence[Cell]]) -> list[Column]:
    every = lookup.table.columns
    wanted = [label or every[0], *lookup.shown, *filter(None, [lookup.by])]
    if lookup.shown:
        return list(dict.fromkeys(wanted))
    if len(rows) == 1:
        return list(dict.fromkeys([*wanted, *(each for each in every if not each.is_linked)]))
    # What differs between the rows says most, and then what is filled in for all of them.
    cells = {each: {row[at] for row in rows} for at, each in enumerate(every)}
    filtered = [column for each in lookup.conditions for column in each.columns]
    others = [each for each in every[every.index(wanted[0]) :] if None not in cells[each] and not each.is_linked]
    telling = [each for each in [*filtered, *(each for each in every if each.is_tag), *others] if len(cells[each]) > 1]
    return list(dict.fromkeys(wanted + telling))[:_COLUMNS]


def _line(cells: dict[Column, Cell], lookup: Lookup) -> list[str]:
    (_, name), *rest = cells.items()
    filled = [(column, cell) for column, cell in rest if cell is not None or column in lookup.shown]
    return [f"**{_text(name)}**", *(f"{_text(column.name)}: {_with_unit(cell, column)}" for column, cell in filled)]


def _with_unit(cell: Cell, column: Column) -> str:
    return f"{_text(cell)} {column.unit}" if column.unit and cell is not None else _text(cell)


def _joined(parts: Sequence[str]) -> str:
    return " · ".join(parts)


def _text(cell: Cell) -> str:
    return markdown.literal(shorten(cell_text(cell), 1000)).replace("&", "\\&") or "—"


def cell_text(cell: Cell) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def as_csv(table: Table, rows: Sequence[Sequence[Cell]]) -> File:
    text = io.StringIO()
    text.write("\ufeff")  # Without it Excel does not read UTF-8.
    csv.writer(text).writerows(map(_inert, row) for row in ([column.name for column in table.columns], *rows))
    name = re.sub(r"\W+", "-", table.name).strip("-")[:60] or "rows"
    return File(f"{name}.csv", text.getvalue())


def _inert(cell: Cell) -> str:
    return f"'{cell}" if isinstance(cell, str) and _CONVERTED.match(cell) else cell_text(cell)
