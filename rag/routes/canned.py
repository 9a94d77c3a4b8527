"""What is done with a message before the index is opened: it is sanitized, and may get a canned reply."""

from dataclasses import replace

from rag.languages.language import SHIPPED, load_language
from rag.languages.locale import Locale, Locales
from rag.routes.faq import Faq, triggered
from rag.settings import RagSettings
from rag.text import REDACTED, redact, words
from rag.types import Answer, Outcome, Question, Turn
from rag.understand.clarification import picks_option


def sanitize(question: Question, faq: Faq, locale: Locale, settings: RagSettings) -> tuple[Question, bool]:
    """Cuts out secrets, and small talk from the history, and bounds its size. Also says if the text held a secret."""
    limit, history = settings.question_characters, list[Turn]()
    for turn in question.history:
        turn = replace(turn, question=redact(turn.question[:limit]), answer=turn.answer[: 2 * limit])
        if not _small_talk(Question(turn.question, tuple(history), question.collections), faq, locale, settings):
            history.append(turn)
    # A text over the limit stays just over it, to be refused.
    text = question.text[: limit + 1] if len(question.text) > limit else redact(question.text)
    return replace(question, text=text.replace(REDACTED, "…"), history=tuple(history)), REDACTED in text


def canned_reply(question: Question, faq: Faq, locales: Locales, settings: RagSettings) -> Answer | None:
    """The reply to a message that is too long, empty or small talk, or that holds an FAQ entry's trigger."""
    text, limit, locale = question.text, settings.question_characters, locales.of(question)
    if len(text) > limit:
        return Answer(Outcome.UNKNOWN, locale.phrases("too_long", limit=limit))
    if entry := triggered(text, faq.entries(question.collections), locales.usual.analyzer):
        return Answer(Outcome.FAQ, entry.answer, text, faq=entry.id)
    if kind := _small_talk(question, faq, locale, settings):
        return Answer(kind, (locale if question.history else _greeted_in(text, kind, locales)).phrases(kind), text)
    return None if words(text) else Answer(Outcome.UNKNOWN, locale.phrases("unknown"), text)


def _greeted_in(text: str, kind: Outcome, locales: Locales) -> Locale:
    """A lone "hola" is returned in Spanish. People greet in English everywhere, so that tells nothing."""
    said, usual = words(text), locales.usual
    code = next(
        (each for each in (usual.language.code, *SHIPPED) if any(load_language(each).words(kind).find(said))), "en"
    )
    return usual if code == "en" else locales.named(code)


def _small_talk(question: Question, faq: Faq, locale: Locale, settings: RagSettings) -> Outcome | None:
    """Greeting or thanks, unless it picks an option of the clarifying question before it, or is in the FAQ."""
    if not (settings.small_talk.enabled and (kind := locale.small_talk.classify(question.text))):
        return None
    if picks_option(question.text, question.history, locale.language):
        return None
    said = words(question.text)
    listed = (words(each) for entry in faq.entries(question.collections) for each in entry.questions)
    return None if said and said in listed else kind
