"""What a reader of a file does not see is not indexed."""

import io
import struct

import pytest
import xlsxwriter
import xlwt
from pptx import Presentation

from rag.errors import EmptiedError
from rag.ingest.formats.registry import Converter
from rag.tables.sheets import read_sheets
from tests.fakes.documents import sections, word_file
from tests.fakes.documents import word_run as run


def words(converted):
    return " ".join(word for _, text in sections(converted) for word in text.split())


@pytest.mark.parametrize("ending", [".md", ".mdx"])
@pytest.mark.parametrize(
    "unseen",
    [
        "%%staff%%",
        "%% staff\n\n# staff\n\n```\nstaff\n%%",
        "{%- comment -%}staff\n\nstaff{% endcomment %}",
        "{% # staff %}",
        "<!-- staff `code`\n\n## staff\n\nstaff -->",
        "{ /* staff\n\nstaff */ }",
        "<div hidden>\n\n<div>staff</div>\n\nstaff\n\n</div>",
        '<span style="color: red; DISPLAY: none">staff</span>',
        "<script>staff()</script>",
    ],
)
@pytest.mark.parametrize("page", ["Open. {} Shut.", "Open.\n\n{}\n\nShut."])
def test_markdown_comments(convert, ending, unseen, page):
    assert words(convert(f"a{ending}", page.format(unseen))) == "Open. Shut."


def test_comments_in_boxes_lists_and_tables(convert):
    page = (
        '!!! tip\n\n    Yes. %%staff%%\n\n<!--\n=== "staff"\n    staff\n-->\n\n- One\n\n    %%staff%%\n\n'
        "A stray ` tick.\n\n| a |\n|---|\n<!-- | staff | --> \n| `b` |\n\n%%\nstaff, never closed"
    )
    found = convert("a.md", page)
    assert "staff" not in str(sections(found)) and "|---|\n| `b` |" in found.text


@pytest.mark.parametrize(
    "text",
    [
        "```\n%%time\n<!-- a -->\n{% comment %}b{% endcomment %}\n%%\n```",
        "Write `%%a%%`, `<!-- b -->` or `<p hidden>c</p>`.",
        "Like so:\n\n    <!-- a -->\n    %%b%%",
        "Write %% for a percent sign.\n\nSo %% is one.\n\nAnd 5%% is five, 6%% six.",
    ],
)
def test_code_and_mere_mentions_stay(convert, text):
    assert words(convert("a.md", text)) == " ".join(text.split())


def test_rst_comments_and_other_builds(convert):
    page = (
        "Open.\n\n.. staff\n\n   staff\n\n.. todo:: staff\n\n.. only:: internal and html\n\n   staff\n\n"
        ".. only:: not latex\n\n   Shut.\n\n   .. staff\n"
    )
    assert words(convert("a.rst", page)) == "Open. Shut."


def test_html_hides_what_no_reader_can_open(convert):
    page = """<style>.memo, #x > b, p::after {display:none} .more {display:none} .on .more {display:block}
    @media print {.web {display:none}}</style><body style="visibility:hidden"><!-- staff -->
    <p hidden>staff</p><p style="display : none !important">staff</p><p class=memo>staff</p><p class=d-none>staff</p>
    <p id=x>1<b>staff</b></p><p class=more>2</p><p class=web>3</p><p class="hidden md:block">4</p>
    <div role=tabpanel hidden>5<p hidden>staff</p></div><button>+</button><div style="display:none">6</div>
    <a aria-controls=p7></a><p id=p7 hidden>7</p><p hidden=until-found>8</p><details><p>9</p></details>"""
    assert words(convert("a.html", page)) == "1 2 3 4 5 6 7 8 9"


def test_word_hidden_text_and_revisions(convert):
    styles = """<w:style w:type="character" w:styleId="Aside"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Memo"><w:rPr><w:vanish/></w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Memo2"><w:basedOn w:val="Memo"/></w:style>"""
    body = f"""<w:p>{run("1")}{run("staff", "<w:vanish/>")}{run("staff", '<w:rStyle w:val="Aside"/>')}
    <w:del>{run("staff")}</w:del><w:moveFrom>{run("staff")}</w:moveFrom><w:ins>{run("2")}</w:ins></w:p>
    <w:p><w:pPr><w:pStyle w:val="Memo2"/></w:pPr>{run("staff")}{run("3", '<w:vanish w:val="0"/>')}</w:p>"""
    assert words(convert("a.docx", word_file(body, styles))) == "12 3"


def test_a_file_that_is_all_hidden_is_emptied_and_not_damaged(convert):
    for path, data in (("a.docx", word_file(f"<w:p>{run('x', '<w:vanish/>')}</w:p>")), ("a.html", "<p hidden>x</p>")):
        with pytest.raises(EmptiedError):
            convert(path, data)


def test_slides_show_their_notes_only_on_request(convert):
    deck, file = Presentation(), io.BytesIO()
    slide, skipped = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    slide.shapes.title.text, slide.placeholders[1].text, skipped.shapes.title.text = "Fees", "Low.", "staff"
    slide.notes_slide.notes_text_frame.text = "Smile."
    skipped.element.set("show", "0")
    hidden, parked = (slide.shapes.add_textbox(left, 0, 100, 100) for left in (0, deck.slide_width + 100))
    hidden.text = parked.text = "staff"
    hidden.element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    deck.save(file)
    assert convert("a.pptx", file.getvalue()).text == "## Fees\n\nLow."
    with Converter(speaker_notes=True) as converter:
        assert converter.convert("a.pptx", file.getvalue(), {}.get).text == "## Fees\n\nLow.\n\nSmile."


@pytest.mark.parametrize(("is_filtered", "kept"), [(False, ["Oak"]), (True, ["Oak", "Elm"])])
def test_hidden_rows_and_columns_go_but_a_filters_rows_stay(convert, is_filtered, kept):
    rows = [("Tree", "Cost", "Site", "Age"), ("Oak", 1, "East", 5), ("Elm", 2, "West", 6), ("Yew", 3, "East", 7)]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        page = book.add_worksheet()
        for at, row in enumerate([*rows, ("Total", 6, None, 18)], 1):
            page.write_row(at, 1, row)
        page.set_column("C:C", options={"hidden": True})
        page.set_row(3, options={"hidden": True})
        page.set_row(4, options={"hidden": True})
        page.autofilter("B2:E5")
        if is_filtered:
            page.filter_column_list("D", ["East"])  # Yew passes it, so someone hid that row.
    [sheet] = read_sheets("a.xlsx", convert("a.xlsx", file.getvalue()).grids, None)
    assert [column.name for column in sheet.columns] == ["Tree", "Site", "Age"]
    assert [row[0] for row in sheet.rows] == kept


def test_the_old_excel_format_hides_them_too(convert):
    book, file = xlwt.Workbook(), io.BytesIO()
    page = book.add_sheet("Trees")
    for at, row in enumerate([("Tree", "Cost", "Age"), ("Oak", 1, 5), ("Elm", 2, 6), ("Yew", 3, 7)]):
        for column, cell in enumerate(row):
            page.write(at, column, cell)
    page.row(2).hidden = page.col(1).hidden = True
    book.save(file)
    assert read_sheets("a.xls", convert("a.xls", file.getvalue()).grids, None)[0].rows == [["Oak", 5], ["Yew", 7]]


@pytest.mark.parametrize(("is_filtered", "kept"), [(False, ["Oak"]), (True, ["Oak", "Elm"])])
def test_the_old_excel_format_keeps_a_filters_rows(convert, is_filtered, kept):
    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    book, file = xlwt.Workbook(), io.BytesIO()
    page = book.add_sheet("Trees")
    for at, row in enumerate([("Tree", "Age"), ("Oak", 5), ("Elm", 6), ("Yew", 7)]):
        for column, cell in enumerate(row):
            page.write(at, column, cell)
    page.row(2).hidden = page.row(3).hidden = True
    # xlwt writes no filters, so their records are added: the name of the range A1:B3, and that it is in use.
    name = struct.pack("<HBBHHH4x2B", 0x21, 0, 1, 11, 0, 1, 0, 0x0D) + struct.pack("<B5H", 0x3B, 0, 0, 2, 0, 1)
    links = record(0x1AE, struct.pack("<HH", 1, 0x401)) + record(0x17, struct.pack("<4H", 1, 0, 0, 0))
    book._Workbook__all_links_rec = lambda: links + record(0x18, name)
    page._Worksheet__colinfo_rec = lambda: record(0x9B) * is_filtered
    book.save(file)
    assert [row[0] for row in read_sheets("a.xls", convert("a.xls", file.getvalue()).grids, None)[0].rows] == kept


@pytest.mark.parametrize(
    ("sheet", "body"),
    [
        (".memo{display:none}", "<p class=memo>staff</p>"),
        ("p,.box{display:block} .memo{visibility:hidden}", "<p class='box memo'>staff</p>"),
        (".memo{display:none!important} #a.box{display:flex}", "<p id=a class='box memo'>staff</p>"),
        ("@import url('//fonts.example/css?wght@400;700');.memo{display:none}", "<p class=memo>staff</p>"),
        ("@import url(more/deep.css?a;b);", "<p class=deep>staff</p>"),
        ("@import url('more/deep.css');", "<p class=deep>staff</p>"),
        ("main{ & > [data-for=team]{display:none} }", "<p data-for=team>staff</p>"),
        (".memo{display:none} .menu.open li{display:block}", "<ul><li class=memo>staff</ul>"),
        (".memo{display:none} .memo{visibility:visible}", "<p class=memo>staff</p>"),
        ("@import 'more/deep.css' print;", "<p class=deep>seen</p>"),
        (".a{display:none} .a{display:block}", "<p class=a>seen</p>"),
        (".a{display:none} @media (min-width:40em){.wide{display:block}}", "<p class='a wide'>seen</p>"),
        (r".a{display:none} .md\:x{@media (width>9em){display:flex}}", "<p class='a md:x'>seen</p>"),
        ("@media (max-width:40em){.a{display:none}}", "<p class=a>seen</p>"),
        (".a{display:none} .on{display:block}", "<p class='a on'></p><p class=a>seen</p>"),
        (".a{display:none; &.lit{display:block}}", "<p class=a>seen</p>"),
        (".a{display:none} input:checked ~ div{display:block}", "<input id=x><hr><div class=a>seen</div>"),
        (".a{display:none} .card.open p{display:block}", "<div class=card><p class=a>seen</p></div>"),
        (".a:not(.lit){display:none}", "<p class=a>seen</p>"),
        (".a{display:none} .q{cursor:pointer}", "<h3 class=q></h3><p class=a>seen</p>"),
    ],
)
def test_a_linked_sheet_hides_only_what_no_reader_can_bring_up(convert, sheet, body):
    files = {"css/a.css": sheet.encode(), "css/more/deep.css": b"@import '../a.css'; .deep{display:none}"}
    links = '<link rel=stylesheet href="gone.css"><link href="../css/a.css?v=1&amp;b" rel="stylesheet">'
    text = words(convert("guide/a.html", f"{links}<main><p>Open</p>{body}</main>", files))
    assert text == ("Open seen" if "seen" in body else "Open")


@pytest.mark.parametrize(("page", "sheet"), [("utf-16", "utf-8"), ("utf-8", "utf-16")])
def test_a_sheet_holds_however_it_or_its_page_was_saved(convert, page, sheet):
    html = '<link rel=stylesheet href="a.css"><main><p>Open</p><p class=memo>staff</p></main>'.encode(page)
    assert words(convert("a.html", html, {"a.css": ".memo { display: none }".encode(sheet)})) == "Open"
