"""What is known of the site that a source's pages are published as."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rag.text import content_hash

MARKDOWN = (".md", ".markdown", ".mdx")
PAGES = (*MARKDOWN, ".rst")
WEB_PAGES = (".html", ".htm")
ANYWHERE = "**/"  # Before a name, it asks a `Sibling` for the page of that name in any folder.


@dataclass(frozen=True)
class Site:
    generator: str = ""  # a citation style; empty if it is not known
    root: str = ""  # the folder of the source that holds the pages, with a closing slash
    prefix: str = ""  # or the folder of the pages that the source is
    options: Mapping[str, Any] = field(default_factory=dict)  # from the generator's config; they shape addresses
    variables: Mapping[str, str] = field(default_factory=dict)
    config_values: Mapping[str, str] = field(default_factory=dict)  # for conditions, which publish none of them
    names: Mapping[str, str] = field(default_factory=dict, repr=False)  # see `names_of`
    fields_of: Callable[[str], Mapping[str, str]] = field(default=lambda _: {}, repr=False)  # a page's front matter

    @cached_property
    def stamp(self) -> str:
        """Changes with whatever a page is read and cited by."""
        return content_hash(repr(self))[:8]

    def named(self, name: str) -> str | None:
        """The page that a wiki link or a reference means by a name, or by the end of a path."""
        return self.names.get(_key(name))

    def located(self, path: str) -> str:
        return (path.startswith(ANYWHERE) and self.named(path.removeprefix(ANYWHERE))) or path


NO_SITE = Site()


def names_of(paths: Iterable[str]) -> dict[str, str]:
    """Each page by every tail of its path. Of two with one name, the one nearer the root wins."""
    names: dict[str, str] = {}
    for path in sorted((path for path in paths if path.lower().endswith(PAGES)), key=lambda path: path.count("/")):
        parts = _key(path).split("/")
        for start in range(len(parts)):
            names.setdefault("/".join(parts[start:]), path)
    return names


def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def _key(name: str) -> str:
    name = re.sub(r"(?:/_?index)?\.(?:md|markdown|mdx|rst)$", "", name.strip().strip("/").casefold())
    return name.replace(" ", "-")
