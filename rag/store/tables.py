"""Keeps each sheet as it was read, and builds from it the SQL table that lookups use."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath

import aiosqlite

from rag.errors import DocentError
from rag.glossary import Entries, Glossary, Tag, labels
from rag.settings.sections import TableLink
from rag.tables.derived import linked, tagged
from rag.tables.schema import Cell, Column, Sheet, Table, Value, Written, value_of
from rag.text import content_hash, words


@dataclass(frozen=True)
class Rules:
    """What is applied to the stored sheets and chunks, with no need to read or embed them again."""

    glossary: Glossary = field(default_factory=Glossary)
    links: Sequence[TableLink] = ()
    collections: Mapping[str, str] = field(default_factory=dict)  # by source
    terms: Callable[[str], list[str]] = words

    @property
    def tagging(self) -> str:
        own = [
            f"{source}\n{rule.model_dump_json()}"
            for source, collection in sorted(self.collections.items())
            for rule in self.glossary.collections.get(collection, Entries()).tags
        ]
        return content_hash(*(rule.model_dump_json() for rule in self.glossary.tags), *own)

    def entries_for(self, source: str) -> Entries:
        """A tag is shown to all who read its passage, so only the source's own collection may add to them."""
        return self.glossary.within([self.collections.get(source, "")])

    @property
    def meta(self) -> dict[str, str]:
        links = [link.model_dump_json() for link in self.links]
        return {
            "glossary": self.glossary.model_dump_json(),
            "tagging": self.tagging,
            "links": content_hash(*links, json.dumps(self.collections, sort_keys=True)) if links else "",
        }

    def stored(self, tags: Sequence[Tag]) -> tuple[str, str]:
        """A chunk's `tags` and `tag_terms`."""
        return json.dumps(labels(tags)), " ".join(term for _, value in tags for term in self.terms(value))


@dataclass(frozen=True)
class _Stored:
    id: int
    source: str
    path: str
    name: str
    built_from: str
    problems: str

    def is_called(self, name: str) -> bool:
        return words(name) in map(words, (self.name, self.path, PurePosixPath(self.path).name))


async def insert_sheets(
    db: aiosqlite.Connection, key: tuple[str, str], url: str | None, sheets: Sequence[Sheet]
) -> None:
    await db.executemany(
        """INSERT INTO sheets (document_id, number, name, url, row_count, own_columns, cells)
           VALUES ((SELECT id FROM documents WHERE source = ? AND path = ?), ?, ?, ?, ?, ?, ?)""",
        [
            (*key, number, sheet.name, url, len(sheet.rows), _dumped(sheet.columns), json.dumps(sheet.rows))
            for number, sheet in enumerate(sheets)
        ],
    )


async def read_tables(db: aiosqlite.Connection) -> list[tuple[Table, frozenset[str]]]:
    """Each with the sources that its linked columns come from."""
    rows = await db.execute_fetchall(
        """SELECT sheets.id, source, path, name, url, columns, row_count, linked_sources
           FROM sheets CROSS JOIN built ON sheet_id = sheets.id CROSS JOIN documents ON documents.id = document_id
           ORDER BY source, path, number"""
    )
    return [
        (Table(number, source, path, name, url, f"sheet_{number}", _columns(columns), count), frozenset(json.loads(of)))
        for number, source, path, name, url, columns, count, of in rows
    ]


async def tag_passages(db: aiosqlite.Connection, rules: Rules, after: int) -> None:
    """The chunks of prose with an id above `after`. A row's chunk gets its tags when its table is built."""
    rows = await db.execute_fetchall(
        """SELECT chunks.id, source, plain, tags FROM chunks CROSS JOIN documents ON documents.id = document_id
           WHERE chunks.id > ? AND sheet_row IS NULL""",
        (after,),
    )
    entries = {source: rules.entries_for(source) for source in {row[1] for row in rows}}
    found = [(rules.stored(entries[source].tags_of(plain)), before, chunk) for chunk, source, plain, before in rows]
    await db.executemany(
        "UPDATE chunks SET tags = ?, tag_terms = ? WHERE id = ?",
        [(*stored, chunk) for stored, before, chunk in found if stored[0] != before],
    )


async def build_tables(db: aiosqlite.Connection, rules: Rules) -> dict[str, str]:
    """Rebuilds those whose sheet, links or tag rules changed. Returns what is wrong with the links."""
    rows = await db.execute_fetchall(
        """SELECT sheets.id, source, path, name, coalesce(built_from, ''), coalesce(problems, '{}') FROM sheets
           CROSS JOIN documents ON documents.id = document_id LEFT JOIN built ON sheet_id = sheets.id"""
    )
    sheets = [_Stored(*row) for row in rows]
    existing = await db.execute_fetchall("SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'sheet_*'")
    for name in {name for (name,) in existing} - {f"sheet_{sheet.id}" for sheet in sheets}:
        await db.execute(f"DROP TABLE {name}")
    problems: dict[str, str] = {}
    links: dict[int, list[tuple[TableLink, _Stored]]] = {}
    for link in rules.links:
        try:
            for sheet, other in _ends(link, sheets, rules.collections):
                links.setdefault(sheet.id, []).append((link, other))
        except DocentError as error:
            problems[link.label] = str(error)
    for sheet in sheets:
        own = links.get(sheet.id, [])
        recipe = content_hash(rules.tagging, *(f"{link.model_dump_json()}{other.id}" for link, other in own))
        is_current = recipe == sheet.built_from
        problems |= json.loads(sheet.problems) if is_current else await _build(db, sheet, own, rules, recipe)
    return problems


def _ends(link: TableLink, sheets: Sequence[_Stored], collections: Mapping[str, str]) -> list[tuple[_Stored, _Stored]]:
    starts, ends = ([sheet for sheet in sheets if sheet.is_called(name)] for name in (link.table, link.to))
    for name, found in ((link.table, starts), (link.to, ends)):
        if not found:
            raise DocentError(f'there is no table "{name}". Use the name of its file, and of its sheet after a space')
    pairs = [(a, b) for a in starts for b in ends if a != b and collections.get(a.source) == collections.get(b.source)]
    if not pairs:
        raise DocentError("a link joins two tables of the same collection")
    if len(pairs) > len({start for start, _ in pairs}):
        raise DocentError(f'several tables are called "{link.to}". Use its path, or rename one')
    return pairs


async def _build(
    db: aiosqlite.Connection, stored: _Stored, links: Sequence[tuple[TableLink, _Stored]], rules: Rules, recipe: str
) -> dict[str, str]:
    number = stored.id
    sheet, problems = await _sheet(db, number), {}
    for link, other in links:
        try:
            sheet, unclear = linked(sheet, await _sheet(db, other.id), link)
            if unclear:
                raise DocentError(f'{len(unclear)} keys, such as "{unclear[0]}", match several rows and stay unlinked')
        except DocentError as error:
            problems[link.label] = str(error)
    sheet, tags = tagged(sheet, rules.entries_for(stored.source))
    await _write(db, f"sheet_{number}", sheet)
    chunks = await db.execute_fetchall(
        """SELECT chunks.id, sheet_row FROM sheets CROSS JOIN chunks USING (document_id)
           WHERE sheets.id = ? AND sheet_number = number""",
        (number,),
    )
    await db.executemany(
        "UPDATE chunks SET tags = ?, tag_terms = ? WHERE id = ?",
        [(*rules.stored(tags[row]), chunk) for chunk, row in chunks],
    )
    sources = json.dumps([other.source for _, other in links])
    await db.execute(
        "INSERT OR REPLACE INTO built (sheet_id, built_from, columns, linked_sources, problems) VALUES (?, ?, ?, ?, ?)",
        (number, recipe, _dumped(sheet.columns), sources, json.dumps(problems)),
    )
    return problems


async def _write(db: aiosqlite.Connection, table: str, sheet: Sheet) -> None:
    written = [at for at, each in enumerate(sheet.columns) if each.has_text]
    stored = [*sheet.columns, *(sheet.columns[at].written for at in written)]

    def values(row: Sequence[Cell]) -> list[Value]:
        return [*map(value_of, row), *(str(row[at]) if isinstance(row[at], Written) else None for at in written)]

    columns = ", ".join(f"{each.sql} {'NUMERIC' if each.kind == 'number' else 'TEXT'}" for each in stored)
    await db.execute(f"DROP TABLE IF EXISTS {table}")
    await db.execute(f"CREATE TABLE {table} (position INTEGER PRIMARY KEY, {columns})")
    names, marks = ", ".join(each.sql for each in stored), ", ".join("?" * len(stored))
    await db.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", map(values, sheet.rows))
    for column in sheet.columns:
        await db.execute(f"CREATE INDEX {table}_{column.sql} ON {table} ({column.sql})")
    await db.execute(f"ANALYZE {table}")  # so that the most selective filter picks the index


async def _sheet(db: aiosqlite.Connection, number: int) -> Sheet:
    [(name, columns, cells)] = await db.execute_fetchall(
        "SELECT name, own_columns, cells FROM sheets WHERE id = ?", (number,)
    )
    rows = [[Written(*cell) if isinstance(cell, list) else cell for cell in row] for row in json.loads(cells)]
    return Sheet(name, _columns(columns), rows)


def _dumped(columns: Sequence[Column]) -> str:
    return json.dumps([asdict(column) for column in columns])


def _columns(dumped: str) -> tuple[Column, ...]:
    return tuple(Column(**column) for column in json.loads(dumped))
