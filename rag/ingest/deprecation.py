"""Finds a notice that a page, or what the whole page is about, is deprecated."""

import re

_PAGE = "page|guide|doc|document|documentation|manual|tutorial|article|site|content|version|release|repository"
# What a page can be about as a whole, unlike an option or a field.
_TOPIC = (
    "api|endpoint|feature|package|module|library|plugin|extension|project|product|service|integration|sdk|tool"
    "|method|function|class|command|component"
)
_ITSELF = re.compile(rf"(?:this|these) (?:[\w-]+ ){{0,2}}?(?:{_PAGE}|{_TOPIC})s?(?: of .+)?")
_FILLER = re.compile(rf"the|this|these|reference|overview|(?:{_PAGE}|{_TOPIC})s?")
_LABELS = r"^[^\w\n]*(?:(?:warning|note|caution|danger|important|deprecated)[^\w\n]+)*"
_SENTENCE = re.compile(
    rf"{_LABELS}(?P<subject>\w(?:[\w `*/()-]|\.\w){{0,60}}?) (?:is|are|has been|have been) (?:now )?\**"
    r"(?:deprecated|obsolete|no longer (?:maintained|supported)|archived(?= and| *[^\w ]|$))",
    re.M,
)
_LABEL = re.compile(rf"{_LABELS}deprecated(?P<mark>[*_ ]*[:.!]|\*|$)", re.M)
_ADVICE = re.compile(r"\W*(?:$|(?:use|see|please|since|as of|in|will|do not|replaced|superseded|moved|no longer)\b)")
_CODE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)


def opens_as_deprecated(text: str, title: str | None = None) -> bool:
    """A notice about something else, such as an older API or one option, does not count."""
    opening = _CODE.sub("", re.split(r"\n#{2,} ", text[:600])[0]).lower()
    heading = re.search(r"^# ([^{\n]+).*", opening, re.M)
    title = (title or (heading[1] if heading else "")).lower()
    if any(_is_about_page(notice, title) for notice in _SENTENCE.finditer(opening)):
        return True
    return any(_stands_alone(label, title) for label in _LABEL.finditer(opening))


def _is_about_page(notice: re.Match[str], title: str) -> bool:
    subject = " ".join(re.sub(r"[`*]", "", notice["subject"]).split())
    if _ITSELF.fullmatch(subject):
        return True
    if _names(subject) and _names(subject) == _names(title):
        return True
    # With nothing before it, "this widget" can only be what the page is about.
    before = re.sub(
        r"^# .*|<[^<>]*>|warning|note|caution|danger|important|deprecated", "", notice.string[: notice.start()]
    )
    return bool(re.fullmatch(r"this [\w-]+", subject)) and not re.search(r"\w", before)


def _stands_alone(label: re.Match[str], title: str) -> bool:
    """Whether "Deprecated" is followed by advice, and not by the thing that it means."""
    if _SENTENCE.match(label.string[label.end() :].lstrip(" \n>")):
        return False
    if ":" not in label["mark"] and not label.string.startswith("*:", label.end()):
        return True
    rest = label.string[label.end() :].partition("\n")[0]
    return bool(_ADVICE.match(rest) or re.match(r"\W*this ", rest)) or _names(rest) == _names(title)


def _names(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text) if not _FILLER.fullmatch(word)}
