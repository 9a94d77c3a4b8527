"""The marks of a question, which of them are accounted for, and which columns they point to."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.marking import mark
from rag.routes.lookup.rules.meaning import CLOSE, LEAD, RELATED, Likeness
from rag.routes.lookup.rules.rows_noun import may_name_rows
from rag.routes.lookup.typed import Condition, Field
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.schema import Column

FILLER = ("filler", "personal")
DEGREES = ("most", "least")
_FAINT = 0.3  # enough to choose among the few columns that the grammar allows


class Measure(NamedTuple):
    """What is compared or ranked, the marks that say so, and whether more is asked for (1) or less (-1)."""

    fields: list[Field]
    marks: list[int]
    sign: int = 1
    is_guess: bool = False


@dataclass(frozen=True)
class Clause:
    first: int  # marks
    last: int
    readings: tuple[Condition, ...]


class Sentence:
    def __init__(self, asked: Asked, vocabulary: Vocabulary, likenesses: Mapping[str, Likeness]) -> None:
        self.asked, self.vocabulary, self.grammar = asked, vocabulary, asked.grammar
        self.marks = mark(asked, vocabulary, likenesses)
        self.used: set[int] = set()
        self.assumed: dict[int, str] = {}  # what a mark was taken to mean, where a rule knows that it guessed
        self._likenesses = likenesses

    def kind(self, at: int) -> str:
        """Empty if there is no such mark, or it is accounted for."""
        return "" if at in self.used else self.was(at)

    def was(self, at: int) -> str:
        return self.marks[at].kind if 0 <= at < len(self.marks) else ""

    def find(self, *kinds: str) -> list[int]:
        return [at for at in range(len(self.marks)) if self.kind(at) in kinds]

    def positions(self, *kinds: str) -> list[int]:
        """Whether accounted for or not."""
        return [at for at, each in enumerate(self.marks) if each.kind in kinds]

    def find_columns(self, kind: str) -> list[int]:
        """The marks that name a column of that kind, and are not accounted for."""
        return [at for at in self.find("column") if self.fields(at, kind)]

    def has(self, *kinds: str) -> bool:
        return any(each.kind in kinds for each in self.marks)

    def beside(self, at: int, step: int, *over: str) -> int:
        """The next mark that way, passing over fillers and the kinds in `over`."""
        at += step
        while self.was(at) in FILLER or self.kind(at) in over:
            at += step
        return at

    def word(self, at: int) -> str:
        return self.asked.words[self.marks[at].first] if self.was(at) else ""

    def says(self, name: str, *positions: int) -> bool:
        """Whether one of those marks starts with a word of that list."""
        return any(self.grammar.has(name, self.word(at)) for at in positions)

    def says_anywhere(self, name: str) -> bool:
        return self.says(name, *range(len(self.marks)))

    def text(self, first: int, last: int | None = None) -> str:
        tokens = self.asked.tokens
        return self.asked.text[tokens[self.marks[first].first].start : tokens[self.marks[last or first].last].end]

    def gap(self, left: int, right: int) -> str:
        tokens = self.asked.tokens
        return self.asked.text[tokens[self.marks[left].last].end : tokens[self.marks[right].first].start].strip()

    def fields(self, at: int, *kinds: str) -> list[Field]:
        """The columns of those kinds that a mark names."""
        found = self.marks[at].fields if self.was(at) else []
        return [field for field in found if field[0].kind in kinds]

    def names_row(self, at: int) -> bool:
        return self.was(at) == "value" and any(
            each.columns[0] in self.vocabulary.naming for each in self.marks[at].values
        )

    def scaled(self, at: int) -> Measure | None:
        """The column that an adjective implies."""
        scales = self.marks[at].scales if self.was(at) else ()
        for scale in scales:
            priced = [each[0] for each in self.vocabulary.money if scale.names == self.grammar.price.names]
            if columns := [each for each in self.vocabulary.named(scale) if each.kind != "text"] or priced:
                # "Bigger" may be about an area or a population.
                rivals = {
                    column for name in scale.names for column in self.vocabulary.named(scale._replace(names=(name,)))
                }
                is_first = columns == self.vocabulary.named(scale._replace(names=scale.names[:1]))
                is_guess = not is_first and any(each.kind != "text" for each in rivals.difference(columns))
                is_guess = is_guess or (scale != scales[0] and "rating" in scales[0].names)  # "best", with no rating
                return Measure([(each,) for each in columns], [at], scale.sign, is_guess)
        return None

    def measure(self, at: int) -> Measure | None:
        """What a word of degree is about: "heaviest", "most expensive", "lowest total price", "score is higher"."""
        sign, marks = -1 if self.was(at) in ("least", "bottom") else 1, [at]
        after = self.beside(at, 1)
        if self.kind(at + 1) == "adjective":
            at, after, marks = at + 1, self.beside(at + 1, 1), [at, at + 1]
        scales, own = self.marks[at].scales, self.scaled(at)
        while self.kind(after) in ("count", "sum", "average", "median"):
            after = self.beside(after, 1)
        sides = [after] if scales and own else [after, self.beside(marks[0], -1)]
        if self._is_deed(sides[-1]) and self.fields(after, "number") and not scales:  # "won the most games"
            sides, marks = sides[-1:], [*marks, after]
        for side in sides:
            fields = self.fields(side, "number", "date", "time") if self.was(side) == "column" else []
            is_its_own = side == at + 1 or not own or bool(set(fields) & set(own.fields))
            if fields and is_its_own and (not own or side not in self.used) and not (own and self._counts(side)):
                # "The best time" may be the lowest, unless the adjective is known to fit.
                fits = [
                    s.sign
                    for s in scales
                    if fields[0][0] in self.vocabulary.named(s) or (s.kind and fields[0][0].kind == "time")
                ]
                is_plain = not scales or self.says("table_plain", at)
                own_sign = fits[0] if fits else scales[0].sign if scales else 1
                is_guess = not (fits or is_plain) or self.marks[side].is_guess
                if fields[0][0] == self.vocabulary.place and self.was(at) != "least":
                    own_sign, is_guess = -own_sign, True
                return Measure(fields, [*marks, side], sign * own_sign, is_guess)
        if own:
            chosen = self.preferred(own.fields)
            return Measure(chosen.fields, [*marks, *chosen.marks], sign * own.sign, chosen.is_guess or own.is_guess)
        if scales and self.says("table_plain", at) and "size" in scales[0].names and self.vocabulary.money:
            return Measure(self.vocabulary.money[:1], marks, sign * scales[0].sign, True)  # "the biggest order"
        strange = [side for side in (after, at - 1) if self.is_strange(side) and side not in self.used]
        for side in [at] * bool(scales) + strange[: None if scales else int(after in strange)]:
            if field := self.likest(side, self.vocabulary.numbers):
                return Measure([field], list({*marks, side}), sign * (scales[0].sign if scales else 1), True)
        return None

    def preferred(self, fields: list[Field]) -> Measure:
        """Chooses among columns by the other words: the end date for "who left in 2018?"."""
        for at in self.find("column") if len(fields) > 1 else ():
            if own := [field for field in fields if field in self.marks[at].fields]:
                return Measure(own, [at], is_guess=self.marks[at].is_guess)
        for at in self.find("unknown") if len(fields) > 1 else ():
            if field := self.likest(at, fields, 0):
                return Measure([field], [at], is_guess=True)
        if fields[1:] and (fields[0][0] in self.vocabulary.dates or fields[0][0].kind == "time"):  # when it begins
            return Measure(fields[:1], [], is_guess=True)
        return Measure(fields, [])

    def likest(self, at: int, fields: Collection[Field], least: float = _FAINT) -> Field | None:
        """Of the columns that the grammar allows there, the one that a word resembles most."""
        likeness = self._likenesses.get(self.word(at), ())
        scores = [(score, each.columns) for score, each in likeness if each.kind == "column" and each.columns in fields]
        return scores[0][1] if scores and scores[0][0] >= least else None

    def resembles(self, at: int, columns: Collection[Column]) -> bool:
        """Whether, of all columns, a word is most like one of those: "written" and Author."""
        if self.marks[at].fields:
            return self.marks[at].fields[0][0] in columns
        scores = [(score, each) for score, each in self._likenesses.get(self.word(at), ()) if each.kind == "column"]
        if not scores or (column := scores[0][1].columns[0]) not in columns:
            return False
        # Any event is somewhat like a date, "resigned" as much as "joined".
        return scores[0][0] >= (CLOSE if column in self.vocabulary.dates else RELATED + LEAD)

    def is_strange(self, at: int) -> bool:
        """Whether the table does not have the word, whatever it may be like."""
        return self.was(at) == "unknown" or (bool(self.was(at)) and self.marks[at].is_guess and self.was(at) != "value")

    def is_verb(self, at: int) -> bool:
        """By its place or its ending. Before a name, "used" may as well describe it."""
        if self.was(at - 1) == "each" or self.marks[at].is_rows_noun:
            return False
        is_done = self.was(at - 1) in ("subject", "value") and self.says("table_do", *range(at))
        has_ending = self.word(at).endswith(tuple(self.grammar.language.entries("table_verb_endings")))
        is_third_person = (
            self.word(at).endswith("s") and self.was(at - 1) in ("column", "subject") and self.was(at - 2) == "list"
        )
        is_before_name = self.was(at + 1) in ("subject", "value", "column")
        leads_on = self.says("preposition", at + 1) or self.was(at + 1) in ("by", "<", ">", "<=", ">=", "between")
        return (
            leads_on
            or self.says("table_doer", at - 1)
            or is_done
            or is_third_person
            or (has_ending and not is_before_name)
        )

    def is_related(self, at: int) -> bool:
        """Whether a word may be a name for the rows, such as "book" in library.csv."""
        naming, likeness = self.vocabulary.naming, self._likenesses.get(self.word(at), ())[:5]
        return any(score >= RELATED and (each.kind == "table" or each.columns[0] in naming) for score, each in likeness)

    def unknown_rows_noun(self) -> list[int]:
        """The word, if any, that stands where the rows' noun would but is like nothing in the table: "which beers"."""
        found = (at for at in self.find("unknown") if may_name_rows(self.marks, at, self.asked))
        return [] if self.has("subject") else [at for at in found if not self.fields(at - 1, "number", "date")][:1]

    def take(self, positions: Iterable[int], measure: Measure | None = None) -> None:
        self.used.update(positions)
        if measure:
            self.used.update(measure.marks)
            if measure.is_guess and measure.marks:
                doubtful = [at for at in measure.marks if self.is_strange(at)]
                self.assumed[min(doubtful or measure.marks)] = measure.fields[0][0].name

    def _is_deed(self, at: int) -> bool:
        """Whether it is a verb that stands for a column of numbers."""
        fields = self.fields(at, "number") if self.kind(at) == "column" else []
        return bool(fields) and not self.word(at).endswith("s") and self.was(self.beside(at, -1)) in ("asks", "subject")

    def _counts(self, at: int) -> bool:
        """Whether a column is the start of its own condition, as in "cheapest rarity 12 bow"."""
        return self.was(at + 1) == "number" and not self.gap(at, at + 1)
