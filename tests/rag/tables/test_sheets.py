import io
import re
import sqlite3
from contextlib import closing
from datetime import date

import pytest
import xlsxwriter
import xlwt

from rag import DocentError
from rag.glossary import Glossary
from rag.ingest.formats import database, workbook
from rag.settings.sections import TableLink
from rag.sqlite import connect, migrate
from rag.tables.grid import Grid
from rag.tables.numerals import numeral
from rag.tables.schema import value_of
from rag.tables.sheets import read_sheets
from rag.tables.units import measured
from tests.fakes.documents import reading, sheet
from tests.fakes.library import ask, indexed
from tests.fakes.sheets import publish

HEADER = [("Item", "text"), ("Code", "text"), ("Price", "number"), ("Room", "text")]
ROWS = [["Café table", "007", 1234.5, "Hall"], ["Lamp", "012", 20, "Hall"], ["Desk", "130", -7.25, "Hall"]]
CLEAN = "Item,Code,Price,Room\nCafé table,007,1234.5,Hall\nLamp,012,20,Hall\nDesk,130,-7.25,Hall\n"
EUROPEAN = "Item;Code;Price;Room\r\nCafé table;007;1.234,50 €;Hall\r\nLamp;012;20 €;Hall\r\nDesk;130;-7,25 €;Hall\r\n"


def values(found):
    return [[value_of(cell) for cell in row] for row in found.rows]


def shape(found):
    return [(column.name, column.kind) for column in found.columns], values(found)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ", ").encode("utf-8-sig"),
        EUROPEAN.encode("cp1252"),
        "sep=;\n" + EUROPEAN,
        "Stock list\nExported,today\n\n" + CLEAN.replace("\nLamp", "\n,,,\nLamp") + "\nSource: the storeroom\n",
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-7.25", "($7.25)").replace("20,Hall", "20, HALL "),
        CLEAN.replace("-7.25", "7.25-").replace(",20,", ",２０,"),
        CLEAN.replace("Room\n", "Room\n-,-,each,-\n"),
        CLEAN.replace("Lamp", "Item,Code,Price,Room\nLamp") + "Total,,1247.25,\n",
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_sheet_as_people_save_it_reads_as_the_clean_one(saved):
    assert shape(sheet(saved)) == (HEADER, ROWS)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("a;b\nx;1.234\n", r'"1.234" in column "b" may be 1.234 or 1234. Set decimal_mark'),
        ('a,b\nx,"1,234"\n', "may be 1.234 or 1234"),
        ("a;b\nx;1,5\ny;2.5\nz;1,234\n", "mixes decimal points and commas"),
        ("a,b\nx,1\nLamp, tall,2\ny,3\n", "row 3 has more cells"),
        ('a,b\n"x,1\ny,2\n', "Check the quotes"),
        ("Lamp,20\nDesk,30\n", "Add a header row"),
        ("a,b\nx,1\n\nCity,People\nRome,3\n", "second table seems to start at row 4"),
        ("a,b\n", "no table"),
        ("<!DOCTYPE html>\n<p>Sign in", "web page"),
    ],
)
def test_what_is_unclear_is_named(saved, message):
    with pytest.raises(DocentError, match=message):
        sheet(saved)


def test_the_sheet_or_the_setting_settles_a_separator():
    assert values(sheet("a;b\n1.234;0,5\n", ".")) == [[1234, 0.5]]
    assert values(sheet("a;b\nx;1.234\n", ",")) == [["x", 1234]]
    assert sheet("a,b\nx,1.234\n").rows == [["x", 1.234]]


@pytest.mark.parametrize(
    "text", ["007", "12E3", "1.20.3", "14.03.2024", "+4915112345678", "1234567890123456", ".", "3-4"]
)
def test_codes_are_not_numbers(text):
    assert numeral(text) is None


def test_odd_headers_and_columns():
    found = sheet(",Fee,fee,Version,Share,Password\nA,5,n/a,1.10,5%,hunter2\nB,6,2,1.1,7.5%,letmein\nC,ask,3,2,1%,\n")
    assert [column.name for column in found.columns] == ["column 1", "Fee", "fee 2", "Version", "Share"]
    assert values(found)[0] == ["A", 5, None, "1.10", 5]
    assert found.columns[4].unit == "%"
    assert dict(found.notes) == {
        "column Password": "its name says that it holds secrets",
        "column Fee": 'cells such as "ask" hold no number, so sums and comparisons leave them out',
    }


def test_a_workbook_gives_each_visible_sheet():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        first, second, hidden, _ = map(book.add_worksheet, ["Stock", "Orders", "Staff", "Blank"])
        first.merge_range("B1:E1", "Stock list")
        for at, row in enumerate([[name for name, _ in HEADER], *ROWS], 2):
            first.write_row(at, 1, row[:3] if at > 2 else row)
        first.merge_range("E4:E6", "Hall")
        for page in (second, hidden):
            page.write_row(0, 0, ["Day", "Paid"])
            page.write_row(1, 0, [date(2024, 3, 14), True])
        hidden.hide()
    stock, orders = read_sheets("shop.xlsx", workbook.read(file.getvalue()).grids, None)
    assert (stock.name, shape(stock)) == ("shop Stock", (HEADER, ROWS))
    assert (orders.name, orders.rows) == ("shop Orders", [["2024-03-14", "TRUE"]])


async def test_a_database_is_read_unless_it_is_our_own(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute('CREATE TABLE "a ""b""" (Item, Code, Price, Room, Photo)')
        db.executemany('INSERT INTO "a ""b""" VALUES (?, ?, ?, ?, x\'00\')', ROWS)
    [found] = read_sheets("shop.db", database.read((tmp_path / "shop.db").read_bytes()).grids, None)
    assert shape(found) == (HEADER, ROWS)
    own = await connect(tmp_path / "backup.db")
    await migrate(own, "state")
    await own.close()
    with pytest.raises(DocentError, match="own databases"):
        database.read((tmp_path / "backup.db").read_bytes())


async def contents(snapshot):
    return {
        table.name: await snapshot.rows(
            f"SELECT {', '.join(column.sql for column in table.columns)} FROM {table.sql} ORDER BY position"
        )
        for table in await snapshot.tables()
    }


FILES = {
    ("a", "items"): "Item,Price\nLamp,20\nDesk,5\nRug,9\n",
    ("b", "names"): "English,French\nLAMP,Lampe\nDesk,Bureau\n",
}
LINKS = [TableLink(table="items", to="names", on="item", to_on="English")]


async def test_links_and_tags_are_columns_and_follow_their_files(tmp_path):
    rules = [{"name": "use", "value": value, "keywords": "bureau"} for value in ("Work", "Study")]
    assert await publish(tmp_path, FILES, links=LINKS, glossary=Glossary(tags=rules)) == "{}"
    async with reading(tmp_path) as before:
        await publish(tmp_path, {}, removed=[("b", "names")], links=LINKS)
        assert (await contents(before))["items"] == [
            ("Lamp", 20, "Lampe", None, None),
            ("Desk", 5, "Bureau", "Work", "Study"),
            ("Rug", 9, None, None, None),
        ]
        items, _ = await before.tables()
        assert [column.name for column in items.columns if column.is_tag] == ["use", "use 2"]
        assert sorted(await before.values(items, items.columns[2])) == ["Bureau", "Lampe"]
    async with reading(tmp_path) as after:
        assert await contents(after) == {"items": [("Lamp", 20), ("Desk", 5), ("Rug", 9)]}
        assert await after.rows("SELECT name FROM sqlite_schema WHERE name GLOB 'sheet_?'") == [(items.sql,)]


async def test_no_link_crosses_collections(tmp_path):
    bare = [("Lamp", 20), ("Desk", 5), ("Rug", 9)]
    await publish(tmp_path, FILES, links=LINKS)
    async with reading(tmp_path, {"a"}) as snapshot:
        assert await contents(snapshot) == {"items": bare}
    assert "same collection" in await publish(tmp_path, {}, links=LINKS, collections={"a": "default", "b": "staff"})
    async with reading(tmp_path) as snapshot:
        assert (await contents(snapshot))["items"] == bare


async def test_a_repeated_key_neither_doubles_a_row_nor_picks_one(tmp_path):
    files = FILES | {("b", "names"): FILES["b", "names"] + "Desk,Pupitre\n"}
    assert "match several rows" in await publish(tmp_path, files, links=LINKS)
    async with reading(tmp_path) as snapshot:
        assert (await contents(snapshot))["items"] == [("Lamp", 20, "Lampe"), ("Desk", 5, None), ("Rug", 9, None)]


async def test_answers_follow_a_databases_log_and_a_sheet_that_is_cut_to_its_header(tmp_path):
    async with indexed(tmp_path, docs={"boats.csv": "Fleet list\nBoat,Seats\nPunt,4\nSkiff,2\n"}) as knowledge:
        assert "Skiff" in (await ask(knowledge, "List all boats")).text
        (tmp_path / "docs" / "boats.csv").write_text("Fleet list\nBoat,Seats\n")
        with closing(sqlite3.connect(tmp_path / "docs" / "tents.db", isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (Tent, Beds); INSERT INTO t VALUES ('Dome', 2)")
            assert not (await knowledge.index()).failed
            assert "Skiff" not in (await ask(knowledge, "List all boats")).text
            db.executescript("INSERT INTO t VALUES ('Yurt', 6); BEGIN; INSERT INTO t VALUES ('Tipi', 3)")
            assert (await knowledge.index()).changed == ["tents.db"]
            text = (await ask(knowledge, "List all tents")).text
            assert "Dome" in text and "Yurt" in text and "Tipi" not in text


def test_a_sheet_with_only_a_header_does_not_hold_back_the_others():
    grids = [Grid("Old", [["List", None], ["Item", "Price"]]), Grid("New", [["Item", "Price"], ["Lamp", 20]])]
    assert [each.rows for each in read_sheets("shop.xlsx", grids, None)] == [[["Lamp", 20]]]


def shown(found):
    return [[column.name for column in found.columns], *([cell and str(cell) for cell in row] for row in found.rows)]


@pytest.mark.parametrize(
    ("saved", "header", "rows"),
    [
        (",Day,Night\nBus,yes,no\nFare,2,3\nBikes,1,4\n", "column 1,Day,Night", "Bus,yes,no Fare,2,3 Bikes,1,4"),
        ("Bed,Herb\nSun,Sage\n,Mint\nShade,Dill\n,Rue\n", "Bed,Herb", "Sun,Sage Sun,Mint Shade,Dill Shade,Rue"),
        ("Tag,Herb\nnew,Sage\n,Mint\nnew,Dill\n,Rue\n", "Tag,Herb", "new,Sage None,Mint new,Dill None,Rue"),
        ("Pet,Age\nCATS,\nTom,3\nDOGS,\nRex,5\n", "Pet,Age,Section", "Tom,3,CATS Rex,5,DOGS"),
        ("Pet,Age\nTom,\nRex,5\nBo,\nAl,2\n", "Pet,Age", "Tom,None Rex,5 Bo,None Al,2"),
        ("Inn,May,,June,\n,Bed,Hut,Bed,Hut\nElm,1,2,3,4\n", "Inn,May Bed,May Hut,June Bed,June Hut", "Elm,1,2,3,4"),
        ("Who,Who,Pay,Pay\nName,Town,May,June\nAl,Ely,1,2\n", "Who Name,Who Town,Pay May,Pay June", "Al,Ely,1,2"),
        ("About,Facts\nTree,Age\nOak,5\nElm,6\n", "About Tree,Facts Age", "Oak,5 Elm,6"),
        ("Who,A,B,C\nCub,Knots,Maps,Fires\nAl,1,2,3\n", "Who Cub,A Knots,B Maps,C Fires", "Al,1,2,3"),
        ("Plan,Price\nTrial,Free\nPro,5\n", "Plan,Price", "Trial,Free Pro,5"),
        ("Plan,Monthly\nTrial,No charge\nPro,5\n", "Plan,Monthly", "Trial,No charge Pro,5"),
        ("Pet,Home\nTom,Barn\nRex,barn.\nBo,Barn\n", "Pet,Home", "Tom,Barn Rex,Barn Bo,Barn"),
        ("Box,Mass\n-,kg\nA,5\nB,7\n", "Box,Mass (kg)", "A,5 B,7"),
        ("Year,Cups\n2023,4\n2024,7\nTotal cups,11\n", "Year,Cups", "2023,4 2024,7"),
        ("Bill,Due\nGas,40\nWater,15\n,55\nAverage,27.5\n", "Bill,Due", "Gas,40 Water,15"),
        ("Firm,Pumps\nBP,40\nEni,15\nTotal,9\n", "Firm,Pumps", "BP,40 Eni,15 Total,9"),
        ("Name,Build\nA,2.9\nB,2.10\n", "Name,Build", "A,2.9 B,2.10"),
    ],
)
def test_a_layout_is_read_as_a_person_reads_it(saved, header, rows):
    names, *found = shown(sheet(saved))
    assert (",".join(names), " ".join(",".join(map(str, row)) for row in found)) == (header, rows)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ("512 GB|2 TB|256GB", "number", [512, 2000, 256]),
        ("45 min|1h 30m|50 min", "number", [45, 90, 50]),
        ("$95,000|$61,500|Free", "number", [95000, 61500, 0]),
        ("1.2M|300k", "number", [1200000, 300000]),
        ("$5|€7", "text", ["$5", "€7"]),
        ("2.9|2.10", "text", ["2.9", "2.10"]),
        ("11|12A|13", "text", ["11", "12A", "13"]),
        ("03/04/2024|25/04/2024", "date", ["2024-04-03", "2024-04-25"]),
        ("3/4/98|4/25/21|soon", "date", ["1998-03-04", "2021-04-25", None]),
        ("5 March 2024|Jan 2, 2025|01.02.2023", "date", ["2024-03-05", "2025-01-02", "2023-02-01"]),
        ("6:30 pm|09:00", "time", ["18:30", "09:00"]),
    ],
)
def test_cells_are_compared_by_value_and_shown_as_written(cells, kind, expected):
    found = sheet("Name;Cell\n" + "".join(f"n{at};{cell}\n" for at, cell in enumerate(cells.split("|"))))
    assert (found.columns[1].kind, [row[1] for row in values(found)]) == (kind, expected)
    assert [str(row[1]) for row in found.rows] == cells.split("|")


def test_an_unclear_date_stays_text_until_the_setting_settles_it():
    grids = [Grid("", [["Trip", "Day"], ["Zoo", "01/02/2024"]])]
    [unclear], [settled] = (read_sheets("a.csv", grids, None, order) for order in (None, "mdy"))
    assert unclear.columns[1].kind == "text"
    assert re.search(r'"01/02/2024".*2024-01-02 or 2024-02-01. Set date_order', dict(unclear.notes)["column Day"])
    assert values(settled) == [["Zoo", "2024-01-02"]]


def test_a_workbook_is_read_with_its_formats_and_without_its_other_sheets():
    formats = {"Off": "0%", "Code": "000", "Fee": '"£"0.00', "Cost": ";;;", "Note": ";;;", "Tel": "000-0000"}
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        page, summary, notes = map(book.add_worksheet, ["Deals", "Summary", "Help"])
        page.write_row(0, 0, ["Deal", *formats, "Shop", "Web"])
        page.write(1, 0, "May")
        for at, (code, cell) in enumerate(zip(formats.values(), [0.15, 7, 1.1, 31, "staff", 5550100], strict=True), 1):
            page.write(1, at, cell, book.add_format({"num_format": code}))
        page.merge_range("H2:I2", "Yes")
        for at, row in enumerate([("Deals", 1), ("Fees", 1.1)]):
            summary.write_row(at, 0, row)
        notes.write_column(0, 0, ["How to use this", "Prices are checked by Ann every week.", "Do not sort."])
    [found] = read_sheets("deals.xlsx", workbook.read(file.getvalue()).grids, None)
    assert shown(found) == [
        ["Deal", "Off", "Code", "Fee", "Tel", "Shop", "Web"],
        ["May", "15%", "007", "£1.10", "555-0100", "Yes", "Yes"],
    ]
    assert values(found)[0][1:4] == [15, "007", 1.1]
    assert list(dict(found.notes)) == ["sheet Summary", "sheet Help"]


def test_the_old_excel_format_has_formats_too():
    book, file = xlwt.Workbook(), io.BytesIO()
    page = book.add_sheet("Deals")
    for at, (title, cell, code) in enumerate([("Deal", "May", "General"), ("Off", 0.15, "0%"), ("Cost", 31, ";;;")]):
        page.write(0, at, title)
        page.write(1, at, cell, xlwt.easyxf(num_format_str=code))
    book.save(file)
    assert shown(read_sheets("a.xls", workbook.read(file.getvalue()).grids, None)[0]) == [
        ["Deal", "Off"],
        ["May", "15%"],
    ]
    with pytest.raises(DocentError, match="web page"):
        workbook.read(b"<html><table><tr><td>Deal</table>")


@pytest.mark.parametrize(("text", "amount"), [("72 m²", 72), ("72m²", 72), ("9 m3", 9), ("4 ha", 4), ("2 XL", None)])
def test_a_short_unit_is_a_unit(text, amount):
    assert ((found := measured(text)) and found.readings["."]) == amount


def test_a_second_header_row_over_text_is_known_by_its_names():
    found = sheet("Member,Home,Club\nFull name,City,Post\nAda,Leeds,Chair\nBo,York,Cook\n")
    assert shape(found) == (
        [(name, "text") for name in ("Member Full name", "Home City", "Club Post")],
        [["Ada", "Leeds", "Chair"], ["Bo", "York", "Cook"]],
    )
    assert len(sheet("Field,Label\nname,Full name\ncity,Town\nbio,About you\n").rows) == 3
