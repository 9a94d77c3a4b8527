"""What is done with a message before the index is opened."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rag.languages.locale import Locale
from rag.redaction import REDACTED
from rag.settings import RagSettings
from rag.text import words
from rag.types import Answer, Outcome, Question, Trace
from rag.understand.faq import Faq, triggered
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
        history = tuple(turn for turn in question.history if not self._small_talk(turn.question))
        return replace(question, text=question.text.replace(REDACTED, "…"), history=history), warning

    def at_once(self, text: str, collections: frozenset[str]) -> Answer | None:
        """What needs neither the index nor the history: a safety reply, a greeting or thanks."""
        locale, limit = self.locale(), self.settings.question_characters
        if len(text) > limit:
            return Answer(Outcome.UNKNOWN, locale.phrases("too_long", limit=limit))
        if entry := triggered(text, self.faq.entries(collections), locale.analyzer):
            return Answer(Outcome.FAQ, entry.answer, text, faq=entry.id)
        if kind := self._small_talk(text):
            return Answer(kind, locale.phrases(kind), text)
        return None if words(text) else Answer(Outcome.UNKNOWN, locale.phrases("unknown"), text)

    def standalone(self, question: Question, trace: Trace) -> Rewrite:
        if question.history and not self.settings.planning.rules:
            rules = Rewrite(question.text, Link.UNSURE)
        else:
            rules = rewrite(question.text, question.history, self.locale().language)
        trace.note("rewrite", f"{rules.query} ({rules.link})")
        return rules

    def _small_talk(self, text: str) -> Outcome | None:
        return self.locale().small_talk.classify(text) if self.settings.small_talk.enabled else None
