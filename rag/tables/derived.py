"""Adds to a sheet the columns that come from elsewhere: those of linked sheets, and tags."""

from collections.abc import Sequence
from dataclasses import replace

from rag.errors import DocentError
from rag.glossary import Entries, Tag, searchable
from rag.settings.sections import TableLink
from rag.tables.schema import Cell, Column, Sheet, value_of
from rag.tables.sheets import distinct_name
from rag.text import words


def linked(sheet: Sheet, other: Sheet, link: TableLink) -> tuple[Sheet, list[str]]:
    """The sheet with the columns of `other`, and the keys that match several rows there, whose cells stay empty."""
    own_key, other_key = _places(sheet, link.on), _places(other, link.to_on or link.on)
    wanted = [at for at in range(len(other.columns)) if at not in other_key]
    matches: dict[tuple[str, ...], list[Cell]] = {}
    unclear = set()
    for row in other.rows:
        cells = [row[at] for at in wanted]
        if (key := _key(row, other_key)) and matches.setdefault(key, cells) != cells:
            unclear.add(key)
    keys = [_key(row, own_key) for row in sheet.rows]
    if not any(key in matches for key in keys):
        raise DocentError("no row has a match. Check `on`")
    found = [None if key in unclear else matches.get(key) for key in keys]
    own = {column.name.casefold(): at for at, column in enumerate(sheet.columns)}
    for number, at in enumerate(wanted):
        column, values = other.columns[at], [cells[number] if cells else None for cells in found]
        if (twin := own.get(column.name.casefold())) is not None:
            if all(value is None or value == row[twin] for value, row in zip(values, sheet.rows, strict=True)):
                continue
            column = replace(column, name=f"{other.name} {column.name}")
        sheet = _with_column(sheet, replace(column, is_linked=True), values)
    return sheet, sorted(", ".join(key) for key in unclear.intersection(keys))


def tagged(sheet: Sheet, glossary: Entries) -> tuple[Sheet, list[list[Tag]]]:
    """Also the tags of each row."""
    tags: list[list[Tag]] = [[] for _ in sheet.rows]
    found: list[set[int]] = [set() for _ in sheet.rows]
    for at, column in enumerate(sheet.columns):
        rules = {number: rule.pattern for number, rule in enumerate(glossary.tags) if rule.reads(column.name)}
        if column.kind == "text" and rules:
            texts = {value: searchable(str(value)) for value in {row[at] for row in sheet.rows} if value}
            hits = {value: {n for n, pattern in rules.items() if pattern.search(text)} for value, text in texts.items()}
            for numbers, row in zip(found, sheet.rows, strict=True):
                numbers.update(hits.get(row[at] or "", ()))
    for own, numbers in zip(tags, found, strict=True):
        own += dict.fromkeys((glossary.tags[n].name, glossary.tags[n].value) for n in sorted(numbers))
    for name in dict.fromkeys(rule.name for rule in glossary.tags):
        values = [[value for kind, value in own if kind == name] for own in tags]
        for n in range(max(map(len, values), default=0)):
            cells: list[Cell] = [each[n] if n < len(each) else None for each in values]
            sheet = _with_column(sheet, Column(name, "text", "", is_tag=True), cells)
    return sheet, tags


def _with_column(sheet: Sheet, column: Column, values: Sequence[Cell]) -> Sheet:
    name = distinct_name(column.name, (each.name for each in sheet.columns))
    columns = (*sheet.columns, replace(column, name=name, sql=f"c{len(sheet.columns)}"))
    return Sheet(sheet.name, columns, [[*row, value] for row, value in zip(sheet.rows, values, strict=True)])


def _places(sheet: Sheet, names: Sequence[str]) -> list[int]:
    known = [words(column.name) for column in sheet.columns]
    for name in names:
        if words(name) not in known:
            raise DocentError(f'{sheet.name} has no column "{name}", only {", ".join(c.name for c in sheet.columns)}')
    return [known.index(words(name)) for name in names]


def _key(row: Sequence[Cell], places: Sequence[int]) -> tuple[str, ...]:
    """Empty if a part is missing."""
    return (
        ()
        if any(row[at] is None for at in places)
        else tuple(str(value_of(row[at]) or row[at]).casefold() for at in places)
    )
