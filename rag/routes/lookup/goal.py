"""Reads what is wanted of the rows: which columns, figures, groups and order."""

from collections.abc import Sequence
from dataclasses import replace

from rag.routes.lookup.clauses import picks_rows
from rag.routes.lookup.comparisons import Clause
from rag.routes.lookup.grammar import in_any_language
from rag.routes.lookup.sentence import DEGREES, Measure, Sentence
from rag.routes.lookup.typed import Aggregate, Condition, Field, Function, Group, Lookup, Order
from rag.routes.lookup.vocabulary import name_words
from rag.tables.schema import Column

COUNT = Aggregate("count")
_FUNCTIONS: dict[str, tuple[Function, ...]] = {
    "sum": ("sum",),
    "average": ("average",),
    "median": ("median",),
    "range": ("min", "max"),
}
_RANKING = (*DEGREES, "top", "bottom")
_SMALL_TABLE = 100  # rows
_LONGEST_TOP = 1000


def take_limit(s: Sentence) -> int | None:
    """The 3 in "top 3", "3 cheapest" and "cheapest 3". It is read first, or it would be a condition."""
    for at in s.find("number") if s.has(*_RANKING, "sort") else ():
        literal, before, after = s.marks[at].literal, s.was(at - 1), s.was(at + 1)
        if not literal or literal.unit or literal.until or not isinstance(literal.value, float) or literal.value % 1:
            continue
        measures = after == "unit" or (after == "column" and bool(s.fields(at + 1, "number")))
        opens = s.was(s.beside(at, -1)) in ("", "list", "sum", "average") or (after in _RANKING and before != "column")
        follows = before in ("top", "bottom") or (before in (*DEGREES, "adjective") and not measures)
        is_compared = s.was(s.beside(at, -1)) in ("than", "<", ">", "<=", ">=", "between")
        if 0 < literal.value < _LONGEST_TOP and not is_compared and (follows or (opens and not measures)):
            s.take([at])
            return int(literal.value)
    return None


class Goal:
    """`lookups` are the ways to read it, still without conditions."""

    def __init__(self, s: Sentence, clauses: Sequence[Clause], limit: int | None, before: Lookup | None) -> None:
        self._s, self._clauses, self._limit, self._before = s, clauses, limit, before
        self.names_rows = any(picks_rows(s, each) for each in clauses)
        self._choices: list[Field] = []  # where the words fit several columns, those columns
        self._group: Group | None = None
        self._aggregates: list[Aggregate] = []
        self._order: Order | None = None
        self._having = next((each.readings[0] for each in clauses if not each.readings[0].columns), None)
        self._rivals = self._find_rivals()
        self._read_group()
        self._head = self._find_head()
        self._read_extremes()
        self._read_order()
        self._read_aggregates()
        self._read_count()
        shown = self._read_shown()
        self._settle_group(shown)
        lookup = Lookup(s.vocabulary.table, (), tuple(self._aggregates), self._group, self._having, self._order)
        lookup = replace(lookup, shown=tuple(dict.fromkeys(shown)), compares=self._rivals is not None)
        self.lookups = [_swapped(lookup, self._choices[0][0], each[0]) for each in self._choices] or [lookup]

    def _chosen(self, measure: Measure) -> Column:
        self._s.take([], measure)
        if len(measure.fields) > 1 or len(measure.fields[0]) > 1:
            self._choices = self._choices or [(column,) for field in measure.fields for column in field]
        return measure.fields[0][0]

    def _find_rivals(self) -> Condition | None:
        """The rows or values that are set side by side: "Tea or Coffee" in "which is cheaper, Tea or Coffee?"."""
        s = self._s
        for clause in self._clauses:
            first = clause.readings[0]
            if len(first.contains or first.values) > 1 and first.operator == "=" and not first.negated:
                kinds = {s.was(at) for at in range(clause.first, clause.last)}
                is_after_subject = s.has("subject") and s.was(clause.last + 1) == "subject" and "most" not in kinds
                weighs = s.has(*DEGREES) and (picks_rows(s, clause) or s.has("sum", "average") or self._weighs_groups())
                if s.has("versus") or (
                    weighs and self._limit is None and not (is_after_subject and s.marks[s.find(*DEGREES)[0]].scales)
                ):
                    s.take(s.find("versus", "between"))
                    return first
        return None

    def _weighs_groups(self) -> bool:
        s = self._s
        return any(s.says("table_comparative", at) for at in s.find(*DEGREES))

    def _grouping(self, at: int) -> Group | None:
        s, vocabulary = self._s, self._s.vocabulary
        if s.kind(at) in ("year", "month") and vocabulary.dates:
            column = self._chosen(s.preferred([(each,) for each in vocabulary.dates]))
            if column.kind == "date":
                return Group((column,), "year" if s.kind(at) == "year" else "month")
            return Group((column,)) if s.kind(at) == "year" else None
        fields = s.marks[at].fields if s.kind(at) in ("column", "subject") else []
        is_repeated = (
            bool(fields)
            and vocabulary.samples.get(fields[0][0], ((), vocabulary.table.rows))[1] < vocabulary.table.rows
        )
        if not fields or (s.kind(at) == "subject" and not is_repeated):
            return None
        fields = [each for each in fields if each[0].kind == "text"] or fields
        if len(fields) > 1:
            self._choices = self._choices or fields
        if s.marks[at].is_guess:
            s.assumed[at] = fields[0][0].name
        return Group(fields[0], is_list=fields[0][0] in vocabulary.lists)

    def _read_group(self) -> None:
        """ "Per category", "for each year", "by region"."""
        s = self._s
        for at in s.find("each", "by"):
            target = s.beside(at, 1, "each")
            is_figure = s.has("count", "sum", "average", "median") or any(
                s.fields(each, "number") for each in s.find("column") if each < at
            )
            is_category = (
                bool(s.fields(target, "text"))
                or s.kind(target) in ("year", "month")
                or (s.has("count") and not s.has(*_RANKING))
            )
            is_wanted = s.kind(at) == "each" or (is_figure and is_category and not s.has("sort"))
            is_rate = (
                s.kind(target) in ("year", "month")
                and not s.has("count", "sum", "average", *_RANKING)
                and s.kind(at) == "each"
            )
            is_rate = is_rate or s.was(at - 1) in ("number", "unit")
            is_all = s.kind(target) == "subject" and not s.has("count", "sum", "average", *_RANKING)
            if is_wanted and not self._group and not is_rate and not is_all and (group := self._grouping(target)):
                self._group = group
                s.take([at, target])

    def _find_head(self) -> int | None:
        """The column that the question is about, if it is not the rows: "which category...", "how many colours..."."""
        s = self._s
        at = s.beside(-1, 1, "list", "count", "top", "bottom", "and", "common", "ordinal", *DEGREES, "each", "sort")
        while at in s.used and s.was(at) == "number" and self._limit:
            at = s.beside(at, 1)
        if s.kind(at) in ("year", "month") or (s.kind(at) == "column" and s.fields(at, "text")):
            return at
        is_numbered = s.kind(at) == "column" and (s.has("common") or s.marks[at].fields[0][0] in s.vocabulary.dates)
        return at if is_numbered or (s.kind(at) == "subject" and self._is_about_repeats(at)) else None

    def _is_about_repeats(self, at: int) -> bool:
        """ "Which player has the highest total", where a player has several rows."""
        s, label = self._s, self._s.vocabulary.label
        repeats = (
            label in s.vocabulary.samples
            and label is not None
            and s.vocabulary.samples[label][1] < s.vocabulary.table.rows
        )
        return (
            repeats
            and s.has(*_RANKING)
            and (s.has("sum", "average") or len(s.find("subject")) > 1)
            and bool(s.marks[at].fields)
        )

    def _group_by_head(self) -> bool:
        """Groups by what the question is about, or by what it sets side by side."""
        s = self._s
        if not self._group and self._rivals and not s.vocabulary.naming.intersection(self._rivals.columns):
            self._group = Group(self._rivals.columns, is_list=self._rivals.columns[0] in s.vocabulary.lists)
            s.take(at for at in s.find("column") if self._rivals.columns in s.marks[at].fields)
        if not self._group and self._head is not None and (group := self._grouping(self._head)):
            self._group = group
            s.take([self._head])
        for at in s.find("asks") if not self._group else ():
            columns = [each for each in s.vocabulary.named(s.marks[at].scales[0]) if each.kind == "text"]
            if columns := [each for each in columns if each not in s.vocabulary.naming]:
                self._group = Group((self._chosen(Measure([(each,) for each in columns], [])),))
                s.take([at])
        return self._group is not None

    def _read_extremes(self) -> None:
        """ "The lowest and highest price"."""
        s = self._s
        for at in s.find(*DEGREES):
            other = s.beside(at, 1, "and")
            is_pair = other > at + 1 and {s.kind(at), s.kind(other)} == {*DEGREES} and not s.marks[at].scales
            if is_pair and (measure := s.measure(other)):
                column = self._chosen(measure)
                self._aggregates += [Aggregate("min", column), Aggregate("max", column)]
                s.take([at])

    def _read_order(self) -> None:
        s, limit = self._s, self._limit
        degrees, tops, sorts = s.find(*DEGREES), s.find("top", "bottom"), s.find("sort")
        by = next(
            (
                at
                for at in s.find("by")
                if s.kind(s.beside(at, 1, "sum", "average", "count", *DEGREES)) in ("column", "subject")
            ),
            None,
        )
        if not (degrees or tops or sorts or by is not None):
            return
        at = (degrees or tops or sorts or [by or 0])[0]
        sign = -1 if s.was(at) in ("least", "bottom") or not (degrees or tops or s.says("table_rank", at)) else 1
        measure = s.measure(at) if degrees or (tops and by is None) else None
        anchor = by if by is not None else sorts[0] if sorts else None
        if anchor is not None and (
            target := s.beside(anchor, 1, "sum", "average", "count", "by", "subject", *DEGREES)
        ) in s.find("column"):
            if s.marks[at].scales:
                sign = measure.sign if measure else sign * s.marks[at].scales[0].sign
            own = s.marks[target]
            measure = Measure(own.fields, [at, target], sign, own.is_guess)
        counted = s.beside(at, 1, "count", "by", "column" if tops else "count")
        counts = (
            s.was(counted) in ("subject", "common")
            or counted in {each.first for each in self._clauses}
            or not s.was(counted)
        )
        is_plain = not s.marks[at].scales or s.says("table_plain", at)
        if not measure and is_plain and self._before and not s.has("subject") and not s.was(counted):
            measure = self._earlier_measure(at, sign)
        if (
            (not measure or (s.kind(counted) == "subject" and measure.is_guess))
            and counts
            and is_plain
            and (degrees or tops)
            and self._group_by_head()
        ):
            sign *= s.marks[at].scales[0].sign if s.marks[at].scales else 1
            self._aggregates.append(COUNT)
            s.take([at, *s.find("common", "count")])
            column = None
        elif measure := measure or self._any_measure(at, sign):
            column, sign = self._chosen(measure), measure.sign
        else:
            return
        places = [each for each in s.find("ordinal") if s.was(each + 1) in _RANKING and s.marks[each].literal]
        place = int(literal.value) if places and (literal := s.marks[places[0]].literal) else None
        directions = s.find("ascending", "descending")
        sign = (1 if s.was(directions[0]) == "descending" else -1) if directions else sign
        is_plural_top = bool(tops) and not degrees and s.word(s.beside(at, 1)).endswith("s")
        is_list = bool(sorts or directions) or not (degrees or tops) or is_plural_top or self._rivals is not None
        self._order = Order(column, sign > 0, None if place else limit or (None if is_list else 1), place)
        twins = [each for each in degrees[1:] if s.word(each) == s.word(at)]
        for clause in (each for each in self._clauses if twins and each.first < twins[0] < each.last and column):
            self._group = Group(clause.readings[0].columns)  # "the cheapest starter and the cheapest main"
            s.take(twins + [each + 1 for each in twins if s.word(each + 1) == s.word(at + 1)])
        s.take([at, *tops, *sorts, *places[:1], *directions, *s.find("by")])
        s.take(each - 1 for each in [by] if each and s.says("table_order", each - 1))
        if sorts:
            s.take(
                each
                for each in s.find(*DEGREES)
                if s.word(each) and s.marks[each].scales[:1] and s.marks[each].scales[0].kind
            )
        if column and column.kind == "number":
            self._rank_groups(at, column)

    def _earlier_measure(self, at: int, sign: int) -> Measure | None:
        """ "And the lowest?"."""
        before = self._before
        columns = [each.column for each in (before.order, *before.aggregates) if each and each.column] if before else []
        return Measure([(columns[0],)], [at], sign) if columns else None

    def _any_measure(self, at: int, sign: int) -> Measure | None:
        """A column further off: "which city sold the most?", "the top 3"."""
        s = self._s
        if s.was(at + 1) == "column" and at + 1 != self._head and s.fields(at + 1, "text"):
            return None  # "the highest priority"
        if s.marks[at].scales and not s.says("table_plain", at) and "rating" not in s.marks[at].scales[0].names:
            return None
        sign *= s.marks[at].scales[0].sign if s.marks[at].scales else 1
        if named := [each for each in s.find("column") if s.fields(each, "number")]:
            return Measure(
                s.fields(named[0], "number"), [at, named[0]], sign, s.marks[named[0]].is_guess or len(named) > 1
            )
        numbers = s.vocabulary.numbers
        for other in s.find("unknown"):
            if field := s.likest(other, numbers):
                return Measure([field], [at, other], sign, True)
        totals = [each for each in s.vocabulary.money if self._adds_up(each[0])]
        return Measure(fields[:1], [at], sign, True) if len(fields := totals or numbers) == 1 else None

    def _rank_groups(self, at: int, column: Column) -> None:
        """ "Which team has the most goals?" adds them up, but "which team has the tallest player?" does not."""
        s = self._s
        stated = [each for each in s.find("sum", "average", "median") if each > at or s.says("table_comparative", at)]
        is_total = self._adds_up(column) or (
            s.says("table_amount", at) and s.was(at + 1) == "column" and not self._is_rate(column)
        )
        is_of_row = s.was(s.beside(at, 1, "adjective")) == "subject" or any(
            s.kind(each) == "subject" for each in range(at, at + 3)
        )
        if self._group or self._order is None or (is_of_row and not stated):
            return
        head = s.marks[self._head].fields[0][0] if self._head is not None and s.was(self._head) == "column" else None
        repeats = head is not None and s.vocabulary.samples.get(head, ((), 0))[1] < s.vocabulary.table.rows
        if not (stated or is_total) and repeats and self._order.limit == 1:
            s.assumed.setdefault(at, column.name)  # Its total or its average may be meant.
            return
        if not (stated or is_total or repeats or self._rivals) or not self._group_by_head():
            return
        function = (
            _FUNCTIONS[s.was(stated[0])][0]
            if stated
            else "average"
            if self._is_rate(column) or (s.marks[at].scales and not is_total)
            else "sum"
        )
        if not (stated or is_total):
            s.assumed.setdefault(at, column.name)
        self._aggregates.append(Aggregate(function, column))
        self._order = replace(self._order, column=None)
        s.take([*stated[:1], *s.find("count")])

    def _adds_up(self, column: Column) -> bool:
        names = in_any_language("table_totalled") | in_any_language("table_quantity")
        return self._is_spent(column) or (
            bool(names & {*self._s.vocabulary.words[column]}) and not self._is_rate(column)
        )

    def _is_spent(self, column: Column) -> bool:
        """Costs add up in a ledger, unlike prices in a catalogue."""
        s, vocabulary = self._s, self._s.vocabulary
        is_ledger = (
            in_any_language("table_ledgers") & {*name_words(vocabulary.table.name)}
            and "price" not in vocabulary.words[column]
        )
        return (column,) in vocabulary.money and (bool(is_ledger) or s.says("table_spending", *range(len(s.marks))))

    def _is_rate(self, column: Column) -> bool:
        s = self._s
        return (
            column.unit == "%" or "per" in s.vocabulary.words[column] or column in s.vocabulary.named(s.grammar.price)
        )

    def _figure_of(self, at: int) -> Measure | None:
        s = self._s
        after, before = s.beside(at, 1, "count", "and", *_FUNCTIONS), s.beside(at, -1, "and", *_FUNCTIONS)
        free = [each for each in s.find("column") if s.fields(each, "number")]
        for side in ([after] if s.was(after) == "column" else []) + [before] * (before in free) + free:
            if fields := s.fields(side, "number"):
                return Measure(fields, [side], is_guess=s.marks[side].is_guess)
        for side in s.find("adjective", "asks"):
            if (scaled := s.scaled(side)) and scaled.fields[0][0].kind == "number":
                return scaled
        numbers = s.vocabulary.numbers
        for side in s.find("unknown") if not s.has("count") or s.was(at) != "sum" else ():
            if field := s.likest(side, numbers):
                return Measure([field], [side], is_guess=True)
        if not s.has("count", "subject") and (earlier := self._earlier_measure(at, 1)):
            return earlier
        totals = [each for each in s.vocabulary.money if self._adds_up(each[0])]
        is_count = s.has("count") or (s.was(at) == "sum" and s.was(at + 1) in ("subject", "value") and not totals)
        return Measure(totals, [at], is_guess=s.was(at + 1) == "subject") if totals and not is_count else None

    def _read_aggregates(self) -> None:
        s = self._s
        for at in s.find(*_FUNCTIONS):
            if measure := self._figure_of(at):
                columns = [self._chosen(measure)]
                last = measure.marks[0]
                while (
                    s.kind(last + 1) == "and"
                    and s.kind(more := s.beside(last + 1, 1)) == "column"
                    and s.fields(more, "number")
                ):
                    columns.append(self._chosen(Measure(s.fields(more, "number"), [last := more])))
                self._aggregates += [Aggregate(each, column) for column in columns for each in _FUNCTIONS[s.was(at)]]
                s.take([at, *s.find("count")[: 0 if s.has("and") else 1]])
            elif s.was(at) == "sum" and (s.has("count") or s.was(at + 1) in ("subject", "value")):
                s.marks[at] = replace(s.marks[at], kind="count")  # "total number of bikes"
        if self._aggregates and (self._having or self._rivals or (self._head is not None and not s.has("count"))):
            self._group_by_head()
        for at in s.find("share") if self._clauses and not self._aggregates and not self._group else ():
            self._aggregates.append(Aggregate("share"))
            s.take([at])

    def _read_count(self) -> None:
        s, quantity = self._s, self._s.vocabulary.quantity
        # "How much stock" is no question about a price.
        amounts = [at for at in s.find("asks") if "price" in s.marks[at].scales[0].names and s.kind(at + 1) == "column"]
        if not (counts := s.find("count") + amounts):
            return
        s.take(counts)
        target = s.beside(counts[-1], 1, "list")
        amounts = [at for at in s.find("column") if s.fields(at, "number")]
        if self._order and self._order.column and not self._group:
            return  # "How many gears does the cheapest have?"
        if self.names_rows and not self._group and (amounts or quantity):
            if not amounts and quantity:
                self._aggregates.append(Aggregate("sum", quantity))
        elif amounts and (amounts[0] == target or self._adds_up(s.fields(amounts[0], "number")[0][0])):
            own = Measure(s.fields(amounts[0], "number"), amounts[:1], is_guess=s.marks[amounts[0]].is_guess)
            self._aggregates += [COUNT] * (amounts[0] != target) + [Aggregate("sum", self._chosen(own))]
        elif target == self._head and not self._group and not self.names_rows and self._group_by_head():
            self._aggregates.append(COUNT)
        elif not (self.names_rows and (s.find("column") or self._names_one_row())):
            # Whether rows or pieces are meant, the reply has it. Rows with no name of their own are only lots.
            is_in_lots = not s.vocabulary.label or s.says("table_quantity", target)
            total = (
                [Aggregate("sum", quantity)]
                if quantity and (is_in_lots or not s.has("subject") or s.has("personal") or s.has("column"))
                else []
            )
            self._aggregates += [*total, COUNT] if is_in_lots else [COUNT, *total]
            s.take([target] * (bool(total) and s.says("table_quantity", target)))

    def _names_one_row(self) -> bool:
        """Then "how many" asks for one of its cells."""
        vocabulary = self._s.vocabulary
        is_unique = (
            vocabulary.label in vocabulary.samples and vocabulary.samples[vocabulary.label][1] == vocabulary.table.rows
        )
        return (
            is_unique and not self._s.has("subject") and [len(each.readings[0].values) for each in self._clauses] == [1]
        )

    def _read_shown(self) -> list[Column]:
        s, vocabulary, shown = self._s, self._s.vocabulary, []
        for at in s.find("column", "asks", "how", "year", "month"):
            if s.kind(at) == "column":
                columns = [column for field in s.marks[at].fields for column in field]
                is_mentioned = any(columns[0] in each.readings[0].columns for each in self._clauses)
                is_condition = s.was(at + 1) == "subject" and at != self._head and not self.names_rows
                is_figured = bool(self._aggregates) and not self._group
                if s.marks[at].is_guess and (self.names_rows or at < 4) and not is_figured:
                    s.assumed[at] = columns[0].name
                elif s.marks[at].is_guess or (
                    (is_condition or is_figured) and not is_mentioned and not self._is_figure(columns[0])
                ):
                    continue
            elif s.kind(at) == "how":
                if s.kind(at + 1) != "adjective" or not (scaled := s.scaled(at + 1)):
                    continue
                columns = [field[0] for field in scaled.fields]
                s.take([at + 1])
            elif s.kind(at) == "asks":
                columns = vocabulary.named(s.marks[at].scales[0])
                if s.marks[at].scales[0].kind:
                    columns = [*columns, *(each for each in vocabulary.table.columns if each.kind == "time")]
                    columns += vocabulary.named(s.marks[at].scales[0]._replace(kind=""))
                if not columns and "price" in s.marks[at].scales[0].names and not s.has("column"):
                    continue
            elif not (columns := vocabulary.dates) or at != self._head:
                continue
            shown += columns
            s.take([at])
        return [each for each in shown if each not in vocabulary.titles]

    def _is_figure(self, column: Column) -> bool:
        return any(each.column == column for each in self._aggregates)

    def _settle_group(self, shown: list[Column]) -> None:
        """Gives a group something to compute, and lists the values of a column where no rows are asked for."""
        s, vocabulary = self._s, self._s.vocabulary
        if (
            self._head is not None
            and not self._group
            and not self._order
            and not self._aggregates
            and s.was(self._head) == "column"
        ):
            column = s.marks[self._head].fields[0][0]
            is_long = not self._clauses or vocabulary.table.rows > _SMALL_TABLE
            is_category = vocabulary.samples.get(column, ((), vocabulary.table.rows))[1] < vocabulary.table.rows * 0.8
            if self._having or (
                is_long
                and is_category
                and not self.names_rows
                and not s.has("subject", "earlier")
                and not self._before
                and len(shown) == 1
            ):
                s.used.discard(self._head)
                if self._group_by_head():
                    shown.clear()
        is_of_rows = (
            self.names_rows or s.has("subject", "earlier", "list") or self._order or self._aggregates or self._group
        )
        if shown and not is_of_rows and all(each.kind == "number" and self._adds_up(each) for each in shown):
            self._aggregates += [Aggregate("sum", each) for each in dict.fromkeys(shown)]  # "sales in March"
            if self._rivals:
                self._group_by_head()
        if self._rivals and not self._order and not self._aggregates and not self.names_rows and not shown:
            self._group_by_head()
        if self._group and not self._aggregates and not self._order:
            if numbers := [each for each in shown if each.kind == "number"]:
                if all(map(self._adds_up, numbers)):
                    self._aggregates += [Aggregate("sum", each) for each in numbers]
            elif not s.has("list") or not s.has("subject") or self._having:
                self._aggregates.append(COUNT)


def _swapped(lookup: Lookup, old: Column, new: Column) -> Lookup:
    """The lookup with another of the columns that its words could mean."""
    group, order = lookup.group, lookup.order
    return replace(
        lookup,
        aggregates=tuple(replace(each, column=new) if each.column == old else each for each in lookup.aggregates),
        group=replace(group, columns=(new,)) if group and group.columns[0] == old != new else group,
        order=replace(order, column=new) if order and order.column == old else order,
    )
