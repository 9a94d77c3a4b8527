import gzip
import json
import subprocess
import threading
import tomllib
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import ValidationError

from bot.cli.init import _source_lines
from rag.ingest.formats.convert import MAX_BYTES, Converter
from rag.ingest.report import Report, no_progress
from rag.ingest.scan import scan
from rag.ingest.sources import fetching
from rag.ingest.sources.folder import fingerprint
from rag.settings import RagSettings
from rag.source_settings import SourceSettings
from rag.text import content_hash


class Index:
    """Remembers what scans found, as the real index would."""

    def __init__(self, root):
        self.root, self.stored, self.documents = root, {}, {}

    async def scan(self, *sources, refresh=None):
        settings = RagSettings.model_validate({"sources": sources}, context={"root": self.root})
        found = await scan(settings, self.stored, no_progress, "recipe", refresh=refresh)
        for key in found.removed:
            del self.stored[key], self.documents[key[1]]
        for key, document in found.documents.items():
            self.stored[key], self.documents[key[1]] = document.stored("recipe"), document
        assert Report(**json.loads(json.dumps(asdict(found.report)))) == found.report
        return found.report


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = self.server.routes.get(self.path, self.server.otherwise)
        route = route.pop(0) if isinstance(route, list) else route
        if isinstance(route, int):
            route = (route, {}, b"")
        elif isinstance(route, str):
            route = (200, {"Content-Type": "text/plain" if "." in self.path[-4:] else "text/html"}, route.encode())
        status, headers, body = route
        if status == 200 and self.headers["If-None-Match"] == content_hash(body):
            status = 304
        self.server.log.append((self.path, status, self.headers["Authorization"]))
        self.send_response(status)
        for name, value in {"ETag": content_hash(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if status == 304 else body)

    def log_message(self, *arguments):
        pass


def serve():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.routes, server.log, server.otherwise = {}, [], 404
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


site = pytest.fixture(serve, name="site")
other_site = pytest.fixture(serve, name="other_site")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(fetching, "RETRY_PAUSES", (0, 0))


def page(title, *links):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f"<html><body><nav>{anchors}</nav><main><h1>{title}</h1><p>All about {title}.</p></main></body></html>"


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"path": "a", "url": "https://example.org"},
        {"path": "a", "branch": "main"},
        {"url": "example.org"},
        {"git": "--upload-pack=x"},
        {"git": "ext::x"},
        {"git": "a", "branch": "--x"},
        {"git": "a", "folder": "../b"},
        {"path": "a", "collection": "a b"},
    ],
)
def test_bad_settings_are_refused(fields):
    with pytest.raises(ValidationError):
        SourceSettings(**fields)


@pytest.mark.parametrize(
    ("fields", "link"),
    [
        ({"git": "https://me:hunter2@github.com/a/b.git", "folder": "docs/"}, "https://github.com/a/b/blob/HEAD/docs"),
        ({"git": "git@gitlab.com:a/b/c.git", "branch": "v1"}, "https://gitlab.com/a/b/c/-/blob/v1"),
        ({"url": "https://me:hunter2@example.org/a/?token=hunter2"}, None),
        ({"git": "repository"}, None),
    ],
)
def test_settings_round_trip_and_show_no_credentials(tmp_path, fields, link):
    source = SourceSettings.model_validate(fields, context={"root": tmp_path})
    assert SourceSettings.model_validate_json(source.model_dump_json()) == source
    assert source.link == link
    assert "hunter2" not in f"{source!r} {source.label} {source.key(tmp_path)}"


def test_a_key_survives_a_move(tmp_path):
    assert len({SourceSettings(path=root / "docs").key(root / "data") for root in (tmp_path, tmp_path / "b")}) == 1


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("https://example.org/docs/", {"url": "https://example.org/docs/"}),
        ("https://example.org/a.git", {"git": "https://example.org/a.git"}),
        ("git@example.org:a/b", {"git": "git@example.org:a/b"}),
        ("https://github.com/a/b/", {"git": "https://github.com/a/b"}),
        ("https://github.com/a/b/tree/v1/x/y", {"git": "https://github.com/a/b", "branch": "v1", "folder": "x/y"}),
        ("https://gitlab.com/a/b/c/-/tree/v1", {"git": "https://gitlab.com/a/b/c", "branch": "v1"}),
    ],
)
def test_init_tells_sites_from_repositories(tmp_path, given, fields):
    assert tomllib.loads(_source_lines(given, tmp_path)) == fields


async def test_a_folder_gives_only_its_documents(index, tmp_path):
    names = ["Café menu.MD", "secrets.md", "secrets.txt", ".env", ".git/a.md", "node_modules/a.md", "old/a.md", "a.odt"]
    write(tmp_path / "docs", dict.fromkeys(names, "Some words.") | {"k.txt": "-----BEGIN RSA PRIVATE KEY-----"})
    write(tmp_path, {"outside.md": "Private."})
    (tmp_path / "docs/out.md").symlink_to(tmp_path / "outside.md")
    (tmp_path / "docs/env.md").symlink_to(tmp_path / "docs/.env")
    report = await index.scan({"path": "docs", "exclude": ["old/"]})
    assert report.added == ["Café menu.MD", "secrets.md"]
    assert set(report.skipped) == {"secrets.txt", "a.odt", "out.md", "env.md"}
    assert "private key" in report.failed["k.txt"]


async def test_the_data_folder_and_other_collections_are_fenced_off(index, tmp_path):
    write(tmp_path, dict.fromkeys(["a.md", "data/b.md", "staff/c.md"], "Some words."))
    await index.scan({"path": "."}, {"path": "staff", "collection": "staff"})
    collections = {path: document.source.collection for path, document in index.documents.items()}
    assert collections == {"a.md": "default", "c.md": "staff"}


async def test_a_missing_or_unmounted_folder_keeps_its_content(index, tmp_path):
    write(tmp_path, {"docs/a.md": "Some words."})
    source = SourceSettings(path=tmp_path / "docs")
    await index.scan(source)
    before = fingerprint(source)
    assert fingerprint(source) == before
    (tmp_path / "docs").rename(tmp_path / "disk")
    (tmp_path / "docs").mkdir()
    for _ in range(2):
        assert "Mount it again" in (await index.scan(source)).sources["../docs"][""]
    (tmp_path / "docs").rmdir()
    assert "does not exist" in (await index.scan(source)).failed["docs"]
    assert fingerprint(source) != before and index.stored
    assert (await index.scan({"path": "docs", "allow_empty": True})).removed == ["a.md"]


async def test_an_oversized_file_costs_only_itself(index, tmp_path):
    write(tmp_path, {"docs/a.md": "Some words.", "docs/b.md": "Other words."})
    await index.scan({"path": "docs"})
    with (tmp_path / "docs/a.md").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    report = await index.scan({"path": "docs"})
    assert "larger" in report.failed["a.md"] and not report.removed and report.unchanged == 1


async def test_a_draft_leaves_the_index_and_is_converted_once(index, tmp_path, monkeypatch):
    write(tmp_path, {"docs/a.md": "Some words."})
    await index.scan({"path": "docs"})
    write(tmp_path, {"docs/a.md": "---\ndraft: true\n---\nSome words."})
    assert (await index.scan({"path": "docs"})).removed == ["a.md"]
    monkeypatch.delattr(Converter, "convert")
    assert (await index.scan({"path": "docs"})).skipped == {"a.md": "a draft"}


async def test_a_partial_link_or_style_is_a_change(index, tmp_path):
    write(tmp_path, {"docs/x/a.mdx": "import Part from './_p.mdx'\n\n# A\n\n<Part />\n", "docs/x/_p.mdx": "Old words."})
    source = {"path": "docs", "exclude": ["_*"]}
    await index.scan(source)
    assert (await index.scan(source)).unchanged == 1
    write(tmp_path, {"docs/x/_p.mdx": "Newer words."})
    assert (await index.scan(source)).changed == ["x/a.mdx"]
    assert "Newer words." in index.documents["x/a.mdx"].converted.text
    for change in ({"link": "https://example.org"}, {"style": "mkdocs"}):
        source |= change
        assert (await index.scan(source)).changed == ["x/a.mdx"]


async def test_a_crawl_stays_in_bounds_and_says_why(index, site, other_site):
    site.routes = {
        "/robots.txt": "User-agent: *\nDisallow: /docs/private",
        "/docs": (301, {"Location": "/docs/"}, b""),
        "/docs/": page("Home", "private", "away", "gone", "/blog/", "?sort=1", "index.html", other_site.url),
        "/docs/index.html": (301, {"Location": "/docs/"}, b""),
        "/docs/away": (302, {"Location": other_site.url + "/docs/"}, b""),
    }
    report = await index.scan({"url": site.url + "/docs"})
    assert report.added == ["index.html"] and not report.failed and not other_site.log
    why = {"docs/private": "robots", "docs/away": "another site", "docs/gone": "404", "blog/": "start path"}
    assert all(words in report.skipped[f"{site.url}/{path}"] for path, words in why.items())
    assert not {"/docs/private", "/blog/", "/docs/?sort=1"} & {path for path, *_ in site.log}


async def test_a_site_is_followed_through_edits_and_outages(index, site):
    site.routes = {"/": page("Home", "a", "c"), "/a": [503, page("A", "b")], "/b": page("B"), "/c": page("C")}
    source = {"url": site.url}
    assert sorted((await index.scan(source)).added) == ["a.html", "b.html", "c.html", "index.html"]
    assert index.documents["b.html"].entry.url == site.url + "/b"
    site.routes |= {"/a": 503, "/b": page("Better"), "/c": 404}
    report = await index.scan(source)
    assert (report.changed, report.removed, list(report.failed)) == (["b.html"], ["c.html"], [site.url + "/a"])
    assert ("/", 304, None) in site.log
    site.routes, site.otherwise = {}, 503
    report = await index.scan(source)
    assert "503" in report.sources[site.url][""] and not report.removed
    site.log.clear()
    report = await index.scan(source, refresh=[])
    assert report.unchanged == 3 and site.url not in report.fetched and not site.log


@pytest.mark.parametrize("kind", ["sitemap", "llms"])
async def test_listed_pages_are_used_in_place_of_links(index, site, kind):
    packed = gzip.compress(f"<urlset><url><loc>{site.url}/listed</loc></url></urlset>".encode())
    lists = {
        "sitemap": {
            "/sitemap.xml": f"<sitemapindex><sitemap><loc>{site.url}/1.xml.gz</loc></sitemap></sitemapindex>",
            "/1.xml.gz": (200, {}, packed),
        },
        "llms": {"/llms.txt": "# Docs\n- [Listed](/listed): a page"},
    }
    site.routes = {"/": page("Home", "linked"), "/linked": page("Linked"), "/listed": page("Listed")} | lists[kind]
    assert (await index.scan({"url": site.url})).added == ["index.html", "listed.html"]


async def test_max_pages_bounds_a_crawl(index, site):
    site.routes = {"/": page("Home", *"abcde")} | {f"/{name}": page(name) for name in "abcde"}
    report = await index.scan({"url": site.url, "max_pages": 3})
    assert len(report.added) == 3 and "max_pages" in report.skipped[site.url + "/"]


async def test_a_file_may_redirect_but_its_login_does_not_follow(index, site, other_site):
    site.routes = {"/pub?output=md": (307, {"Location": other_site.url + "/x"}, b"")}
    other_site.routes = {"/x": (200, {"Content-Type": "text/markdown"}, b"Some words.")}
    source = {"url": site.url.replace("//", "//me:hunter2@") + "/pub?output=md"}
    assert (await index.scan(source)).added == ["pub.md"]
    assert index.documents["pub.md"].entry.url == site.url + "/pub?output=md"
    assert site.log[0][2] and not other_site.log[0][2]
    other_site.routes = {"/x": (200, {"Content-Length": str(MAX_BYTES + 1)}, b"")}
    report = str(await index.scan(source))
    assert "larger" in report and "hunter2" not in report and index.stored


async def test_a_repository_is_followed(index, tmp_path):
    root = tmp_path / "repository"

    def commit():
        for words in ("init -qb main", "add -A", "-c user.name=A -c user.email=a@example.org commit -qm change"):
            subprocess.run(["git", *words.split()], cwd=root, check=True)

    write(root, {name: f"About {name}." for name in ("README.md", "docs/a.md", "docs/é b.md", "docs/c.md")})
    (root / "docs/link.md").symlink_to("../README.md")
    commit()
    source = {"git": "repository", "folder": "docs"}
    assert (await index.scan(source)).added == ["a.md", "c.md", "é b.md"]
    write(root, {"docs/a.md": "Edited."})
    (root / "docs/é b.md").rename(root / "docs/d.md")
    (root / "docs/c.md").unlink()
    commit()
    assert (await index.scan(source, refresh=[])).unchanged == 3
    report = await index.scan(source)
    assert (report.added, report.changed, report.removed) == (["d.md"], ["a.md"], ["c.md", "é b.md"])
    root.rename(tmp_path / "moved")
    report = await index.scan(source)
    assert "git failed" in report.failed["repository/docs"] and not report.removed


async def test_a_refused_login_is_reported_without_it(index, site):
    site.otherwise = (401, {"WWW-Authenticate": "Basic"}, b"")
    report = await index.scan({"git": site.url.replace("//", "//hunter2@") + "/a.git"})
    assert "git failed" in report.failed["a"] and "hunter2" not in str(report)
