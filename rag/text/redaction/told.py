"""Passwords that only their place in a sentence gives away: "my password is sunshine", "login: bob / pass123"."""

import re
from collections.abc import Iterator

from rag.text.redaction.values import Offsets, is_placeholder

_USER = r"\b(?:log-?in|user(?:name)?|e-?mail)(?::| is)? [\w.@+-]{2,60}+(?:,? and |[ \n,;/|]{1,4}+)"
# One word, and the clause ends there.
_WORD = re.compile(
    rf"(?:\bmy (?:\w{{1,12}} )?password(?: (?:for|on)(?: \w{{1,20}}+){{1,2}}?)?(?: (?:is|was):?|:)"
    rf"|{_USER}(?:password|pass|pwd?)(?: is|:)) [\"'`]?([a-z]{{4,40}}+)[\"'`]?"
    r"(?=[ \t]{0,9}+(?:$|[.,;!?)](?!\w))| (?:and|but|so|if|btw)\b)",
    re.I | re.M,
)
# What is said about a password, and so is not one: participles, adjectives and adverbs by their form, then the rest.
_REMARK = re.compile(
    r"(?i)\w{2,}(?:ed|ing|ly|[ai]ble|less|ful|ous|ive|ical|ish|where|thing)|(?:un|in|non)\w{4,}"
    r"|(?:wrong|right|correct|valid|fine|okay|good|great|perfect|alright|true|false|same|different|similar|equal|other"
    r"|weak|strong|safe|secure|short|long|small|large|huge|simple|easy|hard|tough|complex|difficult|basic|plain|common"
    r"|old|new|bad|big)(?:e?r|e?st)?|better|worse|best|blank|empty|void|gone|lost|stolen|broken|forgotten|known|taken"
    r"|given|shown|seen|written|chosen|frozen|sent|kept|stuck|reset|dead|down|over|stale|obsolete|corrupt|faulty|current"
    r"|public|private|secret|confidential|personal|random|temporary|permanent|default|standard|normal|weird|strange"
    r"|numeric|alphanumeric|lowercase|uppercase|plaintext|clear|ready|present|absent|mandatory|necessary|enough|legit"
    r"|important|accurate|exact|fresh|solid|poor|lame|dumb|stupid|garbage|trash|junk|crap|toast|compliant|sufficient"
    r"|here|there|this|that|what|which|mine|still|also|just|like|again|back|already|never|always|below|above|too\w*"
)
_PAIR = re.compile(
    r"\b(?:log-?in|cred(?:ential)?s|user(?:name)?(?: ?/ ?pass(?:word)?)?)(?: details)?(?::| is| are) {0,3}+"
    r"[\w.@+-]{2,60}+ ?[/|:] ?(?=[^\s/]{0,60}\d)([^\s/:]{6,60}+)(?![^\s])",
    re.I,
)
# A version, a site, a file, a handle, an id, or a way to log in.
_OTHER_THING = re.compile(r"(?i).*(?:\d\.\d|\.[a-z]{2,5}$|#\d{4}$)|[@<]|[\W\d]+$|oauth|fido|saml|auth0|error|http|win")


def told_passwords(text: str) -> Iterator[Offsets]:
    for found in _WORD.finditer(text):
        if not _REMARK.fullmatch(found[1]) and not is_placeholder(found[1]):
            yield found.span(1)
    for found in _PAIR.finditer(text):
        value = found[1].rstrip(".,;?)")
        if not _OTHER_THING.match(value) and not is_placeholder(value):
            yield found.start(1), found.start(1) + len(value)
