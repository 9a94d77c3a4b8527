"""What Word and PowerPoint files share: the zip archive, checked before it is unpacked, and embedded objects."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable
from typing import Any

from lxml import etree

from rag.errors import DocentError

MAX_UNPACKED_BYTES = 250_000_000
XML_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)
_OBJECTS = {
    "pic": "pictures",
    "chart": "charts",
    "relIds": "SmartArt diagrams",
    "OLEObject": "embedded files",
    "oleObj": "embedded files",
    "altChunk": "embedded files",
}


def checked(data: bytes) -> io.BytesIO:
    if data.startswith(b"\xd0\xcf\x11\xe0"):  # the container of encrypted files, and of .doc and .ppt
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise DocentError("it is encrypted")
        raise DocentError("it is in the old Office format. Save it again as .docx or .pptx")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())  # zipfile reads no more than is declared
    except zipfile.BadZipFile as error:
        raise DocentError("it is damaged, or not an Office file") from error
    if size > MAX_UNPACKED_BYTES:
        raise DocentError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")
    return io.BytesIO(data)


def unread(roots: Iterable[Any], *, but: str = "") -> tuple[str, ...]:
    """Names the objects in some XML whose text is not read. `but` is the tag of a kind that is."""
    tags = [f"{{*}}{tag}" for tag in _OBJECTS if tag != but]
    counts = Counter(_OBJECTS[etree.QName(each).localname] for root in roots for each in root.iter(*tags))
    return tuple(f"any text in its {kind} ({count}) is not read" for kind, count in counts.items())


def patched(count: int) -> tuple[str, ...]:
    """The file does not say which words a box hides, so more than those was left out."""
    return (f"text with a filled box drawn over it ({count}) is left out",) if count else ()
