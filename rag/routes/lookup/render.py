"""Writes a lookup's result as text and as CSV, so that no model can drop or invent a row."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from rag.languages.locale import Phrases
from rag.routes.lookup.describe import Describer, cell_text, figure_text
from rag.routes.lookup.query import Result
from rag.routes.lookup.typed import Condition, Lookup
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.schema import Cell, Column, Table, Written, value_of
from rag.text import markdown, shorten
from rag.types import Answer, File, Outcome, Passage

_COLUMNS = 3  # in a list, unless more are asked for
_CHARACTERS = 1800
_PERCENT = Column("", "number", "", unit="%")

# What would be run as a formula, or be changed into a number or a date.
_CONVERTED = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]|0\d+$|\d{12,}$|\d+[eE]\d+$|\d+\.\d*0$|\d\d?[-/]\d\d?$")


def render(result: Result, vocabulary: Vocabulary, phrases: Phrases, shown_rows: int) -> Answer:
    """What is doubtful, the result, and then how the question was read."""
    lookup, table, describer = result.lookup, result.lookup.table, Describer(phrases, result.references)
    doubts = list(_doubts(result, vocabulary, describer, phrases))
    reading = phrases("table_source", table=_text(table.name)) + " [1]"
    if parts := describer.parts(lookup):
        reading += "\n" + phrases("table_filters", filters=_text("; ".join(parts)))
    headline = _headline(result, describer, phrases)
    room = _CHARACTERS - len("".join([*doubts, headline, reading, phrases("table_attached")])) - 30
    if lookup.aggregates and lookup.group:
        lines, total = _group_lines(result, describer, shown_rows), len(result.figures)
    else:
        lines, total = _row_lines(result, vocabulary, shown_rows, room), result.total
    while len(lines) > 1 and len("\n".join(lines)) > room:
        lines.pop()
    is_cut = 0 < len(lines) < total
    blocks = ["\n".join(doubts), headline, _within("\n".join(lines), room)]
    blocks += [phrases("table_attached", shown=len(lines), total=len(result.rows) or total) * is_cut, reading]
    text = "\n\n".join(filter(None, blocks))
    # No chunk has a negative id.
    source = Passage(-1, -1, "", table.path, table.name, table.url, text.replace(" [1]", "", 1), markdown.plain(text))
    return Answer(
        Outcome.PARTIAL if doubts else Outcome.ANSWERED,
        text,
        retrieved=(table.path,),
        cited=(source,),
        attachments=(_attachment(result, describer),) if is_cut or len("\n".join(lines)) > room else (),
    )


def _within(text: str, room: int) -> str:
    return text if len(text) <= room else text[: max(room, 200)].rpartition("\n")[0]


def _doubts(result: Result, vocabulary: Vocabulary, describer: Describer, phrases: Phrases) -> Iterator[str]:
    lookup = result.lookup
    if lookup.unapplied:
        yield phrases("table_unapplied", words=_text(", ".join(f"“{each}”" for each in lookup.unapplied)))
    for guess in lookup.assumed:
        yield phrases("table_assumed", words=_text(shorten(guess.words, 80)), meaning=_text(describer.meaning(guess)))
    is_counted = any(each.function in ("count", "share") for each in lookup.aggregates)
    is_of_all = is_counted and all(each.negated for each in lookup.conditions)
    if (
        (odd := vocabulary.contents.odd_row)
        and result.total > 1
        and (is_of_all or any(row[0] == odd for row in result.rows))
    ):
        yield phrases("table_odd_row", name=_text(odd))
    if result.contradicted:
        yield phrases("table_contradiction", column=_text(result.contradicted.name))
    for column, cell in result.unread.items():
        yield phrases("table_unread", column=_text(column.name), cell=_text(shorten(cell, 40)))


def _headline(result: Result, describer: Describer, phrases: Phrases) -> str:
    lookup = result.lookup
    count = phrases("table_total", table=_text(lookup.table.name), total=result.total)
    if not result.total and not (lookup.aggregates and lookup.aggregates[0].function == "share"):
        return count
    if lookup.aggregates and lookup.group:
        named = sum(each[0] is not None for each in result.figures)
        return (
            ""
            if lookup.order and named
            else phrases("table_groups", column=_text(lookup.group.columns[0].name), total=named)
        )
    lines = []
    for each, figure in zip(lookup.aggregates, result.figures[0][1:] if result.figures else (), strict=True):
        name, text = (
            _text(describer.aggregate(each)),
            _text(figure_text(figure, _PERCENT if each.function == "share" else each.column)),
        )
        lines.append(count if each.function == "count" else f"{name[0].upper()}{name[1:]}: **{text}**")
    if lookup.aggregates:
        return "\n".join(dict.fromkeys([*lines, count]))
    if (
        lookup.compares
        and result.total == 2
        and (column := (lookup.order and lookup.order.column) or next(iter(lookup.shown), None))
    ):
        first, second = (value_of(row[lookup.table.columns.index(column)]) for row in result.rows)
        if isinstance(first, int | float) and isinstance(second, int | float):
            return phrases(
                "table_difference", column=_text(column.name), amount=_text(figure_text(abs(first - second), column))
            )
    return (
        ""
        if (lookup.order and (lookup.order.limit or lookup.order.place)) or (result.total == 1 and lookup.shown)
        else count
    )


def _group_lines(result: Result, describer: Describer, shown_rows: int) -> list[str]:
    aggregates = result.lookup.aggregates
    return [
        f"- **{_text(name)}** · "
        + " · ".join(
            f"{_text(describer.aggregate(each))}: {_text(figure_text(figure, each.column))}"
            for each, figure in zip(aggregates, figures, strict=True)
        )
        for name, *figures in result.figures[:shown_rows]
    ]


def _row_lines(result: Result, vocabulary: Vocabulary, shown_rows: int, room: int) -> list[str]:
    """One for each row. Columns that were not asked for give way before rows do."""
    lookup, rows, every = result.lookup, result.rows[:shown_rows], result.lookup.table.columns
    titles = vocabulary.titles or [every[0]]
    needed = [*(lookup.group.columns if lookup.group else ()), *lookup.shown]
    needed += [
        each.column
        for each in (lookup.order, lookup.within and lookup.within.order, *lookup.aggregates)
        if each and each.column
    ]
    cells = {each: {row[at] for row in rows} for at, each in enumerate(every)}
    filtered = [each for each in every if any(each in _tested(one) for one in lookup.conditions)]
    # What differs between the rows says most, and then what is filled in for all of them.
    telling = [each for each in filtered if len(cells[each]) > 1 or each.kind != "text"]
    others = [each for each in every if not each.is_linked and each != vocabulary.code]
    is_named = any(vocabulary.naming.intersection(each.columns) for each in lookup.conditions) or not vocabulary.label
    is_whole = (
        ((len(rows) == 1 and is_named) or lookup.compares)
        and not lookup.aggregates
        and (not needed or not vocabulary.label or bool(lookup.unapplied))
    )
    if not is_whole:
        others = [each for each in others if None not in cells[each] and len(cells[each]) > min(1, len(rows) - 1)]
        others = (
            sorted(others, key=lambda each: not each.is_tag)
            if not (needed or lookup.aggregates) or vocabulary.label in (None, vocabulary.code)
            else []
        )
    spare = [each for each in dict.fromkeys(telling + others) if each not in (*titles, *needed)]
    most = (
        len(spare) if is_whole else max(len(telling), _COLUMNS - 1 + 2 * (vocabulary.label in (None, vocabulary.code)))
    )
    for count in range(min(most, len(spare)), -1, -1):
        columns = [each for each in dict.fromkeys([*needed, *spare[:count]]) if each not in titles]
        lines = [_line(dict(zip(every, row, strict=True)), titles, columns, lookup, is_whole) for row in rows]
        if len("\n".join(lines)) <= room or len(rows) == 1:
            break
    return lines


def _tested(condition: Condition) -> list[Column]:
    others = [each for each in condition.values[:1] if isinstance(each, Column)]
    return [*condition.columns, *others, *(_tested(condition.otherwise) if condition.otherwise else ())]


def _line(
    row: dict[Column, Cell], titles: Sequence[Column], columns: Sequence[Column], lookup: Lookup, is_whole: bool
) -> str:
    name = " ".join(_text(row[each]) for each in titles)
    cells = [
        f"{_text(each.name)}: {_text(row[each])}" for each in columns if row[each] is not None or each in lookup.shown
    ]
    if is_whole and not lookup.compares:
        return "\n".join(f"- {each}" for each in (f"**{name}**", *cells))
    return " · ".join([f"- **{name}**", *cells])


def _text(cell: Cell) -> str:
    return markdown.literal(shorten(cell_text(cell), 600)).replace("&", "\\&") or "—"


def _attachment(result: Result, describer: Describer) -> File:
    lookup = result.lookup
    if lookup.aggregates and lookup.group:
        return _as_csv(
            lookup.table, [lookup.group.columns[0].name, *map(describer.aggregate, lookup.aggregates)], result.figures
        )
    return _as_csv(lookup.table, [column.name for column in lookup.table.columns], result.rows)


def _as_csv(table: Table, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> File:
    text = io.StringIO()
    text.write("\ufeff")  # Without it Excel does not read UTF-8.
    csv.writer(text).writerows(map(_inert, row) for row in (header, *rows))
    name = re.sub(r"\W+", "-", table.name).strip("-")[:60] or "rows"
    return File(f"{name}.csv", text.getvalue())


def _inert(cell: Cell) -> str:
    if isinstance(cell, Written):
        is_plain = cell.value is not None and re.fullmatch(r"-?[\d.,]+", cell.text)
        return cell.text if is_plain else _inert(cell.text)
    return f"'{cell}" if isinstance(cell, str) and _CONVERTED.match(cell) else cell_text(cell)
