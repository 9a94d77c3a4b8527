"""Takes tokens, private keys and seed phrases out of what people paste."""

import re
from functools import cache

REDACTED = "[secret removed]"

_SECRET = re.compile(
    "|".join(
        (
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)",
            r"(?<![\w-])[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}",  # Discord
            r"(?<!\d)\d{6,12}:[\w-]{34,}",  # Telegram
            r"(?<=/api/webhooks/)\d+/[\w-]{40,}",
            r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",  # JSON web tokens
            r"(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|gsk_|AIza)"
            r"(?=[\w-]*[A-Z\d])[\w-]{20,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
            r"\b(?:[xyzt]prv|Ltpv|Mtpv)[1-9A-HJ-NP-Za-km-z]{100,}",  # extended wallet keys
            r"\b[56KLT][1-9A-HJ-NP-Za-km-z]{50,51}\b",  # wallet import format
            r"(?<=[Bb]earer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{20,}",
        )
    ),
    re.S,
)
_ASSIGNED = re.compile(
    r"(?i)((?:token|secret|passw(?:or)?d|api[_ -]?key|private[_ -]?key)[\"']?\s?[:=]\s?[\"']?)"
    r"(?=\S{0,200}\d)(?=\S{0,200}[a-z])[\w.+/=!@#-]{12,}"
)
_IN_URL = re.compile(r"(://[^\s/:@]+:)[^\s/@]+(?=@)")
# A transaction's id looks the same, so these count only in a message about keys.
_HEX_KEY = re.compile(r"\b(?:0x)?[0-9a-fA-F]{64}\b")
_ABOUT_KEYS = re.compile(r"(?i)key|secret|priv|seed|chave|clave|ключ|私钥")
_SEED_WORDS = 12


def redact(text: str) -> str:
    text = _SECRET.sub(REDACTED, text)
    for pattern in (_ASSIGNED, _IN_URL):
        text = pattern.sub(lambda found: found[1] + REDACTED, text)
    if _ABOUT_KEYS.search(text):
        text = _HEX_KEY.sub(REDACTED, text)
    return _without_seed_phrases(text)


def _without_seed_phrases(text: str) -> str:
    """Twelve words in a row from the wallets' list, which lacks "the", "a", "is" and the like. One may be misspelt."""
    found = list(re.finditer(r"[^\W\d_]+", text))
    if len(found) < _SEED_WORDS:
        return text
    known = [word[0].lower() in _seed_words() for word in found]
    spans: list[list[int]] = []
    for start in range(len(found) - _SEED_WORDS + 1):
        window = range(start, start + _SEED_WORDS)
        odd = [found[at][0] for at in window if not known[at]]
        if not odd or (len(odd) == 1 and len(odd[0]) > 2):
            first, *_, last = (found[at] for at in window if known[at])
            if spans and first.start() <= spans[-1][1]:
                spans[-1][1] = last.end()
            else:
                spans.append([first.start(), last.end()])
    for start, end in reversed(spans):
        text = text[:start] + REDACTED + text[end:]
    return text


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)
