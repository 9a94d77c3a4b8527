"""Keeps links, invites and wallet addresses that the documents do not hold out of a model's text."""

import html
import re
import unicodedata
from collections.abc import Iterable

from rag import markdown

_TAIL = r"[^\s<>\"'`\]\[|*]"
_FULL_ADDRESS = rf"(?:[a-z][a-z0-9+.-]{{1,20}}://|(?:mailto|tg|bitcoin|litecoin|ethereum|monero):(?=\w)){_TAIL}+"
_HOST = rf"(?<![\w-])(?:[\w-]{{1,63}}\.){{1,8}}(?P<ending>[^\W\d_]{{2,24}})(?![\w-])(?::\d+)?(?P<path>/{_TAIL}*)?"
_NUMERIC_HOST = rf"(?<![\w.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?::\d+|/){_TAIL}*"
_WALLET = r"(?<![a-z0-9])(?=[a-z0-9]{0,200}\d)(?=[a-z0-9]{0,200}[a-z])[a-z0-9]{25,}"
_ADDRESS = re.compile(rf"{_FULL_ADDRESS}|(?P<host>{_HOST})|{_NUMERIC_HOST}|(?P<wallet>{_WALLET})", re.I)
# In code, "os.path" is a name and "example.com" is a site.
_WEB_ENDING = re.compile(r"com|net|org|io|gg|me|co|xyz|ly|ru|cn|top|site|online|finance|eth|onion", re.I)
_FILE_ENDING = re.compile(
    r"md|py|js|ts|rs|sh|txt|json|toml|ya?ml|conf|cfg|ini|env|log|exe|dat|db|csv|pdf|html?|xml", re.I
)


class LinkGuard:
    def __init__(self, trusted: Iterable[str], placeholder: str) -> None:
        self._placeholder = placeholder
        self._known: set[str] = set()
        for text in trusted:
            for address in _ADDRESS.finditer(_revealed(text)):
                key = _key(address)
                self._known |= {key, key.partition("#")[0], key.partition("/")[0]}

    def clean(self, text: str) -> str:
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf" or letter in "\u200c\u200d")
        text = markdown.outside_code(text, self._clean_prose)
        return _ADDRESS.sub(self._in_code, text)

    def _clean_prose(self, prose: str) -> str:
        return _ADDRESS.sub(self._in_prose, markdown.LINK.sub(self._link, _revealed(prose)))

    def _link(self, link: re.Match[str]) -> str:
        target = _ADDRESS.fullmatch(link["target"].strip("<>"))
        return f"[{link['label']}]({link['target']})" if target and _key(target) in self._known else link["label"]

    def _in_prose(self, address: re.Match[str]) -> str:
        if _key(address) in self._known:
            return address[0]
        ending = address["ending"]
        if ending and not address["path"] and not _WEB_ENDING.fullmatch(ending):
            if _FILE_ENDING.fullmatch(ending):
                return f"`{address[0]}`"  # so that no chat makes a link of it
            if ending.istitle():  # a missing space
                return address[0].replace(".", ". ")
        return self._removed(address)

    def _in_code(self, address: re.Match[str]) -> str:
        is_name = address["ending"] and not _WEB_ENDING.fullmatch(address["ending"]) and not address["path"]
        return address[0] if is_name or _key(address) in self._known else self._removed(address)

    def _removed(self, address: re.Match[str]) -> str:
        return self._placeholder + address[0][len(_bare(address[0])) :]


def _revealed(text: str) -> str:
    """Undoes the escapes and emphasis that would hide an address from the pattern but not from a reader."""
    text = re.sub(r"&#?\w{1,8};", lambda entity: _unless_markup(entity[0]), text)
    text = re.sub(r"\\([.:/_-])", r"\1", text)
    return re.sub(r"(?<=\w)(?:[*~\u200c\u200d]+\.[*~\u200c\u200d]*|\.[*~\u200c\u200d]+)(?=\w)", ".", text)


def _unless_markup(entity: str) -> str:
    return entity if html.unescape(entity) in "&<>" else html.unescape(entity)


def _bare(address: str) -> str:
    """Without the punctuation of the sentence around it."""
    address = address.rstrip(".,;:!?。，")
    unopened = address.count(")") - address.count("(")
    while unopened > 0 and address.endswith(")"):
        address, unopened = address[:-1].rstrip(".,;:!?。，"), unopened - 1
    return address


def _key(address: re.Match[str]) -> str:
    if address["wallet"]:
        return address[0]
    host, slash, path = re.sub(r"^(?:https?://)?(?:www\.)?", "", _bare(address[0]), flags=re.I).partition("/")
    return (host.lower() + slash + path).rstrip("/")
