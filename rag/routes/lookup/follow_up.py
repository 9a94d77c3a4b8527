"""Puts a follow-up such as "and blue?" into the lookup before it."""

from rag.languages.parsed import ParsedText
from rag.routes.lookup.marks import Asked
from rag.routes.lookup.reading import ACTIONS, Reading


def followed(before: Reading, text: str) -> str | None:
    """The whole question, or None if `text` is no follow-up."""
    language = before.asked.grammar.language
    new, message = Reading(Asked(text, language), before.vocabulary), ParsedText(text, language)
    continues = message.opening("continuation") or message.find("closing")
    is_bare = all(each.kind in ("value", "filler") for each in new.marks) and len(new.clauses.found) == 1
    if not (continues or new.points_back or (is_bare and not new.lookups)):
        return None
    columns = [at for at in new.left_over if new.marks[at].kind == "column"]
    if len(columns) < len(new.left_over) or (new.lookups and "table" in new.kinds):
        return None
    edits: list[tuple[int, int, str]] = []
    added = []
    for clause in new.clauses.found:
        piece = _text(new, clause.first, clause.last)
        # "Which of them..." narrows the result, where "and..." changes it.
        olds = [old for old in before.clauses.found if old.fields & clause.fields and not new.points_back]
        if not olds:
            added.append(piece)
        for old in olds:
            edits.append((before.marks[old.first].start, before.marks[old.last].end, piece if old is olds[0] else ""))
    asking, old_asking = _asking(new), _asking(before)
    # The rows of "the highest" are those that "them" means, which a second condition on the table would not give.
    if not (edits or added or asking) or (
        new.points_back and before.clauses.extremes and (added or new.kinds & ACTIONS)
    ):
        return None
    if new.kinds & ACTIONS or (asking and not before.clauses.extremes):
        edits += [(start, end, "") for start, end in old_asking]
    if len({start for start, _, _ in edits}) < len(edits):
        return None
    whole = before.asked.text
    for start, end, piece in sorted(edits, reverse=True):
        whole = whole[:start] + piece + whole[end:]
    opening = " ".join(text[start:end] for start, end in asking)
    if any(each.kind == "column" for each in new.marks if (each.start, each.end) in asking):
        opening += ":"  # or the column would read as a condition
    return " ".join(f"{opening} {', '.join([whole.rstrip(' ?？.'), *added])}".split())


def _text(reading: Reading, first: int, last: int) -> str:
    return reading.asked.text[reading.marks[first].start : reading.marks[last].end]


def _asking(reading: Reading) -> list[tuple[int, int]]:
    """The stretches that say what is wanted of the rows, rather than which rows."""
    inside = {at for clause in reading.clauses.found for at in range(clause.first, clause.last + 1)}
    marks = [each for at, each in enumerate(reading.marks) if each.kind in {*ACTIONS, "column"} and at not in inside]
    return sorted({(each.start, each.end) for each in marks})
