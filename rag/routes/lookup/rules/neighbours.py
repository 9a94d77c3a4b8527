"""Settles what a word stands for by the words around it."""

from collections.abc import Sequence
from dataclasses import replace

from rag.routes.lookup.grammar import Scale, key
from rag.routes.lookup.rules.asked import Asked
from rag.routes.lookup.rules.literals import Literal
from rag.routes.lookup.rules.marks import Mark
from rag.routes.lookup.typed import Field
from rag.routes.lookup.vocabulary import Meaning, Vocabulary, name_words
from rag.tables.units import is_measure, is_money


def in_context(new: Mark, earlier: Sequence[Mark], asked: Asked, vocabulary: Vocabulary) -> Mark:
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


def narrowed(marks: list[Mark], asked: Asked) -> list[Mark]:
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


def settled(each: Mark, following: Sequence[Mark], vocabulary: Vocabulary) -> Mark:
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
    is_part = each.names_partly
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
