"""Keeps links, invites and wallet addresses that the documents do not hold out of a model's text."""

import html
import re
import unicodedata
from collections.abc import Iterable

from rag.text import markdown
from rag.text.strings import UNSPACED, UNSPACED_LETTER

# Chinese and Japanese put no space after an address, so their letters belong to one only where a part of it begins.
_TAIL = rf"(?:(?<=[/=#_-])[{UNSPACED}]+|[^\s<>\"'`\]\[|*{UNSPACED}，。；：！？、（）「」])"
_LETTER = rf"[^\W{UNSPACED}]"
_LABEL = rf"(?:(?<!{_LETTER})(?<!-)(?:{_LETTER}|-){{1,63}}|[{UNSPACED}]{{1,63}})"
_ENDING = rf"[^\W\d_{UNSPACED}]{{2,24}}(?!_*+{_LETTER}|-)|[{UNSPACED}]{{2,24}}(?![\w-])"
_FULL_ADDRESS = rf"(?:[a-z][a-z0-9+.-]{{1,20}}://|(?:mailto|tg|bitcoin|litecoin|ethereum|monero):(?=\w)){_TAIL}+"
_HOST = rf"(?:{_LABEL}\.){{1,8}}(?P<ending>{_ENDING})(?::\d+)?(?P<path>/{_TAIL}*)?"
_MAILBOX = r"(?<![a-z0-9._+-])[a-z0-9._+-]{1,64}@"
_NUMERIC_HOST = rf"(?<![a-z0-9_.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?:(?::\d+|/){_TAIL}*|(?!\.?[a-z0-9]))"
_WALLET = r"(?<![a-z0-9])(?=[a-z0-9]{0,200}\d)(?=[a-z0-9]{0,200}[a-z])[a-z0-9]{25,}"
_ADDRESS = re.compile(rf"{_FULL_ADDRESS}|(?P<mailbox>{_MAILBOX})?{_HOST}|{_NUMERIC_HOST}|(?P<wallet>{_WALLET})", re.I)
_FOUR_NUMBERS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# In code, "os.path" is a name and "example.com" is a site.
_WEB_ENDING = re.compile(r"com|net|org|io|gg|me|co|xyz|ly|ru|cn|top|site|online|finance|eth|onion", re.I)
_FILE_ENDING = re.compile(
    r"md|py|js|ts|rs|sh|txt|json|toml|ya?ml|conf|cfg|ini|env|log|exe|dat|db|csv|pdf|html?|xml", re.I
)
# Browsers read these as the dots of a host. In Chinese and Japanese they also end a sentence, with no space after.
_WIDE_DOTS = "。．｡․﹒︒"
_ANY_DOT = f"[.{_WIDE_DOTS}]"
_EMPHASIS = "[*~\u200c\u200d]"
_WIDE_DOT = re.compile(rf"(?<=[\w-]){_EMPHASIS}*+[{_WIDE_DOTS}]{_EMPHASIS}*+(?={_LETTER})")
_REST_OF_HOST = re.compile(
    rf"(?:(?:{_LETTER}|-){{1,63}}+{_ANY_DOT}){{0,7}}"
    rf"(?:(?:{_WEB_ENDING.pattern})(?!{_LETTER})|[a-z]{{2,24}}+(?::\d+)?/)",
    re.I,
)
_WIDE_NUMBERS = re.compile(rf"(?<!\d)\d{{1,3}}(?:{_ANY_DOT}\d{{1,3}}){{3}}")


class LinkGuard:
    def __init__(self, trusted: Iterable[str], placeholder: str) -> None:
        self._placeholder = placeholder
        self._known: set[str] = {"127.0.0.1", "0.0.0.0"}
        for text in trusted:
            for address in _ADDRESS.finditer(_revealed(text)):
                key = _key(address)
                site = key.partition("/")[0]
                self._known |= {key, key.rstrip("_"), key.partition("#")[0], site, site.rpartition("@")[2]}
            # A version such as v0.21.2.1, or an address with a port, may be repeated bare.
            self._known.update(_FOUR_NUMBERS.findall(text))

    def clean(self, text: str) -> str:
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf" or letter in "\u200c\u200d")
        text = markdown.outside_code(text, self._clean_prose)
        return _ADDRESS.sub(self._in_code, _with_plain_dots(text))

    def _clean_prose(self, prose: str) -> str:
        prose = _ADDRESS.sub(self._in_prose, markdown.LINK.sub(self._link, _revealed(prose)))
        # What is left may be a sentence's end or a rare host. With a space it reads the same, and leads nowhere.
        return re.sub(rf"(?<=\w[{_WIDE_DOTS}])(?=[a-z]{{2}})", " ", prose)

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
        # The user's own name goes into "ssh you@host".
        key = _key(address).removeprefix((address["mailbox"] or "").lower())
        return address[0] if is_name or key in self._known else self._removed(address)

    def _removed(self, address: re.Match[str]) -> str:
        return self._placeholder + address[0][len(_bare(address[0])) :]


def _revealed(text: str) -> str:
    """Undoes the escapes and emphasis that would hide an address from the pattern but not from a reader."""
    text = re.sub(r"&#?\w{1,8};", lambda entity: _unless_markup(entity[0]), text)
    text = re.sub(r"\\([.:/_-])", r"\1", text)
    text = _with_plain_dots(text)
    return re.sub(r"(?<=\w)(?:[*~\u200c\u200d]+\.[*~\u200c\u200d]*|\.[*~\u200c\u200d]+)(?=\w)", ".", text)


def _with_plain_dots(text: str) -> str:
    """Writes "example。com" as "example.com", and leaves the ends of sentences alone."""
    has_such_sentences = UNSPACED_LETTER.search(text)

    def plain(dot: re.Match[str]) -> str:
        in_host = not UNSPACED_LETTER.match(text, dot.start() - 1) and _REST_OF_HOST.match(text, dot.end())
        return "." if in_host or not has_such_sentences else dot[0]

    return _WIDE_NUMBERS.sub(lambda host: re.sub(_ANY_DOT, ".", host[0]), _WIDE_DOT.sub(plain, text))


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
    host, slash, path = re.sub(
        r"^(?:https?://|mailto:)?(?:www\.)?", "", _bare(address[0]).lstrip("_"), flags=re.I
    ).partition("/")
    return (host.lower() + slash + path).rstrip("/")
