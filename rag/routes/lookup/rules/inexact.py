"""Finds what a word stands for when the table does not spell it so: by part, form, abbreviation or meaning."""

from collections.abc import Sequence
from dataclasses import replace

from rag.languages.guards import conflict
from rag.routes.lookup.grammar import Scale
from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.marks import NAMES, Mark, kind_of
from rag.routes.lookup.rules.meaning import CLOSE, LEAD, SAME, Likeness
from rag.routes.lookup.rules.spelling import abbreviates, is_skeleton
from rag.routes.lookup.typed import WEEKDAYS
from rag.routes.lookup.vocabulary import Meaning, Vocabulary
from rag.tables.units import is_measure

_LONGEST_PART = 4  # words


def as_days(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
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


def as_part(new: Mark, earlier: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> Mark | None:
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


def by_form(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
    """Another form of a name, or another name of a quantity."""
    word, grammar = asked.words[new.first], asked.grammar
    if meanings := vocabulary.derived(word) or (asked.written(new.first).isupper() and vocabulary.initials.get(word)):
        if word.endswith("s") and all(each.columns[0].kind == "date" for each in meanings):
            meanings = [Meaning("table")]  # "listings", with a column Listed
        return replace(new, kind=kind_of(meanings), meanings=tuple(meanings))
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
        # Where the rows have names, a plural such as "units" may as well mean the rows.
        is_guess = is_stocked or (word.endswith("s") and vocabulary.label is not None)
        return replace(new, kind="column", meanings=(Meaning("column", (vocabulary.stock,)),), is_guess=is_guess)
    return None


def abbreviated(new: Mark, asked: Asked, vocabulary: Vocabulary) -> Mark | None:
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


def by_meaning(new: Mark, asked: Asked, vocabulary: Vocabulary, likeness: Likeness) -> Mark:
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
    is_spelt_alike = word.removesuffix("s")[:4] in name.casefold()
    return replace(new, kind=kind_of([best]), meanings=(best,), is_guess=not is_sure, is_by_meaning=not is_spelt_alike)
