"""Keeps the tables' vocabularies and the glossary's aliases until the index changes."""

import asyncio

from rag.retrieve.terms import Analyzer
from rag.settings import RagSettings
from rag.store.index import Snapshot
from rag.tables.lookup.vocabulary import Vocabulary
from rag.tables.schema import Table
from rag.understand.aliases import Aliases


class Catalogue:
    def __init__(self, settings: RagSettings) -> None:
        self._settings = settings
        self._aliases: tuple[str, Aliases] | None = None
        self._generation = ""
        self._known: dict[Table, Vocabulary] = {}
        self._building = asyncio.Lock()

    def aliases(self, snapshot: Snapshot, analyzer: Analyzer) -> Aliases:
        if not self._aliases or self._aliases[0] != snapshot.generation:
            self._aliases = snapshot.generation, Aliases(self._entries(snapshot), analyzer)
        return self._aliases[1]

    async def vocabularies(self, snapshot: Snapshot) -> list[Vocabulary]:
        """Of the readable tables only."""
        if not self._settings.tables.enabled or not (tables := await snapshot.tables()):
            return []
        async with self._building:
            if self._generation != snapshot.generation:
                self._generation, self._known = snapshot.generation, {}
            for table in tables:
                if table not in self._known:
                    texts = [column for column in table.columns if column.kind == "text"]
                    values = {column: list(await snapshot.values(table, column)) for column in texts}
                    self._known[table] = await asyncio.to_thread(Vocabulary, table, values, self._entries(snapshot))
            return [self._known[table] for table in tables]

    def _entries(self, snapshot: Snapshot) -> dict[str, tuple[str, ...]]:
        return snapshot.glossary.aliases if self._settings.glossary.enabled else {}
