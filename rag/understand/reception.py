"""What is done with a message before the index is opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rag.languages.locale import Locale
from rag.redaction import REDACTED
from rag.settings import RagSettings
from rag.text import words
from rag.types import Answer, Outcome, Question, Trace, Turn
from rag.understand.clarification import choice, options_offered
from rag.understand.faq import Faq, triggered
from rag.understand.message import Message
from rag.understand.rewrite import Link, Rewrite, rewrite


@dataclass(frozen=True)
class Reception:
    settings: RagSettings
    faq: Faq
    locale: Callable[[], Locale]  # It follows the index, so it may change.

    def admit(self, question: Question) -> tuple[Question, str]:
        """Without secrets or earlier small talk. Also gives the warning, if any, to put before the answer."""
        question = question.made_safe(self.settings.question_characters)
        warning = f"{self.locale().phrases('secret')}\n\n" if REDACTED in question.text else ""
        history: list[Turn] = []
        for turn in question.history:
            if not self._small_talk(turn.question, question.collections, history):
                history.append(turn)
        return replace(question, text=question.text.replace(REDACTED, "…"), history=tuple(history)), warning

    def at_once(self, text: str, collections: frozenset[str], history: Sequence[Turn] = ()) -> Answer | None:
        """What needs no index: a safety reply, a greeting or thanks."""
        locale, limit = self.locale(), self.settings.question_characters
        if len(text) > limit:
            return Answer(Outcome.UNKNOWN, locale.phrases("too_long", limit=limit))
        if entry := triggered(text, self.faq.entries(collections), locale.analyzer):
            return Answer(Outcome.FAQ, entry.answer, text, faq=entry.id)
        if kind := self._small_talk(text, collections, history):
            return Answer(kind, locale.phrases(kind), text)
        return None if words(text) else Answer(Outcome.UNKNOWN, locale.phrases("unknown"), text)

    def standalone(self, question: Question, trace: Trace) -> Rewrite:
        if question.history and not self.settings.planning.rules:
            rules = Rewrite(question.text, Link.UNSURE)
        else:
            rules = rewrite(question.text, question.history, self.locale().language)
        trace.note("rewrite", f"{rules.query} ({rules.link})")
        return rules

    def _small_talk(self, text: str, collections: frozenset[str], history: Sequence[Turn]) -> Outcome | None:
        """Not if it picks an option of the clarifying question before it, or is a question of the FAQ."""
        locale = self.locale()
        if not (self.settings.small_talk.enabled and (kind := locale.small_talk.classify(text))):
            return None
        options = options_offered(history[-1]) if history else None
        if options and choice(Message(text, locale.language), options, locale.language):
            return None
        said = words(text)
        listed = (words(each) for entry in self.faq.entries(collections) for each in entry.questions)
        return None if said and said in listed else kind
