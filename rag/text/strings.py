"""Small functions on text that several steps share."""

import hashlib
import re
import unicodedata
from typing import Literal

# Chinese and Japanese are written without spaces.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")

WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+(?:['’][^\W_{UNSPACED}]+)?")
_ACCENT = re.compile("[\u0300-\u036f]")
_SLICE = 256
_MOST_MARKS = 32  # on one letter; Unicode's stream-safe form allows 30
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])")


def content_hash(*parts: str | bytes) -> str:
    digest = hashlib.blake2b(digest_size=16)
    for part in parts:
        digest.update(part.encode(errors="replace") if isinstance(part, str) else part)
        digest.update(b"\0")
    return digest.hexdigest()


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Normalizes Unicode in slices, as unicodedata takes quadratic time on accents stacked on one letter."""
    if len(text) <= _SLICE:
        return unicodedata.normalize(form, text)
    parts, start = [], 0
    while len(text) - start > _SLICE:
        ends = range(start + _SLICE, start + _SLICE - _MOST_MARKS, -1)
        end = next((at for at in ends if not _joins_previous(text[at])), ends[0])
        parts.append(text[start:end])
        start = end
    return "".join(unicodedata.normalize(form, part) for part in (*parts, text[start:]))


def _joins_previous(character: str) -> bool:
    """A mark, or a Hangul vowel or final consonant."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


def fold(text: str) -> str:
    """Lower case, with no accents."""
    text = text.casefold()
    return text if text.isascii() else normalize("NFC", _ACCENT.sub("", normalize("NFKD", text)))


def words(text: str) -> list[str]:
    """Folded words. Apostrophes are dropped, so "don't" is "dont"; each unspaced character is a word."""
    return WORD.findall(fold(text).replace("'", "").replace("’", ""))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
