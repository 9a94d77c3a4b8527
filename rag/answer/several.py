"""Takes a short message of unrelated questions apart, and puts their answers together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise, zip_longest

from rag.answer.excerpts import LONGEST
from rag.languages.language import Language
from rag.languages.parsed import ParsedText
from rag.text import escape, markdown, shorten
from rag.types import Answer, Outcome, Turn
from rag.understand.rewrite import FollowUpKind, rewrite

_LONGEST_MESSAGE = 300  # characters; a longer one asks about one matter in several ways
_MOST = 3  # questions
_SURE = (Outcome.ANSWERED, Outcome.FAQ)
_MARK = re.compile(r"(?<= )\[(\d)\](?=(?: \[\d\])*$)", re.M)


def separate_questions(text: str, language: Language) -> list[str]:
    """The questions, if there are several and each makes sense without the others. Else none."""
    if len(text) > _LONGEST_MESSAGE or "`" in text:
        return []
    parsed = ParsedText(text, language)
    joints = parsed.positions("continuation")
    starts = [0]
    for at in (found.start for found in parsed.find("question")):
        before = text[: parsed.span(range(at, at + 1))[0]].rstrip()
        if at and (at - 1 in joints or before.endswith(("?", "？"))):
            starts.append(at)
    questions = []
    for start, stop in pairwise([*starts, len(parsed.words)] if 1 < len(starts) <= _MOST else ()):
        while stop - 1 > start and stop - 1 in joints:
            stop -= 1
        questions.append(parsed.part(range(start, stop)))
    stand_alone = all(
        rewrite(second, [Turn(first, "")], language).kind is FollowUpKind.NONE for first, second in pairwise(questions)
    )
    each_asks = all((own := ParsedText(each, language)).content and own.find("question") for each in questions)
    return questions if stand_alone and each_asks else []


def joined(whole: Answer, questions: Sequence[str], answers: Sequence[Answer]) -> Answer:
    """Each answer under its question, if one is sure, they are about different things, and they fit. Else `whole`."""
    sections = [passage.section for each in answers for passage in each.cited]
    leading = [each.cited[0].section if each.cited else each.text for each in answers]
    outcomes = {each.outcome for each in answers}
    if outcomes.isdisjoint(_SURE) or Outcome.CLARIFY in outcomes or len(set(leading)) < len(leading):
        return whole
    numbers = {section: number for number, section in enumerate(dict.fromkeys(sections), 1)}
    text = "\n\n".join(
        f"> {escape(shorten(question, 100))}\n\n{_renumbered(answer, numbers)}"
        for question, answer in zip(questions, answers, strict=True)
    )
    if len(text) > LONGEST:
        return whole
    pages = chain(*zip_longest(*(each.retrieved for each in answers)), whole.retrieved)
    return replace(
        whole,
        outcome=Outcome.ANSWERED if outcomes.issubset(_SURE) else Outcome.PARTIAL,
        text=text,
        cited=tuple(passage for each in answers for passage in each.cited),
        attachments=tuple(file for each in answers for file in each.attachments),
        retrieved=tuple(dict.fromkeys(filter(None, pages)))[:10],
    )


def _renumbered(answer: Answer, numbers: dict[tuple[int, str], int]) -> str:
    own = dict(enumerate((numbers[each] for each in dict.fromkeys(passage.section for passage in answer.cited)), 1))
    return markdown.sub_outside_code(_MARK, lambda mark: f"[{own.get(int(mark[1]), mark[1])}]", answer.text)
