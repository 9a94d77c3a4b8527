"""Secrets that are known by their shape: tokens, private keys, passwords in URLs and seed phrases."""

import re
from collections.abc import Iterator
from functools import cache

from rag.text.redaction.values import Offsets, is_masked, is_placeholder, looks_random

_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt|sa)[-_]|xox[abeprs]-|xapp-|hf_|gsk_|AIza"
    r"|GOCSPX-|npm_|pypi-(?=Ag)|dckr_pat_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|xai-|pplx-|r8_|nvapi-|tskey-|lin_api_|ntn_"
    r"|sbp_|sb_secret_|sntry[su]_|xkeysib-|ATATT3|PMAK-|AGE-SECRET-KEY-|ya29\.|hv[sb]\.|dp\.(?:pt|st)\."
)
_TOKEN = re.compile(
    r"(?<![\w-])(?:"
    + "|".join(
        (
            r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}+",  # Discord
            r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+",  # JSON web tokens
            rf"(?:{_PREFIXES})(?=[\w-]{{0,60}}(?:\d[a-zA-Z]{{1,9}}\d|[a-z][A-Z]|[\dA-Z]{{12}}))[\w-]{{20,}}+",
            r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
            r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
            rf"(?:[xyzt]prv|Ltpv|Mtpv){_BASE58}{{100,}}+",  # extended wallet keys
            rf"[56KLT]{_BASE58}{{50,51}}\b",  # wallet import format
            r"nsec1[a-z\d]{58}\b",  # Nostr
        )
    )
    + ")",
    re.ASCII,
)
_WITHIN = re.compile(
    r"(?<!\d)(\d{7,12}:[\w-]{34,}+)"  # Telegram, also within an address
    r"|/api/(?:v\d++/)?webhooks/(\d++/[\w-]{40,}+)"
    r"|hooks\.slack\.com/services/(\w++/\w++/\w{20,}+)"
    r"|(\[\s*+(?:\d{1,3}\s*+,\s*+){63}\d{1,3}\s*+\])",  # the bytes of a Solana wallet's file
    re.ASCII,
)
_LOGIN = re.compile(
    r"://([^\s/:@]*+):(?!\d++[?#])([^\s/\"']{1,200})@"
    r"|\s(?:-u|--user)[ =][\"']?([^\s:\"']{1,100}+):(?!\d{1,5}\b)([^\s\"']++)"  # curl's, but not Docker's user:group
)
_TOKEN_AS_USER = re.compile(r"https?://([\w-]{20,}+)(?::x-oauth-basic)?@")
_BLOCK = re.compile(
    r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----((?:[^-]++|-(?!----))*+)(-----END [A-Z\d ]{0,40}-----)?"
)
_KEY_LINE = re.compile(r"[A-Za-z\d+/]{20,}+=*+(?:\n[A-Za-z\d+/]{1,19}+=*+$)?", re.M)

_LENGTH = 12
_DISTINCT = 9  # A log repeats its few words; a phrase hardly does.
_WORD = re.compile(r"[^\W\d_]+")


def known_tokens(text: str) -> Iterator[Offsets]:
    for pattern in (_TOKEN, _WITHIN):
        for found in pattern.finditer(text):
            if not is_masked(found[0]):
                yield found.span(found.lastindex or 0)


def url_passwords(text: str) -> Iterator[Offsets]:
    for found in _LOGIN.finditer(text):
        user, password = (1, 2) if found[2] else (3, 4)
        if found[password] != found[user] and not is_placeholder(found[password]):
            yield found.span(password)
    yield from (found.span(1) for found in _TOKEN_AS_USER.finditer(text) if looks_random(found[1]))


def private_key_blocks(text: str) -> Iterator[Offsets]:
    """Finds private keys, also one that is cut short, but not a mere mention of its first line."""
    for block in _BLOCK.finditer(text):
        ends = [line.end() for line in _KEY_LINE.finditer(text, *block.span(1))]
        if block[2] and (ends or ("\n" in block[1] and not is_placeholder(block[1].strip()))):
            yield block.span()
        elif ends:
            yield block.start(), ends[-1]


def seed_phrases(text: str) -> Iterator[Offsets]:
    """Twelve words in a row from the wallets' list, which lacks "the", "a", "is" and the like. One may be misspelt."""
    words = [word.lower() for word in _WORD.findall(text)]
    if len(words) < _LENGTH:
        return
    listed = _seed_words()
    faults = [0 if word in listed else 1 if len(word) > 2 else 2 for word in words]
    spans: list[Offsets] = []
    total = sum(faults[: _LENGTH - 1])
    for first, last in enumerate(range(_LENGTH - 1, len(words))):
        total += faults[last]
        if total <= 1 and len(set(words[first : last + 1])) >= _DISTINCT:
            spans = spans or [word.span() for word in _WORD.finditer(text)]
            yield spans[first + faults[first]][0], spans[last - faults[last]][1]
        total -= faults[first]


def holds_valid_seed(words: list[str]) -> bool:
    """Whether they are a phrase with a right checksum, apart from a word or two at either end."""
    from mnemonic import Mnemonic

    check, spare = Mnemonic("english").check, range(3)
    return any(check(" ".join(words[first : len(words) - last])) for first in spare for last in spare)


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)
