import gzip
import shutil
import subprocess
import threading
from contextlib import nullcontext
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from bot.core.state.db.sqlite import open_sqlite
from bot.report.page import report_page
from bot.report.trends import Period
from rag.evaluate import Case
from rag.ingest.formats.registry import MAX_BYTES, Converter
from rag.ingest.sources.folder import fingerprint
from rag.ingest.sources.web import crawl, fetching
from rag.settings import SourceSettings
from rag.store.writer import StoredDocument
from rag.text import content_hash
from tests.fakes.scanning import Index, write


@pytest.fixture(scope="module", autouse=True)
def one_parser():
    """All scans share a parser's process, since starting one costs far more than they do."""
    with Converter() as converter, pytest.MonkeyPatch.context() as patch:
        patch.setattr("rag.ingest.scan.Converter", lambda speaker_notes: nullcontext(converter))
        yield


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path)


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


async def test_a_sitemap_of_version_roots_does_not_end_the_crawl(index, site):
    roots = "".join(f"<url><loc>{site.url}/en/{version}/</loc></url>" for version in ("v1", "v2"))
    site.routes = {
        "/sitemap.xml": f"<urlset>{roots}</urlset>",
        "/robots.txt": 406,
        "/en/v2/": page("Home", "use/", "../v1/"),
        "/en/v2/use/": page("Use", "../faq"),
        "/en/v2/faq": page("FAQ"),
    }
    report = await index.scan({"url": site.url + "/en/v2/"})
    assert (report.added, report.failed) == (["index.html", "use/index.html", "faq.html"], {})


@pytest.mark.parametrize("body", ["<div id=root>One moment</div>", "<p>Loading the manual…</p>"])
async def test_a_site_that_needs_javascript_fails_with_the_remedy(index, site, body):
    site.routes = {"/": f"<title>Manual</title>{body}<script src=app.js></script>"}
    report = await index.scan({"url": site.url + "/#/"})
    assert not report.added and "repository as the source, or its llms.txt" in report.failed["index.html"]


async def test_an_annotated_tag_works_as_a_branch(index, tmp_path):
    write(root := tmp_path / "repository", {"old.md": "Tagged."})
    commit(root)
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "tag", "-am", "one", "v1"], cwd=root)
    write(root, {"new.md": "Later."})
    commit(root)
    assert (await index.scan({"git": "repository", "branch": "v1"})).added == ["old.md"]


async def test_what_could_not_be_read_is_named_at_every_run_until_it_can(index, tmp_path):
    write(tmp_path / "docs", {"a.adoc": "Steps:\n\ninclude::b.txt[]", "package.json": '{"name": "a"}'})
    for _ in range(2):
        report = await index.scan({"path": "docs"})
        assert "b.txt is left out" in report.skipped["part of a.adoc"]
        assert "only if they are OpenAPI" in report.skipped["package.json"] and not report.failed
    write(tmp_path / "docs", {"b.txt": "Plug it in."})
    assert "part of a.adoc" not in (await index.scan({"path": "docs"})).skipped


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
    write(root, {name: f"About {name}." for name in ("README.md", "docs/a.md", "docs/é b.md", "docs/c.md")})
    (root / "docs/link.md").symlink_to("../README.md")
    commit(root)
    source = {"git": "repository", "folder": "docs"}
    assert (await index.scan(source)).added == ["a.md", "c.md", "é b.md"]
    write(root, {"docs/a.md": "Edited."})
    (root / "docs/é b.md").rename(root / "docs/d.md")
    (root / "docs/c.md").unlink()
    commit(root)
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


def commit(root):
    for words in ("init -qb main", "add -A", "-c user.name=A -c user.email=a@example.org commit -qm change"):
        subprocess.run(["git", *words.split()], cwd=root, check=True)


def public(index):
    """The paths in the default collection, which is the source that a test names first."""
    return sorted(path for key, path in index.stored if key == index.first)


TEAM = {"team/docs/hours.md": "We open at nine.", "team/docs/mods/bans.md": "Ban list."}


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ({"git": "team", "folder": "docs"}, {"git": "team", "folder": "docs/mods"}),
        ({"git": "team", "folder": "docs"}, {"git": "team/.git", "folder": "./docs/mods/", "branch": "main"}),
        ({"git": "team", "folder": "docs"}, {"git": "team", "folder": "docs/mods", "branch": "missing"}),
        ({"git": "team", "folder": "docs"}, {"git": "team", "folder": "docs", "branch": "main", "include": ["mods/"]}),
        ({"git": "team", "folder": "docs"}, {"path": "alias/mods"}),
        ({"path": "alias"}, {"git": "team", "folder": "docs/mods"}),
        ({"path": "team/docs"}, {"path": "alias", "include": ["bans.md"]}),
        ({"path": "team/docs"}, {"git": "git@example.org:Us/team", "folder": "docs/mods"}),
    ],
)
async def test_a_restricted_folder_leaves_the_source_around_it(index, tmp_path, outer, inner):
    write(tmp_path, TEAM)
    commit(tmp_path / "team")
    subprocess.run(["git", "remote", "add", "origin", "https://example.org/us/team.git"], cwd=tmp_path / "team")
    (tmp_path / "alias").symlink_to("team/docs")
    await index.scan(outer)
    assert public(index) == ["hours.md", "mods/bans.md"]
    await index.scan(outer, inner | {"collection": "mods"}, refresh=[])
    assert public(index) == ["hours.md"]


async def test_a_restricted_branch_takes_nothing_from_the_main_one(index, tmp_path):
    write(tmp_path, TEAM)
    commit(tmp_path / "team")
    await index.scan({"git": "team"}, {"git": "team", "branch": "internal", "collection": "mods"})
    assert len(public(index)) == 2


async def test_a_restricted_file_is_not_reached_by_a_link_or_as_a_partial(index, tmp_path):
    write(tmp_path, TEAM | {"team/docs/a.mdx": "import Bans from './mods/bans.md'\n\n# A\n\n<Bans />\n"})
    (tmp_path / "team/docs/link.md").symlink_to("mods/bans.md")
    commit(tmp_path / "team")
    for outer in ({"path": "team/docs"}, {"git": "team", "folder": "docs"}):
        await index.scan(outer)
        assert "Ban list" in index.documents["a.mdx"].converted.text
        await index.scan(outer, {"path": "team/docs/mods", "collection": "mods"})
        assert public(index) == ["a.mdx", "hours.md"] and "Ban list" not in index.documents["a.mdx"].converted.text


@pytest.mark.parametrize("address", ["/mods", "/Mods/index.html", "/%6Dods/", "/team"])
async def test_a_restricted_part_of_a_site_is_fenced_however_it_is_named(index, site, address):
    site.routes = {"/": page("Home", "mods", "mods/bans", "modsoup", "short"), "/modsoup": page("Soup")}
    site.routes |= {"/mods": page("Mods"), "/mods/bans": page("Bans")}
    site.routes |= dict.fromkeys(("/short", "/team"), (302, {"Location": "/mods"}, b""))
    await index.scan({"url": site.url}, {"url": site.url + address, "collection": "mods"})
    assert public(index) == ["index.html", "modsoup.html"]


async def test_a_fence_goes_up_while_the_source_is_down(index, site, tmp_path):
    site.routes = {"/": page("Home", "mods/bans"), "/mods/bans": page("Bans")}
    await index.scan({"url": site.url})
    site.routes, site.otherwise = {}, 503
    shutil.rmtree(tmp_path / "data/sources")
    await index.scan({"url": site.url}, {"path": "gone", "link": site.url + "/mods", "collection": "mods"})
    assert public(index) == ["index.html"]


@pytest.mark.parametrize("name", ["weekly.html", "weekly.md", "weekly.txt", "weekly.csv", "weekly.db"])
async def test_docents_own_files_are_known_under_any_name(index, tmp_path, name):
    async with open_sqlite(tmp_path / "state.db"):
        pass
    own = [
        report_page([], [], Period.ending(1e9, 7), None).encode(),
        Case(question="Is Bo banned?", label="down-voted").model_dump_json(exclude_defaults=True).encode(),
        (tmp_path / "state.db").read_bytes(),
        b'[[sources]]\ngit = "https://me:hunter2@example.org/a"\n',
        b"# The bot\nDISCORD_TOKEN=hunter2\n",
    ]
    write(tmp_path, {"docs/a.md": "# Docent report\n\nSet it up:\n\n```\n[[sources]]\nDISCORD_TOKEN=x\n```\n"})
    for number, data in enumerate(own):
        (tmp_path / f"docs/{number}{name}").write_bytes(data)
        index.stored["../docs", f"{number}{name}"] = StoredDocument("", "", "an earlier recipe")
    report = await index.scan({"path": "docs"})
    assert public(index) == ["a.md"] and not report.failed
    assert sum("Docent's own" in why for why in report.skipped.values()) == len(own)


async def test_a_source_that_is_the_data_folder_gives_only_its_own_documents(index, tmp_path):
    write(tmp_path, dict.fromkeys(["data/a.md", "data/uploads/former/b.md"], "Some words."))
    assert (await index.scan({"path": "data"})).added == ["a.md"]


async def test_a_very_deep_folder_costs_only_itself(index, tmp_path):
    write(tmp_path, {"docs/a.md": "Some words.", "docs/" + "x/" * 120 + "b.md": "Other words."})
    report = await index.scan({"path": "docs"})
    assert report.added == ["a.md"] and "folders deep" in str(report.failed)


@pytest.mark.parametrize("source", [{"path": "docs"}, {"path": "docs/x/a.md"}, {"git": "docs", "folder": "x"}])
async def test_the_last_page_leaves_when_it_is_deleted(index, tmp_path, source):
    write(tmp_path, {"docs/x/a.md": "Some words."})
    commit(tmp_path / "docs")
    assert (await index.scan(source)).added
    (tmp_path / "docs/x/a.md").unlink()
    commit(tmp_path / "docs")
    await index.scan(source)
    assert not index.stored


async def test_a_sheet_cut_to_its_header_leaves(index, tmp_path):
    write(tmp_path, {"docs/a.csv": "item,price\ntea,3\n"})
    await index.scan({"path": "docs"})
    write(tmp_path, {"docs/a.csv": "item,price\n"})
    report = await index.scan({"path": "docs"})
    assert report.removed == ["a.csv"] and not report.failed


async def test_a_disk_unmounted_inside_the_folder_keeps_its_content(index, tmp_path, monkeypatch):
    write(tmp_path, {"docs/a.md": "Some words.", "docs/share/b.md": "Other words."})
    with monkeypatch.context() as mounted:
        mounted.setattr("os.path.ismount", lambda path: path.name == "share")
        await index.scan({"path": "docs"})
    (tmp_path / "docs/share/b.md").unlink()
    for _ in range(2):
        assert "Mount it again" in (await index.scan({"path": "docs"})).failed["share"]
    (tmp_path / "docs/share").rmdir()
    assert (await index.scan({"path": "docs"})).removed == ["share/b.md"]


def to(location, status=302):
    return status, {"Location": location}, b""


SITE = {"/d/": page("Home", *"abc")} | {f"/d/{name}": page(name.upper()) for name in "abc"}
INNER = [path for path in SITE if path != "/d/"]
LOGIN = '<title>Acme</title><form><input type="password"></form><a href="/d/forgot">Forgot?</a>'


@pytest.mark.parametrize(
    "routes",
    [
        dict.fromkeys(SITE, page("Down for maintenance")),
        {path: f"<h1>Wartungsarbeiten</h1><p>{path} kommt bald wieder.</p>" for path in SITE},
        dict.fromkeys(INNER, page("Wartungsarbeiten")),
        {"/d/": page("Wartungsarbeiten")},
        dict.fromkeys([*SITE, "/d/info"], page("Wartungsarbeiten", "info")),
        dict.fromkeys(SITE, "<h1>Home</h1><p>We will be back shortly.</p>"),
        dict.fromkeys(SITE, to("/wartung")) | {"/wartung": page("Wartung")},
        dict.fromkeys(SITE, to("/d/wartung")) | {"/d/wartung": page("Wartung")},
        dict.fromkeys(SITE, LOGIN),
        dict.fromkeys(SITE, to("/login?next=d")) | {"/login": LOGIN},
        dict.fromkeys(INNER, to("/d/")),
        dict.fromkeys(INNER, to("/anmelden")),
        dict.fromkeys(SITE, 404),
        {"/d/a": LOGIN},
        {"/d/a": to("/login")},
        {"/d/a": to("/d/a")},
        {"/d/a": "<title>Przerwa techniczna</title><p>Zapraszamy ponownie za kilka minut.</p>"},
        {"/d/a": (200, {"Content-Type": "text/plain"}, "ただいまメンテナンス中です".encode())},
        {"/d/a": to("/huolto")},
    ],
)
async def test_a_site_that_is_down_or_locked_keeps_its_pages(index, site, routes):
    source, site.routes = {"url": site.url + "/d/"}, SITE
    await index.scan(source)
    site.routes = SITE | routes
    for _ in range(2):
        report = await index.scan(source)
        assert report.failed and report.unchanged == 4 and not (report.added or report.changed or report.removed)
    site.routes = SITE
    assert not (await index.scan(source)).failed


@pytest.mark.parametrize(
    ("routes", "left"),
    [
        ({"/d/": page("Home")}, ["index"]),
        ({"/d/": page("Closed")} | dict.fromkeys(INNER, 404), ["index"]),
        (dict.fromkeys(INNER, to("/d/", 301)), ["index"]),
        ({"/d/a": to("/d/")}, ["b", "c", "index"]),
        ({"/d/": page("New", "x", "y"), "/d/x": page("X"), "/d/y": page("Sign in")}, ["index", "x", "y"]),
        ({"/d/": 404}, ["a", "b", "c"]),
        (dict.fromkeys(SITE, 410), []),
        (dict.fromkeys(SITE, 404) | {"/": page("Acme")}, []),
    ],
)
async def test_pages_that_the_owner_removed_leave(index, site, routes, left):
    source, site.routes = {"url": site.url + "/d/"}, SITE
    await index.scan(source)
    site.routes = SITE | routes
    for refresh in (None, None, []):
        await index.scan(source, refresh=refresh)
        assert public(index) == [f"{name}.html" for name in left]


async def test_a_page_that_may_be_a_notice_is_believed_once_it_has_lasted(index, site, monkeypatch):
    async def changes(hours, routes):
        monkeypatch.setattr(crawl, "time", SimpleNamespace(time=lambda: 1e9 + hours * 3600))
        site.routes = SITE | routes
        report = await index.scan({"url": site.url + "/d/"})
        return report.changed + report.removed

    bare = {"/d/a": "<h1>Retirada</h1><p>Ya no existe.</p>", "/d/b": to("/otra")}
    for hours, routes in ((0, {}), (1, bare), (2, {}), (8, bare), (8.5, bare)):
        assert not await changes(hours, routes)
    assert await changes(14, bare) == ["a.html", "b.html"]


@pytest.mark.parametrize(
    ("layout", "heading", "is_believed"),
    [
        ('<div class="wrap"><nav id="menu"></nav>{}</div>', "Ferry: withdrawn", True),
        ("{}", "Ferry: no more refunds", True),
        ("{}", "Ferry: Wartung", False),
    ],
)
async def test_a_page_that_its_owner_shortened_changes_at_once(index, site, layout, heading, is_believed):
    def titled(title, text):
        return layout.format(f'<h1>{title}</h1><p>{text}</p><a href="/a">more</a>')

    site.routes = {"/": titled("Ferry: home", "Welcome."), "/a": titled("Ferry: refunds", "Ask at the quay. " * 50)}
    await index.scan({"url": site.url})
    site.routes["/a"] = titled(heading, "Nothing.")
    assert (await index.scan({"url": site.url})).changed == ["a.html"] * is_believed


async def test_pages_outlive_a_sitemap_that_is_down_but_not_one_that_is_emptied(index, site):
    listed = "".join(f"<url><loc>{site.url}/{name}</loc></url>" for name in "ab")
    source = {"url": site.url + "/sitemap.xml"}
    site.routes = {"/": page("Home"), "/a": page("A"), "/b": page("B"), "/sitemap.xml": f"<urlset>{listed}</urlset>"}
    working = site.routes
    for each in ({"url": site.url}, source):
        site.routes = working
        await index.scan(each)
        site.routes = working | {"/sitemap.xml": to("/sitemap.xml")}
        for _ in range(2):
            assert not (await index.scan(each)).removed
    site.routes = {"/sitemap.xml": "<urlset></urlset>"}
    assert (await index.scan(source)).removed == ["a.html", "b.html"]


async def test_a_web_file_leaves_when_it_is_deleted(index, site):
    source, site.routes = {"url": site.url + "/a.txt"}, {"/a.txt": "Some words."}
    await index.scan(source)
    site.routes = {}
    assert (await index.scan(source)).removed == ["a.txt"]


async def test_a_site_that_is_down_is_read_again_from_its_copy_by_a_new_recipe(index, site):
    site.routes = {"/": page("Home")}
    await index.scan({"url": site.url})
    index.stored = {key: replace(each, recipe="an earlier recipe") for key, each in index.stored.items()}
    site.routes = {"/": 503}
    report = await index.scan({"url": site.url})
    assert report.failed and report.changed == ["index.html"]


def styled(title, *sheets, links=()):
    head = "".join(f'<link rel="stylesheet" href="{sheet}">' for sheet in sheets)
    return head + page(title, *links).replace("</main>", "<p class=memo>For the team.</p></main>")


async def test_a_page_is_read_again_when_its_style_sheet_changes(index, tmp_path):
    hiding, source = ".memo { display: none }", SourceSettings(path=tmp_path / "docs")
    pages = {"docs/site/a/in.html": styled("In", "/look.css"), "docs/out.html": styled("Out", "../look.txt")}
    write(tmp_path, pages | {"docs/site/look.css": "", "look.txt": hiding})
    await index.scan({"path": "docs"})
    before = fingerprint(source)
    write(tmp_path, {"docs/site/look.css": hiding})
    assert fingerprint(source) != before
    assert (await index.scan({"path": "docs"})).changed == ["site/a/in.html"]
    assert [path for path, each in index.documents.items() if "team" in each.converted.text] == ["out.html"]


@pytest.mark.parametrize("sheet", ["crew/look.css", ".theme/look.css", "../look.css"])
async def test_a_style_sheet_hides_text_from_where_nothing_may_be_quoted(index, tmp_path, sheet):
    pages = {"a.html": styled("A", sheet), "b.md": f"Bells.\n\n{{{{#include {sheet}}}}}", "crew/rota.md": "Rota."}
    write(tmp_path / "docs", pages | {sheet: "/* Heron */ .memo { display: none }"})
    await index.scan({"path": "docs"}, {"path": "docs/crew", "collection": "staff"})
    assert "team" not in index.documents["a.html"].converted.text
    assert index.documents["b.md"].converted.text.strip() == "Bells."


async def test_a_redirected_style_sheet_imports_from_where_it_landed(index, site):
    site.routes |= {"/": styled("Home", "/now.css"), "/now.css": (302, {"Location": "/v7/all.css"}, b"")}
    site.routes |= {"/v7/all.css": "@import url(part.css) screen;", "/v7/part.css": ".memo { display: none }"}
    for _ in range(2):
        await index.scan({"url": f"{site.url}/"})
        assert "team" not in index.documents["index.html"].converted.text
    assert ("/v7/all.css", 304, None) in site.log


async def test_a_sites_style_sheets_hold_though_another_collection_shares_the_site(index, site):
    site.routes |= {"/": page("Home", "b"), "/b": styled("B", "/look.css"), "/look.css": ".memo { display: none }"}
    rest = {"url": f"{site.url}/index.html", "collection": "staff", "exclude": ["b.html"]}
    await index.scan({"url": f"{site.url}/"}, rest)
    assert "team" not in index.documents["b.html"].converted.text


async def test_a_sites_style_sheets_are_fetched_once_and_outlast_an_outage(index, site, other_site):
    sheets = ("/css/all.css", "/shut/a.css", "/moved.css", f"{other_site.url}/a.css")
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /shut/",
        "/docs/": styled("Home", *sheets, links=["b"]),
        "/docs/b": styled("Bells", *sheets),
        "/css/all.css": "@import 'team.css';",
        "/moved.css": (302, {"Location": f"{other_site.url}/b.css"}, b""),
    }
    hiding = ".memo { display: none }"
    for served, is_shown in [(503, True), (hiding, False), (hiding, False), (503, False), (404, True)]:
        site.routes["/css/team.css"] = served
        site.log.clear()
        for refresh in (None, ()):
            assert not (report := await index.scan({"url": f"{site.url}/docs/"}, refresh=refresh)).failed
            assert refresh == () or "another site" in report.skipped[f"the style sheet {other_site.url}/a.css"]
            assert ["team" in each.converted.text for each in index.documents.values()] == [is_shown] * 2
        asked = [path for path, *_ in site.log]
        assert asked.count("/css/all.css") == 1 and "/shut/a.css" not in asked and not other_site.log
