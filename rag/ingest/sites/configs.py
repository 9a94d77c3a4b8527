"""Reads from each generator's config where its pages lie and what shapes their addresses. No code is run."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rag.ingest.formats.front_matter import flattened


@dataclass(frozen=True)
class Config:
    pages: str = ""  # their folder, from the config's
    options: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def _values(text: str) -> dict[str, str]:
    """Of TOML, YAML or JSON."""
    import yaml

    try:
        return flattened(tomllib.loads(text))
    except (ValueError, RecursionError):
        try:
            return flattened(yaml.load(text, yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError):
            return {}


def _under(values: dict[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): value for key, value in values.items() if key.startswith(prefix)}


def _literal(name: str, code: str, default: str = "") -> str:
    found = re.search(rf"^(?![ \t]*+(?://|#|\*)).{{0,200}}?\b{name} *[:=] *['\"`]([^'\"`\n]*)['\"`]", code, re.M)
    return found[1] if found else default


def _pairs(name: str, code: str) -> dict[str, str]:
    block = re.search(rf"\b{name} *[:=] *\{{([^{{}}]*)\}}", code)
    return dict(re.findall(r"['\"]([^'\"\n]+)['\"] *: *['\"]([^'\"\n]*)['\"]", block[1])) if block else {}


def _mkdocs(text: str) -> Config:
    values = _values(text)
    values |= _under(values, "project.")
    plugins = " ".join(f"{key}={value}" for key, value in values.items() if key.startswith("plugins."))
    locales = {key: value for key, value in values.items() if re.search(r"i18n\.languages\.\d+\.locale$", key)}
    default = [code for key, code in locales.items() if values.get(key[:-6] + "default", "").lower() == "true"]
    options = {
        "url": values.get("site_url", ""),
        "html": values.get("use_directory_urls", "").lower() == "false",
        "unicode_anchors": any("toc.slugify" in key for key in values),
        "blog": bool(re.search(r"[.=]blog\b", plugins)),
        "languages": sorted(locales.values()),
        "language": "".join(default[:1]),
    }
    variables = _under(values, "extra.") | {"config.site_name": values.get("site_name", "")}
    return Config(values.get("docs_dir", "docs"), options, variables)


def _docusaurus(text: str) -> Config:
    docs = re.search(r"\bdocs *: *\{((?:[^{}]|\{[^{}]*\})*+)", text)
    options = {
        "url": _literal("url", text).rstrip("/") + _literal("baseUrl", text, "/"),
        "folder": _literal("path", docs[1] if docs else "", "docs"),
        "base": _literal("routeBasePath", docs[1] if docs else "", "docs").strip("/"),
        "slash": bool(re.search(r"\btrailingSlash *: *true", text)),
    }
    return Config("", options)


def _hugo(text: str) -> Config | None:
    values = _values(text)
    if "baseurl" not in values and "theme" not in values and "title" not in values:
        return None
    language = values.get("defaultcontentlanguage", "en")
    languages = sorted({key.partition(".")[0] for key in _under(values, "languages.")})
    options = {
        "url": values.get("baseurl", ""),
        "html": values.get("uglyurls", "").lower() == "true",
        "keeps_case": values.get("disablepathtolower", "").lower() == "true",
        "permalinks": _under(values, "permalinks."),
        "languages": languages or [language],
        "language": "" if values.get("defaultcontentlanguageinsubdir", "").lower() == "true" else language,
        "unmarked": language,
    }
    folder = values.get("contentdir", "content").removesuffix(f"/{language}")
    return Config(folder, options, _under(values, "params."))


def _old_hugo(text: str) -> Config | None:
    return _hugo(text) if "baseurl" in text.lower() else None


def _jekyll(text: str) -> Config:
    values = _values(text)
    options = {
        "url": values.get("url", "") + values.get("baseurl", ""),
        "permalink": values.get("permalink", ""),
        "collections": _under(values, "collections."),
    }
    return Config(values.get("source", ""), options, {f"site.{key}": value for key, value in values.items()})


def _sphinx(text: str) -> Config | None:
    if not re.search(r"^(?:project|extensions|html_theme|master_doc|root_doc) *=", text, re.M):
        return None
    variables = {name: value for name in ("project", "version", "release") if (value := _literal(f"^{name}", text))}
    variables |= dict(re.findall(r"\.\. \|([\w-]+)\| replace:: ([^\n{}\"']+)", text))
    return Config("", {"url": _literal("html_baseurl", text)}, variables | _pairs("myst_substitutions", text))


def _mdbook(text: str) -> Config:
    return Config(_values(text).get("book.src", "src"), {"url": ""})


def _vitepress(text: str) -> Config:
    return Config(_literal("srcDir", text), {"rewrites": _pairs("rewrites", text)})


def _gitbook(text: str) -> Config:
    return Config(_values(text).get("root", ""))


def _names(stems: str, endings: str) -> list[str]:
    return [f"{stem}.{ending}" for stem in stems.split() for ending in endings.split()]


# In the order of trust: a vault may be published by any of the others.
CONFIGS: dict[str, tuple[list[str], Callable[[str], Config | None]]] = {
    "mkdocs": (["mkdocs.yml", "mkdocs.yaml", "zensical.toml"], _mkdocs),
    "docusaurus": (_names("docusaurus.config", "js ts mjs"), _docusaurus),
    "vitepress": (_names(".vitepress/config .vitepress/config/index", "ts mts js mjs"), _vitepress),
    "mdbook": (["book.toml"], _mdbook),
    "sphinx": (["conf.py"], _sphinx),
    "hugo": (_names("hugo config/_default/hugo config/_default/config", "toml yaml yml json"), _hugo),
    "jekyll": (["_config.yml", "_config.yaml"], _jekyll),
    "gitbook": ([".gitbook.yaml", ".gitbook.yml"], _gitbook),
    "obsidian": ([".obsidian/app.json"], lambda _: Config()),
}
# Other programs use these names too, so they count only with Hugo's own key.
OLD_HUGO = (_names("config", "toml yaml yml"), _old_hugo)
