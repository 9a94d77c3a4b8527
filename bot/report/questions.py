"""Voted answers as a question set for `docent eval`."""

import json
from collections.abc import Sequence

from bot.core.state.records import Record
from rag.evaluate import Case


def voted_cases(records: Sequence[Record]) -> list[Case]:
    """One case a question, in its standalone form. Its latest answer that the votes decide counts.

    The set is made to be kept and shared, so it holds nothing from private chats.
    """
    cases = {}
    for each in records:
        if not each.is_private and each.up != each.down and (key := " ".join(each.query.casefold().split())):
            cases[key] = (
                Case(question=each.query, relevant=tuple(json.loads(each.sources)), label="up-voted")
                if each.up > each.down
                else Case(question=each.query, label="down-voted")
            )
    return list(cases.values())
