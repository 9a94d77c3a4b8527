"""GitBook builds a page's address from its place in SUMMARY.md, and not from its folder."""

import posixpath
import re
from urllib.parse import unquote

from rag.ingest.sites.anchors import slug
from rag.text.markdown import LINK


def addresses(summary: str) -> dict[str, str]:
    """By each page's path, less its ending: the names of its group, of the pages above it, and its own."""
    found: dict[str, str] = {}
    trail: list[tuple[int, str]] = []  # each with its indent
    for line in summary.expandtabs(4).splitlines():
        if line.startswith("## "):
            own = re.search(r'<a [^<>]*id="([^"]+)"', line)
            trail = [(-1, own[1] if own else slug(line[3:], "gitbook").removeprefix("id-"))]
        elif re.fullmatch(r"[-*_]{3,}", line.strip()):  # It ends a group.
            trail = []
        elif (item := re.match(r"( *)[-*+] +", line)) and (link := LINK.match(line, item.end())):
            stem = posixpath.normpath(unquote(link["target"].strip("<>"))).removesuffix(".md")
            name = posixpath.basename(re.sub("(?i)/readme$", "", stem)).lower().replace(" ", "-")
            trail = [*(each for each in trail if each[0] < len(item[1])), (len(item[1]), name)]
            found.setdefault(stem, "" if stem.lower() == "readme" else "/".join(name for _, name in trail))
    return found
