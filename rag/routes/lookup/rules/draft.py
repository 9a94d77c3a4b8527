"""A lookup while it is being read, and what its rows are grouped by."""

from collections.abc import Sequence

from rag.routes.lookup.grammar import Scale, in_any_language
from rag.routes.lookup.rules.clauses import picks_rows
from rag.routes.lookup.rules.sentence import DEGREES, Clause, Measure, Sentence
from rag.routes.lookup.typed import Aggregate, Condition, Field, Group, Lookup, Order, Period
from rag.routes.lookup.vocabulary import name_words
from rag.tables.schema import Column

COUNT = Aggregate("count")
_PERSON = Scale(("person",))
RANKING = (*DEGREES, "top", "bottom")


class Draft:
    """`limit` is the 3 in "top 3", and `before` the lookup that the question follows up."""

    def __init__(self, s: Sentence, clauses: Sequence[Clause], limit: int | None, before: Lookup | None) -> None:
        self.s, self.clauses, self.limit, self.before = s, clauses, limit, before
        self.names_rows = any(picks_rows(s, each) for each in clauses)
        self.choices: list[Field] = []  # where the words fit several columns, those columns
        self.group: Group | None = None
        self.aggregates: list[Aggregate] = []
        self.order: Order | None = None
        self.shown: list[Column] = []
        self.having = next((each.readings[0] for each in clauses if not each.readings[0].columns), None)
        self.rivals = self._find_rivals()
        self._read_group()
        self.head = self._find_head()

    def chosen(self, measure: Measure) -> Column:
        """Its first column. The others are kept, to ask which is meant."""
        self.s.take([], measure)
        if len(measure.fields) > 1 or len(measure.fields[0]) > 1:
            self.choices = self.choices or [(column,) for field in measure.fields for column in field]
        return measure.fields[0][0]

    def earlier_measure(self, at: int, sign: int) -> Measure | None:
        """What "and the lowest?" is about."""
        parts = (self.before.order, *self.before.aggregates) if self.before else ()
        return next((Measure([(each.column,)], [at], sign) for each in parts if each and each.column), None)

    def repeats(self, column: Column | None, below: float = 1) -> bool:
        """Whether a column of text has fewer values than that share of the rows."""
        vocabulary = self.s.vocabulary
        return column in vocabulary.samples and vocabulary.samples[column][1] < vocabulary.table.rows * below

    @property
    def follows_row(self) -> bool:
        """Whether it is about the row that the last question named: "and how many have they lost?"."""
        earlier = self.before.conditions if self.before and not self.clauses else ()
        return any(self.s.vocabulary.naming & {*each.columns} and len(each.values) == 1 for each in earlier)

    def is_rate(self, column: Column) -> bool:
        vocabulary = self.s.vocabulary
        return (
            column.unit == "%" or "per" in vocabulary.words[column] or column in vocabulary.named(self.s.grammar.price)
        )

    def adds_up(self, column: Column) -> bool:
        """Quantities and sales do. So do the costs in a ledger, unlike the prices in a catalogue."""
        s, words = self.s, {*self.s.vocabulary.words[column]}
        is_ledger = bool(in_any_language("table_ledgers") & {*name_words(s.vocabulary.table.name)})
        is_spent = (is_ledger and "price" not in words) or s.says_anywhere("table_spending")
        is_amount = bool(words & (in_any_language("table_totalled") | in_any_language("table_quantity")))
        return (is_spent and (column,) in s.vocabulary.money) or (is_amount and not self.is_rate(column))

    @property
    def totals(self) -> list[Field]:
        """The columns that a bare "total" may be of."""
        return [each for each in self.s.vocabulary.money if self.adds_up(each[0])]

    def group_by_head(self) -> bool:
        """Groups by what the question sets side by side, by what it is about, or by "who" or "where"."""
        s, vocabulary, rivals = self.s, self.s.vocabulary, self.rivals
        if not self.group and rivals and not vocabulary.naming.intersection(rivals.columns):
            period: Period = "year" if len(str(rivals.values[0])) == len("2024") else "month"
            is_dated = rivals.columns[0].kind == "date"
            self.group = Group(rivals.columns, period if is_dated else None, rivals.columns[0] in vocabulary.lists)
            s.take(s.find("year", "month"))
            s.take(at for at in s.find("column") if rivals.columns in s.marks[at].fields)
        if not self.group and self.head is not None and (group := self._grouping(self.head)):
            self.group = group
            s.take([self.head])
        for at in s.find("asks") if not self.group else ():
            named = vocabulary.named(s.marks[at].scales[0]) or vocabulary.people(s.marks[at].scales[0])[:1]
            named = [each for each in named if self.repeats(each)]
            if columns := [each for each in named if each.kind == "text" and each not in vocabulary.naming]:
                self.group = Group((self.chosen(Measure([(each,) for each in columns], [at])),))
        return self.group is not None

    def group_by_person(self) -> bool:
        """Where people have several rows each, "who", "how many people" and "top donors" are about the people."""
        s, vocabulary = self.s, self.s.vocabulary
        people = vocabulary.people(_PERSON)
        column = people[0] if people else vocabulary.label
        asks = any("person" in s.marks[at].scales[0].names for at in s.find("asks"))
        is_named = any((column,) in each.fields for each in s.marks) or s.says_anywhere("table_people")
        if column and self.repeats(column, 0.8) and (asks or is_named) and not self.names_rows:
            self.group = self.group or Group((column,))
        return self.group is not None

    def _find_rivals(self) -> Condition | None:
        """The rows or values that are set side by side: "Tea or Coffee" in "which is cheaper, Tea or Coffee?"."""
        s, degrees = self.s, self.s.find(*DEGREES)
        for clause in self.clauses:
            first = clause.readings[0]
            if len(first.contains or first.values) < 2 or first.operator != "=" or first.negated:
                continue
            weighs = picks_rows(s, clause) or s.has("sum", "average") or s.says("table_comparative", *degrees)
            # "The cheapest red or blue bike" is one bike.
            describes = s.was(clause.last + 1) == "subject" and any(s.marks[at].scales for at in degrees)
            if (
                s.has("versus")
                or len(s.find("count")) > 1
                or (degrees and weighs and self.limit is None and not describes)
            ):
                s.take(s.find("versus", "between"))
                return first
        return None

    def _read_group(self) -> None:
        """Reads "per category", "for each year" and "by region"."""
        s = self.s
        amounts = [field[0] for at in s.find("column") for field in s.fields(at, "number")]
        computes = s.has("count", "sum", "average", "median") or (
            not self.names_rows and any(map(self.adds_up, amounts))
        )
        for at in s.find("each", "by"):
            target = s.beside(at, 1, "each")
            is_period = s.kind(target) in ("year", "month")
            if s.kind(at) == "by":  # It may as well sort.
                has_figure = computes or any(s.fields(each, "number") for each in s.find("column") if each < at)
                is_category = is_period or s.fields(target, "text") or (s.has("count") and not s.has(*RANKING))
                is_group = has_figure and bool(is_category) and not s.has("sort")
            else:  # "The price per month" and "each plan" group nothing.
                is_group = (
                    computes
                    or s.has(*RANKING)
                    or not (is_period or (s.kind(target) == "subject" and not s.marks[target].fields))
                )
            is_rate = s.was(at - 1) in ("number", "unit")
            if is_group and not is_rate and not self.group and (group := self._grouping(target)):
                self.group = group
                s.take([at, target])

    def _grouping(self, at: int) -> Group | None:
        s, vocabulary = self.s, self.s.vocabulary
        if s.kind(at) in ("year", "month") and vocabulary.dates:
            column = self.chosen(s.preferred([(each,) for each in vocabulary.dates]))
            if column.kind == "date":
                return Group((column,), "year" if s.kind(at) == "year" else "month")
            return Group((column,)) if s.kind(at) == "year" else None
        fields = s.marks[at].fields if s.kind(at) else []
        if not fields or (s.kind(at) == "subject" and not self.repeats(fields[0][0])):
            return None
        fields = [each for each in fields if each[0].kind == "text"] or fields
        if len(fields) > 1:
            self.choices = self.choices or fields
        if s.marks[at].is_guess:
            s.assumed[at] = fields[0][0].name
        return Group(fields[0], is_list=fields[0][0] in vocabulary.lists)

    def _find_head(self) -> int | None:
        """The column that the question is about, if it is not the rows: "which category", "how many colours"."""
        s = self.s
        at = s.beside(-1, 1, "list", "count", "and", "common", "ordinal", "each", "sort", *RANKING)
        if self.limit and s.was(at) == "number":
            at = s.beside(at, 1)
        if s.kind(at) == "column":
            is_dated = s.marks[at].fields[0][0] in s.vocabulary.dates
            return at if s.fields(at, "text") or s.has("common") or is_dated else None
        if s.kind(at) == "subject" and s.marks[at].fields and self.repeats(s.vocabulary.label):
            # "Which player has the highest total", where a player has several rows
            adds_rows = s.has(*RANKING) and (s.has("sum", "average") or len(s.find("subject")) > 1)
            return at if adds_rows or s.says("table_distinct", at - 1) else None
        return at if s.kind(at) in ("year", "month") else None
