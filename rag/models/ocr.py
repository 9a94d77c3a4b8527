"""Finds and reads the text in a picture, with the PP-OCR models that come inside RapidOCR's package.

It takes hundreds of megabytes, so only child processes import it.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import rapidocr
from PIL import Image, ImageOps

_LONGEST_SIDE = 2000
_DETECTED_SIDE = 1024  # Time and memory grow with the pixels that are searched. What is found is read at full size.
_MARGIN = 16  # Text that touches the edge is often missed.
_LEAST_CONFIDENCE = 0.8  # Below it lie icons, and alphabets that the model lacks.

_ZERO_IN_WORD = re.compile(r"(?<![^\W_])[A-Z]++(?:0++[A-Z]++)++(?![^\W_])")  # as in ERR0R


class Line(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_sure: bool


def recognize(picture: Image.Image) -> list[Line]:
    """From top to bottom, and from left to right."""
    picture = picture.convert("RGB")
    picture.thumbnail((_LONGEST_SIDE - 2 * _MARGIN,) * 2)
    found = _engine()(ImageOps.expand(picture, _MARGIN, picture.getpixel((0, 0))))
    if not getattr(found, "txts", None):
        return []
    lines = []
    for text, corners, score in zip(found.txts, found.boxes, found.scores, strict=True):
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        words = _ZERO_IN_WORD.sub(lambda word: word[0].replace("0", "O"), text.strip())
        lines.append(Line(words, left, top, right, bottom, score >= _LEAST_CONFIDENCE))
    return lines


@cache
def _engine() -> Any:
    models = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.text_score": 0.0,
            "Global.use_cls": False,
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": min(psutil.cpu_count() or 1, 2),
            "Det.limit_type": "max",
            "Det.limit_side_len": _DETECTED_SIDE,
            "Rec.rec_batch_num": 1,  # A batch is padded to its longest line.
            # With no path it would download a model that it found missing or changed.
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
        }
    )
