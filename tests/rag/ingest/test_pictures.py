"""Scanned pages, the lines that matter on a screen, and the reader's process."""

import io

import psutil
import pytest
from PIL import Image

from bench.screenshots import terminal
from rag.ingest.formats.worker import Worker
from rag.text.logs import screen_excerpt


def test_scanned_pages_are_read_and_those_without_text_are_named(convert):
    page, blank = terminal(["Lights go out at eleven."], dark=False), Image.new("RGB", (400, 20), "white")
    page.save(file := io.BytesIO(), "PDF", save_all=True, append_images=[blank, blank])
    found = convert("a.pdf", file.getvalue())
    assert found.text == "<!--docent:page 1-->\n\nLights go out at eleven."
    assert found.unread == ("pages 2-3: no text could be read in the picture",)


@pytest.mark.parametrize(
    ("screen", "lines"),
    [
        (
            "me@pc:~$ make all\nBuilding the first part\nError: no rule for\nthe target\nme@pc:~$",
            "Error: no rule for\nthe target",
        ),
        ("File\nHelp\nThe map pack\ncould not be loaded.\nOK", "The map pack\ncould not be loaded."),
        ("Setup\nYour trial is over.\nOK", "Your trial is over."),
        ("$ ls\na b c\n$ run\nThe lease is held\n$", "The lease is held"),
        ("E42", "E42"),
    ],
)
def test_the_lines_that_matter(screen, lines):
    assert screen_excerpt(screen) == lines


def test_an_idle_reader_ends_and_starts_again(tmp_path, monkeypatch):
    (tmp_path / "own_id.py").write_text("import os\ndef read(data):\n    return os.getpid()")
    monkeypatch.syspath_prepend(tmp_path)
    worker = Worker(60, 300, idle_seconds=0)
    for _ in range(2):
        child = worker.run("own_id", b"")
        worker._idle.join()
        assert child not in [each.pid for each in psutil.Process().children()]
