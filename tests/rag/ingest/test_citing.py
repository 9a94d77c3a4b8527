import pytest

from rag.ingest.chunker import Chunker
from rag.ingest.citing import Citer
from rag.ingest.formats.types import Converted, page_mark

SITE = "https://example.org/docs"
REPOSITORY = "https://github.com/a/b/blob/main/docs"


def citer(path, text="", *, url=None, link=SITE, style="auto", slug=None):
    return Citer(path, Converted(text, fields={"slug": slug} if slug else {}), url=url, link=link, style=style)


def urls(path, text="Words.", **options):
    chunks = Chunker(lambda texts: [len(each.split()) for each in texts], 60, 50).chunks(text, "page")
    return [citer(path, text, **options).url_of(chunk) for chunk in chunks]


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("a/Mon café.MD", {}, f"{SITE}/a/Mon%20caf%C3%A9/"),
        ("a/README.md", {}, f"{SITE}/a/"),
        ("index.md", {}, f"{SITE}/"),
        ("01-a/02-b.mdx", {}, f"{SITE}/a/b"),
        ("a/b.mdx", {"slug": "c"}, f"{SITE}/a/c"),
        ("a/b.mdx", {"slug": "/c"}, f"{SITE}/c"),
        ("a/b.rst", {}, f"{SITE}/a/b.html"),
        ("a/b.docx", {}, f"{SITE}/a/b.docx"),
        ("a/b.md", {"style": "plain"}, f"{SITE}/a/b.md"),
        ("a/b.md", {"link": REPOSITORY, "slug": "c"}, f"{REPOSITORY}/a/b.md"),
        ("a/b.md", {"link": None}, None),
    ],
)
def test_the_page(path, options, expected):
    assert urls(path, **options) == [expected]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("github", ["1-q--a_b", "1-q--a_b-2", "caf%C3%A9", "named-own"]),
        ("docusaurus", ["1-q--a_b", "1-q--a_b-2", "caf%C3%A9", "own"]),
        ("mkdocs", ["1-q-a_b", "1-q-a_b_2", "cafe", "own"]),
        ("sphinx", ["q-a-b", "id2", "cafe", "own"]),
    ],
)
def test_anchors_count_repeats_even_of_empty_sections(style, expected):
    text = "## 1. Q & `a_b`\nx\n## 1. Q & a_b\n### 1 Q & a_b\nx\n## [Café](u)\nx\n## Named {#own}\nx"
    assert [url.partition("#")[2] for url in urls("a.md", text, style=style)] == expected


def test_a_crawled_page_cites_only_ids_that_it_has():
    found = urls("a.html", "## A {#Top}\nx\n### B\nx\n## C\nx", url=f"{SITE}/a?v=1")
    assert found == [f"{SITE}/a?v=1#Top", f"{SITE}/a?v=1#Top", f"{SITE}/a?v=1"]


def test_a_pdf_cites_its_page():
    found = urls("a.pdf", f"{page_mark(1)}## A\nx{page_mark(2)}y")
    assert found == [f"{SITE}/a.pdf#page=1", f"{SITE}/a.pdf#page=2"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("[`c`](../c.md#x)", {}, f"[`c`]({SITE}/c/#x)"),
        ("[c](#x)", {}, f"[c]({SITE}/a/b/#x)"),
        ("[c](c.zip)", {}, f"[c]({SITE}/a/c.zip)"),
        ("[c](/c)", {}, "[c](https://example.org/c)"),
        ("[c](/c.md)", {"link": REPOSITORY}, "[c](https://github.com/a/b/blob/main/c.md)"),
        ("[c](../c/)", {"url": f"{SITE}/a/b/"}, f"[c]({SITE}/a/c/)"),
        ("[c](c.md) [d](https://d.org)", {"link": None}, "c [d](https://d.org)"),
        ("![A chart](c.png) `[c](c.md)`", {}, "A chart `[c](c.md)`"),
        ("[c](javascript:go()) [d](//[bad)", {}, "c d"),
    ],
)
def test_links(text, options, expected):
    assert citer("a/b.md", **options).absolute(text) == expected
