"""Word documents."""

import mammoth
from bs4 import BeautifulSoup

from rag.errors import EmptiedError
from rag.ingest.formats import office
from rag.ingest.formats.docx_hidden import without_hidden_text
from rag.ingest.formats.html import to_markdown
from rag.ingest.formats.types import Converted


def read(data: bytes) -> Converted:
    page = mammoth.convert_to_html(
        without_hidden_text(office.checked(data)),
        include_embedded_style_map=False,  # One could bring the comments in.
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=mammoth.images.img_element(lambda image: {}),  # the alt text alone
    )
    if not (text := to_markdown(BeautifulSoup(page.value, "lxml"))):
        raise EmptiedError("it has no text")
    return Converted(text)
