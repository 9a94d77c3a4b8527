"""Measures how documentation trees are read: the markup that is left, and whether cited addresses exist.

python -m bench.sites TREE...              the share of chunks with a generator's markup outside code
python -m bench.sites TREE --built FOLDER  also the share of cited addresses that are in the site built from it
"""

import argparse
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from rag.ingest.chunker import Chunker
from rag.ingest.citing import Citer
from rag.ingest.formats.registry import Converter
from rag.ingest.sites.recognition import site_of
from rag.ingest.sites.site import PAGES
from rag.ingest.sources.folder import list_folder
from rag.settings import SourceSettings

LINK = "https://example.org/"
# Wider than what is converted, so that it also finds markup that the converter does not know.
MARKUP = re.compile(
    r"\{\{|\{%|\{[*!:]|\{ ?[.#][a-z]|^(?::::|///|!!!|\?\?\?|=== |<<<|\.\. \w)|-8<-|\[\[|\[![A-Za-z]+\]|\{[a-z:-]+\}`"
    r"|^\([\w/-]+\)=|^(?:import .*['\"]|export (?:const|default))|^:[a-z-]+:(?: |$)|:(?:material|octicons|fontawesome)-"
    r"|</[A-Za-z]|<[A-Za-z][\w-]*(?:\s+[\w:@-]+=|\s*/>)|<!--|\+\+\w+\+|^`{3,}\{",
    re.M,
)
_PARSER = MarkdownIt("commonmark").enable("table")


def outside_code(text: str) -> str:
    parts = []
    for token in _PARSER.parse(text):
        if token.type == "fence":
            parts.append(token.markup + token.info if token.info.startswith("{") else "")
        elif token.type in ("inline", "html_block"):
            parts.append(re.sub(r"(`+).+?(?<!`)\1(?!`)", "``", token.content, flags=re.S))
    return "\n".join(parts)


def chunks_of(tree: Path) -> Iterator[tuple[str, str, str | None]]:
    """Each chunk's path, text and address. Words stand in for tokens, so that no model is needed."""
    source = SourceSettings(path=tree, link=LINK)
    listing = list_folder(source, lambda _: False)
    with tempfile.TemporaryDirectory() as mirror:
        site = site_of(source, listing, Path(mirror))
    chunker = Chunker(lambda texts: [len(text) // 4 for text in texts], 512, 300)

    def sibling(path: str) -> bytes | None:
        entry = listing.find(site.located(path))
        return entry.read() if entry else None

    with Converter() as converter:
        for entry in listing.entries:
            if (
                entry.path.endswith(PAGES)
                and not (page := converter.convert(entry.path, entry.read(), sibling, site)).draft
            ):
                citer = Citer(entry.path, page, url=None, link=LINK, style="auto", site=site)
                for chunk in chunker.chunks(page.text, Path(entry.path).stem, page.title):
                    yield entry.path, citer.absolute(chunk.text), citer.url_of(chunk)


@cache
def _ids(file: Path) -> set[str]:
    return {str(element["id"]) for element in BeautifulSoup(file.read_bytes(), "lxml").find_all(id=True)}


def exists(url: str, built: Path) -> bool:
    parts = urlsplit(url)
    path = built / unquote(parts.path).lstrip("/")
    file = next((each for each in (path, path / "index.html") if each.is_file()), None)
    return file is not None and (not parts.fragment or unquote(parts.fragment) in _ids(file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trees", nargs="+", type=Path)
    parser.add_argument("--built", type=Path)
    parser.add_argument("--show", action="store_true", help="list each fault")
    arguments = parser.parse_args()
    for tree in arguments.trees:
        chunks = list(chunks_of(tree))
        raw = [(path, found) for path, text, _ in chunks if (found := MARKUP.search(outside_code(text)))]
        faults = [f"{path}: {found.string[max(0, found.start() - 30) : found.end() + 60]!r}" for path, found in raw]
        print(f"{tree.name}: markup in {len(raw)} of {len(chunks)} chunks ({len(raw) / len(chunks):.1%})")
        if arguments.built:
            cited = {url for _, _, url in chunks if url}
            faults += (dead := sorted(url for url in cited if not exists(url, arguments.built)))
            print(
                f"  {len(cited) - len(dead)} of {len(cited)} addresses exist ({1 - len(dead) / len(cited):.1%});"
                f" {sum(not url for _, _, url in chunks)} chunks have none"
            )
        for fault in faults if arguments.show else ():
            print(f"    {fault}")


if __name__ == "__main__":
    main()
