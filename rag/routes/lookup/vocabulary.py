"""What a question can call a table, its columns and their values."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rag.languages.parsed import near_spellings
from rag.routes.lookup.grammar import in_any_language, key, split
from rag.routes.lookup.typed import Field, unnumbered
from rag.tables.schema import Column, Table

_LONGEST = 12  # words; a longer cell is prose, which search finds
_FEW = 1000  # values
_SAMPLES = 20


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: Literal["table", "column", "value", "part"]  # a part is one word of a column's name
    columns: Field = ()
    value: str = ""


class Vocabulary:
    def __init__(
        self, table: Table, values: Mapping[Column, Sequence[str]], aliases: Mapping[str, Iterable[str]]
    ) -> None:
        self.table = table
        self.samples = {column: (list(found[:_SAMPLES]), len(found)) for column, found in values.items()}
        self.yes = self._flags(values)
        texts = [column for column in values if column not in self.yes and not column.is_tag]
        distinct = [column for column in texts if len(values[column]) > table.rows * 0.8]
        # A row is named by the first column whose values mostly differ, and by linked ones such as translations.
        self.label = distinct[0] if distinct else None
        self.naming = {column for column in distinct if column == self.label or column.is_linked}
        self._meanings: dict[str, list[Meaning]] = defaultdict(list)
        self._words: set[str] = set()
        self._add_names()
        fields = self._fields()
        for column, found in values.items():
            for value in found if column not in self.yes else ():
                self._add(value, Meaning("value", fields[column], value), joined=len(found) < _FEW)
        for term, others in aliases.items():
            meanings = tuple(self.meanings(key(split(term))))
            for alias in others if meanings else ():
                self._add(alias, *meanings)
        self._keys = sorted(self._meanings)
        self._by_start: dict[tuple[str, int], list[str]] = defaultdict(list)
        for word in sorted(self._words):
            self._by_start[word[:1], len(word)].append(word)

    def meanings(self, name: str) -> Sequence[Meaning]:
        return self._meanings.get(name, ())

    def has_prefix(self, prefix: str) -> bool:
        at = bisect_left(self._keys, prefix)
        return at < len(self._keys) and self._keys[at].startswith(prefix)

    def near(self, word: str) -> dict[str, int]:
        """The words that it may be a misspelling of, with the edits needed. First letters are seldom wrong."""
        if len(word) < 4 or not word.isalpha() or word in self._words:
            return {}
        edits = 1 if len(word) < 9 else 2
        found = {}
        for length in range(max(4, len(word) - edits), len(word) + edits + 1):
            known = self._by_start.get((word[0], length), [])
            for other, distance, is_swap in near_spellings(word, known, edits, limit=20):
                # One letter turns a short word into another word; only swapped letters are surely a slip.
                if max(length, len(word)) > 4 or is_swap:
                    found[other] = distance
        return found

    def _flags(self, values: Mapping[Column, Sequence[str]]) -> dict[Column, tuple[str, ...]]:
        """The yes/no columns, and how each writes yes."""
        yes, no = in_any_language("table_yes") | {"✓", "✔", "✅"}, in_any_language("table_no") | {"✗", "❌", "-"}
        flags = {}
        for column, found in values.items():
            if 0 < len(found) < _SAMPLES:
                written = {value: "".join(split(value)) or value for value in found}
                if set(written.values()) <= yes | no:
                    flags[column] = tuple(value for value in found if written[value] in yes) or ("yes",)
        return flags

    def _fields(self) -> dict[Column, Field]:
        groups = defaultdict(list)
        for column in self.table.columns:
            groups[column if column in self.yes else (unnumbered(column.name), column.kind)].append(column)
        return {column: tuple(group) for group in groups.values() for column in group}

    def _add_names(self) -> None:
        for name in (self.table.name, *split(self.table.name)):
            if not name.isdigit():
                self._add(name, Meaning("table"))
        for column, field in self._fields().items():
            self._add(column.name, Meaning("column", (column,)))
            if len(field) > 1:
                self._add(unnumbered(column.name), Meaning("column", field))
            for word in unnumbered(column.name).split():
                self._add(word, Meaning("part", field))

    def _add(self, name: str, *meanings: Meaning, joined: bool = True) -> None:
        if 0 < len(parts := split(name)) <= _LONGEST:
            self._meanings[key(parts)] += meanings
            self._words.update([*parts, key(parts)] if joined else parts)
