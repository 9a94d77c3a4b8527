"""What a question can call a table, its columns and their values."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rag.languages.language import load_language
from rag.languages.parsed import near_spellings
from rag.routes.lookup.grammar import Grammar, Scale, in_any_language, key, split
from rag.routes.lookup.typed import Field
from rag.tables.schema import Column, Table
from rag.tables.units import is_measure, is_money

_LONGEST = 12  # words; a longer cell is prose, which is only searched for words
_FEW = 1000  # values
_SAMPLES = 20
_SEPARATOR = re.compile(r"\s*(?:[,;|、，](?!\d{3})|(?<=[^\W\d]{2}) ?/ ?(?=[^\W\d]{2}))\s*")
_TICKS = {"✓": "yes", "✔": "yes", "✔️": "yes", "✅": "yes", "✗": "no", "✘": "no", "❌": "no", "-": "no"}


@dataclass(frozen=True, slots=True)
class Meaning:
    """A part is one word of a column's name. A value is a whole cell, or the words that several cells contain."""

    kind: Literal["table", "column", "value", "part"]
    columns: Field = ()
    cells: tuple[str, ...] = ()
    contains: str = ""


@dataclass(frozen=True)
class Contents:
    """What a table's columns hold."""

    values: Mapping[Column, Sequence[str]]  # the distinct ones of text, and the words that stand among numbers
    ranges: Mapping[Column, tuple[float, float]]  # of numbers
    blank: frozenset[Column]  # that have an empty cell
    zero: frozenset[Column]  # that have a 0
    spans: Mapping[Column, tuple[str, str]]  # of dates
    odd_row: str = ""  # the name in a first row that has words wherever the others have amounts, as a header would


def items(cell: str) -> list[str]:
    """Finds "Windows" and "macOS" in "Windows, macOS"."""
    return [item for item in _SEPARATOR.split(cell) if item]


def name_words(name: str) -> list[str]:
    """The keys of the words of a name, however they are joined."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])|(?<=[^\W\d]{3})(?=\d)", " ", name)
    return [found for word in re.split(r"[\W_]+", spaced) if (found := key(split(word)))]


class Vocabulary:
    def __init__(self, table: Table, contents: Contents, aliases: Mapping[str, Iterable[str]]) -> None:
        self.table, self.contents = table, contents
        values = contents.values
        self.samples = {column: (list(found[:_SAMPLES]), len(found)) for column, found in values.items()}
        self.yes = _flags({column: values[column] for column in table.columns if column in values})
        self.lists = {column for column, found in values.items() if _holds_lists(found)}
        self.words = _spelt_out({column: name_words(column.name) for column in table.columns})
        # The cells that stand for an empty one.
        self.nones = {column: tuple(filter(_is_none, found[:_FEW])) for column, found in values.items()}
        self.fields = self._fields()
        self._find_names()
        has_dates = any(each.kind == "date" for each in table.columns)
        years = [each for each in table.columns if not has_dates or in_any_language("table_year") & {*self.words[each]}]
        self.dates = [
            each for each in table.columns if each.kind == "date" or (each in years and self._holds_years(each))
        ]
        self.clocks = [each for each in table.columns if each.kind == "time"]
        stocked = (*sorted(in_any_language("table_quantity")), *sorted(in_any_language("table_stocked")))
        self.quantity = next((each for each in self.named(Scale(stocked)) if each.kind == "number"), None)
        # It says whether there are any, if not how many.
        self.stock = self.quantity or next(
            (each for each in self.yes if "".join(self.words[each]).removeprefix("in") in stocked), None
        )
        self.numbers = [
            each for each in dict.fromkeys(self.fields.values()) if each[0].kind == "number" and each[0] != self.code
        ]
        # Its lowest number is the top.
        places = in_any_language("table_places")
        numbered = [each for each in table.columns if each.kind == "number"]
        self.place = next((each for each in numbered if places & {*self.words[each]} or each.name == "#"), None)
        priced = self.named(
            Scale(("price", *sorted(in_any_language("table_price") | in_any_language("table_totalled"))))
        )
        self.money = [each for each in self.numbers if each[0] in priced and not is_measure(each[0].unit)] or [
            each for each in self.numbers if is_money(each[0].unit)
        ]
        self._meanings: dict[str, list[Meaning]] = defaultdict(list)
        self._spellings: set[str] = set()
        self._holders: dict[str, list[Meaning]] = defaultdict(list)  # by word, the cells that have it among others
        self._stem = load_language("en").stemmer()
        self._stems: dict[str, list[Meaning]] = defaultdict(list)
        self.initials: dict[str, list[Meaning]] = defaultdict(list)  # "hr" for Human Resources
        self._add_names()
        for column, found in values.items():
            self._add_values(column, [each for each in found if column not in self.yes or flag(each) is None])
        for term, others in aliases.items():
            meanings = tuple(self.meanings(key(split(term))))
            for alias in others if meanings else ():
                self._add(split(alias), *meanings)
        self._keys = sorted(self._meanings)
        self._by_start: dict[tuple[str, int], list[str]] = defaultdict(list)
        for word in sorted(self._spellings):
            self._by_start[word[:1], len(word)].append(word)

    def meanings(self, name: str) -> Sequence[Meaning]:
        return self._meanings.get(name, ())

    def derived(self, word: str) -> Sequence[Meaning]:
        """The columns and categories that it is another form of: "Rating" for "rated"."""
        return self._stems.get(self._stem(word), ())

    def has_any(self, words: set[str]) -> bool:
        return any(word in self._spellings or word in self._holders for word in words)

    def has_prefix(self, prefix: str) -> bool:
        at = bisect_left(self._keys, prefix)
        return at < len(self._keys) and self._keys[at].startswith(prefix)

    def holding(self, words: Sequence[set[str]], said: str) -> list[Meaning]:
        """For each column, the cells in which those words follow each other. Each word is a set of its forms."""
        rarest = min(words, key=lambda forms: sum(len(self._holders.get(form, ())) for form in forms))
        found: dict[Field, list[str]] = defaultdict(list)
        for each in (each for form in sorted(rarest) for each in self._holders.get(form, ())):
            own = split(each.cells[0]) if len(words) > 1 else []
            spans = (own[at : at + len(words)] for at in range(len(own) - len(words) + 1))
            if len(words) == 1 or any(
                all(word in forms for word, forms in zip(span, words, strict=True)) for span in spans
            ):
                found[each.columns] += each.cells
        return [Meaning("value", field, tuple(dict.fromkeys(cells)), said) for field, cells in found.items()]

    def near(self, word: str) -> dict[str, int]:
        """The words that it may be a misspelling of, with the edits needed. First letters are seldom wrong."""
        if len(word) < 4 or not word.isalpha() or word in self._spellings:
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

    def named(self, scale: Scale) -> list[Column]:
        """The columns that a scale is about: by their whole name, by a word of it, or by their kind."""
        if scale.kind == "date" and self.dates:
            return self.dates
        for name in scale.names:
            for is_whole in (True, False):
                forms = {name, f"{name}s"}
                if found := [
                    column
                    for column, words in self.words.items()
                    if forms & ({"".join(words)} if is_whole else set(words)) and column not in self.yes
                ]:
                    return found
        return [each for each in self.table.columns if each.kind == "time" and scale.kind == "date"]

    def people(self, scale: Scale) -> list[Column]:
        """The columns that "who" may ask for, or else those that the scale is about."""
        endings = tuple(load_language("en").entries("table_agents")) * ("person" in scale.names)
        texts = [each for each in self.table.columns if each in self.samples and each not in self.yes]
        agents = [each for each in texts if len(name := "".join(self.words[each])) > 4 and name.endswith(endings)]
        return list(dict.fromkeys(self.named(scale) + agents))

    def main_words(self, column: Column, grammar: Grammar) -> list[str]:
        """The words of its name that say what it holds. The last is the head: "fee" in "Daily fee per person (€)"."""
        own = name_words(re.sub(r"[(\[].*", "", column.name))
        words = [each for each in self.words[column] if each in own] or self.words[column]
        ends = (at for at, each in enumerate(words) if at and (each == "per" or grammar.has("preposition", each)))
        words = words if column in self.yes else words[: next(ends, None)]
        light = ("stop", "table_filler", "table_kinds", "table_id", "table_quantity", "table_stocked", "table_each")
        main = [
            word
            for word in words
            if not any(grammar.has(name, word) for name in light)
            and grammar.stem(word) not in grammar.states
            and word not in (column.kind, column.unit.casefold())
            and not word[0].isdigit()
        ]
        return main or words or [column.name]

    def is_sparse(self, column: Column) -> bool:
        """Whether some rows lack it, so that having it is a condition."""
        return column in self.contents.blank or column in self.contents.zero or bool(self.nones.get(column))

    def _find_names(self) -> None:
        """A row is named by a column whose values mostly differ, by its code, and by linked translations."""
        table, counts = self.table, {column: count for column, (_, count) in self.samples.items()}
        own = {form for word in name_words(table.name) for form in (word, word.removesuffix("s"), word[:-2])}
        texts = [each for each in table.columns if each in counts and each not in self.yes and not each.is_tag]
        distinct = [each for each in texts if counts[each] > table.rows * 0.8 and each not in self.lists]
        first = table.columns[0]
        is_key = bool(in_any_language("table_id") & set(self.words[first])) or "#" in first.name
        is_own = bool(own & set(self.words[first]))
        self.code = first if first.kind == "number" and (is_key or is_own) else None
        if first in distinct and (is_key or all(re.search(r"\d", each) for each in self.samples[first][0])):
            self.code = first
        called = [
            each for each in texts if self.words[each] and set(self.words[each]) <= own | in_any_language("table_name")
        ]
        called = [each for each in called if counts[each] > table.rows / 2 and each != self.code]
        # A code that is named after the table is all the name that an order or a ticket has.
        others = [each for each in distinct if not self.code or (each in table.columns[1:2] and not is_own)]
        if first in texts and first not in distinct and counts[first] > table.rows / 2 and not others:
            others = [first]
        self.label = next(iter(called + others), self.code)
        self.naming = {each for each in (self.label, self.code) if each} | {each for each in distinct if each.is_linked}
        self.titles = [each for each in table.columns if each in self.naming and not each.is_linked]
        if self.code and self.code != self.label and self.code.kind == "number":
            self.titles.remove(self.code)
        if self.label and len(self.words[self.label]) > 1:  # a first name, and the last
            self.titles += [
                each
                for each in texts
                if each != self.label and self.words[each][-1:] == ["name"] == self.words[self.label][-1:]
            ][:1]

    def _holds_years(self, column: Column) -> bool:
        low, high = self.contents.ranges.get(column, (0, 0))
        return 1000 <= low <= high <= 2100 and high > 1800 and not column.unit and column != self.code

    def _unnumbered(self, column: Column) -> list[str]:
        """The words of its name, less the 2 of "colour2"."""
        return [word for word in self.words[column] if not re.fullmatch(r"\d ", word)]

    def _fields(self) -> dict[Column, Field]:
        groups = defaultdict(list)
        for column in self.table.columns:
            words = self._unnumbered(column)
            groups[column if column in self.yes or not words else (*words, column.kind)].append(column)
        return {column: tuple(group) for group in groups.values() for column in group}

    def _add_names(self) -> None:
        for words in (split(self.table.name), *([word] for word in name_words(self.table.name) if word[0].isalpha())):
            self._add(words, Meaning("table"))
        for column, field in self.fields.items():
            words = self._unnumbered(column)
            self._add(split(column.name), Meaning("column", (column,)))
            if (bare := split(re.sub(r"[(\[].*", "", column.name))) != split(column.name):
                self._add(bare, Meaning("column", (column,)))
            if len(field) > 1 or self.words[column] != name_words(column.name):
                self._add([word.strip() for word in words], Meaning("column", field))
            for word in words:
                self._add([word.strip()], Meaning("part", field))
                self._stems[self._stem(word)].append(Meaning("column" if len(words) == 1 else "part", field))

    def _add_values(self, column: Column, cells: Sequence[str]) -> None:
        field, is_few = self.fields.get(column, (column,)), len(cells) < _FEW
        listed: dict[str, tuple[str, list[str]]] = {}
        for cell in cells:
            words, meaning = split(cell), Meaning("value", field, (cell,))
            if column in self.lists:
                for item in items(cell):
                    listed.setdefault(item.casefold(), (item, []))[1].append(cell)
            else:
                self._add(words, meaning, joined=is_few)
            if (
                len(cells) <= _SAMPLES
                and column not in self.naming
                and column not in self.lists
                and column in self.fields
                and cell[0].isalpha()
            ):
                short = (
                    self.initials["".join(word[0] for word in words)]
                    if words[1:]
                    else self._stems[self._stem(key(words))]
                )
                short.append(meaning)
            for word in set(words) if len(words) > 1 else ():
                self._holders[word].append(meaning)
        for item, holders in listed.values():
            self._add(split(item), Meaning("value", field, tuple(holders), item))

    def _add(self, words: Sequence[str], *meanings: Meaning, joined: bool = True) -> None:
        if 0 < len(words) <= _LONGEST:
            self._meanings[key(words)] += meanings
            self._spellings.update([*words, key(words)] if joined else words)


def _flags(values: Mapping[Column, Sequence[str]]) -> dict[Column, tuple[str, ...]]:
    """The yes/no columns, and how each writes yes."""
    flags = {}
    for column, found in values.items():
        said = [flag(cell) for cell in found[:_SAMPLES]]
        # A few cells may say "Partial" or "Planned", if the others are plainly yes or no: "Y" alone may be a grade.
        is_plain = {True, False} <= {*said} or any(len(cell) > 1 and flag(cell) for cell in found[:_SAMPLES])
        if 0 < len(found) < _SAMPLES and said.count(None) <= 3 * is_plain:
            flags[column] = tuple(filter(flag, found)) or ("yes",)
    return flags


def flag(cell: str) -> bool | None:
    """True for "Yes" and "Yes (beta)", False for "No", and None for what is neither."""
    word = _TICKS.get(cell) or key(split(cell.partition("(")[0]))
    return True if word in in_any_language("table_yes") else False if word in in_any_language("table_no") else None


def _is_none(cell: str) -> bool:
    return len(cell) < 9 and (not cell.strip("-–— ") or key(split(cell)) in in_any_language("table_none"))


def _spelt_out(names: dict[Column, list[str]]) -> dict[Column, list[str]]:
    """The words of each name, with "points" for "Pts" where that is a column of numbers."""
    whole = {"".join(words) for words in names.values()}
    are_results = {"w", "l"} <= whole and "h" not in whole
    pairs = (entry.split("=") for entry in load_language("en").entries("table_headers"))
    known = {short: full.split() for short, full in pairs if len(short) > 1 or are_results}
    return {
        column: known.get("".join(words), words) if column.kind == "number" else words
        for column, words in names.items()
    }


def _holds_lists(cells: Sequence[str]) -> bool:
    """Whether its cells list short things that recur, unlike "Smith, Ann" or a sentence."""
    lists = [items(cell) for cell in cells[:_FEW]]
    several = sum(len(each) > 1 for each in lists)
    every = [item.casefold() for each in lists for item in each]
    are_short = all(len(item.split()) < 5 for item in every)
    places = {(item.casefold(), len(each), at) for each in lists for at, item in enumerate(each)}
    return several > 0 and are_short and len(places) > len(set(every)) and several * 10 >= len(lists)
