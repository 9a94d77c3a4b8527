"""Time and peak memory to convert, cut and cite each format, at one size and at ten times that.

python -m bench.formats [sections]
"""

import importlib
import io
import json
import multiprocessing
import sys
import threading
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

import psutil

from bot.core.process import tune_process
from rag.ingest.chunker import Chunker
from rag.ingest.citing import Citer
from rag.ingest.formats.registry import Converter

Sections = Sequence[tuple[str, str]]


def pdf(sections: Sections) -> bytes:
    """A page for each section."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(sections)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(sections)}/Kids[{kids}]/MediaBox[0 0 612 792]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for heading, body in sections:
        stream = f"BT /F1 4 Tf 20 700 Td ({heading}) Tj 0 -20 Td ({body}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F1 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    numbered = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{numbered}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def docx(sections: Sections) -> bytes:
    style = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    body = "".join(
        f"<w:p>{style}<w:r><w:t>{a}</w:t></w:r></w:p><w:p><w:r><w:t>{b}</w:t></w:r></w:p>" for a, b in sections
    )
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>')
    return data.getvalue()


def pptx(sections: Sections) -> bytes:
    deck, data = importlib.import_module("pptx").Presentation(), io.BytesIO()
    for heading, body in sections:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, body
    deck.save(data)
    return data.getvalue()


def notebook(sections: Sections) -> bytes:
    return json.dumps({"cells": [{"cell_type": "markdown", "source": f"## {a}\n\n{b}"} for a, b in sections]}).encode()


def openapi(sections: Sections) -> bytes:
    paths = "".join(
        f"  /{at}:\n    get: {{summary: '{a}', description: '{b}'}}\n" for at, (a, b) in enumerate(sections)
    )
    return f"openapi: 3.1.0\npaths:\n{paths}".encode()


def _text(template: str) -> Callable[[Sections], bytes]:
    return lambda sections: "".join(template.format(*section) for section in sections).encode()


WRITERS: dict[str, Callable[[Sections], bytes]] = {
    ".md": _text("## {}\n\n{}\n\n"),
    ".mdx": _text("## {}\n\n<Note>\n  {}\n</Note>\n\n"),
    ".txt": _text("{}\n\n{}\n\n"),
    ".rst": _text("{}\n====================\n\n{}\n\n"),
    ".html": _text("<h2>{}</h2><p>{}</p>"),
    ".adoc": _text("== {}\n\n{}\n\n"),
    ".ipynb": notebook,
    ".yaml": openapi,
    ".pdf": pdf,
    ".docx": docx,
    ".pptx": pptx,
}


TABLES: dict[str, Callable[[Sections], bytes]] = {  # one long table, with merged cells
    "table.html": lambda rows: b"<table>" + _text("<tr><td rowspan=2>{}<td>{}<tr><td>2<sup>8</sup>")(rows),
    "table.adoc": lambda rows: b"|===\n" + _text("|{} |{}\n2+|all\n")(rows) + b"|===",
}


def _index(converter: Converter, path: str, data: bytes) -> None:
    converted = converter.convert(path, data, lambda _: None)
    citer = Citer(path, converted, url=None, link="https://example.org", style="auto")
    chunker = Chunker(lambda texts: [len(text.split()) for text in texts], 512, 300)
    for chunk in chunker.chunks(converted.text, "page"):
        citer.url_of(chunk)
        citer.absolute(chunk.text)


def _measure(path: str, warm_up: bytes, data: bytes) -> tuple[float, float]:
    """CPU seconds, which other load does not blur, and peak megabytes, both with the parser's process."""
    tune_process()
    with Converter() as converter:
        _index(converter, path, warm_up)
        processes = [psutil.Process(), *psutil.Process().children()]
        done, sizes = threading.Event(), []

        def watch() -> None:
            while True:
                sizes.append(sum(process.memory_info().rss for process in processes))
                if done.wait(0.01):
                    return

        def spent() -> float:
            return time.thread_time() + sum(sum(child.cpu_times()[:2]) for child in processes[1:])

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        start = spent()
        _index(converter, path, data)
        seconds = spent() - start
        done.set()
        watcher.join()
    return seconds, max(sizes) / 2**20


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    sections = [(f"Topic {n}", f"Step {n} sets up the node and checks its wallet. " * 6) for n in range(count * 10)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for ending, write in (WRITERS | TABLES).items():
            (seconds, size), (seconds_10, size_10) = (
                pool.submit(_measure, f"page{ending}", write(sections[:1]), write(part)).result()
                for part in (sections[:count], sections)
            )
            print(
                f"{ending:11}{seconds:6.3f} s {size:4.0f} MB; tenfold: {seconds_10:6.3f} s {size_10:4.0f} MB"
                f" (time x{seconds_10 / seconds:.1f}, memory x{size_10 / size:.1f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
