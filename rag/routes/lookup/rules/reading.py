"""Reads a question as a lookup in one table, and keeps account of every word that the lookup does not apply."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, groupby, islice, pairwise, product

from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.clauses import clauses, picks_rows
from rag.routes.lookup.rules.draft import RANKING, Draft
from rag.routes.lookup.rules.figures import FUNCTIONS
from rag.routes.lookup.rules.follow_up import continued, is_follow_up, leaves_filters_open, points_back
from rag.routes.lookup.rules.goal import goals
from rag.routes.lookup.rules.guesses import as_guess, guesses
from rag.routes.lookup.rules.marks import NAMES, Mark
from rag.routes.lookup.rules.meaning import Likeness
from rag.routes.lookup.rules.ranking import take_limit
from rag.routes.lookup.rules.sentence import FILLER, Sentence
from rag.routes.lookup.typed import Condition, Lookup
from rag.routes.lookup.vocabulary import Vocabulary
from rag.tables.units import converted

# Words that only many rows together can answer.
_OF_MANY = (*FUNCTIONS, *RANKING, "count", "share", "sort", "than", "versus", "<", ">", "<=", ">=")
_HARMLESS = {*FILLER, "and", "both", "earlier", "subject", "list", "details", "each", "by", "named"}
_MOST_LEFT = 3  # words
_MOST_READINGS = 12


class TableReading:
    """`before` is the conversation's last lookup in this table, which the question may follow up."""

    def __init__(
        self, asked: Asked, vocabulary: Vocabulary, likenesses: Mapping[str, Likeness], before: Lookup | None = None
    ) -> None:
        self.vocabulary = vocabulary
        self.sentence = s = Sentence(asked, vocabulary, likenesses)
        self.needs_context = is_follow_up(s)
        self.follows = before is not None and self.needs_context
        self._last, self._before = before, before if self.follows else None
        self._names = [at for at, each in enumerate(s.marks) if each.kind in NAMES and not each.is_guess]
        # How much of the question is in the table's own words.
        self.relevance = sum(len(s.text(at)) for at in self._names)
        self._firmness = sum(0.5 if _is_weak(s.marks[at]) else 1 for at in self._names)
        limit, limit_at = take_limit(s), set(s.used)
        self._clauses = clauses(s)
        self._draft = draft = Draft(s, self._clauses, limit, self._before)
        self._goals, self._names_rows = goals(draft), draft.names_rows
        self._is_of_groups = draft.head is not None
        self._absorb_verbs()
        self._absorb_rates()
        self.left_over = [at for at in range(len(s.marks)) if s.kind(at) and s.kind(at) not in _HARMLESS]
        if points_back(s) and not self.follows:  # "which of those", with no result before it
            self.left_over = sorted(self.left_over + [at for at in s.find("earlier")[:1] if s.says("table_those", at)])
        if limit and not self._goals[0].order:
            self.left_over = sorted([*self.left_over, *limit_at])
        self._guessed = {*s.assumed, *(at for at in s.find("subject") if s.marks[at].is_guess)}
        self.doubts = len(self.left_over) + len(self._guessed) / 2
        # One for each way to read it.
        self.lookups = self._lookups() if self._is_lookup() and not self._is_tangled() else []

    @property
    def last_resort(self) -> Lookup | None:
        """A reading that has too little to go on, unless search points to the table as well."""
        s, goal = self.sentence, self._goals[0]
        is_read = (self._clauses or goal.aggregates or goal.order) and len(self.left_over) <= _MOST_LEFT
        is_prose = s.has("prose", "earlier") or (len(s.marks) < 3 and s.says("question", 0) and not goal.order)
        lookups = self._lookups() if is_read and not is_prose and not self._is_tangled() else []
        return lookups[0] if len(lookups) == 1 else None

    @property
    def strange_words(self) -> set[str]:
        """Those that may be understood by meaning."""
        s = self.sentence
        unknown = [at for at, each in enumerate(s.marks) if each.kind == "unknown"]
        pairs = {f"{s.word(at)} {s.word(at + 1)}" for at in unknown if at + 1 in unknown and s.gap(at, at + 1) == "-"}
        return {*map(s.word, unknown), *pairs, *(s.word(at) for at in self.left_over if s.marks[at].scales)}

    @property
    def is_about_many(self) -> bool:
        """Whether it asks for a count, a comparison or a list."""
        s = self.sentence
        is_described = s.has("list", "subject") or bool(self._clauses)
        is_listed = s.has("list") and s.has("subject")
        is_listed = is_listed or bool(self._goals[0].aggregates)
        return s.has(*_OF_MANY, "each", "between") or is_listed or (is_described and not self._names_rows)

    @property
    def sounds_like_lookup(self) -> bool:
        """Whether it is enough like a lookup to be worth a planning call."""
        s = self.sentence
        is_named = len(self._names) > 1 or (s.has("subject") and s.has(*_OF_MANY, "list", "number"))
        return is_named and len(self.left_over) <= _MOST_LEFT + len(self._names)

    @property
    def is_plainly_of_table(self) -> bool:
        """Whether the docs need not be searched. "What is Docker?" is for them, even if a table lists Docker."""
        s, goal = self.sentence, self._goals[0]
        is_asked = s.has(*_OF_MANY, "list", "details", "asks")
        if s.has("personal") and not is_asked:
            return False
        is_full_name = self._names_rows and any(" " in s.text(at) for at in self._names)
        has_goal = bool(goal.aggregates or goal.order or goal.shown)
        # With no word of the table's, "when is the next?" may be about anything.
        if self._firmness < 1 and (self._names or not s.has("number")) and not self.follows:
            return False
        if self.follows or is_full_name or self._firmness > 1:
            return True
        return (is_asked and (s.has("subject", "value") or (s.has("list") and has_goal))) or (
            bool(self._clauses) and (has_goal or s.has("subject"))
        )

    def _absorb_verbs(self) -> None:
        """The verb adds nothing to "books written by Orwell", if Orwell is in the column that it resembles."""
        s = self.sentence
        named = [at for at in s.used if not s.is_strange(at)]
        # Columns that the verb alone brought in do not count.
        guessed = set(s.assumed.values())
        applied = [
            column for each in self._clauses for column in each.readings[0].columns if column.name not in guessed
        ]
        applied += [field[0] for at in named for field in s.marks[at].fields]
        applied += [
            column for at in named if s.was(at) == "asks" for column in self.vocabulary.named(s.marks[at].scales[0])
        ]
        for at in filter(s.is_strange, range(len(s.marks))):
            if s.is_verb(at) and (s.was(at) == "subject" or s.resembles(at, applied)):
                s.take([at])
                s.assumed.pop(at, None)

    def _absorb_rates(self) -> None:
        """The month adds nothing to "under 900 a month", if the column is "Monthly rent"."""
        s, goal = self.sentence, self._goals[0]
        columns = [column for each in self._clauses for column in each.readings[0].columns]
        columns += [*goal.shown, *goal.measured]
        own = [word for each in columns for word in (*self.vocabulary.words.get(each, ()), each.unit.partition("/")[2])]
        for at in s.find("unknown", "year", "month", "unit"):
            is_rate = s.was(at - 1) in ("each", "number") or s.says("table_one", at - 1)
            said = s.word(at).removesuffix("y")
            is_its = any(
                word.startswith(said) or converted(1, s.word(at), word.removesuffix("ly")) == 1 for word in own
            )
            if is_rate and is_its and (s.was(at - 1) != "number" or s.gap(at - 1, at) == "/"):
                s.take([at])

    def _is_lookup(self) -> bool:
        s, goal = self.sentence, self._goals[0]
        computes = goal.computes
        asks = computes or bool(self._clauses)
        if s.has("prose") or (s.has("earlier") and not self.follows and not self._names):
            return False
        if self.follows:
            return len(self.left_over) <= 1 and (asks or bool(goal.shown) or s.has("list", "details"))
        if self.doubts:
            return (asks or (s.has("subject") and s.has("list"))) and self._is_mostly_known(computes)
        if not asks or s.has("subject"):
            return s.has("subject")
        if len(self._names) != 1 or len(self._clauses) > 1 or computes or self._names_rows:
            return bool(self._names or self._clauses or not goal.aggregates)
        # "What is Europe?" and "What is SSO?" are about the thing, not about the rows that have it.
        is_flag = any(field[0] in self.vocabulary.yes for field in s.marks[self._names[0]].fields)
        is_definition = s.has("value") and len(s.marks) < 4 and not s.says_anywhere("preposition")
        is_phrase = not s.says("question", 0) and (len(s.marks) > 1 or s.word(0).endswith("s"))
        is_described = s.marks[self._names[0]].is_denied or is_phrase
        return s.has("list", "asks", "not", "except") or is_described or not (is_flag or is_definition)

    def _is_mostly_known(self, computes: bool) -> bool:
        """Weighs the words that are the table's own against the others, of which verbs and guesses count half."""
        s = self.sentence
        near = [at for at in self.left_over if s.is_related(at) or s.is_verb(at)]
        is_near = near == self.left_over
        strange = len(self.left_over) - len(near) / 2 + sum(s.was(at) != "number" for at in self._guessed) / 2
        has_amount = any(s.was(at) in ("number", "date", "time") for at in s.used)
        is_asked = (computes or s.has("list", "asks", "count")) and (self._firmness != 0.5 or is_near)
        is_name = self._names_rows and self._firmness >= 1
        is_name = is_name and any(s.asked.is_capitalised(s.marks[at].first) or " " in s.text(at) for at in self._names)
        is_personal = s.has("personal") and not s.has(*_OF_MANY, "list")
        known = (
            self._firmness + has_amount + is_asked + is_name - is_personal + (s.has("subject") and not self._names) / 2
        )
        is_of_rows = all(map(s.is_related, self.left_over)) and (s.has("asks", "subject") or not self._guessed)
        is_spelt = any(not s.marks[at].is_misspelt for at in self._names)
        is_anchored = is_spelt or is_of_rows or (is_near and has_amount)
        return is_anchored and len(self.left_over) <= _MOST_LEFT and strange < known

    def _is_tangled(self) -> bool:
        """Whether leaving a word out could turn the question round."""
        s = self.sentence
        for at in self.left_over:
            if s.was(at) == "or" or (s.was(at) in ("not", "except") and s.was(s.beside(at, 1)) != "unknown"):
                return True
        if self._is_of_groups:  # "Which team has no injured players?" is not about the players that are fit.
            denials = (each for each in self._clauses if s.says("table_no", each.first))
            if any(s.was(each.last + 1) == "subject" for each in denials) or (
                s.has("both") and not self.vocabulary.lists
            ):
                return True
        for left, right in pairwise(self._clauses):
            # "Except red shirts" denies the pair; "non-red shirts" does not.
            opener = s.was(left.first)
            follows_subject = any(each.kind in ("subject", "value") for each in s.marks[: left.first])
            is_pair = right.first == left.last + 1 and s.was(right.first) == "value"
            if is_pair and (opener == "except" or (opener == "not" and follows_subject)):
                return True
        return False

    def _lookups(self) -> list[Lookup]:
        s = self.sentence
        left = [at for at in self.left_over if at not in s.unknown_rows_noun()]
        runs = [[at for _, at in run] for _, run in groupby(enumerate(left), lambda pair: pair[1] - pair[0])]
        unapplied = tuple(s.text(run[0], run[-1]) for run in runs)
        wanted = [each for each in self._clauses if each.readings[0].columns]
        checked = []
        if self._names_rows and s.says("table_whether", 0):  # "Is Kestrel red?" is answered by its colour.
            checked = [each for each in wanted if not picks_rows(s, each)]
        elif s.says("table_whether", 0) and s.was(1) == "list" and s.says("table_every", 1):
            checked = wanted[s.was(2) != "subject" :]  # "Are all road bikes red?"
        shown = tuple(column for each in checked for reading in each.readings for column in reading.columns)
        readings = product(*(each.readings for each in wanted if each not in checked))
        lookups = []
        for conditions, goal in islice(
            product(filter(self._can_hold, islice(readings, 200)), self._goals), _MOST_READINGS
        ):
            is_by_figure = goal.group and goal.aggregates
            ranked = goal.order and goal.order.column
            if (goal.having and not is_by_figure) or (is_by_figure and ranked and ranked != goal.aggregates[0].column):
                continue
            lookup = replace(goal, conditions=conditions, shown=goal.shown + shown, unapplied=unapplied)
            lookup = replace(lookup, assumed=guesses(self._draft, lookup))
            if lookup.aggregates and not lookup.group and lookup.order:  # "the total of the 3 cheapest"
                rows = Lookup(lookup.table, conditions, order=lookup.order)
                lookup = replace(lookup, conditions=(), order=None, within=rows)
            whole = continued(self._before, lookup, s, self._names_rows) if self._before else lookup
            is_open = self._last and not self._names_rows and leaves_filters_open(s, self._last, lookup, whole)
            lookups.append(as_guess(s.asked.text, whole) if is_open else whole)
        return lookups

    def _can_hold(self, conditions: tuple[Condition, ...]) -> bool:
        """No row is both "red shirts and blue hats"."""
        picks = [each for each in conditions if each.operator == "=" and not (each.negated or each.contains)]
        return not any(
            a.columns == b.columns and not (a.columns[1:] and self.sentence.has("both"))
            for a, b in combinations(picks, 2)
        )


def _is_weak(mark: Mark) -> bool:
    """Any question may have a word that is nearly one of the table's, or is part of a longer name."""
    return mark.is_part or mark.is_misspelt or mark.names_partly
