"""Recognises the generator that publishes a source: from its config, or else from its pages."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from rag.errors import DocentError
from rag.ingest.formats import front_matter
from rag.ingest.sites import gitbook
from rag.ingest.sites.configs import CONFIGS, OLD_HUGO, Config
from rag.ingest.sites.signs import generator_of
from rag.ingest.sites.site import MARKDOWN, PAGES, Site, extension_of, names_of
from rag.ingest.sources.entry import Entry, Listing, read_notes, write_notes
from rag.settings import SourceSettings
from rag.text import content_hash, decode
from rag.text.markdown import LINK

_LEVELS_ABOVE = 3
_FOLDERS_BELOW = 10
_SAMPLE = 30  # pages
_LARGEST = 500_000  # bytes, of a config or a sampled page
_WIKI = re.compile(r"https?://[^/]+/[^/]+/[^/]+/wiki/?$")


def site_of(source: SourceSettings, listing: Listing, mirror: Path) -> Site:
    pages = [entry for entry in listing.entries if extension_of(entry.path) in PAGES]
    if not pages or source.url:
        return Site()
    paths = [entry.path for entry in pages]
    chosen = "" if source.style in ("auto", "github", "plain") else source.style
    if source.style == "auto" and _WIKI.match(source.link or "") and re.search("github|codeberg", source.link or ""):
        chosen = "github-wiki"
    site = _configured(source, listing, paths, chosen)
    if not site:
        generator = chosen or (_guessed(pages, mirror) if source.link else "")
        site = Site(generator, _usual_root(generator, paths))
    if site.generator == "mdbook" and not site.prefix and (contents := _text(listing.find(f"{site.root}SUMMARY.md"))):
        links = (unquote(link["target"].strip("<>")) for link in LINK.finditer(contents))
        chapters = sorted(posixpath.normpath(link).removesuffix(".md") for link in links)
        site = replace(site, options={**site.options, "chapters": chapters})
    if site.generator == "gitbook" and not site.prefix and (contents := _text(listing.find(f"{site.root}SUMMARY.md"))):
        site = replace(site, options={**site.options, "addresses": gitbook.addresses(contents)})

    @cache
    def fields_of(path: str) -> dict[str, str]:
        with suppress(DocentError):
            return front_matter.flattened(front_matter.split(_text(listing.find(path)))[0])
        return {}

    return replace(site, names=names_of(paths), fields_of=fields_of)


def _text(entry: Entry | None) -> str:
    with suppress(DocentError, OSError):
        return decode(entry.read()) if entry and entry.size <= _LARGEST else ""
    return ""


def _configured(source: SourceSettings, listing: Listing, paths: list[str], chosen: str) -> Site | None:
    """The first config whose pages are in the source, looked for beside it, above it and below it."""
    if source.path:
        here = (source.path if source.path.is_dir() else source.path.parent).resolve().as_posix()
    else:
        here = f"/{source.folder or ''}"
    here = posixpath.join(here, "")
    below = Counter("/".join(path.split("/")[:-1][:depth]) for path in paths for depth in (1, 2))
    folders = ["", *("../" * up for up in range(1, _LEVELS_ABOVE + 1))]
    folders += [f"{name}/" for name, _ in below.most_common(_FOLDERS_BELOW) if name]
    for folder in dict.fromkeys([*folders, "website/", "../website/"]):
        for generator, name, config in _configs(listing.obeyed, folder, chosen):
            home = _folder(here, folder)
            pages = _folder(home, config.pages)
            options = dict(config.options)
            if generator == "docusaurus":  # Its docs may lie beside the site's folder.
                docs = _folder(home, options["folder"])
                pages = pages if docs.startswith(pages) else docs
                options["folder"] = docs.removeprefix(pages)
                options["latest"] = "".join(re.findall(r'"(.*?)"', _text(listing.obeyed(f"{folder}versions.json")))[:1])
            # A config outside the source shapes addresses and conditions, but none of its text is published.
            variables = config.variables if not folder.startswith("..") and listing.find(name) else {}
            if here.startswith(pages):
                return Site(generator, "", here.removeprefix(pages), options, variables, config.variables)
            root = pages.removeprefix(here)
            if 2 * sum(path.startswith(root) for path in paths) >= len(paths) or (not folder and root != pages):
                return Site(generator, root, "", options, variables, config.variables)
    return None


def _configs(find: Callable[[str], Entry | None], folder: str, chosen: str) -> Iterator[tuple[str, str, Config]]:
    for generator, (names, read) in [*CONFIGS.items(), ("hugo", OLD_HUGO)]:
        for name in names if chosen in ("", generator) else ():
            if (entry := find(folder + name)) and (config := read(_text(entry))):
                yield generator, folder + name, config


def _folder(base: str, path: str) -> str:
    return posixpath.join(posixpath.normpath(posixpath.join(base, path)), "")


def _guessed(pages: list[Entry], mirror: Path) -> str:
    """Remembered, so that an unchanged source is not read."""
    names = Counter(posixpath.basename(entry.path) for entry in pages)
    if names["_index.md"]:
        return "hugo"
    texts = [entry for entry in pages if extension_of(entry.path) in MARKDOWN]
    sample = sorted(texts, key=lambda entry: content_hash(entry.path))[:_SAMPLE]
    stamp, notes = content_hash(*(entry.path + entry.stamp for entry in sample)), mirror / "generator.json"
    if stamp not in (known := read_notes(notes)):
        known = {stamp: generator_of([_text(entry) for entry in sample])}
        write_notes(notes, known)
    is_book = any(entry.path.endswith("src/SUMMARY.md") for entry in pages)
    return str(known[stamp]) or ("mdbook" if is_book else "")


def _usual_root(generator: str, paths: list[str]) -> str:
    if generator in ("mdbook", "gitbook"):
        contents = [path for path in paths if posixpath.basename(path) == "SUMMARY.md"]
        return min(contents, key=len, default="").removesuffix("SUMMARY.md")
    for root in ("content/en/", "content/") if generator == "hugo" else ():
        if (nested := [path for path in paths if "/" in path]) and all(path.startswith(root) for path in nested):
            return root
    return ""
