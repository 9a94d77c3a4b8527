"""Tells what a message says from its pleasantries, and takes people's names out of it."""

import re
from collections.abc import Collection
from functools import cache

from rag.languages.language import WordList, in_every_language
from rag.text import markdown, shorten, words
from rag.text.strings import UNSPACED_LETTER, sentences

_FILLER = ("stop", "vague", "greeting", "greeting_padding", "thanks", "thanks_padding", "chatter")
_QUESTION_CHARACTERS = 2000
_NOBODY = "…"
_QUOTE = re.compile(r"^ {0,3}>>>[ \n][\s\S]*|^ {0,3}>.*(?:\n {0,3}>.*)*", re.M)
_HEADING = re.compile(r"^ {0,3}#{1,6} +(.+)$", re.M)
_UNDERLINE = re.compile(r"^ {0,3}(?:=+|-+) *$", re.M)
_ADDRESS = re.compile(r"(https?://[^\s)>]+)")
_CONTACT = re.compile(r"https?://\S+|(?<![\w.+-])[\w.+-]*@[\w.-]+|\+\d[\d ()-]{7,20}\d")


@cache
def _list(*names: str) -> WordList:
    """In every language, as a chat's is not known until it has been read."""
    return WordList(entry for name in names for entry in in_every_language(name))


def asks(text: str) -> bool:
    """Whether it asks something or reports trouble."""
    said = words(text[:_QUESTION_CHARACTERS])
    return "?" in text or "？" in text or bool(_list("question").length_at(said, 0)) or any(_list("trouble").find(said))


def substance(text: str, *, with_questions: bool = False) -> float:
    """How many words state something. Pleasantries do not, and code or a link counts double."""
    prose = markdown.prose(_ADDRESS.sub("", text[:_QUESTION_CHARACTERS]))
    said = words(" ".join(each for each in sentences(prose) if with_questions or not ends_asking(each)))
    filler = _list(*_FILLER).positions(said)
    stated = sum(0.5 if UNSPACED_LETTER.match(word) else 1 for at, word in enumerate(said) if at not in filler)
    return stated + 2 * (len(markdown.code_spans(text)) + len(_ADDRESS.findall(text)))


def ends_asking(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def has_link(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def without_quotes(text: str) -> str:
    """What a reply quotes is someone else's words. GitHub's notes and warnings only look like quotes."""
    code = [span for span in markdown.code_spans(text) if text[span[0] : span[1]].lstrip()[:1] != ">"]

    def kept(quote: re.Match[str]) -> str:
        is_code = any(start < quote.start() < end for start, end in code)
        return quote[0] if is_code or re.match(r" *> *\[![A-Z]+\]", quote[0]) else ""

    return _QUOTE.sub(kept, text)


def as_one_section(text: str) -> str:
    """With its headings in bold, so that they are quoted with the rest."""
    shown = markdown.without_html(text.replace("\r\n", "\n"))
    return markdown.outside_code(shown, lambda prose: _UNDERLINE.sub("", _HEADING.sub(r"**\1**\n", prose))).strip()


def as_question(text: str, names: Collection[str]) -> str:
    """One line, with nothing that leads to a person."""
    return shorten(markdown.plain(without_names(_CONTACT.sub(" ", text), names, text)), _QUESTION_CHARACTERS)


def without_names(text: str, names: Collection[str], question: str) -> str:
    """Drops a name where its bearer is addressed, and blanks it elsewhere.

    Anyone can call themselves "Docker" or "not". So a single word that the question has too, or that is a very common
    one, is taken for a name only as a form of address. Code and links stay as they are.
    """
    lower, asked, common = text.lower(), question.lower(), _list("stop", "vague", "negation")
    parts = {*names, *(part for name in names for part in name.split() if part[0].isupper() and not part.isupper())}
    called = parts | {first for name in names for first in name.split()[:1]}
    present = sorted((part for part in called if len(part) > 1 and part.lower() in lower), key=len, reverse=True)
    if not present and "@" not in text:
        return text
    telling = [name for name in present if name in parts and (" " in name or name.lower() not in asked)]
    telling = [name for name in telling if not all(word in common for word in words(name))]
    mention = "|".join(["@member", "@everyone", "@here", *(f"@{re.escape(name)}" for name in present)])
    anyone = "|".join([mention, *(re.escape(name) for name in present if name.lower() not in common)])
    edge = r"[0-9A-Za-z_À-ӿ]"  # Scripts without spaces have no word boundary.
    opening = re.compile(rf"^(?:(?:{mention})(?!{edge})[,:]? *|(?:{anyone})[,:，] *)+", re.I)
    greeted = re.compile(rf"\b(\w+(?: you)?),? (?:{anyone})(?= *(?:[,.!:—]|- |$))", re.I | re.M)
    named = re.compile(rf"(?<!{edge})(?:{'|'.join([f'(?i:{mention})', *map(re.escape, telling)])})(?!{edge})")
    closing = re.compile(rf", {named.pattern}(?=[.!?](?:\s|$))")

    def greeting(found: re.Match[str]) -> str:
        return found[1] if _list("greeting", "thanks").length_at(words(found[1]), 0) else found[0]

    def cleaned(prose: str) -> str:
        pieces = _ADDRESS.split(prose)
        pieces[::2] = [named.sub(_NOBODY, closing.sub("", greeted.sub(greeting, each))) for each in pieces[::2]]
        return "".join(pieces)

    return markdown.outside_code(opening.sub("", text.lstrip()), cleaned)
