"""Builds HTML. A plain string is always escaped, so that users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, *children: str, **attributes: object) -> Html:
    """`class_` is written as class, and `aria_label` as aria-label."""
    written = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(str(each))}"' for key, each in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{name}{written}>{inside}</{name}>")


def card(title: str, *children: str) -> Html:
    return tag("section", tag("h2", title), *children)


def note(*children: str) -> Html:
    return tag("p", *children, class_="note")


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("thead", tag("tr", *(tag("th", cell) for cell in head))), tag("tbody", *body))
