"""Secrets in documents. A manual is full of examples, so only what cannot be taken for one counts."""

import base64
import json
import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from rag.text.redaction.labelled import variable_secrets
from rag.text.redaction.shapes import holds_valid_seed, known_tokens, private_key_blocks, seed_phrases, url_passwords
from rag.text.redaction.values import Offsets, looks_random

_ESCAPE = re.compile(r"\\(?=[_+=-])")  # Markdown's, in what was converted from another format
_LONG_VALUE = re.compile(r"[A-Za-z\d_+/-]{20}|\[[\d, ]{120}")
_SAYS_SO = re.compile(r"(?i)example|sample|dummy|fake|(?<!^sb_)(?<!^age-)secret|token")
_CAPTION = re.compile(r"(?i)(?:#{1,6} |\*\*).{0,60}\b(?:example|sample)\b")
_PREFIXED = re.compile(r"[A-Za-z][A-Za-z\d]{1,9}[_.-]|AIza|A[KS]IA")
_EXACT = re.compile(r"A[KS]IA\w{16}|hf_[A-Za-z]{34}")  # Mostly letters, so they often do not look random.
_KEY_BODY = re.compile(r"[A-Za-z\d+/]{40}")
_SEED_LABEL = re.compile(r"(?i)seed|mnemonic|(?:recovery|backup|secret) (?:phrase|words)")
_SENTENCE_END = re.compile(r"(?<=[A-Za-z])[.!?]")  # No phrase runs over one.
_LABEL_REACH = 200  # characters
_COUNTING = 6  # characters in a row, as in "abcdef" and "123456"


def unmistakable_secrets(text: str) -> Iterator[Offsets]:
    escapes = [found.start() - before for before, found in enumerate(_ESCAPE.finditer(text))]
    for start, end in _secrets(_ESCAPE.sub("", text) if escapes else text):
        yield start + bisect_left(escapes, start), end + bisect_left(escapes, end)


def _secrets(text: str) -> Iterator[Offsets]:
    yield from (span for span in private_key_blocks(text) if _KEY_BODY.search(text, *span))
    yield from _wallet_phrases(text)
    offset, in_code, is_example = 0, False, False
    for line in text.split("\n"):
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif line and not in_code:
            is_example = bool(_CAPTION.match(line))
        if _LONG_VALUE.search(line):  # Few lines have one, and the rest cost nothing more.
            for start, end in _in_line(line, in_code and is_example):
                if _is_real(line[start:end]) and not line.startswith(("...", "…"), end):
                    yield offset + start, offset + end
        offset += len(line) + 1


def _in_line(line: str, is_example: bool) -> Iterator[Offsets]:
    """Code captioned as an example may show a token's form. A setting or a vendor's key there was still pasted."""
    for start, end in known_tokens(line):
        if not is_example or _PREFIXED.match(line, start) or "=" in line[max(0, start - 3) : start]:
            yield start, end
    for start, end in (*url_passwords(line), *variable_secrets(line)):
        if end - start >= 32 or not line[start:end].islower():  # Less is what a hand types at random.
            yield start, end


def _is_real(value: str) -> bool:
    if value.startswith("eyJ") and value.count(".") == 2:
        _, claims, signature = value.split(".")
        return _gives_access(claims) and _is_real(signature)
    if value.startswith("["):  # a key's 64 bytes
        numbers = [int(each) for each in re.findall(r"\d{1,3}", value)]
        return len(set(numbers)) > 40 and max(numbers) > 127 and numbers != sorted(numbers)
    if _SAYS_SO.search(value) or not (_EXACT.fullmatch(value) or looks_random(value)):
        return False
    for characters in (value, "".join(filter(str.isalpha, value))):  # The second is for "a1b2c3d4e5f6".
        steps = "".join("+" if ord(b) - ord(a) == 1 else " " for a, b in pairwise(characters.lower()))
        if "+" * (_COUNTING - 1) in steps:
            return False
    return len(set(value)) >= 10


def _gives_access(encoded: str) -> bool:
    """By a JSON web token's claims: it has not expired, and is neither the usual sample nor a key for the public."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(encoded + "=="))
        is_expired = float(claims.get("exp", "inf")) < time.time()
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return False
    return not is_expired and claims.get("sub") != "1234567890" and claims.get("role") != "anon"


def _wallet_phrases(text: str) -> Iterator[Offsets]:
    """A list of ordinary words may look like one, so it takes a right checksum or a label."""
    runs: list[Offsets] = []
    for start, end in seed_phrases(text):
        runs.append((runs.pop()[0], end) if runs and start < runs[-1][1] else (start, end))
    for start, end in runs:
        words = re.findall(r"[a-z]+", text[start:end].lower())
        is_word_list = len(words) > 24 and sum(a > b for a, b in pairwise(words)) < len(words) / 10
        is_labelled = _SEED_LABEL.search(text, max(0, start - _LABEL_REACH), end)
        is_prose = not any(any(seed_phrases(part)) for part in _SENTENCE_END.split(text[start:end]))
        if not is_word_list and ((is_labelled and not is_prose) or holds_valid_seed(words)):
            yield start, end
