"""Opens a member's picture and reads it. It runs in a child process."""

import io
import warnings

from PIL import Image, ImageOps, UnidentifiedImageError

from rag.errors import DocentError
from rag.ingest.formats import layout
from rag.ingest.pictures import Picture, PictureTooLargeError
from rag.text import redact
from rag.text.logs import screen_excerpt

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
_SHOWN_SIDE = 1568  # Chat models shrink larger pictures themselves.


def read(data: bytes) -> Picture:
    picture = _opened(data)
    from rag.models.ocr import recognize  # only now, so that a refusal is quick

    found = recognize(picture, hurry=True)
    text = "\n".join(layout.lines(layout.TextBox(*line[:5]) for line in found if line.is_sure))
    clean = redact(text)
    # A secret may be in a doubtful line, or be wrapped over several.
    readings = (glue.join(line.text for line in found) for glue in ("\n", " "))
    if clean != text or any(redact(each) != each for each in readings):
        return Picture(screen_excerpt(clean), has_secret=True)
    picture.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
    picture.save(copy := io.BytesIO(), "JPEG", quality=85)
    return Picture(screen_excerpt(clean), jpeg=copy.getvalue())


def _opened(data: bytes) -> Image.Image:
    """Upright, opaque, and with none of the file's metadata, such as where a photo was taken."""
    too_large = PictureTooLargeError("it has too many pixels")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            file = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise DocentError(f"it is damaged, or its format is not one of {', '.join(_FORMATS)}") from error
    if file.width * file.height > too_large.megapixels * 10**6:
        raise too_large
    picture = file if file.mode in ("RGB", "RGBA", "L") else file.convert("RGBA")
    picture.thumbnail((2000, 2000))
    picture = ImageOps.exif_transpose(picture).convert("RGBA")
    opaque = Image.new("RGB", picture.size, "grey")
    opaque.paste(picture, mask=picture)  # Light text and dark text both show on grey.
    return opaque
