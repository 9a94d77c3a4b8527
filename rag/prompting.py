"""Puts documents and messages into a prompt as data."""

import re

_OWN_TAG = re.compile(
    r"<(?=\s*/?\s*(?:passage|question|message|conversation|user|assistant|facts|attachment|table)\b)", re.I
)


def tagged(tag: str, text: str, **attributes: object) -> str:
    """`text` inside a tag that it cannot close."""
    pairs = "".join(f' {key}="{_attribute(str(value))}"' for key, value in attributes.items() if value)
    return f"<{tag}{pairs}>\n{_OWN_TAG.sub('‹', text)}\n</{tag}>"


def _attribute(value: str) -> str:
    return " ".join(value.translate(str.maketrans('"<>', "'‹›")).split())
