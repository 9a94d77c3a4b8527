import io
import subprocess
import sys
import unicodedata
import zipfile

import psutil
import pytest

from bench.formats import WRITERS, pdf
from rag import DocentError
from rag.ingest.formats import office
from rag.ingest.formats.registry import MAX_BYTES
from rag.ingest.formats.worker import Worker
from rag.text import decode, words
from rag.text.markdown import prose
from tests.fakes.cost import cpu_seconds
from tests.fakes.documents import sections


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_keeps_its_words(convert, ending):
    found = str(sections(convert(f"A{ending.upper()}", WRITERS[ending]([("Fees", "They are low.")]))))
    assert "Fees" in found and "They are low." in found


@pytest.mark.parametrize("ending", [".md", ".mdx", ".txt", ".rst", ".html"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_like_clean_ones(convert, ending, encoding):
    clean = WRITERS[ending]([("Café", "Déjà vu, très bien.")])
    assert convert(f"a{ending}", clean.decode().replace("\n", "\r\n").encode(encoding)) == convert(f"a{ending}", clean)


@pytest.mark.parametrize(
    "head",
    [
        "---\ntitle: 'A: b'\nslug: /s\ndraft: true\n---",
        "---\ntitle: A: b\nslug: /s\ndraft: yes\n---",
        '+++\ntitle = "A: b"\nslug = "/s"\ndraft = true\n+++',
    ],
)
def test_front_matter(convert, head):
    found = convert("a.md", f"{head}\nBody")
    assert (found.text, found.title, found.fields["slug"], found.draft) == ("Body", "A: b", "/s", True)


@pytest.mark.parametrize("text", ["", "---\nJust prose.\n---\nMore.", "```\n!!! note\n    kept\n```"])
def test_plain_markdown_is_untouched(convert, text):
    assert convert("a.md", text).text == text


def test_each_mkdocs_fold_with_only_a_title_is_a_section(convert):
    text = '# T\n\n??? "Flat tyre"\n\n    Pump it.\n\n???+ "Loose chain"\n    Tighten it.\n'
    assert sections(convert("a.md", text)) == [("T > Flat tyre", "Pump it."), ("T > Loose chain", "Tighten it.")]


def test_mkdocs_tabs_and_admonitions(convert):
    text = '# T\n\n=== "Linux"\n\n    !!! tip "Fast"\n        Use apt.\n\n=== "Mac"\n    Use brew.\n\nDone.'
    assert sections(convert("a.md", text)) == [
        ("T > Linux", "**Tip: Fast**\nUse apt."),
        ("T > Mac", "Use brew."),
        ("T", "Done."),
    ]


def test_mdx_attributes_labels_and_partials_reach_their_chunks(convert):
    text = """import Limit from './_limit.mdx';

<Route method="POST">/users</Route> {/* hidden */}

<Limit most="5" />

<Update label="May 1" rss={{ title: "a > b" }}>
    ## Polls
    Use `<Poll />` with <YOUR TOKEN>.
</Update>

After.
"""
    partial = b"import Self from './_limit.mdx'\n\nAt most {props.most}.<Self />"
    assert sections(convert("api/a.mdx", text, {"api/_limit.mdx": partial})) == [
        ("page", "**POST** /users\n\nAt most 5."),
        ("page > May 1 > Polls", "Use `<Poll />` with <YOUR TOKEN>."),
        ("page", "After."),
    ]


def test_partials_cannot_multiply_without_end(convert):
    files = {f"{n}.mdx": f"import Next from './{n + 1}.mdx'\n\n{'<Next />' * 9}".encode() for n in range(9)}
    with pytest.raises(DocentError, match="too many partials"):
        convert("0.mdx", files["0.mdx"], files)


def test_a_page_that_opens_as_deprecated(convert):
    assert convert("a.mdx", "<Warning>\n  This API is deprecated.\n</Warning>\n\n## Use").deprecated
    assert not convert("a.mdx", "Fine.\n\n## Old\n\nThis API is deprecated.").deprecated


def test_sphinx_markup_keeps_its_words_and_includes_no_file(convert, tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    text = f"""Use
===

Call :py:func:`run`, see :ref:`the guide <guide>`.

.. include:: {secret}

.. csv-table::
   :file: {secret}

.. code-block:: python
   :linenos:

   run()

.. py:function:: run(fast)

   Runs it.

.. note:: Be
   careful.
"""
    assert convert("a.rst", text).text == (
        "# Use {#use}\n\nCall `run`, see the guide.\n\n```python\nrun()\n```\n\n"
        "**run(fast)**\n\nRuns it.\n\n**Note:**\n\nBe\ncareful."
    )


def test_html_keeps_the_main_content(convert):
    page = """<nav>Menu</nav><main><section id="fees"><h1>Fees<a class="headerlink">¶</a></h1><script>x</script>
    <pre><code class="language-sh">a_b *</code></pre><p># of &lt;!--</p>
    <table><tr><th>Plan</th></tr><tr><td>a|b</td></tr></table></section></main><footer>Legal</footer>"""
    assert convert("a.html", page).text == (
        "# Fees {#fees}\n\n```sh\na_b *\n```\n\n\\# of <\\!--\n\n| Plan |\n| --- |\n| a\\|b |"
    )


def test_pdf_chunks_name_their_page(convert):
    found = sections(convert("a.pdf", pdf([("One", "x"), ("", ""), ("# Three", "y")])))
    assert found == [("page > p. 1", "One\nx"), ("page > p. 3", "\\# Three\ny")]


LOCK = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/ID[(a)(a)]/Root" % (b"o" * 32, b"u" * 32)
BAD = [
    ("a.pdf", b"junk", "damaged"),
    ("a.pdf", b"", "empty"),
    ("a.pdf", pdf([("", "")]), "no text"),
    ("a.pdf", pdf([("a", "b")]).replace(b"/Root", LOCK), "encrypted"),
    ("a.docx", b"PK junk", "damaged"),
    ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    ("a.pptx", WRITERS[".docx"]([]), "damaged"),
    ("a.html", b"<div id=app></div><script>go()</script>", "no text"),
    ("a.md", bytes(range(256)) * 4, "not a text file"),
]


@pytest.mark.parametrize(("path", "data", "cause"), BAD, ids=[f"{path} {cause}" for path, _, cause in BAD])
def test_a_bad_file_costs_only_itself(convert, path, data, cause):
    with pytest.raises(DocentError, match=cause):
        convert(path, data)
    assert convert("b.html", "<p>Fine</p>").text == "Fine"


def test_oversized_files_and_archives(convert, monkeypatch):
    with pytest.raises(DocentError, match="larger than 50 MB"):
        convert("a.txt", bytes(MAX_BYTES + 1))
    monkeypatch.setattr(office, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2 * 10**6))
    with pytest.raises(DocentError, match="unpacks to more than 1 MB"):
        office.checked(data.getvalue())


@pytest.mark.parametrize(
    ("fault", "seconds", "cause"),
    [
        ("time.sleep(60)", 0.5, "seconds"),
        ("held = b'x' * 400 * 2**20; time.sleep(60)", 30, "memory"),
        ("os._exit(1)", 30, "crashed"),
    ],
)
def test_a_runaway_parser_is_ended_and_replaced(tmp_path, monkeypatch, fault, seconds, cause):
    (tmp_path / "faulty.py").write_text(
        f"import os, time\ndef read(data):\n    if data:\n        {fault}\n    return 7"
    )
    monkeypatch.syspath_prepend(tmp_path)
    before, worker = set(psutil.Process().children()), Worker(seconds, 300)
    with pytest.raises(DocentError, match=cause):
        worker.run("faulty", b"bad")
    monkeypatch.setattr(worker, "_seconds", 60)  # time enough on a busy machine
    assert worker.run("faulty", b"") == 7
    worker.stop()
    assert set(psutil.Process().children()) <= before


def test_a_script_with_no_main_guard_runs_once_whatever_its_parser_prints(tmp_path):
    (tmp_path / "noisy.py").write_text("def read(data):\n    print('noise', flush=True)\n    return data.upper()")
    (tmp_path / "script.py").write_text(
        f"import sys\nsys.path += {sys.path!r}\nfrom rag.ingest.formats.worker import Worker\n"
        "print('started', flush=True)\nprint(Worker(60, 500).run('noisy', b'page').decode())"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=200)
    assert (done.stdout.split(), done.stderr) == (["started", "PAGE"], "")


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0f73\u0f71", "\uff9e\u0323", "~~"])
def test_a_pile_of_marks_costs_time_in_step_with_its_size(marks):
    def cost(count):
        text = marks * count
        return cpu_seconds(lambda: (words(decode(text.encode())), prose(text)))

    cost(10)
    assert cost(32_000) < 80 * cost(2_000) + 0.05  # in step it is 16 times, and squared 256


def test_a_long_text_is_composed_throughout():
    text = "Việt 한국어が" * 500
    assert decode(unicodedata.normalize("NFD", text).encode()) == text
