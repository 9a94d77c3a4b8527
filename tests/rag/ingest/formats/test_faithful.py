"""What is indexed says what a reader of the file sees."""

import io

import pytest
from pptx import Presentation

from rag import DocentError
from rag.glossary import Glossary
from rag.settings import read_toml, validated
from rag.text import decode
from rag.text.markdown import plain
from tests.fakes.documents import sections, word_file, word_run


def rows(converted):
    lines = [line for line in converted.text.split("\n") if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def test_html_merged_cells_and_icons(convert):
    page = """<table><thead><tr><th rowspan=2>Room<th colspan=2>Price<tr><th>Day<th>Night</thead>
    <tr><td rowspan=2>Loft<td>4<td>6<tr><td colspan=2>Ask<tr><td colspan=3>Extras
    <tr><td>Pets<td><svg><title>Allowed</title></svg><td><i class="fa fa-times"></i></table>"""
    assert rows(convert("a.html", page)) == [
        ["Room", "Price Day", "Price Night"],
        ["Loft", "4", "6"],
        ["Loft", "Ask", "Ask"],
        ["Extras", "", ""],
        ["Pets", "Allowed", "✗"],
    ]


def test_merged_cells_cannot_multiply_without_end(convert):
    with pytest.raises(DocentError, match="million cells"):
        convert("a.html", "<table><tr>" + "<td rowspan=0 colspan=200>x" * 60 + "<tr><td>y" * 200)


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            "5<sup>n+1</sup> m<sup>2</sup>, 1<sup>st</sup>, CO<sub>2</sub>, 11<sub>2</sub>",
            "5^(n+1) m^2, 1st, CO2, 11_2",
        ),
        ("Costs 40<sup><a href=#n>1</a></sup>", "Costs 40 1"),
        ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a+1)/2"),
        ("<h3><button>Is it free?</button></h3><p hidden>Yes.</p><button>Copy</button>", "### Is it free? Yes."),
        ("<button aria-expanded=false>Returns</button><div hidden>By post.</div>", "Returns By post."),
        ("<main><p>Gates shut at ten.</p><article><p>Jam sale.</p></article></main>", "Gates shut at ten. Jam sale."),
        ("<main><p>Edit</p><article><h1>Gates</h1></article></main>", "# Gates"),
        ("<p>Shut.</p><script>count()</script>", "Shut."),
        (
            '<ac:structured-macro><ac:parameter ac:name="language">sh</ac:parameter>'
            "<ac:plain-text-body><![CDATA[ls > out]]></ac:plain-text-body></ac:structured-macro>",
            "ls > out",
        ),
    ],
)
def test_html_says_what_it_shows(convert, page, text):
    assert plain(convert("a.html", page).text) == text


@pytest.mark.parametrize(
    "page",
    [
        "<ul><li role=tab>Apt<li role=tab>Nix</ul>"
        "<div><div role=tabpanel>1</div><div role=tabpanel hidden>2</div></div>",
        "<nav><button data-bs-toggle=tab data-bs-target=#b>Nix</button><a data-toggle=tab href=#a>Apt</a></nav>"
        "<div id=a>1</div><div id=b hidden>2</div>",
        "<div><div class=tabbed-labels><label for=a>Apt</label><label for=b>Nix</label></div>"
        "<div class=tabbed-content><div>1</div><div>2</div></div></div>",
        "<div class=tab-set><input id=a><label for=a>Apt</label><div>1</div><label for=b>Nix</label><div>2</div></div>",
    ],
)
def test_each_tab_is_under_its_label(convert, page):
    assert sections(convert("a.html", page)) == [("page > Apt", "1"), ("page > Nix", "2")]


def test_word_powers_equations_merged_cells_and_objects(convert):
    def cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{word_run(text)}</w:p></w:tc>"

    space = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    fraction = "<m:f><m:num><m:r><m:t>n-1</m:t></m:r></m:num><m:den><m:r><m:t>3</m:t></m:r></m:den></m:f>"
    power = word_run("8", '<w:vertAlign w:val="superscript"/>')
    body = f"""<w:p>{word_run("2")}{power}{word_run(" or ")}<m:oMath {space}>{fraction}</m:oMath></w:p><w:tbl>
    <w:tr><w:trPr><w:gridBefore w:val="1"/></w:trPr>{cell("Fee")}</w:tr>
    <w:tr>{cell("Bus", '<w:vMerge w:val="restart"/>')}{cell("3")}</w:tr>
    <w:tr>{cell("", "<w:vMerge/>")}{cell("4")}</w:tr>
    </w:tbl><w:altChunk/>"""
    found = convert("a.docx", word_file(body))
    assert found.text.startswith("2^8 or (n-1)/3\n") and rows(found) == [["", "Fee"], ["Bus", "3"], ["Bus", "4"]]
    assert found.unread == ("any text in its embedded files (1) is not read",)


def test_slides_keep_merged_cells_and_powers(convert):
    deck = Presentation()
    table = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(3, 2, 0, 0, 900, 900).table
    for (row, column), text in {(0, 0): "Lot", (0, 1): "Size", (1, 0): "A", (1, 1): "5", (2, 1): "10"}.items():
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    power = table.cell(2, 1).text_frame.paragraphs[0].add_run()
    power.text = "3"
    power.font._element.set("baseline", "30000")
    deck.save(file := io.BytesIO())
    assert rows(convert("a.pptx", file.getvalue())) == [["Lot", "Size"], ["A", "5"], ["A", "10^3"]]


def pdf(*texts, before=""):
    """One page. Each text is its x, its y, its words and perhaps operators to set it with."""
    stream = before + "".join(
        f" q BT /F 10 Tf {' '.join(how)} {x} {y} Td ({words}) Tj ET Q" for x, y, words, *how in texts
    )
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(stream)}>> stream
{stream}
endstream endobj
trailer <</Root 1 0 R>>""".encode()


def said(converted):
    return plain(converted.text.partition("-->")[2])


LEFT = [(50, 700, "The ferry leaves the north"), (50, 688, "quay at noon every day.")]
RIGHT = [(300, 700, "Bicycles travel free if they"), (300, 688, "are booked a day before.")]


@pytest.mark.parametrize("texts", [LEFT + RIGHT, [LEFT[0], RIGHT[0], LEFT[1], RIGHT[1]]])
def test_pdf_columns_are_read_one_after_the_other(convert, texts):
    assert said(convert("a.pdf", pdf(*texts))) == " ".join(words for _, _, words in LEFT + RIGHT)


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 790 0 cm"])
def test_pdf_cells_stay_in_their_columns(convert, turn):
    cells = [
        *[(50, 700, "Deck"), (150, 700, "Dogs"), (250, 700, "Notes")],
        *[(50, 680, "Upper"), (50, 668, "rear"), (250, 680, "Windy in"), (250, 668, "winter")],
        *[(50, 648, "Lower"), (150, 648, "Yes")],
        (50, 628, "Fares"),
    ]
    found = convert("a.pdf", pdf(*cells, before=turn))
    assert rows(found) == [["Deck", "Dogs", "Notes"], ["Upper rear", "", "Windy in winter"], ["Lower", "Yes", ""]]


def test_a_pdf_table_with_no_header_is_given_none(convert):
    data = [["1", "Oar", "9"], ["2", "Sail", "80"]]
    cells = [(50 + 90 * x, 700 - 20 * y, cell) for y, row in enumerate(data) for x, cell in enumerate(row)]
    assert rows(convert("a.pdf", pdf(*cells))) == [["", "", ""], *data]


def test_a_pdf_list_is_no_table_and_a_power_is_kept(convert):
    texts = [(50, 700, "1."), (80, 700, "Take 10"), (115, 704, "4", "/F 7 Tf"), (50, 688, "2."), (80, 688, "Halve it")]
    assert convert("a.pdf", pdf(*texts)).text.endswith("1. Take 10^4\n2. Halve it")


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["Install ferry-", "tools now."], "Install ferry-tools now."),
        (
            ["A pas-", "senger or passenger: har-", "bour@a.org, time-", "tables."],
            "A passenger or passenger: har-bour@a.org, timetables.",
        ),
    ],
)
def test_a_pdf_hyphen_goes_only_if_it_is_the_typesetters(convert, lines, text):
    assert said(convert("a.pdf", pdf(*((50, 700 - 12 * at, line) for at, line in enumerate(lines))))) == text


def test_invisible_pdf_text_counts_only_on_a_picture(convert):
    picture = "q 200 0 0 50 40 480 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ff> EI Q"
    texts = [(50, 700, "Shown"), (50, 600, "staff", "3 Tr"), (50, 500, "scanned", "3 Tr"), (700, 400, "staff")]
    assert said(convert("a.pdf", pdf(*texts, before=picture))) == "Shown scanned"


def test_plain_text_stays_as_typed(convert):
    found = convert("a.txt", "Setup\n=====\n\n# a comment\nrm *.log *.tmp\n\n     Send <id> to [us](now) &lt; 5")
    assert [title for title, _ in sections(found)] == ["Setup"]
    assert plain(found.text) == "# Setup # a comment rm *.log *.tmp Send <id> to [us](now) &lt; 5"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Miasto;Cena\nGdańsk;4\nBiałystok;6\nŚwinoujście;8\n", "cp1250"),
        ("Item,Cost\nPâté,€7\n", "cp1252"),
        ("Товар;Цена\nХлеб;4\n", "cp1251"),
        ("Πόλη;Τιμή\nΑθήνα;4\n", "cp1253"),
    ],
)
def test_short_files_in_old_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_terminals_colours_are_not_text():
    assert decode(b"\x1b[1;31mFAIL\x1b[0m\n") == "FAIL\n"


@pytest.mark.parametrize(
    ("text", "advice"), [('[aliases]\na = "b\nc"', "triple quotes"), ('[aliases]\nvue.js = ["vue"]', 'as "vue.js"')]
)
def test_usual_slips_in_toml_get_their_own_advice(tmp_path, text, advice):
    (file := tmp_path / "glossary.toml").write_text(text)
    with pytest.raises(DocentError, match=advice):
        validated(Glossary, read_toml(file), file)
