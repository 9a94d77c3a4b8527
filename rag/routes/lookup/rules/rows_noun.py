"""Finds the word that a question calls the rows by, where the table's name does not have it."""

from collections.abc import Sequence

from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.marks import NAMES, Mark
from rag.routes.lookup.vocabulary import Meaning, Vocabulary

_OPENERS = ("list", "count", "most", "least", "top", "bottom")
_DESCRIBING = ("value", "column", "adjective", "number", "ordinal", "or", "and", "personal")


def with_rows_noun(marks: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> list[Mark]:
    """In "which games...", "games" is neither the genre that it resembles nor the column Game master.

    It may still mean only some of the rows, as "puppies" would, so it is a guess.
    """
    found = list(marks)
    for at, here in enumerate(marks):
        if here.kind == "column" and _is_modifier(marks, at, asked, vocabulary):
            is_verb = at > 0 and marks[at - 1].kind == "asks"  # "who streams"
            is_rows = (_is_plural(here, asked) and not is_verb) or _heads_phrase(marks, at, asked)
        elif here.kind == "value" and here.is_by_meaning:
            # In "which cabins have barbecues?" and "which cabins are chalets?", the rows already have their noun.
            is_named = any(each.kind == "subject" and not each.is_guess for each in marks)
            is_rows = not is_named and _heads_phrase(marks, at, asked)
        else:
            continue
        if is_rows:
            found[at] = Mark("subject", here.first, here.last, (Meaning("table"),), is_guess=True, is_rows_noun=True)
    return found


def may_name_rows(marks: Sequence[Mark], at: int, asked: Asked) -> bool:
    here = marks[at]
    return _is_plural(here, asked) and not asked.is_capitalised(here.first) and _heads_phrase(marks, at, asked)


def _is_plural(here: Mark, asked: Asked) -> bool:
    return any(len(form) < len(asked.words[here.last]) for form in asked.forms[here.last])


def _is_modifier(marks: Sequence[Mark], at: int, asked: Asked, vocabulary: Vocabulary) -> bool:
    """Whether it only comes before the main word in the names of text columns, and stands apart from them."""
    here = marks[at]
    columns = [each.columns[0] for each in here.meanings if each.kind == "part"]
    if len(columns) < len(here.meanings) or here.is_guess:
        return False
    beside = (meaning for each in marks[max(0, at - 1) : at + 2] if each != here for meaning in each.meanings)
    return not any(each.columns[0] in columns for each in beside if each.kind in ("column", "part")) and all(
        each.kind == "text"
        and each not in {*vocabulary.yes, *vocabulary.naming}
        and asked.forms[here.first].keys() & vocabulary.main_words(each, asked.grammar)[:-1]
        for each in columns
    )


def _heads_phrase(marks: Sequence[Mark], at: int, asked: Asked) -> bool:
    """Whether it is the noun in such as "which 4 ...", "the cheapest ..." or "red ...", and not in "with a ..."."""
    if any(each.kind in NAMES and each.kind != "column" for each in marks[at + 1 : at + 2]):
        return False
    before = next((each for each in reversed(marks[:at]) if each.kind not in _DESCRIBING), None)
    is_described = at > 0 and marks[at - 1].kind == "value"
    return (
        is_described
        or not before
        or before.kind in _OPENERS
        or asked.grammar.has("table_the", asked.words[before.first])
    )
