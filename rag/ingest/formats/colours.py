"""Colours, for telling text that cannot be seen against what is behind it."""

import io
import re
from collections.abc import Sequence

Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
_LEAST_CONTRAST = 8  # of 255, in red, green or blue


def from_hex(digits: str | None) -> Colour | None:
    """Of RRGGBB or AARRGGBB."""
    if not digits or not re.fullmatch(r"(?:[0-9A-Fa-f]{2}){3,4}", digits):
        return None
    red, green, blue = bytes.fromhex(digits[-6:])
    return red, green, blue


def blends_in(ink: Sequence[float] | None, ground: Sequence[float] | None) -> bool:
    """False if either is not known."""
    if ink is None or ground is None:
        return False
    return all(abs(one - other) < _LEAST_CONTRAST for one, other in zip(ink, ground, strict=True))


def is_opaque(picture: bytes) -> bool:
    """False for a picture that cannot be read, as a vector drawing cannot."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(picture), formats=("PNG", "JPEG", "GIF", "BMP", "TIFF")) as image:
            return not image.has_transparency_data or image.convert("RGBA").getchannel("A").getextrema() == (255, 255)
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
