"""Keeps the tables' vocabularies and the glossary's aliases until the index changes."""

import asyncio
import re

from rag.languages.terms import Aliases, Analyzer
from rag.routes.lookup.vocabulary import Contents, Vocabulary, flag
from rag.settings import RagSettings
from rag.store.snapshot import Snapshot
from rag.tables.schema import Column, Table

_CODED = re.compile(r"[\d@]|://")


class Catalogue:
    """Aliases differ with the collections that are read, so those are part of every key."""

    def __init__(self, settings: RagSettings) -> None:
        self._settings = settings
        self._sources = {name: settings.source_keys([name]) for name in settings.collections}
        self._aliases: tuple[str, dict[frozenset[str], Aliases]] = "", {}
        self._generation = ""
        self._known: dict[tuple[Table, frozenset[str]], Vocabulary] = {}
        self._building = asyncio.Lock()

    def aliases(self, snapshot: Snapshot, analyzer: Analyzer) -> Aliases:
        if self._aliases[0] != snapshot.generation:
            self._aliases = snapshot.generation, {}
        known, collections = self._aliases[1], self._collections(snapshot)
        if collections not in known:
            known[collections] = Aliases(self._entries(snapshot), analyzer)
        return known[collections]

    async def vocabularies(self, snapshot: Snapshot) -> list[Vocabulary]:
        """The vocabulary of each table that the snapshot may read."""
        if not self._settings.tables.enabled or not (tables := await snapshot.tables()):
            return []
        collections = self._collections(snapshot)
        async with self._building:
            if self._generation != snapshot.generation:
                self._generation, self._known = snapshot.generation, {}
            for table in tables:
                if (key := (table, collections)) not in self._known:
                    contents = await _contents(table, snapshot)
                    self._known[key] = await asyncio.to_thread(Vocabulary, table, contents, self._entries(snapshot))
            return [self._known[table, collections] for table in tables]

    def _collections(self, snapshot: Snapshot) -> frozenset[str]:
        """Those that have entries of their own in the glossary, and a document that the snapshot may read."""
        return frozenset(
            name for name in snapshot.glossary.collections if self._sources.get(name, set()) & set(snapshot.sources)
        )

    def _entries(self, snapshot: Snapshot) -> dict[str, tuple[str, ...]]:
        return snapshot.glossary.within(self._collections(snapshot)).aliases if self._settings.glossary.enabled else {}


async def _contents(table: Table, snapshot: Snapshot) -> Contents:
    values, ranges, spans, blank, zero = {}, {}, {}, set(), set()
    for column in table.columns:
        source = f"FROM {table.sql} WHERE {column.sql}"
        [(low, high, has_blank, has_zero)] = await snapshot.rows(
            f"""SELECT (SELECT min({column.sql}) {source} NOTNULL), (SELECT max({column.sql}) {source} NOTNULL),
                       EXISTS (SELECT 1 {source} ISNULL), EXISTS (SELECT 1 {source} = 0)"""
        )
        blank.update([column] * has_blank)
        zero.update([column] * has_zero)
        if column.kind == "text":
            values[column] = await snapshot.values(table, column)
        elif column.has_text:
            found = await snapshot.rows(f"SELECT DISTINCT {column.written.sql} {source} ISNULL")
            values[column.written] = [text for (text,) in found if text]
        if column.kind == "number" and low is not None:
            ranges[column] = low, high
        elif column.kind == "date" and low is not None:
            spans[column] = low, high
    return Contents(values, ranges, frozenset(blank), frozenset(zero), spans, await _odd_row(table, snapshot))


async def _odd_row(table: Table, snapshot: Snapshot) -> str:
    own = [each for each in table.columns if not (each.is_linked or each.is_tag)]
    amounts = [each for each in own if each.kind != "text"]
    if not amounts:
        return await _odd_text_row(own, table, snapshot)
    if own[0] in amounts or not all(each.has_text for each in amounts):
        return ""
    tests = [f"{each.sql} ISNULL AND {each.written.sql} NOTNULL" for each in amounts]
    cells = ", ".join([own[0].sql, *(each.written.sql for each in amounts)])
    for name, *words in await snapshot.rows(
        f"SELECT {cells} FROM {table.sql} WHERE position = 1 AND {' AND '.join(tests)}"
    ):
        if name and len(set(words)) == len(words) and all(flag(each) is None for each in words):  # as names would be
            return str(name)
    return ""


async def _odd_text_row(columns: list[Column], table: Table, snapshot: Snapshot) -> str:
    """The first row, if it shares no value with the rest, and has a word where they all have a code or address."""
    cells = ", ".join(each.sql for each in columns)
    rows = await snapshot.rows(f"SELECT {cells} FROM {table.sql} ORDER BY position LIMIT 200")
    by_column = list(zip(*rows, strict=True))
    is_apart = len(rows) > 2 and all(top and top not in rest and not _CODED.search(top) for top, *rest in by_column)
    heads_codes = any(all(_CODED.search(cell or "") for cell in rest) for _, *rest in by_column)
    return str(rows[0][0]) if is_apart and heads_codes else ""
