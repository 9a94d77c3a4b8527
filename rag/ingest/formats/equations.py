"""Writes superscripts and equations on one line, as people type them: 2^32, (a+b)/c."""

import re
from typing import Any

from bs4 import Tag

# Raised for looks alone: ordinals, trademarks and footnote signs.
_NO_POWER = re.compile(r"st|nd|rd|th|er|re|ème|[oa]s?|TM|SM|[^\w+−-]*|\[.*\]")
_MATHML = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_OFFICE = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
}


def raised(text: str) -> str:
    """What stands for a superscript."""
    return text if _NO_POWER.fullmatch(text.strip()) else f"^{_grouped(text)}"


def _grouped(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"[-−+]?(?:[\d.,]+|[^\W\d]+|.)|\([^()]*\)|", text) else f"({text})"


def from_mathml(element: Tag) -> str:
    if element.name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not (children := element.find_all(True, recursive=False)):
        return element.get_text().strip().replace("\u2062", "·").replace("\u2061", " ")
    parts = list(map(from_mathml, children))
    if (form := _MATHML.get(element.name)) and form.count("{}") == len(parts):
        return form.format(*map(_grouped, parts)) + " "
    if element.name == "mfenced":
        return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
    text = {"mtable": "; ", "mtr": ", "}.get(element.name, "").join(parts)
    return f"√{_grouped(text)} " if element.name == "msqrt" else text


def from_office(element: Any) -> str:
    """Of an lxml element in Office Math Markup."""
    name = _name(element)
    if name == "t":
        return str(element.text or "")
    if name == "del" or name.endswith("Pr"):
        return ""
    children = [(_name(child), from_office(child)) for child in element.iterchildren("{*}*")]
    parts = dict.fromkeys(("e", "num", "den", "sub", "sup", "lim", "deg"), "")
    parts |= {part: _grouped(text) for part, text in children}
    if name in _OFFICE:
        return _OFFICE[name].format_map(parts) + " "
    if name == "rad":
        return f"{parts['e']}^(1/{parts['deg']}) " if parts["deg"] else f"√{parts['e']} "
    if name == "nary":
        limits = "".join(sign + parts[part] for sign, part in (("_", "sub"), ("^", "sup")) if parts[part])
        return f"{_sign(element, 'chr', '∫')}{limits} {parts['e']}"
    texts = [text for _, text in children if text]
    if name == "d":
        return _sign(element, "begChr", "(") + _sign(element, "sepChr", "|").join(texts) + _sign(element, "endChr", ")")
    return {"m": "; ", "eqArr": "; ", "oMathPara": "; ", "mr": ", ", "func": " "}.get(name, "").join(texts)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _sign(element: Any, name: str, usual: str) -> str:
    found = element.find(f"{{*}}{_name(element)}Pr/{{*}}{name}")
    return usual if found is None else "".join(found.attrib.values())
