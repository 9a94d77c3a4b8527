"""Marks each stretch of a question as a rule word, a number or date, or a name from one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rag.languages.guards import conflict
from rag.languages.language import Language
from rag.routes.lookup.grammar import Rule, Scale, grammar_for, key, tokenize
from rag.routes.lookup.rules.literals import Literal, literal_at
from rag.routes.lookup.rules.meaning import CLOSE, LEAD, SAME, Likeness
from rag.routes.lookup.rules.spelling import abbreviates, is_skeleton
from rag.routes.lookup.typed import WEEKDAYS, Field
from rag.routes.lookup.vocabulary import Meaning, Vocabulary, name_words
from rag.tables.units import DURATION, is_measure, is_money

NAMES = ("subject", "column", "value")
MOST_STRANGE = 4  # words; with more, the question is about something else
_IDLE = ("unknown", "filler", "personal", "and", "or", "earlier")
_INFLECTED = 0.1  # of an edit
_NO_RULE = Rule("unknown")
_MOST_EDITS = 2.5
_LONGEST_PART = 4  # words
# Rule words that a table's own use of them does not displace, unless it is capitalised or follows its column.
_FIRM = ("personal", "prose", "and", "or", "not", "earlier", "each", "by", "than", "how", "asks", "list", "number")


class Asked:
    """A question, prepared once for all tables."""

    def __init__(self, text: str, language: Language, date_order: str | None, respelt: Mapping[str, str]) -> None:
        self.text = text
        self.tokens = [replace(each, word=respelt.get(each.word, each.word)) for each in tokenize(text)]
        self.words = [token.word for token in self.tokens]
        self.grammar = grammar = grammar_for(self.tokens, language)
        self.rules = [grammar.rule_at(self.words, at) for at in range(len(self.words))]
        self.literals = [literal_at(text, self.tokens[at:], grammar, date_order) for at in range(len(self.words))]
        self.forms = [
            dict.fromkeys(() if grammar.has("stop", word) else grammar.inflections(word), _INFLECTED) | {word: 0.0}
            for word in self.words
        ]

    def worth_reading(self, vocabularies: Sequence[Vocabulary]) -> Sequence[Vocabulary]:
        """Those that have one of its words. Any may answer a short question such as "which is cheapest?"."""
        kinds = {rule.kind for rule in self.rules}
        covered = {at + step for at, rule in enumerate(self.rules) for step in range(rule.length)}
        asks = "prose" not in kinds and (any(self.literals) or not kinds <= {*_IDLE})
        if "prose" not in kinds and len(self.words) - len(covered) <= (MOST_STRANGE if asks else 1):
            return vocabularies
        words = {form for forms in self.forms for form in forms if not self.grammar.has("stop", form)}
        return [each for each in vocabularies if each.has_any(words)] or vocabularies[: int(asks)]

    def written(self, at: int) -> str:
        return self.text[self.tokens[at].start : self.tokens[at].end]

    def is_capitalised(self, at: int) -> bool:
        written = self.written(at)
        return at > 0 and written != "I" and written[0].isupper() and not self.text.isupper()


@dataclass(frozen=True)
class Mark:
    kind: str  # a kind of rule word or literal, or: subject (the table's rows), column, value, unknown
    first: int  # tokens
    last: int
    meanings: tuple[Meaning, ...] = ()
    rule: Rule = _NO_RULE  # what it would be without the table
    literal: Literal | None = None
    scales: tuple[Scale, ...] = ()
    is_misspelt: bool = False
    is_part: bool = False  # only some words of a cell
    is_guess: bool = False  # It is only like what it stands for, so the reply has to say so.
    is_denied: bool = False  # "unpaid"

    @property
    def values(self) -> list[Meaning]:
        return [meaning for meaning in self.meanings if meaning.kind == "value"]

    @property
    def fields(self) -> list[Field]:
        """The columns that it may name."""
        whole = [meaning.columns for meaning in self.meanings if meaning.kind == "column"]
        parts = [meaning.columns for meaning in self.meanings if meaning.kind == "part"]
        return list(dict.fromkeys(whole or parts)) if self.kind in ("column", "subject") else []


def mark(asked: Asked, vocabulary: Vocabulary, likenesses: Mapping[str, Likeness]) -> list[Mark]:
    """By spelling first, then as part of a cell, and last by meaning."""
    forms = [
        own if rule.length else {**_slips(word, own, vocabulary), **own}
        for word, own, rule in zip(asked.words, asked.forms, asked.rules, strict=True)
    ]
    marks: list[Mark] = []
    while (at := marks[-1].last + 1 if marks else 0) < len(forms):
        new = _in_context(_spelled(asked, at, forms, vocabulary), marks, asked, vocabulary)
        new = _as_days(new, asked, vocabulary) or _as_part(new, marks, asked, vocabulary) or new
        if new.kind == "unknown":
            # "Sci-fi" means more than its halves.
            pair = _by_meaning(
                replace(new, last=at + 1), asked, vocabulary, likenesses.get(" ".join(asked.words[at : at + 2]), ())
            )
            new = (
                pair
                if pair.kind == "value" and pair.last < len(forms)
                else _by_form(new, asked, vocabulary)
                or _by_meaning(new, asked, vocabulary, likenesses.get(asked.words[at], ()))
            )
        if new.kind == "unknown" or (new.is_guess and not new.is_part):
            new = _abbreviated(new, asked, vocabulary) or new
        if new.kind == "unknown" and asked.words[at] in likenesses and asked.grammar.is_superlative(asked.words[at]):
            new = replace(new, kind="most", scales=(Scale(()),))  # "richest"
        marks.append(new)
    marks = _narrowed(marks, asked, vocabulary)
    return [_settled(each, marks[at + 1 :], vocabulary) for at, each in enumerate(marks)]


def _slips(word: str, forms: Mapping[str, float], vocabulary: Vocabulary) -> dict[str, float]:
    """What it may be a misspelling of, or the plural of one."""
    shorter = [form for form in forms if word.startswith(form)]
    return {
        near: edits + forms[form] for form in sorted(shorter, key=len) for near, edits in vocabulary.near(form).items()
    }


def _spelled(asked: Asked, at: int, forms: Sequence[Mapping[str, float]], vocabulary: Vocabulary) -> Mark:
    rule, literal = asked.rules[at], asked.literals[at]
    if rule.kind in ("or >=", "or <=") and rule.length > 1 and any(asked.literals[at + rule.length :][:1]):
        rule = asked.grammar.rule_at(asked.words[: at + 1], at)  # "over 5 and under 9"
    kind, length = rule.kind, rule.length
    named, cost, meanings = _longest_name(forms[at:], vocabulary)
    if literal and literal.kind == "date" and named and all(each.kind != "date" for each in vocabulary.dates):
        literal = None  # "March 2024", where months are words in one column and years are in another
    if literal and literal.seconds is not None and any(each.unit == DURATION for each in vocabulary.table.columns):
        literal = Literal("number", literal.length, literal.seconds, unit=DURATION)
    elif literal and literal.kind == "time" and not literal.value:
        literal = None
    is_month = at > 0 and asked.grammar.has("preposition", asked.words[at - 1])  # "in May"
    if literal and (literal.length > length or kind == "unknown" or is_month):
        kind, length = literal.kind, literal.length
    if named < length:
        meanings = ()
    elif named > length or (named and _outranks(asked, at, kind, meanings)):
        kind, length = _kind(meanings), named
    return Mark(
        kind, at, at + max(length, 1) - 1, meanings, rule, literal, rule.scales, is_misspelt=cost >= 1 and kind in NAMES
    )


def _longest_name(
    forms: Sequence[Mapping[str, float]], vocabulary: Vocabulary
) -> tuple[int, float, tuple[Meaning, ...]]:
    """Its length, the edits that it needs, and what it means."""
    best: tuple[int, float, tuple[Meaning, ...]] = 0, 0, ()
    prefixes: dict[str, float] = {"": 0}
    for length, spellings in enumerate(forms, 1):
        longer = (
            (prefix + key([form]), cost + more) for prefix, cost in prefixes.items() for form, more in spellings.items()
        )
        known = [(prefix, cost) for prefix, cost in longer if cost <= _MOST_EDITS and vocabulary.has_prefix(prefix)]
        if not (prefixes := dict(sorted(known, key=lambda each: -each[1]))):
            break
        if whole := {prefix: cost for prefix, cost in prefixes.items() if vocabulary.meanings(prefix)}:
            least = min(whole.values())
            meanings = [each for name in sorted(whole) if whole[name] == least for each in vocabulary.meanings(name)]
            # "Plan" names the table "plans" even if it has a column "plan", and "goal" the column "Goals".
            inflected = (each for name, cost in whole.items() if cost < 1 for each in vocabulary.meanings(name))
            if any(each.kind != "value" for each in meanings):
                meanings += [each for each in inflected if each.kind != "value"]
            best = length, least, tuple(dict.fromkeys(meanings))
    return best


def _outranks(asked: Asked, at: int, kind: str, meanings: Sequence[Meaning]) -> bool:
    """Whether a rule word is meant as the table's: a column "Total", a size "Large", a country "US"."""
    kinds = {meaning.kind for meaning in meanings}
    if kind == "number":  # "2024" in "Sales 2024"
        return bool(kinds & {"column", "part"}) and asked.words[at].isdigit()
    if kinds & {"value", "column"} and asked.is_capitalised(at):
        return True
    if kind in _FIRM or asked.grammar.has("stop", asked.words[at]):
        return False
    return kind in ("filler", "year", "month", "adjective") or bool(kinds - {"part"})


def _kind(meanings: Sequence[Meaning]) -> str:
    kinds = {meaning.kind for meaning in meanings}
    return "subject" if "table" in kinds else "value" if "value" in kinds and "column" not in kinds else "column"


def _in_context(new: Mark, earlier: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> Mark:
    """After its column's name, even a rule word is a value: "grade A". After a number, a word may be a unit."""
    word, last = asked.words[new.first], earlier[-1] if earlier else None
    if last and last.kind == "number" and new.first == new.last and new.kind not in ("subject", "ordinal"):
        unit = asked.grammar.units.get(word, word)
        is_own = any(
            unit.removesuffix("s") == each.unit.casefold().removesuffix("s")
            for each in vocabulary.table.columns
            if each.unit
        )
        is_column = any(each.kind == "column" for each in new.meanings) or (new.kind == "value" and not is_own)
        if (is_own or is_measure(unit) or is_money(unit.upper()) or unit == "%") and not is_column:
            return replace(new, kind="unit")
    if asked.grammar.has("table_ordinal_one", word) and new.kind == "most":
        counted = vocabulary.meanings(key(asked.words[new.first + 1 : new.first + 2]))
        if any(each.kind == "column" and each.columns[0].kind == "number" for each in counted):
            return Mark("ordinal", new.first, new.last, literal=Literal("ordinal", 1, 1.0))
    is_bounded = any(each.kind in ("or >=", "or <=") for each in asked.rules[new.first + 2 : new.first + 3])
    if (is_bounded or (last and last.kind in ("than", "<", ">", "<=", ">="))) and asked.grammar.has("table_one", word):
        following = asked.words[new.first + 1 : new.first + 2]
        if any(map(is_measure, following)) or not asked.grammar.has("stop", word):  # "over an hour", "more than one"
            return replace(new, kind="number", literal=Literal("number", 1, 1.0))
    if new.kind == "sold out" and vocabulary.stock:
        return replace(new, kind="column", meanings=(Meaning("column", (vocabulary.stock,)),), is_denied=True)
    is_sorting = new.kind == "sort" and (not earlier or "by" in [each.kind for each in asked.rules[new.first :]])
    if (
        new.kind in ("sort", "unknown")
        and not is_sorting
        and asked.grammar.has("table_places", word)
        and vocabulary.place
    ):
        return replace(new, kind="column", meanings=(Meaning("column", (vocabulary.place,)),))
    has_free = any(each in vocabulary.contents.zero for each in vocabulary.named(asked.grammar.price))
    if new.kind == "adjective" and asked.grammar.has("table_paid", word) and has_free:
        return replace(new, kind="positive", scales=(asked.grammar.price,))
    if (
        asked.grammar.has("table_bounds", word)
        and new.kind in ("most", "least")
        and any(asked.literals[new.last + 1 :][:1])
    ):
        return replace(new, kind="<=" if new.kind == "most" else ">=")  # "max 3 beds"
    if new.kind == "by" and any(
        each and (each.kind != "number" or each.is_year) for each in asked.literals[new.last + 1 :][:1]
    ):
        return replace(new, kind="<=", scales=(Scale((), kind="date"),))  # "due by March"
    if last and last.kind in ("column", "value") and new.kind == "unknown" and asked.grammar.has("table_kinds", word):
        return replace(new, kind="filler")  # "fuel type"
    if last and last.kind == "number" and asked.grammar.has("table_people", word) and new.kind == "filler":
        return replace(new, kind="unknown")  # what is counted, as in "for 4 people"
    if new.kind == "adjective" and "popularity" in new.scales[0].names and not vocabulary.named(new.scales[0]):
        return replace(new, kind="common")
    if last and last.kind in ("how", "most", "least") and new.rule.kind == "adjective" and new.kind != "column":
        return replace(new, kind="adjective", last=new.first)
    before = next((each for each in reversed(earlier) if each.kind not in ("or", "and")), None)
    if before and before.kind == "filler" and not before.values:
        before = next((each for each in reversed(earlier) if each.kind != "filler"), None)
    if before and last and new.values:
        named = before.fields or [each.columns for each in before.values if before.kind == "value"]
        if any(each.columns in named for each in new.values) and (before.fields or last.kind in ("or", "and")):
            return replace(new, kind="value")
    return new


def _as_days(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
    """A day of the week however the table spells it, and "weekend" and "tomorrow" where it has only such days."""
    word, days = asked.words[new.first], [each.split() for each in asked.grammar.language.entries("table_days")]
    wanted = [at for at, names in enumerate(days) if asked.forms[new.first].keys() & names and new.kind == "unknown"]
    if new.kind == "unknown":
        wanted += map(int, dict(asked.grammar.pairs("table_day_spans")).get(word, "").split())
    elif new.literal and new.literal.weekdays and not vocabulary.dates:
        wanted = list(new.literal.weekdays)
    found = [each for at in wanted if days for name in days[at] for each in vocabulary.meanings(name) if each.cells]
    dated = [each for each in vocabulary.dates if each.kind == "date"]
    if wanted and dated and not found:
        meaning = Meaning("value", (dated[0],), tuple(WEEKDAYS[at] for at in wanted))
        return Mark("value", new.first, new.last, (meaning,), is_guess=len(dated) > 1)
    if not found:
        return None
    cells = tuple(dict.fromkeys(cell for each in found if each.columns == found[0].columns for cell in each.cells))
    return Mark("value", new.first, new.last, (replace(found[0], cells=cells, contains=found[0].contains and word),))


def _as_part(new: Mark, earlier: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> Mark | None:
    """Words that cells contain: "Tillerson", "dairy"."""
    at, is_named = new.first, any(each.kind == "named" for each in earlier[-2:])
    if asked.grammar.has("stop", asked.words[at]):
        return None
    is_open = (
        new.kind == "unknown"
        or new.is_misspelt
        or _is_in_name(new, earlier, asked, vocabulary)
        or ((is_named or asked.is_capitalised(at)) and new.kind in ("adjective", "filler"))
    )
    if not is_open and new.kind not in (*NAMES, "adjective"):
        return None
    shortest = new.last - at + (1 if is_open else 2)
    for length in range(min(_LONGEST_PART, len(asked.words) - at), shortest - 1, -1):
        last = at + length - 1
        if asked.grammar.has("stop", asked.words[last]) or (length == 1 and len(asked.words[at]) < 2):
            continue
        said = asked.text[asked.tokens[at].start : asked.tokens[last].end]
        if found := vocabulary.holding([set(each) for each in asked.forms[at : last + 1]], said):
            if length == 1 and vocabulary.derived(asked.words[at]) and not asked.is_capitalised(at):
                return None
            short = [each for each in found if each.columns[0] in vocabulary.naming or _are_short(each, asked)]
            return Mark("value", at, last, tuple(short or found), is_part=True, is_guess=not short)
    return None


def _is_in_name(new: Mark, earlier: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> bool:
    """Whether a number may be part of a cell, as in "the 4090": it is long, and nothing near it measures."""
    if new.kind != "number" or not new.literal or new.literal.unit or len(asked.words[new.first]) < 3:
        return False
    if (new.literal.is_year and vocabulary.dates) or not asked.words[new.first].isdigit() or not earlier:
        return False
    after = asked.words[new.last + 1 : new.last + 2]
    is_measured = any(is_measure(each) or vocabulary.meanings(each) for each in after)
    if is_measured or any(each.kind.startswith("or ") for each in asked.rules[new.last + 1 : new.last + 2]):
        return False
    before = next((each for each in reversed(earlier) if each.kind != "filler"), earlier[-1])
    is_free = earlier[-1].kind == "filler" and before.kind in (
        "filler",
        "asks",
        "list",
        "subject",
        "unknown",
        "details",
    )
    return (
        is_free
        or (before.is_guess and before != earlier[-1])
        or asked.grammar.has("table_the", asked.words[new.first - 1])
    )


def _are_short(meaning: Meaning, asked: Asked) -> bool:
    """In a sentence, or after "no", the words may not be meant."""
    cells = [cell.casefold().replace("-", " ").split() for cell in meaning.cells[:100]]
    return all(len(words) < 6 and not any(asked.grammar.has("negation", word) for word in words) for words in cells)


def _by_form(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
    """Another form of a name, or another name of a quantity."""
    word, grammar = asked.words[new.first], asked.grammar
    if meanings := vocabulary.derived(word) or (asked.written(new.first).isupper() and vocabulary.initials.get(word)):
        if word.endswith("s") and all(each.columns[0].kind == "date" for each in meanings):
            meanings = [Meaning("table")]  # "listings", with a column Listed
        return replace(new, kind=_kind(meanings), meanings=tuple(meanings))
    for prefix in filter(word.startswith, grammar.language.entries("table_un")):
        stem = grammar.stem(rest := word.removeprefix(prefix))  # "unpaid", "unassigned"
        for column, words in vocabulary.words.items():
            is_its = len(words) == 1 and (words[0] == rest or (len(stem) > 3 and words[0].startswith(stem)))
            if is_its and (column in vocabulary.yes or vocabulary.is_sparse(column)):
                return replace(new, kind="column", meanings=(Meaning("column", (column,)),), is_denied=True)
    for names, is_same in grammar.kin({*asked.forms[new.first], grammar.stem(word)}):
        columns = [each for each in vocabulary.named(Scale(names)) if each.kind != "text"]
        if columns := columns or [field[0] for field in vocabulary.money if "amount" in names]:
            meanings = tuple(Meaning("column", (each,)) for each in columns)
            return replace(new, kind="column", meanings=meanings, is_guess=not is_same)
    is_stocked = grammar.has("table_stocked", word)
    if vocabulary.stock and (is_stocked or (vocabulary.quantity and grammar.has("table_quantity", word))):
        return replace(new, kind="column", meanings=(Meaning("column", (vocabulary.stock,)),), is_guess=is_stocked)
    return None


def _abbreviated(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
    """Either the question or the header may be the short one: "dmg" for Damage, "points" for Pts, "wins" for W."""
    word, found = asked.words[new.first], {}
    for column, names in vocabulary.words.items():
        initials = "".join(name[0] for name in names)
        spoken = "".join(each[0] for each in asked.words[new.first : new.first + len(column.name)])
        for name in names:
            if abbreviates(word, name) or (len(name) < 5 and abbreviates(name, word)):
                found[column] = new.first, is_skeleton(word) or is_skeleton(name)
        if len(word) > 1 and word == initials:
            found[column] = new.first, is_skeleton(word)
        elif (
            column.kind == "number" and column.name.isupper() and 1 < len(spoken) < 4 and spoken == column.name.lower()
        ):
            found.setdefault(column, (new.first + len(spoken) - 1, False))
    # Of a guess by meaning, it can only be the proof.
    found = {column: each for column, each in found.items() if not new.meanings or column in new.meanings[0].columns}
    if not found:
        return None
    last, is_sure = max(found.values())
    meanings = tuple(Meaning("part", vocabulary.fields[column]) for column in found if found[column] == (last, is_sure))
    return Mark("column", new.first, last, meanings, is_guess=not (is_sure or new.meanings))


def _by_meaning(new: Mark, asked: Asked, vocabulary: Vocabulary, likeness: Likeness) -> Mark:
    if not likeness or (new.first == new.last and len(asked.words[new.first]) < 3):
        return new
    word, ((score, best), *others) = asked.words[new.first], likeness

    def is_rival(other: Meaning) -> bool:
        """A value is also like its own column, and a table like the column that names its rows."""
        names_rows = all(each.kind == "table" or each.columns[0] in vocabulary.naming for each in (best, other))
        return not names_rows and (other.columns != best.columns or other.kind == best.kind)

    # "Books" is like Paperback, but is what all the rows are, in a table that is not named after them.
    of_rows = next(each for each, other in likeness if other.kind == "table")
    kinds = [each for each, other in likeness if other.kind == "value" and other.columns == best.columns]
    is_general = of_rows > CLOSE - 2 * LEAD and sum(each > CLOSE - LEAD for each in kinds) > 1
    if best.kind == "value" and score < SAME + LEAD and is_general and not vocabulary.table.name.endswith("s"):
        return replace(new, kind="subject", meanings=(Meaning("table"),), is_guess=True)
    lead = score - next((each for each, other in others if is_rival(other)), 0)
    if (
        score < CLOSE + LEAD * (best.kind == "value")
        or lead < LEAD
        or (asked.is_capitalised(new.first) and score < SAME)
    ):
        return new
    name = best.cells[0] if best.cells else best.columns[0].name if best.columns else ""
    # Opposites are alike too, and so are two of a kind: manual and automatic, Tuesday and Thursday.
    is_flag = bool(best.columns) and best.columns[0] in vocabulary.yes
    if conflict(word, name, asked.grammar.language) == "opposite" or (is_flag and word[:3] != name[:3].lower()):
        return new
    is_sure = score >= SAME and (best.kind != "value" or (score > SAME + LEAD and lead > 0.3))
    is_sure = is_sure and (best.kind == "value" or max(kinds, default=0) < CLOSE)  # "Blue" is like Colour.
    is_sure = is_sure or (best.kind == "column" and 5 < len(word) < len(name) + 3 and name.lower().startswith(word[:6]))
    return replace(new, kind=_kind([best]), meanings=(best,), is_guess=not is_sure)


def _narrowed(marks: list[Mark], asked: Asked, vocabulary: Vocabulary) -> list[Mark]:
    """Words of one column's name belong together wherever they stand: "sales over 100 in 2024"."""

    def candidates(each: Mark) -> list[Field]:
        return list(dict.fromkeys(meaning.columns for meaning in each.meanings if meaning.kind in ("column", "part")))

    for at in range(len(marks)):
        for other in sorted(range(len(marks)), key=lambda other: (abs(other - at), other)):
            here, there = marks[at], marks[other]
            shared = [field for field in here.fields if field in candidates(there)]
            is_part = all(each.kind != "column" for each in there.meanings) and there.kind not in (
                "value",
                "subject",
            )
            is_near = abs(other - at) == 1 and there.kind != "filler"
            is_repeated = asked.words[here.first] == asked.words[there.first]
            if is_repeated or here.kind != "column" or not shared or not is_part:
                continue
            if here.meanings == there.meanings and len(shared) > 1 and not is_near:
                continue
            narrows = len(shared) < len(here.fields) and there.kind != "filler"
            if narrows or is_near or len(here.fields) == len(candidates(there)) == 1:
                marks[at] = replace(here, meanings=tuple(Meaning("column", field) for field in shared))
                marks[other] = replace(there, kind="filler", meanings=())
                between = [each.kind for each in marks[at + 1 : other] if each.kind != "filler"]
                if between == ["not"]:  # In "dogs are not allowed", the name stands after its "not".
                    marks[other] = replace(there, kind="column", meanings=marks[at].meanings)
                    marks[at] = replace(here, kind="filler", meanings=())
    return marks


def _settled(each: Mark, following: Sequence[Mark], vocabulary: Vocabulary) -> Mark:
    """Decides between the things that a name can be, by what follows it."""
    after = next((other for other in following if other.kind != "filler"), None)
    if each.kind in ("column", "value") and each.rule.length == each.last - each.first + 1 and after and after.fields:
        is_measured = after.fields[0][0].kind == "number" and after.kind == "column"
        if each.rule.kind in ("sum", "average", "most", "least", "top", "count") and is_measured:
            return replace(each, kind=each.rule.kind)  # "total price", in a table with a column "Total"
    if each.kind == "ordinal" and each.literal and after and after.fields and after.fields[0][0].kind == "number":
        return replace(each, kind="number", literal=replace(each.literal, kind="number"))  # "2nd floor"
    if (
        each.kind == "most"
        and each.scales
        and each.scales[0].kind
        and following
        and following[0].kind in ("most", "least", ">", "<", ">=", "<=")
    ):
        return replace(each, kind="filler", scales=())  # "last longer"
    flags = [meaning for meaning in each.meanings if meaning.kind == "part" and meaning.columns[0] in vocabulary.yes]
    if each.kind == "value" and flags and not any(vocabulary.naming & {*meaning.columns} for meaning in each.values):
        return replace(each, kind="column", meanings=tuple(flags), is_guess=True)  # "fly", of Can fly and "/fly"
    is_part = all(meaning.kind == "part" for meaning in each.meanings)
    if (
        each.kind == "column"
        and is_part
        and each.fields == [(vocabulary.code,)]
        and not (after and after.kind == "column")
    ):
        return replace(each, kind="subject")  # "employees", from "Employee ID"
    whole = [meaning.columns[0] for meaning in each.meanings if meaning.kind == "column"]
    if each.kind == "subject" and whole and not vocabulary.naming & {*whole}:
        # "Sales" in sales.csv, and "volunteer" in volunteer_shifts.csv
        is_column = whole[0].kind == "number" or vocabulary.words[whole[0]][0] in name_words(vocabulary.table.name)[:-1]
        return replace(each, kind="column") if is_column else each
    if each.kind == "column" and vocabulary.label in (
        whole or [field[0] for field in each.fields if len(each.fields) == 1]
    ):
        return replace(each, kind="subject")
    return each
