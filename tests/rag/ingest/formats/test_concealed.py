"""Text that is covered, or in the colour of its background, is not indexed. Text that merely could be is."""

import io
import random

import pytest
import xlsxwriter
import xlwt
from lxml import etree
from PIL import Image
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE

from rag.errors import DocentError, EmptiedError
from rag.text import words
from tests.fakes.documents import word_file
from tests.fakes.documents import word_run as run


def said(converted):
    return " ".join(word for word in words(converted.text) if word not in ("docent", "page", "slide", "1"))


def pdf(stream, page="", form=""):
    return f"""%PDF-1.5
1 0 obj <</Type/Catalog/Pages 2 0 R/OCProperties<</OCGs[5 0 R 6 0 R]/D<</OFF[5 0 R]>>>>>> endobj
2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{page}
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/Properties<</Off 5 0 R/On 6 0 R>>
/ExtGState<</Half<</ca 0.4>>>>/XObject<</X 7 0 R>>>>>> endobj
4 0 obj <</Length {len(stream)}>> stream
{stream}
endstream endobj
5 0 obj <</Type/OCG/Name(Notes)>> endobj
6 0 obj <</Type/OCG/Name(Text)>> endobj
7 0 obj <</Subtype/Form/BBox[0 0 600 800]/OC 5 0 R/Length {len(form)}>> stream
{form}
endstream endobj
trailer <</Root 1 0 R>>""".encode()


def text(content, how="", y=600):
    return f" q BT /F 10 Tf {how} 50 {y} Td ({content}) Tj ET Q "


def box(how, left=45, width=200):
    return f" q {how} {left} 596 {width} 14 re f Q "


def picture(place, width, height, pixels):
    return f" q {place} cm BI /W {width} /H {height} /BPC 8 /CS /G /F /AHx ID {bytes(pixels).hex()}> EI Q "


@pytest.mark.parametrize(
    ("stream", "shown"),
    [
        (text("staff", "1 g"), ""),
        (text("staff", "0.995 g"), ""),
        (box("0 0 0.5 rg") + text("staff", "0 0 0.5 rg"), ""),
        (text("staff") + box("0 g"), ""),
        (text("staff") + " q 14 w 40 603 m 200 603 l S Q", ""),
        (text("staff") + picture("200 0 0 30 40 590", 2, 1, [30, 200]), ""),
        (text("code is staff") + box("0 g", 83), "code is"),
        (text("staff only") + box("1 g") + text("ten euros"), "ten euros"),
        (text("halo", "1 g") + text("halo"), "halo"),
        (f"/OC /Off BDC {text('staff only')} EMC /OC /On BDC {text('ten euros')} EMC", "ten euros"),
        ("/X Do", ""),
        (box("0 g") + text("white, ill-lit i.e. 2.5", "1 g"), "white ill lit i e 2 5"),
        (text("pale", "0.9 g"), "pale"),
        (text("marked") + box("/Half gs 1 1 0 rg"), "marked"),
        (text("struck") + " 45 603 200 1 re f", "struck"),
    ],
)
@pytest.mark.parametrize("page", ["", "/Rotate 90/CropBox[20 300 500 780]"])
def test_pdf(convert, stream, shown, page):
    found = convert("a.pdf", pdf(text("open", y=700) + stream, page, text("staff")))
    assert sorted(said(found).split()) == sorted(f"open {shown}".split())


def test_a_form_is_hidden_with_the_layer_that_it_is_drawn_on(convert):
    data = pdf(text("open", y=700) + "/OC /Off BDC /X Do EMC", form=text("staff"))
    assert said(convert("a.pdf", data.replace(b"/OC 5 0 R", b""))) == "open"


def test_a_pdf_annotation_covers_text_and_may_leave_none(convert):
    page = "/Annots[<</Subtype/Square/Rect[40 590 200 615]/IC[0 0 0]/C[0 0 0]>>]"
    with pytest.raises(EmptiedError):
        convert("a.pdf", pdf(text("staff"), page))
    with pytest.raises(DocentError) as damaged:
        convert("a.pdf", pdf("?" * 40))
    assert not isinstance(damaged.value, EmptiedError)


LINES = [f"line {letter} of what the scanner made out" for letter in "abcde"]


@pytest.mark.parametrize("how", ["3 Tr", ""])
def test_a_scan_keeps_its_words_but_not_those_that_are_blacked_out(convert, how):
    stripes = [255 * (column % 2 or not 30 < row < 55) for row in range(200) for column in range(300)]
    typed = "".join(text(line, how, 600 + 15 * at) for at, line in enumerate(LINES))
    scan = typed + picture("600 0 0 800 0 0", 300, 200, stripes)
    assert said(convert("a.pdf", pdf(scan))) == " ".join(LINES)
    assert said(convert("a.pdf", pdf(scan + box("0 g")))) == " ".join(LINES[1:])


def test_a_photo_over_a_page_is_no_scan(convert):
    photo = picture("600 0 0 800 0 0", 150, 200, random.Random(1).randbytes(30_000))
    caption = "a caption that lies on the photo and is long enough to be taken for the words of the sheet"
    assert said(convert("a.pdf", pdf(text("staff") + photo + text(caption, "1 g", 100)))) == caption


WHITE, SHADE = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="1F3864"/>'
ANCHOR = '<w:r><w:drawing><anchor behindDoc="1"><extent cy="900000"/></anchor></w:drawing></w:r>'
BREAK = '<w:p><w:r><w:br w:type="page"/></w:r></w:p>'


def cell(content, properties="", table=""):
    row = f"<w:tr><w:tc><w:tcPr>{properties}</w:tcPr><w:p>{content}</w:p></w:tc></w:tr>"
    return f"<w:tbl><w:tblPr>{table}</w:tblPr>{row}</w:tbl>"


def test_word(convert):
    styles = f"""<w:style w:type="character" w:styleId="Ghost"><w:rPr>{WHITE}</w:rPr></w:style>
    <w:style w:type="paragraph" w:styleId="Banner"><w:pPr>{SHADE}</w:pPr><w:rPr>{WHITE}</w:rPr></w:style>
    <w:style w:type="table" w:styleId="Grid"><w:tblStylePr><w:tcPr>{SHADE}</w:tcPr></w:tblStylePr></w:style>"""
    unseen = [WHITE, '<w:rStyle w:val="Ghost"/>', '<w:highlight w:val="black"/>', f'<w:color w:val="1F3864"/>{SHADE}']
    body = f"""<w:p>{ANCHOR}</w:p><w:p>{run("cover", WHITE)}</w:p>{BREAK}
    <w:p>{"".join(run("staff", each) for each in unseen)}{run("shaded", WHITE + SHADE)}</w:p>
    <w:p><w:pPr><w:pStyle w:val="Banner"/></w:pPr>{run("banner")}</w:p>
    <w:p>{run("automatic", '<w:shd w:val="clear" w:fill="000000"/>')}</w:p>
    {cell(run("cell", WHITE), SHADE)}{cell(run("header", WHITE), table='<w:tblStyle w:val="Grid"/>')}
    {cell(run("staff", WHITE) + run("plain"))}"""
    assert said(convert("a.docx", word_file(body, styles))) == "cover shaded banner automatic cell header plain"


def png(alpha):
    Image.new("RGBA", (4, 4), (9, 9, 9, alpha)).save(file := io.BytesIO(), "PNG")
    return file


def test_powerpoint(convert):
    deck, file = Presentation(), io.BytesIO()
    slide, dark = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    dark.background.fill.solid()
    dark.background.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_1

    def place(row):
        return 0, row * 500_000, 2_000_000, 400_000

    def write(row, content, colour=None, shapes=slide.shapes):
        typed = shapes.add_textbox(*place(row)).text_frame.paragraphs[0].add_run()
        typed.text = content
        if colour:
            setattr(typed.font.color, "rgb" if isinstance(colour, RGBColor) else "theme_color", colour)

    def fill(row, shapes=slide.shapes):
        shape = shapes.add_shape(MSO_SHAPE.RECTANGLE, *place(row))
        shape.fill.solid()
        shape.fill.fore_color.rgb = RGBColor(0, 0, 80)
        return shape

    white = RGBColor(255, 255, 255)
    write(0, "staff", white)
    write(1, "staff", MSO_THEME_COLOR.BACKGROUND_1)
    fill(2)
    write(2, "banner", white)
    write(2, "staff", RGBColor(0, 0, 80))
    for row, content in enumerate(("staff", "staff", "framed", "revealed"), 3):
        write(row, content)
    fill(3, slide.shapes.add_group_shape().shapes)
    slide.shapes.add_picture(png(255), *place(4))
    slide.shapes.add_picture(png(0), *place(5))
    space = f"{{{slide.element.nsmap['p']}}}"
    etree.SubElement(etree.SubElement(slide.element, f"{space}timing"), f"{space}spTgt", spid=str(fill(6).shape_id))
    slide.shapes.add_picture(png(255), *place(7))
    write(7, "caption", white)
    write(0, "night", white, dark.shapes)
    write(1, "staff", None, dark.shapes)
    deck.save(file)
    assert said(convert("a.pptx", file.getvalue())) == "banner framed revealed caption 2 night"


def cells(converted):
    return [each for row in converted.grids[0].rows for each in row if each]


def test_excel(convert):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        page, white = book.add_worksheet(), book.add_format({"font_color": "white"})
        page.write("A1", "header", book.add_format({"font_color": "white", "bg_color": "navy"}))
        page.write("A2", "staff", white)
        page.write("A3", 7, book.add_format({"bg_color": "black"}))
        page.write("A4", "staff", book.add_format({"font_color": "navy", "bg_color": "navy"}))
        page.write("A5", "flagged", white)
        rule = {"type": "no_blanks", "format": book.add_format({"bg_color": "red"})}
        page.conditional_format("A5", rule)
        page.write_rich_string("A6", book.add_format({"font_color": "red"}), "ri", book.add_format(), "ch", white)
        page.add_table("A7:A8", {"columns": [{"header": "styled", "header_format": white}]})
        page.write_row("A10", ["staff", "beside"])
        page.insert_textbox("A10", "", {"width": 70, "height": 22, "fill": {"color": "black"}})
    assert cells(convert("a.xlsx", file.getvalue())) == ["header", "flagged", "rich", "styled", "beside"]


def test_the_old_excel_format(convert):
    book, file = xlwt.Workbook(), io.BytesIO()
    page = book.add_sheet("Trees")
    page.write(0, 0, "header", xlwt.easyxf("font: colour white; pattern: pattern solid, fore_colour dark_blue"))
    page.write(1, 0, "staff", xlwt.easyxf("font: colour white"))
    page.write(2, 0, "plain")
    book.save(file)
    assert cells(convert("a.xls", file.getvalue())) == ["header", "plain"]


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ('<p style="color:#FFF">staff <b style="color:red">red</b></p><font color=white>staff</font>', "red"),
        ('<div style="background:navy"><p style="color:rgb(0,0,128)">staff</p><p style="color:white">on</p>', "on"),
        ('<span style="background-color:black">staff</span><p style="color:transparent">staff</p>', ""),
        ('<p style="position:absolute;left:-9999px">staff</p><p style="opacity:0">staff</p>', ""),
        ('<div style="font-size:0">staff<p style="font-size:14px">sized</p></div>', "sized"),
        ('<style>body{font-family:serif} .a{color:red}</style><p style="color:white">staff</p>', ""),
        ('<style>.hero{background:navy}</style><div class=hero><p style="color:white">hero</p></div>', "hero"),
        ('<link rel=stylesheet href=a.css><p style="color:#fff">dark<i style="background:#fff">staff</i>', "dark"),
        ('<div style="background:url(a.jpg)"><p style="color:white">photo</p></div>', "photo"),
        ('<script></script><p style="opacity:0">faded</p>', "faded"),
        ('<p style="color:transparent;background-clip:text;background:red">fancy</p>', "fancy"),
    ],
)
def test_html(convert, page, shown):
    assert said(convert("a.html", f"<p>open</p>{page}")) == f"open {shown}".strip()


WHITE_OUT, AWAY = ".a{color:#fff}", "position:absolute;left:-9999px"
NOTE, SCRIPT = "<p class=a>note</p>", "<script></script>"


@pytest.mark.parametrize(
    ("sheet", "body"),
    [
        (f"p{{color:#333}} {WHITE_OUT} .footer p{{color:red}} ::selection{{background:red}}", NOTE),
        (f"{WHITE_OUT} @media print{{*{{color:#000!important}}}}", NOTE),
        (f"body{{background:#fff}} {WHITE_OUT}", NOTE + SCRIPT),
        (".box{background:rgb(0,0,128)} .box p{color:navy}", f"<div class=box>{NOTE}</div>"),
        (".box{background:navy}", "<div class=box><p style='color:navy'>note</p></div>"),
        (".a{color:transparent}", NOTE + SCRIPT),
        (".a{opacity:0}", NOTE),
        (".a{font:0/0 a}", NOTE + SCRIPT),
        (f".a{{{AWAY}}}", NOTE + SCRIPT),
        (".a{position:absolute} main .a{top:-9999px}", NOTE),
        (".a{text-indent:-9999px}", NOTE),
        (".a{position:absolute;clip:rect(0,0,0,0)}", NOTE + SCRIPT),
        (".a{clip-path:inset(50%)}", NOTE),
        (".a{height:0;overflow:hidden}", NOTE),
    ],
)
def test_a_sheet_puts_text_out_of_sight_as_an_inline_style_does(convert, sheet, body):
    page = f"<link rel=stylesheet href=a.css><body><main><p>open</p>{body}</main>"
    assert said(convert("a.html", page, {"a.css": sheet.encode()})) == "open"


@pytest.mark.parametrize(
    ("sheet", "body"),
    [
        (".a{opacity:0}", NOTE + SCRIPT),
        (".a{opacity:0;animation:rise 1s forwards}", NOTE),
        (".a{opacity:0} .card:hover p{opacity:1}", f"<div class=card>{NOTE}</div>"),
        (".a{opacity:0} @media (min-width:40em){.a{opacity:1}}", NOTE),
        (".a{opacity:0} p{opacity:1!important}", NOTE),
        (".a{opacity:0}", "<p class=a style='opacity:1'>note</p>"),
        (f".a{{{AWAY}}} .a.lit{{left:0}}", NOTE + SCRIPT),
        (f".a{{{AWAY}}} .current{{left:0}}", NOTE + SCRIPT),
        (f".a{{{AWAY};transition:left 1s}}", NOTE + SCRIPT),
        (f".a{{{AWAY}}} .a:focus{{position:static}}", NOTE),
        (f".busy .a{{{AWAY}}}", f"<body class=busy>{NOTE}{SCRIPT}"),
        (".a{margin:0 -9999px;margin-left:-9999px;padding:0 9999px}", NOTE),
        (".a{height:0;padding-bottom:56%;overflow:hidden}", NOTE),
        (".a{max-height:0;overflow:hidden}", NOTE + SCRIPT),
        (".box{font-size:0} .box>*{font-size:1rem}", f"<div class=box>{NOTE}</div>"),
        (WHITE_OUT, NOTE + SCRIPT),
        (f"{WHITE_OUT} body{{background:navy}}", f"<section>{NOTE}</section>"),
        (f"@import 'gone.css'; {WHITE_OUT}", NOTE),
        (f"{WHITE_OUT} body{{background:var(--night)}}", NOTE),
        (f"{WHITE_OUT} :root{{color-scheme:dark}}", NOTE),
        (f"{WHITE_OUT} @media (prefers-color-scheme:dark){{body{{background:#000}}}}", NOTE),
        (f"{WHITE_OUT} body{{background:#fff}} body.night{{background:#000}}", NOTE + SCRIPT),
        (f"{WHITE_OUT} body{{background:#fff}}", f"<div class=bg-navy>{NOTE}</div>{SCRIPT}"),
        (f"{WHITE_OUT} .box{{background:#fff url(sea.jpg)}}", f"<div class=box>{NOTE}</div>"),
        (f"{WHITE_OUT} .box::before{{background:navy}}", f"<div class=box>{NOTE}</div>"),
        (f"{WHITE_OUT} video{{position:fixed;z-index:-1}}", f"<div><video></video></div>{NOTE}"),
        (f"{WHITE_OUT} .a{{text-shadow:0 0 2px #000}}", NOTE),
        (f"@layer base{{{WHITE_OUT}}} p{{color:#000}}", NOTE),
        (".a{clip-path:inset(50%)}", "<table role=presentation><tr><td><svg></svg><span class=a>note</span></table>"),
        (":where(.a){color:#fff} p{color:#000}", NOTE),
        (".a{position:absolute;clip:rect(1px,1px,1px,1px)}", "<p class=a><math><mi>note</mi></math></p>"),
    ],
)
def test_text_stays_where_a_sheet_does_not_settle_that_it_is_unseen(convert, sheet, body):
    page = f"<link rel=stylesheet href=a.css>{body}<main></main><p>open</p>"
    assert said(convert("a.html", page, {"a.css": sheet.encode()})) == "note open"


def floating(fill='<a:solidFill><a:srgbClr val="000000"/></a:solidFill>', behind=0, height=180_000):
    spaces = (
        'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
        'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
        'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
    )
    return (
        f'<w:r><w:drawing><wp:anchor {spaces} behindDoc="{behind}"><wp:positionV relativeFrom="paragraph">'
        f'<wp:posOffset>9000</wp:posOffset></wp:positionV><wp:extent cx="900000" cy="{height}"/><wp:wrapNone/>'
        f'<a:graphic><a:graphicData><wps:wsp><wps:spPr><a:prstGeom prst="rect"/>{fill}</wps:spPr></wps:wsp>'
        "</a:graphicData></a:graphic></wp:anchor></w:drawing></w:r>"
    )


@pytest.mark.parametrize(
    ("shape", "shown"),
    [
        (floating(), "before next last"),
        (floating(height=360_000), "before last"),
        (floating(behind=1), "before own next last"),
        (floating(fill="<a:noFill/>"), "before own next last"),
        (floating(height=12_000), "before own next last"),
    ],
    ids=["one line", "two lines", "behind the text", "an outline", "a rule"],
)
def test_words_under_a_box_in_word_are_left_out_and_reported(convert, shape, shown):
    paragraphs = run("before"), shape + run("own"), run("next"), run("last")
    converted = convert("a.docx", word_file("".join(f"<w:p>{each}</w:p>" for each in paragraphs)))
    assert (" ".join(words(converted.text)), bool(converted.unread)) == (shown, "own" not in shown)


def test_a_slides_text_with_a_bar_across_it_is_left_out_and_reported(convert):
    deck, inch = Presentation(), 914_400
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for left, content in ((0, "The gate code is 4471"), (5 * inch, "Park by the barn")):
        slide.shapes.add_textbox(left, 0, 4 * inch, 2 * inch).text_frame.text = content
    slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, 2 * inch, inch // 10, inch, inch // 3)
    deck.save(file := io.BytesIO())
    converted = convert("a.pptx", file.getvalue())
    assert "Park by the barn" in converted.text and "4471" not in converted.text and "box" in converted.unread[0]
