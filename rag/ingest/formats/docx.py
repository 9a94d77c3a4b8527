"""Word documents, without the text that a reader does not see."""

import io
import zipfile
from itertools import chain
from typing import Any

import mammoth
from bs4 import BeautifulSoup
from lxml import etree

from rag.errors import EmptiedError
from rag.ingest.formats import office
from rag.ingest.formats.docx_styles import OFF, Styles, value
from rag.ingest.formats.drawingml import is_patch
from rag.ingest.formats.equations import from_office
from rag.ingest.formats.html import to_markdown
from rag.ingest.formats.html_widgets import spell_out
from rag.ingest.formats.office import XML_PARSER
from rag.ingest.formats.types import Converted

_LINE, _LINE_LETTERS = 177_800, 100  # a usual line's height in EMU, and its length


def read(data: bytes) -> Converted:
    file, unread = _as_shown(office.checked(data))
    page = mammoth.convert_to_html(
        file,
        include_embedded_style_map=False,  # One could bring the comments in.
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=mammoth.images.img_element(lambda image: {}),  # the alt text alone
    )
    shown = BeautifulSoup(page.value, "lxml")
    spell_out(shown)
    if not (text := to_markdown(shown)):
        raise EmptiedError("; ".join(["it has no text", *unread]))
    return Converted(text, unread=unread)


def _as_shown(file: io.BytesIO) -> tuple[io.BytesIO, tuple[str, ...]]:
    """The document less its hidden text and with what mammoth would drop spelled out; and what cannot be read."""
    result, bodies, patches = io.BytesIO(), [], 0
    with zipfile.ZipFile(file) as archive, zipfile.ZipFile(result, "w") as copy:
        # The document's own styles come before those of its building blocks.
        names = sorted((name for name in archive.namelist() if name.endswith((".xml", ".rels"))), key=len)
        parts = {name: root for name in names if (root := _parsed(archive.read(name))) is not None}
        styles = Styles(list(parts.values()))
        for name, root in parts.items():
            if root.tag.endswith(("}document", "}footnotes", "}endnotes")):
                _prune(root, styles)
                patches += _prune_patched(root)
                _spell_out(root)
                bodies.append(root)
            copy.writestr(name, etree.tostring(root))
    return result, office.unread(bodies) + office.patched(patches)


def _parsed(data: bytes) -> Any:
    """None for a damaged part, which mammoth reports if it needs it."""
    try:
        return etree.fromstring(data, XML_PARSER)
    except etree.XMLSyntaxError:
        return None


def _prune(root: Any, styles: Styles) -> None:
    for run in list(root.iter("{*}r")):
        if styles.hides(run):
            run[:] = run.findall("{*}fldChar")  # A field's start and end must stay paired.
    for drawing in list(root.iter("{*}drawing")):
        if any(each.get("hidden") in ("1", "true") for each in drawing.iterfind("*/{*}docPr")):
            # Its text is also in the fallback for older readers.
            next(drawing.iterancestors("{*}AlternateContent"), drawing).clear()
    for row in list(root.iter("{*}tr")):
        if value(row, "trPr/hidden") not in (None, *OFF):
            row.getparent().remove(row)
    for cell in list(root.iter("{*}tc")):
        if value(cell, "tcPr/cellDel"):
            cell[:] = cell.findall("{*}tcPr")


def _prune_patched(root: Any) -> int:
    """Empties the paragraphs that a box floating in front of the text may cover, and says how many."""
    covered = set()
    for anchor in root.xpath(".//*[local-name() = 'anchor'][@behindDoc != '1'][*[local-name() = 'wrapNone']]"):
        height, down = _emu(anchor.find("{*}extent"), "cy"), anchor.find("{*}positionV")
        if any(is_patch(shape, height) for shape in anchor.iterfind("{*}graphic/*/{*}wsp")):
            is_relative = down is not None and down.get("relativeFrom") in ("paragraph", "line")
            reach = height + (_emu(down.find("{*}posOffset")) if is_relative else 0)
            first = next(anchor.iterancestors("{*}p"))
            for block in chain([first], first.itersiblings()):
                letters = sum(len(each.text or "") for each in block.iter("{*}t"))
                covered |= {block} if letters else set()
                if (reach := reach - _LINE * (1 + letters // _LINE_LETTERS)) < _LINE / 2:
                    break
    for block in covered:
        etree.strip_elements(block, "{*}t")
    return len(covered)


def _emu(element: Any, attribute: str = "") -> int:
    written = "" if element is None else (element.get(attribute) if attribute else element.text) or ""
    return int(written) if written.isdecimal() else 0


def _spell_out(root: Any) -> None:
    word = f"{{{etree.QName(root).namespace}}}"
    for equation in [*root.iter("{*}oMathPara"), *root.iter("{*}oMath")]:
        if (parent := equation.getparent()) is not None:
            run = etree.Element(f"{word}r")
            etree.SubElement(run, f"{word}t").text = " ".join(from_office(equation).split())
            parent.replace(equation, run)
    for row in root.iter("{*}tr"):
        skipped = value(row, "trPr/gridBefore") or ""
        for _ in range(min(int(skipped), 63) if skipped.isdecimal() else 0):  # Word allows 63 columns.
            row.find("{*}trPr").addnext(etree.Element(f"{word}tc"))
