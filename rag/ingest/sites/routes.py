"""The address that each generator gives a page."""

import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any

from rag.ingest.sites.anchors import slug

Fields = Mapping[str, str]
Options = Mapping[str, Any]

_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+\s*[-_.]+\s*(?=[^-_.\s\d/])")
_DATED = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]?(.*)")
_JEKYLL_STYLES = {
    "": "/:categories/:year/:month/:day/:title:output_ext",
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "none": "/:categories/:title:output_ext",
}


def route(generator: str, path: str, fields: Fields, options: Options) -> str | None:
    """From the site's root. None for a file that is not published as a page, such as a partial."""
    found = _ROUTES[generator](posixpath.splitext(path)[0], fields, options)
    return found and re.sub("//+", "/", found).lstrip("/")


def _as_folder(stem: str, *names: str) -> str | None:
    folder, name = posixpath.split(stem)
    return f"{folder}/" if name.lower() in names else None


def _is_partial(stem: str) -> bool:
    return "/_" in f"/{stem}"


def _filled(pattern: str, tokens: Mapping[str, str]) -> str:
    return re.sub(f":({'|'.join(sorted(tokens, key=len, reverse=True))})", lambda token: tokens[token[1]], pattern)


def _date(text: str) -> dict[str, str]:
    found = _DATED.match(text)
    return {"year": found[1], "month": found[2].zfill(2), "day": found[3].zfill(2)} if found else {}


def _language(stem: str, options: Options) -> tuple[str, str]:
    """The language's folder in the address, and the stem without the language's folder or suffix."""
    code = options.get("unmarked", "")
    for each in options.get("languages", ()):
        if stem.endswith(f".{each}") or stem.startswith(f"{each}/"):
            code, stem = each, stem.removesuffix(f".{each}").removeprefix(f"{each}/")
            break
    return "" if code == options.get("language", "") else f"{code}/", stem


def _mkdocs(stem: str, fields: Fields, options: Options) -> str:
    language, stem = _language(stem, options)
    date = _date(fields.get("date") or fields.get("date.created", ""))
    if options.get("blog") and stem.startswith("blog/posts/") and date:
        stem = _filled("blog/:year/:month/:day/", date) + (
            fields.get("slug") or slug(fields.get("title", ""), "github")
        )
    elif fields.get("slug") and not options:  # MkDocs has no slugs, but with no config the generator may be another.
        stem = posixpath.join(posixpath.dirname(stem), fields["slug"])
    return language + (_as_folder(stem, "index", "readme") or stem + (".html" if options.get("html") else "/"))


def _docusaurus(stem: str, fields: Fields, options: Options) -> str | None:
    base = ""
    if options:
        translated = re.match(r"i18n/([\w-]+)/docusaurus-plugin-content-docs/([^/]+)/(.*)", stem)
        if translated:
            version = "" if translated[2] == "current" else translated[2].removeprefix("version-")
            base, stem = f"{translated[1]}/{options['base']}/{version}/", translated[3]
        elif versioned := re.match(r"versioned_docs/version-([^/]+)/(.*)", stem):
            version = "" if versioned[1] == options.get("latest") else versioned[1]
            base, stem = f"{options['base']}/{version}/", versioned[2]
        elif stem.startswith(options["folder"]):
            base = f"{options['base']}/{'next/' if options.get('latest') else ''}"
            stem = stem.removeprefix(options["folder"])
        elif stem.startswith("blog/"):
            name = _DATED.sub(r"\1/\2/\3/\4", stem.removeprefix("blog/")).removesuffix("/index")
            return f"blog/{fields.get('slug') or name}"
        elif stem.startswith("src/pages/"):
            stem = stem.removeprefix("src/pages/")
    if _is_partial(stem):
        return None
    own_folder = posixpath.basename(posixpath.dirname(stem)).lower()
    is_index = _as_folder(stem, "index", "readme", own_folder)
    folder, name = posixpath.split(_NUMBER_PREFIX.sub("", stem))
    if wanted := fields.get("slug"):
        page = posixpath.normpath(posixpath.join("/", folder, wanted))
    else:
        page = f"{folder}/" if is_index else f"{folder}/{fields.get('id') or name}"
    return base + page + ("/" if options.get("slash") else "")


def _hugo(stem: str, fields: Fields, options: Options) -> str | None:
    language, stem = _language(stem, options)
    is_section = posixpath.basename(stem) == "_index"
    page = (_as_folder(stem, "index", "_index") or stem).strip("/")
    is_unrendered = fields.get("build.render", fields.get("_build.render")) in ("never", "false", "False")
    if is_unrendered or fields.get("headless", "").lower() == "true" or _is_partial(page):
        return None
    if url := fields.get("url"):
        return ("" if url.startswith("/") else language) + url + ("" if "." in posixpath.basename(url) else "/")
    folder, name = posixpath.split(page)
    section, permalinks = page.partition("/")[0], options.get("permalinks", {})
    if pattern := permalinks.get(f"section.{section}" if is_section else f"page.{section}") or (
        not is_section and permalinks.get(section)
    ):
        title, own = fields.get("title", name), fields.get("slug")
        tokens = {"section": section, "sections": page if is_section else folder, "title": title, "slug": own or title}
        tokens |= {"filename": name, "contentbasename": name}
        tokens |= {"slugorfilename": own or name, "slugorcontentbasename": own or name}
        page = _filled(pattern, tokens | _date(fields.get("date", "")))
    elif fields.get("slug") and not is_section:
        page = f"{folder}/{fields['slug']}"
    page = re.sub(r"[^\w./+~#@-]", "", re.sub(r"\s+", "-", page)).rstrip("/")
    page += ".html" if options.get("html") and page and not is_section else "/"
    return language + (page if options.get("keeps_case") else page.lower())


def _jekyll(stem: str, fields: Fields, options: Options) -> str | None:
    style: str = options.get("permalink", "")
    pattern, name = _JEKYLL_STYLES.get(style, style), posixpath.basename(stem)
    suffix = "/" if pattern.endswith("/") else ".html" if pattern.endswith((":output_ext", ".html")) else ""
    tokens = {"output_ext": ".html", "path": stem, "name": name, "basename": name, "title": fields.get("slug", name)}
    if "_posts/" in stem and (post := _DATED.match(name)):
        listed = [value for key, value in fields.items() if re.fullmatch(r"categor(?:y|ies)(?:\.\d+)?", key)]
        categories = "/".join([stem.partition("_posts/")[0], *" ".join(listed).lower().split()])
        tokens |= dict.fromkeys(("title", "slug"), fields.get("slug", post[4])) | {"categories": categories}
        tokens |= _date(fields.get("date", "")) or _date(name)
    elif stem.startswith("_") and "/" in stem:
        collection, _, inside = stem[1:].partition("/")
        if collection in ("includes", "layouts", "data"):
            return None
        tokens |= {"collection": collection, "path": inside}
        pattern = options.get("collections", {}).get(f"{collection}.permalink", f"/:collection/:path{suffix}")
    else:
        pattern = _as_folder(stem, "index", "readme") or f"/:path{suffix}"
    return _filled(fields.get("permalink") or pattern, tokens)


def _mdbook(stem: str, _: Fields, options: Options) -> str | None:
    if stem == "SUMMARY" or stem not in options.get("chapters", [stem]):
        return None
    return re.sub(r"(?i)(?<![^/])readme$", "index", stem) + ".html"


def _vitepress(stem: str, _: Fields, options: Options) -> str:
    for old, new in options.get("rewrites", {}).items():
        parts = re.split(r":(\w+)(\*|\(\.\*\))?", old.removesuffix(".md"))
        groups = ["(.*)" if many else "([^/]+)" for many in parts[2::3]]
        pattern = "".join(re.escape(text) + group for text, group in zip(parts[::3], [*groups, ""], strict=True))
        if len(groups) < 4 and (found := re.fullmatch(pattern, stem)):
            tokens = dict(zip(parts[1::3], found.groups(), strict=True))
            stem = re.sub(r"\*|\(\.\*\)|\.md$", "", _filled(new, tokens) if tokens else new)
            break
    return _as_folder(stem, "index") or f"{stem}.html"


def _gitbook(stem: str, _: Fields, options: Options) -> str | None:
    if stem in (listed := options.get("addresses", {})):
        return str(listed[stem])
    return None if stem == "SUMMARY" else (_as_folder(stem, "readme") or stem).rstrip("/").lower().replace(" ", "-")


def _wiki(stem: str, *_: object) -> str | None:
    name = posixpath.basename(stem)
    return None if name in ("_Sidebar", "_Footer") else name.replace(" ", "-")


_ROUTES: dict[str, Callable[[str, Fields, Options], str | None]] = {
    "mkdocs": _mkdocs,
    "docusaurus": _docusaurus,
    "sphinx": lambda stem, *_: f"{stem}.html",
    "hugo": _hugo,
    "jekyll": _jekyll,
    "mdbook": _mdbook,
    "vitepress": _vitepress,
    "gitbook": _gitbook,
    "github-wiki": _wiki,
    "obsidian": lambda stem, fields, _: fields.get("permalink") or stem.replace(" ", "+"),
}
