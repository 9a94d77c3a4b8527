"""Finds the text that a page of a PDF holds but does not show.

Text is in doubt if it is pale, on a layer, on a fill of its own colour or under something else. The page is then drawn
with and without it, and what changes no pixel is hidden. A page with no such text is not drawn.
"""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops
from pypdfium2 import raw

Box = tuple[float, float, float, float]  # left, bottom, right and top, in PDF's coordinates

_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_PIXELS = 1200  # along the page's longer side
_PALE = 240
_RULE = 3  # points; a thinner line hides no letter
_LEAST_CHANGE = 4  # of 255
_INK = 48  # the least contrast of a scan's letters with its paper
_MOST_SHAPES = 500  # Past this, drawing the page is quicker than comparing each shape with its text.
_MOST_OVERLAYS = 4


@dataclass
class Known:
    """What holds for all the pages of a file."""

    has_layered_forms: bool  # PDFium names the layer of marked content, but not that of a form.
    is_scan: bool = False  # with its text under the pictures, as some page has shown

    @classmethod
    def of(cls, data: bytes) -> "Known":
        """A form's dictionary is never compressed."""
        return cls(bool(re.search(rb"/OC\s*(?:<<|\d+\s+\d+\s+R)", data)))


class Painting:
    def __init__(self, page: Any, known: Known) -> None:
        self._page, self._known = page, known
        self.bounds: Box = page.get_bbox()
        self._objects = list(page.get_objects())
        self.pictures = [_on_page(each) for each in self._objects if each.type == raw.FPDF_PAGEOBJ_IMAGE]
        self.drawings = sum(each.type == raw.FPDF_PAGEOBJ_PATH for each in self._objects)
        self._texts = {address(each.raw): each for each in self._objects if each.type == raw.FPDF_PAGEOBJ_TEXT}
        self._scanned = {key for key, each in self._texts.items() if _is_unpainted(each)}
        self._doubted: dict[int | None, Box] = {}
        self._changes: dict[int | None, NDArray[np.bool_]] = {}  # the pixels that a text and its neighbours change
        self._scale = _PIXELS / max(*page.get_size(), 1)
        if self._texts:
            self._examine()

    @property
    def has_doubts(self) -> bool:
        return bool(self._doubted or self._scanned)

    def shows(self, text: Any, index: int, character: str, box: Box) -> bool:
        """For a character of a text page. Invisible text on a picture is how a scan holds its words."""
        key = address(raw.FPDFText_GetTextObject(text, index))
        if key in self._scanned:
            is_on_picture = any(touch(box, picture) for picture in self.pictures)
            return is_on_picture and (key not in self._doubted or self._has_ink(_middle(box), _LEAST_CHANGE))
        if key not in self._changes or self._may_lack_font(key, character):
            return True
        left, right, bottom, top = edges = [ctypes.c_double() for _ in range(4)]
        raw.FPDFText_GetCharBox(text, index, *edges)
        box = left.value, bottom.value, right.value, top.value
        if character.isalnum() and ord(character) < 0x530:  # A letter's tip may stick out from under a box.
            box = _middle(box)
        return not area(box) or bool(self._changes[key][self._pixels(box)].any())

    def remove(self, keys: set[int | None]) -> bool:
        """Takes those of the texts that were in doubt off the page. False if there are none."""
        keys = keys & self._changes.keys()
        for key in keys:
            self._page.remove_obj(self._texts[key])
        return bool(keys)

    def _examine(self) -> None:
        keys, shapes = list(self._texts), list(self._shapes())
        boxes = [_on_page(each) for each in self._texts.values()] if shapes else []
        colours = np.array([_colour(each)[:3] for each in self._texts.values()])
        is_scanned = np.array([key in self._scanned for key in keys])
        order = np.array([at for at, each in enumerate(self._objects) if each.type == raw.FPDF_PAGEOBJ_TEXT])
        is_odd = (colours.min(axis=1) > _PALE) | [_may_be_on_layer(each, self._known) for each in self._texts.values()]
        is_covered, is_under_scan = np.full(len(keys), len(shapes) > _MOST_SHAPES), np.full(len(keys), False)
        lefts, bottoms, rights, tops = np.array(boxes).reshape(-1, 4).T
        is_on_scan = False
        for at, (left, bottom, right, top), fill in shapes[:_MOST_SHAPES]:
            overlaps = (lefts < right) & (left < rights) & (bottoms < top) & (bottom < tops)
            if fill is None and area((left, bottom, right, top)) > area(self.bounds) / 2:
                is_under_scan |= overlaps & (order < at) & ~is_scanned
                is_on_scan = True
                continue
            is_covered |= overlaps & np.where(is_scanned, is_on_scan, order < at)
            if fill:
                is_odd |= overlaps & (np.abs(colours - fill).max(axis=1) < 255 - _PALE)
        under = {keys[at]: boxes[at] for at in np.flatnonzero(is_under_scan)}
        if under and (self._known.is_scan or self._looks_scanned(under)):
            self._known.is_scan = True
            self._scanned |= under.keys()
            is_scanned |= is_under_scan
        for key in compress(keys, is_covered | ((is_odd | is_under_scan) & ~is_scanned)):
            if touch(box := _on_page(self._texts[key]), self.bounds):
                self._doubted[key] = box
        if self._doubted.keys() - self._scanned:
            self._compare()

    def _shapes(self) -> Iterator[tuple[int, Box, tuple[int, ...] | None]]:
        """What may hide text: its place in the order of painting, its box, and its colour unless it is a picture."""
        for at, each in enumerate(self._objects):
            if each.type in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_SHADING):
                yield at, _on_page(each), None if each.type == raw.FPDF_PAGEOBJ_IMAGE else ()
            elif each.type == raw.FPDF_PAGEOBJ_PATH and _is_solid(each):
                left, bottom, right, top = box = _on_page(each)
                if min(right - left, top - bottom) > _RULE:
                    yield at, box, _colour(each)[:3]
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            note, rect = raw.FPDFPage_GetAnnot(self._page, index), raw.FS_RECTF()
            if raw.FPDFAnnot_GetSubtype(note) in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_POPUP):
                raw.FPDFAnnot_SetFlags(note, raw.FPDF_ANNOT_FLAG_HIDDEN)  # A comment's icon is no cover.
            elif raw.FPDFAnnot_GetRect(note, rect):
                (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
                yield len(self._objects), (left, bottom, right, top), ()
            raw.FPDFPage_CloseAnnot(note)

    def _looks_scanned(self, texts: dict[int | None, Box]) -> bool:
        """Whether the picture over some texts shows paper, with ink where most of them are."""
        self._switch(set(texts), is_on=False)
        grey = self._grey
        self._switch(set(texts), is_on=True)
        is_paper = np.mean(np.abs(grey - np.median(grey)) < _INK / 2) > 0.6
        return bool(is_paper) and sum(self._has_ink(box, _INK) for box in texts.values()) > len(texts) * 0.7

    @cached_property
    def _grey(self) -> NDArray[np.uint8]:
        return np.asarray(self._drawn().convert("L"))

    def _has_ink(self, box: Box, contrast: int) -> bool:
        pixels = self._grey[self._pixels(box)]
        return bool(pixels.size and np.ptp(pixels) > contrast)

    def _compare(self) -> None:
        """Texts that lie on one another, as a correction does on what it covers, are drawn in turn."""
        painted = [key for key in self._doubted if key not in self._scanned]
        self._switch(set(painted), is_on=False)
        without = self._drawn()
        turns: list[set[int | None]] = [set() for _ in range(_MOST_OVERLAYS)]
        taken = np.zeros((_MOST_OVERLAYS, without.height, without.width), bool)
        for key in painted:
            rows, columns = self._pixels(_middle(self._doubted[key]))
            inner = slice(columns.start + 1, max(columns.stop - 1, 0))  # Neighbours in a line may touch.
            turn = int(taken[:, rows, inner].any(axis=(1, 2)).argmin())
            taken[turn, rows, inner] = True
            turns[turn].add(key)
        for keys in filter(None, turns):
            self._switch(keys, is_on=True)
            change = np.asarray(ImageChops.difference(self._drawn(), without).convert("L")) > _LEAST_CHANGE
            self._changes |= dict.fromkeys(keys, change)
            self._switch(keys, is_on=False)
        self._switch(set(painted), is_on=True)

    def _switch(self, keys: set[int | None], *, is_on: bool) -> None:
        for key in keys:
            raw.FPDFPageObj_SetIsActive(self._texts[key].raw, is_on)

    def _drawn(self) -> Image.Image:
        upright = -self._page.get_rotation() % 360
        image: Image.Image = self._page.render(scale=self._scale, rotation=upright, rev_byteorder=True).to_pil()
        return image

    def _pixels(self, box: Box) -> tuple[slice, slice]:
        x, y, scale = self.bounds[0], self.bounds[3], self._scale
        left, top, right, bottom = (
            (box[0] - x) * scale,
            (y - box[3]) * scale,
            (box[2] - x) * scale,
            (y - box[1]) * scale,
        )
        return slice(max(int(top), 0), max(int(bottom) + 1, 0)), slice(max(int(left), 0), max(int(right) + 1, 0))

    def _may_lack_font(self, key: int | None, character: str) -> bool:
        """Beyond Latin letters, a reader's machine may have a font that this one cannot draw with."""
        return ord(character) > 0xFF and not raw.FPDFFont_GetIsEmbedded(raw.FPDFTextObj_GetFont(self._texts[key].raw))


def _colour(item: Any) -> tuple[int, ...]:
    """Of its fill, with alpha."""
    parts = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    raw.FPDFPageObj_GetFillColor(item.raw, *parts)
    return tuple(each.value for each in parts)


def _is_unpainted(text: Any) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(text.raw)
    return mode in _UNPAINTED or (mode == raw.FPDF_TEXTRENDERMODE_FILL and not _colour(text)[3])


def _is_solid(path: Any) -> bool:
    """Whether it is filled, or drawn with a broad pen."""
    fill, is_stroked, width = ctypes.c_int(), ctypes.c_int(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path.raw, fill, is_stroked)
    return bool(fill.value or (raw.FPDFPageObj_GetStrokeWidth(path.raw, width) and width.value > _RULE))


def _may_be_on_layer(item: Any, known: Known) -> bool:
    for index in range(raw.FPDFPageObj_CountMarks(item.raw)):
        name, size = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(item.raw, index), name, ctypes.sizeof(name), size)
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return item.container is not None and (known.has_layered_forms or _may_be_on_layer(item.container, known))


def _on_page(item: Any) -> Box:
    box: Box = item.get_bounds()
    while (item := item.container) is not None:
        box = item.get_matrix().on_rect(*box)
    return box


def _middle(box: Box) -> Box:
    """Less its top and bottom quarters."""
    left, bottom, right, top = box
    return left, bottom + (top - bottom) / 4, right, top - (top - bottom) / 4


def address(pointer: Any) -> int | None:
    return ctypes.cast(pointer, ctypes.c_void_p).value


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def touch(one: Box, other: Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
