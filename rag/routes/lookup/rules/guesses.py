"""Checks a finished lookup against its question. Whatever the words do not plainly say is a guess.

The rules that read a question may fill gaps freely. These checks ask for the words behind each part of the result,
so a rule that forgets to own up to a guess still cannot make it exact.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from rag.routes.lookup.grammar import key, split
from rag.routes.lookup.rules.bounds import LITERALS, with_like_unit
from rag.routes.lookup.rules.draft import COUNT, RANKING, Draft
from rag.routes.lookup.rules.figures import FUNCTIONS
from rag.routes.lookup.rules.sentence import Clause, Sentence
from rag.routes.lookup.typed import Guess, Lookup
from rag.tables.schema import Column

_Found = Iterator[tuple[int, str | Lookup]]  # a mark, and what it was taken to mean
_CATEGORIES = 200  # values; a column with more holds names


def guesses(draft: Draft, lookup: Lookup) -> tuple[Guess, ...]:
    """Those that the rules noted while reading, and those that the checks find: one for each stretch of words."""
    s = draft.s
    found: dict[int, str | Lookup] = dict(s.assumed)
    for check in (_rows, _columns, _values, _figures, _degrees, _groups, _scopes, _shown, _asked_for):
        for at, meaning in check(draft, lookup):
            if check is _rows or meaning not in found.values():
                found.setdefault(at, meaning)
    return tuple(Guess(s.text(at), meaning) for at, meaning in sorted(found.items()))


def as_guess(question: str, lookup: Lookup) -> Lookup:
    """For a question that could as well have been read as another lookup."""
    return replace(lookup, assumed=(*lookup.assumed, Guess(question, replace(lookup, assumed=()))))


def _rows(draft: Draft, lookup: Lookup) -> _Found:
    """Only the table's own words surely mean all of its rows."""
    s = draft.s
    nouns = [at for at in s.find("subject") if s.marks[at].is_guess] + s.unknown_rows_noun()
    yield from ((at, Lookup(lookup.table)) for at in nouns)


def _columns(draft: Draft, lookup: Lookup) -> _Found:
    """A column that is compared, ranked, added up or grouped by must be named, or be the only one that can be meant."""
    s, vocabulary = draft.s, draft.s.vocabulary
    used = [
        (clause.first, reading.columns[0])
        for clause in draft.clauses
        for reading in clause.readings[:1]
        if reading.columns and not clause.readings[1:] and not _has_value(s, clause, reading.columns[0])
    ]
    asking = [*s.positions(*RANKING, *FUNCTIONS, "each", "count", "asks"), 0][0]
    computed = [each.column for each in (lookup.order, *lookup.aggregates) if each and each.column]
    computed += lookup.group.columns[:1] if lookup.group and not draft.rivals else ()
    earlier = draft.earlier_measure(0, 1)
    chosen = [field[0] for field in (*draft.choices, *(earlier.fields if earlier else ()))]  # by the member
    used += [(asking, each) for each in computed if each not in chosen]
    for at, column in used:
        naming = [each for each in range(len(s.marks)) if any(column in field for field in s.marks[each].fields)]
        is_sure = not all(s.marks[each].is_guess for each in naming) if naming else s.has("count")
        is_counted = column == vocabulary.quantity and is_sure
        if not (is_counted or any(_names(s, each, column) for each in naming) or _is_implied(s, column)):
            yield [*naming, at][0], column.name


def _has_value(s: Sentence, clause: Clause, column: Column) -> bool:
    """Whether a cell is named, which shows its column."""
    meanings = (each for mark in s.marks[clause.first : clause.last + 1] for each in mark.values)
    return any(column in each.columns for each in meanings)


def _names(s: Sentence, at: int, column: Column) -> bool:
    """By its whole name or its main word. "Fee" names Daily fee, but "daily" does not, nor does a word like it."""
    here = s.marks[at]
    if here.is_guess or here.is_by_meaning:
        return False
    if any(each.kind != "part" for each in here.meanings if column in each.columns):
        return True
    words = s.vocabulary.main_words(column, s.grammar)
    said = {s.grammar.stem(form) for form in s.asked.forms[here.first]}
    unsaid = [word for word in words if s.grammar.stem(word) not in said]
    is_abbreviated = len(words) == 1 and not said & {*map(s.grammar.stem, s.vocabulary.words[column])}
    is_deed = words[-1].endswith(tuple(s.grammar.language.entries("table_verb_endings"))) and column.kind != "text"
    heads = [] if column in s.vocabulary.yes else words[-2:] if is_deed else words[-1:]  # "Hours played" has two.
    return not unsaid or is_abbreviated or any(each not in unsaid for each in heads)


def _is_implied(s: Sentence, column: Column) -> bool:
    """By an adjective, a unit or a kind of value that fits no other column."""
    vocabulary = s.vocabulary
    if [column] in (vocabulary.dates, vocabulary.clocks):
        return True
    for at, mark in enumerate(s.marks):
        if (scaled := s.scaled(at)) and scaled.fields == [(column,)] and not scaled.is_guess:
            return True
        if mark.kind == "asks" and column.kind == "text" and vocabulary.people(mark.scales[0]) == [column]:
            return True
        unit = s.grammar.units.get(s.word(at), s.word(at)) if mark.kind == "unit" else ""
        if with_like_unit(s, unit or (mark.literal.unit if mark.literal else "")) == [(column,)]:
            return True
    is_place = column == vocabulary.place and s.has("ordinal", "top", "bottom", "number")
    is_code = column == vocabulary.code and s.has("subject")
    return is_place or is_code or (vocabulary.numbers == [(column,)] and s.has(*LITERALS, "sum"))


def _values(draft: Draft, lookup: Lookup) -> _Found:
    """A value must be spelt as in the table, and no other cell or column may have as good a claim to the word."""
    s, vocabulary = draft.s, draft.s.vocabulary
    for clause in draft.clauses:
        condition = clause.readings[0]
        if clause.readings[1:] or not condition.columns:  # The member is asked which is meant.
            continue
        if condition.operator == "filled" and not vocabulary.is_sparse(condition.columns[0]):
            is_stock = condition.columns[0] == vocabulary.stock  # Every row has it, so the word meant something else.
            yield from [(clause.first, Lookup(lookup.table, (condition,)))] * (not is_stock)
        span, column = range(clause.first, clause.last + 1), condition.columns[0]
        is_placed = any(s.was(at) == "column" for at in span) or any(
            s.says(name, *range(s.beside(clause.first, -1), clause.first))
            for name in ("table_from", "table_to", "table_takes")
        )
        for at in (each for each in span if s.was(each) == "value"):
            here = s.marks[at]
            if not (own := next((each for each in here.values if column in each.columns), None)):
                continue
            cell = own.contains or own.cells[0]
            others = {each.columns[0] for each in here.values if column not in each.columns and not each.contains}
            is_subject = (
                column == vocabulary.label and bool(lookup.shown or lookup.order) and not others & {*lookup.shown}
            )
            is_shared = any(not each.is_linked for each in others) and not (is_placed or is_subject)
            # "Maria" may be someone who is not in the table, rather than a slip for Marta.
            said, spelt = key(s.asked.words[here.first : here.last + 1]), key(split(cell))
            is_other_word = here.is_misspelt and len(said) == len(spelt) and sorted(said) != sorted(spelt)
            if here.is_by_meaning or is_shared or is_other_word:
                yield at, f"{column.name}: {cell}"
            elif column not in vocabulary.naming and len(vocabulary.contents.values.get(column, ())) < _CATEGORIES:
                # Is a Session IPA an IPA?
                longer = vocabulary.holding([{word} for word in split(cell)], cell) if not own.contains else []
                cells = {each for meaning in longer if column in meaning.columns for each in meaning.cells}
                if not cells <= {*condition.values}:
                    yield at, f"{column.name} = {cell}"


def _figures(draft: Draft, lookup: Lookup) -> _Found:
    """A total or an average must be asked for, and so must a ranking by the number of rows."""
    s = draft.s
    asked = {function for mark in s.marks for function in FUNCTIONS.get(mark.kind, ())}
    ranking = s.positions(*RANKING)
    asks_amount = s.has("count") or any("price" in s.marks[at].scales[0].names for at in s.positions("asks"))
    by = lookup.group.columns[0] if lookup.group else None
    is_row_each = by in s.vocabulary.samples and not draft.repeats(by) and by not in s.vocabulary.lists
    for each in lookup.aggregates if not is_row_each else ():
        is_asked = each.function in asked or (each.function == "sum" and asks_amount and not lookup.order)
        if each.function in ("sum", "average") and not is_asked:
            naming = [at for at, mark in enumerate(s.marks) if (each.column,) in mark.fields]
            yield [*naming, *ranking, 0][0], Lookup(lookup.table, aggregates=lookup.aggregates, group=lookup.group)
    if ranking and lookup.order and lookup.aggregates == (COUNT,):
        is_common = any(s.marks[at].rule.kind == "common" for at in s.positions("common"))
        counted = any(at > ranking[0] for at in (*s.positions("subject"), *(each.first for each in draft.clauses)))
        if not (is_common or counted or draft.rivals or s.has("count")):
            yield ranking[0], Lookup(lookup.table, aggregates=(COUNT,), order=lookup.order)


def _degrees(draft: Draft, lookup: Lookup) -> _Found:
    """A word such as "heaviest" must rank by the column that it fits, if there is one."""
    s, column = draft.s, lookup.order and lookup.order.column
    for at in s.positions(*RANKING) if column else ():
        fitting = [each for scale in s.marks[at].scales for each in s.vocabulary.named(scale) if each.kind != "text"]
        if column and fitting and column not in fitting and not s.says("table_plain", at):
            yield at, column.name


def _groups(draft: Draft, lookup: Lookup) -> _Found:
    """Where a name has several rows, counting rows is not counting names. A "per" must have led to groups."""
    s = draft.s
    if lookup.aggregates[:1] == (COUNT,):
        for at in s.positions("subject"):
            named = [each.columns for each in s.marks[at].meanings if each.kind == "column"]
            if any(draft.repeats(each[0]) and not (lookup.group and lookup.group.columns == each) for each in named):
                yield at, Lookup(lookup.table)
    if not lookup.group and (lookup.aggregates or lookup.order):
        for at in s.find("each"):
            target = s.beside(at, 1)
            if s.was(target) in ("column", "value") and not s.fields(target, "number"):
                yield at, replace(lookup, conditions=(), assumed=())


def _scopes(draft: Draft, lookup: Lookup) -> _Found:
    """How far "or" and "not" reach must be beyond doubt: not so in "A and B or C" or "not A and B"."""
    s, whole = draft.s, Lookup(lookup.table, lookup.conditions)
    for clause in draft.clauses:
        if clause.readings[0].otherwise:
            links = [at for at in s.positions("or") if clause.first < at < clause.last]
            if not links or draft.clauses[1:]:
                yield [*links, clause.first][0], whole
    for left, right in pairwise(draft.clauses):
        link = left.last + 1
        if left.readings[0].negated and s.was(link) in ("and", "or") and right.first == link + 1:
            is_bare = s.was(right.first) in ("value", "column") and right.readings[0].operator in ("=", "filled")
            is_nor = s.grammar.has("negation", s.word(link))
            if is_bare and not is_nor and s.was(left.first) in ("not", "except"):
                yield link, whole


def _shown(draft: Draft, lookup: Lookup) -> _Found:
    """In "which trails have toilets?", a column that is only shown may have been meant to choose the rows."""
    s = draft.s
    if draft.names_rows or draft.follows_row or s.has("asks", "how") or s.says("table_whether", 0):
        return
    applied = {column for each in lookup.conditions for column in each.columns}
    applied |= {each.column for each in (lookup.order, *lookup.aggregates) if each and each.column}
    applied |= {*(lookup.group.columns if lookup.group else ())}
    for at in s.positions("column"):
        before, column = s.beside(at, -1), s.marks[at].fields[0][0]
        is_described = s.was(before) in ("subject", "value") and before != at - 1
        if is_described and column in lookup.shown and column not in applied:
            yield at, Lookup(lookup.table, shown=(column,))


def _asked_for(draft: Draft, lookup: Lookup) -> _Found:
    """The cell that is given must be of the kind that was asked for: a date does not say who."""
    s = draft.s
    for at in s.positions("asks") if draft.names_rows and lookup.shown and not (lookup.order or draft.rivals) else ():
        scale = s.marks[at].scales[0]
        if not scale.kind and "price" not in scale.names and all(each.kind != "text" for each in lookup.shown):
            yield at, lookup.shown[0].name
