"""Finds and reads the text in a picture, with the PP-OCR models that come inside RapidOCR's package.

It takes hundreds of megabytes, so only child processes import it.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import rapidocr
from PIL import Image
from rapidocr.main import RapidOCRError

from rag.text.strings import UNSPACED

_LONGEST_SIDE = 2000
_DETECTED_SIDE = 1024  # Time and memory grow with the pixels that are searched. What is found is read at full size.
_MARGIN = 16  # Text that touches the edge is often missed.
_LEAST_CONFIDENCE = 0.8  # Below it lie icons, and alphabets that the model lacks.

_HEIGHT = 48  # of a line, as the model takes it
_MUCH_TEXT = 400  # The lines' lengths, in their heights: about ten full lines of a terminal.
_SQUEEZE = 0.65  # Reading takes time in step with a line's width.
_CERTAIN = 0.95  # Below it, a narrowed line is read again.
_ZERO_IN_WORD = re.compile(r"(?<![^\W_])[A-Z]++(?:0++[A-Z]++)++(?![^\W_])")  # as in ERR0R


class Line(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_sure: bool


def recognize(picture: Image.Image, *, hurry: bool = False) -> list[Line]:
    """From top to bottom, and from left to right. In a `hurry`, much text is narrowed, which costs a few letters."""
    picture = picture.convert("RGB")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    framed = Image.new("RGB", (picture.width + 2 * _MARGIN, picture.height + 2 * _MARGIN), picture.getpixel((0, 0)))
    framed.paste(picture, (_MARGIN, _MARGIN))
    pixels = np.ascontiguousarray(np.asarray(framed)[:, :, ::-1])  # The models take blue first.
    try:
        strips, found = _engine().detect_and_crop(pixels, {})
    except RapidOCRError:  # how it says that there is no text
        return []
    hurry = hurry and sum(strip.shape[1] / strip.shape[0] for strip in strips) > _MUCH_TEXT
    lines = []
    for strip, corners in zip(strips, found.boxes, strict=True):
        text, score = _read(strip, _SQUEEZE) if hurry else ("", 0.0)
        if score < _CERTAIN or re.search(f"[{UNSPACED}]", text):  # These characters need their whole width.
            text, score = _read(strip, 1)
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        lines += [Line(text, left, top, right, bottom, score >= _LEAST_CONFIDENCE)] if text else []
    return lines


def _read(strip: Any, squeeze: float) -> tuple[str, float]:
    """One line, and the confidence in it."""
    height, width, _ = strip.shape
    scaled = Image.fromarray(strip).resize((max(1, round(width * squeeze * _HEIGHT / height)), _HEIGHT))
    found = _engine().recognize_txt([np.asarray(scaled)])
    return _ZERO_IN_WORD.sub(lambda word: word[0].replace("0", "O"), found.txts[0].strip()), found.scores[0]


@cache
def _engine() -> Any:
    models = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": min(psutil.cpu_count() or 1, 2),
            "Rec.rec_img_shape": [3, _HEIGHT, 2 * _HEIGHT],  # A shorter word is padded to this width.
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTED_SIDE,
            # With no path it would download a model that it found missing or changed.
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
        }
    )
