"""Secrets of no known form, which the words beside them give away."""

import re
from collections.abc import Iterator

from rag.text.redaction.values import Offsets, is_placeholder, looks_random

_PASSWORD = r"pass(?:w(?:or)?[dt]|phrase|code)?|pwd?|senha|contraseña|mot de passe|пароль|密码"
_KEY = r"keys?|chave|clave|clé|schlüssel|ключ|密钥|私钥"
_TOKEN = r"token|токен|令牌"
_NAME = rf"{_PASSWORD}|{_KEY}|{_TOKEN}|secret(?! removed\])|credentials?|auth(?:orization)?|bearer|cookie|session_?id"
_INITIALS = "".join(sorted({name[0] for name in _NAME.split("|")}))  # Checking these first makes a search much faster.
# A word of its own, or the end of a name such as apiKey or PGPASSWORD, but not of "monkey" or "bypass".
_LABEL = (
    rf"(?=[{_INITIALS}])"
    r"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z]))|(?<=api)|(?<=priv)|(?=passw|token|secret))"
    rf"(?P<label>{_NAME})(?-i:(?![a-z])(?:(?<![A-Z])|(?![A-Z])))"
)
_LABELS = re.compile(_LABEL, re.I)
_IS = r"is|was|é|es|ist|est|это"
_ASSIGNED = re.compile(
    rf"{_LABEL}(?P<suffix>(?:_[a-z\d]{{1,12}}+){{0,2}}+)[\"'`*\]]{{0,3}}+"
    rf"(?P<sign>[ \t]{{0,40}}+(?:=>|:=|[=:：是]|>(?=[^<\s]{{1,200}}+</))"
    rf"|(?: (?:for|of|on)(?: \w{{1,20}}+){{1,3}}?)? (?:{_IS}|to)(?: now)?(?::|(?= ))"
    r"| -(?= )|(?<=[\"']),(?= ?[\"'])|(?= ))"
    r"(?:\*\*(?=\s))?[ \t]{0,40}+(?:\n(?=[^\s=:]{1,200}+(?:\n|$)))?"
    r"(?:(?P<quote>[\"'`]|\|\||\*\*)(?P<quoted>[^\n]{1,200}?)(?P=quote)|[“‘«](?P<curly>[^\n“‘«”’»]{1,200}+)[”’»]"
    rf"|[\"'`]?(?![\w.*-]{{0,40}}?(?:{_NAME})(?:[\"'*]{{0,2}}[=:]|\s))"  # The next label is no value.
    r"(?P<bare>(?:(?![&;,]\w{1,30}+=|</)[!#-&(-_a-~]|[^\W\u2e80-\uffff])++))",
    re.I,
)
_PUBLIC = re.compile(
    r"(?i)(?<![a-z])(?:pub(?:lic|lishable)?|primary|foreign|cache|idempotency|partition|sort|object|host|gpg|pgp|site"
    r"|recv|page|next|continuation|duplicate|first|second|last):?[ _-]?$|\.\w{2,5}/[\w-]+/$"
)
_OTHER_THING = re.compile(
    r"(?i)://|(?<![a-z])(?:u?u?ids?|hash|commit|sha|md5|checksum|digest|fingerprint|tx\w{0,4}|transaction|signature"
    r"|address|contract|mint|ur[li]|link|file|path|name|type|version|request|trace|order|ticket|public|ssh-\w+)(?![a-z])"
)
_SETTING_SIGNS = ("=", ":", "：", "=>", ":=", ">")
_GIVING = re.compile(r"(?i)(?:\b(?:my|with|using|and|tried)|[,/]|\b(?:user(?:name)?|login):? \S+) $")
_RESOURCE = re.compile(r"[a-z]+(?:-[a-z]+)+-v?\d")  # the name that a secret is stored under
_FLAG = re.compile(r"(?<![\w-])--?(?:[a-z]+-){0,3}$")
_CREDENTIAL = re.compile(r"(?i)(?:api|app|access|auth|bot|secret|private|priv|master|license|encryption)[ _-]?$")
_DESCRIPTION = re.compile(r"(?i)(?:sha|md|base|argon|pbkdf|utf|aes|scram-sha)-?\d.*|[\d+-]+(?:-[a-z]+|chars?)|\d+\W\d+")
_SCHEME = re.compile(r"(?i)\bauthorization[\"']?[:= ]{1,3}[\"']?(?:basic|bearer|token|bot) ([\w.~+/=-]{8,}+)")
_SHORT_FLAG = re.compile(
    r"\b(?:(?:mysql|mariadb)\w{0,5} [^\n|;]{0,100}?(?<= )-p|redis-cli [^\n|;]{0,100}?(?<= )-a "
    r"|(?:sshpass|docker login|mongosh) [^\n|;]{0,100}?(?<= )-p )[\"']?([^\s\"']{4,}+)"
)
_VARIABLE = re.compile(
    r"\b(?P<name>[A-Z\d_]{0,40}(?P<label>(?:API|SECRET|ACCESS|PRIVATE)_?KEY|SECRET|TOKEN|PASSWORD))"
    r"[\"']? ?[=:] ?[\"']?(?P<value>[\w+/.~-]{20,}+={0,2})",
    re.ASCII,
)
_PUBLISHED = re.compile("PUBLIC|PUBLISHABLE|PAGE|NEXT")

_CANDIDATE = re.compile(r"(?<![\w+/.~-])[\w+/.~-]{16,}+={0,2}", re.ASCII)
# A wallet's address, a file, a site, a time, or an id that says what it is of.
_NO_SECRET = re.compile(r"0x[\da-fA-F]{40}|.*\.[a-z]{2,5}|//.*|[\d:.TZ+-]+|(?:req|msg|evt|user|org)[_-].*")
_HEX = re.compile(r"(?:0x)?[\da-fA-F-]+")
_ON_CHAIN = re.compile(
    r"0x[\da-fA-F]+|[1-9A-HJ-NP-Za-km-z]{43,44}|[1-9A-HJ-NP-Za-km-z]{87,88}|T\w{33}|[a-z]+1[a-z\d]{38,}"
)
_DIRECT = re.compile(rf"(?i)(?:[\W_]|\b(?:{_IS}|it|s|to|now|here|this|value)\b|是)*+")
_NAMED_AFTER = re.compile(
    rf"(?i)[\"'`]?\W{{1,4}}(?:(?:is|as|that'?s) (?:my|our|the)|(?<=[^,.;] )my) (?:\w{{1,12}} )?{_LABEL}"
)
_REACH = 60  # characters between a label and its value


def assigned_secrets(text: str) -> Iterator[Offsets]:
    """Finds secrets given to a name: in a config file, a command, a header or "my password is ..."."""
    for found in _ASSIGNED.finditer(text):
        group = found.lastgroup or "bare"
        value = found[group].rstrip(".,;:?)}") if group == "bare" else found[group]
        if len(value) >= 4 and _is_secret(found, value) and not is_placeholder(value):
            yield found.start(group), found.start(group) + len(value)
    for pattern in (_SCHEME, _SHORT_FLAG):
        for found in pattern.finditer(text):
            if not is_placeholder(found[1]) and not (
                pattern is _SCHEME and found[1][1:].islower() and found[1].isalpha()
            ):
                yield found.span(1)


def variable_secrets(text: str) -> Iterator[Offsets]:
    """Long values of variables such as API_KEY and DB_PASSWORD, as in a .env or Compose file."""
    for found in _VARIABLE.finditer(text):
        value = found["value"].rstrip(".")
        if not (_PUBLISHED.search(found["name"]) or _is_public(value, found) or is_placeholder(value)):
            yield found.start("value"), found.start("value") + len(value)


def _is_secret(found: re.Match[str], value: str) -> bool:
    before = _before(found)
    if _PUBLIC.search(before) or _OTHER_THING.search(found["suffix"]):
        return False
    is_setting = found["sign"].strip() in _SETTING_SIGNS or bool(_FLAG.search(before))
    if re.fullmatch(_PASSWORD, found["label"], re.I):
        if _DESCRIPTION.fullmatch(value):
            return False
        return _is_set_password(found, value) if is_setting else _is_told_password(found, value)
    if not is_setting or len(value) < 8 or " " in value or _is_public(value, found):
        return False
    if _CREDENTIAL.search(before) or found["label"].lower() == "secret":
        is_chosen = len(value) >= 12 and _is_mixed(value) and not _RESOURCE.fullmatch(value)
        return _is_variable(found) or is_chosen or looks_random(value)
    return looks_random(value) and not _is_key(found["label"])


def _is_set_password(found: re.Match[str], value: str) -> bool:
    """Where the form says that a value follows, a plain word is one too. After "Password:" it may be a remark."""
    if found["suffix"]:
        return len(value) >= 8 and _is_mixed(value)
    sign, is_json = found["sign"].strip(), found.string[found.end("label")] in "\"'"
    is_quoted = not found["bare"] and (sign != ":" or is_json or " " not in value)
    return is_quoted or sign == ">" or _is_variable(found) or _is_no_word(value)


def _is_told_password(found: re.Match[str], value: str) -> bool:
    """In a sentence, where "password" is mostly followed by something else, and "pass" may be a ticket."""
    if found["suffix"] or not _is_no_word(value):
        return False
    if found["sign"] and found["label"].lower() != "pass":
        return True
    return bool(_GIVING.search(_before(found))) and _is_mixed(value) and not re.search(r"\d\.\d", value)


def _is_variable(found: re.Match[str]) -> bool:
    """As in a .env or Compose file."""
    is_assigned = found["sign"] == "=" or (found["sign"] == ":" and _before(found).endswith("_"))
    return is_assigned and found["label"].isupper() and not found["suffix"]


def _is_no_word(value: str) -> bool:
    return len(value) >= 6 and (_is_mixed(value) or value.isdigit() or looks_random(value))


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&*+]\w", value))


def _is_key(label: str) -> bool:
    return bool(re.fullmatch(_KEY, label, re.I))


def _before(label: re.Match[str]) -> str:
    return label.string[max(0, label.start("label") - 24) : label.start("label")]


def _is_public(value: str, label: re.Match[str]) -> bool:
    """A coin is a token too, and its address is no secret."""
    is_coin = re.fullmatch(_TOKEN, label["label"], re.I) and not _CREDENTIAL.search(_before(label))
    return bool(_NO_SECRET.fullmatch(value) or (is_coin and _ON_CHAIN.fullmatch(value)))


def secrets_near_labels(text: str) -> Iterator[Offsets]:
    """A random string that the sentence calls a key or token."""
    for found in _CANDIDATE.finditer(text):
        value, start = found[0].rstrip("."), found.start()
        labels = list(_LABELS.finditer(text, max(0, start - _REACH), start))
        if labels:
            label, between = labels[-1], text[labels[-1].end() : start]
        elif after := _NAMED_AFTER.match(text, found.end()):
            label, between = after, ""
        else:
            continue
        if _PUBLIC.search(_before(label)) or _OTHER_THING.search(between):
            continue
        if is_placeholder(value) or _is_public(value, label) or not looks_random(value):
            continue
        is_wallet_key = len(value) >= 64 and _is_key(label["label"])
        is_id_like = len(value) < 20 or _HEX.fullmatch(value) or _ON_CHAIN.fullmatch(value) or value.lower() == value
        is_close = _DIRECT.fullmatch(between) or (_CREDENTIAL.search(_before(label)) and len(between.split()) < 2)
        if is_wallet_key or not is_id_like or is_close or re.search(rf"\b(?:{_IS})\W+$", between):
            yield start, start + len(value)
