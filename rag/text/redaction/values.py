"""Tells a secret's value from the placeholders and names that stand in the same places."""

import re

Offsets = tuple[int, int]

_MASKED = re.compile(r"x{5}|X{5}|\*{3}|\.{3}|…|•|EXAMPLE|(?i:(?<![a-z])(?:your|example|placeholder)[_ -]|[_ -]here$)")
_REFERENCE = re.compile(
    r"\$[A-Z_][A-Z_\d]*+$|\$[a-z_]++$|\$[{(]|\$env:|%\w++%$|%(?:\(\w++\))?s$|\{\{|\{[\w.]*+\}|<[^<>]*+(?:>|$)|\[[a-zA-Z]"
    r"|[A-Za-z_][A-Za-z_.]*+(?:\d{1,3}[a-z]*+)?[(\[](?:$|[\"')\]]|\d\]|[A-Za-z_.]++(?:$|[)\[\],(]))"  # a call
    r"|(?:process|os|env|self|config|settings|secrets|var)\.[A-Za-z_]|[a-z]++://|(?:~|\.\.?)?/[a-z.]{3,}+/|[A-Z]:\\"
)
_STAND_IN = re.compile(
    r"(?i)(?:(?:my|your|the|some|db|user|new|old|root|admin)[_ -]?)*+(?:secret)?(?:pass(?:w(?:or)?d|phrase)?|pwd)?"
    r"|change[_ -]?(?:me|it|this)|none|null|nil|true|false|undefined|empty|required|optional|str|string|token|example"
    r"|redacted|hidden|todo|yes|no|x++|\W++|(?-i:[A-Z]++(?:_[A-Z]++)++|[a-z]++(?:_[a-z]++)*_(?:password|token|secret))"
)
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_LONG_HEX = re.compile(r"(?:0x)?[\da-fA-F-]{32,}+")
_SAMPLE = 100  # characters by which a long value is judged


def is_masked(value: str) -> bool:
    """Whether a value is blanked out, by its writer or as in a manual's example."""
    return bool(_MASKED.search(value[:_SAMPLE]))


def is_placeholder(value: str) -> bool:
    return is_masked(value) or bool(_REFERENCE.match(value) or _STAND_IN.fullmatch(value[:_SAMPLE]))


def looks_random(value: str) -> bool:
    """Names, even long ones with numbers in them, keep to one case or to digits for longer than chance does."""
    pieces = _PIECE.findall(value[:_SAMPLE])
    size, worded = sum(map(len, pieces)), sum(len(piece) for piece in pieces if len(piece) > 3 and piece.isalpha())
    if size < 12 or all(piece.isdigit() for piece in pieces):
        return False
    if _LONG_HEX.fullmatch(value) or (value.isalnum() and sum(piece.isdigit() for piece in pieces) > 2):
        return True
    return worded < size * 0.55 and size < len(pieces) * 3.5
