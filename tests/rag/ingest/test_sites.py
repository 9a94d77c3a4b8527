"""Pages are cited at the addresses that their generator gives them, and read again when what they rest on changes."""

import subprocess

import pytest

from rag.ingest.citing import Citer
from rag.ingest.scan import scan
from rag.ingest.sites.anchors import anchors
from rag.retrieve.translations import in_language
from rag.settings import RagSettings
from rag.types import Passage, no_progress
from tests.fakes.scanning import Index, write

LINK = "https://example.org/"
SUMMARY = """* [Home](README.md)
## Getting around
* [A](x/a/README.md)
  * [B](misc/b.md)
* [C](misc/c.md)
## Questions <a href="#faq" id="faq"></a>
* [D](d.md)"""
HUGO = 'baseURL = "https://example.org/"\n[permalinks.page]\nnews = "/:year/:slug/"\n[languages.en]\n[languages.fr]'
DOCUSAURUS = (
    "export default {\n  url: 'https://example.org',\n  presets: [['classic', { docs: { routeBasePath: 'help' } }]] }"
)


async def scanned(folder, sources, before=None):
    settings = RagSettings(data_dir=folder / "data", sources=sources)
    stored = {key: document.stored("1") for key, document in before.documents.items()} if before else {}
    return await scan(settings, stored, no_progress, "1")


def citer(found, name):
    page = next(document for document in found.documents.values() if document.entry.path.endswith(name))
    source = page.source
    return Citer(page.entry.path, page.converted, url=None, link=source.link, style=source.style, site=page.site)


@pytest.mark.parametrize(
    ("config", "source", "path", "front", "expected"),
    [
        ({"mkdocs.yml": "use_directory_urls: false"}, "docs", "docs/a/b.md", "slug: c", "a/b.html"),
        ({"mkdocs.yml": "docs_dir: pages\nx: !!python/name:a.b"}, "", "pages/a/README.md", "", "a/"),
        ({"docusaurus.config.ts": DOCUSAURUS}, "docs", "docs/1-a/2-b.md", "id: c", "help/a/c"),
        ({"docusaurus.config.ts": DOCUSAURUS}, "", "docs/a/b.md", "slug: /c", "help/c"),
        ({"docusaurus.config.ts": DOCUSAURUS}, "", "docs/_b.md", "", None),
        ({"hugo.toml": HUGO}, "content", "content/My Club/_index.md", "", "my-club/"),
        ({"hugo.toml": HUGO}, "", "content/a/b.fr.md", "slug: c", "fr/a/c/"),
        ({"hugo.toml": HUGO}, "", "content/news/b.md", "title: New Bikes\ndate: 2020-05-01", "2020/new-bikes/"),
        ({"_config.yml": "permalink: pretty"}, "", "_posts/2020-05-01-b.md", "categories: x", "x/2020/05/01/b/"),
        ({"_config.yml": ""}, "", "a/b.md", "", "a/b.html"),
        ({"_config.yml": ""}, "a", "a/b.md", "permalink: /c/", "c/"),
        ({"book.toml": "", "src/SUMMARY.md": "[A](a/README.md)"}, "src", "src/a/README.md", "", "a/index.html"),
        ({"book.toml": "", "src/SUMMARY.md": "[A](a/README.md)"}, "", "src/part.md", "", None),
        ({"docs/.vitepress/config.mts": "rewrites: { 'en/:rest*': ':rest*' }"}, "", "docs/en/b.md", "", "b.html"),
        ({"docs/conf.py": "project = 'x'"}, "docs", "docs/b.md", "", "b.html"),
        ({".gitbook.yaml": "root: ./docs/"}, "", "docs/a/README.md", "", "a"),
        ({".gitbook.yaml": "", "SUMMARY.md": SUMMARY}, "", "misc/b.md", "", "getting-around/a/b"),
        ({".gitbook.yaml": "", "SUMMARY.md": SUMMARY}, "", "misc/c.md", "", "getting-around/c"),
        ({".gitbook.yaml": "", "SUMMARY.md": SUMMARY}, "", "d.md", "", "faq/d"),
        ({".obsidian/app.json": "{}"}, "", "Ride Rules.md", "", "Ride+Rules"),
        ({"c.md": "{{< tabs >}}"}, "", "B.md", "", "b/"),
        ({"c.md": "`{{< tabs >}}`"}, "", "B.md", "", "B/"),
    ],
)
async def test_the_generator_is_recognised(tmp_path, config, source, path, front, expected):
    write(tmp_path / "site", config | {path: f"---\nx: y\n{front}\n---\nText."})
    found = await scanned(tmp_path, [{"path": tmp_path / "site" / source, "link": LINK}])
    assert citer(found, path.rpartition("/")[2]).url == (expected and LINK + expected)


async def test_a_wiki_is_cited_by_page_names(tmp_path):
    write(tmp_path / "wiki", {"a/Home.md": "[[the rules|Ride Rules]]", "Ride-Rules.md": "Text."})
    found = await scanned(tmp_path, [{"path": tmp_path / "wiki", "link": (link := "https://github.com/a/b/wiki")}])
    text = next(page.converted.text for page in found.documents.values() if "Home" in page.entry.path)
    assert citer(found, "Home.md").url == f"{link}/Home"
    assert citer(found, "Home.md").absolute(text) == f"[the rules]({link}/Ride-Rules)"


async def test_a_repository_has_its_config_above_the_folder_and_links_follow_ids(tmp_path):
    write(
        repository := tmp_path / "r",
        {"docusaurus.config.js": DOCUSAURUS, "docs/a.md": "A", "docs/b.md": "---\nid: c\n---\nB"},
    )
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm a"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True)
    found = await scanned(tmp_path, [{"git": repository.as_uri(), "folder": "docs", "link": f"{LINK}help"}])
    assert citer(found, "a.md").absolute("[B](b.md)") == f"[B]({LINK}help/c)"


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("vitepress", ["t", "_2-a-b-c", "x"]),
        ("hugo", ["t", "2-ab--c", "x-"]),
        ("gitbook", [None, "id-2.-a.b-c", "x"]),
    ],
)
def test_anchors(style, expected):
    text = "# T\n## 2. A.b -- c\n## X ?\n### Unsure {#-}"
    assert anchors(text, style) == [*expected, expected[-1]]


@pytest.mark.parametrize(
    ("page", "text", "changed"),
    [
        ("a.md", '--8<-- "part.inc"', "docs/part.inc"),
        ("a.md", '{% include ".gitbook/includes/b.md" %}', "docs/.gitbook/includes/b.md"),
        ("a.md", "![[Part]]", "docs/deep/Part.md"),
        ("a.md", "Text.", "mkdocs.yml"),
    ],
)
async def test_a_page_is_read_again_when_its_include_or_config_changes(tmp_path, page, text, changed):
    sources = [{"path": tmp_path / "docs"}]
    write(tmp_path, {f"docs/{page}": text, changed: "site_url: a"})
    before = await scanned(tmp_path, sources)
    assert not (await scanned(tmp_path, sources, before)).documents
    write(tmp_path, {changed: "site_url: other"})
    assert page in (await scanned(tmp_path, sources, before)).report.changed


async def test_nothing_is_included_from_a_restricted_secret_or_outside_file(tmp_path):
    names = ["staff/pay.md", "secrets.txt", ".env", "../out.md", "link.md", str(tmp_path / "out.md")]
    write(tmp_path / "docs", dict.fromkeys(names[:4], "hunter2") | {"ok.inc": "Open."})
    (tmp_path / "docs/link.md").symlink_to(tmp_path / "out.md")
    for page, form in {"a.md": '--8<-- "{}"', "b.rst": ".. include:: {}"}.items():
        write(
            tmp_path / "docs",
            {page: "\n\n".join(map(form.format, [*names, "ok.inc"])) + "\n\n![[pay]]" * (page == "a.md")},
        )
    found = await scanned(
        tmp_path, [{"path": tmp_path / "docs"}, {"path": tmp_path / "docs/staff", "collection": "staff"}]
    )
    public = [page.converted.text.strip() for page in found.documents.values() if page.source.collection != "staff"]
    assert public == ["Open.", "Open."]


def test_a_translated_page_is_kept_in_the_members_language():
    english, spanish = (
        "The shop is open on all of the days.",
        "La tienda abre todos los días de la semana para el club.",
    )
    texts = {"es/shop.md": spanish, "shop.md": english, "hr/shop.md": english, "es/other.md": spanish}
    passages = [Passage(at, at, "", path, "", None, text, text) for at, (path, text) in enumerate(texts.items())]

    def kept(*languages):
        return [passage.path for passage in in_language(passages, *languages)]

    assert kept("es", "en") == ["es/shop.md", "es/other.md"]
    assert kept("ru", "en") == ["shop.md", "hr/shop.md", "es/other.md"]


async def test_a_config_above_the_source_decides_conditions(tmp_path):
    page = """{% if not (edition in ['pro', 'team'] or extra.beta is defined) %}Open.{% else %}Staff.{% endif %}"""
    write(tmp_path, {"mkdocs.yml": "extra:\n  edition: free", "docs/a.md": page})
    await (index := Index(tmp_path)).scan({"path": "docs"})
    assert index.documents["a.md"].converted.text.strip() == "Open."


async def test_a_page_is_read_again_when_one_that_it_links_to_moves(tmp_path):
    index, source = Index(tmp_path), {"path": "docs", "link": "https://example.org", "style": "docusaurus"}
    write(tmp_path / "docs", {"a.md": "See [fees](b.md#all).", "b.md": "Five."})
    await index.scan(source)
    for text, changed in [("Six.", ["b.md"]), ("---\nslug: /fees\n---\nSix.", ["a.md", "b.md"])]:
        write(tmp_path / "docs", {"b.md": text})
        assert (await index.scan(source)).changed == changed
