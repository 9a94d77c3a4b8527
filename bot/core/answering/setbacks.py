"""Reads an answer in the light of its conversation, so that "that didn't help" is not met with the same words again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.messages import Incoming
from bot.core.state.turns import StoredTurn
from rag import Answer, KnowledgeBase, Outcome, Phrases

CONFIDENT = (Outcome.ANSWERED, Outcome.FAQ)


@dataclass(frozen=True)
class Reviewed:
    answer: Answer
    is_unsettled: bool = False  # The asker is left with a problem.
    failed: StoredTurn | None = None  # the turn whose answer did not help, if there is nothing more to offer
    is_repeat: bool = False  # The conversation has had this answer before.


async def review(
    knowledge: KnowledgeBase, message: Incoming, history: Sequence[StoredTurn], answer: Answer
) -> Reviewed:
    """A setback names no subject, so it keeps that of the turn before: staff and /gaps then see the real question."""
    if not history or not history[-1].answer or answer.outcome.is_small_talk:
        return Reviewed(answer)
    phrases, intents = knowledge.phrases_for(answer), await knowledge.intents(message.text)
    is_repeat = _repeats(answer, history, phrases)
    is_connected = is_repeat or message.place.is_one_conversation or message.quoted or answer.query != message.text
    if not (intents.is_setback and is_connected):
        asks = not intents.is_assumed or knowledge.sounds_like_question(message.text)
        return Reviewed(answer, asks and (is_repeat or answer.outcome not in CONFIDENT), is_repeat=is_repeat)
    subject = history[-1].query
    if is_repeat or answer.outcome is Outcome.UNKNOWN:
        nothing = Answer(
            Outcome.UNKNOWN, phrases("nothing_more"), subject, language=answer.language, trace=answer.trace
        )
        return Reviewed(nothing, True, next(turn for turn in history if turn.query == subject))
    return Reviewed(answer if answer.outcome in CONFIDENT else replace(answer, query=subject), True)


def _repeats(answer: Answer, history: Sequence[StoredTurn], phrases: Phrases) -> bool:
    """Of an unsure reply, only the best excerpt counts."""
    _, is_unsure, excerpts = answer.text.partition(phrases("closest"))
    text = excerpts.strip().partition("\n\n")[0] if is_unsure else answer.text
    shown = {line for turn in history for line in turn.answer.splitlines()}
    return answer.outcome is not Outcome.UNKNOWN and shown.issuperset(text.splitlines())
