"""Reads a question as a lookup in one table, by rules. Where they are unsure, they give no lookup."""

from functools import cached_property
from itertools import combinations, groupby, islice, pairwise, product

from rag.routes.lookup.clauses import Clauses
from rag.routes.lookup.marks import Asked, mark
from rag.routes.lookup.typed import Action, Condition, Lookup
from rag.routes.lookup.vocabulary import Vocabulary

ACTIONS = frozenset({"list", "count", "highest", "lowest", "details"})
_NAMES = ("table", "column", "value")
_HARMLESS = {"filler", "personal", "and", "both", "earlier", "table", "list", "count", "details"}
_MOST_UNKNOWN = 2  # words
_MOST_READINGS = 12


class Reading:
    def __init__(self, asked: Asked, vocabulary: Vocabulary) -> None:
        self.asked = asked
        self.vocabulary = vocabulary
        self.marks = mark(asked, vocabulary)
        self.kinds = {each.kind for each in self.marks}
        self.clauses = Clauses(asked, self.marks, vocabulary)

    @cached_property
    def relevance(self) -> int:
        """How much of the question is in the table's own words."""
        return sum(each.end - each.start for each in self.marks if each.kind in _NAMES)

    @property
    def sounds_like_lookup(self) -> bool:
        """Whether it is enough like a lookup to be worth a planning call."""
        names = sum(each.kind in _NAMES for each in self.marks)
        return names > 1 or ("table" in self.kinds and bool(self.kinds & {*ACTIONS, "number"}))

    @property
    def points_back(self) -> bool:
        """ "How many of them...", but not "all plans and their prices"."""
        return next((each.kind for each in self.marks if each.kind in ("earlier", "table", "value")), "") == "earlier"

    @cached_property
    def left_over(self) -> list[int]:
        """The marks that the lookup would ignore."""
        kinds = map(self.clauses.kind, range(len(self.marks)))
        return [at for at, kind in enumerate(kinds) if kind and kind not in _HARMLESS and at not in self._asked_for]

    @cached_property
    def lookups(self) -> list[Lookup]:
        """One for each way to read it."""
        if "prose" in self.kinds or self.points_back or self._is_tangled() or not self._is_lookup():
            return []
        action: Action = "count" if "count" in self.kinds and not self._asked_for else "list"
        by = None
        for word, column in self.clauses.extremes:
            action = "highest" if self.marks[word].kind == "highest" else "lowest"
            by = next(field[0] for field in self.marks[column].fields if field[0].kind == "number")
        shown = tuple(column for at in self._asked_for for field in self.marks[at].fields for column in field)
        readings = islice(product(*(clause.readings for clause in self.clauses.found)), _MOST_READINGS)
        return [Lookup(self.vocabulary.table, each, action, by, shown, self._unapplied()) for each in readings]

    @cached_property
    def _asked_for(self) -> list[int]:
        """Columns that are to be shown. Elsewhere a bare column is a condition: "plans with a discount"."""
        clauses, found = self.clauses, []
        subjects = [at for at, each in enumerate(self.marks) if each.kind == "table"]
        subject = min(subjects + [clause.first for clause in clauses.found], default=0)
        for at in (at for at in range(len(self.marks)) if clauses.kind(at) == "column"):
            before = clauses.beside(at, -1, ("filler", "and"))
            is_counted = "count" in self.kinds and self.marks[at].fields[0][0].kind == "text"
            opens = at < subject or clauses.kind(before) == "earlier" or before in found
            qualifies = at + 1 == subject and self.asked.text[self.marks[at].end : self.marks[subject].start].isspace()
            if clauses.names_rows or (opens and not is_counted and not qualifies):
                found.append(at)
        return found

    def _unapplied(self) -> tuple[str, ...]:
        runs = [[at for _, at in run] for _, run in groupby(enumerate(self.left_over), lambda pair: pair[1] - pair[0])]
        return tuple(self.asked.text[self.marks[run[0]].start : self.marks[run[-1]].end] for run in runs)

    def _is_lookup(self) -> bool:
        clauses, names_table = self.clauses, "table" in self.kinds
        count, is_asked = len(clauses.found), bool(self.kinds & ACTIONS)
        if self.left_over:
            unknown = sum(self.marks[at].kind == "unknown" for at in self.left_over)
            is_doubtful = "personal" in self.kinds or clauses.names_rows or any(each.is_guess for each in self.marks)
            is_anchored = count > 0 and (is_asked or count + names_table > 1)
            return is_anchored and not is_doubtful and unknown <= min(_MOST_UNKNOWN, count + names_table)
        if not count:
            # "What is the maximum size?" may be about anything.
            return (
                (is_asked or bool(self._asked_for)) if names_table else bool(clauses.extremes) and "list" in self.kinds
            )
        if count == 1 and clauses.found[0].readings[0].columns[0] in self.vocabulary.yes:
            return names_table  # "Which SSO is there?" is about SSO, not about the rows that have it.
        # "What is Docker?" is for the docs, even if a table lists Docker.
        spans = (self.asked.text[each.start : each.end] for each in self.marks if each.kind == "value")
        is_full_name = clauses.names_rows and any(" " in span for span in spans)
        return is_asked or names_table or count > 1 or bool(self._asked_for) or is_full_name

    def _is_tangled(self) -> bool:
        """Whether it may mean something other than all its conditions at once."""
        clauses = self.clauses
        if len(clauses.extremes) > 1 or any(self.marks[at].kind in ("or", "not", "except") for at in self.left_over):
            return True
        for left, right in combinations(clauses.found, 2):
            # "Red shirts and blue hats"
            if left.fields & right.fields and _picks(left.readings[0]) and _picks(right.readings[0]):
                return "both" not in self.kinds
        for left, right in pairwise(clauses.found):
            # "Except red shirts" denies the pair; "non-red shirts" does not.
            opener = self.marks[left.first].kind
            follows_subject = any(each.kind in ("table", "value") for each in self.marks[: left.first])
            is_pair = right.first == left.last + 1 and self.marks[right.first].kind == "value"
            if is_pair and (opener == "except" or (opener == "not" and follows_subject)):
                return True
        return False


def _picks(condition: Condition) -> bool:
    return condition.operator == "=" and not condition.negated
