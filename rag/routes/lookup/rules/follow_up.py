"""Applies a follow-up, such as "and blue?" or "which is the cheapest?", to the lookup before it."""

from dataclasses import replace

from rag.languages.parsed import ParsedText
from rag.routes.lookup.rules.marks import NAMES
from rag.routes.lookup.rules.sentence import FILLER, Sentence
from rag.routes.lookup.typed import Lookup


def is_follow_up(s: Sentence) -> bool:
    """Whether it points back, or does not say which rows it is about."""
    if points_back(s):
        return True
    if any(each.kind == "subject" for each in s.marks) and not (_continues(s) and s.has("value", "most", "least")):
        return False
    values = s.find("value")
    if _continues(s) or (
        values
        and all(each.kind in (*FILLER, "value", "not", "except", "or") for each in s.marks)
        and not s.says("question", 0)
    ):
        return True
    # In "how many are red?" the value only describes. In "how many hammers are there?" it is the subject.
    describes = s.was(0) in ("list", "count") and s.was(1) in (*FILLER, "not") and s.says("question", 1)
    return not any(map(s.names_row, values)) and (
        describes or not (values or (s.has("asks") and s.has("number", "date")) or s.says_anywhere("table_anything"))
    )


def continued(before: Lookup, new: Lookup, s: Sentence, names_rows: bool) -> Lookup:
    """Narrows the last result for "which of them...", and changes it for "and..."."""
    has_goal = new.computes
    is_cut = bool(before.order and before.order.column and (before.order.limit or before.order.place))
    lists = not has_goal and (bool(new.shown) or s.has("list", "details"))
    new = replace(new, unapplied=before.unapplied + new.unapplied, assumed=before.assumed + new.assumed)
    if names_rows:
        return replace(new, shown=new.shown or before.shown or before.measured)
    is_single = before.order is not None and before.order.limit == 1
    if (
        is_cut
        and (points_back(s) or not _continues(s))
        and (new.conditions or has_goal)
        and not (is_single and new.order)
    ):
        return replace(new, within=replace(before, shown=()))
    changed = {each.columns for each in new.conditions if _continues(s) or (each.operator == "=" and not each.negated)}
    if points_back(s) and not _continues(s):
        changed = set()
    conditions = (*(each for each in before.conditions if each.columns not in changed), *new.conditions)
    ranked = new.order.column if new.order and not new.group else None
    if new.order and ranked and before.group and ranked in [each.column for each in before.aggregates[:1]]:
        order = replace(new.order, column=None)  # "And the lowest?", of groups
        new = replace(new, aggregates=before.aggregates, group=before.group, order=order)
    if has_goal and new.group and not new.order and not s.has("count", "sum", "average") and before.aggregates:
        new = replace(new, aggregates=before.aggregates)  # "And per region?"
    if has_goal:
        return replace(new, conditions=conditions, within=new.within or before.within)
    kept = (
        replace(before, aggregates=(), group=None, having=None, order=before.order if is_cut else None)
        if lists
        else before
    )
    return replace(
        kept, conditions=conditions, shown=new.shown or before.shown, unapplied=new.unapplied, assumed=new.assumed
    )


def leaves_filters_open(s: Sentence, before: Lookup, own: Lookup, whole: Lookup) -> bool:
    """Whether the question, read as `own` alone and `whole` in context, may or may not want the last filters."""
    changed = {each.columns for each in own.conditions}
    others = [each for each in before.conditions if each.columns not in changed]
    if not others or points_back(s):
        return False
    if whole == own:  # They were dropped, as is plain if it says which rows it is about.
        return not (s.has("subject") or s.says_anywhere("table_anything"))
    if _continues(s) or not (s.says("question", 0) or s.was(0) == "list"):
        # "And blue?" changes a filter and "only electric" adds one, but "what about electric?" may start afresh.
        narrows = s.says_anywhere("table_only") or s.says("preposition", 0) or s.says("weightless", 0)
        return bool(changed - {each.columns for each in before.conditions}) and not narrows
    # "Which is the cheapest?" needs the last result, but "what is the average price?" can stand alone.
    is_elliptic = s.was(0) in ("list", "count") and s.was(1) in ("", "not", *FILLER)
    is_of_named_row = any(s.vocabulary.naming.intersection(each.columns) for each in others)
    return not (is_elliptic or (is_of_named_row and not (own.conditions or own.aggregates or own.order)))


def points_back(s: Sentence) -> bool:
    """As in "how many of them...", but not "all plans and their prices"."""
    return (
        next((each.kind for each in s.marks if each.kind in ("earlier", *NAMES) and each.kind != "column"), "")
        == "earlier"
    )


def _continues(s: Sentence) -> bool:
    message = ParsedText(s.asked.text, s.grammar.language)
    return bool(message.opening("continuation") or message.find("closing"))
