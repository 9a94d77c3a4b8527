"""Reads text files in any usual encoding, and writes files atomically."""

import re
from pathlib import Path

from rag.errors import DocentError
from rag.text.strings import normalize

# What editors and spreadsheets save in. A longer list only adds wrong guesses on short files:
# with the Baltic cp1257, French loses its accents.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *(f"cp{page}" for page in (*range(1250, 1257), 874, 932, 949)),
    *("gb18030", "big5", "euc-jp", "iso-8859-2"),
)
_COLOURS = r"\x1b\[[0-9;?]*+[A-Za-z]"  # and a terminal's other control sequences


def decode(data: bytes) -> str:
    import chardet  # too slow for `docent --help`

    encoding = chardet.detect(
        re.sub(_COLOURS.encode(), b"", data), max_bytes=len(data) + 1, include_encodings=_ENCODINGS
    )["encoding"]
    if encoding is None:
        raise DocentError("it is not a text file")
    text = normalize("NFC", without_colours(data.decode(encoding, "replace")))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def without_colours(text: str) -> str:
    return re.sub(_COLOURS, "", text)


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise DocentError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error
    except DocentError as error:
        raise DocentError(f"Cannot read {path}: {error}. Save it as plain text.") from error


def make_private_folder(folder: Path) -> None:
    """Creates it and any missing above it, each closed to other users. On Windows only this exact mode does that."""
    if not folder.parent.exists() and folder.parent != folder:
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def write_whole(file: Path, data: bytes) -> None:
    """A run that is cut short leaves no half-written file."""
    make_private_folder(file.parent)
    unfinished = file.with_suffix(".part")
    unfinished.write_bytes(data)
    unfinished.replace(file)


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())
